"""The difference between two rates of success on the same items."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Beta, Distribution
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.quadrature import integrate
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import shortest_interval

_FLOOR = -1000.0  # a smaller logarithm cannot show in any float


class PairedDifference(Distribution):
    """P(only the second succeeds) - P(only the first does), under a Dirichlet on the four cells.

    It is D · (2 W - 1), where the share D of discordant items and the share W of wins among them
    are independent betas.
    """

    support = (-1.0, 1.0)
    mode = floats(np.nan)

    def __init__(self, wins: float, losses: float, ties: float, concentration: float = 1.0) -> None:
        self.won = Beta(wins + concentration, losses + concentration)
        self.discordant = Beta(wins + losses + 2 * concentration, ties + 2 * concentration)
        self._lost = Beta(self.won.b, self.won.a)
        self._marks = self.discordant.breakpoints(), np.abs(2 * self.won.breakpoints() - 1)

    @property
    def mean(self) -> Array:
        return floats((self.won.a - self.won.b) / (self.discordant.a + self.discordant.b))

    @property
    def variance(self) -> Array:
        total = self.discordant.a + self.discordant.b
        return floats((self.discordant.mean - self.mean**2) / (total + 1))

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def _log_average(self, t: float, log_f: Callable[[Array, Array], Array]) -> float:
        """Over D, of a function of D and of the W at which the difference is t."""
        shares, leads = self._marks

        def integrand(d: Array) -> Array:
            logs = self.discordant.logpdf(d) + log_f(d, np.clip((1 + t / d) / 2, 0, 1))
            return np.logaddexp(np.where(np.isfinite(logs), logs, -np.inf), _FLOOR)

        edges = np.clip(np.concatenate([[0, abs(t), 1], shares, abs(t) / leads]), 0, 1)
        return float(integrate(integrand, edges, tolerance=1e-8).log_value)

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        # A lower tail is the upper tail of the mirror image.
        side, sign = (self.won, 1) if upper else (self._lost, -1)

        def area(t: float) -> float:
            if not t or abs(t) >= 1:
                return float(side.sf(np.clip((1 + t) / 2, 0, 1)))
            return min(np.exp(self._log_average(t, lambda _, w: side.log_tail(w, upper=True))), 1)

        return floats(np.vectorize(area, otypes=[float])(sign * floats(x)))

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        # Normal scores are nearly linear in the point, and Cantelli's inequality brackets it.
        area = floats(area)
        reach = self.sd / np.sqrt(np.maximum(np.minimum(area, 1 - area), 1e-300))

        def misfit(x: Array) -> Array:
            gap = np.clip(special.ndtri(self.tail(x, upper)), -40, 40) - special.ndtri(area)
            return floats(-gap if upper else gap)

        ends = np.clip([self.mean - reach, self.mean + reach], -1, 1)
        return solve(misfit, ends[0], ends[1], near_zero=1e-8)

    def _hdi(self, level: float) -> tuple[Array, Array]:
        return shortest_interval(self.tail_point, self.logpdf, level)

    def logpdf(self, x: ArrayLike) -> Array:
        def density(d: Array, w: Array) -> Array:
            return np.where((w > 0) & (w < 1), self.won.logpdf(w) - log(2 * d), -np.inf)

        return floats(np.vectorize(lambda t: self._log_average(t, density), otypes=[float])(x))
