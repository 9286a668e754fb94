"""Cox's partial likelihood, with strata, late entry and ties.

Tied events happened in some unknown order. Kalbfleisch and Prentice (1973) sum over the orders by
an integral in one dimension, which is taken here at its saddle point. Breslow's and Efron's rules
both pull coefficients towards zero when many share a time.
"""

import numpy as np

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
