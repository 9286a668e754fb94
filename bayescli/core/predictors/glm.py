"""Predictions of a logistic, probit or Poisson model, averaged over its posterior."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import IntervalKind
from bayescli.core.predictors.coefficients import Coefficients, Predictor
from bayescli.core.predictors.counts import CountMixture
from bayescli.core.predictors.linear import Prediction
from bayescli.errors import InputError

GlmFamily = Literal["logistic", "probit", "poisson"]

# The largest sd for which so many Gauss-Hermite nodes give ten digits.
_HERMITE_REACH = {0.0: 1, 0.1: 5, 0.4: 10, 1.0: 28}
_LOGISTIC_STEP = 0.7
_LOGISTIC_NODES = np.arange(-50, 28, _LOGISTIC_STEP)


def _over_normal(mean: Array, sd: Array, count: int) -> Array:
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return floats(special.expit(mean[:, None] + sd[:, None] * nodes) @ (weights / weights.sum()))


def _over_logistic(mean: Array, sd: Array) -> Array:
    """The same integral by parts, where the normal is the wider and so the smoother of the two."""
    weights = special.expit(_LOGISTIC_NODES) * special.expit(-_LOGISTIC_NODES)
    heights = special.ndtr((mean[:, None] - _LOGISTIC_NODES) / sd[:, None])
    return floats(heights @ (weights / weights.sum()))


def logistic_normal_mean(mean: ArrayLike, sd: ArrayLike) -> Array:
    """E[1 / (1 + exp(-Z))] for Z ~ normal(mean, sd), to ten digits in the far tail too."""
    location, spread = np.broadcast_arrays(floats(mean), floats(sd))
    if not spread.any():
        return floats(special.expit(location))
    # p(m) = exp(m + s²/2) p(-m - s²) brings the far tail back to where the nodes are.
    log_factor = np.minimum(location + spread**2 / 2, 0)
    location = np.where(log_factor < 0, -location - spread**2, location)
    result, left = np.empty(location.shape), np.ones(location.shape, bool)
    for reach, count in _HERMITE_REACH.items():
        within = left & (spread <= reach)
        result[within] = _over_normal(location[within], spread[within], count)
        left &= ~within
    result[left] = _over_logistic(location[left], spread[left])
    return floats(result * np.exp(log_factor))


@dataclass(frozen=True)
class GlmPredictor(Predictor):
    """Under each component, the linear predictor x'β is normal, or a point for a draw."""

    family: GlmFamily

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family not in ("logistic", "probit", "poisson"):
            raise InputError("The family must be logistic, probit or poisson.")

    @classmethod
    def of(
        cls, mean: ArrayLike, root: ArrayLike, centre: ArrayLike, family: GlmFamily
    ) -> "GlmPredictor":
        """From a normal approximation with the covariance `root @ root.T`."""
        return cls([Coefficients.of(mean, root)], floats(centre), family)

    @classmethod
    def of_draws(cls, draws: ArrayLike, centre: ArrayLike, family: GlmFamily) -> "GlmPredictor":
        """From draws of the coefficients, shaped (draws, columns)."""
        return cls([Coefficients.of_draws(draws)], floats(centre), family)

    @np.errstate(over="ignore", invalid="ignore")
    def probability(self, matrix: Array) -> Array:
        """The chance of the positive class at each row, under a logistic or probit model."""
        if self.family == "poisson":
            raise InputError("A Poisson model predicts counts. Call `counts`.")
        locations, scales = self.project(matrix)
        if self.family == "probit":
            each = special.ndtr(locations / np.hypot(1, scales))
        else:
            each = logistic_normal_mean(locations, scales)
        return floats(np.minimum(each @ self.weights, 1))

    @np.errstate(over="ignore", invalid="ignore")
    def counts(
        self,
        matrix: Array,
        exposure: ArrayLike = 1.0,
        level: float = 0.95,
        kind: IntervalKind = "eti",
    ) -> Prediction:
        """Predict a new count at each row, under a Poisson model. Exposures must be above 0."""
        if self.family != "poisson":
            raise InputError(f"A {self.family} model predicts classes. Call `probability`.")
        locations, scales = self.project(matrix)
        new = CountMixture(self.weights, locations + np.log(floats(exposure))[..., None], scales)
        mean, rate_variance = new.rate_moments
        lower, upper = new.interval(level, kind)
        return Prediction(mean, np.sqrt(mean + rate_variance), lower, upper, np.sqrt(rate_variance))
