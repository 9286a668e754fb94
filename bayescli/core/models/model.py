"""A model: a family with its rows, terms, and their priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.models.families.base import Family
from bayescli.core.models.parameters import Block
from bayescli.core.models.terms import Curve, Fixed, Grouping, Term


@dataclass(frozen=True, eq=False)
class Model:
    """eta is `offset` plus the terms. Each row stands for `counts` alike.

    θ holds the coordinates of all the `blocks`, with the family's `further` parameters last.
    """

    outcomes: Family
    further: Block
    offset: Array
    counts: Array
    fixed: Fixed
    groupings: tuple[Grouping, ...] = ()
    curves: tuple[Curve, ...] = ()
    prior_only: bool = False

    @property
    def terms(self) -> tuple[Term, ...]:
        """The fixed term first."""
        return self.fixed, *self.groupings, *self.curves

    @cached_property
    def is_normal(self) -> bool:
        """Whether the effects are exactly normal, given θ."""
        return self.prior_only or self.outcomes.as_normal() is not None

    @property
    def blocks(self) -> list[Block]:
        """All the parameters that are not effects."""
        return [*(block for term in self.terms for block in term.blocks), self.further]

    @cached_property
    def places(self) -> list[slice]:
        """The part of θ that is each term's, and then the family's."""
        counts = [sum(len(block.names) for block in term.blocks) for term in self.terms]
        ends = np.cumsum([*counts, len(self.further.names)]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    @property
    def start(self) -> Array:
        """The θ at which a search begins."""
        return np.concatenate([block.start for block in self.blocks])

    @property
    def parameter_names(self) -> list[str]:
        """Those that are reported."""
        return [name for block in self.blocks for name in block.names if name]

    @property
    def names(self) -> list[str]:
        """Of the coefficients, and then the parameters."""
        return [*self.fixed.names, *self.parameter_names]

    @cached_property
    def base(self) -> Array:
        """eta where all effects are zero."""
        return self.offset + self.fixed.origin @ self.fixed.columns

    def eta(self, effects: Sequence[Array]) -> Array:
        """The linear predictor, (chains, rows)."""
        return self.base + sum(t.times(own) for t, own in zip(self.terms, effects, strict=True))

    def reported(self, effects: Array, theta: Array) -> Array:
        """The coefficients and then the parameters in the data's units, from the fixed effects."""
        working = self.fixed.origin + effects
        values, start = [working @ self.fixed.to_raw.T], 0
        for block in self.blocks:
            own = block.evaluate(theta[:, start : start + len(block.names)])[0]
            values.append(own[:, [bool(name) for name in block.names]])
            start += len(block.names)
        if self.outcomes.kind == "rank":
            values[-1] -= (working @ self.fixed.intercept_shift)[:, None]
        return np.hstack(values)

    def under(self, priors: Mapping[str, Distribution]) -> "Model":
        """With priors, in the data's own units, for some coefficients and parameters."""
        return replace(
            self,
            further=self.further.under(priors),
            fixed=self.fixed.under(priors),
            groupings=tuple(term.under(priors) for term in self.groupings),
            curves=tuple(term.under(priors) for term in self.curves),
        )

    def widened(self, factor: float) -> "Model":
        """With the priors of coefficients and of spreads `factor` times as wide."""
        return replace(
            self,
            further=self.further.widened(factor),
            fixed=self.fixed.widened(factor),
            groupings=tuple(term.widened(factor) for term in self.groupings),
            curves=tuple(term.widened(factor) for term in self.curves),
        )

    def merged(self) -> "Model":
        """The same posterior from fewer rows, if many are alike."""
        lines = [self.outcomes.y, self.outcomes.sizes, self.offset, *self.fixed.columns]
        lines += [curve.x for curve in self.curves]
        lines += [floats(line) for g in self.groupings for line in (g.codes, *g.columns)]
        kinds = np.zeros(len(self.counts), np.intp)
        for line in lines:
            values, places = np.unique(line, return_inverse=True)
            _, first, kinds = np.unique(
                kinds * len(values) + places, return_index=True, return_inverse=True
            )
            if len(first) > 0.8 * len(kinds):
                return self
        return replace(self.take(first), counts=floats(np.bincount(kinds, self.counts)))

    def take(self, rows: Indices) -> "Model":
        """Of some of the rows, under the same priors."""
        return replace(
            self,
            outcomes=self.outcomes.take(rows),
            offset=self.offset[rows],
            counts=self.counts[rows],
            fixed=self.fixed.take(rows),
            groupings=tuple(term.take(rows) for term in self.groupings),
            curves=tuple(term.take(rows) for term in self.curves),
        )
