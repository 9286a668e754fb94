"""Exponential smoothing as a state space model, run for many models at once.

The innovations form of Hyndman, Koehler, Ord and Snyder (2008), with a short memory added:

    y = level + slope + memory + seasons + e        level' = level + slope + alpha e
    slope' = phi (slope + beta e)                   memory' = rho memory + kappa e
    season' = season + gamma e, a period later

The errors e are linear in y and in the first state, so regressors pass through the same filter.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Mask

SHIFT_VARIANCE = 1e4  # of the level where it shifts, in variances of the noise
_BLOCK_CELLS = 2_000_000
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Rates:
    """The smoothing parameters, with a row for each model. `gamma` has a column for each season."""

    alpha: Array
    beta: Array
    phi: Array
    rho: Array
    kappa: Array
    gamma: Array


class SmoothingState:
    """The states of several models, each following several series.

    `layers` are (models, series) arrays: level, slope, memory, then each phase of each season.
    """

    def __init__(self, rates: Rates, periods: Sequence[int], layers: Array, step: int = 0) -> None:
        self.layers, self.step = layers, step
        self.trend, *self._seasons = np.split(layers, np.cumsum([3, *periods])[:-1])
        self.level, self._slope, self._memory = self.trend
        ones = np.ones(layers.shape[1:])  # whole arrays multiply faster than broadcast ones
        self.gains = np.stack([rates.alpha, rates.phi * rates.beta, rates.kappa])[..., None] * ones
        self._fading, self._decay = layers[1:3], np.stack([rates.phi, rates.rho])[..., None] * ones
        self._gammas = list(rates.gamma.T[..., None] * ones)

    def expected(self) -> Array:
        """Move the level along its slope, and give the forecast of the next value."""
        self.level += self._slope
        total: Array = self.level + self._memory
        self._phases = [season[self.step % len(season)] for season in self._seasons]
        for phase in self._phases:
            total += phase
        return total

    def correct(self, errors: Array, gains: Array | None = None) -> None:
        """End the step that `expected` began, given its errors."""
        self._fading *= self._decay
        self.trend += (self.gains if gains is None else gains) * errors
        for phase, gamma in zip(self._phases, self._gammas, strict=True):
            phase += gamma * errors
        self.step += 1


class InnovationsFilter:
    """Turns columns into their one-step errors, each divided by its standard deviation.

    `first` is the starting level, slope and memory of each column. Over a gap or a shift the state
    becomes uncertain, and Kalman's recursion carries the `covariance` of those three until it
    fades. The seasons are taken to stand still meanwhile.
    """

    def __init__(self, rates: Rates, periods: Sequence[int], first: Array) -> None:
        count = len(rates.alpha)
        layers = np.zeros((3 + sum(periods), count, first.shape[1]))
        layers[:3] = first[:, None]
        self.state = SmoothingState(rates, periods, layers)
        self.covariance = np.zeros((3, 3, count))
        self.log_determinant = np.zeros(count)
        self._uncertain = False
        self._gain = self.state.gains[:, :, 0].copy()
        self._noise = self._gain[:, None] * self._gain
        self._decay = np.stack([np.ones(count), rates.phi, rates.rho])

    def _kalman_step(self, errors: Array, variance: float, known: bool) -> None:
        covariance, decay = self.covariance, self._decay
        total = variance + covariance.sum(axis=(0, 1))
        covariance[0] += covariance[1]
        covariance *= decay[:, None]
        gain = (covariance.sum(axis=1) + variance * self._gain) * (known / total)
        covariance[:, 0] += covariance[:, 1]
        covariance *= decay
        covariance += variance * self._noise - total * gain[:, None] * gain
        self._uncertain = covariance.max() > _NEGLIGIBLE
        self.state.correct(errors, gain[:, :, None])
        errors /= np.sqrt(total)[:, None]
        self.log_determinant += known * np.log(total)

    def errors(self, columns: Array, variances: Array, known: Mask, shifts: Mask) -> Array:
        """Follow the next rows, and give (rows, models, columns). Only `known` rows move states."""
        state, result = self.state, np.repeat(columns[:, None], len(self.state.level), axis=1)
        rows = zip(result, variances.tolist(), known.tolist(), shifts.tolist(), strict=True)
        for out, variance, is_known, shift in rows:
            out -= state.expected()
            if shift:
                self.covariance[0, 0] += SHIFT_VARIANCE
            if shift or self._uncertain or not is_known:
                self._kalman_step(out, variance, is_known)
                continue
            state.correct(out)
            if variance != 1:
                out /= variance**0.5
                self.log_determinant += np.log(variance)
        return result

    def products(self, columns: Array, variances: Array, known: Mask, shifts: Mask) -> Array:
        """Follow the next rows, and give each model's sums of products of the columns' errors."""
        count, width = self.state.level.shape
        total, block = np.zeros((count, width, width)), max(_BLOCK_CELLS // (count * width), 64)
        for start in range(0, len(columns), block):
            rows = slice(start, start + block)
            errors = self.errors(columns[rows], variances[rows], known[rows], shifts[rows])
            errors[~known[rows]] = 0
            total += errors.transpose(1, 2, 0) @ errors.transpose(1, 0, 2)
        return total
