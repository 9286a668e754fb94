"""The baseline hazards of a Cox model: one for each level of `strata(g)`, or one for all.

The sampler moves only a level for each, which is then thrown away. The hazards are drawn
afterwards, from gamma distributions given each draw of eta, for what needs a survival curve.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.hazards import HazardCurves
from bayescli.core.models.precision import BlockDiagonal, Precision
from bayescli.core.models.terms.base import Covariates, Declaration, FormulaTerm, TermBasis
from bayescli.errors import InputError

_MOST_PIECES, _MOST_STRATA, _MOST_HAZARDS = 30, 5000, 2000
_EVENTS_IN_A_PIECE, _PRIOR_EVENTS = 10, 0.5
_LEVEL_SD = 1000.0  # as good as flat


@dataclass(frozen=True)
class Pieces(TermBasis):
    """Of time, as `HazardCurves` takes them. The last lies beyond the data, and is as long."""

    adds_to_eta = False

    starts: Sequence[float]
    ends: Sequence[float]

    def __post_init__(self) -> None:
        edges = floats([self.starts, self.ends]).T.ravel()
        if not (0 < edges[-1:].sum() < np.inf and (np.diff(edges, prepend=0.0) >= 0).all()):
            raise ValueError("pieces out of order")

    @classmethod
    def of(cls, rows: Outcomes, most: int) -> "Pieces":
        """With about equal events in each. A piece whose events all share a time has no length."""
        times, places = np.unique(rows.y[~rows.censored], return_inverse=True)
        events = np.bincount(places, rows.counts[~rows.censored])
        enough = max(events.sum() / most, _EVENTS_IN_A_PIECE)
        ends, gathered = [], 0.0
        for time, in_piece, following in zip(times, events, [*events[1:], enough], strict=True):
            # A time with enough events for a piece has it to itself.
            if (gathered := gathered + in_piece) >= enough or following >= enough or not time:
                ends.append(float(time))
                gathered = 0.0
        last = np.searchsorted(times, ends)
        sudden = (np.diff(last, prepend=-1) == 1) & ((events[last] > 1) | (times[last] == 0))
        starts = np.where(sudden, ends, [0.0, *ends[:-1]]).tolist()
        if (end := float(rows.y.max())) > ends[-1] and sudden[-1]:
            starts, ends = [*starts, ends[-1]], [*ends, end]
        if first := rows.first_entry:  # the time before anybody is followed is a piece apart
            starts, ends = [0.0, max(starts[0], first), *starts[1:]], [first, *ends]
        return cls([*starts, end], [*ends[:-1], end, 2 * end - first])

    def expanded(self, covariates: Covariates) -> Covariates:
        shape = len(self.ends) + 1, len(covariates.codes)
        return Covariates(covariates.codes, np.broadcast_to(0.0, shape))

    def family_values(self, effects: NDArray[np.floating], covariates: Covariates) -> list[Any]:
        return [HazardCurves(floats(self.starts), floats(self.ends), effects, covariates.codes)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Strata(FormulaTerm):
    """A term whose draws, in the end, are the hazards up to each piece of time, by stratum."""

    forms = ("strata(g)",)
    basis_type, takes_groups = Pieces, True

    basis: Pieces

    @classmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        if declared.levels > _MOST_STRATA:
            raise InputError(
                f"{declared.name} makes {declared.levels:,} strata, past the limit of "
                f"{_MOST_STRATA:,}. Merge some, or write them as groups, like (1|g)."
            )
        if rows.censored.all() or not rows.y.any():
            raise InputError(
                "No row has the event, or none lasts beyond time 0, so there are no hazards to "
                "compare. Check --event and --positive."
            )
        pieces = Pieces.of(rows, int(np.clip(_MOST_HAZARDS // declared.levels, 1, _MOST_PIECES)))
        codes, ones = read.codes if declared.levels > 1 else None, np.ones((1, len(rows.y)))
        return cls(
            declared=declared, basis=pieces, columns=ones, codes=codes, levels=declared.levels
        )

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        return BlockDiagonal(np.full((len(theta), 1, 1), _LEVEL_SD**-2)), np.zeros(len(theta))

    def _piece(self, times: Array) -> tuple[Indices, Array]:
        """The piece that each time is in, and the share of its hazard that has come by then."""
        starts, ends = floats(self.basis.starts), floats(self.basis.ends)
        piece = np.searchsorted(ends, times)
        share = floats(times == ends[piece])
        lengths = (ends - starts)[piece]
        return piece, np.divide(times - starts[piece], lengths, out=share, where=lengths > 0)

    def _tallies(self, rows: Outcomes) -> Any:
        """A sparse matrix from the rows' risks to three sums for each piece and stratum.

        They are of those who leave in the piece less those who enter; of the part of it that
        they were at risk for; and of those who have the event.
        """
        from scipy import sparse

        count, levels, strata = len(rows.y), self.levels, self.row_levels
        shape, ones = (len(self.basis.ends) * levels, count), np.ones(count)

        def tallied(times: Array, events: Array) -> Any:
            piece, share = self._piece(times)
            cells = piece * levels + strata, np.arange(count)
            lines = (rows.counts * each for each in (ones, share, events))
            return sparse.vstack([sparse.csc_array((each, cells), shape) for each in lines], "csc")

        leaving = tallied(rows.y, floats(~rows.censored))
        return leaving if rows.entry is None else leaving - tallied(rows.entry, 0 * ones)

    @np.errstate(all="ignore")
    def drawn_afterwards(self, rows: Outcomes, etas: Iterable[tuple[slice, Array]]) -> Array:
        """The prior is half an event, at the hazard of all strata times this one's relative rate.

        Past the data, the average hazard goes on (Brown, Hollander and Korwar, 1974). Before the
        first entry there is none, so curves are for those who last until then.
        """
        tallies, shape = self._tallies(rows), (3, len(self.basis.ends), self.declared.levels, -1)
        sums = sum(tallies[:, part] @ np.exp(eta.T.clip(-300, 300)) for part, eta in etas)
        leaving, partly, dying = np.reshape(sums, shape)[:, :-1]
        events = tallies.sum(axis=1).reshape(shape)[2, :-1]
        exposure = np.maximum(leaving[::-1].cumsum(axis=0)[::-1] - leaving + partly, 0)
        unseen = int(rows.first_entry > 0)
        exposure[:unseen] = 0
        # Where events share a time, those who had one were at risk for a part of the step before.
        sudden = np.equal(self.basis.starts, self.basis.ends)[:-1, None, None] & (dying > 0)
        share = np.minimum(dying / exposure, 1 - 0.5 / (events + 1))
        exposure = np.where(sudden, dying / -np.log1p(-share), exposure)
        pooled = np.maximum(events.sum(axis=1), _PRIOR_EVENTS) / exposure.sum(axis=1)
        pooled = np.nan_to_num(pooled, posinf=1e-300)[:, None]
        expected = (pooled * exposure).sum(axis=0)
        typical = pooled * (events.sum(axis=0) + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS)
        gammas = np.random.default_rng(0).gamma(events + _PRIOR_EVENTS, size=exposure.shape)
        hazards = np.moveaxis(gammas / (exposure + _PRIOR_EVENTS / typical), 2, 0)
        hazards[:, :unseen] = 0
        before = np.cumulative_sum(hazards, axis=1, include_initial=True)
        return np.concatenate([before, 2 * before[:, -1:]], axis=1)

    def explanation(self, target: str) -> str:
        each = f"each of the {self.declared.levels:,} strata has its own, and "
        return (
            f"Baseline: {each * (self.declared.levels > 1)}no shape is assumed. The coefficients "
            "rest on the partial likelihood, which compares each event with those still at risk, "
            "and sums over the orders that tied events could have had. For curves and predictions, "
            f"the baseline is then drawn in pieces of time: {len(self.basis.ends) - 1} here."
        )

    def summary(self, medians: Mapping[str, str], target: str) -> str:
        return ""
