"""A first pass over the new rows, so that bad input is refused before any row is printed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from bayescli.commands.predict._predicting import Predicting
from bayescli.core.arrays import Mask
from bayescli.inputs.tables import Batch
from bayescli.phrases import counted, listed

_SAMPLE_ROWS = 500


@dataclass
class Tally:
    """How many rows have any of some reasons, how many have each, and where each first occurs."""

    total: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, int] = field(default_factory=dict)

    def add(self, batch: Batch, reasons: Mapping[str, Mask]) -> Mask:
        """Count a batch, and return its rows that have some reason."""
        marked = np.zeros(batch.size, bool)
        for reason, rows in reasons.items():
            if rows.any():
                self.counts[reason] += int(rows.sum())
                self.firsts.setdefault(reason, int(batch.rows[rows.argmax()]))
                marked |= rows
        self.total += int(marked.sum())
        return marked

    def note(self, opening: str, n: int) -> list[str]:
        """`opening: 3 of 10 rows, ...`, if there are any."""
        each = (
            f"{count:,} with {reason} ({'first: ' * (count > 1)}row {self.firsts[reason]})"
            for reason, count in self.counts.most_common()
        )
        return [f"{opening}, in {self.total:,} of {counted(n, 'row')}: {listed(each, most=5)}."] * (
            self.total > 0
        )


class FirstPass:
    """The number of rows, the doubts about them, and a `sample` with some that can be predicted."""

    def __init__(self, forecast: Predicting, batches: Iterable[Batch]) -> None:
        self.n, self.faults, self.cautions = 0, Tally(), Tally()
        self.sample: Batch | None = None
        for batch in batches:
            doubts = forecast.doubts(batch)
            self.n += batch.size
            self.cautions.add(batch, doubts.cautions)
            sound = np.flatnonzero(~self.faults.add(batch, doubts.faults))
            if self.sample is None and len(sound):
                self.sample = batch.part(sound[:_SAMPLE_ROWS])
