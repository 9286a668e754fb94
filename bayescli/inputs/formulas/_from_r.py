"""Formulas from R that are written otherwise here, each with the command to type instead."""

import re
import shlex

from bayescli.errors import UsageError

_COLUMN = r"\s*(`[^`]+`|[\w.]+)\s*"
_SMOOTH = re.compile(rf"(?<![\w.`])s\({_COLUMN}(?:,[^()]*)?\)")
_TRIALS = "--family logistic --trials"
# The left side of a formula, whose first group is the response, and the options that replace it.
_RESPONSES = {
    rf"\s*cbind\({_COLUMN},{_COLUMN}-\s*\1\s*\)\s*": _TRIALS + " {}",
    rf"\s*cbind\({_COLUMN},(.*)\)\s*": _TRIALS + " TOTAL, where the column TOTAL holds all trials",
    rf"\s*Surv\({_COLUMN},{_COLUMN}(?:==(.*))?\)\s*": "--family weibull --event {}",
    rf"{_COLUMN}\|\s*trials\({_COLUMN}\)\s*": _TRIALS + " {}",
    rf"{_COLUMN}\|\s*se\({_COLUMN}\)\s*": "--se {}",
    rf"{_COLUMN}\|\s*weights\({_COLUMN}\)\s*": "--weight {}",
}


def refuse_r_idioms(text: str) -> None:
    """Raise for `cbind()`, `Surv()`, `s()` and the responses of brms."""
    left, _, right = text.partition("~")
    curved = _SMOOTH.sub(r"gp(\1)", right)
    for pattern, template in _RESPONSES.items():
        if match := re.fullmatch(pattern, left):
            response, column, *event = match.groups()
            options = template.format(shlex.quote(column.strip("`")))
            options += "".join(f" --positive {label.strip()}" for label in event if label)
            raise _instead(left.strip(), f"{response} ~ {curved.strip()}", f" {options}")
    if curved != right:
        raise _instead("s()", f"{left}~{curved}", "")


def _instead(idiom: str, formula: str, options: str) -> UsageError:
    return UsageError(
        f"{idiom} is R's way to write this. Here, type: "
        f"bayescli regress {shlex.quote(formula)} FILE{options}"
    )
