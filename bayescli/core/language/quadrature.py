"""The posterior of one or two unknowns, or of whole numbers alone, by sums and integrals.

A continuous coordinate is the sinh of the variable of integration, which brings far tails near.
Two unknowns are integrated in both orders: that gives both marginals, and the two must agree.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.language.graph import evaluate, inputs_of
from bayescli.core.language.joint import IMPOSSIBLE, Joint, improper
from bayescli.core.language.marginals import GridMarginal
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.panels import REACH, Panels, UnresolvedError, adaptive_panels
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.numerics.logs import log_cosh, log_sum
from bayescli.errors import NoAnswerError

_TOLERANCE = {1: 1e-11, 2: 1e-6}  # of one panel, by the number of unknowns
_MARGINAL_DEPTH, _SLICE_DEPTH = 50.0, 25.0
_AGREEMENT = 2e-4
_MOST_EVALUATIONS, _MOST_CALLS = 600_000, 1500
_MOST_SLICES = 10_000
_GOLDEN = (np.sqrt(5) - 1) / 2
_NEAR_OVERFLOW = 300


def suits_quadrature(model: WrittenModel) -> bool:
    """Whether there are few enough unknowns."""
    if (states := model.states).levels > 1:
        return False
    return not model.dimension or (
        model.dimension + len(states.unknowns) <= 2 and len(states.table) <= _MOST_SLICES
    )


class _Integrator:
    """Each of its `over_` methods gives the log evidence and `count` evenly spread points.

    The marginals that it finds on the way gather in `exact`.
    """

    def __init__(self, joint: Joint, count: int, rng: np.random.Generator) -> None:
        self.joint, self.evaluations, self.calls = joint, 0, 0
        self.exact: dict[str, Distribution] = {}
        self.transforms = [each for each in joint.transforms for _ in each.unknown.names]
        self.axes = joint.dimension + bool(joint.states.unknowns)
        self._edges = [self._first_edges(axis) for axis in range(joint.dimension)]
        self._tolerance = max(_TOLERANCE[max(self.axes, 1)], joint.rounding / 10)
        places = rng.permutation(count)  # of a lattice that fills the unit square
        self._areas = (places + 0.5) / count, (places * _GOLDEN + 0.5) % 1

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
            marks = np.arcsinh(transform.coordinates(prior.breakpoints()[::4, None])[:, 0])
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

        return adaptive_panels(
            log_f, len(others), self._edges[axis], self._tolerance, _SLICE_DEPTH, highest
        )

    def marginal(self, axis: int, log_f: Callable[[Array], Array]) -> Panels:
        """The integral of a function of the variable of integration."""
        panels = adaptive_panels(
            lambda _, t: log_f(t), 1, self._edges[axis], self._tolerance, _MARGINAL_DEPTH
        )
        self._require_proper(axis, panels)
        if self.transforms[axis].is_fixed:
            self.exact[self.joint.names[axis]] = self._gridded(axis, panels)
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

    def _gridded(self, axis: int, panels: Panels) -> GridMarginal:
        starts, shares = panels.cells(64)
        edges = np.append(starts, panels.start[-1] + panels.width[-1])
        ends, middles = (
            self.joint.columns(np.repeat(np.sinh(t)[:, None], 2, axis=1))[:, axis]
            for t in (edges, edges[:-1] + np.diff(edges) / 2)
        )
        return GridMarginal(ends, middles, shares.ravel())

    def _agreeing(self, marginal: Panels, log_evidence: float) -> float:
        first = marginal.log_integrals.item()
        if not abs(first - log_evidence) < _AGREEMENT + 100 * self.joint.rounding:
            raise UnresolvedError
        return (first + log_evidence) / 2

    def _chosen_states(self, logs: Array) -> Indices:
        """By their log masses, which make exact all that follows from the whole numbers alone."""
        states, weights = self.joint.states, np.exp(logs - logs.max())
        table = states.table[weights > 0]
        given = {each.node: table[:, k, None, None] for k, each in enumerate(states.unknowns)}
        for quantity in self.joint.model.reported:
            if not quantity.levels and set() < inputs_of([quantity.node]) <= set(given):
                values = evaluate([quantity.node], given)[0].ravel()
                if np.isfinite(values).all():
                    self.exact[quantity.name] = Atoms(values, weights[weights > 0])
        below = np.cumsum(weights)
        return np.asarray(np.searchsorted(below, self._areas[0] * below[-1]))

    def over_states(self) -> tuple[float, Array]:
        logs = self.log_density(table := self.joint.states.table)
        if not np.isfinite(logs).any():
            raise NoAnswerError(IMPOSSIBLE)
        return float(log_sum(logs)), table[self._chosen_states(logs)]

    def over_line(self) -> tuple[float, Array]:
        panels = self.marginal(0, lambda t: self.log_density(np.sinh(t)[:, None]) + log_cosh(t))
        return panels.log_integrals.item(), np.sinh(panels.quantiles(16, self._areas[0]))[:, None]

    def over_line_and_states(self) -> tuple[float, Array]:
        table = self.joint.states.table

        def summed(t: Array) -> Array:
            points = np.column_stack(
                [np.repeat(np.sinh(t), len(table)), np.tile(table, (len(t), 1))]
            )
            return log_sum(self.joint.program(points).reshape(len(t), -1)) + log_cosh(t)

        marginal, slices = self.marginal(0, summed), self.slices(0, table, np.zeros(len(table)))
        log_evidence = self._agreeing(marginal, float(log_sum(slices.log_integrals)))
        states = self._chosen_states(slices.log_integrals)
        line = np.sinh(slices.quantiles(8, self._areas[1], states))
        return log_evidence, np.column_stack([line, table[states]])

    def _nested(self, axis: int) -> tuple[Panels, Array, Panels]:
        """One coordinate's marginal, the places where it was worked out, and the slices there."""
        places: list[Array] = []
        slices: list[Panels] = []
        highest = -np.inf

        def log_f(t: Array) -> Array:
            nonlocal highest
            found = self.slices(1 - axis, np.sinh(t)[:, None], log_cosh(t), highest)
            slices.append(replace(found, owner=found.owner + sum(map(len, places))))
            places.append(np.sinh(t))
            logs = found.log_integrals
            highest = max(highest, logs.max())
            return logs

        return self.marginal(axis, log_f), np.concatenate(places), Panels.joined(slices)

    def over_plane(self) -> tuple[float, Array]:
        first, places, slices = self._nested(0)
        log_evidence = self._agreeing(first, self._nested(1)[0].log_integrals.item())
        outer = np.sinh(first.quantiles(16, self._areas[0]))
        # The inner quantile is read between the two nearest slices, which follows a ridge.
        held = np.flatnonzero(np.isfinite(slices.log_integrals))
        sorted_places, unique = np.unique(places[held], return_index=True)
        position = np.interp(outer, sorted_places, np.arange(len(unique)))
        left = np.minimum(position.astype(np.intp), len(unique) - 2)
        low, high = np.sinh(slices.quantiles(16, self._areas[1], held[unique[[left, left + 1]]]))
        return log_evidence, np.column_stack([outer, low + (position - left) * (high - low)])


def integrate_model(model: WrittenModel, count: int, rng: np.random.Generator) -> WrittenPosterior:
    """With `count` evenly spread draws. Raises UnresolvedError where the rule is unsure."""
    rule = _Integrator(joint := Joint(model, summed=False), count, rng)
    over_line = rule.over_line_and_states if model.states.unknowns else rule.over_line
    log_evidence, points = (rule.over_states, over_line, rule.over_plane)[joint.dimension]()
    peaks = [each.peaks for each in rule.exact.values() if isinstance(each, GridMarginal)]
    return WrittenPosterior(
        model,
        "quadrature",
        joint.values(points, rng),
        count,
        rule.exact,
        log_evidence,
        modes=max(peaks, default=1),
        evaluations=rule.evaluations,
    )
