"""Questions to a fitted model. Each is a function of `Fitted`, whatever its family or engine."""

from collections.abc import Sequence
from dataclasses import replace

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.questions.answers import Answer, Rope, robustness
from bayescli.commands.common.models.questions.coefficients import (
    multiplied_by_ratios,
    with_coefficient_questions,
)
from bayescli.commands.common.models.questions.derived import asked_expressions, derived_answer
from bayescli.commands.common.models.questions.effects import asked_effects, effects_answer
from bayescli.commands.common.models.questions.predictive_check import with_predictive_check
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table
from bayescli.options.models import FitCommand
from bayescli.report import Report, Rows


def refuse_unanswerable(
    frame: Frame, table: Table, names: Sequence[str], options: FitCommand
) -> None:
    """Raise before a long fit what the questions would raise after it."""
    asked_effects(frame, table, options)
    asked_expressions(options.derive, names)
    if options.ratios:
        multiplied_by_ratios(frame)


def _with_answers(report: Report, answers: list[Answer], fitted: Fitted, rope: Rope) -> Report:
    """What was asked for takes the coefficients' place in the sentence, plots and --robustness."""
    tables = {name: Rows.of(own) for answer in answers for name, own in answer.tables.items()}
    prior_only = [fitted.remark] if fitted.inputs.get("prior_only") else []
    return replace(
        report,
        values=report.values | {key: x for answer in answers for key, x in answer.values.items()},
        labels=report.labels | {"until": "the time up to which means are taken"},
        tables=report.tables | tables,
        meaning=" ".join([*(answer.sentence for answer in answers), *prior_only]),
        notes=report.notes + [note for answer in answers for note in answer.notes],
        steps=lambda: [*report.steps(), *(step for answer in answers for step in answer.steps)],
        figures=lambda: (
            [figure for answer in answers for figure in answer.figures()] or report.figures()
        ),
        robustness=lambda: robustness(answers, fitted, rope),
    )


def with_questions(report: Report, fitted: Fitted, options: FitCommand) -> Report:
    """Add the answers to all that the options ask."""
    answers = [effects_answer(fitted, options)] if options.effect else []
    answers += [derived_answer(fitted, options)] if options.derive else []
    if answers:
        report = _with_answers(report, answers, fitted, options.rope)
    report = with_coefficient_questions(report, fitted, options)
    if options.predictive_check:
        report = with_predictive_check(report, fitted, options, keep_figures=bool(answers))
    return replace(report, inputs=report.inputs | options.questions)
