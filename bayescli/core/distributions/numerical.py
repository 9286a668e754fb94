"""A distribution known only through its unnormalised log density."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.peaks import Multimodal
from bayescli.core.numerics.quadrature import LogFunction, integrate
from bayescli.errors import NoAnswerError

_DISTANCES = 10.0 ** np.arange(-300, 151)  # distances that reach into any edge or tail
_FLOAT_DEPTH = 700  # tail areas keep their digits down to exp(-700)


def _edges(support: tuple[float, float], breakpoints: Array) -> Array:
    """Breakpoints, with ever smaller steps to a finite end and ever larger to an infinite one."""
    lower, upper = support
    inside = breakpoints[(breakpoints > lower) & (breakpoints < upper)]
    centre = float(np.median(inside)) if len(inside) else 0.0
    up_from, down_from = (
        (lower if lower > -np.inf else centre),
        (upper if upper < np.inf else centre),
    )
    edges = np.concatenate([inside, up_from + _DISTANCES, down_from - _DISTANCES])
    edges = np.append(edges, np.nextafter(support, support[::-1]))
    ordinary = (edges == 0) | ((np.abs(edges) >= _DISTANCES[0]) & (np.abs(edges) <= _DISTANCES[-1]))
    return np.unique(edges[ordinary & (edges > lower) & (edges < upper)])


class Numerical(Multimodal):
    """The density ∝ exp(log_density) on `support`, normalised by adaptive quadrature.

    `breakpoints` should include any kinks, and a point near each peak if there are several.
    `log_normaliser` is the log of the integral of exp(log_density).
    """

    def __init__(
        self, log_density: LogFunction, support: tuple[float, float], breakpoints: ArrayLike
    ) -> None:
        self._log_density, self._support = log_density, support
        edges = _edges(support, floats(breakpoints))
        self._integral = integrate(log_density, edges, depth=_FLOAT_DEPTH)
        self.log_normaliser = float(self._integral.log_value)
        if self.log_normaliser == -np.inf:
            raise NoAnswerError("The density is zero everywhere. Use a prior that allows the data.")
        self._cuts = self._integral.edges
        self._refuse_lost_mass()

    def _refuse_lost_mass(self) -> None:
        ends, support = self._cuts[[0, -1]], floats(self._support)
        gaps = np.where(np.isfinite(support), np.abs(support - ends), np.abs(ends))
        if (self.pdf(ends) * gaps > 1e-7).any():
            raise NoAnswerError(
                "Part of the probability lies too close to an edge, or too far out, to integrate. "
                "Use a less extreme prior, or a conjugate one."
            )

    @property
    def support(self) -> tuple[float, float]:
        return self._support

    @property
    def mean(self) -> Array:
        return self._integral.average(lambda x: x)

    @property
    def variance(self) -> Array:
        mean = self.mean
        return self._integral.average(lambda x: (x - mean) ** 2)

    def logpdf(self, x: ArrayLike) -> Array:
        x = floats(x)
        logs = self._log_density(np.clip(x, *self._cuts[[0, -1]]).ravel()).reshape(x.shape)
        inside = (x >= self._support[0]) & (x <= self._support[1])
        return np.where(inside, logs - self.log_normaliser, -np.inf)

    @property
    def mode(self) -> Array:
        # The quadrature stops one float short of each edge, so a peak there is at the edge.
        mode, ends = super().mode, self._cuts[[0, -1]]
        at_edge = self.logpdf(ends) >= self.logpdf(mode) - 1e-12
        return np.select(list(at_edge), list(self._support), mode)

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return self._integral.tail(x, upper)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return self._integral.tail_point(area, upper)

    def breakpoints(self) -> Array:
        # Panel edges follow every peak and kink, where quantiles alone could step over one.
        holds_mass = self._integral.weights.sum(axis=-1) > 1e-12
        return np.union1d(super().breakpoints(), self._cuts[1:][holds_mass])
