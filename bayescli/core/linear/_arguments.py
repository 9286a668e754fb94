"""Slips in a call to the library, which would otherwise give NaN."""

import math

from bayescli.errors import InputError


def require_positive(**values: float | None) -> None:
    """Each is a finite number above 0, or None where it is left to the fit."""
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, but is {value}.")
