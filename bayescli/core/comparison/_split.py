"""Whether an experiment's units were shared out as planned."""

from collections.abc import Sequence

from scipy import special

from bayescli.core.arrays import floats
from bayescli.core.numerics.logs import log


def split_log_bf(sizes: Sequence[int], shares: Sequence[float]) -> float:
    """log BF10 of uniform Dirichlet shares against the planned ones: the Savage-Dickey ratio."""
    counts, arms = floats(sizes), len(sizes)
    log_posterior = (
        special.gammaln(counts.sum() + arms)
        - special.gammaln(counts + 1).sum()
        + counts @ log(shares)
    )
    return float(special.gammaln(arms) - log_posterior)
