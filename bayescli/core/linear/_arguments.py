"""Slips in a call to the library, which would otherwise pass for another choice or give NaN."""

import math
from typing import Any, get_args

from bayescli.errors import InputError


def require_choice(name: str, value: object, choices: Any) -> None:
    """`choices` is a `Literal`."""
    if value not in get_args(choices):
        known = ", ".join(map(repr, get_args(choices)))
        raise InputError(f"{name} must be one of {known}, but is {value!r}.")


def require_positive(**values: float | None) -> None:
    """Each is a finite number above 0, or None where it is left to the fit."""
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, but is {value}.")
