"""Workbooks and JSON, written out as CSV so that the same rules apply to their rows and texts."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import IO

from bayescli.inputs.tables.cells import mark_shown
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import Types
from bayescli.inputs.tables.spool import append
from bayescli.inputs.tables.text import TextFile

_ROWS_AT_ONCE = 10_000


def without_mark(number: str) -> str:
    """2.345 as 2345e-3, which beside texts like `1,5` reads the same under either decimal mark."""
    if mark_shown(number) is None:
        return number
    sign, digits, power = Decimal(number).as_tuple()
    return f"{'-' if sign else ''}{''.join(map(str, digits))}e{power}"


class Converted(TextFile):
    """`mixed` are the places of columns with a text like `1,5`. All others have decimal points."""

    def __init__(
        self,
        rows: Iterable[Sequence[str | None]],
        mixed: Collection[int],
        copy: IO[bytes],
        name: str,
        settings: ReadSettings,
        notes: list[str],
    ) -> None:
        remaining = iter(rows)
        while some := list(islice(remaining, _ROWS_AT_ONCE)):
            text = io.StringIO()
            csv.writer(text).writerows(some)
            append(copy, text.getvalue().replace("\0", "?").encode(errors="replace"))
        super().__init__(copy, name, replace(settings, delimiter=","), notes)
        typed = (column for column, place in self.names.position.items() if place not in mixed)
        self.types = Types(frozenset(typed), {})
