"""Pictures of many answers: side by side for `--by` and `--each`, in turn for `--cumulative`."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby, islice
from statistics import median

from bayescli.analysis.headlines import Headline, headlines
from bayescli.figures import Bars, Chart, Figure, Forest, Series
from bayescli.inputs.numbers import real
from bayescli.inputs.tables.labels import in_time_order
from bayescli.phrases import percent
from bayescli.report import Group, Rows

_MOST_DRAWN = 200
_MOST_PANELS = 6
_MOST_LINES = 7
_WIDEST = 5  # times the median width of the intervals


def _zero(estimates: Sequence[Headline]) -> float | None:
    return 0.0 if any(estimate.from_zero for estimate in estimates) else None


def _side_by_side(
    quantities: Mapping[str, Sequence[Headline]], labels: Sequence[str], title: str
) -> list[Figure]:
    figures: list[Figure] = []
    for path, estimates in quantities.items():
        values = [estimate.value for estimate in estimates]
        if any(estimate.has_interval for estimate in estimates):
            lower, upper = [e.lower for e in estimates], [e.upper for e in estimates]
            zero = _zero(estimates)
            figures.append(Forest(title, path, labels, values, lower, upper, reference=zero))
        elif not any(estimate.is_chance for estimate in estimates):
            figures.append(Bars(title, path, labels, values))
    return figures[:_MOST_PANELS]


def across_groups(groups: Sequence[Group], title: str) -> list[Figure]:
    """A picture for each quantity, with a row for each group."""
    quantities = headlines([group.report for group in groups])
    return _side_by_side(quantities, [group.label for group in groups], title)


def across_rows(results: Rows, keys: Sequence[str], title: str) -> list[Figure]:
    """The same for the first rows of `results`, whose answers are in the columns `keys`."""
    records = list(islice(results.records(), _MOST_DRAWN))
    quantities = headlines([{key: record[key] for key in keys} for record in records])
    return _side_by_side(quantities, [str(record["row"]) for record in records], title)


def _axis(labels: Sequence[str], column: str) -> tuple[dict[str, float], str]:
    """Where each label lies on an axis of numbers, and the name of that axis."""
    with suppress(ValueError):
        return {label: real(label) for label in labels}, column
    with suppress(ValueError, TypeError):
        moments = {label: datetime.fromisoformat(label) for label in labels}
        first = min(moments, key=moments.__getitem__)
        days = {label: (at - moments[first]) / timedelta(days=1) for label, at in moments.items()}
        return days, f"{column}, in days after {first}"
    order = in_time_order(labels, column)
    places = {label: float(place) for place, label in enumerate(order, 1)}
    return places, f"{column}, from 1 ({order[0]}) to {len(order)} ({order[-1]})"


def _y_range(estimates: Sequence[Headline]) -> tuple[float, float] | None:
    """The first few intervals can be so wide that they would flatten all the rest."""
    if any(estimate.is_chance for estimate in estimates):
        return -0.02, 1.02
    banded = [estimate for estimate in estimates if estimate.has_interval]
    widest = _WIDEST * median([e.upper - e.lower for e in banded] or [0])
    usual = [estimate for estimate in banded if estimate.upper - estimate.lower <= widest]
    if len(usual) == len(banded) or not widest:
        return None
    shown = [*(e.value for e in estimates), *(end for e in usual for end in (e.lower, e.upper))]
    shown = [y for y in [*shown, _zero(estimates)] if y is not None and math.isfinite(y)]
    margin = (max(shown) - min(shown)) / 10
    return min(shown) - margin, max(shown) + margin


def over_time(groups: Sequence[Group], time: str, level: float) -> list[Figure]:
    """A chart for each quantity, with a line for each group of `--by`."""
    places, x_label = _axis(list(dict.fromkeys(group.labels[time] for group in groups)), time)
    names = ["/".join(v for column, v in g.labels.items() if column != time) for g in groups]
    lines = [list(steps) for _, steps in groupby(range(len(groups)), names.__getitem__)]
    of_some = f", in the first {_MOST_LINES} groups" if lines[_MOST_LINES:] else ""

    def chart(path: str, estimates: Sequence[Headline]) -> Chart:
        banded = any(estimate.has_interval for estimate in estimates)
        key = path.rpartition(".")[2]
        series = [
            Series(
                names[steps[0]] or key,
                [places[groups[step].labels[time]] for step in steps],
                [estimates[step].value for step in steps],
                "line" if steps[1:] else "points",
                lower=[estimates[step].lower for step in steps] if banded else None,
                upper=[estimates[step].upper for step in steps] if banded else None,
            )
            for steps in lines[:_MOST_LINES]
        ]
        return Chart(
            f"{path} up to each {time}{of_some}",
            x_label,
            f"{key}, with {percent(level, 6)} interval" if banded else key,
            series,
            y_range=_y_range(estimates),
            reference=_zero(estimates),
        )

    quantities = headlines([group.report for group in groups])
    # When there is not room for all, the estimates come before the chances.
    paths = sorted(quantities, key=lambda path: any(e.is_chance for e in quantities[path]))
    return [chart(path, quantities[path]) for path in paths[:_MOST_PANELS]]
