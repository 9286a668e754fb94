"""The options that say how a table is read."""

from typing import Any

from bayescli.inputs import numbers
from bayescli.options.base import Options, choice, option, switch

READING = "Reading the table"


class Reading(Options):
    """How a file's bytes become rows."""

    delimiter: str | None = option(
        "CHAR", "Column separator; ' ' for runs of blanks.", section=READING
    )
    decimal: str | None = choice((".", ","), "The decimal mark.", section=READING)
    encoding: str | None = option("NAME", "Text encoding, if not UTF-8.", section=READING)
    skip: int = option("N", "Skip this many lines first.", numbers.count, 0, section=READING)
    header: bool = switch("The first line holds column names.", section=READING)
    no_header: bool = switch("The first line is data; columns are c1, c2...", section=READING)

    def read_settings(self) -> dict[str, Any]:
        """The fields of `ReadSettings`, which is not imported until a table is opened."""
        if self.header:
            self.forbid("no_header", when="with --header")
        names = ("delimiter", "decimal", "encoding", "skip")
        header = self.header or (False if self.no_header else None)
        return {name: getattr(self, name) for name in names} | {"header": header}
