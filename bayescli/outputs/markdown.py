"""A report as Markdown, in which the user's text cannot become markup."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bayescli.outputs.cells import one_line, rounded_row
from bayescli.report import Report

# An underscore inside a word, as in p_best, is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |\n"


def _table(names: Sequence[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield "\n" + _row(names) + "|" + " --- |" * len(names) + "\n"
    yield from map(_row, rows)


def as_markdown(
    report: Report, asked: dict[str, str], explanation: Sequence[str], digits: int
) -> Iterator[str]:
    """A heading, what was asked, the tables and the conclusion."""
    yield f"## {_text(report.title)}\n\n"
    yield from (f"- {_text(key)}: {_text(value)}\n" for key, value in asked.items())
    if report.values:
        yield from _table(["key", "value"], rounded_row(report.values, digits).items())
    for name, rows in report.tables.items():
        yield f"\n### {_text(name)}\n"
        names = list(dict.fromkeys([*rows.naming, *rows.names]))
        texts = (rounded_row(record, digits) for record in rows.records())
        yield from _table(names, ([row[name] for name in names] for row in texts))
    yield f"\n{_text(report.meaning)}\n"
    if explanation:
        yield "\n### Working\n\n"
        yield from (f"{place}. {_text(step)}\n" for place, step in enumerate(explanation, 1))
