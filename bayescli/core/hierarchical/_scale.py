"""Integrating and maximising over s, the logarithm of a population's spread or concentration.

Every point costs a pass over all the groups and becomes a component of each group's posterior.
"""

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.numerics._trapezoid import Curve, Grid, posterior_grid
from bayescli.core.numerics.roots import peak
from bayescli.errors import NoAnswerError


def unsettled() -> NoAnswerError:
    """The error for a grid that does not converge."""
    return NoAnswerError(
        "The integral over the population did not converge. Check the data for extreme groups, "
        "use a plainer prior if you gave one, or try --hyper map2."
    )


def population_grid(log_f: Curve, rough: Curve, scan: Array, widest_step: float) -> Grid:
    """The posterior of s."""
    grid = posterior_grid(log_f, rough, scan, widest_step)
    if grid is None:
        raise unsettled()
    return grid


def mode_on_scan(log_f: Curve, scan: Array) -> float:
    """The top of the highest peak among the points `scan`, refined by parabolas."""
    top = int(np.clip(np.argmax(log_f(scan)), 1, len(scan) - 2))
    return float(peak(log_f, scan[top - 1], scan[top + 1], points=9, noise=1e-5))
