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


def overdispersed_beyond_zeros(counts: Array, rates: Array) -> bool:
    """Whether the counts above zero vary more than a Poisson with these rates would, cut at 1."""
    rows = np.flatnonzero(counts)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    counts, shapes = counts[rows], _SHAPES[:, None]
    odds = np.maximum(rates[rows], 1e-100) / shapes
    logs = special.gammaln(counts + shapes) - special.gammaln(shapes) + counts * np.log(odds)
    logs -= (counts + shapes) * np.log1p(odds) + np.log(-np.expm1(-shapes * np.log1p(odds)))
    best = int((totals := logs.sum(axis=1)).argmax())
    return bool(
        totals[best] - totals[0] > _DECISIVE_GAIN and 1 + odds[best].mean() > MATERIAL_INFLATION
    )


def trials_overdispersed_beyond_zeros(successes: Array, chances: Array, trials: Array) -> bool:
    """The same against a binomial, by beta-binomials whose precision grows with the trials."""
    rows = np.flatnonzero(successes)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    y, n, p = successes[rows], trials[rows], chances[rows].clip(1e-9, 1 - 1e-9)
    precisions = _SHAPES[:, None] * n
    a, b = p * precisions, (1 - p) * precisions
    none = (special.betaln(a, b + n) - special.betaln(a, b)).clip(max=-1e-12)
    logs = special.betaln(a + y, b + n - y) - special.betaln(a, b) - np.log(-np.expm1(none))
    best = int((totals := logs.sum(axis=1)).argmax())
    return bool(
        totals[best] - totals[0] > _DECISIVE_GAIN
        and 1 + ((n - 1) / (precisions[best] + 1)).mean() > MATERIAL_INFLATION
    )
