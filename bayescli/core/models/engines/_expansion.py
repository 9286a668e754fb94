"""Moves that scale the effects with their sds (Liu and Sabatti, 2000), for few rows of labels.

Rows of yes or no, or of ranks, tell on which side of a cut their linear predictors lie, and say
little of the scale.
"""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.engines._sweep import Sweep, SweepPoint
from bayescli.core.models.families.binomial import BinomialFamily
from bayescli.core.models.families.links import LOGIT
from bayescli.core.models.families.ordinal import Cutpoints
from bayescli.core.models.terms.grouping import Grouping

_FEW_ROWS, _FEW_IN_A_GROUP = 10, 4
_NODES, _SPREAD = 6, 0.6  # of a lattice, and the scale of the logistic whose quantiles they are


class ParameterExpansion:
    """Of a sweep that moves the whole model. `step` is tuned in the warm-up."""

    def __init__(self, sweep: Sweep, rng: np.random.Generator) -> None:
        self.sweep, self.rng, self.step = sweep, rng, 0.3

    @staticmethod
    def of(sweep: Sweep, rng: np.random.Generator) -> "ParameterExpansion | None":
        """The one that suits, if any."""
        model, first = sweep.model, sweep.model.terms[sweep.members[0]]
        few = sweep.whole and model.n < _FEW_ROWS * sweep.size and model.log_sds.any()
        ordinal = isinstance(model.constants, Cutpoints)
        if model.is_normal or not (few and (ordinal or model.outcomes.separation_signs.all())):
            return None
        collapses = (
            (ordinal or isinstance(model.family, BinomialFamily))
            and isinstance(first, Grouping)
            and first.column_names == ["Intercept"]
            and model.log_sds[model.places[sweep.members[0]]].all()
            and model.n < _FEW_IN_A_GROUP * first.levels
        )
        if collapses:
            return CollapsedExpansion(sweep, rng)
        return ParameterExpansion(sweep, rng) if model.outcomes.separation_signs.all() else None

    def _scaled(self, theta: Array, logs: Array) -> tuple[Array, Array]:
        """With the sds and any cuts exp(`logs`) times as large, and the log of the Jacobian."""
        model = self.sweep.model
        scaled = theta + logs * model.log_sds
        if not isinstance(model.constants, Cutpoints):
            return scaled, 0 * logs
        at = model.places[-1]
        anchor = at.start + model.constants.anchor
        scaled[:, at] += logs
        scaled[:, anchor] = theta[:, anchor] * np.exp(logs[:, 0])
        return scaled, logs

    def trial(self, point: SweepPoint) -> tuple[SweepPoint, Array]:
        """A proposal for each chain, and the log of Hastings' factor."""
        logs = self.step * self.rng.standard_t(3, (len(point.x), 1))
        theta, jacobian = self._scaled(point.given.theta, logs)
        trial, factor = self.sweep.moved(point, theta, point.x * np.exp(logs))
        return trial, factor + (jacobian + self.sweep.size * logs)[:, 0]


class CollapsedExpansion(ParameterExpansion):
    """For intercepts of tiny groups, whose variance the data hardly tell from the link's own noise.

    All else is scaled with the root of the sum of the two. Each intercept is drawn afresh from a
    lattice through its present value (Neal, 2011), which all but integrates it out. The move is
    exact however coarse the lattice is.
    """

    def _shares(self, theta: Array, rest: Array, effects: Array, log_weights: Array) -> Array:
        """Each level's probabilities, (nodes, chains, levels), given the `rest` of eta."""
        model, (nodes, chains, levels) = self.sweep.model, effects.shape
        codes = model.terms[self.sweep.members[0]].row_levels
        cuts = model.constants.evaluate(theta[:, model.places[-1]])[0].T[:, :, None]
        rows = model.outcomes.log(rest + effects.take(codes, 2), *cuts) * model.outcomes.counts
        cells = codes + levels * np.arange(nodes * chains)[:, None]
        sums = np.bincount(cells.ravel(), rows.ravel(), effects.size).reshape(effects.shape)
        logs = floats(sums) + log_weights
        weights = np.exp(logs - logs.max(axis=0))
        return floats(weights / weights.sum(axis=0))

    def trial(self, point: SweepPoint) -> tuple[SweepPoint, Array]:
        sweep, model, theta = self.sweep, self.sweep.model, point.given.theta
        term, at = model.terms[sweep.members[0]], model.places[sweep.members[0]]
        link = model.family.link if isinstance(model.family, BinomialFamily) else LOGIT
        noise, sd = link(special.ndtr(1)), np.exp(theta[:, at])
        angle = np.arcsinh(sd / noise)
        new_angle = abs(angle + self.step * self.rng.standard_normal(sd.shape))
        new_sd, scale = noise * np.sinh(new_angle), np.cosh(new_angle) / np.cosh(angle)
        proposed, jacobian = self._scaled(theta, np.log(scale))
        proposed[:, at] = np.log(new_sd)

        effects, others = np.split(point.x, [term.levels], axis=1)
        areas = special.expit(effects / sd / _SPREAD) + np.arange(_NODES)[:, None, None] / _NODES
        areas -= areas >= 1
        below, above = np.log(areas), np.log(1 - areas)
        lattice, log_gaps = _SPREAD * (below - above), -below - above
        log_weights = log_gaps - lattice**2 / 2
        rest = point.etas[:, 0] - model.base - effects.take(term.row_levels, 1)
        back = self._shares(theta, model.base + rest, sd * lattice, log_weights)
        forth = self._shares(proposed, model.base + scale * rest, new_sd * lattice, log_weights)
        chosen = (forth[:-1].cumsum(axis=0) < self.rng.random(effects.shape)).sum(axis=0)
        picked, share, log_gap = (
            np.take_along_axis(each, chosen[None], 0)[0] for each in (lattice, forth, log_gaps)
        )

        trial, factor = sweep.moved(point, proposed, np.hstack([new_sd * picked, scale * others]))
        factor += (np.log(back[0] / share) + log_gap - log_gaps[0]).sum(axis=1)
        # The Jacobians of the scaled effects, and of a walk in the angle and not in the log sd.
        sizes = (term.levels - 1) * np.log(new_sd / sd) + (others.shape[1] + 1) * np.log(scale)
        return trial, factor + (jacobian + sizes)[:, 0]
