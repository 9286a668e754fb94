"""The distribution of each row's response, given each of some draws of the unknowns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.distributions.normal import LocationScale
from bayescli.core.language.families import Marginals
from bayescli.core.language.graph import Node, Values, evaluate, placeholder
from bayescli.core.language.laws import Law
from bayescli.core.language.sums import possible
from bayescli.errors import InputError


def _centre(marginals: Marginals) -> Array:
    return marginals.mode if isinstance(marginals, LocationScale) else marginals.mean


@dataclass(frozen=True, eq=False)
class RowDistributions:
    """Results are shaped (draws, rows). Most raise InputError if an argument is out of range."""

    law: Law
    given: Values
    shape: tuple[int, int]

    @classmethod
    def at(cls, law: Law, values: Sequence[Array]) -> "RowDistributions":
        """From the values of `law.nodes`, each shaped (draws, rows)."""
        given = {placeholder(values[0].shape[1]): value[:, None] for value in values}
        nodes = iter(given)
        return cls(law.rebuilt(lambda _: next(nodes)), given, (len(values[0]), values[0].shape[1]))

    @cached_property
    def _values(self) -> Values:
        nodes = self.law.nodes
        return dict(zip(nodes, evaluate(nodes, self.given), strict=True))

    def value(self, node: Node) -> Array:
        """Of one of the law's weights or arguments."""
        return np.broadcast_to(self._values[node][:, 0], self.shape)

    def take(self, rows: Mask) -> "RowDistributions":
        """Some of the rows."""
        return self.at(self.law, [self.value(node)[:, rows] for node in self.law.nodes])

    def faults(self) -> Iterator[tuple[str, Mask]]:
        """Each rule that is broken, with the rows that break it in some draw."""
        for part in self.law.parts:
            if (broken := ~(self.value(part.weight) >= 0)).any():
                yield "a mixture's weights must be from 0 to 1", np.asarray(broken.any(axis=0))
            for rule, broken, _ in part.faults([self.value(node) for node in part.arguments]):
                yield rule, np.asarray(broken.any(axis=0))

    @cached_property
    def components(self) -> list[Marginals]:
        """One for each part of the law."""
        for rule, _ in self.faults():
            raise InputError(f"{rule}, but is not in some draws")
        return [part.family.at(*map(self.value, part.arguments)) for part in self.law.parts]

    @np.errstate(all="ignore")
    def _mixed(self, each: Callable[[Marginals], Array]) -> Array:
        if not self.law.is_mixture:
            return each(self.components[0])
        weights = (self.value(part.weight) for part in self.law.parts)
        return floats(sum(w * each(c) for w, c in zip(weights, self.components, strict=True)))

    @cached_property
    def mean(self) -> Array:
        """Infinite where a tail is too heavy. A symmetric family's is always its centre."""
        return self._mixed(_centre)

    @cached_property
    def variance(self) -> Array:
        """By the law of total variance, for a mixture. Infinite where a tail is too heavy."""
        total = self._mixed(lambda each: each.variance + (_centre(each) - self.mean) ** 2)
        return np.where(np.isnan(total), np.inf, total)

    @property
    @np.errstate(all="ignore")
    def leverage(self) -> Array:
        """For each row, the variance of its mean over the draws, as a share of its noise."""
        noise = self._mixed(lambda c: c.scale**2 if isinstance(c, LocationScale) else c.variance)
        return floats(np.minimum(np.nan_to_num(self.mean.var(axis=0) / noise.mean(axis=0)), 1))

    def cdf(self, at: ArrayLike) -> Array:
        """P(Y ≤ at)."""
        return self._mixed(lambda each: each.cdf(at))

    def mid_cdf(self, y: Array) -> Array:
        """P(Y < y) + P(Y = y) / 2."""
        return (self.cdf(y) + self.cdf(y - 1)) / 2 if self.law.is_whole else self.cdf(y)

    def log_density(self, y: Array) -> Array:
        """Of a value for each row, or for each draw and row."""
        x = placeholder(self.shape[1])
        given = {**self.given, x: y.reshape(-1, 1, self.shape[1])}
        (logs,) = evaluate([self.law.log_density(x)], given)
        return np.broadcast_to(possible(logs)[:, 0], self.shape)

    def draw(self, rng: np.random.Generator) -> Array:
        """A replicate of each row for each draw."""
        return self.law.draw(self._values, *self.shape, rng)[:, 0]
