"""Between options and the text that one types: converting it, and spelling a whole command."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from bayescli.errors import InputError, UsageError
from bayescli.inputs.numbers import is_number
from bayescli.options.base import REQUIRED, Options, Spec, flag
from bayescli.options.catalog import COMMANDS, PROGRAM, name_of
from bayescli.options.common import PICTURES, RESULT, WORKING
from bayescli.report import Changes

Declared = TypeVar("Declared", bound=Options)

_PART_OF_THE_ANALYSIS = ("level", "interval", "seed", "accept")


def _convert(label: str, spec: Spec, texts: Sequence[str]) -> Any:
    if len(set(texts)) > 1 and not spec.repeatable:
        raise UsageError(f"{label} is given more than once. Keep one value.")
    try:
        values = tuple(map(spec.parse, texts))
    except InputError as error:
        raise UsageError(f"{label}: {error}") from error
    return values if spec.repeatable else values[0]


def from_texts(declared: type[Declared], typed: Mapping[str, Sequence[str]]) -> Declared:
    """Check and convert the texts that were given for each field. A switch has none."""
    values: dict[str, Any] = {}
    columns: dict[str, str] = {}
    for name, (spec, default) in declared.specs().items():
        label = spec.metavar if spec.kind == "argument" else flag(name)
        if name not in typed:
            if default is REQUIRED:
                raise UsageError(f"{label} is missing. {spec.help} --help has an example.")
        elif spec.kind == "switch":
            values[name] = True
        elif spec.from_column and not is_number(typed[name][-1]):
            columns[name] = typed[name][-1]
        else:
            values[name] = _convert(label, spec, typed[name])
    return declared(**values, typed=typed, amount_columns=columns)


def _is_carried(name: str, spec: Spec) -> bool:
    """A suggested command repeats the analysis, and not what was done with its result."""
    if spec.section in (RESULT, WORKING, PICTURES):
        return name in _PART_OF_THE_ANALYSIS
    return name not in ("save", "draws_file")


def _spelled(command: str, typed: dict[str, Sequence[str]]) -> str:
    specs = COMMANDS[command].options().specs()
    arguments = [n for n, (spec, _) in specs.items() if spec.kind == "argument" and n in typed]
    words = [text for name in sorted(arguments, key="file".__eq__) for text in typed.pop(name)]
    for name, texts in typed.items():
        words += [word for text in texts for word in (flag(name), text)] or [flag(name)]
    return shlex.join([PROGRAM, *command.split(), *words])


def whole_command_line(options: Options) -> str:
    """The command as it was typed, in a standard order."""
    return _spelled(name_of(options), dict(options.typed))


def command_line(options: Options, changes: Changes, command: str | None = None) -> str:
    """The command that was typed with some `changes`, or another `command` on the same input."""
    command = command or name_of(options)
    specs = COMMANDS[command].options().specs()
    typed = {n: t for n, t in options.typed.items() if n in specs and _is_carried(n, specs[n][0])}
    for name, change in changes.items():
        if change is None or change is False:
            typed.pop(name, None)
        else:
            typed[name] = [] if change is True else [change] if isinstance(change, str) else change
    return _spelled(command, typed)
