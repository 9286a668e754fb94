"""Sends a report where the options say: to the screen, to files, or through `--check`."""

import json
import os
import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from bayescli.errors import UsageError
from bayescli.inputs.sources import Sources
from bayescli.options.common import FORMATS, Command
from bayescli.outputs.cells import in_full
from bayescli.outputs.checks import Check, Gate
from bayescli.outputs.files import Content, write_files
from bayescli.outputs.guard import STANDARD_OUTPUT, Guard
from bayescli.outputs.machine import as_csv
from bayescli.outputs.paths import look_up
from bayescli.outputs.presentation import NO_MATPLOTLIB, Presentation
from bayescli.outputs.streams import emit, show, show_on_stderr, tell
from bayescli.report import Report, plain

_FORMAT_OF = {name: name for name in FORMATS} | {"md": "markdown", "tab": "tsv"}
_REPORTS = ("html", "htm", "md")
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
    "report": "--report",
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


def _bare(value: Any) -> str:
    """A value as `--get` prints it."""
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=lambda v: v.tolist())
    return in_full(value, "null")


def _refuse_unfit_pictures(options: Command, prints: bool) -> None:
    if options.plot_file and _extension(options.plot_file) not in _PICTURES:
        raise UsageError(f"--plot-file {options.plot_file} must end in .png, .svg or .pdf.")
    if options.plot_file and not find_spec("matplotlib"):
        raise UsageError(f"--plot-file {NO_MATPLOTLIB} --plot draws in the terminal without it.")
    if options.report and _extension(options.report) not in _REPORTS:
        raise UsageError(f"--report {options.report} must end in .html or .md.")
    if prints and not (options.plot_file or options.report):
        unused = ("size",) if options.plot else ("figure", *options.finishing)
        options.forbid(*unused, when="without --plot-file or --report")


class Delivery:
    """The output options of one call. They are checked before the work starts."""

    def __init__(self, options: Command, prints: bool = True) -> None:
        self.options = options
        self.checks = [Check(text) for text in options.check]
        self.stated_format = options.format or _FORMAT_OF.get(_extension(options.output))
        self.format = self.stated_format or ("csv" if options.table else options.default_format)
        if not self.stated_format and _promises_another_format(options):
            raise UsageError(
                f"-o cannot write {options.output}. Use .json, .csv, .tsv, .md (which pandoc "
                "converts to Word or LaTeX) or .txt. --report writes .html, and --plot-file "
                "a picture."
            )
        if self.format not in ("csv", "tsv"):
            options.forbid("table", when=f"with the format {self.format}, which has every table")
        _refuse_unfit_pictures(options, prints)
        self.guard = Guard(state=("--prior", "-o") if self.format == "json" else None)
        self._named = {flag: getattr(options, name, None) for name, flag in _OUTPUTS.items()}
        if prints and (not options.output or (options.get and self.stated_format)):
            self._named[STANDARD_OUTPUT] = "-"
        for flag, path in self._named.items():
            if path:
                self.guard.writing(path, flag)

    def _refuse_losses(self, report: Report) -> None:
        if self.guard.updates_state and not isinstance(plain(report.values.get("posterior")), str):
            raise UsageError(
                f"-o {self.options.output} is in use as --prior, and this result has no "
                "`posterior` to take its place. Write to another file."
            )

    def write(self, shown: Presentation) -> Gate:
        """Make the checks, and write the files: if one does not pass, only those for people."""
        self._refuse_losses(shown.report)
        gate = Gate.of(self.checks, shown.report)
        shown.further_notes += (note for check in self.checks for note in check.notes)
        found = (one for path in self.options.get for one in look_up(shown.report, path))
        self._got = [f"{_bare(one.value)}\n" for one in found]
        shown.rows(self.options.table)
        write_files(self._for_people(shown, gate) | (self._results(shown) if gate.is_open else {}))
        return gate

    def deliver(self, report: Report, sources: Sources) -> int:
        """Write and print everything. Return the exit code."""
        options, shown = self.options, Presentation(report, self.options, sources)
        figures = shown.figures if options.plot else []
        gate, got = self.write(shown), self._got
        to_file = bool(options.output) and gate.is_open
        for_a_person = self.format == "table" and not options.get and not to_file
        if for_a_person:
            show(shown.rendered(self.format, sys.stdout))
        elif options.get and (self.stated_format or not to_file):
            emit(got)
        elif not to_file:
            emit(shown.rendered(self.format, sys.stdout))

        # Steps and plots go to standard error wherever they would spoil a program's input.
        for place, step in enumerate(
            shown.steps if options.get or self.format in ("csv", "tsv") else (), 1
        ):
            tell(f"Step {place}", step)
        if figures:
            from bayescli.outputs.text_plots import text_plots

            if for_a_person:
                show([text_plots(figures, sys.stdout)])
            else:
                show_on_stderr(text_plots(figures, sys.stderr))
        for kind, message in self._messages(shown, gate, concluded=for_a_person):
            tell(kind, message)
        return gate.exit_code

    def _messages(
        self, shown: Presentation, gate: Gate, concluded: bool
    ) -> Iterator[tuple[str, str]]:
        if not self.options.quiet:
            yield from (("Note", note) for note in shown.notes())
        if not (self.options.quiet or concluded or gate.undecided):
            yield from (("Doubt", doubt) for doubt in shown.doubts())
        yield from (("Check failed", failure) for failure in gate.failures)
        yield from (("Check undecided", cause) for cause in gate.undecided)

    def _for_people(self, shown: Presentation, gate: Gate) -> dict[str, Content]:
        options, failed = self.options, [*gate.failures, *gate.undecided]
        files: dict[str, Content] = {}
        if options.plot_file:
            files[options.plot_file] = [shown.picture(shown.figures, _extension(options.plot_file))]
        if options.report and _extension(options.report) == "md":
            from bayescli.outputs.markdown import markdown_report

            files[options.report] = markdown_report(shown.document("png", failed))
        elif options.report:
            from bayescli.outputs.html import as_html

            files[options.report] = [as_html(shown.document("svg", failed), whole_page=True)]
        return files

    def _results(self, shown: Presentation) -> dict[str, Content]:
        options, report = self.options, shown.report
        files: dict[str, Content] = {}
        if (path := self._named["--save"]) and report.saved:
            files[path] = [report.saved()]
        if (path := self._named["--draws-file"]) and report.draws:
            files[path] = as_csv(report.draws(), ",", not options.no_escape)
        if options.output:
            bare = options.get and not self.stated_format
            files[options.output] = self._got if bare else shown.rendered(self.format)
        return files
