"""The direction of an alternative hypothesis."""

from typing import Literal, get_args

from bayescli.errors import InputError

Alternative = Literal["two-sided", "greater", "less"]


def direction(alternative: Alternative) -> int:
    """1 for `greater`, -1 for `less` and 0 for `two-sided`."""
    if alternative not in get_args(Alternative):
        raise InputError(f"alternative must be two-sided, greater or less, not {alternative!r}.")
    return {"two-sided": 0, "greater": 1, "less": -1}[alternative]


def tail_area(alpha: float, alternative: Alternative) -> float:
    """How much of an error rate goes in each tail that a test or an interval has."""
    if not 0 < alpha <= 1:
        raise InputError(f"An error rate must be between 0 and 1, but is {alpha:g}.")
    return alpha if direction(alternative) else alpha / 2
