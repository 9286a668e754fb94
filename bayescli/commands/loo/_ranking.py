"""Models in order of their leave-one-out score, and the words for the gaps between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.phrases import listed, number

CLEAR = 2.0  # standard errors
SLIGHT = 4.0  # a difference below which its standard error is itself unreliable


def _error_of_sum(values: Array) -> Array:
    n = values.shape[-1]
    return floats(np.sqrt(n) * values.std(axis=-1, ddof=min(1, n - 1)))


@dataclass(frozen=True)
class Ranking:
    """`densities` is (models, rows), the best first."""

    names: Sequence[str]
    densities: Array

    @classmethod
    def of(cls, names: Sequence[str], densities: Sequence[Array]) -> "Ranking":
        """From models in any order. Ties keep theirs."""
        order = np.argsort([-own.sum() for own in densities], kind="stable")
        return cls([names[place] for place in order], floats(densities)[order])

    @cached_property
    def columns(self) -> dict[str, Array]:
        """Differences are taken row by row, which cancels what is hard for every model."""
        gaps = self.densities - self.densities[0]
        return {
            "loo": self.densities.sum(axis=1),
            "loo_se": _error_of_sum(self.densities),
            "loo_diff": gaps.sum(axis=1),
            "loo_diff_se": _error_of_sum(gaps),
        }

    @property
    def rivals(self) -> list[str]:
        """The models that the data cannot tell from the best."""
        near = -self.columns["loo_diff"] <= CLEAR * self.columns["loo_diff_se"] + 1e-6
        return [name for name, close in zip(self.names, near, strict=True) if close][1:]

    @property
    def conclusion(self) -> str:
        """For --robustness: a change of order among rivals changes nothing."""
        return "no model clearly predicts best" if self.rivals else f"{self.names[0]} predicts best"

    @property
    def sentence(self) -> str:
        """The best, and whether its lead is clear."""
        best, columns = self.names[0], self.columns
        if not self.names[1:]:
            loo, error = (number(columns[key][0]) for key in ("loo", "loo_se"))
            return f"The score of {best} is {loo}, with a standard error of {error}."
        gap, error = abs(columns["loo_diff"][1]), columns["loo_diff_se"][1]
        lead = (
            f"The highest score is that of {best}: it leads {self.names[1]} by {number(gap, 3)}, "
            f"with a standard error of {number(error, 3)}."
        )
        if self.rivals == [self.names[1]]:
            return f"{lead} That is too small for its standard error to choose between them."
        if self.rivals:
            return (
                f"{lead} Its lead over {listed(self.rivals, 'or', 4)} is too small for its "
                "standard error to choose between them."
            )
        small = f" A lead under {SLIGHT:g} is slight, and its standard error is rough."
        return lead + (small if gap < SLIGHT else "")
