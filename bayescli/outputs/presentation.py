"""One report in each of its forms: the formats, its pictures and a whole document."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TextIO

from bayescli import __version__
from bayescli.errors import UsageError
from bayescli.figures import Figure
from bayescli.inputs.sources import Sources
from bayescli.options.catalog import name_of
from bayescli.options.common import Command
from bayescli.options.spelling import whole_command_line
from bayescli.outputs.cells import in_full
from bayescli.outputs.machine import as_csv, as_json
from bayescli.phrases import listed, quoted
from bayescli.report import Report, Rows

if TYPE_CHECKING:
    from bayescli.outputs.document import Document

NO_MATPLOTLIB = 'needs Matplotlib. In bayescli\'s source folder, run: pip install ".[plot]".'
_MOST_DOUBTS = 12


def _asked(value: Any) -> str:
    """An input as it is echoed under the title."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={_asked(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        nested = any(isinstance(item, list | tuple | dict) for item in value)
        return ("; " if nested else ", ").join(map(_asked, value))
    return f"{value:.10g}" if isinstance(value, float) else in_full(value)


class Presentation:
    """Each renderer is imported when it is first used, since most calls need only one."""

    def __init__(self, report: Report, options: Command, sources: Sources) -> None:
        self.report, self.options, self.sources = report, options, sources
        self.steps = report.steps() if options.explain else []
        self.asked = {key: _asked(item) for key, item in report.inputs.items() if item is not None}
        self.further_notes: list[str] = []

    def notes(self) -> list[str]:
        """Those so far: a streamed table adds to them as it is written."""
        return list(dict.fromkeys([*self.sources.notes, *self.report.notes, *self.further_notes]))

    def doubts(self) -> list[str]:
        """The first few, of all the groups."""
        sentences = (doubt.sentence for answer in self.report.answers for doubt in answer.doubts)
        return list(dict.fromkeys(sentences))[:_MOST_DOUBTS]

    def remarks(self) -> list[str]:
        """The notes and then the doubts, so that a program has one place to look for warnings."""
        return [*self.notes(), *self.doubts()]

    def rows(self, name: str | None) -> Rows:
        """A table by name, the flat values as `values`, or else the main table."""
        report = self.report
        name = name or report.main_table
        if name is None or (name == "values" and report.values):
            return Rows.of_records([report.values])
        if name not in report.tables:
            names = listed([*report.tables, "values"] if report.values else report.tables, "or")
            raise UsageError(f"--table: the result has no table {quoted(name)}. Use {names}.")
        return report.tables[name]

    def rendered(self, format: str, stream: TextIO | None = None) -> Iterable[str]:
        """In one of the formats. A table is styled and sized for `stream`."""
        report, options = self.report, self.options
        if format == "json":
            return as_json(report, name_of(options), self.steps, self.remarks)
        if format in ("csv", "tsv"):
            delimiter = "," if format == "csv" else "\t"
            return as_csv(self.rows(options.table), delimiter, not options.no_escape)
        if format == "markdown":
            from bayescli.outputs.markdown import as_markdown

            return as_markdown(report, self.asked, self.steps, options.digits)
        from bayescli.outputs.terminal import as_table

        return as_table(report, self.asked, self.steps, options.digits, stream)

    @cached_property
    def figures(self) -> list[Figure]:
        """Those that the options choose."""
        from bayescli.outputs.figure_choice import chosen_figures

        shown, others = chosen_figures(self.report.figures(), self.options)
        if others and (self.options.plot or self.options.plot_file):
            self.further_notes.append(f"--figure also draws {listed([*others, 'all'], 'or')}.")
        return shown

    def picture(self, figures: Sequence[Figure], extension: str) -> bytes:
        """The figures in one file."""
        from bayescli.outputs import canvas

        content, note = canvas.picture(figures, extension, self.options.size)
        self.further_notes += filter(None, [note])
        return content

    def document(self, picture_format: str, failed_checks: Sequence[str] = ()) -> Document:
        """The whole analysis, for a reader who has no terminal."""
        from bayescli.outputs.document import Document, methods

        pictures = []
        if find_spec("matplotlib"):
            pictures = [(f.title, self.picture([f], picture_format)) for f in self.figures]
        else:
            self.further_notes.append(f"The report has no pictures: drawing {NO_MATPLOTLIB}")
        checksums = {f"SHA-256 of {name}": sum for name, sum in self.sources.checksums().items()}
        return Document(
            report=self.report,
            asked=self.asked,
            digits=self.options.digits,
            notes=self.notes(),
            steps=self.steps,
            pictures=pictures,
            failed_checks=failed_checks,
            methods=methods(self.report, getattr(self.options, "accept", ())),
            command=whole_command_line(self.options),
            provenance={"version": f"bayescli {__version__}", **checksums},
        )

    def view(self) -> Document:
        """The part of that which a notebook shows: it has the call, and `plot()` the pictures."""
        from bayescli.outputs.document import Document

        return Document(self.report, self.asked, self.options.digits, self.notes(), self.steps)
