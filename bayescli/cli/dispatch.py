"""Finds the command that the first words name."""

import shutil
from difflib import get_close_matches

import typer

from bayescli import __version__
from bayescli.cli import runner
from bayescli.cli.help import command_help, group_help
from bayescli.cli.parsing import HelpRequested, parse
from bayescli.errors import UsageError
from bayescli.options.catalog import COMMANDS, PROGRAM, children
from bayescli.options.common import Command
from bayescli.outputs.streams import show
from bayescli.phrases import listed, quoted


def _width() -> int:
    return max(50, min(shutil.get_terminal_size().columns, 100))


def _unknown(group: str, word: str) -> UsageError:
    # A word such as `t-test` is also looked for inside the groups.
    near = [name for name in COMMANDS if word in name.split()]
    near = near or [f"{group} {w}".strip() for w in get_close_matches(word, children(group), 2)]
    remedy = f"Use {listed(children(group), 'or')}." if group else f"See `{PROGRAM} --help`."
    if near:
        remedy = f"Did you mean {listed((f'`{PROGRAM} {name}`' for name in near), 'or')}?"
    kind = "option before the command" if word.startswith("-") else "command"
    return UsageError(f"No such {kind}: {quoted(word)}. {remedy}")


def _run(name: str, words: list[str]) -> int:
    entry = COMMANDS[name]
    try:
        options = parse(entry.options(), words)
    except HelpRequested:
        show([command_help(name, _width())])
        return 0
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        raise UsageError(f"{message}. See `{PROGRAM} {name} --help`.") from error
    if isinstance(options, Command):
        return runner.run(options)
    # The one command that is not an analysis prints the command line's own description.
    from bayescli.cli.completions import script

    show([script(vars(options)["shell"])])
    return 0


def dispatch(words: list[str]) -> int:
    """Run a command line, and return its exit code."""
    if words[:1] == ["--version"]:
        show([f"{PROGRAM} {__version__}\n"])
        return 0
    name = ""
    while name not in COMMANDS:
        if words[:1] in (["--help"], ["-h"]) or not (words or name):
            show([group_help(name, _width())])
            return 0
        if not words:
            raise UsageError(f"`{PROGRAM} {name}` needs one of: {listed(children(name), 'or')}.")
        word, *words = words
        if word not in children(name):
            raise _unknown(name, word)
        name = f"{name} {word}".strip()
    return _run(name, words)
