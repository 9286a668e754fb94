"""Weighted sums of distributions."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution
from bayescli.core.distributions.notation import written_mixture
from bayescli.core.distributions.peaks import Multimodal
from bayescli.core.numerics.logs import log, log_sum
from bayescli.core.numerics.roots import solve
from bayescli.errors import InputError

_MAX_LANDMARKS = 2000


def _checked_weights(weights: ArrayLike, count: int | None) -> Array:
    """The weights of a mixture with `count` components, if that is known."""
    weights = floats(weights)
    if not weights.ndim or count not in (None, weights.shape[-1]):
        raise InputError("A mixture needs a list with one weight for each component.")
    if (weights < 0).any() or (np.abs(weights.sum(axis=-1) - 1) > 1e-6).any():
        raise InputError("A mixture's weights must be 0 or more, and add up to 1.")
    return weights


class Mixture(Multimodal):
    """Σ weight · component, with weights that add up to 1 along their last axis.

    `components` is a sequence of distributions, or, far quicker for many components, one
    distribution whose parameters run over them along their last axis.
    """

    def __init__(self, weights: ArrayLike, components: Sequence[Distribution] | Distribution):
        self._stacked = isinstance(components, Distribution)
        self.components = (components,) if isinstance(components, Distribution) else (*components,)
        self.weights = _checked_weights(weights, None if self._stacked else len(self.components))

    def __str__(self) -> str:
        if self._stacked:
            return f"a mixture of {self.weights.shape[-1]} components"
        return written_mixture(self.weights, self.components)

    def _each(self, f: Callable[[Distribution, Array], Array], x: ArrayLike = 0.0) -> Array:
        """Evaluate `f` for every component, along a last axis."""
        if self._stacked:
            return f(self.components[0], floats(x)[..., None])
        return np.stack(np.broadcast_arrays(*(f(c, floats(x)) for c in self.components)), axis=-1)

    @np.errstate(invalid="ignore")
    def _average(self, values: Array) -> Array:
        return floats(np.where(self.weights > 0, self.weights * values, 0).sum(axis=-1))

    @np.errstate(invalid="ignore")
    def _log_average(self, logs: Array) -> Array:
        return log_sum(np.where(self.weights > 0, log(self.weights) + logs, -np.inf))

    @property
    def support(self) -> tuple[float, float]:
        lowers, uppers = zip(*(part.support for part in self.components), strict=True)
        return min(lowers), max(uppers)

    @property
    def mean(self) -> Array:
        return self._average(self._each(lambda part, _: part.mean))

    @property
    def variance(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            spreads = self._each(
                lambda part, mean: part.variance + (part.mean - mean) ** 2, self.mean
            )
        return self._average(spreads)

    def logpdf(self, x: ArrayLike) -> Array:
        return self._log_average(self._each(lambda part, at: part.logpdf(at), x))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        areas = self._each(lambda part, at: part.tail(at, upper), x)
        return floats(np.minimum(self._average(areas), 1))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return self._log_average(self._each(lambda part, at: part.log_tail(at, upper), x))

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        area = floats(area)
        points = self._each(lambda part, p: part.tail_point(p, upper), area)
        sign = -1 if upper else 1

        def excess(x: Array) -> Array:
            # Whole components are counted exactly and only their small tails are added, or the
            # median between two distant peaks would be anywhere that the sum rounds to a half.
            near = self._each(lambda part, at: part.tail(at, upper), x)
            if self._stacked:
                return floats(sign * (self._average(near) - area))
            far = self._each(lambda part, at: part.tail(at, not upper), x)
            whole = self._average(floats(near > far)) - area
            return floats(sign * (whole + self._average(np.where(near > far, -far, near))))

        return solve(excess, points.min(axis=-1), points.max(axis=-1))

    def breakpoints(self) -> Array:
        if self._stacked:
            return super().breakpoints()
        marks = np.unique(np.concatenate([part.breakpoints() for part in self.components]))
        centres = self._each(lambda part, _: part.median)
        return np.union1d(marks[:: 1 + len(marks) // _MAX_LANDMARKS], [*centres, marks[-1]])

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        if self._stacked:
            return super().draws(count, rng)
        counts = rng.multinomial(count, self.weights / self.weights.sum())
        parts = [part.draws(n, rng) for part, n in zip(self.components, counts, strict=True)]
        return rng.permutation(np.concatenate(parts))

    def widened(self, factor: float) -> "Mixture":
        parts = [part.widened(factor) for part in self.components]
        return Mixture(self.weights, parts[0] if self._stacked else parts)
