"""Any model, by sampling its true posterior."""

from collections.abc import Iterator

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.engines._mode import find_mode, remedy_of_terms
from bayescli.core.models.engines._plan import plan
from bayescli.core.models.engines._sampler import Sampler, ThinnedStates
from bayescli.core.models.held_out import CorrelatedErrors
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.terms.gaussian_process import GaussianProcess
from bayescli.core.sampling.chains import Run, sample_until

_LEAST_CHAINS = 4  # the warm-up learns from the chains together, even if fewer are kept
_EFFORT, _LEAST_MOVES = 2 * 10**8, 3000  # the former is in rows times moves of a chain
_OVERHEAD = 15_000  # of Python in one move, as a number of rows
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


def fit(model: Model, run: Run) -> SampledPosterior:
    """Raises NoAnswerError unless the chains mix."""
    names = model.names
    run.require_feasible(len(names))
    start = find_mode(model if model.is_normal else model.merged())
    for place in range(len(model.terms)):
        start = start.best_restart(place).refined(place)
    fitted, chains = start.model, max(run.chains, _LEAST_CHAINS)
    rng = np.random.default_rng(run.seed)
    sampler = Sampler(start, chains, rng)
    sampler.warm_up()
    kept, width = ThinnedStates(start.sweeps[0], run.chains), len(model.coefficient_names)

    def states() -> Iterator[Array]:
        while True:
            sampler.move()
            kept.add(state := sampler.state)
            fixed = (state.effects[place][:, :, 0] for place in model.fixed_places)
            yield np.concatenate([*fixed, state.theta], axis=1)[: run.chains]

    def reported(states: Array) -> Array:
        flat = states.reshape(-1, states.shape[2])
        return fitted.reported(flat[:, :width], flat[:, width:]).reshape(*states.shape[:2], -1)

    most = max(_EFFORT // (_OVERHEAD + chains * _work(fitted)), _LEAST_MOVES)
    remedy = remedy_of_terms(model) or _REMEDY
    mixed, _ = sample_until(states(), run, names, reported, most, remedy)
    for term in (each for each in fitted.terms if isinstance(each, GaussianProcess)):
        term.require_resolved(dict(zip(names, mixed.pooled.T, strict=True)))
    draws = kept.draws(mixed.values.shape[1] * mixed.thinning, rng)
    fixed = np.hstack([draws.effects[place][:, :, 0] for place in model.fixed_places])
    return SampledPosterior(
        model.coefficient_names,
        mixed,
        fitted.sample(draws.effects, draws.theta),
        sampler.divergences,
        sampler.moves,
        errors=CorrelatedErrors.of(model, draws.theta),
        joint_values=fitted.reported(fixed, draws.theta),
    )
