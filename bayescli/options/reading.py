"""The options that say how a table is read, and which of its rows count."""

import re
from typing import Any, ClassVar

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.options.base import Options, choice, option, switch

READING = "Reading the table"


def _date_format(text: str) -> str:
    has_year, has_hour, has_minute = (re.search(f"%-?[{c}]", text) for c in ("YyGFDs", "HIkl", "M"))
    if not has_year or bool(has_hour) != bool(has_minute) or re.search("%[^-.:#%a-zA-Z]|%$", text):
        raise InputError(
            "this is not the format of a date. Write it like '%d/%m/%Y' or '%m/%d/%y %H:%M'."
        )
    return text


class Reading(Options):
    """How a file's bytes become rows."""

    # False for a command that takes the rows as they are, and reads `weight` itself.
    expands_weight: ClassVar[bool] = True
    # True where a saved model, and not the table, says which labels differ.
    knows_labels: ClassVar[bool] = False

    where: tuple[str, ...] = option(
        "TEST", "Keep the rows that pass a test like 'age >= 18'.", repeatable=True, section=READING
    )
    weight: str | None = option("COL", "How many rows each row stands for.", section=READING)
    stack: str | None = option(
        "A,B", "Stack these columns into name and value, with row.", section=READING
    )
    all_rows: bool = switch("Every row is data, whatever it looks like.", section=READING)
    drop_summaries: bool = switch("Leave out rows that look like summaries.", section=READING)
    exact_labels: bool = switch("Keep a stray spelling, like LOW, apart.", section=READING)
    missing_: str | None = option(
        "LIST", "What means missing, like NA,-999; '' for empty cells only.", section=READING
    )
    sheet: str | None = option("NAME", "A workbook's sheet, by name or number.", section=READING)
    input_format: str | None = choice(
        ("csv", "json", "jsonl", "parquet"), "The format, if it is misjudged.", section=READING
    )
    delimiter: str | None = option(
        "CHAR", "Column separator; ' ' for runs of blanks.", section=READING
    )
    decimal: str | None = choice((".", ","), "The decimal mark.", section=READING)
    date_format: str | None = option(
        "FORMAT", "How dates are written, like '%d/%m/%Y'.", _date_format, section=READING
    )
    encoding: str | None = option("NAME", "Text encoding, if not UTF-8.", section=READING)
    skip: int = option("N", "Skip this many lines first.", numbers.count, 0, section=READING)
    header: bool = switch("The first line holds column names.", section=READING)
    no_header: bool = switch("The first line is data; columns are c1, c2...", section=READING)
    header_rows: int | None = option(
        "N", "Rows in the header; the first has the names.", numbers.whole(1, 20), section=READING
    )

    def read_settings(self) -> dict[str, Any]:
        """The fields of `ReadSettings`, which is not imported until a table is opened."""
        has_header = self.header or self.header_rows is not None
        if has_header:
            self.forbid("no_header", when=f"with --header{'' if self.header else '-rows'}")
        if self.all_rows:
            self.forbid("drop_summaries", when="with --all-rows")
        form = ("delimiter", "decimal", "encoding", "skip", "header_rows", "sheet", "input_format")
        return {name: getattr(self, name) for name in form} | {
            "header": self.header or (False if self.no_header else None),
            "missing": self.missing_,
            "where": self.where,
            "stack": self.stack,
            "all_rows": self.all_rows,
            "drop_summaries": self.drop_summaries,
            "exact_labels": self.exact_labels or self.knows_labels,
            "date_format": self.date_format,
            "weight": self.weight if self.expands_weight else None,
            "time": self.time if isinstance(self, Timed) else None,
        }


class Timed(Options):
    """For a command that needs the rows' order in time. `Table.time_column` knows of it."""

    time: str | None = option("COL", "The rows' order in time, if not the only column of dates.")
