"""The alternative's prior and posterior, whose heights at the null give the Bayes factor."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescli.commands.common.hypotheses import upright
from bayescli.core.arrays import Array
from bayescli.core.sides import Alternative, direction
from bayescli.figures import Chart, Figure, Series

_POINTS = 301
_VISIBLE = 7  # the axis ends where the posterior has fallen by exp(-7)


@dataclass(frozen=True)
class TestedParameter:
    """The quantity that the null fixes. `span` holds its posterior, and both logs are finite."""

    name: str
    null: float
    span: tuple[float, float]
    log_prior: Callable[[Array], Array]  # before it is cut to one side
    log_likelihood_ratio: Callable[[Array], Array]  # against the null
    log_kept: float = -math.log(2)  # the prior's mass on the one side, if it is cut


def _zoomed(log_density: Callable[[Array], Array], start: float, end: float) -> Array:
    """Narrow a grid until the mass fills much of it. An end may be unbounded, so sets no scale."""
    for _ in range(12):
        x = np.linspace(start, end, _POINTS)
        logs = log_density(x)
        seen = np.flatnonzero(logs >= logs[1:-1].max() - _VISIBLE)
        start, end = x[max(seen[0] - 1, 0)], x[min(seen[-1] + 1, _POINTS - 1)]
        if len(seen) > _POINTS // 5:
            break
    return np.linspace(start, end, _POINTS)


def savage_dickey_chart(
    parameter: TestedParameter, alternative: Alternative, log_bf: float
) -> list[Figure]:
    """The axis covers the posterior, and the null too if that is not far away."""
    side, null, (start, end) = direction(alternative), parameter.null, parameter.span
    log_kept = parameter.log_kept if side else 0.0

    def log_posterior(x: Array) -> Array:
        return parameter.log_prior(x) - log_kept + parameter.log_likelihood_ratio(x) - log_bf

    x = _zoomed(log_posterior, null if side > 0 else start, null if side < 0 else end)
    if near := max(x[0] - null, null - x[-1]) < 2 * (x[-1] - x[0]):
        x = np.union1d(x, np.linspace(min(x[0], null), max(x[-1], null), _POINTS))
    posterior, prior = np.exp(
        np.minimum([log_posterior(x), parameter.log_prior(x) - log_kept], 700)
    )
    # An unbounded density is cut off near its edge, or nothing else would be visible.
    top = 1.05 * float(min(posterior.max(), 2 * np.quantile(posterior, 0.95))) or 1.0
    series = [
        Series("posterior", x, np.minimum(posterior, 2 * top)),
        Series("prior", x, np.minimum(prior, 2 * top), "guide"),
        *([upright("null", null, top)] if near else []),
    ]
    title = "Under the alternative; bf10 is prior over posterior at the null"
    return [Chart(title, parameter.name, "density", series, y_range=(0, top))]
