"""The two halves of a Cox model: the partial likelihood, and the baseline that it leaves out.

Tied events happened in some unknown order. Kalbfleisch and Prentice (1973) sum over the orders by
an integral in one dimension, which is taken here at its saddle point. Breslow's and Efron's rules
both pull coefficients towards zero when many share a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import Outcomes

_NEAR, _LONGEST_STEP = 0.05, 2.0  # of Newton's method, in the log of a hazard
_MOST_STEPS = 200
_WIDEST_RANGE = 200.0  # of eta, so that no product of risks leaves float range


def _set_sums(values: Array, sizes: Indices) -> Array:
    return floats(np.add.reduceat(values, np.cumsum(sizes) - sizes, axis=1))


def _tied(
    risks: Array, counts: Array, sizes: Indices, hazards: Array, steps_left: int = _MOST_STEPS
) -> tuple[Array, Array]:
    """For sets of `sizes` rows: each set's log-likelihood, and each row's score.

    `risks` are relative to the sum over a set's survivors. The likelihood is the peak over h of
    h exp(-h) times the product of 1 - exp(-risk h), and `hazards` are guesses at that h.
    """
    x = np.minimum(risks * hazards.repeat(sizes, axis=1), 700)
    odds = np.expm1(x)
    scores = x / odds
    slopes = scores * (1 - x - scores)
    excess = _set_sums(counts * scores, sizes) + 1 - hazards
    steps = excess / (hazards - _set_sums(counts * slopes, sizes))
    logs = _set_sums(counts * (np.log(odds) - x), sizes) + np.log(hazards) - hazards
    logs += excess * steps / 2
    scores += slopes * steps.repeat(sizes, axis=1)
    far = abs(steps) > _NEAR
    if not steps_left:
        return np.where(far, np.nan, logs), scores
    if (sets := far.any(axis=0)).any():
        rows = sets.repeat(sizes)
        moved = (hazards * np.exp(far * steps.clip(-_LONGEST_STEP, _LONGEST_STEP)))[:, sets]
        again = _tied(risks[:, rows], counts[rows], sizes[sets], moved, steps_left - 1)
        logs[:, sets], scores[:, rows] = again
    return logs, scores


class RiskSets:
    """The events of one time and stratum are a set. Row i outlasts those from `first` to `end`."""

    def __init__(self, rows: Outcomes) -> None:
        # Complex numbers sort by their real part first.
        strata = 0.0 if rows.strata is None else rows.strata
        exits = strata + 1j * rows.y
        entries = strata + 1j * (np.full(len(exits), -1.0) if rows.entry is None else rows.entry)
        ended = ~rows.censored
        sets, events = np.unique(exits[ended], return_counts=True)
        at_risk = np.searchsorted(np.sort(entries), sets) - np.searchsorted(np.sort(exits), sets)
        sets = sets[at_risk > events]  # one that nobody outlasts says nothing
        ended &= np.isin(exits, sets)
        first, end = (np.searchsorted(sets, each, "right") for each in (entries, exits))
        end -= ended
        events = np.bincount(end, rows.counts * ended, len(sets) + 1)
        # Lone events come first, then tied ones, then the rest; each in the order of their sets.
        kinds = np.where(ended, events[end] > 1, 2)
        order = np.lexsort([end, kinds])
        lone, tied = np.searchsorted(kinds[order], [1, 2])
        self.ended, self._order, self._back = ended, order, np.argsort(order)
        self._first, self._end = first[order] if first.any() else None, end[order]
        self._counts, self._lone, self._tied = rows.counts[order], slice(lone), slice(lone, tied)
        self._tied_sets, self._sizes = np.unique(self._end[self._tied], return_counts=True)
        self._tied_events, self._count = events[self._tied_sets], len(sets)

    def _survivors(self, risks: Array) -> Array:
        """For each set, the sum of the risks of those who outlast it."""
        weighted, places = risks * self._counts, self._count + 1
        changes = floats([np.bincount(self._end, each, places) for each in weighted])
        if self._first is not None:
            changes -= [np.bincount(self._first, each, places) for each in weighted]
        return floats(np.maximum(changes[:, :0:-1].cumsum(axis=1)[:, ::-1], 1e-150))

    def evaluate(self, eta: Array) -> tuple[Array, Array]:
        """The log-likelihood of each draw of eta, and each row's score."""
        risks = eta.take(self._order, axis=1)
        risks -= risks.max(axis=1, keepdims=True)
        np.exp(np.maximum(risks, -_WIDEST_RANGE, out=risks), out=risks)
        survivors, lone, tied = self._survivors(risks), self._lone, self._tied
        hazards = np.zeros((len(risks), self._count + 1))
        inverse = 1 / (risks[:, lone] + survivors.take(self._end[lone], axis=1))
        hazards[:, 1:][:, self._end[lone]], shares = inverse, risks[:, lone] * inverse
        total, tied_scores = np.log(shares).sum(axis=1), risks[:, tied]
        if len(sizes := self._sizes):
            counts, others = self._counts[tied], survivors[:, self._tied_sets]
            relative = risks[:, tied] / others.repeat(sizes, axis=1)
            sums = _set_sums(counts * relative, sizes)
            guesses = (self._tied_events + 1) * np.log1p(sums) / sums
            logs, tied_scores = _tied(relative, counts, sizes, guesses)
            total += logs.sum(axis=1)
            hazards[:, self._tied_sets + 1] = _set_sums(counts * tied_scores, sizes) / others
        cumulative = -hazards.cumsum(axis=1)
        scores = cumulative.take(self._end, axis=1)
        if self._first is not None:
            scores -= cumulative.take(self._first, axis=1)
        scores *= risks
        scores[:, lone] += 1 - shares
        scores[:, tied] += tied_scores
        return total, scores.take(self._back, axis=1)


@dataclass(frozen=True)
class HazardCurves:
    """Some rows' piecewise constant baselines, which index like any value of a family.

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
