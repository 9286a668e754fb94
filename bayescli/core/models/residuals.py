"""Some fitted rows at one point of the posterior, in the forms that the checks read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.checks.evidence import Projection
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.sample import Inputs, Sample

_DELTA = 1e-4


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

    def cumulative_hazard(self, at: Array | float) -> Array:
        """Of each row, from its entry."""
        return floats(-np.log1p(-self.cdf(at).clip(0, 1 - 1e-15)))

    @property
    def expected_events(self) -> Array:
        """The hazard that each row was exposed to. One of several tied events met only a part."""
        if self.outcomes.family.has_baseline:
            return self.outcomes.sizes - self.scores
        return self.cumulative_hazard(self.outcomes.y)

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
