"""Decisions from predicted classes."""

import numpy as np

from bayescli.core.arrays import Array, Indices

_TIE = 1e-12


def cheapest_actions(probabilities: Array, losses: Array) -> Indices:
    """For each row of class probabilities, the row of `losses` with the least expected loss.

    A tie, to within rounding, goes to the first action. A row of NaN gives -1.
    """
    expected, size = probabilities @ losses.T, probabilities @ np.abs(losses.T)
    as_good = expected - _TIE * size <= expected.min(axis=1, keepdims=True)
    return np.where(as_good.any(axis=1), as_good.argmax(axis=1), -1)
