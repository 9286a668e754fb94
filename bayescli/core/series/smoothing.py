"""Exponential smoothing as a state space model, run for many models at once.

The innovations form of Hyndman, Koehler, Ord and Snyder (2008), with a short memory added:

    y = level + slope + memory + seasons + e        level' = level + slope + alpha e
    slope' = phi (slope + beta e)                   memory' = rho memory + kappa e
    season' = season + gamma e, a period later

The errors e are linear in y and in the first state, so regressors pass through the same filter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask

_BLOCK_CELLS = 2_000_000
_SHIFT_VARIANCE = 1e4  # of the level where it shifts, in variances of the noise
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

    def take(self, models: Indices) -> "Rates":
        """The rates of some of the models."""
        return Rates(*(getattr(self, field.name)[models] for field in fields(self)))


class SmoothingState:
    """The states of several models, each following several series: (models, series) arrays.

    `trend` stacks level, slope and memory. Each of `seasons` has a layer for each phase.
    """

    def __init__(self, rates: Rates, trend: Array, seasons: Sequence[Array], step: int = 0) -> None:
        self.trend, self.seasons, self.step = trend, seasons, step
        ones = np.ones(trend.shape[1:])  # whole arrays multiply faster than broadcast ones
        self.gains = np.stack([rates.alpha, rates.phi * rates.beta, rates.kappa])[..., None] * ones
        self._decay = np.stack([rates.phi, rates.rho])[..., None] * ones
        self._gammas = rates.gamma.T[..., None] * ones

    def expected(self) -> Array:
        """The forecast of the next value."""
        total: Array = self.trend[0] + self.trend[1]
        total += self.trend[2]
        for season in self.seasons:
            total += season[self.step % len(season)]
        return total

    def advance(self, errors: Array, gains: Array | None = None) -> None:
        """Move on one step, given the errors of `expected`."""
        self.trend[0] += self.trend[1]
        self.trend[1:] *= self._decay
        self.trend += (self.gains if gains is None else gains) * errors
        for season, gamma in zip(self.seasons, self._gammas, strict=True):
            season[self.step % len(season)] += gamma * errors
        self.step += 1


class Filter:
    """Turns columns into their one-step errors, each divided by its standard deviation.

    `first` is the starting level, slope and memory of each column. Over a gap or a shift the state
    becomes uncertain, and Kalman's recursion carries the `covariance` of those three until it
    fades. The seasons are taken to stand still meanwhile.
    """

    def __init__(self, rates: Rates, periods: Sequence[int], first: Array) -> None:
        count = len(rates.alpha)
        trend = np.repeat(first[:, None, :], count, axis=1)
        self.state = SmoothingState(
            rates, trend, [np.zeros((m, *trend.shape[1:])) for m in periods]
        )
        self.covariance = np.zeros((count, 3, 3))
        self.log_determinant = np.zeros(count)
        self._uncertain = False
        self._gain = self.state.gains[:, :, 0].T
        self._noise = self._gain[:, :, None] * self._gain[:, None, :]
        self._transition = np.zeros((count, 3, 3))
        self._transition[:, 0, :2] = 1
        self._transition[:, 1, 1], self._transition[:, 2, 2] = rates.phi, rates.rho

    def _kalman_step(self, errors: Array, variance: float, known: bool) -> None:
        moved = self._transition @ self.covariance
        total = variance + self.covariance.sum(axis=(1, 2))
        gain = known * (moved.sum(axis=2) + variance * self._gain) / total[:, None]
        self.covariance = moved @ self._transition.mT + variance * self._noise
        self.covariance -= total[:, None, None] * gain[:, :, None] * gain[:, None, :]
        self._uncertain = bool(np.abs(self.covariance).max() > _NEGLIGIBLE)
        errors *= known
        self.state.advance(errors, gain.T[:, :, None])
        errors /= np.sqrt(total)[:, None]
        self.log_determinant += known * np.log(total)

    def errors(self, columns: Array, variances: Array, shifts: Mask) -> Array:
        """Follow the next rows, and give (rows, models, columns). A gap has infinite variance."""
        state = self.state
        result = np.empty((len(columns), *state.trend.shape[1:]))
        steady_log_determinant = 0.0
        for row, out, variance, shift in zip(
            columns, result, variances.tolist(), shifts.tolist(), strict=True
        ):
            np.subtract(row, state.expected(), out=out)
            if shift:
                self.covariance[:, 0, 0] += _SHIFT_VARIANCE
            if variance == np.inf:
                self._kalman_step(out, 1.0, known=False)
            elif shift or self._uncertain:
                self._kalman_step(out, variance, known=True)
            else:
                state.advance(out)
                if variance != 1:
                    out /= variance**0.5
                    steady_log_determinant += np.log(variance)
        self.log_determinant += steady_log_determinant
        return result

    def products(self, columns: Array, variances: Array, shifts: Mask) -> Array:
        """Follow the next rows, and give each model's sums of products of the columns' errors."""
        _, count, width = self.state.trend.shape
        total, block = np.zeros((count, width, width)), max(_BLOCK_CELLS // (count * width), 64)
        for start in range(0, len(columns), block):
            rows = slice(start, start + block)
            errors = self.errors(columns[rows], variances[rows], shifts[rows]).transpose(1, 0, 2)
            total += errors.mT @ errors
        return total
