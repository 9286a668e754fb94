"""Figures on a Matplotlib canvas of the right size and fonts, and that as PNG, SVG or PDF."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import numpy as np

from bayescli.figures import Figure
from bayescli.outputs.fonts import fonts_for
from bayescli.outputs.pictures import draw, natural_height
from bayescli.phrases import quoted

_WIDTH = 7.5  # inches
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollar signs is text
    "svg.hashsalt": "bayescli",  # with no date either, reruns are byte-identical
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": True,
    "legend.frameon": False,
}
_FONT_CHOICES: Sequence[Any] = ("font.family", "font.sans-serif", "font.serif", "font.monospace")
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def _text_in(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "".join(map(_text_in, value))
    return value if isinstance(value, str) else ""


@contextmanager
def _styled(figures: Sequence[Figure], width: float) -> Iterator[str]:
    """Of the user's settings only the fonts count. Yields the characters that no font has."""
    with mpl.rc_context(), warnings.catch_warnings(), np.errstate(all="ignore"):
        chosen: dict[Any, Any] = {key: mpl.rcParams[key] for key in _FONT_CHOICES}
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE | chosen)
        families, missing = fonts_for(_text_in([*map(astuple, figures)]), chosen["font.family"])
        # Journals ask for 7 points in a figure of one column.
        mpl.rcParams.update({"font.family": families, "font.size": np.clip(1.6 * width, 7, 10)})
        if missing:
            mpl.rcParams["svg.fonttype"] = "none"  # the viewer's fonts may have them
            warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        yield missing


class Canvas(matplotlib.figure.Figure):
    """A figure that a notebook shows, though pyplot has not been loaded."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def _stacked(figures: Sequence[Figure], width: float, height: float | None) -> Canvas:
    heights = [natural_height(figure) for figure in figures]
    canvas = Canvas(figsize=(width, height or sum(heights)), layout="constrained")
    panels = canvas.subplots(len(figures), squeeze=False, height_ratios=heights)
    for axes, figure in zip(panels[:, 0], figures, strict=True):
        draw(axes, figure, width)
    return canvas


def canvas_of(figures: Sequence[Figure], size: tuple[float, float] | None) -> tuple[Canvas, str]:
    """The figures one above the other, and a note if some of their text cannot be written."""
    width, height = size or (_WIDTH, None)
    with _styled(figures, width) as missing:
        canvas = _stacked(figures, width, height)
        canvas.draw_without_rendering()  # ticks take the style when they are first drawn
    return canvas, _note(missing)


def picture(
    figures: Sequence[Figure], extension: str, size: tuple[float, float] | None = None
) -> tuple[bytes, str]:
    """The same as the bytes of a file."""
    width, height = size or (_WIDTH, None)
    buffer = io.BytesIO()
    with _styled(figures, width) as missing:
        _stacked(figures, width, height).savefig(
            buffer, format=extension, dpi=300 if size else 200, metadata=_NO_DATE[extension]
        )
    return buffer.getvalue(), "" if extension == "svg" else _note(missing)


def _note(missing: str) -> str:
    return missing and (
        f"No installed font has {quoted(missing, 20)}, so the picture shows boxes for them. "
        "Install one that does, such as Noto, or save it as SVG, which uses the viewer's fonts."
    )
