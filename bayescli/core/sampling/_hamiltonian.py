"""Hamiltonian Monte Carlo for any density with a gradient, with all its chains in one array.

Each mode has an ellipsoid, which is the metric of the chains that are near it. A chain also
proposes to jump to the same place in another mode's ellipsoid, so that modes get their true weights
(Pompe, Holmes and Latuszynski, 2020). Chains share the random length of each trajectory, since
stopping each at its own U-turn would leave the array half idle.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling._ellipsoids import Density, Ellipsoid

_DIVERGED = 100.0  # an error in the energy that no stable trajectory has
_TIMES = (0.8, 2.6)  # in sds of the widest direction; a normal forgets its start at π/2
_MOST_LEAPS, _MOST_ABRUPT_LEAPS = 200, 4
_LEAST_TO_FIT = 20
_FINE_SHARE = 0.3


@dataclass(frozen=True)
class Window:
    """Draws of a stretch of warm-up, with their gradients and the modes that they were near."""

    points: Array
    gradients: Array
    modes: Indices


def _times(rows: Array, matrices: Array) -> Array:
    """Each row times one shared matrix, or times its own."""
    return rows @ matrices if matrices.ndim == 2 else (rows[:, None] @ matrices)[:, 0]


class Hamiltonian:
    """Chains that start at `points`. `abrupt` coordinates are those where the density may jump."""

    def __init__(
        self,
        density: Density,
        shapes: Sequence[Ellipsoid],
        points: Array,
        abrupt: Mask,
        rng: np.random.Generator,
    ) -> None:
        self.shapes, self._abrupt, self._rng = list(shapes), np.flatnonzero(abrupt), rng
        self._acceptance = 0.6 if abrupt.any() else 0.85
        self._most_leaps = _MOST_ABRUPT_LEAPS if abrupt.any() else _MOST_LEAPS
        self._steps = np.full(len(shapes), 0.7 * points.shape[1] ** -0.25)
        self._shares = np.full(len(shapes), 1 / len(shapes))
        self._width = 1.0
        self.refinement = 1  # how much shorter the step is in some moves, which reach into necks
        # The coordinates that widen with a scale, and each scale's move that adds 1 to its log.
        self.funnel: tuple[Mask, Array] | None = None
        self._near = np.zeros(len(points), np.intp)
        self._stride = 1.0  # of the trajectory's length, less than 1 where walls cut it short
        self.trajectories = self.divergences = self._walled = 0
        self.restart(density, points)

    def restart(self, density: Density, points: Array) -> None:
        """Go on from these points, under a density that may be in new coordinates."""
        self._density, self.points = density, points
        self._logs, self._gradients = density(points)

    @property
    def leapfrog_steps(self) -> float:
        """In an average trajectory."""
        time = sum(_TIMES) / 2 * self._width * self._stride
        leaps = (
            time / self._steps[self._shares.argmax()] * (1 + _FINE_SHARE * (self.refinement - 1))
        )
        return float(min(leaps + 0.5, self._most_leaps))

    @property
    def divergent(self) -> float:
        """The share of the latest trajectories that diverged even with the shortest step."""
        return self.divergences / max(self.trajectories, 1)

    def _stack(self) -> None:
        """The ellipsoids as arrays, so that a move costs as few calls with many as with one."""
        self._centres, self._axes, self._inverses, self._log_volumes = (
            floats([getattr(shape, name) for shape in self.shapes])
            for name in ("centre", "axes", "inverse", "log_volume")
        )

    def _standardised(self, points: Array) -> Array:
        """Shaped (modes, points, dimension)."""
        return floats((points - self._centres[:, None]) @ self._inverses)

    def _log_responsibilities(self, points: Array) -> Array:
        """The log probability that each point belongs to each mode."""
        distances = np.square(self._standardised(points)).sum(axis=-1).T
        logs = np.log(self._shares) - self._log_volumes - distances / 2
        return floats(logs - log_sum(logs)[:, None])

    def _accept(self, log_ratio: Array, points: Array, logs: Array, gradients: Array) -> Mask:
        moves: Mask = self._rng.exponential(size=len(points)) > -log_ratio
        self.points = np.where(moves[:, None], points, self.points)
        self._logs = np.where(moves, logs, self._logs)
        self._gradients = np.where(moves[:, None], gradients, self._gradients)
        return moves

    def _mode_jump(self) -> None:
        """Choose each chain's mode, and propose its twin point in another."""
        chains, nearness = np.arange(len(self.points)), self._log_responsibilities(self.points)
        here = (nearness + self._rng.gumbel(size=nearness.shape)).argmax(axis=1)
        chances = (self._shares + 1 / len(self.shapes)) / 2
        there = self._rng.choice(len(self.shapes), len(chains), p=chances)
        z = self._standardised(self.points)[here, chains]
        points = self._centres[there] + _times(z, self._axes[there])
        logs, gradients = self._density(points)
        sizes = self._log_volumes - np.log(chances)
        after = logs + self._log_responsibilities(points)[chains, there] + sizes[there]
        before = self._logs + nearness[chains, here] + sizes[here]
        self._near = np.where(self._accept(after - before, points, logs, gradients), there, here)

    def _random_walk(self) -> None:
        """A random walk of any size along one abrupt coordinate, of which gradients say nothing."""
        count = len(self.points)
        points = self.points.copy()
        sizes = 10 ** self._rng.uniform(-2, 0.5, count) * self._rng.normal(size=count)
        points[np.arange(count), self._rng.choice(self._abrupt, count)] += sizes
        logs, gradients = self._density(points)
        self._accept(logs - self._logs, points, logs, gradients)

    def _scale_move(self) -> None:
        """Multiply one scale, and the distances from the centre, by the same random factor.

        That is the way up a funnel's wide mouth, where trajectories of the usual length only crawl.
        """
        assert self.funnel
        lines, shifts = self.funnel
        count = len(self.points)
        log_factor = self._rng.normal(size=(count, 1))
        points = self.points + (self.points - self._centres[0]) * np.expm1(log_factor) * lines
        points += log_factor * shifts[self._rng.integers(len(shifts), size=count)]
        logs, gradients = self._density(points)
        self._accept(logs - self._logs + log_factor[:, 0] * lines.sum(), points, logs, gradients)

    def _trajectory(self) -> Array:
        """One trajectory for each chain. Returns by how much its acceptance beat the one wanted."""
        rng, count = self._rng, len(self.points)
        time = rng.uniform(*_TIMES) * self._width * self._stride
        is_fine = self.refinement == 1 or rng.random() < _FINE_SHARE
        steps = self._steps / (self.refinement if is_fine else 1)
        leaps = min(math.ceil(time / steps[self._shares.argmax()]), self._most_leaps)
        # A few chains only creep, which frees one that is stuck where every full step fails.
        jitter = rng.uniform(0.8, 1.1, count) * np.where(rng.random(count) < 0.05, 0.2, 1)
        step = (np.minimum(steps[self._near], time / leaps) * jitter)[:, None]
        points, logs, gradients = self.points, self._logs, self._gradients
        axes = self._axes[self._near if len(self.shapes) > 1 else 0]
        momentum = rng.standard_normal(points.shape)
        energy = np.square(momentum).sum(axis=1) / 2 - logs
        kick = _times(gradients, axes.swapaxes(-1, -2)) * (step / 2)
        # The error just before a chain met a wall, which is no fault of the step.
        at_wall = np.full(count, np.nan)
        for _ in range(leaps):
            halfway, earlier = momentum + kick, logs
            points = points + _times(halfway * step, axes)
            logs, gradients = self._density(points)
            if logs.min() == -np.inf:
                error = np.square(momentum).sum(axis=1) / 2 - earlier - energy
                at_wall = np.where(np.isinf(logs) & np.isnan(at_wall), error, at_wall)
            kick = _times(gradients, axes.swapaxes(-1, -2)) * (step / 2)
            momentum = halfway + kick
        error = np.square(momentum).sum(axis=1) / 2 - logs - energy
        log_ratio = -error
        if len(self.shapes) > 1:
            change = self._log_responsibilities(points) - self._log_responsibilities(self.points)
            log_ratio = log_ratio + change[np.arange(count), self._near]
        moved = self._accept(log_ratio, points, logs, gradients)
        error = np.nan_to_num(np.where(np.isnan(at_wall) | moved, error, at_wall), nan=np.inf)
        if is_fine and not len(self._abrupt):
            self.trajectories += count
            self.divergences += int((error > _DIVERGED).sum())
        self._walled += int((at_wall < _DIVERGED).sum())
        surplus = np.exp(-np.maximum(error, 0)) - self._acceptance
        return floats(surplus * (self.refinement == 1 or not is_fine))

    @np.errstate(all="ignore")
    def _move(self) -> Array:
        for _ in self._abrupt[:3]:
            self._random_walk()
        if self.funnel:
            self._scale_move()
        if len(self.shapes) > 1:
            self._mode_jump()
        return self._trajectory()

    def tune(self, moves: int) -> Window:
        """Move while each mode's step homes in on the wanted acceptance (Robbins and Monro)."""
        kept, size = [], len(self.shapes)
        self._stack()
        self.trajectories = self.divergences = self._walled = 0
        for move in range(moves):
            surplus = self._move()
            counts = np.maximum(np.bincount(self._near, minlength=size), 1)
            gain = 2 / (1 + move / 3) ** 0.7
            self._steps *= np.exp(gain * np.bincount(self._near, surplus, size) / counts)
            self._steps = np.clip(self._steps, 1e-8, 1.5)
            kept.append((self.points, self._gradients, self._near))
        self._stride = min(self._stride * (1.3 - self._walled / moves / len(self.points)), 1)
        return Window(*map(np.concatenate, zip(*kept[moves // 5 :], strict=True)))

    def reshape(self, window: Window) -> float:
        """Fit the ellipsoids to a window. Returns the log of the greatest change in a main sd."""
        counts = np.bincount(window.modes, minlength=len(self.shapes))
        self._shares = (counts + 0.1) / (counts + 0.1).sum()
        change, self._width = 0.0, 1.0
        for mode in np.flatnonzero(counts >= _LEAST_TO_FIT):
            old, members = self.shapes[mode], window.modes == mode
            gradients = None if len(self._abrupt) else window.gradients[members]
            new = self.shapes[mode] = old.fitted(window.points[members], gradients)
            if counts[mode] >= counts.max() / 2:
                z = new.standardised(window.points[members])
                # Noise alone gives a widest direction this far above 1 (Marchenko and Pastur).
                noise = 1 + np.sqrt(z.shape[1] / len(z))
                widest = np.sqrt(np.linalg.eigvalsh(z.T @ z / len(z))[-1]) / noise
                self._width = max(self._width, min(widest, 2) if self.funnel else widest)
                change = max(change, np.abs(np.log(new.sds / old.sds)).max())
        return change

    def states(self) -> Iterator[Array]:
        """The chains' points after each further move, with nothing tuned any more."""
        self.trajectories = self.divergences = 0
        while True:
            self._move()
            yield self.points
