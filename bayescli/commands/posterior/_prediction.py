"""`--predict`: the probabilities of a future count, with its mean and its interval."""

from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.predictive import count_interval
from bayescli.options.common import Command
from bayescli.phrases import number, percent
from bayescli.report import Report, Rows

_MOST_ROWS = 18


def _for_people(name: str, counts: Indices, probability: Array) -> Rows:
    """All the probability in a few rows: ranges where it lies, and one for each tail."""
    first, last = count_interval(probability, 0.999, "eti")
    step = -(-(last + 1 - first) // _MOST_ROWS)
    starts = np.unique([0, *range(first, min(last + step, len(counts) - 1) + 1, step)])
    ends = np.append(starts[1:], len(counts)) - 1
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in counts[[starts, ends]].T]
    return Rows.of({name: spans, "probability": np.add.reduceat(probability, starts)})


def with_prediction(
    report: Report, name: str, counts: Indices, probability: Array, options: Command
) -> Report:
    """`name` is what is counted."""
    table = Rows.of({name: counts, "probability": probability})
    if len(counts) > _MOST_ROWS + 3:
        table = replace(table, for_people=_for_people(name, counts, probability))
    lower, upper = counts[[*count_interval(probability, options.level, options.interval)]]
    mean = float(counts @ probability)
    values = {"predictive_mean": mean, "predictive_lower": lower, "predictive_upper": upper}
    return replace(
        report,
        values=report.values | values,
        labels=report.labels | {"predictive_mean": f"{name} to expect"},
        tables=report.tables | {"predictive": table},
        meaning=f"{report.meaning} Expect about {number(mean, 3)} further {name}, and from "
        f"{lower} to {upper} with at least {percent(options.level, 6)} probability.",
    )
