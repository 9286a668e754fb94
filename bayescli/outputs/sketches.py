"""Figures drawn with characters."""

import shutil
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from uniplot import plot_to_string

from bayescli.core.arrays import Array, floats
from bayescli.figures import Band, Bars, Chart, Figure, Forest, Series
from bayescli.outputs.cells import one_line
from bayescli.phrases import counted, digits_to_separate, number

_HEIGHT = 14
_MOST_ROWS = 40
_MARKS = {"line": "*o#@%&=", "guide": "-+~", "points": "xo+", "band": "."}


def _filled(band: Band, width: int) -> tuple[Array, Array]:
    """Points that cover a band."""
    x = np.linspace(np.min(band.x), np.max(band.x), 2 * width)
    lower, upper = np.interp(x, band.x, band.lower), np.interp(x, band.x, band.upper)
    return np.tile(x, 2 * _HEIGHT), np.linspace(lower, upper, 2 * _HEIGHT).ravel()


def _marked(series: Sequence[Series]) -> list[str]:
    marks = []
    for place, one in enumerate(series):
        before = sum(other.style == one.style for other in series[:place])
        marks.append(_MARKS[one.style][before % len(_MARKS[one.style])])
    return marks


def _unit(values: Array) -> float:
    """A power of ten for an axis whose numbers would overflow the labelling, or crowd it."""
    span = float(np.ptp(values) or abs(values[0])) if values.size else 0.0
    if span == 0 or 1e-9 < span < 1e9:
        return 1.0
    return float(10.0 ** np.clip(np.floor(np.log10(span)), -307, 307))


def _axis_name(label: str, unit: float) -> str:
    return label if unit == 1 else f"{label}, in units of {unit:g}"


def _chart(chart: Chart, width: int, colour: bool) -> Iterator[str]:
    # Later layers cover earlier ones, so the first series is drawn last.
    layers = [(band.label, ".", False, *_filled(band, width)) for band in chart.bands]
    for series, mark in reversed(list(zip(chart.series, _marked(chart.series), strict=True))):
        layers.append(
            (series.label, mark, series.style != "points", floats(series.x), floats(series.y))
        )
    labels, marks, lines, xs, ys = zip(*layers, strict=True)
    finite = [np.isfinite(x) & np.isfinite(y) for x, y in zip(xs, ys, strict=True)]
    across = [x[keep] for x, keep in zip(xs, finite, strict=True)]
    up = [y[keep] for y, keep in zip(ys, finite, strict=True)]
    y_range = floats(chart.y_range or ())
    x_unit = _unit(np.concatenate(across))
    y_unit = _unit(y_range if y_range.size else np.concatenate(up))
    limits = dict(zip(("y_min", "y_max"), y_range / y_unit, strict=False))
    yield plot_to_string(
        [y / y_unit for y in up],
        [x / x_unit for x in across],
        lines=list(lines),
        character_set="ascii",
        force_ascii_characters=list(marks),
        color=colour,
        height=_HEIGHT,
        width=max(width - 12, 10),
        line_length_hard_cap=max(width, 30),
        x_gridlines=[],
        y_gridlines=[],
        **limits,
    )
    x_name, y_name = _axis_name(chart.x_label, x_unit), _axis_name(chart.y_label, y_unit)
    yield one_line(f"  across: {x_name}; up: {y_name}")
    legend = {label: mark for label, mark in zip(labels[::-1], marks[::-1], strict=True) if label}
    if len(legend) > 1:
        yield from (f"  {mark} {one_line(label)}" for label, mark in legend.items())


def _row_labels(labels: Sequence[str], width: int) -> list[str]:
    shown = [one_line(label) for label in labels[:_MOST_ROWS]]
    room = min(max(map(cell_len, shown), default=0), width * 2 // 5)
    cut = [s if cell_len(s) <= room else set_cell_size(s, room - 3) + "..." for s in shown]
    return [f"  {set_cell_size(label, room)} " for label in cut]


def _bars(bars: Bars, width: int) -> Iterator[str]:
    labels, values = _row_labels(bars.labels, width), floats(bars.values)
    sizes = np.nan_to_num(np.abs(values), posinf=0)
    for label, value, size in zip(labels, values, sizes, strict=False):
        room = max(width - cell_len(label) - 12, 5)
        yield f"{label}|{'#' * round(room * size / (sizes.max() or 1))} {number(value)}"


def _forest(forest: Forest, width: int) -> Iterator[str]:
    labels = _row_labels(forest.labels, width)
    raw = forest.estimates if forest.raw is None else forest.raw
    points = np.array([forest.lower, forest.upper, raw, forest.estimates], float)[:, : len(labels)]
    reference = [] if forest.reference is None else [forest.reference]
    span = np.append(points[np.isfinite(points)], reference)
    low, high = (span.min(), span.max()) if span.size else (0.0, 0.0)
    room = max(width - cell_len(labels[0]) - 1, 10)

    def column(x: float) -> int:
        return round(float(np.clip((x - low) / (high - low or 1), 0, 1)) * (room - 1))

    for label, row in zip(labels, points.T, strict=True):
        line = [" "] * room
        if not np.isnan(row[:2]).any():
            line[column(row[0]) : column(row[1]) + 1] = "-" * (column(row[1]) - column(row[0]) + 1)
        for x, mark in [*((r, "|") for r in reference), (row[2], "x"), (row[3], "o")]:
            if not np.isnan(x):
                line[column(x)] = mark
        yield (label + "".join(line)).rstrip()
    left, right = (number(end, digits_to_separate(low, high)) for end in (low, high))
    yield " " * cell_len(labels[0]) + left + right.rjust(room - len(left))
    key = ["o estimate", "--- interval"] + ["x raw"] * (forest.raw is not None)
    yield "  " + "   ".join(key + [f"| {number(r)}" for r in reference])


def _lines(figure: Figure, width: int, colour: bool) -> Iterator[str]:
    yield f"\n{one_line(figure.title)}"
    if isinstance(figure, Chart):
        yield from _chart(figure, width, colour)
        return
    yield from _bars(figure, width) if isinstance(figure, Bars) else _forest(figure, width)
    yield one_line(f"  across: {figure.x_label}")
    if len(figure.labels) > _MOST_ROWS:
        yield f"  and {counted(len(figure.labels) - _MOST_ROWS, 'more row')}; --plot-file has all"


def sketch(figures: Sequence[Figure], stream: TextIO) -> str:
    """The figures as text, sized for `stream`."""
    console = Console(file=stream)
    width = min(shutil.get_terminal_size().columns, 110)
    colour = console.color_system is not None and not console.no_color
    text = "\n".join(line for figure in figures for line in _lines(figure, width, colour)) + "\n"
    return text.translate(str.maketrans("┌┐└┘─│", "++++-|")) if console.options.ascii_only else text
