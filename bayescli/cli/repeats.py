"""What `--by` and `--each` share: making one report out of many."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from bayescli.figures import Bars, Figure, Forest
from bayescli.inputs.sources import Sources
from bayescli.phrases import listed
from bayescli.report import Exp, Report, Rows

Run = Callable[[Any, Sources], Report]

_MOST_NOTES = 12
_MOST_DRAWN = 200


class Remarks:
    """Notes on many groups or rows, each said once with the names that it concerns."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._concerned: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, name: str, notes: Iterable[str]) -> None:
        """Record the notes on one group or row."""
        for note in notes:
            self._concerned[note][name] = None

    def notes(self) -> list[str]:
        """The first few remarks, with unanswered groups or rows before all else."""
        ranked = sorted(self._concerned.items(), key=lambda item: "No answer" not in item[0])
        notes = [f"{self._unit} {listed(names, most=8)}: {note}" for note, names in ranked]
        left_out = len(notes) - _MOST_NOTES
        return notes[:_MOST_NOTES] + [f"{left_out:,} more notes are left out."] * (left_out > 0)


def overview(results: Rows, keys: Sequence[str], title: str) -> list[Figure]:
    """One picture of all the results: their intervals, or else their first number."""
    records = list(islice(results.records(), _MOST_DRAWN))
    labels = [str(record[results.names[0]]) for record in records]

    def column(key: str) -> list[float]:
        cells = (record[key] for record in records)
        return [float("nan") if c is None or isinstance(c, str) else float(c) for c in cells]

    if {"mean", "lower", "upper"} <= set(keys):
        return [Forest(title, "mean", labels, column("mean"), column("lower"), column("upper"))]
    numeric = [k for k in keys if any(isinstance(r[k], float | Exp) for r in records)]
    return [
        Bars(title, key, labels, column(key)) for key in sorted(numeric, key="log_bf10".__ne__)[:1]
    ]
