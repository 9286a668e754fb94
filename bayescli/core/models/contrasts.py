"""Named linear combinations of averages that are laid out on a grid."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayescli.core.arrays import Array, floats


class Combinations(NamedTuple):
    """Each name has a row of `weights`."""

    names: list[str]
    weights: Array

    @classmethod
    def each(cls, names: Sequence[str]) -> "Combinations":
        """The quantities themselves."""
        return cls([*names], np.eye(len(names)))

    def differences(self, against_first: bool = False) -> "Combinations":
        """Each less each earlier one, with those against the first at the start."""
        pairs = [p for p in combinations(range(len(self.names)), 2) if not (against_first and p[0])]
        earlier, later = np.array(pairs, np.intp).reshape(-1, 2).T
        names = [f"{self.names[b]} - {self.names[a]}" for a, b in pairs]
        return Combinations(names, self.weights[later] - self.weights[earlier])

    def followed_by(self, other: "Combinations") -> "Combinations":
        """The rows of both."""
        return Combinations(self.names + other.names, np.vstack([self.weights, other.weights]))


def crossed(strata: Combinations, values: Combinations, outputs: Combinations) -> Combinations:
    """Over the whole grid, with the outputs varying fastest, and names like `b - a: good | x=1`."""
    names = [
        " | ".join(filter(None, [": ".join(filter(None, [value, output])), stratum]))
        for stratum in strata.names
        for value in values.names
        for output in outputs.names
    ]
    weights = np.kron(strata.weights, np.kron(values.weights, outputs.weights))
    return Combinations(names, floats(weights))
