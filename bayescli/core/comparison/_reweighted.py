"""Draws of a lift, weighted by a prior that may put the posterior beyond them all."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Numerical

_TRUSTED = np.linspace(-3, 3, 25)  # normal scores within which there are draws enough
_TAIL_START = 1.5
_TIED_SHARE = 0.01


def _line(x: ArrayLike, xs: Array, ys: Array, slopes: Array) -> Array:
    """Straight between the points, and on from the two ends with these slopes."""
    x = floats(x)
    below, above = np.minimum(x - xs[0], 0), np.maximum(x - xs[-1], 0)
    return floats(np.interp(x, xs, ys) + slopes[0] * below + slopes[1] * above)


def _knots(draws: Array) -> tuple[Array, Array]:
    """Normal scores and the sorted draws at them, with both sides of each end of a run of ties."""
    ranks = (special.ndtr(_TRUSTED) * len(draws)).astype(np.intp)
    _, starts, counts = np.unique(draws, return_index=True, return_counts=True)
    ends = np.array([starts, starts + counts])[:, counts > _TIED_SHARE * len(draws)]
    ranks = np.union1d(ranks, np.clip([ends - 1, ends], ranks[0], ranks[-1]))
    return special.ndtri((ranks + 0.5) / len(draws)), draws[ranks]


@np.errstate(over="ignore")
def reweighted(draws: Array, prior: Distribution, count: int) -> tuple[Array, Array]:
    """Evenly spread draws under the prior, and the share of the sorted `draws` below each.

    A draw is a rising function of a normal score, so the prior is put on that score. This keeps
    the draws' skewness and ties, and gives them normal tails.
    """
    scores, values = _knots(draws)
    inner = floats([-_TAIL_START, _TAIL_START])
    slopes = (values[[0, -1]] - np.interp(inner, scores, values)) / (scores[[0, -1]] - inner)
    slopes = np.where(slopes > 0, slopes, draws.std())
    lower, upper = _line(prior.support, values, scores, 1 / slopes)
    posterior = Numerical(
        lambda z: (
            prior.logpdf(np.clip(_line(z, scores, values, slopes), *prior.support)) - z * z / 2
        ),
        (lower, upper),
        np.append(scores, _line(prior.breakpoints(), values, scores, 1 / slopes)),
    )
    marks = posterior.quantile(special.ndtr(np.linspace(-4.5, 4.5, 91)))
    marks = np.union1d(marks, np.clip(scores, marks[0], marks[-1]))
    wanted = special.ndtri((np.arange(count) + 0.5) / count)
    found = np.interp(wanted, special.ndtri(posterior.cdf(marks)), marks)
    return _line(found, scores, values, slopes), floats(special.ndtr(found))
