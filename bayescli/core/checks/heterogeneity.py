"""Estimates with known errors that disagree: Cochran's Q, and Higgins and Thompson's I²."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.checks.evidence import DECISIVE, MATERIAL_INFLATION, Projection, f_chance

_BY_CHANCE = 0.01  # looser than other checks': studies are few, and the repair is mild


@dataclass(frozen=True)
class Heterogeneity:
    """`typical_variance` is that of one estimate about its own true value."""

    q: float
    df: int
    typical_variance: float

    @classmethod
    def of(
        cls, matrix: Array, estimates: Array, errors: Array, counts: Array | float = 1.0
    ) -> "Heterogeneity":
        """About the weighted least squares on a matrix. Residuals may stand in for estimates."""
        roots = np.sqrt(counts) / errors
        fit = Projection.of(matrix, estimates * roots, roots)
        df = fit.residual_df + int((counts - np.ones(len(errors))).sum())
        typical = df / max(float((counts - fit.leverages) @ errors**-2.0), 1e-300)
        return cls(float(fit.residuals @ fit.residuals), df, typical)

    @property
    def matters(self) -> bool:
        """Whether the disagreement is both beyond chance and enough to change an interval."""
        large = self.df > 0 and self.q > MATERIAL_INFLATION * self.df
        return large and bool(special.chdtrc(self.df, self.q) < _BY_CHANCE)

    @property
    def i_squared(self) -> float:
        """The share of the estimates' variance that their errors do not explain, from Q."""
        return 1 - self.df / max(self.q, self.df) if self.df else np.nan

    def i_squared_at(self, variances: Array) -> Array:
        """The same, if the true values have these variances."""
        return floats(variances / (variances + self.typical_variance))


def slopes_differ(residuals: Array, x: Array, codes: Indices) -> bool:
    """Whether a slope in x for each group would take up much more than chance allows."""
    centred = x - (np.bincount(codes, x) / np.maximum(np.bincount(codes), 1))[codes]
    squares, products = np.bincount(codes, centred**2), np.bincount(codes, centred * residuals)
    varying = squares > 1e-12 * x.var()
    explained, total = (products[varying] ** 2 / squares[varying]).sum(), residuals @ residuals
    added = int(varying.sum())
    large = explained * len(x) > 2.5 * added * total
    return bool(large) and f_chance(explained, float(total), added, len(x)) < DECISIVE
