"""A written model, with its names resolved and its data in place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.language.families import INF
from bayescli.core.language.graph import (
    Node,
    Values,
    constant,
    inputs_of,
    levels_reached,
    substituted,
)
from bayescli.core.language.laws import Law
from bayescli.core.language.observations import Observation
from bayescli.errors import InputError, NoAnswerError, UsageError

MOST_STATES = 2_000_000
MOST_CELLS = 20_000_000  # states times rows
_NARROW = "Narrow the range, or use a continuous prior such as uniform(lo,hi)."


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something to report: one number, or one for each of its `levels`."""

    name: str
    levels: tuple[str, ...]
    node: Node

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{level}]" for level in self.levels] or [self.name]


@dataclass(frozen=True, eq=False)
class Unknown(Quantity):
    """A quantity with a prior. Its node is a placeholder."""

    law: Law


@dataclass(frozen=True)
class Truncation:
    """The range that is left to a prior whose unknown serves as a scale, a rate or a chance."""

    lower: float
    upper: float
    prior: Distribution | None  # None if it is flat

    @property
    def mass(self) -> float:
        return float(self.prior.mass(self.lower, self.upper)) if self.prior else 1.0

    def draws(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        assert self.prior
        beyond = self.prior.sf(self.upper) + self.mass * rng.random(shape)
        return np.clip(self.prior.tail_point(beyond, upper=True), self.lower, self.upper)


@dataclass(frozen=True)
class States:
    """The values that unknown whole numbers can take together, over which they are summed out.

    `table` has a row for each state and a column for each of the `unknowns`. Those with levels
    are summed out level by level. `cut_at` is where the sum stops, for each that has no end.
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

    def require_memory(self, rows: int) -> None:
        """Refuse a sum that is too large to hold for every row."""
        if len(self.table) > 1 and len(self.table) * rows > MOST_CELLS:
            raise UsageError(
                f"{len(self.table):,} values of the unknown whole numbers in each of {rows:,} rows "
                f"are past the limit of {MOST_CELLS:,} in all. {_NARROW}"
            )


@dataclass(frozen=True)
class WrittenModel:
    """`unknowns` come after those that they depend on, and `reported` in the order typed.

    `cut_at` is where a sum over an endless whole number stops, if its first end proved short.
    """

    unknowns: tuple[Unknown, ...]
    observations: tuple[Observation, ...]
    reported: tuple[Quantity, ...]
    cut_at: dict[Node, float] = field(default_factory=dict)

    def ancestors(self, placeholders: set[Node]) -> list[Unknown]:
        """These unknowns, and all that their priors depend on."""
        needed = set(placeholders)
        for unknown in reversed(self.unknowns):
            if unknown.node in needed:
                needed |= inputs_of(unknown.law.nodes)
        return [unknown for unknown in self.unknowns if unknown.node in needed]

    @cached_property
    def fitted(self) -> list[Unknown]:
        """The unknowns that the data depend on. The others are drawn afterwards."""
        return self.ancestors(
            inputs_of(node for seen in self.observations for node in seen.law.nodes)
        )

    @property
    def dimension(self) -> int:
        """How many continuous numbers are fitted."""
        return sum(unknown.node.width for unknown in self.fitted if not unknown.law.is_whole)

    @cached_property
    def names(self) -> list[str]:
        """Of every number that is reported."""
        return [name for quantity in self.reported for name in quantity.names]

    @property
    def predicted(self) -> list[Unknown]:
        return [unknown for unknown in self.unknowns if unknown not in self.fitted]

    @property
    def laws(self) -> list[Law]:
        """The factors of the posterior."""
        return [each.law for each in self.fitted] + [each.law for each in self.observations]

    @property
    def arguments(self) -> list[Node]:
        """Every weight and argument of the `laws`."""
        return [node for law in self.laws for node in law.nodes]

    def _first_cut(self, unknown: Unknown) -> float:
        """Far enough for the data, and for a prior in numbers, unless it proves short."""
        largest = max(float(np.abs(seen.values).max()) for seen in self.observations)
        if unknown.law.is_fixed:
            draws = unknown.law.draw({}, 1000, unknown.node.width, np.random.default_rng(0))
            largest = max(largest, draws.max())
        return float(np.floor(2 * largest + 20))

    @cached_property
    def states(self) -> States:
        """Every combination of the fitted whole numbers: one empty state if there is none."""
        unknowns = [unknown for unknown in self.fitted if unknown.law.is_whole]
        states = States(unknowns, np.empty((1, 0)), {})
        if len({unknown.levels for unknown in unknowns}) > 1:
            raise states.not_separable()
        for unknown in unknowns:
            lower, upper = (substituted(end, states.constants()) for end in unknown.law.support)
            if not lower.is_constant:
                raise UsageError(
                    f"The least value of {unknown.name} depends on a continuous unknown, so it "
                    "cannot be summed out. Give it a fixed one."
                )
            least, most = (
                np.ceil(lower.value.min()),
                upper.value.max() if upper.is_constant else np.inf,
            )
            if most == np.inf:
                most = self.cut_at.get(unknown.node) or max(least, 0) + self._first_cut(unknown)
                states.cut_at[unknown.node] = most
            count = len(states.table) * (np.floor(most) - least + 1)
            if not 0 < count <= MOST_STATES or count * states.levels > MOST_CELLS:
                raise UsageError(
                    f"With {unknown.name}, the unknown whole numbers take {count:,.0f} values "
                    f"together, and the limit for summing them is {MOST_STATES:,}. {_NARROW}"
                )
            values = floats(np.arange(least, np.floor(most) + 1))
            earlier = np.repeat(states.table, len(values), axis=0)
            table = np.column_stack([earlier, np.tile(values, len(states.table))])
            states = States(unknowns, table, states.cut_at)
        return states

    def _argument_supports(self) -> Iterator[tuple[Node, float, float]]:
        """Each argument, with the range that its family allows it."""
        for law in [each.law for each in self.unknowns] + [each.law for each in self.observations]:
            for part in law.parts:
                yield part.weight, 0.0, 1.0
                for node, domain in zip(
                    part.arguments, part.family.parameters.values(), strict=True
                ):
                    if domain.lower == 0:
                        source = node.parents[0] if node.kind == "take" else node
                        yield source, 0.0, 1.0 if domain.upper == 1 else INF

    @cached_property
    def truncations(self) -> dict[Node, Truncation]:
        """Books write `sigma ~ cauchy(0, 5)` for the half of it that a scale can take."""
        allowed: dict[Node, tuple[float, float]] = {}
        for node, lower, upper in self._argument_supports():
            allowed[node] = lower, min(upper, allowed.get(node, (0, INF))[1])
        cuts = {}
        for unknown in self.unknowns:
            law, prior = unknown.law, unknown.law.distribution()
            if unknown.node not in allowed or (law.is_proper and prior is None):
                continue
            (lower, upper), (least, most) = allowed[unknown.node], law.support
            ends = least.value.item(), most.value.item()
            if ends[0] < lower or ends[1] > upper:
                cuts[unknown.node] = Truncation(max(lower, ends[0]), min(upper, ends[1]), prior)
                if ends[1] <= lower or ends[0] >= upper or not cuts[unknown.node].mass > 0:
                    raise InputError(
                        f"{unknown.name} is used where it must be from {lower:g} to {upper:g}, "
                        "but its prior has no mass there. Change the prior."
                    )
        return cuts

    def widened(self, factor: float) -> "WrittenModel":
        """With `factor` times the spread in each prior that is typed in numbers."""
        changed = {
            unknown: replace(unknown, law=Law(tuple(p.widened(factor) for p in unknown.law.parts)))
            for unknown in self.fitted or self.unknowns
        }
        unknowns = tuple(changed.get(unknown, unknown) for unknown in self.unknowns)
        return WrittenModel(unknowns, self.observations, self.reported)

    def simulate(self, given: Values, count: int, rng: np.random.Generator) -> Values:
        """`given`, with `count` draws of every other unknown from its prior."""
        values = dict(given)
        for unknown in self.unknowns:
            node = unknown.node
            if node in values:
                continue
            if not unknown.law.is_proper:
                raise NoAnswerError(
                    f"{unknown.name} has a flat prior and no data bear on it, so its distribution "
                    "is improper. Give it a proper prior, or use it in an observed statement."
                )
            if node in self.truncations:
                values[node] = self.truncations[node].draws((count, 1, node.width), rng)
                continue
            try:
                values[node] = floats(unknown.law.draw(values, count, node.width, rng))
            except InputError as error:
                raise InputError(
                    f"Cannot draw {unknown.name}: {error}. Keep it in range by its priors, or with "
                    "exp(), logistic() or max()."
                ) from error
        return values
