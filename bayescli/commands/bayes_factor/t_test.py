"""`bayescli bayes-factor t-test`."""

import math
from dataclasses import replace

from bayescli.commands.bayes_factor._pictures import savage_dickey_chart
from bayescli.commands.bayes_factor._shared import (
    HypothesisPair,
    ObservedEffect,
    ScalablePrior,
    factor_report,
    with_effect,
)
from bayescli.commands.common.hypotheses import DIFFERS
from bayescli.commands.common.observations import wants_column
from bayescli.core.distributions import StudentT
from bayescli.core.evidence.t_test import (
    DEFAULT_SCALE,
    TStatistic,
    effect_size_posterior,
    t_test_log_bf,
)
from bayescli.core.frequentist import log_p_value
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorTTest
from bayescli.phrases import from_log, number
from bayescli.report import Cell, Exp, Report


def _cauchy(scale: float) -> ScalablePrior:
    return ScalablePrior("cauchy(0,{})", scale, power=1)


def _steps(statistic: TStatistic, options: BayesFactorTTest) -> list[str]:
    log_null = StudentT(statistic.df).logpdf(statistic.t)
    log_alternative = log_null + t_test_log_bf(statistic, options.scale, options.alternative)
    cut = "" if options.alternative == "two-sided" else ", cut at 0 and doubled"
    size = "n" if statistic.n2 is None else f"{statistic.n} * {statistic.n2} / {statistic.df + 2}"
    return [
        f"Likelihood: t = {number(statistic.t)} has {statistic.df} degrees of freedom. With an "
        f"effect size of d standard deviations, it is noncentral t, shifted by d sqrt(N), where "
        f"N = {size} = {number(statistic.effective_n)}.",
        f"Null: at d = 0 the density of this t is {from_log(log_null)}.",
        f"Prior: the alternative has d ~ {_cauchy(options.scale)}{cut}, so |d| is below "
        f"{number(options.scale)} half of the time. Older books use a scale of 1. The density "
        f"averaged over it, by quadrature, is {from_log(log_alternative)}.",
    ]


def _sample(options: BayesFactorTTest, sources: Sources) -> ObservedEffect:
    t, n, n2 = options.t, options.n, options.n2
    if wants_column(options.column, [t, n, n2], sources):
        from bayescli.commands.bayes_factor._samples import t_sample  # which loads Polars

        options.forbid("t", "n", "n2", when="with --column")
        return t_sample(options, sources)
    if t is None or n is None:
        raise options.missing("t", "n", remedy="Give --t and --n, or --column COL.")
    options.forbid("group", "baseline", "paired", "id", "null", when="with --t")
    return ObservedEffect(TStatistic(t, n, n2), {"t": t, "n": n} | ({"n2": n2} if n2 else {}))


def run(options: BayesFactorTTest, sources: Sources) -> Report:
    sample, side = _sample(options, sources), options.alternative
    statistic, null = sample.statistic, number(options.null, 10)
    values: dict[str, Cell] = {"t": statistic.t, "df": statistic.df, "n": statistic.n}
    values |= {"n2": statistic.n2} if statistic.n2 else {}
    values |= {} if sample.difference is None else {"estimate": sample.difference}
    values["effect_size"] = statistic.effect_size
    values["p_value"] = Exp(float(log_p_value(statistic.t, StudentT(statistic.df), side)))
    reach = 6 * abs(statistic.effect_size) + 6 / math.sqrt(statistic.effective_n)
    log_prior = StudentT(1, 0, options.scale).logpdf
    comparison = HypothesisPair(
        title="Bayesian t-test",
        data=sample.inputs | {"alternative": side, "scale": options.scale},
        null=f"{sample.quantity} is {null}",
        alternative=f"{sample.quantity} {DIFFERS[side]} {null}",
        subject=sample.quantity,
        prior=_cauchy(options.scale),
        log_bf=lambda prior: t_test_log_bf(statistic, prior.value, side),
        references={"default": _cauchy(DEFAULT_SCALE), "unit": _cauchy(1)},
        vague=options.scale > 2 * DEFAULT_SCALE,
        steps=lambda: _steps(statistic, options),
        figures=lambda log_bf: savage_dickey_chart(
            "effect size", (-reach, reach), log_prior, statistic.log_likelihood_ratio, side, log_bf
        ),
        values=values,
        labels={
            "n2": "size of the baseline" if options.group else "size of the second group",
            "estimate": sample.quantity,
            "effect_size": "observed, in standard deviations",
        },
    )
    effect = effect_size_posterior(statistic, options.scale)
    report = with_effect(factor_report(comparison, options), "effect size", effect, options)
    return replace(report, doubts=sample.doubts)
