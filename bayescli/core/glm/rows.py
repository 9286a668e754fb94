"""Row-by-row checks of a fit. `fitted` is the expected count: for one trial, a probability."""

from collections.abc import Iterator

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.glm._counts import mid_cdf
from bayescli.core.glm.fit import LaplaceFit
from bayescli.core.glm.loo import held_out
from bayescli.core.sampling.reweighting import RowChecks, affordable, reweighted_checks

_CELLS = 500_000


def laplace_checks(fit: LaplaceFit) -> Iterator[RowChecks]:
    """At the mode, a block of rows at a time."""
    for rows in held_out(fit):
        outcomes, density = rows.outcomes, rows.log_density
        fitted, residual = outcomes.expected(rows.eta), outcomes.residuals(rows.eta)
        yield RowChecks(fitted, residual, rows.leverage, rows.pit, density, np.isnan(density))


def sampled_checks(fit: LaplaceFit, working: Array) -> Iterator[RowChecks]:
    """Averaged over draws of the working coefficients. The leverage is still the mode's."""
    draws = working[affordable(len(working), fit.data.n)]
    step = _CELLS // len(draws)
    for block, at_mode in zip(fit.data.blocks, held_out(fit), strict=True):
        for start in range(0, len(at_mode.eta), step):
            rows = slice(start, start + step)
            outcomes, eta = block.outcomes.take(rows), draws @ block.z[:, rows]
            fitted = outcomes.sizes * outcomes.family.mean(eta).mean(axis=0)
            loglik, cdf = outcomes.log(eta), mid_cdf(outcomes, eta)
            yield reweighted_checks(outcomes.y, fitted, at_mode.leverage[rows], loglik, cdf)
