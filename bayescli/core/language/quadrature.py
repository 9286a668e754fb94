"""The posterior of one or two unknowns, or of whole numbers alone, by sums and integrals.

A continuous coordinate is the sinh of the variable of integration, which brings far tails near.
Two unknowns are integrated in both orders: that gives both marginals, and the two must agree.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.language.graph import evaluate, inputs_of
from bayescli.core.language.joint import IMPOSSIBLE, Joint, Transform
from bayescli.core.language.marginals import GridMarginal
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.panels import REACH, Panels, UnresolvedError, cover
from bayescli.core.language.solution import Solution, improper
from bayescli.core.language.states import States
from bayescli.core.numerics.logs import log_cosh, log_sum
from bayescli.errors import NoAnswerError

_TOLERANCE = {1: 1e-11, 2: 1e-6}  # of one panel, by the number of unknowns
_MARGINAL_DEPTH, _SLICE_DEPTH = 50.0, 25.0
_AGREEMENT = 2e-4
_MOST_EVALUATIONS, _MOST_CALLS = 600_000, 1500
_MOST_SLICES = 10_000
_GOLDEN = (np.sqrt(5) - 1) / 2
_NEAR_OVERFLOW = 300


def suits_quadrature(model: WrittenModel, states: States) -> bool:
    """Whether there are few enough unknowns."""
    if states.levels > 1:
        return False
    return not model.dimension or (
        model.dimension + len(states.unknowns) <= 2 and len(states.table) <= _MOST_SLICES
    )


def _quantiles(panels: Panels, cells: int) -> Callable[[Indices, Array], Array]:
    """A function from slices and probabilities to coordinates."""
    starts, shares = panels.cells(cells)
    ends = starts + panels.width[:, None] / cells
    kept = shares > 1e-12
    owner = np.broadcast_to(panels.owner[:, None], shares.shape)[kept]
    starts, ends, shares = starts[kept], ends[kept], shares[kept]
    below = np.append(0, np.cumsum(shares))

    def quantiles(slices: Indices, areas: Array) -> Array:
        every = np.arange(panels.owner[-1] + 2)
        bounds = below[np.searchsorted(owner, every)]
        wanted = bounds[slices] + areas * np.diff(bounds)[slices]
        cell = np.minimum(np.searchsorted(below, wanted, "right"), len(shares)) - 1
        along = np.clip((wanted - below[cell]) / shares[cell], 0, 1)
        return floats(np.sinh(starts[cell] + along * (ends[cell] - starts[cell])))

    return quantiles


@dataclass
class _Integrator:
    joint: Joint
    evaluations: int = 0
    calls: int = 0

    def __post_init__(self) -> None:
        joint = self.joint
        self.transforms = [
            transform for transform in joint.transforms for _ in transform.unknown.names
        ]
        self.axes = joint.dimension + bool(joint.states.unknowns)
        self._edges = [self._first_edges(axis) for axis in range(joint.dimension)]
        self._tolerance = max(_TOLERANCE[max(self.axes, 1)], joint.rounding / 10)

    def log_density(self, points: Array) -> Array:
        self.evaluations += len(points)
        self.calls += 1
        most = _MOST_EVALUATIONS + 200 * len(self.joint.states.table)
        if self.evaluations > most or self.calls > _MOST_CALLS:
            raise UnresolvedError
        return self.joint.program(points)

    def _first_edges(self, axis: int) -> Array:
        """Steps over the prior's bulk, as fine as is cheap, and the centres of a mixture prior."""
        cells = self.joint.program.cells * len(self.joint.states.table)
        budget = 5e6 / (cells + 20)
        count = np.clip(budget / 8, 10, 500) if self.axes == 1 else np.clip(budget**0.5 / 16, 8, 24)
        transform = self.transforms[axis]
        edges = np.linspace(-1, 1, 2 * int(count / 2) + 1) * (3 if transform.is_bounded else 4)
        prior = transform.unknown.law.distribution()
        if transform.unknown.law.is_mixture and prior and transform.is_fixed:
            marks = np.arcsinh(transform.coordinates(prior.landmarks()[::4, None])[:, 0])
            edges = np.union1d(edges, marks[np.isfinite(marks)])
        return floats(edges)

    def slices(self, axis: int, others: Array, offsets: Array, highest: float = -np.inf) -> Panels:
        """Integrals over one coordinate, with the rest held at each row of `others`.

        Each slice's log density is raised by its offset.
        """

        def log_f(owner: Indices, t: Array) -> Array:
            held = others[owner]
            points = np.column_stack([held[:, :axis], np.sinh(t), held[:, axis:]])
            return floats(self.log_density(points) + log_cosh(t) + offsets[owner])

        return cover(log_f, len(others), self._edges[axis], self._tolerance, _SLICE_DEPTH, highest)

    def marginal(self, axis: int, log_f: Callable[[Array], Array]) -> Panels:
        """The integral of a function of the variable of integration."""
        panels = cover(
            lambda _, t: log_f(t), 1, self._edges[axis], self._tolerance, _MARGINAL_DEPTH
        )
        self._require_proper(axis, panels)
        return panels

    def _require_proper(self, axis: int, panels: Panels) -> None:
        """The density must die away before the reach of the panels, or of floats, ends it."""
        logs, t, transform = panels.logs.ravel(), panels.nodes.ravel(), self.transforms[axis]
        if not np.isfinite(logs).any():
            if self.axes > 1:
                raise UnresolvedError
            raise NoAnswerError(IMPOSSIBLE)
        ends = np.flatnonzero(np.isfinite(logs))[[0, -1]]
        is_far = np.abs(t[ends]) >= REACH
        if transform.is_bounded:
            is_far |= np.abs(np.sinh(t[ends])) > _NEAR_OVERFLOW / 2
        if (is_far & (logs[ends] > logs.max() - 12)).any():
            raise improper([self.joint.names[axis]])

    def gridded(self, axis: int, panels: Panels) -> GridMarginal:
        starts, shares = panels.cells(64)
        edges = np.append(starts, panels.start[-1] + panels.width[-1])
        transform: Transform = self.transforms[axis]

        def values(t: Array) -> Array:
            points = np.repeat(np.sinh(t)[:, None], 2, axis=1)
            return self.joint.evaluate([transform.value], points)[0][
                :, 0, axis - transform.part.start
            ]

        return GridMarginal(values(edges), values(edges[:-1] + np.diff(edges) / 2), shares.ravel())


def _lattice(count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points that fill the unit square evenly, in random order."""
    places = rng.permutation(count)
    return (places + 0.5) / count, (places * _GOLDEN + 0.5) % 1


def _chosen(logs: Array, areas: Array) -> Indices:
    below = np.cumsum(np.exp(logs - logs.max()))
    return np.asarray(np.searchsorted(below, areas * below[-1]))


@dataclass(frozen=True)
class _Result:
    log_evidence: float
    points: Array
    marginals: list[Panels]  # of each continuous coordinate
    state_logs: Array | None = None


def _agreeing(first: float, second: float, rounding: float) -> float:
    if not abs(first - second) < _AGREEMENT + 100 * rounding:
        raise UnresolvedError
    return (first + second) / 2


def _over_states(integrator: _Integrator, areas: tuple[Array, Array]) -> _Result:
    table = integrator.joint.states.table
    logs = integrator.log_density(table)
    if not np.isfinite(logs).any():
        raise NoAnswerError(IMPOSSIBLE)
    return _Result(float(log_sum(logs)), table[_chosen(logs, areas[0])], [], logs)


def _over_line(integrator: _Integrator, areas: tuple[Array, Array]) -> _Result:
    panels = integrator.marginal(
        0, lambda t: integrator.log_density(np.sinh(t)[:, None]) + log_cosh(t)
    )
    points = _quantiles(panels, 16)(np.zeros(len(areas[0]), np.intp), areas[0])
    return _Result(panels.log_integrals.item(), points[:, None], [panels])


def _over_line_and_states(integrator: _Integrator, areas: tuple[Array, Array]) -> _Result:
    table = integrator.joint.states.table

    def summed(t: Array) -> Array:
        points = np.column_stack([np.repeat(np.sinh(t), len(table)), np.tile(table, (len(t), 1))])
        return log_sum(integrator.joint.program(points).reshape(len(t), -1)) + log_cosh(t)

    marginal = integrator.marginal(0, summed)
    slices = integrator.slices(0, table, np.zeros(len(table)))
    logs = slices.log_integrals
    log_evidence = _agreeing(
        marginal.log_integrals.item(), float(log_sum(logs)), integrator.joint.rounding
    )
    states = _chosen(logs, areas[0])
    points = np.column_stack([_quantiles(slices, 8)(states, areas[1]), table[states]])
    return _Result(log_evidence, points, [marginal], logs)


def _nested(integrator: _Integrator, axis: int) -> tuple[Panels, Array, Panels]:
    """One coordinate's marginal, the places where it was worked out, and the slices there."""
    places: list[Array] = []
    slices: list[Panels] = []
    highest = -np.inf

    def log_f(t: Array) -> Array:
        nonlocal highest
        found = integrator.slices(1 - axis, np.sinh(t)[:, None], log_cosh(t), highest)
        slices.append(replace(found, owner=found.owner + sum(map(len, places))))
        places.append(np.sinh(t))
        logs = found.log_integrals
        highest = max(highest, logs.max())
        return logs

    marginal = integrator.marginal(axis, log_f)
    return marginal, np.concatenate(places), Panels.joined(slices)


def _over_plane(integrator: _Integrator, areas: tuple[Array, Array]) -> _Result:
    first, places, slices = _nested(integrator, 0)
    second, _, _ = _nested(integrator, 1)
    log_evidence = _agreeing(
        first.log_integrals.item(), second.log_integrals.item(), integrator.joint.rounding
    )
    outer = _quantiles(first, 16)(np.zeros(len(areas[0]), np.intp), areas[0])
    # The inner quantile is read between the two nearest slices, which follows a ridge.
    held = np.flatnonzero(np.isfinite(slices.log_integrals))
    sorted_places, unique = np.unique(places[held], return_index=True)
    position = np.interp(outer, sorted_places, np.arange(len(unique)))
    left = np.minimum(position.astype(np.intp), len(unique) - 2)
    inner = _quantiles(slices, 16)
    low, high = (inner(held[unique][side], areas[1]) for side in (left, left + 1))
    points = np.column_stack([outer, low + (position - left) * (high - low)])
    return _Result(log_evidence, points, [first, second])


def _exact_by_state(model: WrittenModel, states: States, logs: Array) -> dict[str, Distribution]:
    """The reported quantities that follow from the whole numbers alone."""
    weights = np.exp(logs - logs.max())
    table, weights = states.table[weights > 0], weights[weights > 0]
    given = {each.node: table[:, place, None, None] for place, each in enumerate(states.unknowns)}
    exact: dict[str, Distribution] = {}
    for quantity in model.reported:
        if not quantity.levels and set() < inputs_of([quantity.node]) <= set(given):
            values = evaluate([quantity.node], given)[0].ravel()
            if np.isfinite(values).all():
                exact[quantity.name] = Atoms(values, weights)
    return exact


def integrate_model(
    model: WrittenModel, states: States, count: int, rng: np.random.Generator
) -> Solution:
    """With `count` evenly spread draws. Raises UnresolvedError where the rule is unsure."""
    joint = Joint(model, states, summed=False)
    integrator = _Integrator(joint)
    one_line = _over_line_and_states if states.unknowns else _over_line
    result = (_over_states, one_line, _over_plane)[joint.dimension](
        integrator, _lattice(count, rng)
    )
    exact: dict[str, Distribution] = {
        joint.names[axis]: integrator.gridded(axis, panels)
        for axis, panels in enumerate(result.marginals)
        if integrator.transforms[axis].is_fixed
    }
    if result.state_logs is not None:
        exact |= _exact_by_state(model, states, result.state_logs)
    values = joint.values(result.points, rng)
    return Solution(
        "quadrature",
        values,
        count,
        exact,
        result.log_evidence,
        modes=max(
            (each.peaks for each in exact.values() if isinstance(each, GridMarginal)), default=1
        ),
        evaluations=integrator.evaluations,
    )
