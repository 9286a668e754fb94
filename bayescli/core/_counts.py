"""Which numbers can be counts."""

import numpy as np

from bayescli.core.arrays import Array, Mask

LARGEST_COUNT = 1e15  # a float holds every whole number up to here


def are_counts(values: Array) -> Mask:
    """Which values are whole numbers from 0 to the limit."""
    return np.asarray((values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values)))
