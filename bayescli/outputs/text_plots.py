"""Figures drawn with characters."""

import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from uniplot import plot_to_string
from uniplot.axis_labels.label_set import LabelSet

from bayescli.core.arrays import Array, floats
from bayescli.figures import Band, Bars, Chart, Figure, Forest, Means, Series
from bayescli.outputs.cells import one_line
from bayescli.phrases import counted, digits_to_separate, number

_HEIGHT = 14
_MOST_ROWS = 40
_MOST_REPLICATES = 20
_MARKS = {"line": "*o#@%&=", "guide": "-+~", "points": "xo+", "replicates": ".:,'"}


def _exact_ticks(ticks: LabelSet) -> list[str]:
    """The fewest decimals that write every tick as it is."""
    values = floats(ticks.labels)
    close = 1e-6 * (np.ptp(values) or np.abs(values).max()) if values.size else 0.0
    decimals = next((n for n in range(15) if (abs(values.round(n) - values) <= close).all()), 15)
    return [f"{value:z,.{decimals}f}" for value in values]


# uniplot rounds ticks for as long as they differ, so that 0.5 and 1 would read 0 and 1.
LabelSet._find_shortest_string_representation = _exact_ticks  # type: ignore[assignment]


class _Layer(NamedTuple):
    label: str
    mark: str
    joined: bool
    x: Array
    y: Array


def _stepped(x: Array, y: Array) -> tuple[Array, Array]:
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]


def _filled(band: Band, width: int) -> _Layer:
    """Points that cover a band."""
    x = np.linspace(np.min(band.x), np.max(band.x), 2 * width)
    lower, upper = np.interp(x, band.x, band.lower), np.interp(x, band.x, band.upper)
    y = np.linspace(lower, upper, 2 * _HEIGHT).ravel()
    return _Layer(band.label, ".", False, np.tile(x, 2 * _HEIGHT), y)


def _own_band(series: Series) -> Iterator[Band]:
    if series.lower is not None and series.upper is not None:
        x, lower, upper = floats(series.x), floats(series.lower), floats(series.upper)
        if series.style == "steps":
            (_, lower), (x, upper) = _stepped(x, lower), _stepped(x, upper)
        yield Band("", x, lower, upper)


def _curves(series: Sequence[Series]) -> Iterator[_Layer]:
    seen: dict[str, dict[str | int, int]] = {kind: {} for kind in _MARKS}
    for place, one in enumerate(series):
        kind = "line" if one.style == "steps" else one.style
        before = seen[kind].setdefault(one.label or place, len(seen[kind]))
        mark = _MARKS[kind][before % len(_MARKS[kind])]
        xs, ys = np.broadcast_arrays(floats(one.x), np.atleast_2d(floats(one.y)))
        for x, y in zip(xs[:_MOST_REPLICATES], ys, strict=False):
            points = _stepped(x, y) if one.style == "steps" else (x, y)
            yield _Layer(one.label, mark, one.style != "points", *points)


def _layers(chart: Chart, width: int) -> list[_Layer]:
    """The finite points of everything, from the top layer down."""
    series = sorted(chart.series, key=lambda one: one.style == "replicates")
    if chart.reference is not None:
        x = np.concatenate([np.ravel(one.x) for one in series])
        label = chart.reference_label or number(chart.reference)
        series.append(Series(label, [np.nanmin(x), np.nanmax(x)], [chart.reference] * 2, "guide"))
    heights = np.concatenate([np.ravel(one.y) for one in series])
    span = chart.y_range or (np.nanmin(heights), np.nanmax(heights)) if chart.events else ()
    series += [Series(chart.events_label, [x, x], span, "guide") for x in chart.events]
    bands = [*chart.bands[::-1], *(band for one in series for band in _own_band(one))]
    layers = [*_curves(series), *(_filled(band, width) for band in bands)]
    finite = [np.isfinite(layer.x) & np.isfinite(layer.y) for layer in layers]
    return [
        layer._replace(x=layer.x[keep], y=layer.y[keep])
        for layer, keep in zip(layers, finite, strict=True)
        if keep.any()
    ]


def _without_rounding_noise(parts: Sequence[Array]) -> list[Array]:
    """An axis whose values differ by rounding alone has one value, as no ticks fit between them."""
    values = np.concatenate(parts)
    level = np.ptp(values) <= 8 * np.spacing(abs(values[0]))
    return [np.full_like(part, values[0]) if level else part for part in parts]


def _unit(values: Array) -> float:
    """A power of ten for an axis whose numbers would overflow the labelling, or crowd it."""
    span = float(np.ptp(values) or abs(values[0])) if values.size else 0.0
    if span == 0 or 1e-9 < span < 1e9:
        return 1.0
    return float(10.0 ** np.clip(np.floor(np.log10(span)), -307, 307))


def _axis_name(label: str, unit: float) -> str:
    return label if unit == 1 else f"{label}, in units of {unit:g}"


def _chart(chart: Chart, width: int, colour: bool) -> Iterator[str]:
    if not (layers := _layers(chart, width)):
        yield "  The numbers are too large or too small to draw."
        return
    labels, marks, lines, *axes = zip(*layers[::-1], strict=True)
    across, up = map(_without_rounding_noise, axes)
    y_range = floats(chart.y_range or ())
    x_unit = _unit(np.concatenate(across))
    y_unit = _unit(y_range if y_range.size else np.concatenate(up))
    limits = dict(zip(("y_min", "y_max"), y_range / y_unit, strict=False))
    yield plot_to_string(
        [y / y_unit for y in up],
        [(x * 86400).astype("datetime64[s]") if chart.dates else x / x_unit for x in across],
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
    legend = dict.fromkeys(pair for pair in zip(marks[::-1], labels[::-1], strict=True) if pair[1])
    if len(legend) > 1:
        yield from (f"  {mark} {one_line(label)}" for mark, label in legend)


def _row_labels(labels: Sequence[str], width: int) -> list[str]:
    shown = [one_line(label) for label in labels]
    room = min(max(map(cell_len, shown), default=0), width * 2 // 5)
    cut = [s if cell_len(s) <= room else set_cell_size(s, room - 3) + "..." for s in shown]
    return [f"  {set_cell_size(label, room)} " for label in cut]


def _bars(bars: Bars, width: int) -> Iterator[str]:
    labels, values = _row_labels(bars.labels[:_MOST_ROWS], width), floats(bars.values)
    sizes = np.nan_to_num(np.abs(values), posinf=0)
    for label, value, size in zip(labels, values, sizes, strict=False):
        room = max(width - cell_len(label) - 12, 5)
        stroke = "-" if value < 0 else "#"
        yield f"{label}|{stroke * round(room * size / (sizes.max() or 1))} {number(value)}"


def _forest(forest: Forest, width: int) -> Iterator[str]:
    order = np.array(forest.order(_MOST_ROWS))
    rows = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_ROWS)).round().astype(int)]
    raw = forest.estimates if forest.raw is None else forest.raw
    extras = [extra for extra in (forest.pooled, forest.prediction) if extra]
    labels = _row_labels([forest.labels[row] for row in rows] + [e.label for e in extras], width)
    points = np.column_stack(
        [
            np.array([forest.lower, forest.upper, raw, forest.estimates], float)[:, rows],
            *([extra.lower, extra.upper, np.nan, extra.estimate] for extra in extras),
        ]
    )
    reference = [] if forest.reference is None else [forest.reference]
    span = np.append(points[np.isfinite(points)], reference)
    low, high = (span.min(), span.max()) if span.size else (0.0, 0.0)
    room = max(width - cell_len(labels[0]) - 1, 10)

    def column(x: float) -> int:
        return round(float(np.clip((x - low) / (high - low or 1), 0, 1)) * (room - 1))

    for place, (label, row) in enumerate(zip(labels, points.T, strict=True)):
        line, stroke = [" "] * room, "-" if place < len(rows) else "="
        if not np.isnan(row[:2]).any():
            start, end = column(row[0]), column(row[1]) + 1
            line[start:end] = stroke * (end - start)
        for x, mark in [*((r, "|") for r in reference), (row[2], "x"), (row[3], "o")]:
            if not np.isnan(x):
                line[column(x)] = mark
        yield (label + "".join(line)).rstrip()
    left, right = (number(end, digits_to_separate(low, high)) for end in (low, high))
    yield " " * cell_len(labels[0]) + left + right.rjust(room - len(left))
    key = ["o estimate", "--- interval"]
    if forest.raw is not None:
        key.append("x raw")
    key += [f"| {one_line(forest.reference_label) or number(r)}" for r in reference]
    yield "  " + "   ".join(key)


def _as_forest(means: Means) -> Forest:
    suffixes = [f" | {name}" for name in means.within] or [""]
    labels = [level + suffix for suffix in suffixes for level in means.levels]
    parts = (floats(part).ravel() for part in (means.estimates, means.lower, means.upper))
    estimates, lower, upper = parts
    return Forest(means.title, means.y_label, labels, estimates, lower, upper)


def _lines(figure: Figure, width: int, colour: bool) -> Iterator[str]:
    yield f"\n{one_line(figure.title)}"
    if isinstance(figure, Chart):
        yield from _chart(figure, width, colour)
        return
    if isinstance(figure, Means):
        figure = _as_forest(figure)
    yield from _bars(figure, width) if isinstance(figure, Bars) else _forest(figure, width)
    yield one_line(f"  across: {figure.x_label}")
    if (hidden := len(figure.labels) - _MOST_ROWS) > 0:
        where = "" if isinstance(figure, Bars) else " between these, which are in order"
        yield f"  and {counted(hidden, 'more row')}{where}; --plot-file has all"


def text_plots(figures: Sequence[Figure], stream: TextIO) -> str:
    """The figures as text, sized for `stream`."""
    console = Console(file=stream)
    width = min(shutil.get_terminal_size().columns, 110)
    colour = console.color_system is not None and not console.no_color
    with np.errstate(all="ignore"):  # what overflows is left out
        lines = [line for figure in figures for line in _lines(figure, width, colour)]
    text = "\n".join(lines) + "\n"
    return text.translate(str.maketrans("┌┐└┘─│", "++++-|")) if console.options.ascii_only else text
