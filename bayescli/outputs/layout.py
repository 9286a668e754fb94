"""A table for people: the columns that answer the question, rounded, in one block."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.cells import cell_len

from bayescli.outputs.cells import one_line, rounded_row
from bayescli.phrases import counted, listed
from bayescli.report import Report, Rows

GAP = 2
_TEXT_WIDTHS = (44, 30, 20)  # text is wrapped tighter until the answer's columns fit
# Where not all columns fit, these come first, in this order, and then the others from the left.
_FOREMOST = [
    re.compile(pattern)
    for pattern in (
        r"mean|estimate|difference|prediction|lower|upper|verdict|decision|probability|best"
        r"|change|effect",
        r"p_rope",
        r"p_(above|below|better|best)|(odds_|hazard_|rate_)?ratio(_lower|_upper)?|bf10|robust"
        r"|interval|set",
        r"lift(_lower|_upper)?|p_positive|p_greater|interpretation|actual|time|trusted",
    )
]
_TECHNICAL = re.compile(r"mcse|se|ess|rhat|variance|log_evidence|mle|mode|pooled")


@dataclass(frozen=True)
class TextTable:
    """The text of a table's first or last rows, and a `remark` on what is left out."""

    columns: dict[str, list[str]]
    words: set[str]  # the columns that are not numbers
    remark: str
    size: int  # of the whole table, in rows


def width_of(cells: Sequence[str]) -> int:
    """The widest line among the cells."""
    return max(cell_len(line) for cell in cells for line in cell.split("\n"))


def decimal_aligned(numbers: Sequence[str]) -> list[str]:
    """Pad on the right so that the decimal points line up."""
    tails = [len(text.lstrip("-<>").lstrip("0123456789")) for text in numbers]
    longest = max(tails, default=0)
    return [text + " " * (longest - tail) for text, tail in zip(numbers, tails, strict=True)]


def _shown_records(rows: Rows, most: int) -> tuple[list[dict[str, Any]], int]:
    """At most `most` rows, and how many there are in all."""
    records: list[dict[str, Any]] = []
    total = 0
    for chunk in rows.chunks():
        if rows.latest_shown:
            last = {name: cells[-most:] for name, cells in chunk.items()}
            records = [*records, *Rows.of(last).records()][-most:]
        else:
            records += islice(Rows.of(chunk).records(), most - len(records))
        total += len(chunk[rows.names[0]])
    return records, total


def _rank(name: str) -> int:
    ranks = (rank for rank, pattern in enumerate(_FOREMOST) if pattern.fullmatch(name))
    return next(ranks, len(_FOREMOST) + bool(_TECHNICAL.fullmatch(name)))


def _fitting(columns: Mapping[str, list[str]], naming: Sequence[str], width: int) -> list[str]:
    """The columns that fit. A value and the ends of its interval stay or go together."""
    sets: dict[str, list[str]] = {}
    for name in sorted((name for name in columns if name not in naming), key=_rank):
        sets.setdefault(re.sub("_?(lower|upper)$|^(mean|difference|effect)$", "", name), []).append(
            name
        )
    kept = [*naming]
    for names in sets.values():
        needed = sum(width_of([one_line(name), *columns[name]]) + GAP for name in kept + names)
        if needed <= width or len(kept) == len(naming):
            kept += names
    return [*naming, *(name for name in columns if name in kept and name not in naming)]


def _wrapped(cells: Sequence[str], width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(width, "", "  ", break_long_words=False, break_on_hyphens=False)
    return [wrapper.fill(cell) if len(cell) > width else cell for cell in cells]


def layout_of(
    rows: Rows, digits: int, width: int, most: int | None = None, draws: float = math.inf
) -> TextTable | None:
    """For a page `width` characters wide, with `most` rows or the table's own number."""
    rows = rows.for_people or rows
    records, total = _shown_records(rows, most or rows.shown)
    if not records:
        return None
    texts = [rounded_row(record, digits, draws) for record in records]
    names = [n for n in rows.names if n in rows.naming or any(r[n] is not None for r in records)]
    words = {name for name in names if any(isinstance(r[name], str | bool) for r in records)}
    attempts = []
    for text_width in _TEXT_WIDTHS:
        columns = {name: [row[name] for row in texts] for name in names}
        columns = {
            name: _wrapped(cells, text_width) if name in words else decimal_aligned(cells)
            for name, cells in columns.items()
        }
        kept = _fitting(columns, rows.naming, width)
        attempts.append((sum(_rank(n) <= len(_FOREMOST) for n in kept), kept, columns))
    _, kept, columns = max(attempts, key=lambda attempt: attempt[0])

    absent = []
    if more := total - len(records):
        absent.append(counted(more, "earlier row" if rows.latest_shown else "more row"))
    if dropped := [name for name in names if name not in kept and not _TECHNICAL.fullmatch(name)]:
        absent.append(listed(map(one_line, dropped), most=4))
    remark = f"Not shown: {'; '.join(absent)}. --format csv or json gives all." if absent else ""
    return TextTable({name: columns[name] for name in kept}, words, remark, total)


def layouts(
    report: Report, digits: int, width: int, most: int | None = None
) -> Iterator[tuple[str, TextTable]]:
    """Each table that is for people and has rows."""
    for name, rows in report.tables.items():
        if rows.shown and (layout := layout_of(rows, digits, width, most, report.fewest_draws)):
            yield name, layout
