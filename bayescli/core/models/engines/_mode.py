"""Where the chains start: the peak of θ under the Laplace approximation to the effects.

Warm-up corrects what this leaves, so the search needs no more than a fraction of an sd.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.engines._normal_sweeps import CollapsedSweep
from bayescli.core.models.engines._pseudo_data import PseudoData
from bayescli.core.models.engines._sweep import Sweep
from bayescli.core.models.model import Model

_DELTA = 0.003
_LONGEST_STEP = 1.5
_SHARES = np.array([2, 1, 0.5, 0.2, 0.05, 0.01, 0.001, 0])
_LEAST_CURVATURE = 0.25  # no first guess at a coordinate's sd is above 2
_NEAR = 0.03  # a gain in log density
_MOST_ROUNDS = 60
_CELLS = 4 * 10**6


@dataclass
class State:
    """For each chain: θ, and the effects of every term."""

    theta: Array
    effects: list[Array]

    def leave(self, sweep: Sweep, x: Array) -> None:
        """Take the effects that a sweep has moved."""
        for member, effects in sweep.effects(x).items():
            self.effects[member] = effects


@dataclass(frozen=True)
class PosteriorMode:
    """One chain's `state`, the log density there, and each sweep's covariance of its θ."""

    state: State
    log_density: float
    covariances: list[Array]


def _log_densities(sweep: Sweep, thetas: Array) -> Array:
    step = max(
        1,
        _CELLS // max(sweep.model.base.size, sweep.size * 30, sweep.size**2 * (sweep.size < 1000)),
    )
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
    x = sweep.entered(state.effects)
    given = sweep.conditional(state.theta)
    goal = sweep.located(given, np.zeros_like(x))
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


def find_mode(model: Model, sweeps: list[Sweep]) -> PosteriorMode:
    """Improve the effects and θ in turn. The sweeps are left with pseudo-data at the peak."""
    state = State(model.start[None], [np.zeros((1, *term.shape)) for term in model.terms])
    for place, predictor in zip(model.fixed_places, model.predictors, strict=True):
        fixed, coefficients = predictor.fixed, np.zeros(predictor.fixed.size)
        if fixed.size and (fixed.columns[0] == 1).all():
            coefficients[0] = predictor.start
        state.effects[place][0, :, 0] = coefficients - fixed.origin
    if exact := PseudoData.of_normal(model):
        for sweep in sweeps:
            sweep.use(exact)
    for _ in range(_MOST_ROUNDS):
        _settle_effects(model, sweeps, state, exact is not None)
        gains, covariances = 0.0, []
        for sweep in sweeps:
            sweep.entered(state.effects)
            state.theta, log_density, gain, covariance = _parameter_step(sweep, state.theta)
            gains += gain
            covariances.append(covariance)
        if not gains > _NEAR:
            break
    _settle_effects(model, sweeps, state, exact is not None)
    if isinstance(sweep, CollapsedSweep):
        state.effects[sweep.left_out] = sweep.large_effects(state.theta, state.effects, None)
    return PosteriorMode(state, log_density, covariances)
