"""`bayescli frequentist mean`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.hypotheses import exponentials, vertical_line
from bayescli.commands.common.observations import normal_sample, wants_column
from bayescli.commands.frequentist._shared import (
    classical_meaning,
    confidence_name,
    contrast_step,
    refuse_hdi,
)
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal, StudentT
from bayescli.core.frequentist import bootstrap_interval, mean_test
from bayescli.core.sides import direction
from bayescli.errors import InputError
from bayescli.figures import Figure
from bayescli.inputs.sources import Sources
from bayescli.options.frequentist import FrequentistMean
from bayescli.phrases import number, percent
from bayescli.progress import progress
from bayescli.report import Columns, Report


def _columns(mean: ArrayLike, n: ArrayLike, sd: ArrayLike, options: FrequentistMean) -> Columns:
    test = mean_test(
        mean,
        n,
        options.sigma or sd,
        known=options.sigma is not None,
        null=options.null,
        level=options.level,
        alternative=options.alternative,
    )
    sizes = floats(n).astype(np.int64)
    return {
        "mean": floats(mean),
        "n": sizes,
        "se": test.standard_error,
        "lower": test.lower,
        "upper": test.upper,
        "statistic": test.statistic,
        **({} if options.sigma else {"df": sizes - 1}),
        "p_value": exponentials(test.log_p_value),
    }


def _bootstrap(resamples: int, options: FrequentistMean, sources: Sources) -> dict[str, float]:
    table = sources.table()
    column = table.column(options.column, "--column")
    batch = table.read(numbers=[column], weighted=True)
    values, rng = batch.numbers[column], np.random.default_rng(options.seed)
    if not np.ptp(values):
        raise InputError("--bootstrap needs at least two different values. Leave it out.")
    with progress("Resampling", resamples) as advance:
        lower, upper = bootstrap_interval(
            values,
            resamples,
            rng,
            counts=batch.counts,
            level=options.level,
            alternative=options.alternative,
            advance=advance,
        )
    return {"bootstrap_lower": lower, "bootstrap_upper": upper}


def _steps(values: Mapping[str, Any], sd: float, options: FrequentistMean) -> list[str]:
    shape = "standard normal" if options.sigma else f"t with {values['df']} degrees of freedom"
    tails = "both tails" if options.alternative == "two-sided" else "one tail"
    mean, se, statistic = (number(values[key]) for key in ("mean", "se", "statistic"))
    margin = min(abs(values[end] - values["mean"]) for end in ("lower", "upper"))
    resampled = f"Bootstrap: {options.bootstrap} resamples of the rows, drawn with replacement, "
    resampled += f"each give a mean. The interval holds {percent(options.level, 6)} of those means."
    return [
        f"Standard error: {number(sd)} / sqrt({values['n']}) = {se}. No prior is used.",
        f"Statistic: ({mean} - {number(options.null)}) / {se} = {statistic}. Under the null it is "
        f"{shape}.",
        f"P-value: the area beyond {statistic} in {tails} is {number(values['p_value'])}.",
        f"Interval: the critical value times the standard error is a margin of {number(margin)} "
        f"from the mean, {mean}.",
        *([resampled] if options.bootstrap else []),
        contrast_step(options, "`posterior normal` and `bayes-factor t-test`"),
    ]


def _figures(values: Mapping[str, Any], options: FrequentistMean) -> list[Figure]:
    null = Normal(0, 1) if options.sigma else StudentT(values["df"])
    seen, side = float(values["statistic"]), direction(options.alternative)
    name = "z" if options.sigma else "t"
    reach = float(null.quantile(0.999))
    tails = [(-reach, seen if side else -abs(seen))] if side <= 0 else []
    tails += [(seen if side else abs(seen), reach)] if side >= 0 else []
    chart = density_chart(f"{name} under the null", name, {name: null})
    shown = [
        (a, b) for a, b in tails if max(a, chart.series[0].x[0]) < min(b, chart.series[0].x[-1])
    ]
    chart = density_chart(chart.title, name, {name: null}, None, shown, "p-value")
    mark = [vertical_line("observed", seen, float(null.pdf(0)))] if abs(seen) < 20 else []
    return [replace(chart, series=[*chart.series, *mark])]


def run(options: FrequentistMean, sources: Sources) -> Report:
    refuse_hdi(options)
    if not wants_column(options.column, [options.mean, options.n, options.sd], sources):
        options.forbid("bootstrap", when="without --column, as it resamples the rows")
    mean, n, sd, doubts = normal_sample(options, sources)
    values: dict[str, Any] = {k: v[0] for k, v in _columns([mean], [n], sd or 0, options).items()}
    inputs: dict[str, Any] = {"mean": mean, "n": n}
    inputs |= {"sigma": options.sigma} if options.sigma else {"sd": sd}
    inputs |= {"null": options.null, "alternative": options.alternative, "level": options.level}
    if options.bootstrap:
        values |= _bootstrap(options.bootstrap, options, sources)
        inputs |= {"bootstrap": options.bootstrap, "seed": options.seed}
    return Report(
        title=f"{'z' if options.sigma else 't'}-test for a mean",
        inputs=inputs,
        values=values,
        labels={
            "se": "standard error",
            "lower": confidence_name(options),
            "statistic": "z" if options.sigma else "t",
            "bootstrap_lower": "percentile interval",
        },
        meaning=classical_meaning("mean", options.null, values, options),
        doubts=doubts(),
        notes=["With --sigma this is a z-test, which does not use --sd."]
        if options.sigma and options.sd is not None
        else [],
        steps=lambda: _steps(values, options.sigma or sd or 0, options),
        figures=lambda: _figures(values, options),
    )


def each(options: FrequentistMean, amounts: Mapping[str, Array], sources: Sources) -> Columns:
    return _columns(amounts["mean"], amounts["n"], amounts.get("sd", 0), options)
