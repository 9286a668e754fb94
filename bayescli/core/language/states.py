"""The values that unknown whole numbers can take together, over which they are summed out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.language.graph import Node, constant, levels_reached, substituted
from bayescli.core.language.model import Unknown, WrittenModel
from bayescli.errors import UsageError

MOST_STATES = 2_000_000
MOST_CELLS = 20_000_000  # states times rows
_CONTINUOUS = "Narrow the range, or use a continuous prior such as uniform(lo,hi)."


@dataclass(frozen=True)
class States:
    """`table` has a row for each state and a column for each of the `unknowns`.

    Unknowns with levels are summed out level by level. `cut_at` is where the sum stops, for each
    that has no greatest value.
    """

    unknowns: Sequence[Unknown]
    table: Array
    cut_at: dict[Node, float]

    @property
    def levels(self) -> int:
        return self.unknowns[0].node.width if self.unknowns else 1

    def constants(self) -> dict[Node, Node]:
        """Each unknown's placeholder, with its value in every state."""
        return {
            unknown.node: constant(np.repeat(column[:, None], self.levels, axis=1))
            for unknown, column in zip(self.unknowns, self.table.T, strict=False)
        }

    def groups(self, nodes: Sequence[Node], width: int) -> Indices:
        """For each element of a term made of these nodes, the level that it depends on."""
        found = levels_reached([unknown.node for unknown in self.unknowns], nodes, width)
        if found is None:
            raise self.not_separable()
        return found

    def not_separable(self) -> UsageError:
        """The refusal of a sum that does not split by level."""
        return UsageError(
            f"Cannot sum out {', '.join(unknown.name for unknown in self.unknowns)}: unknown whole "
            "numbers with levels must all have the same ones, and a row may depend on one level "
            "only. Write a mixture instead, like 'y ~ w*normal(a,s) + (1-w)*normal(b,s)'."
        )


def _first_cut(model: WrittenModel, unknown: Unknown) -> float:
    """Far enough for the data, and for a prior in numbers. It is raised if that proves short."""
    largest = max(float(np.abs(seen.values).max()) for seen in model.observations)
    if unknown.law.is_fixed:
        draws = unknown.law.draw({}, 1000, unknown.node.width, np.random.default_rng(0))
        largest = max(largest, draws.max())
    return float(np.floor(2 * largest + 20))


def enumerate_states(model: WrittenModel, cut_at: Mapping[Node, float]) -> States:
    """Every combination of the fitted whole numbers, which is one empty state if there is none."""
    unknowns = [unknown for unknown in model.fitted if unknown.law.is_whole]
    states = States(unknowns, np.empty((1, 0)), {})
    if len({unknown.levels for unknown in unknowns}) > 1:
        raise states.not_separable()
    for unknown in unknowns:
        lower, upper = (substituted(end, states.constants()) for end in unknown.law.support)
        if not lower.is_constant:
            raise UsageError(
                f"The least value of {unknown.name} depends on a continuous unknown, so it cannot "
                "be summed out. Give it a fixed one."
            )
        least, most = np.ceil(lower.value.min()), upper.value.max() if upper.is_constant else np.inf
        if most == np.inf:
            most = cut_at.get(unknown.node) or max(least, 0) + _first_cut(model, unknown)
            states.cut_at[unknown.node] = most
        count = len(states.table) * (np.floor(most) - least + 1)
        if not 0 < count <= MOST_STATES or count * states.levels > MOST_CELLS:
            raise UsageError(
                f"With {unknown.name}, the unknown whole numbers take {count:,.0f} values "
                f"together, and the limit for summing them is {MOST_STATES:,}. {_CONTINUOUS}"
            )
        values = floats(np.arange(least, np.floor(most) + 1))
        earlier = np.repeat(states.table, len(values), axis=0)
        table = np.column_stack([earlier, np.tile(values, len(states.table))])
        states = States(unknowns, table, states.cut_at)
    return states


def require_memory(states: States, rows: int) -> None:
    """Refuse a sum over states that is too large to hold for every row."""
    if len(states.table) > 1 and len(states.table) * rows > MOST_CELLS:
        raise UsageError(
            f"{len(states.table):,} values of the unknown whole numbers in each of {rows:,} rows "
            f"are past the limit of {MOST_CELLS:,} in all. {_CONTINUOUS}"
        )
