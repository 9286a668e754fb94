"""Hamiltonian Monte Carlo about a normal approximation, with all the chains moving at once.

In units where the approximation is standard normal, its own dynamics are an exact rotation, so
only the remainder is integrated. A nearly normal posterior then takes one gradient for each draw.
"""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from bayescli.core.arrays import Array, floats

_QUARTER_TURN = math.pi / 2  # carries a normal draw to an independent one
_MOST_STEPS = 100
_ACCEPTANCE = 0.97  # high, since rejections gather in the tails, which intervals depend on
_DIVERGENT = 1000.0  # the error in energy at which a trajectory has left the posterior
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
        self._step = _QUARTER_TURN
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
        rng, position, force = self._rng, self._position, self._force
        count = math.ceil(_QUARTER_TURN / self._step)
        # Varied steps break cycles, and let a chain out of a place that needs short ones.
        step = _QUARTER_TURN / count * rng.uniform(0.75, 1.25, (len(position), 1))
        cos, sin, half = np.cos(step), np.sin(step), step / 2
        momentum = rng.standard_normal(position.shape)
        energy = (momentum**2).sum(axis=1) / 2 - self._height
        for _ in range(count):
            momentum = momentum + half * force
            position, momentum = cos * position + sin * momentum, cos * momentum - sin * position
            force = self._force_at(position)
            momentum += half * force
        height = self._height_at(position)
        error = (momentum**2).sum(axis=1) / 2 - height - energy
        error[np.isnan(error)] = np.inf
        accepted = rng.standard_exponential(len(error)) > error
        self._position = np.where(accepted[:, None], position, self._position)
        self._force = np.where(accepted[:, None], force, self._force)
        self._height = np.where(accepted, height, self._height)
        self.transitions += len(error)
        self.divergences += int((error > _DIVERGENT).sum())
        return float(np.exp(-np.maximum(error, 0)).mean())

    def _tuned_window(self) -> Array:
        """Steer the step towards the wanted acceptance, and return the positions visited."""
        visited, steps = [], []
        for turn in range(_WINDOW):
            change = (self._transition() - _ACCEPTANCE) * 6 / math.sqrt(turn + 4)
            step = self._step * math.exp(max(change, -0.5))
            self._step = min(max(step, _QUARTER_TURN / _MOST_STEPS), 1.5 * _QUARTER_TURN)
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
