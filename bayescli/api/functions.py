"""A function for each command, with a signature and a docstring from its options."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any

from bayescli.api.calls import Result, call
from bayescli.api.keywords import fields_of, takes_table
from bayescli.options.base import REQUIRED, Options, Spec
from bayescli.options.catalog import COMMANDS

_KEYWORD, _EITHER = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD


def _annotation(spec: Spec, declared: str) -> str:
    """The Python values that an option takes, besides the text one would type."""
    if spec.kind == "switch":
        return "bool"
    if takes_table(spec):
        return "Data | None"
    if spec.metavar in ("FILE", "CSV", "FASTA", "MODEL"):
        return "Path | Result | None" if spec.kind == "argument" else "Path | None"
    if re.fullmatch(r"(int|float)( \| None)?", declared):
        return "float | str | None"
    return "str | None" if spec.choices and not spec.repeatable else "Value | None"


def signature_of(declared: type[Options]) -> inspect.Signature:
    """A command's arguments may go by position, and then `data`. None leaves an option out."""
    parameters = []
    for keyword, name in fields_of(declared).items():
        spec, default = declared.specs()[name]
        kind = declared.__dataclass_fields__[name].type
        annotation = _annotation(spec, inspect.formatannotation(kind))
        default = False if spec.kind == "switch" else default if default is REQUIRED else None
        parameters.append(
            inspect.Parameter(
                keyword,
                _EITHER if spec.kind == "argument" else _KEYWORD,
                default=inspect.Parameter.empty if default is REQUIRED else default,
                annotation=annotation.removesuffix(" | None" if default is REQUIRED else ""),
            )
        )
    return inspect.Signature(parameters, return_annotation="Result")


def _docstring(declared: type[Options]) -> str:
    summary, examples, *details = inspect.cleandoc(declared.__doc__ or "").split("\n\n")
    lines = []
    for keyword, name in fields_of(declared).items():
        spec, default = declared.specs()[name]
        text = (
            "A path, a Polars or pandas frame, or a dict of columns."
            if name == "file"
            else spec.help
        )
        text += f" One of {', '.join(spec.choices)}." if spec.choices else ""
        text += " One, or a list." if spec.repeatable else ""
        text += (
            f" Default: {default}." if default and isinstance(default, str | float | int) else ""
        )
        lines.append(
            textwrap.fill(
                f"{keyword}: {text}", 88, initial_indent="    ", subsequent_indent=" " * 8
            )
        )
    prose = "\n\n".join([summary, *details, "Args:\n" + "\n".join(lines)])
    prose = re.sub(r"--([a-z][a-z-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`", prose)
    return f"{prose}\n\nOn the command line:\n{examples}\n"


def function_of(command: str) -> Callable[..., Result]:
    """The function that runs `command`."""
    declared = COMMANDS[command].options()
    signature = signature_of(declared)

    def function(*arguments: Any, **keywords: Any) -> Result:
        by_position = signature.bind_partial(*arguments).arguments
        if twice := by_position.keys() & keywords.keys():
            raise TypeError(f"{min(twice)} is given twice. Keep one value.")
        return call(command, by_position | keywords)

    function.__name__ = function.__qualname__ = COMMANDS[command].function_name
    function.__module__, function.__doc__ = "bayescli", _docstring(declared)
    function.__dict__["__signature__"] = signature
    return function
