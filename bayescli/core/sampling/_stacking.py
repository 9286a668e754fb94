"""Weights for a mixture of predictive distributions (Yao, Vehtari, Simpson and Gelman, 2018)."""

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.errors import NoAnswerError

_MOST_STEPS = 200


def stacking_weights(log_densities: Array, counts: Array | float = 1.0) -> Array:
    """The mixture of the models (rows of the array) that best predicts the held-out data (columns).

    The score is concave, so Newton's method on its optimality conditions finds the peak. Following
    the central path gives equal weights to models that predict alike.
    """
    densities = np.exp(log_densities - log_densities.max(axis=0))
    count, frequencies = len(densities), counts * np.ones(densities.shape[1])
    frequencies /= frequencies.sum()
    weights, slacks = np.full(count, 1 / count), np.ones(count)
    for _ in range(_MOST_STEPS):
        shares = densities / (weights @ densities)
        # The slope of sum(weights) - mean log density, whose least value has weights that sum to 1.
        slope, gap = 1 - shares @ frequencies, weights @ slacks
        if gap < 1e-13 and abs(slope - slacks).max() < 1e-9:
            return floats((weights / weights.sum()).round(6))
        pull = 0.1 * gap / count / weights
        curvature = (shares * frequencies) @ shares.T + np.diag(slacks / weights + 1e-12)
        move = np.linalg.solve(curvature, pull - slope)
        slack_move = pull - slacks * (1 + move / weights)
        step = 1 / max(1, -1.1 * (move / weights).min(), -1.1 * (slack_move / slacks).min())
        weights, slacks = weights + step * move, slacks + step * slack_move
    raise NoAnswerError("The stacking weights did not settle. Compare fewer models at a time.")
