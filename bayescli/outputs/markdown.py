"""A report as Markdown, in which the user's text cannot become markup."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bayescli.outputs.cells import conclusion, one_line, rounded_row
from bayescli.outputs.document import MOST_ROWS, PAGE_WIDTH, Document
from bayescli.outputs.layout import layouts
from bayescli.report import Report

# An underscore inside a word, as in p_best, is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_LIST_MARK = re.compile(r"^(\d*)([-+.)=])(?=\s|\2|$)")


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _block(text: str) -> str:
    """Text that starts a paragraph or an item, where a dash or a number would start a list."""
    return _LIST_MARK.sub(r"\1\\\2", _text(text).lstrip())


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(_text(cell.replace(chr(10) + '  ', ' ').strip()) for cell in cells)} |\n"


def _table(columns: Mapping[str, Sequence[str]], words: Iterable[str]) -> Iterator[str]:
    rules = (" --- |" if name in words else " ---: |" for name in columns)
    yield "\n" + _row(columns) + "|" + "".join(rules) + "\n"
    yield from map(_row, zip(*columns.values(), strict=True))


def _results(report: Report, digits: int) -> Iterator[str]:
    if report.values:
        values = rounded_row(report.values, digits, report.fewest_draws)
        yield from _table({"key": list(values), "value": list(values.values())}, ("key", "value"))
    for name, layout in layouts(report, digits, PAGE_WIDTH, MOST_ROWS):
        yield f"\n### {_text(name)}\n"
        yield from _table(layout.columns, layout.words)
        if layout.remark:
            yield f"\n{_block(layout.remark)}\n"


def _conclusion(report: Report) -> Iterator[str]:
    for text, is_command in conclusion(report):
        yield f"\n    {one_line(text)}\n" if is_command else f"\n{_block(text)}\n"


def _list(heading: str, items: Sequence[str], numbered: bool = False) -> Iterator[str]:
    if items:
        yield f"\n### {heading}\n\n"
    for place, item in enumerate(items, 1):
        yield f"{f'{place}.' if numbered else '-'} {_block(item)}\n"


def as_markdown(
    report: Report, asked: dict[str, str], explanation: Sequence[str], digits: int
) -> Iterator[str]:
    """A heading, what was asked, the tables and the conclusion."""
    yield f"## {_text(report.title)}\n\n"
    yield from (f"- {_block(key)}: {_text(value)}\n" for key, value in asked.items())
    yield from _results(report, digits)
    yield from _conclusion(report)
    yield from _list("Working", explanation, numbered=True)


def markdown_report(document: Document) -> Iterator[str]:
    """The whole analysis in one file, with its pictures' bytes at the end."""
    yield f"## {_text(document.report.title)}\n"
    yield from _conclusion(document.report)
    yield from _list("Checks that did not pass", document.failed_checks)
    for place, (title, _) in enumerate(document.pictures, 1):
        yield f"\n![{_text(title)}][picture-{place}]\n"
    yield from _results(document.report, document.digits)
    yield from _list("Notes", document.notes)
    yield f"\n### Methods\n\n{_block(document.methods)}\n"
    yield from _list("Working", document.steps, numbered=True)
    yield f"\n### Provenance\n\n    {one_line(document.command)}\n\n"
    yield from (f"- {_block(key)}: {_text(value)}\n" for key, value in document.provenance.items())
    for place, (_, png) in enumerate(document.pictures, 1):
        yield f"\n[picture-{place}]: data:image/png;base64,{base64.b64encode(png).decode()}\n"
