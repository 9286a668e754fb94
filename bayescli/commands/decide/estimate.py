"""`bayescli decide estimate`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.hypotheses import vertical_line
from bayescli.commands.common.other_priors import estimate_conclusion, other_priors, under_priors
from bayescli.core.decisions.estimates import (
    BayesEstimate,
    LinearLoss,
    Loss,
    SquaredLoss,
    ZeroOneLoss,
)
from bayescli.core.distributions import Distribution
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.sources import Sources
from bayescli.options.decide import DecideEstimate
from bayescli.phrases import digits_to_separate, number, percent
from bayescli.report import Cell, Report

_LOSSES: dict[str, Callable[..., Loss]] = {
    "squared": SquaredLoss,
    "absolute": LinearLoss,
    "linear": LinearLoss,
    "zero-one": ZeroOneLoss,
}


def _words(loss: Loss) -> tuple[str, str, str]:
    """What an error costs, which estimate is best, and why."""
    match loss:
        case LinearLoss(under, over):
            return (
                f"each unit too low costs {number(under)}, and each unit too high {number(over)}",
                "the median"
                if under == over
                else f"the {percent(under / (under + over), 4)} quantile",
                f"raising the estimate pays until {number(over)} * P(below) = "
                f"{number(under)} * P(above)",
            )
        case ZeroOneLoss(0):
            return (
                "any error costs 1",
                "the mode",
                "every point is missed with probability 1, but a shrinking tolerance favours the "
                "highest density",
            )
        case ZeroOneLoss(tolerance):
            return (
                f"an error above {number(tolerance)} costs 1, and a smaller one nothing",
                f"the centre of the most probable stretch of width {number(2 * tolerance)}",
                "the expected loss is the probability outside the tolerance",
            )
    return (
        "an error costs its square",
        "the mean",
        "the expected loss is the variance plus the squared distance from the mean",
    )


def _figures(belief: Distribution, loss: Loss, best: BayesEstimate) -> list[Figure]:
    chart = density_chart("The distribution and its estimate", "value", {"density": belief})
    mark = vertical_line("estimate", best.value, chart.y_range[1] if chart.y_range else 1)
    chart = replace(chart, series=[*chart.series, mark])
    if loss == ZeroOneLoss(0):
        return [chart]
    x = np.union1d(chart.series[0].x, [best.value])
    series = [
        Series("estimate", [best.value], [best.expected_loss], "points"),
        Series("expected loss", x, loss.expected(belief, x)),
    ]
    return [chart, Chart("The expected loss of each estimate", "estimate", "expected loss", series)]


def run(options: DecideEstimate, sources: Sources) -> Report:
    belief, (name, settings) = read_one_parameter(options.dist, "DIST", sources), options.loss
    loss = _LOSSES[name](*settings)
    best, (cost, rule, reason) = loss.best(belief), _words(loss)
    shown = number(best.value, digits_to_separate(*belief.interval(0.5)))
    written = f"{name}:{','.join(number(x, 15) for x in settings)}".rstrip(":")

    def under(other: Distribution) -> tuple[dict[str, Cell], str]:
        found, (lower, upper) = loss.best(other), belief.interval()
        values: dict[str, Cell] = {"estimate": found.value, "expected_loss": found.expected_loss}
        return values, estimate_conclusion(found.value, best.value, upper - lower)

    return Report(
        title="The best estimate",
        inputs={"distribution": str(belief), "loss": written},
        values={"estimate": best.value, "expected_loss": best.expected_loss},
        labels={"estimate": rule},
        meaning=f"When {cost}, the best estimate is {shown}.",
        notes=["There is a tie: other estimates are just as good as this one."]
        if best.tied
        else [],
        steps=lambda: [
            f"Belief: the quantity has the distribution {belief}.",
            f"Loss: {cost}.",
            f"Rule: {reason}, so the best estimate is {rule}.",
            f"Conclusion: that is {shown}, with an expected loss of {number(best.expected_loss)}.",
        ],
        figures=lambda: _figures(belief, loss, best),
        robustness=lambda: under_priors(other_priors(belief, {}), under),
    )
