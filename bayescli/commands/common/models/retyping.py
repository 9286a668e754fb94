"""The `regress` command to type in place of the one that was given."""

import shlex
from typing import Any

from bayescli.core.models.families import FAMILIES
from bayescli.errors import UsageError
from bayescli.inputs.formulas import Formula, parse_formula
from bayescli.inputs.formulas._from_r import RIdiomError
from bayescli.options.base import flag
from bayescli.options.models import FitCommand, Questions
from bayescli.options.reading import Reading

_OF_THE_RESPONSE = ("trials", "exposure", "se", "event", "censored", "positive", "levels")
_CARRIED = (
    *_OF_THE_RESPONSE,
    "reference",
    "by",
    "cumulative",
    *Reading.specs(),
    *Questions.specs(),
)


def _words(name: str, value: Any) -> list[str]:
    """An option's parsed value, as it is typed."""
    if value is True:
        return [flag(name)]
    if name in ("reference", "prior"):
        texts = ["=".join(filter(None, pair)) for pair in value]
    elif name in ("levels", "rope"):
        texts = [",".join(map(str, value))]
    else:
        texts = list(value) if isinstance(value, tuple) else [str(value)]
    return [word for text in texts for word in (flag(name), text)]


def regress_command(options: FitCommand, formula: str, family: str, **changes: str) -> str:
    """It reads the same rows in the same way, and asks the same questions."""
    carried = {name: getattr(options, name) for name in _CARRIED if name in options.given}
    if isinstance(priors := getattr(options, "prior", None), tuple):  # those of regress itself
        carried["prior"] = priors
    own = {} if family == "gaussian" else {"family": family}
    words = [word for item in (own | carried | changes).items() for word in _words(*item)]
    return shlex.join(["bayescli", "regress", formula, options.file or "-", *words])


def typed_formula(options: FitCommand, family: str) -> Formula:
    """An idiom of R is refused with the whole command that replaces it."""
    try:
        return parse_formula(options.formula)
    except RIdiomError as error:
        changes = dict(error.options)
        usual = changes.pop("family", family)
        suited = family if FAMILIES[family].takes in changes else usual
        command = regress_command(options, error.formula, suited, **changes)
        raise UsageError(error.advice(command)) from error
