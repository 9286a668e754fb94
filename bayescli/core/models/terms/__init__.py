"""The terms of a linear predictor. A new kind is a file here and a line in `_FILES`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayescli.core.models.terms.base import FormulaTerm

# A formula's function, and how many columns it is given, name the file that holds its class.
_FILES = {
    ("gp", 1): "curve",
    ("gp", 2): "surface",
    ("ar", 0): "autoregression",
    ("strata", 0): "strata",
}
FUNCTIONS = tuple(dict.fromkeys(function for function, _ in _FILES))


def term_kind(function: str, columns: int) -> "type[FormulaTerm] | None":
    """The class behind a call like `gp(x)`, if there is one."""
    if (file := _FILES.get((function, columns))) is None:
        return None
    kind: type[FormulaTerm] = getattr(import_module(f"{__name__}.{file}"), file.title())
    return kind


def usage(function: str) -> list[str]:
    """The ways to write a function."""
    kinds = (term_kind(*key) for key in _FILES if key[0] == function)
    return [form for kind in kinds if kind for form in kind.forms]
