"""Maximising over, and integrating out, the logarithm of one hyperparameter."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.linear.fit import Fit
from bayescli.core.numerics.logs import log_sum
from bayescli.core.numerics.quadrature import Integral, LogFunction, integrate
from bayescli.core.numerics.roots import peak
from bayescli.errors import NoAnswerError

_STEP = 0.25  # no two peaks are closer, since each direction switches on over several units
_DEPTH = 36  # the grid ends where the density has fallen by this many factors of e
_MOST_NODES = 2**14
_LIMIT = 600  # on the logarithm, so that the hyperparameter stays within float range


def peaks(log_density: LogFunction, low: float, high: float) -> Array:
    """The local maxima strictly between the bounds, highest first."""
    grid = np.arange(low, high + _STEP, _STEP)
    log_densities = log_density(grid)
    maxima = 1 + np.flatnonzero(
        (log_densities[1:-1] > log_densities[:-2]) & (log_densities[1:-1] >= log_densities[2:])
    )
    maxima = maxima[np.argsort(-log_densities[maxima])[:8]]
    found = peak(log_density, grid[maxima - 1], grid[maxima + 1])
    return floats(found[np.argsort(-log_density(found))])


@dataclass(frozen=True)
class HyperPosterior:
    """The posterior of the logarithm, as an integral and as an even grid that reproduces it."""

    log_density: LogFunction
    integral: Integral
    nodes: Array

    @classmethod
    def of(cls, log_density: LogFunction, low: float, high: float) -> "HyperPosterior":
        """For a density with all its mass between the bounds."""
        low, high = max(low, -_LIMIT), min(high, _LIMIT)
        integral = integrate(log_density, [low, high, *peaks(log_density, low, high)])
        points = np.unique(integral.nodes)
        log_densities = log_density(points)
        inside = np.flatnonzero(log_densities >= log_densities.max() - _DEPTH)
        start, end = points[np.clip([inside[0] - 1, inside[-1] + 1], 0, len(points) - 1)]
        tolerance = 1e-10 + 1e-14 * abs(log_densities.max())
        count = max(32, int((end - start) / (2 * _STEP)))
        while count < _MOST_NODES:
            nodes, step = np.linspace(start, end, count, retstep=True)
            if abs(log_sum(log_density(nodes)) + np.log(step) - integral.log_value) < tolerance:
                return cls(log_density, integral, nodes)
            count += count // 2
        raise NoAnswerError("An integral did not converge. Give --lambda or --sigma a value.")

    @property
    def median(self) -> float:
        """The point with half of the mass below it."""
        return float(self.integral.tail_point(0.5, upper=False))

    def mixture(self, components: Callable[[Array], Fit]) -> Fit:
        """Weigh the fits that `components` gives at the nodes."""
        log_densities = self.log_density(self.nodes)
        return replace(
            components(self.nodes),
            log_weights=log_densities - log_sum(log_densities),
            wider=lambda: self._widened().mixture(components),
        )

    def _widened(self) -> "HyperPosterior":
        count, step = len(self.nodes), self.nodes[1] - self.nodes[0]
        nodes = self.nodes[0] + step * np.arange(-count // 2, count + count // 2)
        return replace(self, nodes=nodes[abs(nodes) <= _LIMIT])
