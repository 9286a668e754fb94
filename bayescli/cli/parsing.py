"""The words of a command line into an options object.

Typer splits the words. Its conversions are not used: they accept `nan`, refuse `1e6`, and
import Pydantic, which would add a fifth to the time of a one-liner.
"""

import inspect
import os
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from bayescli.cli.help import ordered_specs
from bayescli.errors import UsageError
from bayescli.options.base import Options, Spec, flag
from bayescli.options.spelling import from_texts
from bayescli.phrases import listed, quoted

_PATHS = ("FILE", "MODEL", "CSV", "FASTA")


class HelpRequested(Exception):  # noqa: N818 - a request, not an error
    """The words include --help."""


def _split(specs: dict[str, tuple[Spec, Any]], words: list[str]) -> dict[str, Any]:
    """Raw text by field name, with the positional words under `words`."""
    annotations: dict[str, Any] = {
        "words": Annotated[list[str], typer.Argument()],
        "help": Annotated[bool, typer.Option("--help", "-h")],
    }
    for name, (spec, _) in specs.items():
        if spec.kind != "argument":
            kind = bool if spec.kind == "switch" else list[str]
            annotations[name] = Annotated[kind, typer.Option(flag(name), *spec.short.split())]

    def declared(**_: Any) -> None: ...

    declared.__annotations__ = annotations
    parameters = [
        inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in annotations
    ]
    declared.__dict__["__signature__"] = inspect.Signature(parameters)
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(add_help_option=False)(declared)
    command = typer.main.get_command(app)
    return command.make_parser(typer.Context(command)).parse_args(list(words))[0]


def _assign(specs: dict[str, tuple[Spec, Any]], words: list[str]) -> dict[str, list[str]]:
    """Share the positional words out over the arguments, in order. A FILE may precede formulas."""
    assigned: dict[str, list[str]] = {}
    formula_last = words[1:] and "~" in words[-1] and not os.path.exists(words[-1])
    if formula_last and "file" in specs and (words[0] == "-" or os.path.isfile(words[0])):
        words.append(words.pop(0))
    for name, (spec, _) in specs.items():
        while spec.kind == "argument" and words and (spec.repeatable or name not in assigned):
            place = len(assigned.get(name, ()))
            # Only the last word can be the FILE.
            if spec.accepts and len(words) == 1 and not spec.accepts(words[0], place):
                break
            assigned.setdefault(name, []).append(words.pop(0))
    if words:
        raise UsageError(
            f"{listed(map(quoted, words))} was not expected. Put quotes around a value with "
            "spaces, and give only one FILE."
        )
    return assigned


def _refuse_pictures(words: Sequence[str]) -> None:
    """After `--plot`, a picture's name would be taken for the table to read."""
    for word in words:
        if word.lower().endswith((".png", ".svg", ".pdf")):
            raise UsageError(
                f"--plot draws in the terminal. To save {quoted(word)}, put --plot-file before it."
            )


def _as_utf8(word: str) -> str:
    """Undo what an ASCII locale does to a name or a label on the command line."""
    return os.fsencode(word).decode(errors="replace") if not word.isprintable() else word


def parse(options: type[Options], words: list[str]) -> Options:
    """Check and convert the words that follow a command's name."""
    specs = ordered_specs(options)
    raw = _split(specs, words)
    if raw.pop("help", False):
        raise HelpRequested
    if "plot" in raw:
        _refuse_pictures(raw["words"] or ())
    raw |= _assign(specs, list(raw.pop("words") or ()))
    typed = {name: () if specs[name][0].kind == "switch" else texts for name, texts in raw.items()}
    for name in (name for name in typed if specs[name][0].metavar not in _PATHS):
        typed[name] = list(map(_as_utf8, typed[name]))
    return from_texts(options, typed)
