"""Formulas from R that are written otherwise here, each with the command to type instead."""

import re
import shlex
from collections.abc import Mapping

from bayescli.core.models.families import USUAL_WITH
from bayescli.errors import UsageError

_COLUMN = r"\s*(`[^`]+`|[\w.]+)\s*"
_SMOOTH = re.compile(rf"(?<![\w.`])s\({_COLUMN}(?:,[^()]*)?\)")
_TOTAL = "TOTAL"
# The left side of a formula: its groups are the response, and the values of these options.
_RESPONSES = {
    rf"\s*cbind\({_COLUMN},{_COLUMN}-\s*\1\s*\)\s*": ("trials",),
    rf"\s*cbind\({_COLUMN},.*\)\s*": ("trials",),
    rf"\s*Surv\({_COLUMN},{_COLUMN}(?:==(.*))?\)\s*": ("event", "positive"),
    rf"{_COLUMN}\|\s*trials\({_COLUMN}\)\s*": ("trials",),
    rf"{_COLUMN}\|\s*se\({_COLUMN}\)\s*": ("se",),
    rf"{_COLUMN}\|\s*weights\({_COLUMN}\)\s*": ("weight",),
}


class RIdiomError(UsageError):
    """An `idiom` of R, with the `formula` and the `options` that replace it."""

    def __init__(self, idiom: str, formula: str, options: Mapping[str, str]) -> None:
        self.idiom, self.formula, self.options = idiom, formula, options
        words = [word for name, value in options.items() for word in (f"--{name}", value)]
        super().__init__(self.advice(shlex.join(["bayescli", "regress", formula, "FILE", *words])))

    def advice(self, command: str) -> str:
        """The message, for a caller that knows the rest of the command."""
        unknown = self.options.get("trials") == _TOTAL
        total = f", where the column {_TOTAL} holds all trials" if unknown else ""
        return f"{self.idiom} is R's way to write this. Here, type: {command}{total}"


def refuse_r_idioms(text: str) -> None:
    """Raise for `cbind()`, `Surv()`, `s()` and the responses of brms."""
    left, _, right = text.partition("~")
    curved = _SMOOTH.sub(r"gp(\1)", right)
    for pattern, names in _RESPONSES.items():
        if match := re.fullmatch(pattern, left):
            response, *values = match.groups()
            options = {"family": USUAL_WITH[names[0]]} if names[0] in USUAL_WITH else {}
            pairs = zip(names, values or [_TOTAL], strict=True)
            options |= {name: value.strip(" `'\"") for name, value in pairs if value}
            raise RIdiomError(left.strip(), f"{response} ~ {curved.strip()}", options)
    if curved != right:
        raise RIdiomError("s()", f"{left}~{curved}", {})
