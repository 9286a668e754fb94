"""Where the chains start: the peak of θ under the Laplace approximation to the effects.

Warm-up corrects what this leaves, so the search needs no more than a fraction of an sd.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import LogNormal
from bayescli.core.models.engines._plan import CollapsedSweep, plan
from bayescli.core.models.engines._pseudo_data import PseudoData, weighted
from bayescli.core.models.engines._sweep import Sweep
from bayescli.core.models.families.base import Location
from bayescli.core.models.model import Model
from bayescli.core.models.terms.gaussian_process import GaussianProcess
from bayescli.errors import NoAnswerError

_DELTA = 0.003
_LONGEST_STEP = 1.5
_SHARES = np.array([2, 1, 0.5, 0.2, 0.05, 0.01, 0.001, 0])
_LEAST_CURVATURE = 0.25  # no first guess at a coordinate's sd is above 2
_NEAR = 0.03  # a gain in log density
_MOST_ROUNDS, _MOST_REFINEMENTS = 60, 6
_EXACT = 1e-6  # of the range; a smaller miss is lost in the rounding of sums of squares
_CELLS = 4 * 10**6


@dataclass(eq=False)
class State:
    """For each chain: θ, and the effects of every term."""

    theta: Array
    effects: list[Array]

    def leave(self, sweep: Sweep, x: Array) -> None:
        """Take the effects that a sweep has moved."""
        for member, effects in sweep.effects(x).items():
            self.effects[member] = effects


@dataclass(frozen=True, eq=False)
class PosteriorMode:
    """One chain's `state`, the log density there, and each sweep's covariance of its θ."""

    model: Model
    sweeps: list[Sweep]
    state: State
    log_density: float
    covariances: list[Array]

    def _with(self, place: int, term: GaussianProcess) -> "PosteriorMode":
        old = self.model.terms[place]
        return find_mode(self.model.changed(lambda each: term if each is old else each))

    @np.errstate(all="ignore")
    def best_restart(self, place: int) -> "PosteriorMode":
        """The highest peak that other forms of one term lead to."""
        model, state, term = self.model, self.state, self.model.terms[place]
        if not isinstance(term, GaussianProcess) or model.prior_only:
            return self
        etas, owner = model.etas(state.effects)[0], model.owners[place]
        pseudo = PseudoData.at(model, etas, state.theta[0, model.places[-1]])
        scores = pseudo.responses - weighted(pseudo.weights, etas - model.base)
        for restart in term.restarts(scores[owner], pseudo.weights[owner, owner]):
            if (other := self._with(place, restart)).log_density > self.log_density:
                return other.best_restart(place)
        return self

    def refined(self, place: int, rounds: int = _MOST_REFINEMENTS) -> "PosteriorMode":
        """With a basis for one term that reaches all the parameters that are plausible."""
        term, at = self.model.terms[place], self.model.places[place]
        if not (isinstance(term, GaussianProcess) and rounds):
            return self
        sds, theta = np.zeros(len(self.model.start)), self.state.theta[0, at]
        for sweep, covariance in zip(self.sweeps, self.covariances, strict=True):
            sds[sweep.coordinates] = np.sqrt(np.diag(covariance))
        # A flat peak can make Laplace's sd wider than the prior's, which the posterior's is not.
        priors = (parameter.prior for parameter in term.blocks[0].parameters)
        widest = [float(p.logarithm.scale) if isinstance(p, LogNormal) else np.inf for p in priors]
        least = theta - 2.4 * np.minimum(sds[at], widest)
        finer = term.refined(*term.blocks[0].evaluate(np.array([theta, least]))[0])
        return self if finer is None else self._with(place, finer).refined(place, rounds - 1)


def _log_densities(sweep: Sweep, thetas: Array) -> Array:
    cells = max(sweep.model.base.size, sweep.size * 30, sweep.size**2 * (sweep.size < 1000))
    step = max(1, _CELLS // cells)
    parts = np.split(thetas, range(step, len(thetas), step))
    return np.concatenate(
        [sweep.point(t, np.zeros((len(t), sweep.size))).log_density for t in parts]
    )


def _parameter_step(sweep: Sweep, theta: Array) -> tuple[Array, float, float, Array]:
    """Newton's step on differences. Returns θ, its log_density, the gain, and the covariance."""
    count = len(sweep.coordinates)
    axes = np.eye(theta.shape[1])[sweep.coordinates]
    first, second = np.array(list(combinations(range(count), 2)), np.intp).reshape(-1, 2).T
    nudges = np.vstack([0 * theta, axes, -axes, axes[first] + axes[second]])
    densities = _log_densities(sweep, theta + _DELTA * nudges)
    rises = np.nan_to_num(densities - densities[0], neginf=-1.0, posinf=1.0)
    up, down, both = np.split(rises[1:], [count, 2 * count])
    hessian = np.diag(-(up + down))
    hessian[first, second] = hessian[second, first] = up[first] + up[second] - both
    values, vectors = np.linalg.eigh(hessian / _DELTA**2)
    covariance = vectors / np.maximum(abs(values), _LEAST_CURVATURE) @ vectors.T
    step = covariance @ (up - down) / (2 * _DELTA)
    step *= _LONGEST_STEP / max(_LONGEST_STEP, abs(step).max(initial=0))
    trials = theta + _SHARES[:, None] * (step @ axes)
    reached = _log_densities(sweep, trials)
    best = int(np.argmax(reached))
    return trials[best][None], float(reached[best]), float(reached[best] - densities[0]), covariance


def _effect_step(sweep: Sweep, state: State) -> float:
    """Newton's step for the effects, halved or doubled while that helps. Returns the gain."""
    x = sweep.hold_others(state.effects)
    given = sweep.conditional(state.theta)
    goal = sweep.from_standard(given, np.zeros_like(x))
    if sweep.pseudo.exact:
        state.leave(sweep, goal)
        return 0.0

    def log_density(share: float) -> float:
        moved = x + share * (goal - x)
        return float(sweep.log_density(given, moved, sweep.etas(moved))[0])

    # One far row can have so much curvature that the step is far too short for all the others.
    before, share, best = log_density(0), 1.0, log_density(1)
    factor = 2.0 if best >= before else 0.5
    for _ in range(60):
        trial = log_density(share * factor)
        if best >= before and not trial > best:
            break
        share, best = share * factor, trial
    if not best >= before:
        return 0.0
    state.leave(sweep, x + share * (goal - x))
    return best - before


def _settle_effects(model: Model, sweeps: list[Sweep], state: State, exact: bool) -> None:
    """Steps go on while a column's curvature falls, since a far row may be holding them back."""
    columns, curvatures, falling = model.fixed.columns, np.zeros(model.fixed.size), False
    for _ in range(_MOST_ROUNDS):
        if not exact:
            anchor = state.theta[0, model.places[-1]]
            pseudo = PseudoData.at(model, model.etas(state.effects)[0], anchor)
            for sweep in sweeps:
                sweep.use(pseudo)
            before = curvatures
            curvatures = np.einsum("ji,ji,i->j", columns, columns, pseudo.weights[0, 0])
            falling = bool((curvatures < before / 2).any())
        if sum(_effect_step(sweep, state) for sweep in sweeps) < _NEAR and not falling:
            return


def _climbed(model: Model, sweeps: list[Sweep]) -> PosteriorMode:
    """Improve the effects and θ in turn. The sweeps are left with pseudo-data at the peak."""
    state = State(model.start[None], [np.zeros((1, *term.shape)) for term in model.terms])
    for place, predictor in zip(model.fixed_places, model.predictors, strict=True):
        state.effects[place][0, :, 0] = predictor.start - predictor.fixed.origin
    if exact := PseudoData.of_normal(model):
        for sweep in sweeps:
            sweep.use(exact)
    for _ in range(_MOST_ROUNDS):
        _settle_effects(model, sweeps, state, exact is not None)
        gains, covariances = 0.0, []
        for sweep in sweeps:
            sweep.hold_others(state.effects)
            state.theta, log_density, gain, covariance = _parameter_step(sweep, state.theta)
            gains += gain
            covariances.append(covariance)
        if not gains > _NEAR:
            break
    _settle_effects(model, sweeps, state, exact is not None)
    if isinstance(sweep, CollapsedSweep):
        state.effects[sweep.left_out] = sweep.large_effects(state.theta, state.effects, None)
    return PosteriorMode(model, sweeps, state, log_density, covariances)


def _require_noise(model: Model, state: State) -> None:
    """Sigma runs down to 0 if the terms pass through all the rows, or under heavy tails most."""
    rows, names = model.outcomes, list(model.constants.names)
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


def remedy_of_terms(model: Model) -> str:
    """For a posterior that is hard to sample, if some term is the likely cause."""
    return "".join(term.remedy(model.outcomes) for term in model.formula_terms)


@np.errstate(all="ignore")
def find_mode(model: Model) -> PosteriorMode:
    """Raises NoAnswerError if there is none, or if it cannot be found."""
    with suppress(np.linalg.LinAlgError):
        if np.isfinite((mode := _climbed(model, plan(model))).log_density):
            _require_noise(model, mode.state)
            return mode
    raise NoAnswerError(
        remedy_of_terms(model)
        or "The posterior is too narrow or too flat to find within a float's digits. Check that "
        "the model does not fit every row exactly, drop columns that repeat others, or narrow the "
        "priors."
    )
