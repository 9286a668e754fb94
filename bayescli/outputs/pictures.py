"""Each kind of figure, drawn on Matplotlib's axes."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from bayescli.core.arrays import Array, floats
from bayescli.figures import Bars, Chart, Figure, Forest, Means, Series
from bayescli.outputs.cells import one_line
from bayescli.phrases import number

MOST_LABELS = 60
_CROWDED_LABELS = 30
# Okabe and Ito's colours, which colour-blind readers can tell apart, and three darker ones.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_COLOURS += ["#882255", "#999933", "#332288"]
_BLUE, _RED, _GREEN = _COLOURS[:3]
_VERDICTS = {
    "better": ("D", _GREEN),
    "faster": ("D", _GREEN),
    "worse": ("X", _RED),
    "slower": ("X", _RED),
}
_NARROW = 5  # inches, under which a legend goes below the axes

_Marks = list[tuple[str, Artist]]


def _colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def _legend(axes: Axes, marks: _Marks, fewest: int = 2) -> None:
    """Marks with one label are shown on top of each other."""
    entries: dict[str, tuple[Artist, ...]] = {}
    for label, mark in marks:
        if label:
            entries[one_line(label)] = (*entries.get(one_line(label), ()), mark)
    if len(entries) >= fewest:
        handles: list[Any] = list(entries.values())
        labels = list(entries)
        if axes.figure.bbox.width / axes.figure.dpi >= _NARROW:
            axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
        else:
            columns = 3 if max(map(len, labels)) < 16 else 2
            axes.figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def _reference(axes: Axes, figure: Chart | Forest) -> _Marks:
    if figure.reference is None:
        return []
    draw = axes.axhline if isinstance(figure, Chart) else axes.axvline
    line = draw(figure.reference, color="0.45", ls="--", lw=1, zorder=1)
    return [(figure.reference_label or number(figure.reference), line)]


def _areas(weights: Array) -> Array:
    """As multiples of a plain mark's."""
    return floats(np.maximum(5 * weights / np.nanmax(weights), 0.3))


def _series(axes: Axes, series: Series, colour: str, dashes: str, thickness: float) -> Artist:
    x, y = floats(series.x), floats(series.y)
    if series.weights is not None:
        return axes.scatter(x, y, 40 * _areas(floats(series.weights)), colour, alpha=0.7, lw=0)
    if series.style == "points":
        size = np.interp(len(x), [100, 500], [4.5, 1.5])
        return axes.plot(x, y, "o", ms=size, alpha=0.7, color=colour)[0]
    if series.style == "guide":
        return axes.plot(x, y, dashes, color="0.4", lw=1.2)[0]
    if series.style == "replicates":
        faintness = float(np.clip(2 / np.sqrt(len(np.atleast_2d(y))), 0.15, 0.6))
        return axes.plot(x.T, y.T, color=colour, lw=0.6, alpha=faintness, zorder=1)[0]
    joints = "steps-post" if series.style == "steps" else "default"
    return axes.plot(x, y, color=colour, lw=thickness, drawstyle=joints)[0]


def _shade(axes: Axes, x: Any, lower: Any, upper: Any, colour: str, steps: bool = False) -> Artist:
    step: Any = "post" if steps else None
    return axes.fill_between(x, lower, upper, step=step, color=colour, alpha=0.18, lw=0)


def _chart(axes: Axes, chart: Chart) -> None:
    marks: _Marks = []
    colours: dict[str | int, str] = {}
    dashes = ["--", ":", "-."]
    guides = 0 if chart.reference is None else 1
    thickness = 1.8 if len(chart.series) < 4 else 1.1
    for place, series in enumerate(chart.series):
        colour = "0.4"
        if series.style != "guide":
            colour = colours.setdefault(series.label or place, _colour(len(colours)))
        if series.lower is not None:
            steps = series.style == "steps"
            band = _shade(axes, series.x, series.lower, series.upper, colour, steps)
            marks.append((series.label, band))
        marks.append((series.label, _series(axes, series, colour, dashes[guides % 3], thickness)))
        guides += series.style == "guide"
    marks += [(b.label, _shade(axes, b.x, b.lower, b.upper, _BLUE)) for b in chart.bands]
    for x in chart.events:
        marks.append((chart.events_label, axes.axvline(x, color="0.45", ls=":", lw=1.2, zorder=1)))
    _legend(axes, marks + _reference(axes, chart), 1 if chart.reference_label else 2)
    places = np.unique(np.concatenate([[], *(np.ravel(series.x) for series in chart.series)]))
    if chart.dates:
        ticks = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        labels = ConciseDateFormatter(ticks)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=ticks, major_formatter=labels)
    elif len(places) > 2 and (places == places.round()).all():  # there is no day 2.5
        axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    axes.set_ylabel(one_line(chart.y_label))
    if chart.y_range:
        axes.set_ylim(chart.y_range)


def _shortened(label: str) -> str:
    return one_line(label if len(label) <= 48 else f"{label[:45]}...")


def _labelled_rows(labels: Sequence[str]) -> dict[float, str]:
    """The rows that get a label: all, or evenly spaced ones from the first to the last."""
    count = len(labels) if len(labels) <= MOST_LABELS else _CROWDED_LABELS
    places = np.linspace(0, len(labels) - 1, count).round().astype(int)
    return {float(place): labels[place] for place in places}


def _label_rows(axes: Axes, rows: dict[float, str], gap: float = 1) -> None:
    axes.set_yticks(list(rows), [_shortened(label) for label in rows.values()])
    axes.set_ylim(max(rows, default=0) + 0.7 * gap, -0.7 * gap)


def _forest(axes: Axes, forest: Forest) -> None:
    order = forest.order(MOST_LABELS)
    places, crowded = np.arange(len(order), dtype=float), len(order) > MOST_LABELS
    size, thickness = (1.5, 0.6) if crowded else (5, 1.5)
    gap = len(order) / _CROWDED_LABELS if crowded else 1
    offset = 0 if forest.raw_interval is None else 0.17

    sizes = np.full(len(order), float(size) ** 2)
    if forest.weights is not None:
        sizes *= _areas(floats(forest.weights)[order])

    def rows(heights: Array, centres: Any, ends: Any, mark: str, colour: str) -> Artist:
        if ends is not None:
            lower, upper = (floats(end)[order] for end in ends)
            axes.hlines(heights, lower, upper, color=colour, alpha=0.6, lw=thickness)
        return axes.scatter(floats(centres)[order], heights, sizes, colour, marker=mark, zorder=2)

    marks: _Marks = []
    ends = forest.lower, forest.upper
    kinds = np.array(forest.verdicts or ["estimate"] * len(order))[order]
    for kind in dict.fromkeys(kinds.tolist()):
        heights = np.where(kinds == kind, places + offset, np.nan)
        mark = _VERDICTS.get(kind, ("o", "0.4" if forest.verdicts else _BLUE))
        marks.append((kind, rows(heights, forest.estimates, ends, *mark)))
    if forest.raw is not None:
        raw = rows(places - offset, forest.raw, forest.raw_interval, "x", _RED)
        marks.append(("raw", raw))
    labels = _labelled_rows([forest.labels[row] for row in order])
    height = len(order) - 1 + 1.5 * gap
    if pooled := forest.pooled:
        corners = [pooled.lower, pooled.estimate, pooled.upper, pooled.estimate]
        axes.fill(corners, height + gap * np.array([0, 0.35, 0, -0.35]), color="0.1")
        labels[height] = pooled.label
        height += gap
    if new := forest.prediction:
        axes.hlines(height, new.lower, new.upper, color="0.45", lw=4)
        labels[height] = new.label
    _legend(axes, marks + _reference(axes, forest))
    _label_rows(axes, labels, gap)
    if crowded:
        axes.set_ylabel(f"all {len(order):,} in order, some labelled")


def _means(axes: Axes, means: Means) -> None:
    names, places = means.within or [""], np.arange(len(means.levels))
    estimates, lower, upper = (
        floats(part).reshape(len(names), -1) for part in (means.estimates, means.lower, means.upper)
    )
    marks: _Marks = []
    for row, name in enumerate(names):
        x = places + (row - (len(names) - 1) / 2) * min(0.15, 0.7 / len(names))
        axes.vlines(x, lower[row], upper[row], color=_colour(row))
        [mark] = axes.plot(x, estimates[row], "os^Dv"[row % 5], color=_colour(row))
        marks.append((name, mark))
    labels = {place: _shortened(level) for place, level in _labelled_rows(means.levels).items()}
    tight = len(labels) * (2 + max(map(len, labels.values()))) > 70
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(list(labels), list(labels.values()), **(slant if tight else {}))
    axes.set_xlim(-0.5, len(places) - 0.5)
    axes.set_ylabel(one_line(means.y_label))
    _legend(axes, marks, 1)


def natural_height(figure: Figure) -> float:
    """In inches."""
    if isinstance(figure, Chart | Means):
        return 3.8
    rows = len(_labelled_rows(figure.labels))
    if isinstance(figure, Forest):
        rows += sum(extra is not None for extra in (figure.pooled, figure.prediction))
        return 1.3 + rows * (0.24 if figure.raw_interval is None else 0.3)
    return 1.3 + 0.24 * rows


def draw(axes: Axes, figure: Figure, width: float) -> None:
    """On the axes of a canvas that is `width` inches wide."""
    axes.locator_params(axis="x", nbins=7 if width >= _NARROW else 4)
    if isinstance(figure, Bars):
        axes.barh(range(len(figure.labels)), figure.values, color=_BLUE)
        _label_rows(axes, _labelled_rows(figure.labels))
    elif isinstance(figure, Forest):
        _forest(axes, figure)
    elif isinstance(figure, Means):
        _means(axes, figure)
    else:
        _chart(axes, figure)
    # Matplotlib's own wrapping reads $ as mathematics.
    axes.set_title(textwrap.fill(one_line(figure.title), round(12 + 6.5 * width)))
    axes.set_xlabel(one_line(figure.x_label))
