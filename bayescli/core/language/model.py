"""A written model, with its names resolved and its data in place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.language.families import INF
from bayescli.core.language.graph import Node, Values, inputs_of
from bayescli.core.language.laws import Law
from bayescli.core.language.rows import distinct_rows, in_rows
from bayescli.errors import InputError, NoAnswerError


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


@dataclass(frozen=True, eq=False)
class Observation:
    """Data and their distribution. Each value stands for `weights` alike."""

    name: str
    values: Array
    law: Law
    weights: Array

    @property
    def count(self) -> int:
        return int(self.weights.sum())

    def part(self, rows: Indices) -> "Observation":
        """Some of the rows, each standing for one."""
        return Observation(
            self.name, self.values[rows], in_rows(self.law, rows), np.ones(len(rows))
        )

    @cached_property
    def compressed(self) -> tuple[Array, Law, Array]:
        """The same likelihood from fewer rows: their values, their law and their weights."""
        return distinct_rows(self.values, self.law, self.weights)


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
class WrittenModel:
    """`unknowns` come after those that they depend on, and `reported` in the order typed."""

    unknowns: tuple[Unknown, ...]
    observations: tuple[Observation, ...]
    reported: tuple[Quantity, ...]

    def behind(self, placeholders: set[Node]) -> list[Unknown]:
        """These unknowns, and all that their priors depend on."""
        needed = set(placeholders)
        for unknown in reversed(self.unknowns):
            if unknown.node in needed:
                needed |= inputs_of(unknown.law.nodes)
        return [unknown for unknown in self.unknowns if unknown.node in needed]

    @cached_property
    def fitted(self) -> list[Unknown]:
        """The unknowns that the data depend on. The others are drawn afterwards."""
        return self.behind(inputs_of(node for seen in self.observations for node in seen.law.nodes))

    @property
    def dimension(self) -> int:
        """How many continuous numbers are fitted."""
        return sum(unknown.node.width for unknown in self.fitted if not unknown.law.is_whole)

    @property
    def predicted(self) -> list[Unknown]:
        return [unknown for unknown in self.unknowns if unknown not in self.fitted]

    @property
    def laws(self) -> list[Law]:
        """The factors of the posterior."""
        return [each.law for each in self.fitted] + [each.law for each in self.observations]

    def _demands(self) -> Iterator[tuple[Node, float, float]]:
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
    def cuts(self) -> dict[Node, Truncation]:
        """Books write `sigma ~ cauchy(0, 5)` for the half of it that a scale can take."""
        allowed: dict[Node, tuple[float, float]] = {}
        for node, lower, upper in self._demands():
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
        return WrittenModel(
            tuple(changed.get(unknown, unknown) for unknown in self.unknowns),
            self.observations,
            self.reported,
        )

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
            if node in self.cuts:
                values[node] = self.cuts[node].draws((count, 1, node.width), rng)
                continue
            try:
                values[node] = floats(unknown.law.draw(values, count, node.width, rng))
            except InputError as error:
                raise InputError(
                    f"Cannot draw {unknown.name}: {error}. Keep it in range by its priors, or with "
                    "exp(), logistic() or max()."
                ) from error
        return values
