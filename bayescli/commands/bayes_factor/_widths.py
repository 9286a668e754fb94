"""How a Bayes factor moves with the width of the alternative's prior."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescli.commands.common.other_priors import other_priors, under_priors
from bayescli.core.evidence.counts import FixedShares, Null
from bayescli.errors import NoAnswerError
from bayescli.figures import Chart, Series
from bayescli.phrases import listed, number
from bayescli.report import Cell, Robustness

_FACTORS = 2 ** np.linspace(-2, 2, 33)
_LONGEST_NAME = 60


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
