"""`bayescli frequentist proportion`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.hypotheses import exponentials, vertical_line
from bayescli.commands.common.observations import binomial_counts
from bayescli.commands.frequentist._shared import (
    classical_meaning,
    confidence_name,
    contrast_step,
    refuse_hdi,
)
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Binomial
from bayescli.core.frequentist import binomial_log_p_value, clopper_pearson
from bayescli.core.sides import tail_area
from bayescli.errors import InputError
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.sources import Sources
from bayescli.options.frequentist import FrequentistProportion
from bayescli.phrases import between, number, percent
from bayescli.report import Columns, Report, bounds_of

_COUNTED = {
    "two-sided": "every count that is no more probable than {0} (some books double one tail)",
    "greater": "{0} and every greater count",
    "less": "{0} and every smaller count",
}


def _columns(data: Binomial, options: FrequentistProportion) -> Columns:
    if not data.trials.all():
        raise InputError("A test needs at least one trial. Give more data.")
    k, n, side = data.successes, data.trials, options.alternative
    lower, upper = clopper_pearson(k, n, options.level, side)
    p_value = exponentials(binomial_log_p_value(k, n, options.null, side))
    return {"estimate": data.mle, "lower": lower, "upper": upper, "p_value": p_value}


def _steps(k: int, n: int, values: Mapping[str, Any], options: FrequentistProportion) -> list[str]:
    area = percent(tail_area(1 - options.level, options.alternative), 6)
    return [
        f"Likelihood: under the null, the successes in {n} trials are binomial with p = "
        f"{number(options.null)}, so {number(n * options.null)} are expected. No prior is used.",
        f"P-value: the probability of {_COUNTED[options.alternative].format(k)} is "
        f"{number(values['p_value'])}.",
        f"Interval: Clopper and Pearson keep each p under which {k} is not in a tail of {area}. "
        f"Those lie {between(values['lower'], values['upper'])}. As counts are whole, this covers "
        "somewhat more often than it promises.",
        contrast_step(options, "`posterior beta` and `bayes-factor coin`"),
    ]


def _figures(k: int, n: int, options: FrequentistProportion) -> list[Figure]:
    centre, reach = n * options.null, 2 + 4 * np.sqrt(n * options.null * (1 - options.null))
    near = abs(k - centre) < 3 * reach
    ends = [centre - reach, centre + reach, k if near else centre]
    counts = np.unique(np.linspace(max(min(ends), 0), min(max(ends), n), 200).round())
    chances = np.exp(Binomial(counts, n).log_likelihood(options.null))
    log_ps = binomial_log_p_value(np.append(counts, k), n, options.null, options.alternative)
    extreme = log_ps[:-1] <= log_ps[-1] + 1e-12
    kinds = {"less extreme": ~extreme, "in the p-value": extreme}
    series = [Series(s, counts[m], chances[m], "points") for s, m in kinds.items() if m.any()]
    if near:
        series.append(vertical_line("observed", k, float(chances.max())))
    return [Chart("The count under the null", "successes", "probability", series)]


def run(options: FrequentistProportion, sources: Sources) -> Report:
    refuse_hdi(options)
    k, n, positive, doubts = binomial_counts(options, sources)
    values = {key: cells[0] for key, cells in _columns(Binomial([k], [n]), options).items()}
    report = Report(
        title="Exact test for a proportion",
        inputs={
            "successes": k,
            "trials": n,
            "null": options.null,
            "alternative": options.alternative,
            "level": options.level,
        },
        values=values | positive,
        labels={"lower": f"{confidence_name(options)} (Clopper-Pearson)"},
        bounds=bounds_of((0, 1)),
        meaning=classical_meaning("proportion", options.null, values, options),
        steps=lambda: _steps(k, n, values, options),
        figures=lambda: _figures(k, n, options),
    )
    return with_one_rate_checked(report, options.dispersion, options, others=doubts)


def each(options: FrequentistProportion, amounts: Mapping[str, Array], sources: Sources) -> Columns:
    return _columns(Binomial(amounts["successes"], amounts["trials"]), options)
