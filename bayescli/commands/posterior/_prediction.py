"""`--predict`: the probabilities of a future count, with its mean and its interval."""

from dataclasses import replace

import numpy as np

from bayescli.core.distributions.atoms import Atoms
from bayescli.options.common import Command
from bayescli.phrases import number, percent
from bayescli.report import Report, Rows

_MOST_ROWS = 18


def _for_people(name: str, future: Atoms) -> Rows:
    """All the probability in a few rows: ranges where it lies, and one for each tail."""
    counts = future.values.astype(int)
    first, last = np.searchsorted(counts, future.interval(0.999))
    step = -(-(last + 1 - first) // _MOST_ROWS)
    starts = np.unique([0, *range(first, min(last + step, len(counts) - 1) + 1, step)])
    ends = np.append(starts[1:], len(counts)) - 1
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in counts[[starts, ends]].T]
    return Rows.of({name: spans, "probability": np.add.reduceat(future.masses, starts)})


def with_prediction(report: Report, name: str, future: Atoms, options: Command) -> Report:
    """`name` is what is counted."""
    table = Rows.of({name: future.values.astype(int), "probability": future.masses})
    if len(future.values) > _MOST_ROWS + 3:
        table = replace(table, for_people=_for_people(name, future))
    lower, upper = map(int, future.interval(options.level, options.interval))
    mean = float(future.mean)
    values = {"predictive_mean": mean, "predictive_lower": lower, "predictive_upper": upper}
    return replace(
        report,
        values=report.values | values,
        labels=report.labels | {"predictive_mean": f"{name} to expect"},
        tables=report.tables | {"predictive": table},
        meaning=f"{report.meaning} Expect about {number(mean, 3)} further {name}, and from "
        f"{lower} to {upper} with at least {percent(options.level, 6)} probability.",
    )
