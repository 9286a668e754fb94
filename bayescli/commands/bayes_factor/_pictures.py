"""The alternative's prior and posterior, whose heights at the null give the Bayes factor."""

import math
from collections.abc import Callable

import numpy as np

from bayescli.commands.common.hypotheses import vertical_line
from bayescli.core.arrays import Array
from bayescli.core.sides import Alternative, direction
from bayescli.figures import Chart, Figure, Series

_POINTS = 301
_VISIBLE = 7  # the axis ends where the posterior has fallen by exp(-7)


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
    name: str,
    span: tuple[float, float],
    log_prior: Callable[[Array], Array],
    log_likelihood_ratio: Callable[[Array], Array],
    alternative: Alternative,
    log_bf: float,
    null: float = 0.0,
    log_kept: float = -math.log(2),
) -> list[Figure]:
    """The axis covers the posterior, which lies in `span`, and the null if that is not far away.

    A one-sided alternative keeps the mass `log_kept` of the prior, which is given uncut.
    """
    side, (start, end) = direction(alternative), span
    log_kept = log_kept if side else 0.0

    def log_posterior(x: Array) -> Array:
        return log_prior(x) - log_kept + log_likelihood_ratio(x) - log_bf

    x = _zoomed(log_posterior, null if side > 0 else start, null if side < 0 else end)
    if near := max(x[0] - null, null - x[-1]) < 2 * (x[-1] - x[0]):
        x = np.union1d(x, np.linspace(min(x[0], null), max(x[-1], null), _POINTS))
    posterior, prior = np.exp(np.minimum([log_posterior(x), log_prior(x) - log_kept], 700))
    # An unbounded density is cut off near its edge, or nothing else would be visible.
    top = 1.05 * float(min(posterior.max(), 2 * np.quantile(posterior, 0.95))) or 1.0
    series = [
        Series("posterior", x, np.minimum(posterior, 2 * top)),
        Series("prior", x, np.minimum(prior, 2 * top), "guide"),
        *([vertical_line("null", null, top)] if near else []),
    ]
    title = "Under the alternative; bf10 is prior over posterior at the null"
    return [Chart(title, name, "density", series, y_range=(0, top))]
