"""Questions to a fitted model. Each is a function of `Fitted`, whatever its family or engine."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from bayescli.commands.common.models import derived, effects
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.predictive_check import add_predictive_check
from bayescli.commands.common.models.scales import log_of_base, scale_of
from bayescli.commands.common.models.summaries import (
    MOST_STATED,
    Summary,
    robustness,
    rope_sentence,
    slopes,
    stacked,
    summary,
    taken,
    with_interval,
)
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import UsageError
from bayescli.figures import Figure
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table
from bayescli.options.models import FitCommand
from bayescli.phrases import listed
from bayescli.report import Cells, Exp, Report, Rows

_RATIOS = {"ratio": "median", "ratio_lower": "lower", "ratio_upper": "upper"}


def _multiplied_by_ratios(frame: Frame) -> tuple[str, float]:
    """What a ratio multiplies, if anything is known to be, and the log of its base."""
    family, response = frame.family, frame.design.model.response.expression
    if family.multiplied:
        return family.multiplied, 1.0
    if family.support.discrete:
        raise UsageError(
            f"--ratios: exp() of a {family.name} coefficient is no ratio of anything. Use a family "
            "with log odds, or --effect COL for a ratio of probabilities."
        )
    if base := log_of_base(response):
        return "median", base
    return "", 1.0


def _main_effects(frame: Frame) -> set[str]:
    """The coefficients that are the whole effect of a step in their column, or from a reference."""
    design = frame.design
    uses = Counter(frame.curves_by)
    for side in frame.sides:
        expressions = [v.expression for term in side.design.model.terms for v in term] + side.curves
        uses.update(column for expression in expressions for column in expression.columns)
    found: set[str] = set()
    for (variable, *partners), term in zip(design.model.terms, design.terms, strict=True):
        steps = len(design.levels[variable.expression.word]) - 1 if variable.kind == "factor" else 1
        once = all(uses[column] == 1 for column in variable.expression.columns)
        if once and not partners and len(term.columns) == steps:
            found.update(design.column_names[place] for place in term.columns)
    return found


def refuse_unanswerable(
    frame: Frame, table: Table, names: Sequence[str], options: FitCommand
) -> None:
    """Raise before a long fit what the questions would raise after it."""
    asked, scale = effects.asked_effects(frame, table, options), scale_of(frame)
    tables = (effects.combinations_of(e, scale, effects.needs_prefixes(asked)) for e in asked)
    derived.asked_expressions(options.derive, names, tables)
    if options.ratios:
        _multiplied_by_ratios(frame)


def _ratio_sentences(frame: Frame, columns: Summary, options: FitCommand) -> list[str]:
    """For all the coefficients that are a whole effect, if they are few."""
    multiplied, base = _multiplied_by_ratios(frame)
    rows = taken(columns, np.isin(columns["term"], [*_main_effects(frame)]))
    logs = base * np.column_stack([rows[key] for key in _RATIOS.values()])
    if not (multiplied and 0 < len(logs) <= MOST_STATED and logs.max() < math.log(1e300)):
        return []
    clauses = (
        f"for {'' if term.endswith(']') else 'one more unit of '}{term} is "
        f"{with_interval(np.exp(each), options)}"
        for term, each in zip(rows["term"], logs, strict=True)
    )
    return [f"The ratio of the {multiplied} {listed(clauses)}."]


def _add_to_coefficients(report: Report, fitted: Fitted, options: FitCommand) -> None:
    """--ratios, and --rope without --effect. The sentences follow the best posterior."""
    rope = None if options.effect else options.rope
    if not (options.ratios or rope):
        return
    shown, best = (summary(p.names, p.marginals, options) for p in (fitted.posterior, fitted.best))
    rows, sentences = report.tables["coefficients"], [report.meaning]
    added: dict[str, Cells] = {}
    if options.ratios:
        multiplied, base = _multiplied_by_ratios(fitted.frame)
        added |= {
            name: [Exp(base * x) for x in shown[key].tolist()] for name, key in _RATIOS.items()
        }
        sentences += [] if options.effect else _ratio_sentences(fitted.frame, best, options)
        if not multiplied:
            report.notes.append(
                f"The ratios mean something only if {fitted.frame.design.response_name} is itself "
                "a natural logarithm. If not, fit its log(), or see the ratios of --effect COL."
            )
    if rope is not None:
        added["p_rope"] = shown["p_rope"]
        if len(best["term"]) and not options.derive:
            sentences.append(rope_sentence(slopes(best), rope))
    [columns] = rows.chunks()
    rows = Rows.of(columns := {**columns, **added}, rows.shown)
    if options.ratios:  # both intervals seldom fit, and this is the one that was asked for
        brief = {key: cells for key, cells in columns.items() if key not in ("lower", "upper")}
        rows = replace(rows, for_people=Rows.of(brief, rows.shown))
    report.tables["coefficients"], report.meaning = rows, " ".join(sentences)


def _add_quantities(report: Report, fitted: Fitted, options: FitCommand) -> None:
    """What was asked for takes the coefficients' place in the sentence, plots and --robustness."""
    estimates = effects.estimated(fitted, options, report.notes) if options.effect else []
    parts = [effects.add_effects(report, estimates)] if estimates else []
    quantities = derived.derived_quantities(fitted, fitted.best, estimates, options)
    parts += [derived.add_derived(report, quantities, fitted, options)] if quantities else []
    sentences, steps, draws = zip(*parts, strict=True)
    usual_steps, usual_figures = report.steps, report.figures

    def figures() -> list[Figure]:
        from bayescli.commands.common.models.figures import effect_figures

        first = effect_figures(estimates)
        first[1:1] = derived.derived_figures(quantities, options)
        titles = {figure.title for figure in first}
        return [*first, *(figure for figure in usual_figures() if figure.title not in titles)]

    def under(posterior: RegressionPosterior) -> Summary:
        others = [replace(found, posterior=posterior) for found in estimates]
        more = derived.derived_quantities(fitted, posterior, others, options)
        return stacked([e.headline for e in others] + [d.summary for d in more])

    headline = stacked([e.headline for e in estimates] + [d.summary for d in quantities])
    keys = ("lower", "upper", "p_positive", "p_rope") if len(headline["term"]) == 1 else ()
    if min(draws) < np.inf and fitted.posterior.chains is None:
        report.inputs |= {"draws": min(draws), "seed": options.seed}
        report.effective_draws = min(draws)
    report.meaning = " ".join(chain(*sentences, [fitted.remark] if fitted.prior_only else []))
    report.steps, report.figures = lambda: [*usual_steps(), *chain(*steps)], figures
    report.robustness = lambda: robustness(fitted, headline, under, keys=keys, rope=options.rope)


def add_answers(report: Report, fitted: Fitted, options: FitCommand) -> None:
    """To all that the options ask."""
    if options.effect or options.derive:
        _add_quantities(report, fitted, options)
    _add_to_coefficients(report, fitted, options)
    if options.predictive_check:
        add_predictive_check(report, fitted, options)
    report.inputs |= options.questions
