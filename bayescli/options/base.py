"""How a command declares its options: a frozen class with a field for each.

The class's docstring is its help: a summary line, then indented examples, then details.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Literal, dataclass_transform

from bayescli.errors import InputError, UsageError
from bayescli.phrases import listed, quoted

REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Spec:
    """How one field is typed on the command line."""

    kind: Literal["option", "switch", "argument"]
    metavar: str
    help: str
    parse: Callable[[str], Any] = str
    choices: tuple[str, ...] = ()
    short: str = ""
    repeatable: bool = False
    section: str = "Options"
    from_column: Literal["summed", "each"] | None = None
    at_most: str | None = None
    accepts: Callable[[str, int], bool] | None = None
    excludes: tuple[str, ...] = ()  # fields that cannot be given with it


def _field(spec: Spec, default: Any) -> Any:
    return field(default=default, metadata={"spec": spec})


def option(
    metavar: str, help: str, parse: Callable[[str], Any] = str, default: Any = None, **spec: Any
) -> Any:
    """`--name VALUE`. With `repeatable=True` the field is a tuple."""
    declared = Spec("option", metavar, help, parse, **spec)
    return _field(declared, () if declared.repeatable and default is None else default)


def amount(
    metavar: str,
    help: str,
    parse: Callable[[str], Any],
    *,
    summed: bool = True,
    at_most: str | None = None,
) -> Any:
    """A number that may also be a column's name. The command only ever sees the number.

    Rows are added up if `summed`; otherwise a column needs `--each`. `at_most` names the field
    that this one cannot exceed, in any row.
    """
    return option(metavar, help, parse, from_column="summed" if summed else "each", at_most=at_most)


def one_of(allowed: tuple[str, ...]) -> Callable[[str], str]:
    """A parser for a fixed set of words."""

    def parse(text: str) -> str:
        if text.lower() not in allowed:
            raise InputError(f"{quoted(text)} is not a choice. Use {listed(allowed, 'or')}.")
        return text.lower()

    return parse


def choice(choices: Iterable[str], help: str, default: Any = None, **spec: Any) -> Any:
    """`--name one|other`."""
    allowed = tuple(choices)
    return option("|".join(allowed), help, one_of(allowed), default, choices=allowed, **spec)


def switch(help: str, **spec: Any) -> Any:
    """`--name`, with no value."""
    return _field(Spec("switch", "", help, **spec), False)


def argument(
    metavar: str, help: str, parse: Callable[[str], Any] = str, default: Any = REQUIRED, **spec: Any
) -> Any:
    """A positional word. `accepts(word, position)` tells it from the FILE that may follow."""
    return _field(Spec("argument", metavar, help, parse, section="Arguments", **spec), default)


def flag(name: str) -> str:
    """The flag of a field: `prior_sd` is `--prior-sd`, and `lambda_` is `--lambda`."""
    return "--" + name.rstrip("_").replace("_", "-")


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Declared:
    """A frozen dataclass. Compiling methods for each subclass would slow a one-liner by 7%."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, init=False, kw_only=True, eq=False, repr=False)

    def __init__(self, **values: Any) -> None:
        if unknown := values.keys() - self.__dataclass_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no {listed(sorted(unknown), 'or')}")
        for name, declared in self.__dataclass_fields__.items():
            if declared.default_factory is not MISSING:
                values.setdefault(name, declared.default_factory())
        vars(self).update(values)

    def __setattr__(self, name: str, value: Any) -> None:
        raise FrozenInstanceError(name)


class Options(_Declared):
    """The base of every group of options."""

    default_format: ClassVar[str] = "table"

    # The texts that the user gave for each field, and the amounts given as names of columns.
    typed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    amount_columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def given(self) -> frozenset[str]:
        """The fields that the user typed."""
        return frozenset(self.typed)

    @classmethod
    @cache
    def specs(cls) -> dict[str, tuple[Spec, Any]]:
        """Each field's spec and default."""
        return {f.name: (f.metadata["spec"], f.default) for f in fields(cls) if f.metadata}

    def missing(self, *names: str, remedy: str) -> UsageError:
        """The error to raise when some of these fields are needed but have no value."""
        absent = [flag(name) for name in names if getattr(self, name) is None]
        return UsageError(f"{listed(absent)} {'are' if absent[1:] else 'is'} missing. {remedy}")

    def forbid(self, *names: str, when: str) -> None:
        """Refuse options that would otherwise be silently ignored; `when` reads `with --x`."""
        typed = [flag(name) for name in names if name in self.given]
        if typed:
            raise UsageError(f"{listed(typed)} cannot be used {when}. Leave that out.")
