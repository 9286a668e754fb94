"""The words and remedies of the doubts that residuals raise, for every command that has some."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.checks.evidence import Misfit, Projection
from bayescli.core.checks.repeats import count_dispersion
from bayescli.core.checks.residuals import Patterns, patterns
from bayescli.core.checks.shape import outliers, waits_misfit
from bayescli.core.checks.spread import UnequalSpread, pooled_variance_misleads
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.tables import Table
from bayescli.phrases import listed, number
from bayescli.report import Changes, Doubt

OTHER_PRIORS = (
    *("prior", "prior_sd", "prior_mean", "prior_cov", "lambda_", "hyper", "g", "sigma"),
    "no_standardize",
)


def in_formula(column: str) -> str:
    """With backticks, if the name is odd."""
    return Expression("column", word=column).written(quoting=True)


@dataclass(frozen=True)
class Refit:
    """The call of `regress` that fits the model in doubt, from which each remedy departs."""

    formula: str
    changes: Changes = field(default_factory=dict)
    command: str = "regress"

    @classmethod
    def plain(cls, formula: str, family: str = "gaussian") -> "Refit":
        """Under the default prior of `regress`, in place of one that is for fixed columns alone."""
        chosen = None if family == "gaussian" else family
        return cls(
            formula,
            {**dict.fromkeys(OTHER_PRIORS), "family": chosen, "chains": None, "draws": None},
        )

    def adding(self, terms: str) -> "Refit":
        """With more terms for the mean."""
        first, *others = (part.strip() for part in self.formula.split(";"))
        first += "" if "~" in first else " ~ ."
        return replace(self, formula="; ".join([f"{first} + {terms}", *others]))

    def modelling(self, parameter: str, terms: str) -> "Refit":
        """With a further formula."""
        whole = self.formula + ("" if "~" in self.formula else " ~ .")
        return replace(self, formula=f"{whole}; {parameter} ~ {terms}")

    def replacing(self, pattern: str, text: str) -> "Refit":
        """With the first match of a regular expression in the formula changed."""
        return replace(self, formula=re.sub(pattern, lambda _: text, self.formula, count=1))

    def setting(self, **changes: str | Sequence[str] | None) -> "Refit":
        """With other options."""
        return replace(self, changes={**self.changes, **changes})

    def doubt(self, check: str, message: str) -> Doubt:
        """One whose remedy is this call."""
        return Doubt(
            check, message, {**self.changes, "formula": self.formula}, command=self.command
        )


def serial_finding(misfit: Misfit) -> str:
    """What the check saw, as a clause."""
    return (
        f"Each row's error follows the one before, with a correlation of {number(misfit.size, 2)}"
    )


def spread_finding(spread: UnequalSpread) -> str:
    """What the check saw, as a clause."""
    return f"Some rows are {number(spread.ratio, 2)} times as noisy as others"


def serial_doubt(misfit: Misfit, remedy: Refit) -> Doubt:
    """For a model that takes rows to be independent."""
    return remedy.doubt("serial", f"{serial_finding(misfit)}, so the certainty is overstated.")


def spread_doubt(spread: UnequalSpread, remedy: Refit) -> Doubt:
    """For a model with one variance."""
    return remedy.doubt(
        "spread", f"{spread_finding(spread)}, but the model has one spread for all."
    )


def curve_doubt(found: Patterns, columns: Sequence[str], refit: Refit) -> Doubt:
    """The remedy is a polynomial if one will do, and else gp()."""
    assert found.bend is not None
    column = columns[found.bend.column or 0]
    x = in_formula(column)
    powers = [f"I({x}^{power})" for power in range(2, (found.degree or 0) + 1)]
    message = f"The response bends along {column} in a way that the model misses."
    return refit.adding(" + ".join(powers) or f"gp({x})").doubt("curve", message)


def prior_doubt(pull: Misfit, name: str, remedy: Refit) -> Doubt:
    """For a prior that the user did not choose."""
    sds = number(pull.size, 2)
    return remedy.doubt("prior", f"The default prior pulls {name} by about {sds} of its sd.")


def outlier_doubts(
    fit: Projection, response: Array | None, rows: Indices, refit: Refit
) -> list[Doubt]:
    """For a normal model. `rows` are the table's numbers, and `response` is a plain column."""
    if not (far := sorted(set(rows[outliers(fit)].tolist()))):
        return []
    logs = None if response is None or response.min() <= 0 else np.log(response)
    skewed = logs is not None and not len(outliers(replace(fit, response=logs)))
    subject = f"Rows {listed(far)} lie" if len(far) > 1 else f"Row {far[0]} lies"
    message = (
        f"{subject} so far out as to double the noise's sd, which normal noise would not do. "
        "Look for a recording error."
    )
    return [refit.setting(family="lognormal" if skewed else "student").doubt("shape", message)]


def _serial_in_column(table: Table, rows: CheckedRows, values: Array) -> Misfit | None:
    """Of counts, waits or outcomes that have one rate."""
    return patterns(Projection.about_mean(values), [], rows.orders(table, values)).serial


def autocorrelation_doubts(
    table: Table, rows: CheckedRows, column: str, positive: str
) -> list[Doubt]:
    """For one proportion. The remedy is a Markov chain, whose long-run proportion is `p`."""
    if not (misfit := _serial_in_column(table, rows, rows.batch.numbers[column])):
        return []
    p, memory = (name + "_" * table.has(name) for name in ("p", "memory"))
    outcome = f'{in_formula(column)} == "{positive}"'
    text = (
        f"{p} ~ beta(1, 1); {memory} ~ beta(1, 1); "
        f"({outcome}) ~ bernoulli({p} + {memory} * (lag({outcome}, 1) - {p}))"
    )
    message = f"{serial_finding(misfit)}, so the certainty is overstated."
    return [Doubt("serial", message, {"text": text}, command="model")]


def rate_doubts(table: Table, rows: CheckedRows, column: str, are_waits: bool) -> list[Doubt]:
    """For one rate. Waits that are more regular than it allows leave its interval wide enough."""
    values = rows.batch.numbers[column]
    refit = Refit.plain(f"{in_formula(column)} ~ 1")
    refit = refit.setting(derive=f"rate={'1/' * are_waits}Intercept")
    if misfit := _serial_in_column(table, rows, values):
        return [serial_doubt(misfit, refit)]
    if not (misfit := waits_misfit(values) if are_waits else None):
        return []
    times = number(misfit.size, 2)
    message = f"The waits vary {times} times as much as they would at one steady rate."
    return [refit.doubt("shape", message)]


def dispersion_doubts(
    successes: Array, trials: Array, codes: Indices, column: str, group: str
) -> list[Doubt]:
    """For adding up the rows that share a name in `group`. `column` holds the successes."""
    dispersion = count_dispersion(successes, trials, codes)
    if not dispersion.matters:
        return []
    message = (
        f"Rows with the same name vary {number(dispersion.inflation, 2)} times as much as "
        "independent trials would, so adding them up overstates the certainty."
    )
    refit = Refit.plain(f"{in_formula(column)} ~ (1|{in_formula(group)})", "beta-binomial")
    return [refit.setting(effect=group).doubt("dispersion", message)]


def normal_doubts(
    table: Table,
    rows: CheckedRows,
    response: Array,
    refit: Refit,
    columns: Array | None = None,
    numbers: Mapping[str, Array] | None = None,
) -> list[Doubt]:
    """For a command whose model is a normal response about a constant and some `columns`.

    A plain `regress` repairs serial errors and unequal spread, and so is their remedy.
    """
    fit, numbers = Projection.about_mean(response, columns), numbers or {}
    fitted = fit.response - fit.residuals
    found = patterns(
        fit, [*numbers.values()], rows.orders(table, response, numbers.values()), fitted.std()
    )
    doubts = [curve_doubt(found, [*numbers], refit)] if found.bend else []
    doubts += [serial_doubt(found.serial, refit)] if found.serial else []
    spread = None if columns is None else found.spread(fitted)
    if spread and pooled_variance_misleads(fit, spread):
        doubts.append(spread_doubt(spread, refit))
    return doubts or outlier_doubts(fit, response, rows.batch.rows, refit)
