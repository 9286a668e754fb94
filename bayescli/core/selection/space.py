"""The subsets of a formula's terms, and their prior probabilities."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats

ModelPrior = Literal["uniform", "beta-binomial"]


@dataclass(frozen=True)
class ModelSpace:
    """A model is an integer whose bit t says whether it has term t.

    The model matrix has `fixed` columns that every model keeps, such as the intercept, and then
    `widths[t]` columns for each term. Term t may appear only with all the earlier terms `needs[t]`.
    """

    widths: Sequence[int]
    needs: Sequence[int]
    fixed: int = 1
    prior: ModelPrior = "uniform"

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def starts(self) -> list[int]:
        """The first column of each term, and then the number of columns."""
        return list(accumulate(self.widths, initial=self.fixed))

    @cached_property
    def term_of_column(self) -> Indices:
        """The term of each column after the fixed ones."""
        return np.repeat(np.arange(len(self)), self.widths)

    @cached_property
    def log_priors(self) -> Array:
        """The log prior weight of a model with 0, 1, 2... terms, apart from a constant."""
        sizes = np.arange(len(self) + 1)
        if self.prior == "uniform":
            return np.zeros(len(sizes))
        return floats(special.betaln(sizes + 1, len(self) - sizes + 1))

    @cached_property
    def _constraints(self) -> list[tuple[int, int]]:
        return [(1 << term, need) for term, need in enumerate(self.needs) if need]

    def allows(self, model: int) -> bool:
        """Whether every term of the model comes with the terms that it needs."""
        constraints = self._constraints
        return not constraints or all(model & n == n for bit, n in constraints if model & bit)

    def terms(self, model: int) -> Mask:
        """Which terms the model has."""
        packed = np.frombuffer(model.to_bytes(len(self) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=len(self), bitorder="little").view(np.bool_)

    def columns(self, model: int) -> Indices:
        """The model's columns, the fixed ones first."""
        chosen = self.terms(model)[self.term_of_column].nonzero()[0] + self.fixed
        return np.concatenate([np.arange(self.fixed), chosen])

    def models(self) -> Iterator[int]:
        """Every allowed model. Check `count` first."""
        models = [0]
        for term, need in enumerate(self.needs):
            models += [model | 1 << term for model in models if model & need == need]
        return iter(models)

    def count(self, most: int) -> int | None:
        """The number of allowed models, or None if it is above `most`."""
        # Models are alike if they agree on the terms that later ones need.
        alike, needed = Counter({0: 1}), [0, *accumulate(reversed(self.needs), int.__or__)][::-1]
        for term, need in enumerate(self.needs):
            grown: Counter[int] = Counter()
            for model, number in alike.items():
                grown[model & needed[term + 1]] += number
                if model & need == need:
                    grown[(model | 1 << term) & needed[term + 1]] += number
            alike = grown
            if alike.total() > most or len(alike) > 2**16:
                return None
        return alike.total()
