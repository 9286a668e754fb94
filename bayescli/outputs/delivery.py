"""Sends a report where the options say: to the screen, to files, or through `--check`."""

import json
import os
import re
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any, TextIO

from bayescli.errors import UsageError
from bayescli.options.catalog import name_of
from bayescli.options.common import FORMATS, Command
from bayescli.outputs.cells import in_full
from bayescli.outputs.checks import Check, Gate
from bayescli.outputs.files import Content, write_files
from bayescli.outputs.guard import STANDARD_OUTPUT, Guard
from bayescli.outputs.machine import as_csv, as_json
from bayescli.outputs.paths import look_up
from bayescli.outputs.streams import aside, emit, show, tell
from bayescli.phrases import listed, quoted
from bayescli.report import Report, Rows, plain

_FORMAT_OF = {name: name for name in FORMATS} | {"md": "markdown", "tab": "tsv"}
_PICTURES = ("png", "svg", "pdf")
# Extensions that promise a format which is not written. A bare value is at home in the second set.
_UNWRITABLE = re.compile(
    "doc[xm]?|xls[xmb]?|pptx?|od[tsp]|rtf|pages|numbers|ipynb|html|jsonl|parquet|feather|arrow|avro"
    "|sav|dta|rds|rda|rdata|mat|np[yz]|pkl|h5|db|sqlite3?|gz|bz2|xz|zst|zip|7z|tar"
    "|png|svg|pdf|jpe?g|gif|webp|tiff?|bmp|e?ps"
)
_ONLY_FOR_VALUES = re.compile("tex|latex|typ|rst|adoc|org|htm|xml|ya?ml|toml|ndjson")
# The options of any command that name a file to write.
_OUTPUTS = {
    "output": "-o",
    "plot_file": "--plot-file",
    "save": "--save",
    "draws_file": "--draws-file",
}


def _extension(path: str | None) -> str:
    return os.path.splitext(path or "")[1][1:].lower()


def _promises_another_format(options: Command) -> bool:
    extension = _extension(options.output)
    whole_result = not options.get
    return bool(
        _UNWRITABLE.fullmatch(extension) or (whole_result and _ONLY_FOR_VALUES.fullmatch(extension))
    )


def _asked(value: Any) -> str:
    """An input as it is echoed under the title."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={_asked(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        nested = any(isinstance(item, list | tuple | dict) for item in value)
        return ("; " if nested else ", ").join(map(_asked, value))
    return f"{value:.10g}" if isinstance(value, float) else in_full(value)


def _bare(value: Any) -> str:
    """A value as `--get` prints it."""
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=lambda v: v.tolist())
    return in_full(value, "null")


class Delivery:
    """The output options of one call. They are checked before the work starts."""

    def __init__(self, options: Command) -> None:
        self.command, self.options = name_of(options), options
        self.checks = [Check(text) for text in options.check]
        self.stated_format = options.format or _FORMAT_OF.get(_extension(options.output))
        self.format = self.stated_format or ("csv" if options.table else options.default_format)
        if not self.stated_format and _promises_another_format(options):
            raise UsageError(
                f"-o cannot write {options.output}. Use .json, .csv, .tsv, .md (which pandoc "
                "converts to Word or LaTeX) or .txt, or --plot-file for a picture."
            )
        if self.format not in ("csv", "tsv"):
            options.forbid("table", when=f"with the format {self.format}, which has every table")
        if options.plot_file and _extension(options.plot_file) not in _PICTURES:
            raise UsageError(f"--plot-file {options.plot_file} must end in .png, .svg or .pdf.")
        if options.plot_file and not find_spec("matplotlib"):
            raise UsageError(
                "--plot-file needs Matplotlib. In bayescli's source folder, run: "
                'pip install ".[plot]". --plot draws in the terminal without it.'
            )
        self.guard = Guard(state=("--prior", "-o") if self.format == "json" else None)
        self._named = {flag: getattr(options, name, None) for name, flag in _OUTPUTS.items()}
        if not options.output or (options.get and self.stated_format):
            self._named[STANDARD_OUTPUT] = "-"
        for flag, path in self._named.items():
            if path:
                self.guard.writing(path, flag)

    def _refuse_losses(self, report: Report) -> None:
        for path in report.files.keys() - self._named.values():
            self.guard.writing(path, "the output")
        if self.guard.updates_state and not isinstance(plain(report.values.get("posterior")), str):
            raise UsageError(
                f"-o {self.options.output} is in use as --prior, and this result has no "
                "`posterior` to take its place. Write to another file."
            )

    def deliver(self, report: Report, reading_notes: list[str]) -> int:
        """Write everything, or no file at all if a check is false. Return the exit code."""
        options = self.options
        self._note_lists = (reading_notes, report.notes, *(check.notes for check in self.checks))
        self._steps = report.steps() if options.explain else []
        self._refuse_losses(report)
        gate = Gate.of(self.checks, report)
        got = [f"{_bare(one.value)}\n" for path in options.get for one in look_up(report, path)]
        self._main_rows(report)

        to_file = bool(options.output) and gate.is_open
        if gate.is_open:
            write_files(self._files(report, got))
        for_a_person = self.format == "table" and not got and not to_file
        if for_a_person:
            show(self._rendered(report, sys.stdout))
        elif got and (self.stated_format or not to_file):
            emit(got)
        elif not to_file:
            emit(self._rendered(report, sys.stdout))
        self._working(
            report, for_a_person, steps_shown=not got and self.format not in ("csv", "tsv")
        )

        for note in () if options.quiet else self._notes():
            tell("Note", note)
        if not (options.quiet or gate.undecided or for_a_person):
            for doubt in dict.fromkeys(d.sentence for r in report.answers[:12] for d in r.doubts):
                tell("Doubt", doubt)
        for failure in gate.failures:
            tell("Check failed", failure)
        for cause in gate.undecided:
            tell("Check undecided", cause)
        return gate.exit_code

    def _notes(self) -> list[str]:
        return list(dict.fromkeys(note for notes in self._note_lists for note in notes))

    def _main_rows(self, report: Report) -> Rows:
        name = self.options.table or report.main_table
        if name is None or (name == "values" and report.values):
            return Rows.of_records([report.values])
        if name not in report.tables:
            names = listed([*report.tables, "values"] if report.values else report.tables, "or")
            raise UsageError(f"--table: the result has no table {quoted(name)}. Use {names}.")
        return report.tables[name]

    def _rendered(self, report: Report, stream: TextIO | None) -> Iterable[str]:
        if self.format == "json":
            return as_json(report, self.command, self._steps, self._notes)
        if self.format in ("csv", "tsv"):
            delimiter = "," if self.format == "csv" else "\t"
            return as_csv(self._main_rows(report), delimiter, not self.options.no_escape)
        asked = {key: _asked(value) for key, value in report.inputs.items() if value is not None}
        if self.format == "markdown":
            from bayescli.outputs.markdown import as_markdown

            return as_markdown(report, asked, self._steps, self.options.digits)
        from bayescli.outputs.terminal import as_table

        return as_table(report, asked, self._steps, self.options.digits, stream)

    def _files(self, report: Report, got: list[str]) -> dict[str, Content]:
        options = self.options
        files: dict[str, Content] = {
            path: as_csv(content, ",", not options.no_escape)
            if isinstance(content, Rows)
            else [content()]
            for path, content in report.files.items()
        }
        if (path := self._named["--save"]) and report.saved:
            files[path] = [report.saved()]
        if (path := self._named["--draws-file"]) and report.draws:
            files[path] = as_csv(report.draws(), ",", not options.no_escape)
        if options.plot_file:
            from bayescli.outputs.pictures import picture

            files[options.plot_file] = [picture(report.figures(), _extension(options.plot_file))]
        if options.output:
            bare = got and not self.stated_format
            files[options.output] = got if bare else self._rendered(report, None)
        return files

    def _working(self, report: Report, for_a_person: bool, steps_shown: bool) -> None:
        """Steps and sketches go to standard error wherever they would spoil a program's input."""
        if self._steps and not steps_shown:
            for place, step in enumerate(self._steps, 1):
                tell(f"Step {place}", step)
        if self.options.plot:
            from bayescli.outputs.sketches import sketch

            if for_a_person:
                show([sketch(report.figures(), sys.stdout)])
            else:
                aside(sketch(report.figures(), sys.stderr))
