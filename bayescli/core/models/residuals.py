"""Some fitted rows at one point of the posterior, in the forms that the checks read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.checks import proportional, shape
from bayescli.core.checks.evidence import Misfit, Projection
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.sample import Inputs, Sample

_DELTA = 1e-4
_PERIODS = 30  # of equally many events, in which hazards are compared


def typical_point(sample: Sample) -> Sample:
    """The middle of the draws; or one draw, if there are effects that the mean would overfit.

    At a draw, a true model's residuals are independent and of its own family (Johnson, 2007).
    """
    return sample.thinned(1) if sample.terms else sample.middle


@dataclass(frozen=True, eq=False)
class RowsAtPoint:
    """Without a `point`, the model is a normal linear one, and least squares stands for it.

    Of unordered labels, the `projection` is that of one `label` against the rest.
    """

    inputs: Inputs
    outcomes: Outcomes
    point: Sample | None = None
    label: int = 1

    @cached_property
    def _arguments(self) -> list[Array]:
        assert self.point is not None
        return self.point.values(self.inputs)

    @cached_property
    def eta(self) -> Array:
        """Each row's linear predictor."""
        if self.point is None:
            return self.outcomes.y - self.projection.residuals
        return floats(self._arguments[0][0])

    @property
    def expected(self) -> Array:
        """Each row's expected response, with its trials or exposure."""
        return floats(self.outcomes.expected(*self._arguments)[0])

    @property
    def scores(self) -> Array:
        """The slope of each row's log-likelihood in eta."""
        return floats(self.outcomes.score(*self._arguments)[0])

    @property
    def is_separated(self) -> bool:
        """Whether eta tells the two classes apart without fault, which no bend could better."""
        if self.outcomes.family.takes != "trials":
            return False
        successes, failures = self.outcomes.y > 0, self.outcomes.y < self.outcomes.sizes
        return bool(
            self.eta[failures].max(initial=-np.inf) < self.eta[successes].min(initial=np.inf)
        )

    def cdf(self, at: Array | float) -> Array:
        """Each row's P(Y ≤ at)."""
        places = np.broadcast_to(floats(at), self.outcomes.y.shape)
        return floats(self.outcomes.cdf(places, *self._arguments)[0])

    def shape_misfit(self) -> Misfit | None:
        """Of the amounts above zero, against their family."""
        y, zeros = self.outcomes.y, self.cdf(0) if self.outcomes.family.support.atoms else 0.0
        below = (self.cdf(y) - zeros) / (1 - zeros)
        return shape.shape_misfit(below[y > 0], self.outcomes.censored[y > 0])

    def odds_misfit(self) -> Misfit | None:
        """Of ordered labels, against proportional odds."""
        above = np.array([1 - self.cdf(cut) for cut in range(len(self.outcomes.family.labels) - 1)])
        return proportional.odds_misfit(self.inputs.fixed, self.outcomes.y, above)

    def _cumulative_hazard(self, at: Array | float) -> Array:
        """Of each row, from its entry."""
        return floats(-np.log1p(-self.cdf(at).clip(0, 1 - 1e-15)))

    def hazards_misfit(self) -> Misfit | None:
        """Of times to an event, against proportional hazards."""
        times, ended = self.outcomes.y, ~self.outcomes.censored
        if not ended.any():
            return None
        areas = np.arange(1, _PERIODS) / _PERIODS
        cuts = np.unique(np.quantile(times[ended], areas, method="lower"))
        if self.outcomes.family.has_baseline:  # a tied event met only a part of its hazard
            whole = self.outcomes.sizes - self.scores
        else:
            whole = self._cumulative_hazard(times)
        until = [np.where(times <= cut, whole, self._cumulative_hazard(cut)) for cut in cuts]
        expected = np.maximum(np.diff([*until, whole], axis=0, prepend=0), 0)
        observed = ended & (cuts.searchsorted(times) == np.arange(len(expected))[:, None])
        return proportional.hazards_misfit(self.inputs.fixed, observed, expected)

    @cached_property
    @np.errstate(all="ignore")
    def projection(self) -> Projection:
        """Of each row's standardised score on the fixed terms."""
        outcomes, matrix = self.outcomes, self.inputs.fixed
        has_intercept = matrix.shape[1] > 0 and (matrix[:, 0] == 1).all()
        if has_intercept:
            matrix = matrix - np.append(0, matrix[:, 1:].mean(axis=0))
        if self.point is None:
            response = outcomes.y - self.inputs.offset
            return Projection.of(matrix, response - has_intercept * response.mean())
        eta, *further = self._arguments
        if not outcomes.family.ordered:
            chances = outcomes.family.shares(eta, *further)[self.label, 0]
            sds = np.sqrt(chances * (1 - chances) + 1e-12)
            return Projection.of(matrix, ((outcomes.y == self.label) - chances) / sds, sds)
        if not (outcomes.family.support.discrete or self.inputs.further):
            errors = outcomes.size if outcomes.family.takes == "se" else None
            scores = self.scores * (1 if errors is None else errors)
            return Projection.of(matrix, scores, None if errors is None else errors.min() / errors)
        sds = np.sqrt(outcomes.variance(eta, *further)[0] + 1e-12)
        slopes = (outcomes.expected(eta + _DELTA, *further)[0] - self.expected) / _DELTA
        pearson, roots = np.nan_to_num([(outcomes.y - self.expected) / sds, slopes / sds])
        return Projection.of(matrix, pearson, roots)

    @property
    @np.errstate(all="ignore")
    def signal(self) -> float:
        """The sd of the fixed terms' part of eta, on the scale of the projection's response."""
        fit, eta = self.projection, self.eta - self.inputs.offset
        if self.point is None:
            return float(eta.std())
        if fit.roots is None:
            return float(eta.std() * self.outcomes.derivatives(*self._arguments)[1].mean())
        if not self.outcomes.family.support.discrete:
            return 0.0
        return float(np.sqrt(np.cov(eta, aweights=fit.roots**2 + 1e-300) * np.mean(fit.roots**2)))
