"""The distribution of each row's response, given each of some draws of the unknowns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.language.families import Marginals
from bayescli.core.language.graph import Node, Values, evaluate, placeholder
from bayescli.core.language.laws import Law
from bayescli.core.language.sums import possible
from bayescli.errors import InputError


@dataclass(frozen=True, eq=False)
class Conditional:
    """Results are shaped (draws, rows). Most raise InputError if an argument is out of range."""

    law: Law
    given: Values
    shape: tuple[int, int]

    @cached_property
    def _values(self) -> Values:
        nodes = self.law.nodes
        return dict(zip(nodes, evaluate(nodes, self.given), strict=True))

    def value(self, node: Node) -> Array:
        """Of one of the law's weights or arguments."""
        return np.broadcast_to(self._values[node][:, 0], self.shape)

    def faults(self) -> Iterator[tuple[str, Mask]]:
        """Each rule that is broken, with the rows that break it in some draw."""
        for part in self.law.parts:
            if (broken := ~(self.value(part.weight) >= 0)).any():
                yield "a mixture's weights must be from 0 to 1", broken.any(axis=0)
            for rule, broken, _ in part.faults([self.value(node) for node in part.arguments]):
                yield rule, broken.any(axis=0)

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
        """NaN or infinite where the tails are too heavy."""
        return self._mixed(lambda each: each.mean)

    @cached_property
    def variance(self) -> Array:
        """By the law of total variance, for a mixture."""
        return self._mixed(lambda each: each.variance + (each.mean - self.mean) ** 2)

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
