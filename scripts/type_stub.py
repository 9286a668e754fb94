"""The text of `bayescli/__init__.pyi`: the signatures of the functions that are made on demand."""

import inspect
from collections.abc import Iterable, Iterator

from bayescli.api.functions import signature_of
from bayescli.options.catalog import COMMANDS
from bayescli.options.common import Command, TableCommand

_HEAD = """# Written by `make docs`, from each command's options.
from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack

from bayescli import errors as errors
from bayescli.api.calls import Result as Result
from bayescli.core.distributions import Distribution

__version__: str

class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...

Path: TypeAlias = str | PathLike[str]
Data: TypeAlias = Path | _Frame | Mapping[str, Any]
Value: TypeAlias = str | float | date | Distribution | Result | Iterable[Any]
"""
_SHARED = {"_Shared": Command, "_SharedAndReading": TableCommand}


def _keywords(declared: type[Command]) -> dict[str, inspect.Parameter]:
    parameters = signature_of(declared).parameters.values()
    return {p.name: p for p in parameters if p.kind == p.KEYWORD_ONLY}


def _lines(parameters: Iterable[inspect.Parameter]) -> Iterator[str]:
    for p in parameters:
        yield f"{p.name}: {p.annotation}{'' if p.default is p.empty else ' = ...'}"


def _function(name: str, declared: type[Command]) -> str:
    shared = "_SharedAndReading" if issubclass(declared, TableCommand) else "_Shared"
    keywords, common = _keywords(declared), _keywords(_SHARED[shared])
    arguments = (p for n, p in signature_of(declared).parameters.items() if n not in keywords)
    own = list(_lines(p for n, p in keywords.items() if n not in common))
    parts = [*_lines(arguments), *(["*", *own] if own else []), f"**shared: Unpack[{shared}]"]
    summary = (declared.__doc__ or "").partition("\n")[0]
    return f'def {name}({", ".join(parts)}) -> Result:\n    """{summary}"""\n'


def type_stub() -> str:
    """With the keywords that all commands share once."""
    parts = [_HEAD]
    for name, declared in _SHARED.items():
        fields = "".join(f"    {p.name}: {p.annotation}\n" for p in _keywords(declared).values())
        parts.append(f"class {name}(TypedDict, total=False):\n{fields}")
    for entry in COMMANDS.values():
        if issubclass(declared := entry.options(), Command):
            parts.append(_function(entry.function_name, declared))
    return "\n".join(parts)
