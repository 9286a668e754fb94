"""Figures as PNG, SVG or PDF, drawn by Matplotlib."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from bayescli.figures import Band, Bars, Chart, Figure, Forest
from bayescli.outputs.cells import one_line

MOST_LABELS = 60
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollar signs is text
    "svg.hashsalt": "bayescli",  # with no date either, reruns are byte-identical
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": True,
    "legend.frameon": False,
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def _chart(axes: Axes, chart: Chart) -> None:
    drawn: list[tuple[mpl.artist.Artist, str]] = []
    colours = (f"C{place}" for place in range(len(chart.series)))
    dashes = iter(["--", ":", "-."] * len(chart.series))
    for series in chart.series:
        if series.style == "points":
            size = 4.5 if len(series.x) < 300 else 1.5
            [mark] = axes.plot(series.x, series.y, "o", ms=size, alpha=0.7, color=next(colours))
        elif series.style == "guide":
            [mark] = axes.plot(series.x, series.y, next(dashes), color="0.4", lw=1.2)
        else:
            thickness = 1.8 if len(chart.series) < 4 else 1.1
            [mark] = axes.plot(series.x, series.y, color=next(colours), lw=thickness)
        drawn.append((mark, series.label))
    drawn += [(_shade(axes, band), band.label) for band in chart.bands]
    legend = {one_line(label): mark for mark, label in drawn if label}
    if len(legend) > 1:
        axes.legend(legend.values(), legend, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_ylabel(one_line(chart.y_label))
    if chart.y_range:
        axes.set_ylim(chart.y_range)


def _shade(axes: Axes, band: Band) -> mpl.artist.Artist:
    return axes.fill_between(band.x, band.lower, band.upper, color="C0", alpha=0.18, lw=0)


def _label_rows(axes: Axes, labels: Sequence[str]) -> None:
    places = range(0, len(labels), 1 + (len(labels) - 1) // MOST_LABELS)
    axes.set_yticks(places, [_shortened(labels[place]) for place in places])
    axes.set_ylim(len(labels) - 0.5, -0.5)


def _shortened(label: str) -> str:
    return one_line(label if len(label) <= 48 else f"{label[:45]}...")


def _forest(axes: Axes, forest: Forest) -> None:
    places = np.arange(len(forest.labels))
    size = 5 if len(places) <= MOST_LABELS else 1.5
    if forest.reference is not None:
        axes.axvline(forest.reference, color="0.6", ls="--", lw=1)
    axes.hlines(places, forest.lower, forest.upper, color="C0", alpha=0.7)
    axes.plot(forest.estimates, places, "o", ms=size, color="C0", label="estimate")
    if forest.raw is not None:
        axes.plot(forest.raw, places, "x", ms=size, color="C1", label="raw")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    _label_rows(axes, forest.labels)


def _height(figure: Figure) -> float:
    if isinstance(figure, Chart):
        return 4.0
    return 1.3 + 0.24 * min(len(figure.labels), MOST_LABELS)


def _draw(axes: Axes, figure: Figure) -> None:
    if isinstance(figure, Bars):
        axes.barh(range(len(figure.labels)), figure.values)
        _label_rows(axes, figure.labels)
    elif isinstance(figure, Forest):
        _forest(axes, figure)
    else:
        _chart(axes, figure)
    axes.set_title(one_line(figure.title))
    axes.set_xlabel(one_line(figure.x_label))
    axes.locator_params(axis="x", nbins=7)


def picture(figures: Sequence[Figure], extension: str) -> bytes:
    """The figures, one above the other, as the bytes of a file."""
    heights = [_height(figure) for figure in figures]
    buffer = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas(figsize=(8, sum(heights)), layout="constrained")
        panels = canvas.subplots(len(figures), squeeze=False, height_ratios=heights)
        for axes, figure in zip(panels[:, 0], figures, strict=True):
            _draw(axes, figure)
        canvas.savefig(buffer, format=extension, dpi=120, metadata=_NO_DATE[extension])
    return buffer.getvalue()
