"""What the user says about the form of a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadSettings:
    """The reading options. None leaves the matter to the file."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int = 0
    header: bool | None = None
