"""The power of a z-test, and the sample size for a power."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal
from bayescli.core.distributions.notation import above_zero
from bayescli.core.sides import Alternative, direction, tail_area
from bayescli.errors import NoAnswerError

_LARGEST_N = 10**15


@dataclass(frozen=True)
class ZTest:
    """A test at level `alpha`, when the true mean is `effect` standard deviations over the null."""

    effect: float
    alpha: float = 0.05
    alternative: Alternative = "two-sided"

    def __post_init__(self) -> None:
        require_probability("alpha", self.alpha)
        direction(self.alternative)

    @property
    def accepted(self) -> tuple[float, float]:
        """The values of z between which the null is kept."""
        side = direction(self.alternative)
        critical = float(Normal(0, 1).tail_point(tail_area(self.alpha, self.alternative), True))
        return -np.inf if side > 0 else -critical, np.inf if side < 0 else critical

    def statistic(self, n: ArrayLike) -> Normal:
        """The distribution of z in samples of size n."""
        return Normal(self.effect * np.sqrt(above_zero("n", n, or_zero=True)), 1)

    def power(self, n: ArrayLike) -> Array:
        """The probability of rejecting the null, in either tail if the test has two."""
        (lower, upper), z = self.accepted, self.statistic(n)
        return floats(z.cdf(lower) + z.sf(upper))

    def type_2_error(self, n: ArrayLike) -> Array:
        """1 - power, with all its digits when it is tiny."""
        return self.statistic(n).mass(*self.accepted)

    def least_n(self, power: float) -> int:
        """The smallest sample that has at least this power."""
        require_probability("power", power)
        if self.power(1) >= power:
            return 1
        if self.effect == 0 or self.effect * direction(self.alternative) < 0:
            raise NoAnswerError(
                "No sample size reaches that power, since the true mean does not differ from the "
                "null in the direction tested. Check --true, --null and --alternative."
            )
        sizes = range(_LARGEST_N + 1)
        n = bisect_left(sizes, True, key=lambda n: bool(self.type_2_error(n) <= 1 - power))
        if n > _LARGEST_N:
            raise NoAnswerError("That power needs an n above 1e15. Plan for a larger difference.")
        return n
