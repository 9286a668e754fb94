"""`--diagnostics` and `--predictive-check` for a written model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayescli.commands.common import replicates as words
from bayescli.commands.common.diagnostics import with_diagnostics
from bayescli.core.checks.row_totals import CheckedPart
from bayescli.core.language.held_out import replicated, row_checks
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.models.replicates import (
    ReplicatedStatistic,
    misfits,
)
from bayescli.errors import InputError, UsageError
from bayescli.inputs.language.binding import BoundModel
from bayescli.options.model import ModelCommand
from bayescli.phrases import counted
from bayescli.report import Doubt, Report


def _with_diagnostics(report: Report, bound: BoundModel, posterior: WrittenPosterior) -> Report:
    """Of the table's rows; or without one, of the typed values, which are numbered in turn."""
    places = {seen: scope.rows for seen, scope in bound.scopes.items()}
    if not places:
        ends = np.cumsum([0, *(len(seen.values) for seen in bound.responses)])
        places = dict(zip(bound.responses, map(np.arange, ends, ends[1:]), strict=True))
    if not places:
        raise UsageError("--diagnostics leaves out each row in turn, but the model observes none.")
    table = next((scope.table_rows for scope in bound.scopes.values()), None)

    def parts() -> Iterator[CheckedPart]:
        for rows, checks, weights in row_checks(posterior, places):
            yield CheckedPart(rows + 1 if table is None else table[rows], checks, weights)

    counts = [seen.count for seen in places]
    return with_diagnostics(report, parts, sum(counts) if table is None else max(counts))


def _with_replicates(
    report: Report, bound: BoundModel, posterior: WrittenPosterior, options: ModelCommand
) -> Report:
    """With several responses, a statistic is named like `mean(y)`."""
    if not bound.responses:
        raise UsageError("--predictive-check needs observed values to replicate, but has none.")
    checks: dict[str, ReplicatedStatistic] = {}
    failed, charts, notes = [], [], []
    for seen in bound.responses:
        statement = bound.observed[seen]
        name = seen.name if statement.left.columns else f"statement {statement.source.number}"
        suffix = f"({name})" if bound.responses[1:] else ""
        statistics = replicated(posterior, seen, options.seed)
        checks |= {key + suffix: check for key, check in statistics.checks().items()}
        failed += [key + suffix for key in misfits(statistics.checks())]
        charts.append((statistics.shown, name, "fit", not seen.law.is_whole))
        notes += words.sample_notes(name, statistics.n, seen.count)
    sentence = (
        f"Data drawn from the model have a {words.statistic_names(checks)} like the real ones."
    )
    doubts = []
    if failed:
        sentence = f"The model cannot reproduce the data's {words.statistic_names(failed)}."
        notes.append(words.differences(checks, failed, options.level))
        is_known = any(d.check not in ("sampling", "serial", "curve") for d in report.doubts)
        advice = "Try another distribution, and compare loo by --diagnostics."
        doubts = [] if is_known else [Doubt("shape", f"{sentence} {advice}")]
    step = (
        f"Predictive check: each of {counted(statistics.count, 'draw')} from the fit gives every "
        f"observed value a replicate. {words.p_greater_words(checks)}"
    )
    return replace(
        report,
        tables=report.tables | {"checks": words.checks_table(checks, options.level)},
        meaning=f"{report.meaning} {sentence}",
        doubts=[*report.doubts, *doubts],
        notes=[*report.notes, *notes],
        steps=lambda: [*report.steps(), step],
        figures=lambda: [*(words.replicates_chart(*each) for each in charts), *report.figures()],
    )


def with_questions(
    report: Report, bound: BoundModel, posterior: WrittenPosterior, options: ModelCommand
) -> Report:
    """Add whichever of the two was asked for."""
    try:
        if options.diagnostics:
            report = _with_diagnostics(report, bound, posterior)
        if options.predictive_check:
            report = _with_replicates(report, bound, posterior, options)
    except UsageError:
        raise
    except InputError as error:
        raise InputError(
            f"The rows cannot be checked: {error}. Keep it in range by the priors."
        ) from error
    return report
