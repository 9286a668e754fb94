"""Too many zeros among counts, as distinct from counts that merely vary a lot."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.checks.evidence import MATERIAL_INFLATION

_SHARES = np.r_[0, 0.02, np.linspace(0.05, 0.95, 19)]
_SHAPES = np.geomspace(1e4, 0.03, 24)  # the first is as good as Poisson
_DECISIVE_GAIN, _MATERIAL_SHARE = 5.0, 0.05  # a gain of 5 has a chance under 0.001
_MOST_ROWS = 3000


class ExtraZeros(NamedTuple):
    """The `share` of rows that are zero come what may, and whether the rest are `overdispersed`."""

    share: float
    overdispersed: bool


def _log_likelihoods(counts: Array, means: Array) -> Array:
    """Of zero-inflated negative binomials with these means, as (shares, shapes)."""
    zero, shapes, found = counts == 0, _SHAPES[:, None], []
    some = counts[~zero]
    constants = (special.gammaln(some + shapes) - special.gammaln(shapes)).sum(axis=1)
    for share in _SHARES:
        odds = means / (1 - share) / shapes
        logs = np.log1p(odds)
        rest = (some * np.log(odds[:, ~zero]) - (some + shapes) * logs[:, ~zero]).sum(axis=1)
        zeros = np.log(share + (1 - share) * np.exp(-shapes * logs[:, zero]) + 1e-300).sum(axis=1)
        found.append(constants + rest + len(some) * np.log1p(-share) + zeros)
    return floats(found)


def extra_zeros(counts: Array, means: Array, zero_chances: Array) -> ExtraZeros | None:
    """If the fit expects too few zeros, and no negative binomial with its means would do."""
    excess = np.count_nonzero(counts == 0) - zero_chances.sum()
    if not excess > max(np.sqrt(zero_chances @ (1 - zero_chances)) / 2, 0.005 * len(counts)):
        return None
    rows = slice(None, None, -(-len(counts) // _MOST_ROWS))
    logs = _log_likelihoods(counts[rows], np.maximum(means[rows], 1e-100))
    share = float(_SHARES[logs.max(axis=1).argmax()])
    if logs.max() - logs[0].max() < _DECISIVE_GAIN or share < _MATERIAL_SHARE:
        return None
    return ExtraZeros(share, bool(logs.max() - logs[:, 0].max() > _DECISIVE_GAIN / 2))


def overdispersed_beyond_zeros(counts: Array, means: Array, sizes: Array, binomial: bool) -> bool:
    """Whether the counts above zero vary more than a Poisson or a binomial would, cut at 1.

    `means` are for one trial or unit of exposure. The wider models are negative binomials, or
    beta-binomials whose precision grows with the trials.
    """
    rows = np.flatnonzero(counts)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    y, n, p, shapes = counts[rows], sizes[rows], means[rows].clip(1e-9, 1 - 1e-9), _SHAPES[:, None]
    if binomial:
        a, b, excess = p * shapes * n, (1 - p) * shapes * n, (n - 1) / (shapes * n + 1)
        logs = special.betaln(a + y, b + n - y) - special.betaln(a, b)
        log_zero = (special.betaln(a, b + n) - special.betaln(a, b)).clip(max=-1e-12)
    else:
        excess = np.maximum(means[rows] * n, 1e-100) / shapes
        logs = special.gammaln(y + shapes) - special.gammaln(shapes) + y * np.log(excess)
        logs, log_zero = logs - (y + shapes) * np.log1p(excess), -shapes * np.log1p(excess)
    totals = (logs - np.log(-np.expm1(log_zero))).sum(axis=1)
    is_material = 1 + excess[totals.argmax()].mean() > MATERIAL_INFLATION
    return bool(is_material and totals.max() - totals[0] > _DECISIVE_GAIN)
