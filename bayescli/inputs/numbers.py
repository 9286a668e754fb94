"""Numbers and lists as they are typed on the command line."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from bayescli.errors import InputError
from bayescli.phrases import counted, listed, quoted

MAX_COUNT = 10**15
MAX_DEGREE = 30
MAX_DRAWS = 10**8

# Those of two characters come first, so that they can be joined into a pattern.
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}

UNSIGNED = r"(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
_NUMBER = re.compile(rf"\s*([+-]?{UNSIGNED})\s*(?:(%)|/\s*({UNSIGNED}))?\s*")

T = TypeVar("T")


def _exact(text: str) -> Decimal:
    """Decimal arithmetic makes `7%` the same float as `0.07`."""
    match = _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    if not match:
        raise InputError(f"{quoted(text)} is not a finite number. Write it like 0.25, 25% or 1/4.")
    numerator, is_percent, denominator = match.groups()
    divisor = Decimal(100 if is_percent else denominator or 1)
    if not divisor:
        raise InputError(f"{quoted(text)} divides by zero. Give a denominator above 0.")
    return Decimal(numerator) / divisor


def real(text: str) -> float:
    """Any finite number: `-1.5`, `1e6`, `1_000`, `87.5%` or `7/8`."""
    exact = _exact(text)
    value = float(exact)
    if math.isinf(value) or (exact and not value):
        raise InputError(f"{quoted(text)} is beyond the range 1e-308 to 1e308. Rescale it.")
    return value


def positive(text: str) -> float:
    """A number above zero."""
    value = real(text)
    if value <= 0:
        raise InputError(f"must be above 0, but is {text}.")
    return value


def non_negative(text: str) -> float:
    """A number that is zero or more."""
    value = real(text)
    if value < 0:
        raise InputError(f"must be 0 or more, but is {text}.")
    return value


def probability(text: str) -> float:
    """A number from 0 to 1."""
    value = real(text)
    if not 0 <= value <= 1:
        hint = f" For a percentage, write {text}%." if 1 < value <= 100 and "%" not in text else ""
        raise InputError(f"must be a probability from 0 to 1, but is {text}.{hint}")
    return value


def open_probability(text: str) -> float:
    """A probability that is neither 0 nor 1."""
    value = probability(text)
    if value in (0, 1):
        raise InputError(f"must be above 0 and below 1, but is {text}.")
    return value


def whole(least: int, most: int = MAX_COUNT) -> Callable[[str], int]:
    """A parser for whole numbers from `least` to `most`."""

    def parse(text: str) -> int:
        value = _exact(text)
        if value > most:
            raise InputError(f"{quoted(text)} is past the limit. Give at most {most:,}.")
        if value < least or value != value.to_integral_value():
            raise InputError(f"must be a whole number of at least {least}, but is {text}.")
        return int(value)

    return parse


count = whole(0)


def is_number(text: str) -> bool:
    """Whether `text` is meant as a number rather than as the name of a column."""
    non_finite = text.strip().lstrip("+-").lower() in ("nan", "inf", "infinity")
    return non_finite or not re.search(r"[^0-9eE+\-\N{MINUS SIGN}.,_%/\s]|^[eE_]", text)


@dataclass(frozen=True)
class NamedList(Generic[T]):
    """The items of `sick=0.01,well=0.99`. `names` is None for a plain list."""

    values: tuple[T, ...]
    names: tuple[str, ...] | None = None

    def names_or(self, prefix: str) -> tuple[str, ...]:
        """The names, or else `prefix` with 1, 2, 3..."""
        return self.names or tuple(f"{prefix}{place + 1}" for place in range(len(self.values)))

    def in_order_of(self, names: tuple[str, ...], flag: str) -> tuple[T, ...]:
        """One value for each of `names`: matched by name if the list has names, else by place."""
        if self.names is None and len(self.values) == len(names):
            return self.values
        if self.names is not None and set(self.names) == set(names):
            by_name = dict(zip(self.names, self.values, strict=True))
            return tuple(by_name[name] for name in names)
        has = f"names {listed(self.names)}" if self.names else None
        raise InputError(
            f"{flag} {has or 'has ' + counted(len(self.values), 'value')}, "
            f"which does not match {listed(names)}. Give one value for each of those."
        )


def list_of(parse: Callable[[str], T]) -> Callable[[str], NamedList[T]]:
    """A parser for comma-separated items, all named or none."""

    def parse_list(text: str) -> NamedList[T]:
        items = [item.rpartition("=") for item in text.split(",")]
        names = tuple(name.strip() for name, _, _ in items)
        values = tuple(parse(value) for _, _, value in items)
        if not any(names):
            return NamedList(values)
        if not all(names):
            raise InputError(f"{quoted(text)} names only some items. Name all of them, or none.")
        if len(set(names)) < len(names):
            raise InputError(f"{quoted(text)} uses a name twice. Give each item its own.")
        return NamedList(values, names)

    return parse_list


def bounds(text: str) -> tuple[float, float]:
    """`A,B` with A below B."""
    values = list_of(real)(text).values
    if len(values) != 2 or values[0] >= values[1]:
        raise InputError(f"needs two numbers, the lower first, like 0.45,0.55, but is {text}.")
    return values[0], values[1]
