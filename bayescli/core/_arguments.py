"""Checks of the library's arguments. Standard library only, as some commands load no NumPy."""

import math
from collections.abc import Collection

from bayescli.errors import InputError


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a word that is not one of the choices, in exactly that spelling."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, but is {value!r}.")


def require_probability(name: str, value: float, *, ends: bool = False) -> None:
    """Refuse a number that is not between 0 and 1. With `ends`, those two are allowed."""
    if not (0 <= value <= 1 if ends else 0 < value < 1):
        allowed = "from 0 to 1" if ends else "above 0 and below 1"
        raise InputError(f"{name} must be {allowed}, but is {value}.")


def require_counts(**counts: float) -> None:
    """Refuse numbers that are negative or not whole."""
    for name, count in counts.items():
        if not (count >= 0 and count % 1 == 0):
            raise InputError(f"{name} must be a whole number, 0 or more, but is {count}.")


def require_interval(level: float, kind: str) -> None:
    """Refuse a level or a kind that no credible interval has."""
    require_probability("level", level)
    require_choice("kind", kind, ("eti", "hdi"))


def require_positive(**values: float | None) -> None:
    """Each is a finite number above 0, or None where it is left to the fit."""
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, but is {value}.")
