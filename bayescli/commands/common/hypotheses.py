"""What Bayes factors and classical tests share: words, huge numbers and marked values."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import floats
from bayescli.figures import Series
from bayescli.report import Cells, Exp

DIFFERS = {"two-sided": "is not", "greater": "is above", "less": "is below"}


def exponentials(logs: ArrayLike) -> Cells:
    """A column of numbers from their logs: plain floats, unless one is beyond their range."""
    logs = np.atleast_1d(floats(logs))
    if (np.abs(logs) < 700).all():
        return floats(np.exp(logs))
    return [Exp(log) for log in logs.tolist()]


def vertical_line(label: str, x: float, height: float) -> Series:
    """A vertical line that marks one value in a chart."""
    return Series(label, [x, x], [0.0, height], "guide")
