"""Help pages, as plain text that leads with an example."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from bayescli.options.base import REQUIRED, Options, Spec, flag
from bayescli.options.catalog import ABOUT, COMMANDS, GROUPS, PROGRAM, children
from bayescli.options.common import PICTURES, RESULT, WORKING
from bayescli.options.reading import READING

_SHARED_SECTIONS = [READING, WORKING, PICTURES, RESULT]
_TERM_WIDTH = 24


def _paragraphs(docstring: str | None) -> list[str]:
    return inspect.cleandoc(docstring or "").split("\n\n")


def summary(name: str) -> str:
    """The one-line description of a command or a group."""
    return GROUPS.get(name) or _paragraphs(COMMANDS[name].options().__doc__)[0]


def examples(name: str) -> list[str]:
    """The shell lines in a command's help. An indented line continues the one above."""
    block = textwrap.dedent(_paragraphs(COMMANDS[name].options().__doc__)[1])
    return re.split(r"\n(?! )", block)


def _section(title: str, rows: Iterable[tuple[str, str]], width: int, indent: int) -> str:
    lines = [f"{title}:"]
    for term, text in rows:
        start = f"  {term}  ".ljust(indent)
        if len(start) > indent:
            lines.append(start.rstrip())
            start = " " * indent
        lines.append(
            textwrap.fill(text, width, initial_indent=start, subsequent_indent=" " * indent)
        )
    return "\n".join(lines)


def _row(name: str, spec: Spec, default: Any) -> tuple[str, str]:
    term = f"{spec.metavar}.." if spec.repeatable else spec.metavar
    if spec.kind != "argument":
        term = ", ".join([*spec.short.split(), f"{flag(name)} {spec.metavar}".rstrip()])
    remarks = ["Repeatable."] if spec.repeatable and spec.kind == "option" else []
    if default is REQUIRED and spec.kind == "option":
        remarks.append("Required.")
    elif default and isinstance(default, str | int | float) and "left out" not in spec.help:
        remarks.append(f"Default: {format(default, 'g' if isinstance(default, float) else '')}.")
    return term, " ".join([spec.help, *remarks])


def ordered_specs(options: type[Options]) -> dict[str, tuple[Spec, Any]]:
    """The command's fields, with FILE after the other arguments."""
    return dict(sorted(options.specs().items(), key=lambda item: item[0] == "file"))


def _own_first(options: type[Options]) -> dict[str, tuple[Spec, Any]]:
    """What must be typed, the options that give the data, the command's own, then the rest."""
    specs = ordered_specs(options)
    groups = [[n for n in inspect.get_annotations(cls) if n in specs] for cls in options.__mro__]
    groups.sort(key=lambda names: not any(specs[name][0].from_column for name in names))
    arguments = [name for name in specs if specs[name][0].kind == "argument"]
    required = [name for name in specs if specs[name][1] is REQUIRED]
    return {name: specs[name] for names in (arguments, required, *groups) for name in names}


def _option_sections(options: type[Options], titles: Iterable[str], width: int) -> Iterator[str]:
    specs = _own_first(options)
    for title in titles:
        if rows := [_row(name, *specs[name]) for name in specs if specs[name][0].section == title]:
            yield _section(title, rows, width, _TERM_WIDTH)


def usage(name: str) -> str:
    """The command with its arguments."""
    words = [f"{PROGRAM} {name} [OPTIONS]"]
    for field, (spec, default) in _own_first(COMMANDS[name].options()).items():
        if spec.kind == "argument":
            term = _row(field, spec, default)[0]
            words.append(term if default is REQUIRED else f"[{term}]")
    return " ".join(words)


def option_rows(name: str) -> list[tuple[str, str]]:
    """How each of a command's options is typed, and what it does."""
    specs = _own_first(COMMANDS[name].options())
    return [_row(field, *specs[field]) for field in specs]


def command_help(name: str, width: int = 80) -> str:
    """The page for one command."""
    options = COMMANDS[name].options()
    specs = _own_first(options)
    headline, example_block, *details = _paragraphs(options.__doc__)
    parts = [headline, "Examples:\n" + textwrap.indent(textwrap.dedent(example_block), "  ")]
    parts += [*(textwrap.fill(paragraph, width) for paragraph in details), f"Usage: {usage(name)}"]
    sections = dict.fromkeys(
        ["Arguments", "Options", *(spec.section for spec, _ in specs.values())]
    )
    specific = [section for section in sections if section not in _SHARED_SECTIONS]
    parts += _option_sections(options, specific + _SHARED_SECTIONS, width)
    return "\n\n".join(parts) + "\n"


def group_help(group: str, width: int = 80) -> str:
    """The page for a group of commands, or for the whole program if `group` is ''."""
    words = children(group)
    if group:
        firsts = "\n".join(examples(f"{group} {word}")[0] for word in list(words)[:2])
        parts = [GROUPS[group], "Examples:\n" + textwrap.indent(firsts, "  ")]
        parts.append(f"Usage: {PROGRAM} {group} COMMAND [OPTIONS]")
    else:
        parts = [ABOUT, f"Usage: {PROGRAM} COMMAND [OPTIONS] | --help | --version"]
    subjects = []
    for subject in dict.fromkeys(words.values()):
        rows = [(w, summary(f"{group} {w}".strip())) for w in words if words[w] == subject]
        subjects.append(_section("Commands" if group else subject, rows, width, 21))
    return "\n\n".join([*parts, "\n".join(subjects)]) + "\n"
