"""A report as text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal, TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from bayescli.outputs.cells import conclusion, one_line, rounded_row
from bayescli.outputs.layout import GAP, TextTable, layouts, width_of
from bayescli.report import Report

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


def _pairs(texts: dict[str, str], labels: dict[str, str], width: int, style: str) -> Iterator[Text]:
    """Keys and values in two columns, and a label after each value that leaves room for it."""
    key_width = width_of(list(texts)) + GAP
    value_width = max((cell_len(texts[key]) for key in labels if key in texts), default=0)
    for key, text in texts.items():
        start = f"  {key:<{key_width}}"
        line = Text(start).append(
            _wrapped(text, width, start, " " * len(start))[len(start) :], style
        )
        label = " " * (min(value_width, 22) - cell_len(text)) + "  " + one_line(labels.get(key, ""))
        yield line.append(label, "dim") if cell_len(line.plain + label) <= width else line


def _table(layout: TextTable) -> Table:
    table = Table(box=_RULED, show_edge=False, padding=(0, 0, 0, GAP - 1))
    for name in layout.columns:
        table.add_column(Text(one_line(name)), justify="left" if name in layout.words else "right")
    for cells in zip(*layout.columns.values(), strict=True):
        # Rich drops trailing blanks from a right-aligned cell, but keeps no-break ones.
        table.add_row(*(Text(cell.replace(" ", "\N{NO-BREAK SPACE}")) for cell in cells))
    return table


def _parts(
    report: Report, asked: dict[str, str], digits: int, width: int
) -> Iterator[RenderableType]:
    yield Text(_wrapped(one_line(report.title), width), "bold")
    if asked:
        yield from _pairs({key: one_line(text) for key, text in asked.items()}, {}, width, "")
    if report.values:
        yield ""
        values = rounded_row(report.values, digits, report.fewest_draws)
        yield from _pairs(values, report.labels, width, "cyan")
    for name, layout in layouts(report, digits, width):
        yield Text(f"\n{name}", "bold")
        yield _table(layout)
        if layout.remark:
            yield Text(_wrapped(layout.remark, width, "  ", "  "), "dim")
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
    console = Console(
        file=stream,
        color_system=colours,
        highlight=False,
        markup=False,
        emoji=False,
        force_jupyter=False,
    )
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
