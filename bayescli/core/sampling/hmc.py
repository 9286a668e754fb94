"""Hamiltonian Monte Carlo about a normal approximation, with all the chains moving at once.

In units where the approximation is standard normal, its own dynamics are an exact rotation, so
only the remainder is integrated. A nearly normal posterior then takes one gradient for each draw.
"""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.sampling._split import DIVERGENT, QUARTER_TURN, trajectory, tuned

_ACCEPTANCE = 0.97  # high, since rejections gather in the tails, which intervals depend on
_WINDOW, _MOST_WINDOWS = 100, 8


class Target(Protocol):
    """A smooth density. Both methods take a stack of points, (chains, dimensions)."""

    def log_density(self, points: Array) -> Array:
        """The log density, up to a constant."""

    def gradient(self, points: Array) -> Array:
        """Its gradient."""


def _share_of_signal(distance: float, noise: float) -> float:
    return 1 - noise / distance if distance > 2 * noise else 0.0


class Hamiltonian:
    """Chains on `target`, which is roughly N(centre, spread @ spread.T).

    `transitions` and `divergences` count over all chains, since the warm-up.
    """

    def __init__(
        self, target: Target, centre: Array, spread: Array, chains: int, rng: np.random.Generator
    ) -> None:
        self._target, self._centre, self._spread, self._rng = target, centre, spread, rng
        self._step = QUARTER_TURN
        self.transitions = self.divergences = 0
        self._settle(self._scattered(chains))

    def states(self) -> Iterator[Array]:
        """Warm up, and then yield the chains' points for ever."""
        for _ in range(_MOST_WINDOWS):
            if not self._reshape(self._tuned_window()):
                break
        else:
            self._tuned_window()
        self.transitions = self.divergences = 0
        while True:
            self._transition()
            yield self._points(self._position)

    def _points(self, position: Array) -> Array:
        return self._centre + position @ self._spread.T

    def _height_at(self, position: Array) -> Array:
        return self._target.log_density(self._points(position))

    def _force_at(self, position: Array) -> Array:
        return self._target.gradient(self._points(position)) @ self._spread + position

    def _settle(self, position: Array) -> None:
        self._position = position
        self._height, self._force = self._height_at(position), self._force_at(position)

    @np.errstate(all="ignore")
    def _scattered(self, chains: int) -> Array:
        """Starts wider than the approximation, drawn in where the density falls off a cliff."""
        position = 1.5 * self._rng.standard_normal((chains, len(self._centre)))
        floor = self._height_at(0 * position[:1]) - 2 * len(self._centre) - 5
        for _ in range(60):
            too_low = ~(self._height_at(position) > floor)
            if not too_low.any():
                break
            position[too_low] /= 2
        return position

    @np.errstate(all="ignore")
    def _transition(self) -> float:
        """Move every chain once, and return the mean chance of acceptance."""
        rng = self._rng
        position, force, gained = trajectory(
            self._position, self._force, self._force_at, self._step, rng
        )
        height = self._height_at(position)
        error = gained - height + self._height
        error[np.isnan(error)] = np.inf
        accepted = rng.standard_exponential(len(error)) > error
        self._position = np.where(accepted[:, None], position, self._position)
        self._force = np.where(accepted[:, None], force, self._force)
        self._height = np.where(accepted, height, self._height)
        self.transitions += len(error)
        self.divergences += int((error > DIVERGENT).sum())
        return float(np.exp(-np.maximum(error, 0)).mean())

    def _tuned_window(self) -> Array:
        """Steer the step towards the wanted acceptance, and return the positions visited."""
        visited, steps = [], []
        for turn in range(_WINDOW):
            self._step = tuned(self._step, _ACCEPTANCE - self._transition(), turn)
            visited.append(self._position)
            steps.append(math.log(self._step))
        self._step = math.exp(np.mean(steps[_WINDOW // 2 :]))
        return np.concatenate(visited[_WINDOW // 10 :])

    def _reshape(self, visited: Array) -> bool:
        """Move the approximation towards the draws, as far as they differ by more than noise."""
        size, effective = len(self._centre), len(visited) / 2
        mean, identity = visited.mean(axis=0), np.eye(size)
        gap = (visited - mean).T @ (visited - mean) / len(visited) - identity
        shift = mean * _share_of_signal(float(mean @ mean), (size + 2) / effective)
        gap *= _share_of_signal(float((gap**2).sum()), (size + 2) ** 2 / effective)
        if not shift.any() and not gap.any():
            return False
        root = np.linalg.cholesky(identity + gap)
        self._centre, self._spread = self._points(shift), self._spread @ root
        self._settle(floats(np.linalg.solve(root, (self._position - shift).T).T))
        return True
