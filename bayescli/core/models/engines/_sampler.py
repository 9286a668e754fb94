"""Markov chains on the true posterior of a model, all moving at once.

In each sweep θ moves by Metropolis with z held, which needs no gradient of the factor, and then z
moves by Hamiltonian steps with θ held. Under a normal likelihood z is drawn afresh instead.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.engines._expansion import ParameterExpansion
from bayescli.core.models.engines._mode import PosteriorMode, State
from bayescli.core.models.engines._plan import CollapsedSweep
from bayescli.core.models.engines._proposal import Proposal
from bayescli.core.models.engines._pseudo_data import ScoreRegression
from bayescli.core.models.engines._sweep import Sweep, SweepPoint, overwrite
from bayescli.core.models.families.ordinal import Cutpoints

_QUARTER_TURN = math.pi / 2  # carries a normal draw to an independent one
_MOST_STEPS = 100
_DIVERGENT = 1000.0  # the error in energy at which a trajectory has left the posterior
_HAMILTONIAN_ACCEPTANCE, _METROPOLIS_ACCEPTANCE = 0.82, 0.25
_ONE_MOVE_ENOUGH = 0.5  # the acceptance above which a fresh draw of θ needs no second try
_WALK_EVERY = 3  # moves
_FIRST_REFIT, _LAST_REFIT = 600, 10_000  # draws after the warm-up
_LEAST_WINDOWS, _FITTING_WINDOWS, _MOST_WINDOWS = 2, 4, 8
_MOST_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 8000, 400, 5 * 10**7


def _trajectory(
    position: Array,
    force: Array,
    force_at: Callable[[Array], Array],
    longest_step: float,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """A quarter turn of split dynamics (Shahbaba and others, 2014), from a fresh momentum.

    The force is the gradient beyond a standard normal's. Returns the last position, which is the
    last one given to `force_at`, its force, and the gain in kinetic energy.
    """
    count = math.ceil(_QUARTER_TURN / longest_step)
    # Varied steps break cycles, and let a chain out of a place that needs short ones.
    step = _QUARTER_TURN / count * rng.uniform(0.75, 1.25, (len(position), 1))
    cos, sin, half = np.cos(step), np.sin(step), step / 2
    momentum = rng.standard_normal(position.shape)
    before = np.vecdot(momentum, momentum)
    for _ in range(count):
        momentum = momentum + half * force
        position, momentum = cos * position + sin * momentum, cos * momentum - sin * position
        force = force_at(position)
        momentum += half * force
    return position, force, (np.vecdot(momentum, momentum) - before) / 2


def _adapted_step(step: float, accepted: float, turn: int) -> float:
    """The next step of a warm-up, given the last acceptance."""
    step *= math.exp(max((accepted - _HAMILTONIAN_ACCEPTANCE) * 6 / math.sqrt(turn + 8), -0.5))
    return min(max(step, _QUARTER_TURN / _MOST_STEPS), 1.5 * _QUARTER_TURN)


def _acceptance(gains: Array) -> float:
    return float(np.exp(np.minimum(gains, 0)).sum()) / len(gains)


class _Kernel:
    """One sweep's proposal and step sizes. `point` is stale once another sweep has moved."""

    def __init__(self, sweep: Sweep, proposal: Proposal, rng: np.random.Generator) -> None:
        self.sweep, self.proposal, self._rng = sweep, proposal, rng
        self.point: SweepPoint | None = None
        self.stride, self.step, self.acceptance = 1.0, _QUARTER_TURN / 2, 0.0
        self.divergences = self._moves = 0
        self._expansion = ParameterExpansion.of(sweep, rng)
        self._sds = np.flatnonzero(sweep.model.log_sds[sweep.coordinates])
        self._force: Array | None = None

    def _entered(self, state: State) -> SweepPoint:
        sweep, chains = self.sweep, len(state.theta)
        x = sweep.hold_others(state.effects)
        self._force = None
        if sweep.pseudo.exact:
            return sweep.point(state.theta.copy(), np.zeros((chains, 0)))
        return sweep.at(state.theta.copy(), x)

    def _metropolis(
        self, point: SweepPoint, propose: Callable[[Array], tuple[Array, Array]]
    ) -> float:
        theta, moved = point.given.theta.copy(), self.sweep.coordinates
        theta[:, moved], factor = propose(theta[:, moved])
        return self._accept_or_reject(point, self.sweep.point(theta, point.z), factor)

    def _joint_sd_moves(self, point: SweepPoint) -> None:
        """Between two sds that share a variance, or between an ordinal model's sds and its cuts."""
        sweep, sds, constants = self.sweep, self._sds, self.sweep.model.constants
        if len(sds) > 1 and self.acceptance < _ONE_MOVE_ENOUGH and sweep.pseudo.exact:
            self._metropolis(point, partial(Proposal.variance_swap, sds=sds, rng=self._rng))
        if len(sds) and isinstance(constants, Cutpoints) and sweep.size > sweep.model.n / 2:
            level = len(sweep.coordinates) - len(constants.names) + constants.anchor
            stretch = partial(self.proposal.scale_move, sds=sds, level=level, rng=self._rng)
            self._metropolis(point, stretch)

    def _accept_or_reject(self, point: SweepPoint, trial: SweepPoint, factor: Array) -> float:
        gain = np.fmax(trial.log_density - point.log_density + factor, -np.inf)  # in place of NaN
        overwrite(point, trial, np.flatnonzero(self._rng.standard_exponential(len(gain)) > -gain))
        self._force = None
        return _acceptance(gain)

    def _hamiltonian(self, point: SweepPoint) -> Array:
        """Returns each chain's error in energy."""
        sweep, given = self.sweep, point.given
        x, etas = point.x, point.etas

        def force_at(z: Array) -> Array:
            nonlocal x, etas
            x = sweep.from_standard(given, z)
            etas = sweep.etas(x)
            return sweep.force(given, z, x, etas)

        if self._force is None:
            self._force = sweep.force(given, point.z, x, etas)
        z, force, gained = _trajectory(point.z, self._force, force_at, self.step, self._rng)
        density = sweep.log_density(given, x, etas)
        error = np.fmin(gained - density + point.log_density, np.inf)
        rejected = (self._rng.standard_exponential(len(error)) <= error).nonzero()[0]
        new = [z, x, etas, density, force]  # most are accepted, so the rest are copied back
        overwrite(new, [point.z, point.x, point.etas, point.log_density, self._force], rejected)
        point.z, point.x, point.etas, point.log_density, self._force = new
        self.divergences += int(np.count_nonzero(error > _DIVERGENT))
        return floats(error)

    def move(self, state: State, turn: int | None) -> None:
        """Move every chain. During warm-up, `turn` counts the moves of a window."""
        sweep, chains = self.sweep, len(state.theta)
        point = self.point = self.point if self.point and sweep.whole else self._entered(state)
        if count := len(sweep.coordinates):
            stride = partial(self.proposal.move, step=self.stride, rng=self._rng)
            tries = 1 if self.acceptance > _ONE_MOVE_ENOUGH else min(1 + count // 4, 4)
            accepted = sum(self._metropolis(point, stride) for _ in range(tries)) / tries
            self._joint_sd_moves(point)
            self._moves += 1
            if not self._moves % _WALK_EVERY:
                self._metropolis(point, partial(self.proposal.reflected_walk, rng=self._rng))
            if turn is not None:
                change = (accepted - _METROPOLIS_ACCEPTANCE) * 2 / math.sqrt(turn + 4)
                self.stride = min(self.stride * math.exp(change), 1.0)
                self.acceptance += (accepted - self.acceptance) / (turn + 1)
        state.theta = point.given.theta
        if sweep.pseudo.exact:
            z = self._rng.standard_normal((chains, sweep.size))
            state.leave(sweep, sweep.from_standard(point.given, z))
            return
        if self._expansion:
            accepted = self._accept_or_reject(point, *self._expansion.trial(point))
            if turn is not None:
                self._expansion.step *= math.exp((accepted - 0.4) / math.sqrt(turn + 4))
        error = self._hamiltonian(point)
        state.leave(sweep, point.x)
        if turn is not None:
            self.step = _adapted_step(self.step, _acceptance(-error), turn)


class Sampler:
    """Chains that start scattered about the `mode`. `state` is overwritten as they move."""

    @np.errstate(all="ignore")
    def __init__(self, mode: PosteriorMode, chains: int, rng: np.random.Generator) -> None:
        self._model, self._rng = mode.model, rng
        theta, effects = mode.state.theta, mode.state.effects
        self.state = State(theta.repeat(chains, 0), [each.repeat(chains, 0) for each in effects])
        self._kernels = [
            _Kernel(sweep, Proposal.about(theta[0, sweep.coordinates], covariance), rng)
            for sweep, covariance in zip(mode.sweeps, mode.covariances, strict=True)
        ]
        for kernel in self._kernels:
            self._overdisperse(kernel)
        self.moves = 0
        self._visited: list[Array] = []
        self._next_refit = _FIRST_REFIT

    @property
    def divergences(self) -> int:
        """The Hamiltonian moves since the warm-up that broke down, and were rejected."""
        return sum(kernel.divergences for kernel in self._kernels)

    def _overdisperse(self, kernel: _Kernel) -> None:
        """Wider than the approximation, but drawn in where the density falls off a cliff."""
        sweep, state, chains = kernel.sweep, self.state, len(self.state.theta)
        sweep.hold_others(state.effects)
        z = self._rng.standard_normal((chains, sweep.size))
        away = np.zeros_like(state.theta)
        noise = self._rng.standard_normal((chains, len(sweep.coordinates)))
        away[:, sweep.coordinates] = 1.5 * noise @ kernel.proposal.root.T
        slack = 2 * len(sweep.coordinates) + 5 + (0 if sweep.pseudo.exact else sweep.size)
        floor = sweep.point(state.theta, 0 * z).log_density - slack
        for _ in range(60):
            point = sweep.point(state.theta + away, z)
            too_low = ~(point.log_density > floor)
            if not too_low.any():
                break
            away[too_low] /= 2
            z[too_low] /= 2
        state.theta = point.given.theta
        state.leave(sweep, sweep.from_standard(point.given, z))

    @np.errstate(all="ignore")
    def move(self, turn: int | None = None) -> None:
        """One move of each sweep."""
        for kernel in self._kernels:
            kernel.move(self.state, turn)
        self.moves += len(self.state.theta) * len(self._kernels)
        if turn is None and self._next_refit < _LAST_REFIT:
            self._adapt()

    def _adapt(self) -> None:
        """Refit the proposals a few more times, ever more rarely (Chimisov and others, 2018)."""
        self._visited.append(self.state.theta.copy())
        if len(self._visited) * len(self.state.theta) >= self._next_refit:
            self._next_refit *= 2
            for kernel in self._kernels:
                if len(kernel.sweep.coordinates):
                    thetas = np.stack(self._visited)[:, :, kernel.sweep.coordinates]
                    kernel.proposal = kernel.proposal.refitted(thetas).clustered(thetas, self._rng)

    @np.errstate(all="ignore")
    def _window(self, length: int, refit: bool) -> Array:
        """Tune the steps, and then refit to the later moves. Returns their θ."""
        last, pseudo = self._kernels[-1], self._kernels[0].sweep.pseudo
        rough = not (pseudo.exact or pseudo.followed)
        regression = ScoreRegression(self._model, pseudo) if refit and rough else None
        visited, steps = [], []
        for turn in range(length):
            self.move(turn)
            if turn >= length // 4:
                visited.append(self.state.theta.copy())
                steps.append([math.log(kernel.step) for kernel in self._kernels])
                if regression and last.point:
                    regression.add(last.point.etas, visited[-1][:, self._model.places[-1]])
        thetas, better = np.stack(visited), regression and regression.result()
        for kernel, step in zip(self._kernels, np.exp(np.mean(steps, axis=0)), strict=True):
            kernel.step = float(step)
            if len(kernel.sweep.coordinates) and refit:
                kernel.proposal = kernel.proposal.refitted(thetas[:, :, kernel.sweep.coordinates])
            if better:
                kernel.sweep.use(better)
                kernel.point = None
        return thetas

    def warm_up(self) -> None:
        """Windows go on, each longer, while θ drifts or its proposal fits badly."""
        chains, count = self.state.theta.shape
        length, before = max(12, (120 + 20 * count) // chains), None
        for window in range(1, _MOST_WINDOWS + 1):
            thetas = self._window(length, refit=True)
            mean, sd = thetas.mean(axis=(0, 1)), thetas.std(axis=(0, 1))
            drifting = before is None or (abs(mean - before) > 0.7 * sd).any()
            fitting = window >= _FITTING_WINDOWS or all(m.stride > 0.9 for m in self._kernels)
            if window >= _LEAST_WINDOWS and not drifting and fitting:
                break
            length, before = math.ceil(1.5 * length), mean
        if not self._kernels[0].sweep.pseudo.exact:
            self._window(max(12, 120 // chains), refit=False)
        self.moves = 0
        for kernel in self._kernels:
            kernel.divergences = 0


class ThinnedStates:
    """Evenly spaced states of the first so many `chains`. `sweep` is the model's first."""

    def __init__(self, sweep: Sweep, chains: int) -> None:
        self._sweep, self._chains = sweep, chains
        cells = sum(term.size for term in sweep.model.terms) + 1
        self._draws = min(max(_MOST_CELLS // cells, _LEAST_DRAWS), _MOST_DRAWS)
        self._most = max((self._draws if sweep.left_out is None else _MOST_DRAWS) // chains, 2)
        self._stride, self._seen = 1, 0
        self._states: dict[int, State] = {}

    def add(self, state: State) -> None:
        """The chains' next state."""
        self._seen += 1
        if len(self._states) >= self._most and not self._seen % self._stride:
            self._stride *= 2
            self._states = {at: s for at, s in self._states.items() if not at % self._stride}
        if self._seen % self._stride:
            return
        effects: list[Array] = []
        for place, values in enumerate(state.effects):
            values = values[: self._chains, :, : 0 if place == self._sweep.left_out else None]
            effects.append(values.astype(np.float32 if values.shape[2] > 1000 else float))
        self._states[self._seen] = State(state.theta[: self._chains].copy(), effects)

    def draws(self, moves: int, rng: np.random.Generator) -> State:
        """From the last so many moves, with a row for each draw."""
        sweep = self._sweep
        states = [state for at, state in self._states.items() if at > self._seen - moves]
        states = states[:: -(-len(states) * self._chains // self._draws)]
        self._states.clear()
        theta = np.concatenate([state.theta for state in states])
        effects = list(map(np.concatenate, zip(*(state.effects for state in states), strict=True)))
        if isinstance(sweep, CollapsedSweep):
            effects[sweep.left_out] = sweep.large_effects(theta, effects, rng)
        return State(theta, effects)
