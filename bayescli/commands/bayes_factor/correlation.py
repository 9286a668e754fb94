"""`bayescli bayes-factor correlation`."""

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
from bayescli.core.arrays import Array
from bayescli.core.distributions import Beta, StudentT
from bayescli.core.evidence.correlation import (
    Correlation,
    correlation_log_bf,
    correlation_posterior,
)
from bayescli.core.frequentist import log_p_value
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorCorrelation
from bayescli.phrases import number
from bayescli.report import Exp, Report, bounds_of


def _stretched_beta(kappa: float) -> ScalablePrior:
    return ScalablePrior("beta({0},{0}) on -1 to 1", 1 / kappa, power=-2)


def _sample(options: BayesFactorCorrelation, sources: Sources) -> ObservedEffect:
    typed = {"column": options.column, "group": options.group, "id": options.id}
    if options.columns is None and not options.given & set(typed):
        if options.r is None or options.n is None:
            raise options.missing("r", "n", remedy="Give --r and --n, or --columns X,Y.")
        return ObservedEffect(Correlation(options.r, options.n), {"r": options.r, "n": options.n})
    from bayescli.commands.bayes_factor import _samples  # which loads Polars

    if options.columns is not None and not options.given & set(typed):
        options.forbid("r", "n", when="with --columns")
        return _samples.correlation_of_columns(options.columns, sources)
    if None in typed.values():
        raise options.missing(*typed, remedy="Long rows need all three; or give --columns X,Y.")
    options.forbid("r", "n", "columns", when="with --column, --group and --id")
    return _samples.correlation_of_long_rows(typed, sources.table())


def _steps(data: Correlation, options: BayesFactorCorrelation) -> list[str]:
    cut = "" if options.alternative == "two-sided" else ", cut at 0 and doubled"
    return [
        f"Likelihood: for a true correlation rho, r = {number(data.r)} in {data.n} normal pairs "
        f"has a density proportional to (1 - rho^2)^{number((data.n - 1) / 2, 16)} "
        f"(1 - r rho)^-{number(data.n - 1.5, 16)}, times a hypergeometric factor near 1. Jeffreys' "
        "approximation leaves that factor out; here it is kept.",
        f"Prior: the alternative has rho ~ {_stretched_beta(options.kappa)}{cut}. The likelihood "
        "is averaged over it by quadrature, and divided by its value at rho = 0.",
    ]


def run(options: BayesFactorCorrelation, sources: Sources) -> Report:
    (data, inputs, doubts, *_), side = _sample(options, sources), options.alternative
    p_value = Exp(float(log_p_value(data.t, StudentT(data.n - 2), side)))
    shape, edge = 1 / options.kappa, 1 - 1e-15

    def log_prior(rho: Array) -> Array:
        return Beta(shape, shape).logpdf((1 + rho) / 2) - math.log(2)

    comparison = HypothesisPair(
        title="Bayes factor for a correlation",
        data=inputs | {"alternative": side, "kappa": options.kappa},
        null="the correlation is 0",
        alternative=f"the correlation {DIFFERS[side]} 0",
        subject="the correlation",
        prior=_stretched_beta(options.kappa),
        log_bf=lambda prior: correlation_log_bf(data, 1 / prior.value, side),
        references={"uniform": _stretched_beta(1), "modest": _stretched_beta(1 / 3)},
        vague=options.kappa > 2 and abs(data.r) < 1,
        steps=lambda: _steps(data, options),
        figures=lambda log_bf: savage_dickey_chart(
            "correlation", (-edge, edge), log_prior, data.log_likelihood_ratio, side, log_bf
        ),
        values={"r": data.r, "n": data.n, "p_value": p_value},
    )
    effect = correlation_posterior(data, options.kappa)
    report = with_effect(factor_report(comparison, options), "correlation", effect, options)
    return replace(report, doubts=doubts, bounds=bounds_of((-1, 1), "effect_") | {"r": (-1, 1)})
