"""Pictures as plain data. The terminal and Matplotlib draw the same descriptions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from bayescli.core.arrays import Array

Numbers: TypeAlias = "Sequence[float] | Array"


@dataclass(frozen=True)
class Series:
    """A curve or a cloud of points. A `guide` is a dashed line to compare against."""

    label: str
    x: Numbers
    y: Numbers
    style: Literal["line", "guide", "points"] = "line"


@dataclass(frozen=True)
class Band:
    """The shaded area between two curves."""

    label: str
    x: Numbers
    lower: Numbers
    upper: Numbers


@dataclass(frozen=True)
class Chart:
    """Series on two numeric axes, which span the data unless `y_range` says otherwise."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    bands: Sequence[Band] = ()
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Forest:
    """An estimate and its interval for each label, with an optional second mark, `raw`."""

    title: str
    x_label: str
    labels: Sequence[str]
    estimates: Numbers
    lower: Numbers
    upper: Numbers
    raw: Numbers | None = None
    reference: float | None = None


@dataclass(frozen=True)
class Bars:
    """A bar for each label."""

    title: str
    x_label: str
    labels: Sequence[str]
    values: Numbers


Figure: TypeAlias = Chart | Forest | Bars
