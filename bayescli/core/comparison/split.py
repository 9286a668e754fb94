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


def round_shares(sizes: Sequence[int]) -> list[int] | None:
    """Percentages in steps of 5 that these sizes fit, as a plan's might be; if there are any."""
    shares = [5 * round(20 * size / sum(sizes)) for size in sizes]
    fits = all(shares) and split_log_bf(sizes, [share / sum(shares) for share in shares]) < 0
    return shares if fits else None
