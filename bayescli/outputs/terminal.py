"""A report as Rich tables. No number is ever cut: a wide table continues in a block below."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from bayescli.outputs.cells import conclusion, one_line, rounded_row
from bayescli.phrases import counted
from bayescli.report import Report, Rows

_GAP = 2
_WIDEST_TEXT = 44
_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def _wrapped(text: str, width: int, first: str = "", rest: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        width, first, rest, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text)


def numbered(steps: Sequence[str], width: int) -> str:
    """The worked steps as a numbered list."""
    items = (_wrapped(one_line(s), width, f"{n:3}. ", " " * 5) for n, s in enumerate(steps, 1))
    return "\n".join(items) + "\n"


def _width(cells: Sequence[str]) -> int:
    return max(cell_len(line) for cell in cells for line in cell.split("\n"))


def _pairs(texts: dict[str, str], labels: dict[str, str], width: int, style: str) -> Iterator[Text]:
    """Keys and values in two columns, and a label after each value that leaves room for it."""
    key_width = _width(list(texts)) + _GAP
    value_width = max((cell_len(texts[key]) for key in labels if key in texts), default=0)
    for key, text in texts.items():
        start = f"  {key:<{key_width}}"
        line = Text(start).append(
            _wrapped(text, width, start, " " * len(start))[len(start) :], style
        )
        label = " " * (min(value_width, 22) - cell_len(text)) + "  " + one_line(labels.get(key, ""))
        yield line.append(label, "dim") if cell_len(line.plain + label) <= width else line


def _on_the_point(numbers: list[str]) -> list[str]:
    """Pad on the right so that the decimal points line up."""
    tails = [len(text.lstrip("->").lstrip("0123456789")) for text in numbers]
    longest = max(tails, default=0)
    return [text + " " * (longest - tail) for text, tail in zip(numbers, tails, strict=True)]


def _blocks(columns: dict[str, list[str]], lead: Sequence[str], width: int) -> Iterator[list[str]]:
    """Share the columns out over blocks that fit, each begun by the `lead`."""
    widths = {name: _width([one_line(name), *cells]) + _GAP for name, cells in columns.items()}
    block = [*lead]
    for name in (name for name in columns if name not in lead):
        if len(block) > len(lead) and sum(widths[shown] for shown in block) + widths[name] > width:
            yield block
            block = [*lead]
        block.append(name)
    yield block


def _tables(rows: Rows, digits: int, width: int) -> Iterator[RenderableType]:
    records: list[dict[str, Any]] = []
    total = 0
    for chunk in rows.chunks():
        if rows.latest_shown:
            last = {name: cells[-rows.shown :] for name, cells in chunk.items()}
            records = [*records, *Rows.of(last).records()][-rows.shown :]
        else:
            records += islice(Rows.of(chunk).records(), rows.shown - len(records))
        total += len(chunk[rows.names[0]])
    texts = [rounded_row(record, digits) for record in records]
    words = {name for name in rows.names if any(isinstance(r[name], str | bool) for r in records)}
    columns = {
        name: [_wrapped(row[name], _WIDEST_TEXT, rest="  ") for row in texts]
        if name in words
        else _on_the_point([row[name] for row in texts])
        for name in rows.names
    }
    for place, block in enumerate(_blocks(columns, rows.naming, width)):
        table = Table(box=_RULED, show_edge=False, padding=(0, 0, 0, _GAP - 1))
        for name in block:
            table.add_column(Text(one_line(name)), justify="left" if name in words else "right")
        for cells in zip(*(columns[name] for name in block), strict=True):
            # Rich drops trailing blanks from a right-aligned cell, but keeps no-break ones.
            table.add_row(*(Text(cell.replace(" ", "\N{NO-BREAK SPACE}")) for cell in cells))
        if place:
            yield ""
        yield table
    if total > rows.shown:
        more = total - rows.shown
        rest = f"and {counted(more, 'more row')}"
        if rows.latest_shown:
            rest = f"after {counted(more, 'earlier row')}"
        yield Text(f"  {rest}; --format csv or json gives them all", "dim")


def _parts(
    report: Report, asked: dict[str, str], digits: int, width: int
) -> Iterator[RenderableType]:
    yield Text(_wrapped(one_line(report.title), width), "bold")
    if asked:
        yield from _pairs({key: one_line(text) for key, text in asked.items()}, {}, width, "")
    if report.values:
        yield ""
        yield from _pairs(rounded_row(report.values, digits), report.labels, width, "cyan")
    for name, rows in report.tables.items():
        if rows.shown:
            yield Text(f"\n{name}", "bold")
            yield from _tables(rows.for_people or rows, digits, width)
    yield ""
    for text, is_command in conclusion(report):
        # A command stays on one line, so that it can be copied.
        yield Text(f"  {one_line(text)}" if is_command else _wrapped(one_line(text), width))


def as_table(
    report: Report,
    asked: dict[str, str],
    explanation: Sequence[str],
    digits: int,
    stream: TextIO | None,
) -> Iterator[str]:
    """The whole report, styled and sized for `stream`. Without one, it is plain text for a file."""
    colours: Literal["auto"] | None = "auto" if stream else None
    console = Console(file=stream, color_system=colours, highlight=False, markup=False, emoji=False)
    width, console.width = console.width, 1_000_000
    with console.capture() as captured:
        for part in _parts(report, asked, digits, width):
            console.print(part)
        if explanation:
            console.print(
                Text("\nWorking", "bold"), Text(numbered(explanation, width)), sep="\n", end=""
            )
    for line in captured.get().replace("\N{NO-BREAK SPACE}", " ").split("\n")[:-1]:
        yield line.rstrip() + "\n"
