"""What the user says about the form of a file, and about which of its rows count."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadSettings:
    """The reading options. None leaves the matter to the file."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int = 0
    header: bool | None = None
    header_rows: int | None = None
    sheet: str | None = None
    input_format: str | None = None
    missing: str | None = None
    where: tuple[str, ...] = ()
    weight: str | None = None
    date_format: str | None = None
    time: str | None = None
    stack: str | None = None
    all_rows: bool = False
    drop_summaries: bool = False
    exact_labels: bool = False

    def for_further_table(self) -> "ReadSettings":
        """What also holds for a table that is not data, such as that of --loss-file."""
        header = self.header if self.header_rows is None else None
        return ReadSettings(
            self.delimiter, self.decimal, self.encoding, self.skip, header, exact_labels=True
        )
