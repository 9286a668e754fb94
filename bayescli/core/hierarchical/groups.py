"""The groups' posteriors: mixtures over the points of a grid of populations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Beta, IntervalKind, Mixture, Normal
from bayescli.core.numerics.logs import LOG_2PI
from bayescli.core.numerics.shortest import shortest_interval

Hyper = Literal["full", "map2", "ml2"]

NOT_CONVERGED = (
    "The integral over the population did not converge. Check the data for extreme groups, "
    "use a plainer prior if you gave one, or try --hyper map2."
)
_MOST_CELLS = 100_000
_NEWTON_STEPS = 12


def _moment_matched(mixture: Mixture) -> Beta | Normal:
    """One distribution of the components' family, with the mixture's mean and variance."""
    mean, variance = mixture.mean, mixture.variance
    if not isinstance(parts := mixture.components[0], Beta):
        return Normal(mean, np.sqrt(variance))
    complement = (parts.b / (parts.a + parts.b)) @ mixture.weights
    size = np.maximum(mean * complement / variance - 1, 1e-3)
    return Beta(mean * size, complement * size)


@np.errstate(all="ignore")
def _newton_step(mixture: Mixture, x: Array, target: Array) -> tuple[Array, Array]:
    """A step on the scale of normal scores, and of log odds for a proportion; and the misfit."""
    score = special.ndtri(mixture.cdf(x))
    step = (target - score) * np.exp(-(score**2 + LOG_2PI) / 2 - mixture.logpdf(x))
    if isinstance(mixture.components[0], Beta):
        return special.expit(special.logit(x) + step / (x * (1 - x))), target - score
    return x + step, target - score


@dataclass(frozen=True)
class GroupPosteriors:
    """A posterior for each group. Groups with the same data are worked out once."""

    _weights: Array
    _components: Callable[[Indices], Beta | Normal]  # a row of components for each distinct case
    _cases: Indices  # each group's case

    def each(self, f: Callable[[Mixture], ArrayLike]) -> Array:
        """What `f` gives for each group's posterior. It gets many at once."""
        return self._by_block(lambda cases: f(self._mixture(cases)))

    @cached_property
    def mean(self) -> Array:
        """Each group's posterior mean."""
        return self.each(lambda mixture: mixture.mean)

    def interval(self, level: float = 0.95, kind: IntervalKind = "eti") -> tuple[Array, Array]:
        """Each group's credible interval. An HDI is always one piece."""
        require_interval(level, kind)
        lower, upper = self._by_block(lambda cases: self._ends(cases, level, kind))
        return lower, upper

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Joint draws, with a column for each group. A row's groups share one population."""
        picks = rng.choice(len(self._weights), count, p=self._weights)
        draws = np.empty((count, len(self._cases)))
        size = 1 + _MOST_CELLS // max(count, len(self._weights))
        for start in range(0, len(self._cases), size):
            parts = self._components(self._cases[start : start + size])
            if isinstance(parts, Beta):
                block = rng.beta(parts.a[:, picks], parts.b[:, picks])
            else:
                block = rng.normal(parts.mean[:, picks], parts.sd[:, picks])
            draws[:, start : start + size] = block.T
        return draws

    def _by_block(self, f: Callable[[Indices], ArrayLike]) -> Array:
        count, size = int(self._cases.max()) + 1, 1 + _MOST_CELLS // len(self._weights)
        blocks = np.split(np.arange(count), range(size, count, size))
        return floats(np.concatenate(list(map(f, blocks)), axis=-1)[..., self._cases])

    def _mixture(self, cases: Indices) -> Mixture:
        return Mixture(self._weights, self._components(cases))

    def _ends(self, cases: Indices, level: float, kind: IntervalKind) -> tuple[Array, Array]:
        mixture = self._mixture(cases)
        guess = _moment_matched(mixture)

        def tail_point(area: Array, upper: bool) -> Array:
            area = np.broadcast_to(area, cases.shape)
            return self._tail_point(cases, area, upper, guess.tail_point(area, upper))

        if kind == "hdi":
            return shortest_interval(tail_point, mixture.logpdf, level)
        outside = floats((1 - level) / 2)
        return tail_point(outside, False), tail_point(outside, True)

    def _tail_point(self, cases: Indices, area: Array, upper: bool, guess: Array) -> Array:
        """Newton's method nearly always ends in a step or two; a bracketed search does the rest."""
        x, target = guess.copy(), special.ndtri(area) * (-1 if upper else 1)
        unsolved = np.ones(len(cases), bool)
        for _ in range(_NEWTON_STEPS):
            active = np.flatnonzero(unsolved & np.isfinite(x))
            if not len(active):
                break
            x[active], misfit = _newton_step(
                self._mixture(cases[active]), x[active], target[active]
            )
            unsolved[active] = ~((np.abs(misfit) < 3e-4) & np.isfinite(x[active]))
        if unsolved.any():
            x[unsolved] = self._mixture(cases[unsolved]).tail_point(area[unsolved], upper)
        return np.where(np.abs(x) < np.finfo(float).tiny, 0.0, x)
