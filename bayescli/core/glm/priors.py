"""Normal priors, with mean zero, for the coefficients of a generalised linear model."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.glm.data import GlmData
from bayescli.errors import InputError


class Penalty(NamedTuple):
    """A prior in working units: `root @ coefficients` is standard normal."""

    root: Array
    log_determinant: float


def _penalty(raw_root: Array, data: GlmData) -> Penalty:
    """Both factors are triangular, so that their diagonals give the determinant exactly."""
    diagonals = np.abs([np.diag(raw_root), np.diag(data.to_raw)])
    return Penalty(raw_root @ data.to_raw, float(np.log(diagonals).sum()))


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

    def penalty(self, data: GlmData) -> Penalty:
        """The prior in the working units of `data`."""
        sds = np.full(len(data.names), float(self.slope_sd))
        sds[0] = self.intercept_sd if data.intercept else self.slope_sd
        if not self.standardize:
            return _penalty(np.diag(1 / sds), data)
        return Penalty(np.diag(1 / sds), -float(np.log(sds).sum()))

    def widened(self, factor: float) -> "IndependentPrior":
        """The prior with every sd multiplied by `factor`."""
        return IndependentPrior(
            self.slope_sd * factor, self.intercept_sd * factor, self.standardize
        )


@dataclass(frozen=True)
class CovariancePrior:
    """All the coefficients, in the data's own units, ~ N(0, covariance)."""

    covariance: Array

    def penalty(self, data: GlmData) -> Penalty:
        """The prior in the working units of `data`."""
        count = len(data.names)
        if self.covariance.shape != (count, count):
            raise InputError(f"The prior covariance must be {count} by {count}, as the model is.")
        try:
            return _penalty(np.linalg.inv(np.linalg.cholesky(self.covariance)), data)
        except np.linalg.LinAlgError as error:
            raise InputError("The prior covariance must be positive definite.") from error

    def widened(self, factor: float) -> "CovariancePrior":
        """The prior with every sd multiplied by `factor`."""
        return CovariancePrior(self.covariance * factor**2)


# None is the flat prior.
GlmPrior: TypeAlias = IndependentPrior | CovariancePrior | None
