"""The flat prior and Zellner's g-prior, whose posteriors are rescaled least squares."""

from dataclasses import replace

import numpy as np

from bayescli.core._arguments import require_positive
from bayescli.core.arrays import floats
from bayescli.core.linear._evidence import log_fit_gain, prior_data_conflict
from bayescli.core.linear.fit import Fit, LocationsAndAxes, with_flat_intercept
from bayescli.core.linear.least_squares import LeastSquares
from bayescli.errors import NoAnswerError


def require_df(df: int, sigma: float | None) -> float:
    """The posterior's degrees of freedom: infinite if the noise is known."""
    if sigma is None and df < 1:
        raise NoAnswerError(
            "No rows are left over to estimate the noise from, so the posterior is improper. "
            "Add rows, use fewer terms, or give --sigma."
        )
    return df if sigma is None else np.inf


def _shrunk(solution: LeastSquares, share: float, noise: float, df: float) -> Fit:
    summary = solution.summary
    slopes = summary.slopes
    located = LocationsAndAxes(
        share * solution.working[None, slopes], solution.inverse[slopes, slopes]
    )
    axis_scales = np.full(located.means.shape, np.sqrt(share))
    fit = with_flat_intercept(summary, located, axis_scales, floats([noise]), df)
    # The solution's own reported coefficients may have been refined.
    means = share * solution.reported
    means[: summary.has_intercept] += (1 - share) * summary.response_mean
    return replace(fit, reported=LocationsAndAxes(means[None], fit.reported.axes))


def fit_flat(solution: LeastSquares, sigma: float | None = None) -> Fit:
    """p(β, σ²) ∝ 1/σ², or flat β with a known `sigma`. Intervals equal the classical ones."""
    require_positive(sigma=sigma)
    df = require_df(solution.df, sigma)
    return _shrunk(solution, 1.0, sigma or solution.residual_sd, df)


def fit_g(solution: LeastSquares, g: float | None = None, sigma: float | None = None) -> Fit:
    """Slopes ~ N(0, g σ² (X'X)⁻¹) for the centred X, with g = n unless given."""
    require_positive(g=g, sigma=sigma)
    summary = solution.summary
    g = summary.n if g is None else g
    rows, slopes = summary.n - summary.has_intercept, len(summary.means)
    df, share = require_df(rows, sigma), g / (1 + g)
    unit = float(np.hypot(solution.explained, solution.residual)) or 1.0
    explained, residual = (solution.explained / unit) ** 2, (solution.residual / unit) ** 2
    left = residual + explained / (1 + g)
    known = sigma and sigma / unit
    gain = log_fit_gain(floats(share * explained), floats(left), rows, known)
    fit = _shrunk(solution, share, sigma or unit * np.sqrt(left / rows), df)
    return replace(
        fit,
        log_bf10=float(gain - slopes / 2 * np.log1p(g)),
        data_share=share if slopes else 1.0,
        conflict=prior_data_conflict(explained / (1 + g), slopes, residual, solution.df, known),
    )
