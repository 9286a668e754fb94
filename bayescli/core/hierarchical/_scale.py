"""Integrating and maximising over s, the logarithm of a population's spread or concentration.

Every point costs a pass over all the groups and becomes a component of each group's posterior.
"""

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.numerics._trapezoid import Curve, Grid, posterior_grid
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
    s = scan
    for _ in range(40):
        logs = log_f(s)
        top = int(np.clip(np.argmax(logs), 1, len(s) - 2))
        before, middle, after = logs[top - 1 : top + 2]
        curvature, step = 2 * middle - before - after, s[top + 1] - s[top]
        if s is not scan and (curvature < 1e-5 or step < 1e-5):
            shift = (after - before) / (2 * curvature) if curvature > 0 else 0.0
            return float(s[top] + step * np.clip(shift, -1, 1))
        s = np.linspace(s[top - 1], s[top + 1], 9)
    raise unsettled()
