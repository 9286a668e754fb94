"""A baseline hazard that is constant in each of a few pieces of time, and the curves it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayescli.core.arrays import Array, Indices, floats


@dataclass(frozen=True)
class HazardCurves:
    """The baselines of some rows, which index and have a shape like any value of a family.

    `before[draw, k, stratum]` is the hazard up to piece k. That piece adds its own evenly between
    `starts[k]` and `ends[k]`, or all at once if those are equal, and the last one's rate goes on
    for ever. `risk` multiplies the hazards.
    """

    starts: Array
    ends: Array
    before: NDArray[np.floating]
    strata: Indices

    @property
    def shape(self) -> tuple[int, int]:
        """Draws and rows."""
        return len(self.before), len(self.strata)

    def __getitem__(self, places: tuple[Any, Any]) -> "HazardCurves":
        return replace(self, strata=self.strata[places[1]])

    @cached_property
    def _widths(self) -> Array:
        """The time since the end of the piece before. Events at time 0 borrow the next one's."""
        widths = np.diff(self.ends, prepend=0.0)
        return floats(np.where(widths > 0, widths, widths[:2].max()))

    def _hazard(self, piece: Indices | int, strata: Indices) -> Array:
        return floats(self.before[:, piece + 1, strata] - self.before[:, piece, strata])

    def _piece(self, at: Array) -> Indices:
        return np.minimum(np.searchsorted(self.ends, at), len(self.ends) - 1)

    def cumulative(self, at: Array) -> Array:
        """The hazard up to and at one time for each row, or for all."""
        at = np.broadcast_to(at, self.strata.shape)
        piece = self._piece(at)
        share = 1 + (at - self.ends[piece]) / self._widths[piece]
        share = np.where(at < self.starts[piece], 0, share)
        return floats(self.before[:, piece, self.strata] + share * self._hazard(piece, self.strata))

    def log_likelihood(self, times: Array, ended: Array, risk: Array) -> Array:
        """The chance of an event in a piece without length is spread over the time before it."""
        piece = self._piece(times)
        step = risk * self._hazard(piece, self.strata)
        sudden = (self.starts[piece] == times) & (self.ends[piece] == times)
        logs = np.log(step * special.exprel(-step * sudden) / self._widths[piece]) + step * sudden
        return floats(np.where(ended, logs, 0) - risk * self.cumulative(times))

    def inverse(self, cumulative: Array) -> Array:
        """The first time at which the hazard reaches these values, (draws, rows)."""
        piece = np.zeros(cumulative.shape, np.intp)
        for place in range(1, len(self.ends)):
            piece += cumulative > self.before[:, place, self.strata]
        draws = np.arange(len(self.before))[:, None]
        low, high = (self.before[draws, each, self.strata] for each in (piece, piece + 1))
        share = (cumulative - low) / (high - low)
        times = self.ends[piece] + (share - 1) * self._widths[piece]
        return floats(np.maximum(times, self.starts[piece]))

    def _stretches(self, until: float, risk: Array) -> Iterator[tuple[float, float, Array, Array]]:
        """As far as `until`: each one's start and length, the share left at its start, and rate."""
        strata = self.strata[:1] if self.before.shape[2] == 1 else self.strata
        left, time = np.ones_like(risk), 0.0
        for piece, (start, end) in enumerate(zip(self.starts, self.ends, strict=True)):
            hazard = risk * self._hazard(piece, strata)
            rate = hazard / self._widths[piece]
            yield time, min(end, until) - time, left, rate * (start < end)
            if end >= until:
                return
            left, time = left * np.exp(-hazard), end
        yield time, until - time, left, rate

    def restricted_mean(self, until: float, risk: Array) -> Array:
        """E min(Y, until), where that may be infinite."""
        total = np.zeros_like(risk)
        for _, length, left, rate in self._stretches(until, risk):
            rate += 1e-100
            total -= left * np.expm1(-length * rate) / rate
        return total

    def mean_square(self, risk: Array) -> Array:
        """E Y²."""
        total = np.zeros_like(risk)
        for start, length, left, rate in self._stretches(np.inf, risk):
            rate += 1e-100
            first, second = (special.gammainc(k, length * rate) / rate**k for k in (1, 2))
            total += 2 * left * (start * first + second)
        return total
