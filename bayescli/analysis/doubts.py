"""What the checks of a fit do to its result: `trusted`, the table `doubts`, and the conclusion."""

from dataclasses import replace
from functools import partial

from bayescli.options.common import Checked, Command
from bayescli.options.spelling import command_line
from bayescli.report import Doubt, Report, Rows

_COLUMNS = ("check", "repaired", "message", "remedy")


def _spelled(doubt: Doubt, options: Command) -> Doubt:
    if doubt.remedy is None and doubt.command is None:
        return doubt
    return replace(doubt, remedy_line=command_line(options, doubt.remedy or {}, doubt.command))


def _saved_with_doubts(report: Report) -> str:
    """They then stand against its predictions too."""
    from bayescli.inputs.saved_models.fields import with_entry

    assert report.saved
    doubts = {doubt.check: doubt.message for doubt in report.standing_doubts}
    return with_entry(report.saved(), "doubts", doubts)


def with_doubts(report: Report, options: Command) -> Report:
    """Drop the doubts that the user accepts. Any that stands takes the conclusion's place."""
    accepts = options.accepts if isinstance(options, Checked) else lambda _: False
    doubts = [_spelled(doubt, options) for doubt in report.doubts if not accepts(doubt.check)]
    report = replace(report, doubts=doubts)
    if report.standing_doubts:
        report = replace(report, saved=report.saved and partial(_saved_with_doubts, report))
        sentences = ["No conclusion can be drawn.", *(d.sentence for d in report.standing_doubts)]
    else:
        sentences = [report.meaning, *(doubt.message for doubt in doubts)]
    return replace(report, meaning=" ".join(sentences))


def with_verdict(report: Report, options: Command) -> Report:
    """Add the key and the table, after all others."""
    if not (isinstance(options, Checked) or report.doubts):
        return report
    cells = [(d.check, d.repaired, d.message, d.remedy_line or None) for d in report.doubts]
    columns = {name: [row[place] for row in cells] for place, name in enumerate(_COLUMNS)}
    return replace(
        report,
        values=report.values | {"trusted": not report.standing_doubts},
        # People read the doubts in the conclusion.
        tables=report.tables | {"doubts": Rows.of(columns, shown=0)},
    )
