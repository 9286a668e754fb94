"""Normal priors on all the coefficients of a model with fixed columns alone."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.model import Model
from bayescli.core.scales import column_scales
from bayescli.errors import InputError


@dataclass(frozen=True)
class IndependentPrior:
    """Each slope ~ N(0, slope_sd²), and the intercept ~ N(0, intercept_sd²).

    With `standardize`, the slopes are those of the working columns divided by their sample sd,
    and the intercept is the linear predictor at the columns' means.
    """

    slope_sd: float = 2.5
    intercept_sd: float = 10.0
    standardize: bool = True

    def __post_init__(self) -> None:
        for sd in (self.slope_sd, self.intercept_sd):
            if not 1e-100 <= sd <= 1e100:
                raise InputError(f"A prior sd must be from 1e-100 to 1e100, but is {sd}.")

    def on(self, model: Model) -> Model:
        """The model under this prior."""
        fixed, sds = model.fixed, np.full(model.fixed.size, float(self.slope_sd))
        sds[: fixed.has_intercept] = self.intercept_sd
        measures = fixed.to_raw
        if self.standardize:
            means, scales = column_scales(fixed.columns, model.outcomes.repeats)
            measures = np.diag(scales)
            measures[: fixed.has_intercept] = means
        return model.under_normal(measures / sds[:, None], 0 * sds)

    def widened(self, factor: float) -> "IndependentPrior":
        """The prior with every sd multiplied by `factor`."""
        return IndependentPrior(
            self.slope_sd * factor, self.intercept_sd * factor, self.standardize
        )


@dataclass(frozen=True)
class NormalPrior:
    """On the coefficients in the data's own units."""

    mean: Array
    covariance: Array

    @property
    def root(self) -> Array:
        """The Cholesky factor of the covariance."""
        return floats(np.linalg.cholesky(self.covariance))

    def on(self, model: Model) -> Model:
        """The model under this prior."""
        to_raw = model.fixed.to_raw
        whitening, mean = np.linalg.solve(self.root, to_raw), np.linalg.solve(to_raw, self.mean)
        return model.under_normal(floats(whitening), floats(mean))

    def marginal(self, columns: Indices) -> "NormalPrior":
        """Of some of the coefficients."""
        return NormalPrior(self.mean[columns], self.covariance[np.ix_(columns, columns)])

    def widened(self, factor: float) -> "NormalPrior":
        """The prior with every sd multiplied by `factor`."""
        return NormalPrior(self.mean, self.covariance * factor**2)
