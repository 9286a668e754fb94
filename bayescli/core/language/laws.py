"""What stands to the right of `~`: a family with its arguments, or a mixture of those."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.distributions import Distribution, Mixture
from bayescli.core.language.families import FAMILIES, INF, WrittenFamily
from bayescli.core.language.graph import Node, Values, apply, constant, evaluate
from bayescli.core.language.logarithms import log_of
from bayescli.errors import InputError

WEIGHT_SLACK = 1e-6


@dataclass(frozen=True)
class LawComponent:
    """A family with its arguments, and its weight in a mixture."""

    name: str
    arguments: tuple[Node, ...]
    weight: Node

    @property
    def family(self) -> WrittenFamily:
        return FAMILIES[self.name]

    @property
    def support(self) -> tuple[Node, Node]:
        lower, upper = (apply("+", end, 0.0) for end in self.family.support(*self.arguments))
        return lower, upper

    def within(self, x: Node) -> Iterator[Node]:
        """For each finite end of the support, whether x is on the right side of it."""
        lower, upper = self.support
        before = "<" if self.family.is_open else "<="
        if not lower.equals(-INF) and not (lower.equals(0) and x.positive):
            yield apply(before, lower, x)
        if not upper.equals(INF) and not (upper.equals(1) and x.kind == "logistic"):
            yield apply(before, x, upper)

    def log_density(self, x: Node) -> Node:
        logs = self.family.log_density(x, *self.arguments)
        for inside in self.within(x):
            logs = apply("if", inside, logs, -INF)
        return logs

    def faults(self, values: list[Array | None]) -> Iterator[tuple[str, Mask, Array]]:
        """Each rule that the known arguments break, with where and by what value."""
        for (name, domain), value in zip(self.family.parameters.items(), values, strict=True):
            if value is not None and (broken := ~domain.holds(value)).any():
                yield f"{self.name}'s {name} must be {domain.words}", broken, value
        known = [value for value in values if value is not None]
        if self.family.ordered and len(known) == len(values):
            broken = ~self.family.ordered(*known)
            if broken.any():
                *lesser, greatest = self.family.parameters
                rule = f"{self.name}'s {greatest} must be above its {', then '.join(lesser[::-1])}"
                yield rule, broken, known[-1] + np.zeros(broken.shape)

    def draw(self, values: list[Array], count: int, rng: np.random.Generator) -> Array:
        """A draw for each element of the flat arguments."""
        for rule, broken, value in self.faults([*values]):
            raise InputError(
                f"{rule}, but is not in {100 * broken.mean():.3g}% of the draws, where it is "
                f"{value[broken][0]:.4g}, for one"
            )
        with np.errstate(all="ignore"):
            return self.family.at(*values).draws(count, rng)

    def widened(self, factor: float) -> "LawComponent":
        """With `factor` times the spread, if every argument is a number and there is a rule."""
        if not all(node.is_constant and node.width == 1 for node in self.arguments):
            return self
        name, numbers = self.name, [node.value.item() for node in self.arguments]
        if name == "uniform" and numbers == [0, 1]:
            name, numbers = "beta", [1.0, 1.0]
        if name == "integers":
            numbers[1] = numbers[0] + max(round((numbers[1] - numbers[0] + 1) * factor) - 1, 0)
        elif name == "uniform" and numbers[0] == 0:
            numbers[1] *= factor
        elif named := FAMILIES[name].named:
            numbers = list(map(float, named.build(*numbers).widened(factor).parameters))
        else:
            return self
        return LawComponent(name, tuple(map(constant, numbers)), self.weight)


@dataclass(frozen=True)
class Law:
    """One part, or several that are all continuous or all whole."""

    parts: tuple[LawComponent, ...]

    @property
    def nodes(self) -> list[Node]:
        """Every weight and argument."""
        return [node for part in self.parts for node in (part.weight, *part.arguments)]

    @property
    def is_mixture(self) -> bool:
        return len(self.parts) > 1

    @property
    def name(self) -> str:
        """That of its family, or `mixture`."""
        return "mixture" if self.is_mixture else self.parts[0].name

    @property
    def is_whole(self) -> bool:
        return self.parts[0].family.whole

    @property
    def is_proper(self) -> bool:
        return self.parts[0].family.is_proper

    @property
    def is_fixed(self) -> bool:
        """Whether it depends on no unknown."""
        return all(node.is_constant for node in self.nodes)

    @property
    def support(self) -> tuple[Node, Node]:
        lowers, uppers = zip(*(part.support for part in self.parts), strict=True)
        return _outermost("min", lowers, -INF), _outermost("max", uppers, INF)

    def rebuilt(self, change: Callable[[Node], Node]) -> "Law":
        """The same families, with each of the `nodes` changed in turn."""
        parts = (
            replace(part, weight=change(part.weight), arguments=tuple(map(change, part.arguments)))
            for part in self.parts
        )
        return Law(tuple(parts))

    def log_density(self, x: Node, *, is_inside: bool = False) -> Node:
        """As wide as x at least. `is_inside` promises that x is within the support."""
        first = self.parts[0]
        if self.is_mixture:
            each = (log_of(part.weight) + part.log_density(x) for part in self.parts)
            logs = reduce(partial(apply, "log_add"), each)
        else:
            logs = (
                first.family.log_density(x, *first.arguments) if is_inside else first.log_density(x)
            )
        return logs + constant(np.zeros(x.width)) if logs.width < x.width else logs

    def distribution(self) -> Distribution | None:
        """As the library has it, if it is continuous and proper, and typed in single numbers."""
        if not self.is_fixed or any(node.width > 1 for node in self.nodes):
            return None
        parts = [
            part.family.named.build(*(node.value.item() for node in part.arguments))
            for part in self.parts
            if part.family.named
        ]
        if len(parts) < 2:
            return parts[0] if parts else None
        return Mixture([part.weight.value.item() for part in self.parts], parts)

    def draw(self, given: Values, count: int, width: int, rng: np.random.Generator) -> Array:
        """`width` values for each of the `count` draws in `given`."""
        shape = (count, 1, width)
        flat = {
            node: np.broadcast_to(value, shape).ravel()
            for node, value in zip(self.nodes, evaluate(self.nodes, given), strict=True)
        }
        chosen = np.zeros(count * width, int)
        if self.is_mixture:
            weights = floats([flat[part.weight] for part in self.parts])
            if not (weights >= 0).all():
                raise InputError(
                    "a mixture's weights must be from 0 to 1, but are not in some draws"
                )
            chosen = (rng.random(count * width) > np.cumsum(weights, axis=0)[:-1]).sum(axis=0)
        draws = np.empty(count * width)
        for place, part in enumerate(self.parts):
            members = np.flatnonzero(chosen == place)
            if len(members):
                draws[members] = part.draw(
                    [flat[node][members] for node in part.arguments], len(members), rng
                )
        return draws.reshape(shape)


def _outermost(kind: str, ends: tuple[Node, ...], endless: float) -> Node:
    if any(end.equals(endless) for end in ends):
        return constant(endless)
    return reduce(partial(apply, kind), ends)
