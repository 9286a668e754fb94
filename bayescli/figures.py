"""Pictures as plain data. The terminal and Matplotlib draw the same descriptions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from bayescli.core.arrays import Array

Numbers: TypeAlias = "Sequence[float] | Array"


@dataclass(frozen=True)
class Series:
    """A curve or a cloud of points, with its own band from `lower` to `upper` in its colour.

    A `guide` is a dashed line to compare against. `steps` hold each y until the next x, as a
    Kaplan-Meier curve does, and their band steps too. `replicates` are many faint curves under one
    label, behind the rest: `y` has a row for each, and `x` is shared or has those rows too.
    Series with the same label share a colour and a legend entry. A point's area follows its weight.
    """

    label: str
    x: Numbers
    y: Numbers
    style: Literal["line", "guide", "points", "steps", "replicates"] = "line"
    lower: Numbers | None = None
    upper: Numbers | None = None
    weights: Numbers | None = None


@dataclass(frozen=True)
class Band:
    """The shaded area between two curves, with a legend entry of its own."""

    label: str
    x: Numbers
    lower: Numbers
    upper: Numbers


@dataclass(frozen=True)
class Chart:
    """Series on two numeric axes, which span the data unless `y_range` says otherwise.

    `reference` is the height of a line across the chart, named by `reference_label` or its value.
    `events` are the places of vertical lines. With `dates`, x counts days from 1 January 1970.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    bands: Sequence[Band] = ()
    y_range: tuple[float, float] | None = None
    reference: float | None = None
    reference_label: str = ""
    events: Sequence[float] = ()
    events_label: str = ""
    dates: bool = False
    technical: bool = False  # such as a sampler's trace, which is drawn only on request


@dataclass(frozen=True)
class Interval:
    """One labelled estimate with its interval."""

    label: str
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Forest:
    """An estimate and its interval for each label, with an optional second mark, `raw`.

    `reference` is a vertical line, named by `reference_label` or its value. `raw_interval` gives
    the raw marks intervals of their own. Under the rows go `pooled`, as a diamond, and
    `prediction`, as a bar. Rows that are too many to label are drawn in order of their estimates.
    A mark's area follows its row's `weights`, and its colour and shape the row's `verdicts`.
    """

    title: str
    x_label: str
    labels: Sequence[str]
    estimates: Numbers
    lower: Numbers
    upper: Numbers
    raw: Numbers | None = None
    reference: float | None = None
    reference_label: str = ""
    raw_interval: tuple[Numbers, Numbers] | None = None
    pooled: Interval | None = None
    prediction: Interval | None = None
    weights: Numbers | None = None
    verdicts: Sequence[str] = ()  # better or faster, worse or slower, and any others

    def order(self, most_labels: int) -> list[int]:
        """The rows from top to bottom, where there is room for `most_labels`."""
        rows, estimates = range(len(self.labels)), self.estimates
        if len(rows) <= most_labels:
            return list(rows)
        return sorted(rows, key=lambda row: (math.isnan(estimates[row]), -estimates[row]))


@dataclass(frozen=True)
class Means:
    """An estimate and its interval at each level of the factor `x_label`.

    With the levels of a second factor in `within`, such as "dose=0.5", these stand side by side,
    and `estimates`, `lower` and `upper` have a row for each of them and a column for each level.
    """

    title: str
    x_label: str
    y_label: str
    levels: Sequence[str]
    estimates: Numbers
    lower: Numbers
    upper: Numbers
    within: Sequence[str] = ()


@dataclass(frozen=True)
class Bars:
    """A bar for each label."""

    title: str
    x_label: str
    labels: Sequence[str]
    values: Numbers


Figure: TypeAlias = Chart | Forest | Means | Bars
