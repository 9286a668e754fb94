"""`--ratios`, and `--rope` where it is about the coefficients."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.questions.answers import (
    Summary,
    rope_sentence,
    summary,
    with_interval,
)
from bayescli.commands.common.models.questions.scales import log_of_base
from bayescli.core.arrays import Indices
from bayescli.errors import UsageError
from bayescli.inputs.formulas.frame import Frame
from bayescli.options.models import FitCommand
from bayescli.report import Cells, Exp, Report, Rows

_RATIOS = {"ratio": "median", "ratio_lower": "lower", "ratio_upper": "upper"}
_MOST_NAMED = 3


def multiplied_by_ratios(frame: Frame) -> tuple[str, float]:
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


def _stand_alone(frame: Frame) -> set[str]:
    """The coefficients that are the whole effect of a step in their column, or from a reference."""
    design = frame.design
    expressions = [v.expression for term in design.model.terms for v in term] + [*frame.curves]
    uses = Counter(column for expression in expressions for column in expression.columns)
    found: set[str] = set()
    for (variable, *partners), term in zip(design.model.terms, design.terms, strict=True):
        steps = len(design.levels[variable.expression.word]) - 1 if variable.kind == "factor" else 1
        once = all(uses[column] == 1 for column in variable.expression.columns)
        if once and not partners and len(term.columns) == steps:
            found.update(design.column_names[place] for place in term.columns)
    return found


def _slopes(columns: Summary) -> Indices:
    """From the clearest, or a lone intercept."""
    with np.errstate(all="ignore"):
        clarity = np.nan_to_num(abs(columns["median"]) / (columns["upper"] - columns["lower"]))
    places = np.argsort(-clarity, kind="stable")
    slopes = places[columns["term"][places] != "Intercept"]
    return slopes if len(slopes) else places


def with_coefficient_questions(report: Report, fitted: Fitted, options: FitCommand) -> Report:
    """The further columns follow those of the table, and the sentences the best posterior."""
    rope = None if options.effect else options.rope
    if not (options.ratios or rope):
        return report
    shown, trusted = (
        summary(p.names, p.marginals, options) for p in (fitted.posterior, fitted.best)
    )
    rows, places = report.tables["coefficients"], _slopes(trusted)
    added: dict[str, Cells] = {}
    sentences, notes = [report.meaning], [*report.notes]
    if options.ratios:
        multiplied, base = multiplied_by_ratios(fitted.frame)
        added |= {
            name: [Exp(base * x) for x in shown[key].tolist()] for name, key in _RATIOS.items()
        }
        if not multiplied:
            notes.append(
                f"The ratios mean something only if {fitted.frame.design.response_name} is itself "
                "a natural logarithm. If not, fit its log(), or see the ratios of --effect COL."
            )
        elif len(plain := places[np.isin(trusted["term"][places], [*_stand_alone(fitted.frame)])]):
            term = trusted["term"][plain[0]]
            logs = [base * trusted[key][plain[0]] for key in _RATIOS.values()]
            if not options.effect and max(logs) < math.log(1e300):
                factor = with_interval(np.exp(logs), options)
                unit = "" if term.endswith("]") else "one more unit of "
                sentences.append(f"The ratio of the {multiplied} for {unit}{term} is {factor}.")
    if rope is not None:
        added["p_rope"] = shown["p_rope"]
        if len(places) and not options.derive:
            places = np.sort(places[:_MOST_NAMED])
            sentences.append(
                rope_sentence([*trusted["term"][places]], trusted["p_rope"][places], rope)
            )
    [columns] = rows.chunks()
    tables = report.tables | {"coefficients": Rows.of({**columns, **added}, rows.shown)}
    return replace(report, tables=tables, meaning=" ".join(sentences), notes=notes)
