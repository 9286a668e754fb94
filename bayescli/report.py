"""What a command returns: values, tables, notes, steps and figures, as plain data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from bayescli.figures import Figure

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Exp:
    """A positive number held as its natural logarithm, since it may be beyond float range."""

    log: float

    def __float__(self) -> float:
        try:
            return math.exp(self.log)
        except OverflowError:
            return math.inf


class Certain(float):
    """A probability that is 1 by construction, and not by rounding."""


# None and NaN both mean "undefined". NumPy scalars and 0-d arrays count as numbers.
Cell: TypeAlias = Union[float, int, bool, str, Exp, "NDArray[Any]", None]
Cells: TypeAlias = Union[Sequence[Cell], "NDArray[Any]"]
Columns: TypeAlias = Mapping[str, Cells]


def plain(cell: Cell) -> float | int | bool | str | Exp | None:
    """Unwrap a NumPy scalar, and turn NaN into None."""
    value: Any = cell.item() if cell is not None and hasattr(cell, "item") else cell
    number = value.log if isinstance(value, Exp) else value
    return None if isinstance(number, float) and math.isnan(number) else value


@dataclass(frozen=True)
class Rows:
    """A table of results, in chunks of columns so that a long one need not fit in memory.

    `chunks` may be called more than once. `shown` caps the rows printed for a person; the
    machine formats always hold them all. The terminal shows `for_people`, if any, in its place.
    `named_by` are the columns that tell the rows apart, if the first alone does not.
    With `latest_shown`, the cap keeps the last rows instead of the first.
    """

    names: Sequence[str]
    chunks: Callable[[], Iterable[Columns]]
    shown: int = 200
    for_people: Rows | None = None
    named_by: Sequence[str] = ()
    latest_shown: bool = False

    @classmethod
    def of(cls, columns: Columns, shown: int = 200) -> Rows:
        """A table from whole columns of equal length."""
        return cls(list(columns), lambda: [columns], shown)

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Cell]], shown: int = 200) -> Rows:
        """A table from rows. A cell that a row lacks is empty."""
        names = dict.fromkeys(name for record in records for name in record)
        return cls.of({name: [record.get(name) for record in records] for name in names}, shown)

    @property
    def naming(self) -> Sequence[str]:
        """The columns that a person sees first in each row."""
        return self.named_by or self.names[:1]

    def with_columns(self, constants: Mapping[str, Cell]) -> Rows:
        """The table with further columns, each of one value."""

        def chunks() -> Iterator[Columns]:
            for chunk in self.chunks():
                size = len(chunk[self.names[0]])
                yield {**chunk, **{name: [cell] * size for name, cell in constants.items()}}

        return replace(self, names=[*self.names, *constants], chunks=chunks)

    def records(self) -> Iterator[dict[str, float | int | bool | str | Exp | None]]:
        """Each row, as plain Python values."""
        for chunk in self.chunks():
            for cells in zip(*(chunk[name] for name in self.names), strict=True):
                yield dict(zip(self.names, map(plain, cells), strict=True))


# Tables that hold what was asked for, when a result also has others.
QUESTION_TABLES = ("differences", "contrasts", "slopes", "derived", "interactions")


@dataclass(frozen=True)
class PriorCase:
    """The headline answer under one prior. Cases agree when their `conclusion`s are equal."""

    name: str
    prior: str
    values: Mapping[str, Cell]
    conclusion: str


@dataclass(frozen=True)
class Robustness:
    """The answer under several priors, the one in use first."""

    cases: Sequence[PriorCase]
    figures: Sequence[Figure] = ()


# New text for some fields of a call, as one would type it. True sets a switch; None drops a field.
Changes: TypeAlias = Mapping[str, str | Sequence[str] | bool | None]


@dataclass(frozen=True)
class Doubt:
    """A fault that a check found in a fit. Unless it is `repaired`, nothing vouches for the answer.

    `remedy` changes the call into one that fits better, perhaps of another `command`. The wrapper
    spells that as `remedy_line`.
    """

    check: str
    message: str  # whole sentences; for a repair, what was done
    remedy: Changes | None = None
    repaired: bool = False
    command: str | None = None
    remedy_line: str = ""

    @property
    def sentence(self) -> str:
        """The message, with the remedy if there is one."""
        return f"{self.message} Try: {self.remedy_line}" if self.remedy_line else self.message


@dataclass(frozen=True)
class Group:
    """One part of a table, by its label in each column, with its report or why it has none."""

    labels: Mapping[str, str]
    report: Report | None
    failure: str = ""

    @property
    def label(self) -> str:
        """`EU/phone`."""
        return "/".join(self.labels.values())

    @property
    def name(self) -> str:
        """`region/device EU/phone`."""
        return f"{'/'.join(self.labels)} {self.label}"


@dataclass(kw_only=True)
class Report:
    """The result of one command. The callables run only when their flag asks for them."""

    title: str
    inputs: dict[str, Any]  # what was asked, with the prior in use; JSON values
    values: dict[str, Cell]
    meaning: str  # one plain sentence on the answer
    doubts: Sequence[Doubt] = ()
    # Why --check may not test every row of a table with `*`, as when the alphabet chose a baseline.
    unordered: str = ""
    # The range of each key, `TABLE.COLUMN` or path that has one beyond what its name tells, such as
    # a mean that is a proportion, so that --check refuses a test that cannot fail.
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # How many independent draws the probabilities are shares of, if `ess_min` does not tell.
    effective_draws: float | None = None
    labels: dict[str, str] = field(default_factory=dict)  # a few words for a key of `values`
    # Every label that a key or a column can hold, so that --check refuses any other. A flat value
    # that names a row of one of the tables needs no entry.
    choices: dict[str, Sequence[str]] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)
    main_table: str | None = None  # what CSV prints; the flat values if None
    notes: list[str] = field(default_factory=list)  # a streamed table may add to these
    steps: Callable[[], list[str]]
    figures: Callable[[], Sequence[Figure]]
    robustness: Callable[[], Robustness] | None = None
    saved: Callable[[], str] | None = None  # the fitted model, as --save writes it
    draws: Callable[[], Rows] | None = None  # as --draws-file writes them
    groups: Sequence[Group] = ()  # under --by or --cumulative, one for each row of `results`

    @property
    def standing_doubts(self) -> list[Doubt]:
        """Those that are not repaired."""
        return [doubt for doubt in self.doubts if not doubt.repaired]

    @property
    def answers(self) -> list[Report]:
        """The report itself, or those of its groups."""
        return [group.report for group in self.groups if group.report] or [self]

    @property
    def fewest_draws(self) -> float:
        """The effective draws behind its probabilities, which are infinite if those are exact."""
        counts = (r.effective_draws or plain(r.values.get("ess_min")) for r in self.answers)
        return min((n for n in counts if n and isinstance(n, float | int)), default=math.inf)


def bounds_of(limits: tuple[float, float], *prefixes: str) -> dict[str, tuple[float, float]]:
    """`Report.bounds` for the estimates of a bounded quantity. A prefix is like `arms.`"""
    keys = ("estimate", "mean", "median", "mode", "raw", "lower", "upper")
    return {prefix + key: limits for prefix in prefixes or [""] for key in keys}


def input_names(columns: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Map each input column to its name in a result: `input_NAME` where NAME is `taken`."""
    columns, taken = list(columns), set(taken)
    used = taken | set(columns)
    names = {}
    for column in columns:
        name = column
        if column in taken:
            while name in used:
                name = f"input_{name}"
            used.add(name)
        names[column] = name
    return names
