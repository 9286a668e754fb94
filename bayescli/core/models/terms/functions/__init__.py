"""The terms that a formula writes as functions. A new kind is a file here, and nothing else.

A file's name is the function's, with the number of columns that it is given, if any: `gp_2.py`
holds `gp(x,y)`. Each is imported only when a formula uses it.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayescli.core.models.terms.base import FormulaTerm

_FILES = [module.name for module in iter_modules(__path__)]
FUNCTIONS = tuple(dict.fromkeys(file.partition("_")[0] for file in _FILES))


def _kind_in(file: str) -> "type[FormulaTerm]":
    module = import_module(f"{__name__}.{file}")
    classes = (each for each in vars(module).values() if isinstance(each, type))
    return next(c for c in classes if c.__module__ == module.__name__ and hasattr(c, "forms"))


def term_kind(function: str, columns: int) -> "type[FormulaTerm] | None":
    """The class behind a call like `gp(x)`, if there is one."""
    file = f"{function}_{columns}" if columns else function
    return _kind_in(file) if file in _FILES else None


def usage(function: str) -> list[str]:
    """The ways to write a function."""
    kinds = (_kind_in(file) for file in _FILES if file.partition("_")[0] == function)
    return [form for kind in kinds for form in kind.forms]
