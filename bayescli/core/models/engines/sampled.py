"""Any model, by sampling its true posterior."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import LogNormal
from bayescli.core.models.engines._mode import PosteriorMode, find_mode
from bayescli.core.models.engines._plan import plan
from bayescli.core.models.engines._pseudo_data import PseudoData, weighted
from bayescli.core.models.engines._sampler import Sampler
from bayescli.core.models.engines._storage import ThinnedStates
from bayescli.core.models.engines._sweep import Sweep
from bayescli.core.models.families.base import Location
from bayescli.core.models.held_out import CorrelatedErrors
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.terms.base import FormulaTerm
from bayescli.core.sampling.chains import Run, sample_until
from bayescli.errors import NoAnswerError

_LEAST_CHAINS = 4  # the warm-up learns from the chains together, even if fewer are kept
_EFFORT, _LEAST_MOVES = 2 * 10**8, 3000  # the former is in rows times moves of a chain
_OVERHEAD = 15_000  # of Python in one move, as a number of rows
_MOST_REFINEMENTS = 6
_EXACT = 1e-6  # of the range; a smaller miss is lost in the rounding of sums of squares
_REMEDY = (
    "The data say too little about it. Centre any column that has a slope by group, drop a group "
    "term or its correlation (||), or narrow a prior with --prior NAME=DIST."
)


def _work(model: Model) -> int:
    """Roughly what one move of one chain costs, as a number of rows."""
    sweeps = plan(model)
    factoring = sum(sweep.work for sweep in sweeps)
    passes = (len(sweeps) - 1) / 20 if model.is_normal else len(sweeps)
    return int(factoring + passes * len(model.inputs))


def suitable_chains(model: Model) -> int:
    """Small models run many short chains, which share Python's overhead."""
    work = _work(model)
    if work < 1000:
        return 16
    return 8 if work < (8000 if model.is_normal else 4000) else _LEAST_CHAINS


def _require_noise(model: Model, mode: PosteriorMode) -> None:
    """Sigma runs down to 0 if the terms pass through all the rows, or under heavy tails most."""
    rows, state, names = model.outcomes, mode.state, list(model.constants.names)
    if model.prior_only or not isinstance(model.family, Location) or "sigma" not in names:
        return
    sigma = model.constants.evaluate(state.theta[:, model.places[-1]])[0][0, names.index("sigma")]
    if not model.is_normal and sigma < _EXACT**2 * np.ptp(rows.y):
        raise NoAnswerError(
            "Most rows have exactly the same response as others like them, so the rest count as "
            "outliers, no noise is left, and the posterior is improper. Use --family gaussian; or "
            "for many zeros, --family lognormal with '; zeros ~ 1' after the formula."
        )
    miss = abs(rows.y - model.etas(state.effects)[0, 0]).max()
    # The search for the mode stalls on the way down, so sigma need not be as small as the misses.
    exact = max(miss, sigma / 1000) < _EXACT * np.ptp(rows.y)
    most = min(rows.counts.sum(), 1 + sum(term.size for term in model.terms))
    if model.is_normal and exact and len(np.unique(rows.y)) < most:
        raise NoAnswerError(
            "The model fits every row exactly, and rows that repeat leave it no noise, so the "
            "posterior is improper. If the rows are means, give their errors with --se; "
            "otherwise use fewer terms."
        )


def _remedy_of_terms(model: Model) -> str:
    return "".join(term.remedy(model.outcomes) for term in model.formula_terms)


@dataclass(frozen=True)
class _Start:
    model: Model
    sweeps: list[Sweep]
    mode: PosteriorMode

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, model: Model) -> "_Start":
        sweeps = plan(model)
        try:
            mode = find_mode(model, sweeps)
        except np.linalg.LinAlgError:
            mode = None
        if mode is None or not np.isfinite(mode.log_density):
            raise NoAnswerError(
                _remedy_of_terms(model)
                or "The posterior is too narrow or too flat to find within a float's digits. Check "
                "that the model does not fit every row exactly, drop columns that repeat others, "
                "or narrow the priors."
            )
        _require_noise(model, mode)
        return cls(model, sweeps, mode)

    def _with(self, place: int, term: FormulaTerm) -> "_Start":
        old = self.model.terms[place]
        return _Start.of(self.model.changed(lambda each: term if each is old else each))

    @np.errstate(all="ignore")
    def _rival(self, place: int) -> "_Start":
        """The highest peak that other forms of one term lead to."""
        model, state, term = self.model, self.mode.state, self.model.terms[place]
        if not isinstance(term, FormulaTerm) or not term.basis.ranges or model.prior_only:
            return self
        etas, owner = model.etas(state.effects)[0], model.owners[place]
        pseudo = PseudoData.at(model, etas, state.theta[0, model.places[-1]])
        scores = pseudo.responses - weighted(pseudo.weights, etas - model.base)
        for restart in term.restarts(scores[owner], pseudo.weights[owner, owner]):
            if (other := self._with(place, restart)).mode.log_density > self.mode.log_density:
                return other._rival(place)
        return self

    def _finer(self, place: int) -> FormulaTerm | None:
        """A term whose basis reaches all the parameters that are plausible here."""
        term, at = self.model.terms[place], self.model.places[place]
        if not isinstance(term, FormulaTerm) or not term.basis.ranges:
            return None
        sds, theta = np.zeros(len(self.model.start)), self.mode.state.theta[0, at]
        for sweep, covariance in zip(self.sweeps, self.mode.covariances, strict=True):
            sds[sweep.coordinates] = np.sqrt(np.diag(covariance))
        # A flat peak can make Laplace's sd wider than the prior's, which the posterior's is not.
        priors = (parameter.prior for parameter in term.blocks[0].parameters)
        widest = [float(p.logarithm.scale) if isinstance(p, LogNormal) else np.inf for p in priors]
        least = theta - 2.4 * np.minimum(sds[at], widest)
        return term.refined(*term.blocks[0].evaluate(np.array([theta, least]))[0])

    def resolving(self, place: int) -> "_Start":
        """At the best peak for one term, and with a basis that is fine enough there."""
        best = self._rival(place)
        for _ in range(_MOST_REFINEMENTS):
            if (finer := best._finer(place)) is None:
                break
            best = best._with(place, finer)
        return best


def fit(model: Model, run: Run) -> SampledPosterior:
    """Raises NoAnswerError unless the chains mix."""
    names = model.names
    run.require_feasible(len(names))
    start = _Start.of(model if model.is_normal else model.merged())
    for place in range(len(model.terms)):
        start = start.resolving(place)
    fitted, chains = start.model, max(run.chains, _LEAST_CHAINS)
    rng = np.random.default_rng(run.seed)
    sampler = Sampler(start.sweeps, start.mode, chains, rng)
    sampler.warm_up()
    kept, width = ThinnedStates(start.sweeps[0], run.chains), len(model.coefficient_names)

    def states() -> Iterator[Array]:
        while True:
            sampler.move()
            kept.add(state := sampler.state)
            fixed = (state.effects[place][:, :, 0] for place in model.fixed_places)
            yield np.hstack([*fixed, state.theta])[: run.chains]

    def reported(states: Array) -> Array:
        flat = states.reshape(-1, states.shape[2])
        return fitted.reported(flat[:, :width], flat[:, width:]).reshape(*states.shape[:2], -1)

    most = max(_EFFORT // (_OVERHEAD + chains * _work(fitted)), _LEAST_MOVES)
    remedy = _remedy_of_terms(model) or _REMEDY
    mixed, _ = sample_until(states(), run, names, reported, most, remedy)
    for term in fitted.formula_terms:
        term.require_resolved(dict(zip(names, mixed.pooled.T, strict=True)))
    draws = kept.draws(mixed.values.shape[1] * mixed.thinning, rng)
    fixed = np.hstack([draws.effects[place][:, :, 0] for place in model.fixed_places])
    return SampledPosterior(
        model.coefficient_names,
        mixed,
        sampler.divergences,
        sampler.moves,
        joint=fitted.sample(draws.effects, draws.theta),
        errors=CorrelatedErrors.of(model, draws.theta),
        joint_values=fitted.reported(fixed, draws.theta),
    )
