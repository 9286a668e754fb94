"""`bayescli bayes-factor correlation`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayescli.commands.bayes_factor._pairs import paired_rows
from bayescli.commands.bayes_factor._pictures import TestedParameter, savage_dickey_chart
from bayescli.commands.bayes_factor._shared import (
    HypothesisPair,
    factor_report,
    two_columns,
    with_effect,
)
from bayescli.commands.bayes_factor._widths import Tuned
from bayescli.commands.common.hypotheses import DIFFERS
from bayescli.core.distributions import Beta, StudentT
from bayescli.core.evidence.correlation import (
    Correlation,
    correlation_log_bf,
    correlation_posterior,
)
from bayescli.core.frequentist.mean import log_p_value
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorCorrelation
from bayescli.phrases import number
from bayescli.report import Doubt, Exp, Report, bounds_of


def _stretched(kappa: float) -> Tuned:
    return Tuned("beta({0},{0}) on -1 to 1", 1 / kappa, power=-2)


class _Data(NamedTuple):
    correlation: Correlation
    inputs: dict[str, Any]
    doubts: Sequence[Doubt] = ()


def _two_columns(columns: tuple[str, str], sources: Sources) -> _Data:
    from bayescli.commands.common.doubts import Refit, in_formula, normal_doubts
    from bayescli.inputs.checked_rows import CheckedRows

    rows = CheckedRows()
    batches = rows.watched(sources.table().batches(numbers=columns, weighted=True))
    pairs = (np.column_stack([*map(batch.moderate, columns), batch.weights]) for batch in batches)
    correlation = Correlation.of(pairs, columns)
    x, y = (rows.batch.numbers[name] for name in columns)
    refit = Refit(" ~ ".join(map(in_formula, columns[::-1])))
    doubts = normal_doubts(sources.table(), rows, y, refit, x[:, None], {columns[0]: x})
    return _Data(correlation, {"columns": columns}, doubts)


def _long_rows(options: BayesFactorCorrelation, sources: Sources) -> _Data:
    from bayescli.commands.common.doubts import Refit

    typed = {"column": options.column, "group": options.group, "id": options.id}
    if None in typed.values():
        raise options.missing(*typed, remedy="Long rows need all three; or give --columns X,Y.")
    options.forbid("r", "n", "columns", when="with --column, --group and --id")
    table = sources.table()
    names = {key: table.column(name, f"--{key}") for key, name in typed.items()}
    pairs = paired_rows(table, *names.values())
    (first, x), (second, y) = pairs.values.items()
    described = f"{names['column']} in {first}", f"{names['column']} in {second}"
    advice = "For a model that allows for this, give each group a column and use --columns."
    doubts = [
        Doubt(doubt.check, f"{doubt.message} {advice}")
        for doubt in pairs.doubts(table, y, Refit("y ~ x"), {described[0]: x})
    ]
    return _Data(Correlation.of([np.column_stack([x, y])], described), names, doubts)


def _data(options: BayesFactorCorrelation, sources: Sources) -> _Data:
    if options.given & {"column", "group", "id"}:
        return _long_rows(options, sources)
    if options.columns is not None:
        options.forbid("r", "n", when="with --columns")
        return _two_columns(two_columns(options.columns, sources), sources)
    if options.r is None or options.n is None:
        raise options.missing("r", "n", remedy="Give --r and --n, or --columns X,Y.")
    return _Data(Correlation(options.r, options.n), {"r": options.r, "n": options.n})


def _steps(data: Correlation, options: BayesFactorCorrelation) -> list[str]:
    cut = "" if options.alternative == "two-sided" else ", cut at 0 and doubled"
    return [
        f"Likelihood: for a true correlation rho, r = {number(data.r)} in {data.n} normal pairs "
        f"has a density proportional to (1 - rho^2)^{number((data.n - 1) / 2, 16)} "
        f"(1 - r rho)^-{number(data.n - 1.5, 16)}, times a hypergeometric factor near 1. Jeffreys' "
        "approximation leaves that factor out; here it is kept.",
        f"Prior: the alternative has rho ~ {_stretched(options.kappa)}{cut}. The likelihood is "
        "averaged over it by quadrature, and divided by its value at rho = 0.",
    ]


def _rho(data: Correlation, kappa: float) -> TestedParameter:
    prior, edge = Beta(1 / kappa, 1 / kappa), 1 - 1e-15
    return TestedParameter(
        "correlation",
        0.0,
        (-edge, edge),
        lambda rho: prior.logpdf((1 + rho) / 2) - math.log(2),
        data.log_likelihood_ratio,
    )


def run(options: BayesFactorCorrelation, sources: Sources) -> Report:
    (data, inputs, doubts), side = _data(options, sources), options.alternative
    p_value = Exp(float(log_p_value(data.t, StudentT(data.n - 2), side)))
    comparison = HypothesisPair(
        title="Bayes factor for a correlation",
        data=inputs | {"alternative": side, "kappa": options.kappa},
        null="the correlation is 0",
        alternative=f"the correlation {DIFFERS[side]} 0",
        subject="the correlation",
        prior=_stretched(options.kappa),
        log_bf=lambda prior: correlation_log_bf(data, 1 / prior.value, side),
        references={"uniform": _stretched(1), "modest": _stretched(1 / 3)},
        vague=options.kappa > 2 and abs(data.r) < 1,
        steps=lambda: _steps(data, options),
        figures=lambda log_bf: savage_dickey_chart(_rho(data, options.kappa), side, log_bf),
        values={"r": data.r, "n": data.n, "p_value": p_value},
    )
    effect = correlation_posterior(data, options.kappa)
    report = with_effect(factor_report(comparison, options), "correlation", effect, options)
    return replace(report, doubts=doubts, bounds=bounds_of((-1, 1), "effect_") | {"r": (-1, 1)})
