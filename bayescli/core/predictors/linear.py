"""The posterior predictive distribution of a linear model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import IntervalKind, Normal, StudentT
from bayescli.core.predictors.bells import BellMixture
from bayescli.core.predictors.coefficients import Coefficients, Predictor, thinned
from bayescli.errors import InputError


@dataclass(frozen=True)
class Prediction:
    """For each row: a new observation's mean, sd and interval, and the sd of its expected value."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array
    fit_sd: Array


@dataclass(frozen=True)
class LinearPredictor(Predictor):
    """Under component i, a new y is Student-t with scale² = (scale of x'β)² + `noise[i]`².

    With `df` infinite it is normal.
    """

    noise: Array
    df: float = np.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        usable = np.isfinite(self.noise) & (self.noise >= 0)
        if self.noise.shape != self.weights.shape or not usable.all() or not self.df > 0:
            raise InputError("Each component needs a noise scale of 0 or more, and df above 0.")

    @classmethod
    def of(
        cls, mean: ArrayLike, root: ArrayLike, centre: ArrayLike, noise: float, df: float = np.inf
    ) -> "LinearPredictor":
        """From one posterior, whose scale matrix `root @ root.T` includes the factor `noise`²."""
        return cls([Coefficients.of(mean, root)], floats(centre), floats([noise]), df)

    @classmethod
    def of_draws(cls, draws: ArrayLike, centre: ArrayLike, noise: ArrayLike) -> "LinearPredictor":
        """From draws of the coefficients (draws, columns) and of the noise's sd (draws)."""
        return cls([Coefficients.of_draws(draws)], floats(centre), thinned(noise))

    @np.errstate(over="ignore", invalid="ignore")
    def predict(self, matrix: Array, level: float = 0.95, kind: IntervalKind = "eti") -> Prediction:
        """Predict a new observation at each row of a model matrix; not finite past float range."""
        locations, fit_scales = self.project(matrix)
        scales, weights = np.hypot(fit_scales, self.noise), self.weights
        bell = Normal(0, 1) if np.isinf(self.df) else StudentT(self.df)
        mean = locations @ weights
        between = (locations - mean[:, None]) ** 2 @ weights

        def sd(of_scales: Array) -> Array:
            within = of_scales**2 @ weights
            stretch = np.where(within > 0, bell.variance, 0)
            return floats(np.sqrt(between + within * stretch))

        lower, upper = BellMixture(weights, locations, scales, bell).interval(level, kind)
        return Prediction(mean, sd(scales), lower, upper, sd(fit_scales))
