"""The report that all Bayes factors have in common, and how they move with the prior's width."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayescli.commands.common.hypotheses import exponentials
from bayescli.commands.common.other_priors import other_priors, under_priors
from bayescli.commands.common.summaries import interval_name
from bayescli.core.evidence.counts import FixedShares, Null
from bayescli.core.evidence.verdict import grade, interpretation, log_p_null
from bayescli.core.numerics.shortest import Marginal
from bayescli.errors import NoAnswerError, UsageError
from bayescli.figures import Bars, Chart, Figure, Series
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactor
from bayescli.phrases import between, from_log, listed, number, percent, quoted
from bayescli.report import Cell, Columns, Doubt, Exp, Report, Robustness, Rows

_FACTORS = 2 ** np.linspace(-2, 2, 33)
_LONGEST_NAME = 60
_LABELS = {
    "bf10": "for the alternative, against the null",
    "bf01": "for the null, against the alternative",
    "log_bf10": "natural log",
    "p_null": "posterior probability of the null",
    "p_value": "classical, for comparison",
    "evidence_null": "probability of the data under the null",
    "evidence_alternative": "and under the alternative",
}


@dataclass(frozen=True)
class ScalablePrior:
    """A prior with one setting, which goes as its width to the `power`."""

    template: str
    value: float
    power: float

    def __str__(self) -> str:
        return self.template.format(number(self.value))

    def widened(self, factor: float) -> "ScalablePrior":
        """The same prior, `factor` times as wide."""
        return replace(self, value=self.value * factor**self.power)


def in_full(prior: object) -> str:
    """A prior as it is written, with spaces in a long mixture at which the line can wrap."""
    text = str(prior)
    return text if len(text) <= _LONGEST_NAME else text.replace(")+", ") + ")


def short_name(prior: object) -> str:
    """A prior as it is written, unless it is a mixture that would fill several lines."""
    text = str(prior)
    parts = text.split("+")  # distributions write no plus in an exponent
    short = len(text) <= _LONGEST_NAME or len(parts) == 1
    return text if short else f"{parts[0]}+..."


def shares_in_words(shares: Null) -> str:
    """`shares of 0.5 and 0.5`, or `shares from dirichlet(1,1)`."""
    if isinstance(shares, FixedShares):
        return f"shares of {listed(map(number, shares.shares), most=8)}"
    return f"shares from {short_name(shares)}"


def _or_nan(log_bf: Callable[[Any], float], prior: Any) -> float:
    try:
        return log_bf(prior)
    except NoAnswerError:
        return math.nan


def width_curve(prior: Any, log_bf: Callable[[Any], float], every: int = 1) -> dict[str, Any]:
    """The log Bayes factor from a quarter of the prior's width to four times it."""
    factors = _FACTORS[::every]
    logs = [_or_nan(log_bf, prior.widened(factor)) for factor in factors.tolist()]
    return {"width": factors, "log_bf10": np.array(logs)}


def width_chart(prior: Any, log_bf: Callable[[Any], float]) -> Chart:
    """The curve, with the prior in use marked on it."""
    widths, logs = width_curve(prior, log_bf).values()
    heights = logs / math.log(10)
    series = [
        Series("as given", [1.0], heights[widths == 1], "points"),
        Series("Bayes factor", widths, heights),
    ]
    if np.nanmin(np.abs(heights)) < 2:
        series.append(Series("no evidence", widths[[0, -1]], [0.0, 0.0], "guide"))
    title = "The Bayes factor over the prior's width"
    return Chart(title, "width, relative to the prior in use", "log10 of bf10", series)


def under_other_priors(
    prior: Any,
    references: Mapping[str, Any],
    answer: Callable[[Any], tuple[Mapping[str, Cell], str]],
    chart: Chart,
) -> Robustness:
    """The values and conclusion under each prior that gives a finite Bayes factor."""
    found = under_priors(other_priors(prior, references), answer).cases
    return Robustness([replace(case, prior=short_name(case.prior)) for case in found], [chart])


@dataclass(kw_only=True)
class HypothesisPair:
    """Two hypotheses about some data. A prior is anything with `widened` and a written form."""

    title: str
    data: dict[str, Any]
    null: str  # a clause: `the chance is 0.5`
    alternative: str
    subject: str = ""  # how both clauses start, if they do alike
    prior: Any
    log_bf: Callable[[Any], float]  # under any prior
    references: Mapping[str, Any]  # other priors to try, the default first
    vague: bool = False  # whether the prior is much wider than the default
    steps: Callable[[], list[str]]  # up to the Bayes factor itself
    figures: Callable[[float], list[Figure]] = lambda log_bf: []
    values: dict[str, Cell] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class ObservedEffect(NamedTuple):
    """A t statistic or a correlation, and the `quantity` that it is about."""

    statistic: Any
    inputs: dict[str, Any]
    doubts: Sequence[Doubt] = ()
    quantity: str = "the effect"
    difference: float | None = None  # the observed quantity, if the rows are known


def two_columns(typed: tuple[str, str], sources: Sources) -> tuple[str, str]:
    """The table's own names for `--columns X,Y`."""
    first, second = (sources.table().column(name, "--columns") for name in typed)
    if first == second:
        raise UsageError(f"--columns names {quoted(first)} twice. Name two different columns.")
    return first, second


# A log Bayes factor in each of Jeffreys' grades.
EVERY_GRADE = (-5, -3, -2, -1, 0, 1, 2, 3, 5)


def factor_columns(log_bf10: ArrayLike, prior_odds: float) -> Columns:
    """The values that every Bayes factor has, for many at once."""
    logs = np.atleast_1d(log_bf10)
    return {
        "bf10": exponentials(logs),
        "bf01": exponentials(-logs),
        "log_bf10": logs,
        "p_null": exponentials(log_p_null(logs, prior_odds)),
        "interpretation": interpretation(logs).tolist(),
    }


def _conclusion(log_bf: float) -> str:
    if abs(grade(log_bf)) < 2:
        return "the evidence is weak"
    return f"the evidence favours the {'alternative' if log_bf > 0 else 'null'}"


def _meaning(comparison: HypothesisPair, log_bf: float) -> str:
    claims = [f"if {comparison.null}", f"if {comparison.alternative}"]
    if not grade(log_bf):
        return f"The data are as probable {claims[0]} as {claims[1]}: no evidence either way."
    favoured, other = claims[::-1] if log_bf > 0 else claims
    if comparison.subject:
        other = other.replace(comparison.subject, "it", 1)
    return (
        f"The data are {from_log(abs(log_bf), 3)} times as probable {favoured} as {other}: "
        f"{interpretation(log_bf)}."
    )


def _last_steps(log_bf: float, prior_odds: float) -> list[str]:
    p_null = np.exp(log_p_null(log_bf, prior_odds))
    return [
        f"Bayes factor: the alternative's evidence over the null's is bf10 = {from_log(log_bf)}. "
        f"Some books quote its inverse, bf01 = {from_log(-log_bf)}.",
        f"Posterior: prior odds of {number(prior_odds)} times bf10 give odds of "
        f"{from_log(log_bf + math.log(prior_odds))} for the alternative, so the null has a "
        f"probability of {percent(p_null)}. A p-value is not this: it is the chance of data at "
        "least as extreme if the null is true.",
        "Conclusion: on Jeffreys' scale (weak up to 3, moderate to 10, strong to 100, then "
        f"decisive) this is {interpretation(log_bf)}.",
    ]


def _vague_notes(comparison: HypothesisPair, log_bf: float) -> list[str]:
    if not comparison.vague or grade(log_bf) == 4:
        return []
    default = next(iter(comparison.references.values()))
    usual = comparison.log_bf(default)
    if usual - log_bf < math.log(3):
        return []
    return [
        f"The prior is so vague that it drives this Bayes factor towards the null: bf10 is "
        f"{from_log(log_bf, 3)}, but {from_log(usual, 3)} under {default}. Use a prior that "
        "says what you expect, and see --robustness."
    ]


def _robustness(comparison: HypothesisPair, prior_odds: float) -> Robustness:
    def answer(prior: Any) -> tuple[dict[str, Cell], str]:
        log_bf = comparison.log_bf(prior)
        columns = factor_columns(log_bf, prior_odds)
        return {key: columns[key][0] for key in ("bf10", "log_bf10", "p_null")}, _conclusion(log_bf)

    chart = width_chart(comparison.prior, comparison.log_bf)
    return under_other_priors(comparison.prior, comparison.references, answer, chart)


def factor_report(comparison: HypothesisPair, options: BayesFactor) -> Report:
    """Weigh the two hypotheses, and describe the result."""
    log_bf, odds = comparison.log_bf(comparison.prior), options.prior_odds
    values = {key: cells[0] for key, cells in factor_columns(log_bf, odds).items()}
    tables = dict(comparison.tables)
    if options.robustness:
        curve = width_curve(comparison.prior, comparison.log_bf, every=4)
        tables["widths"] = Rows.of(curve | {"bf10": [Exp(log) for log in curve["log_bf10"]]})
    chances = np.exp([log_p_null(log_bf, odds), log_p_null(-log_bf, 1 / odds)])
    bars = Bars("After the data", "posterior probability", ["null", "alternative"], chances)
    return Report(
        title=comparison.title,
        inputs={**comparison.data, "prior": in_full(comparison.prior), "prior_odds": odds},
        values=values | comparison.values,
        labels=_LABELS | comparison.labels,
        choices={"interpretation": interpretation(EVERY_GRADE).tolist()},
        tables=tables,
        meaning=_meaning(comparison, log_bf),
        notes=_vague_notes(comparison, log_bf) + comparison.notes,
        steps=lambda: [*comparison.steps(), *_last_steps(log_bf, odds)],
        figures=lambda: [*comparison.figures(log_bf), bars],
        robustness=lambda: _robustness(comparison, odds),
    )


def with_effect(report: Report, name: str, effect: Marginal | None, options: BayesFactor) -> Report:
    """Add how large the effect is if there is one, which the Bayes factor does not say."""
    keys = ("effect_median", "effect_lower", "effect_upper")
    if effect is None:
        note = f"The posterior of the {name} is too extreme to give its median and interval."
        values = report.values | dict.fromkeys(keys)
        return replace(report, values=values, notes=[*report.notes, note])
    median, ends = effect.median, effect.interval(options.level, options.interval)
    step = (
        f"Size: the prior on both sides of 0, times the likelihood, gives the {name} a posterior "
        f"median of {number(median)} and its {interval_name(options)} {between(*ends)}. That "
        "leaves the null out, so it can exclude 0 while the Bayes factor is undecided."
    )
    return replace(
        report,
        values=report.values | dict(zip(keys, (median, *ends), strict=True)),
        labels=report.labels
        | {"effect_median": f"true {name}, if not 0", "effect_lower": interval_name(options)},
        meaning=f"{report.meaning} If the {name} is not 0, it is about {number(median, 3)}, and "
        f"{between(*ends)} with {percent(options.level, 6)} probability.",
        steps=lambda: [*report.steps()[:-1], step, report.steps()[-1]],
    )
