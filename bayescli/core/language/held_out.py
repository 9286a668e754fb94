"""Leave-one-out for a written model. A row is left out of every statement that observes it."""

from collections.abc import Iterator, Mapping

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.language.model import Observation
from bayescli.core.language.solving import WrittenPosterior
from bayescli.core.sampling.reweighting import RowChecks, affordable, reweighted_checks

_CELLS = 500_000  # draws times rows, at once


def row_checks(
    posterior: WrittenPosterior, places: Mapping[Observation, Indices]
) -> Iterator[tuple[Indices, RowChecks, Array]]:
    """A few rows at a time, with their checks and weights. `places` are each statement's rows.

    A row's fit is that of the last statement that has it.
    """
    every = np.unique(np.concatenate([*places.values()]))
    count = posterior.solution.count
    chosen = np.arange(count)[affordable(count, len(every))]
    for rows in np.array_split(every, 1 + len(every) * len(chosen) // _CELLS):
        y, fitted, leverage, weights = np.zeros((4, len(rows)))
        loglik, cdf = np.zeros((2, len(chosen), len(rows)))
        for seen, observed in places.items():
            within = np.arange(*observed.searchsorted([rows[0], rows[-1] + 1]))
            if len(within):
                at, part = rows.searchsorted(observed[within]), seen.part(within)
                fits = posterior.conditional(part, chosen)
                loglik[:, at] += fits.log_density(part.values)
                y[at], fitted[at], leverage[at] = part.values, fits.mean.mean(0), fits.leverage
                cdf[:, at], weights[at] = fits.mid_cdf(part.values), seen.weights[within]
        yield rows, reweighted_checks(y, fitted, leverage, loglik, cdf), weights
