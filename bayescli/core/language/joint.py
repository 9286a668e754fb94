"""A model's joint density, in coordinates that have no bounds and about the prior's scale."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.language.families import INF
from bayescli.core.language.graph import (
    Node,
    Values,
    ancestry,
    apply,
    constant,
    evaluate,
    inputs_of,
    placeholder,
    substituted,
)
from bayescli.core.language.laws import Law
from bayescli.core.language.logarithms import log1m, log_of
from bayescli.core.language.model import Unknown, WrittenModel
from bayescli.core.language.operations import COMPARISONS
from bayescli.core.language.program import Program
from bayescli.core.language.sums import by_group, over_states, possible, total
from bayescli.errors import NoAnswerError

_WIDEST_LOG = 2.0  # a vague prior says nothing of where to look on a log scale
_CELLS_AT_ONCE = 2**21
IMPOSSIBLE = (
    "No values of the unknowns were found under which the data are possible. Check that the "
    "priors allow the data, and that each scale is above 0 and each probability from 0 to 1."
)


def improper(names: list[str]) -> NoAnswerError:
    """The refusal of a posterior whose density does not die away along these unknowns."""
    shown = ", ".join(names[:6]) + (" and others" if names[6:] else "")
    return NoAnswerError(
        f"The posterior is improper, or too nearly so to integrate, along {shown}. Either the data "
        "do not pin that down, or they are fitted exactly as a scale nears 0. Use proper priors of "
        "a plausible width, or fewer unknowns."
    )


@dataclass(frozen=True)
class Centring:
    """For each coordinate of a hierarchy, how far it is centred, from 0 to 1, and a typical scale.

    A value y with the prior centre m and spread s has the coordinate
    z = c·m + (y - m)·(s/s0)^(c-1), after Gorinova, Moore and Hoffman (2020).
    """

    share: Array
    log_scale: Array

    @classmethod
    def none(cls, model: WrittenModel) -> "Centring":
        """Each coordinate is a deviation in units of its prior's spread."""
        return cls(np.zeros(model.dimension), np.zeros(model.dimension))

    def coordinates(self, deviation: Array, centre: Array, log_spread: Array) -> Array:
        """z, from y - m, m and log s."""
        stretch = np.exp((self.share - 1) * (log_spread - self.log_scale))
        return floats(self.share * centre + deviation * stretch)


@dataclass(frozen=True, eq=False)
class Transform:
    """How an unknown follows from its coordinates. `free` = `centre` + `deviation` is unbounded."""

    unknown: Unknown
    part: slice
    lower: Node
    upper: Node
    centre: Node
    log_spread: Node
    deviation: Node
    free: Node
    value: Node
    is_nested: bool  # its centre and spread depend on other unknowns

    @property
    def is_bounded(self) -> bool:
        return not (self.lower.equals(-INF) and self.upper.equals(INF))

    @property
    def is_fixed(self) -> bool:
        """Whether its value follows from its own coordinate alone."""
        return all(
            node.is_constant for node in (self.lower, self.upper, self.centre, self.log_spread)
        )

    @np.errstate(all="ignore")
    def coordinates(self, values: Array) -> Array:
        """The inverse of a fixed transform, along the last axis. NaN outside the bounds."""
        lower, upper, centre, log_spread = (
            node.value[0] for node in (self.lower, self.upper, self.centre, self.log_spread)
        )
        above = np.where(lower > -INF, np.log(values - lower), 0.0)
        below = np.where(upper < INF, np.log(upper - values), 0.0)
        free = above - below if self.is_bounded else values
        return floats((free - centre) / np.exp(log_spread))


def _bounded(free: Node, lower: Node, upper: Node) -> tuple[Node, Node]:
    """A value between the bounds that rises with `free`, and the logarithm of that slope."""
    if lower.equals(-INF):
        return (free, constant(0)) if upper.equals(INF) else (upper - apply("exp", -free), -free)
    if upper.equals(INF):
        return lower + apply("exp", free), free
    share, width = apply("logistic", free), upper - lower
    return lower + width * share, log_of(width) + log_of(share) + log1m(share)


def _bounds(model: WrittenModel, unknown: Unknown, law: Law) -> tuple[Node, Node, bool]:
    """The support, less what its uses and the data rule out; and whether they rule any out."""
    lower, upper = law.support
    if not (lower.is_constant and upper.is_constant and lower.value.size == upper.value.size == 1):
        return lower, upper, False
    ends = least, most = lower.value.item(), upper.value.item()
    if cut := model.truncations.get(unknown.node):
        least, most = cut.lower, cut.upper
    for seen in model.observations:
        if unknown.node.width == 1 and not seen.law.is_mixture:
            floor, ceiling = seen.law.support
            least = max(least, seen.values.max()) if ceiling is unknown.node else least
            most = min(most, seen.values.min()) if floor is unknown.node else most
    if not least < most:
        raise NoAnswerError(f"The prior of {unknown.name} rules the data out. Widen it.")
    return constant(least), constant(most), (least, most) != ends


def _prior_location_scale(law: Law, is_cut: bool, is_bounded: bool) -> tuple[Node, Node]:
    """The prior's rough centre and the logarithm of its spread, where there are no bounds."""
    placements = [part.family.placement(*part.arguments) for part in law.parts]
    centre, spread = (apply("+", each, 0.0) for each in placements[0])
    if is_cut or law.is_mixture or max(centre.states, spread.states) > 1:
        centre, spread = constant(0), constant(_WIDEST_LOG)
    if is_bounded and spread.is_constant:
        spread = apply("min", spread, _WIDEST_LOG)
    return centre, log_of(spread)


class _Term(NamedTuple):
    """A factor of the joint density: the prior of `unknown`, or else a likelihood."""

    logs: Node
    weights: Array
    arguments: list[Node]
    unknown: Node | None = None


class Joint:
    """The log density of the fitted unknowns and the data, as `program`.

    With `summed`, the unknown whole numbers are summed out. Otherwise they are further
    coordinates, after the `dimension` continuous ones. Without `centring`, a hierarchy keeps its
    own values as its coordinates. Without `jacobian`, the density is that of the unknowns
    themselves, and not of the coordinates.
    """

    def __init__(
        self,
        model: WrittenModel,
        centring: Centring | None = None,
        *,
        summed: bool = True,
        jacobian: bool = True,
    ) -> None:
        self.model, self.states, self.centring = model, (states := model.states), centring
        self._summed, self._jacobian = summed and bool(states.unknowns), jacobian
        continuous = [unknown for unknown in model.fitted if not unknown.law.is_whole]
        self.dimension = model.dimension
        self._inputs: dict[Node, slice] = {}
        start = 0
        for unknown in [*continuous, *(() if summed else states.unknowns)]:
            self._inputs[unknown.node] = slice(start, start := start + unknown.node.width)
        self._nodes: dict[Node, Node] = states.constants() if summed else {}
        self._terms: list[_Term] = []
        self.transforms: list[Transform] = []
        for unknown in model.fitted:
            self._add_prior(unknown)

    def _placed(self, node: Node) -> Node:
        return substituted(node, self._nodes)

    def _add_prior(self, unknown: Unknown) -> None:
        law, node = unknown.law.rebuilt(self._placed), unknown.node
        if law.is_whole:
            logs = law.log_density(self._placed(node))
        else:
            transform, log_slope = self._transform(unknown, law)
            self.transforms.append(transform)
            self._nodes[node] = transform.value
            logs = law.log_density(transform.value, is_inside=True)
            logs += log_slope if self._jacobian else 0.0
            logs -= (
                np.log(self.model.truncations[node].mass) if node in self.model.truncations else 0.0
            )
        self._terms.append(_Term(logs, np.ones(node.width), [node, *unknown.law.nodes], node))

    def _transform(self, unknown: Unknown, law: Law) -> tuple[Transform, Node]:
        coordinate = placeholder(unknown.node.width)
        part = self._inputs[coordinate] = self._inputs.pop(unknown.node)
        lower, upper, is_cut = _bounds(self.model, unknown, law)
        if self.states.levels > 1 and max(lower.states, upper.states) > 1:
            raise self.states.not_separable()
        is_bounded = not (lower.equals(-INF) and upper.equals(INF))
        # The placement comes from the law as typed, to be the same whether or not it is summed.
        is_switched = inputs_of(unknown.law.nodes) & {each.node for each in self.states.unknowns}
        centre, log_spread = _prior_location_scale(law, is_cut or bool(is_switched), is_bounded)
        is_nested = not (centre.is_constant and log_spread.is_constant)
        shifted, log_stretch = coordinate, log_spread
        if is_nested and self.centring is None:
            centre = log_spread = log_stretch = constant(0)
        elif is_nested and self.centring:
            share = constant(self.centring.share[part])
            shifted = coordinate - share * centre if share.value.any() else coordinate
            log_stretch = (1 - share) * (log_spread - constant(self.centring.log_scale[part]))
        deviation = shifted * apply("exp", log_stretch)
        free = centre + deviation
        value, log_slope = _bounded(free, lower, upper)
        value.has_tail = False  # the transform's own exp() or logistic() calls for no slower sums
        transform = Transform(
            unknown, part, lower, upper, centre, log_spread, deviation, free, value, is_nested
        )
        return transform, log_slope + log_stretch

    def _all_terms(self) -> list[_Term]:
        terms = list(self._terms)
        whole = {unknown.node for unknown in self.states.unknowns}
        for seen in (each.compressed for each in self.model.observations):
            if self._summed and inputs_of(seen.law.nodes) & whole:
                self.states.require_memory(len(seen.values))
            logs = seen.law.rebuilt(self._placed).log_density(constant(seen.values))
            terms.append(_Term(logs, seen.weights, seen.law.nodes))
        return terms

    @cached_property
    def _by_state(self) -> tuple[Node, Node, float]:
        """What varies by state, for each level; all the rest; and the size of their constants."""
        terms = self._all_terms()
        rest, size = total((term.logs, term.weights) for term in terms if term.logs.states == 1)
        varying = [term for term in terms if term.logs.states > 1]
        if self.states.levels == 1:
            by_state, more = total((term.logs, term.weights) for term in varying)
        else:
            by_state, more = constant(0), 0.0
            for logs, weights, arguments, _ in varying:
                groups = self.states.groups(arguments, len(weights))
                by_state += by_group(logs * constant(weights), groups, self.states.levels)
        if self._summed and by_state.states == 1:
            by_state += constant(np.zeros((len(self.states.table), self.states.levels)))
        return by_state, rest, size + more

    @cached_property
    def program(self) -> Program:
        by_state, logs, _ = self._by_state
        if self._summed:
            logs, _ = total([(logs, np.ones(1)), (over_states(by_state), np.ones(by_state.width))])
        return Program(logs, self._inputs)

    @cached_property
    def outside_hierarchy(self) -> Program:
        """The log density without the priors of the nested unknowns, if nothing is summed."""
        nested = {transform.unknown.node for transform in self.transforms if transform.is_nested}
        terms = [term for term in self._all_terms() if term.unknown not in nested]
        return Program(total((term.logs, term.weights) for term in terms)[0], self._inputs)

    @property
    def rounding(self) -> float:
        """About how much the log density is off by."""
        return self._by_state[2] * float(np.finfo(float).eps)

    @property
    def names(self) -> list[str]:
        """Of the continuous coordinates."""
        return [name for transform in self.transforms for name in transform.unknown.names]

    def mask(self, holds: Callable[[Transform], bool]) -> Mask:
        """The coordinates of the transforms that pass a test."""
        passed = np.array([*map(holds, self.transforms)], bool)
        return passed.repeat([transform.value.width for transform in self.transforms])

    def depended_on(self, nodes: Iterable[Node]) -> Mask:
        """The coordinates of the unknowns that these nodes of the model are made of."""
        used = inputs_of(nodes)
        return self.mask(lambda transform: transform.unknown.node in used)

    @cached_property
    def nested(self) -> Mask:
        return self.mask(lambda transform: transform.is_nested)

    @cached_property
    def bounded(self) -> Mask:
        return self.mask(lambda transform: transform.is_bounded)

    @cached_property
    def scales(self) -> Mask:
        """The coordinates of unknowns with a fixed lower bound and no upper one."""
        return self.bounded & self.mask(lambda each: each.is_fixed and each.upper.equals(INF))

    @cached_property
    def logarithms(self) -> Mask:
        """The unbounded coordinates that are only ever used as exp(x), and so stand for scales."""
        arguments = self.model.arguments
        used_as_is = set(arguments).union(
            *(node.parents for node in ancestry(arguments) if node.kind != "exp")
        )
        return ~self.bounded & self.mask(lambda each: each.unknown.node not in used_as_is)

    @cached_property
    def discontinuous(self) -> Mask:
        """The coordinates that enter a comparison, along which the density may jump."""
        return self.depended_on(n for n in ancestry(self.model.arguments) if n.kind in COMPARISONS)

    @cached_property
    def spreads(self) -> Array:
        """How far a unit of each coordinate moves its unbounded value, where that is fixed."""
        origin = np.zeros((1, self.dimension))
        logs = self.columns(origin, lambda each: each.log_spread if each.is_fixed else constant(0))
        return floats(np.exp(logs[0]))

    def evaluate(self, nodes: list[Node], points: Array) -> list[Array]:
        """Nodes of the transforms, at these points."""
        return evaluate(nodes, {node: points[:, None, part] for node, part in self._inputs.items()})

    def columns(
        self, points: Array, node: Callable[[Transform], Node] = attrgetter("value")
    ) -> Array:
        """One node of each transform, as a column for each coordinate, in the first state."""
        result, nodes = np.empty((len(points), self.dimension)), [*map(node, self.transforms)]
        for transform, value in zip(self.transforms, self.evaluate(nodes, points), strict=True):
            result[:, transform.part] = value[:, 0]
        return result

    def _draw_states(self, points: Array, rng: np.random.Generator) -> Array:
        """The whole numbers given the continuous unknowns, by Gumbel's maximum."""
        by_state = self._by_state[0]
        step = max(1, _CELLS_AT_ONCE // max(self.program.cells, by_state.states * by_state.width))
        drawn = []
        for part in np.split(points, range(step, len(points), step)):
            (logs,) = self.evaluate([by_state], part)
            noise = rng.gumbel(size=(len(part), *logs.shape[1:]))
            chosen = self.states.table[(possible(logs) + noise).argmax(axis=1)]
            drawn.append(chosen.transpose(0, 2, 1).reshape(len(part), -1))
        return np.concatenate(drawn)

    def values(self, points: Array, rng: np.random.Generator) -> Values:
        """The fitted unknowns at these points. Any that were summed out are drawn."""
        if self._summed:
            points = np.hstack([points, self._draw_states(points, rng)])
            return Joint(self.model, self.centring, summed=False).values(points, rng)
        nodes = [unknown.node for unknown in self.model.fitted]
        found = self.evaluate([self._placed(node) for node in nodes], points)
        return dict(zip(nodes, found, strict=True))
