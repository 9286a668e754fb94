"""A normal prior on all the coefficients, which does not scale with the noise."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_positive
from bayescli.core.arrays import Array, floats
from bayescli.core.linear._evidence import HyperPosterior, SvdRegression, prior_data_conflict
from bayescli.core.linear.fit import Fit, LocationsAndAxes
from bayescli.core.linear.least_squares import residual_tolerance
from bayescli.core.linear.summary import Summary
from bayescli.core.numerics.logs import LOG_2PI, log
from bayescli.errors import InputError, NoAnswerError


class _Normal:
    """Everything as a function of log σ², along directions in which the prior is N(0, 1)."""

    def __init__(self, summary: Summary, mean: Array, root: Array) -> None:
        self.n, self.mean, self.root = summary.n, mean, root
        self.to_working = summary.basis.to_working
        factor, response = summary.factor[:, :-1], summary.factor[:, -1]
        with np.errstate(over="ignore", invalid="ignore"):
            gap = response - factor @ (self.to_working @ mean)
            mapping = self.to_working @ root
        if not abs(gap).max() < 1e150:
            raise InputError("The prior mean is too large for columns of this size. Rescale it.")
        self.spectrum = spectrum = SvdRegression.of(factor, mapping, gap)
        self.residual_df = self.n - spectrum.rank
        # The residuals come from the data alone, since a distant prior mean would blur them.
        unshrunk = SvdRegression.of(
            summary.centred[:, :-1], np.eye(len(summary.means)), summary.centred[:, -1]
        )
        rounding_error = residual_tolerance(summary, unshrunk.solution)
        self.residual = (
            unshrunk.residual if self.residual_df and unshrunk.residual > rounding_error else 0.0
        )
        self.log_squares = 2 * np.log(spectrum.values[: spectrum.rank])
        self.log_scores = 2 * log(abs(spectrum.scores[: spectrum.rank]))

    @np.errstate(over="ignore")
    def log_evidence(self, log_variance: Array) -> Array:
        totals = np.logaddexp(self.log_squares, floats(log_variance)[..., None])
        inside = (totals + np.exp(self.log_scores - totals)).sum(axis=-1)
        outside = self.residual_df * log_variance + np.exp(2 * log(self.residual) - log_variance)
        return floats(-(self.n * LOG_2PI + inside + outside) / 2)

    def components(self, log_variances: Array) -> Fit:
        spectrum, noise = self.spectrum, np.exp(log_variances / 2)
        axis_scales = 1 / np.hypot(spectrum.values, noise[:, None])
        axes = self.root @ spectrum.axes
        means = self.mean + (spectrum.values * axis_scales * axis_scales * spectrum.scores) @ axes.T
        return Fit(
            working=LocationsAndAxes(means @ self.to_working.T, self.to_working @ axes),
            reported=LocationsAndAxes(means, axes),
            centre=np.zeros_like(self.mean),
            axis_scales=axis_scales,
            noise=noise,
            df=np.inf,
        )

    def averaged(self) -> Fit:
        if not self.residual:
            raise NoAnswerError(
                "The model can fit every row exactly, so the posterior of the noise is improper. "
                "Give --sigma, or add rows."
            )
        low = 2 * np.log(self.residual) - np.log(self.n)
        high = max(low, self.log_scores.max(initial=low), self.log_squares.max(initial=low))
        noise = HyperPosterior.of(self.log_evidence, low - 20, high + 100)
        return replace(noise.mixture(self.components), log_evidence=float(noise.integral.log_value))

    def checked(self, fit: Fit, sigma: float) -> Fit:
        """With the checks on the prior, for noise of about `sigma`."""
        totals = np.logaddexp(self.log_squares, 2 * np.log(sigma))
        with np.errstate(over="ignore"):
            misfit = float(np.exp(self.log_scores - totals).sum())
        shares = np.exp(self.log_squares - totals)
        conflict = prior_data_conflict(misfit, len(shares), 0.0, 0, sigma=1.0)
        return replace(fit, data_share=shares.mean() if len(shares) else 0, conflict=conflict)


def fit_normal(
    summary: Summary, mean: ArrayLike, root: ArrayLike, sigma: float | None = None
) -> Fit:
    """Reported coefficients ~ N(`mean`, `root` @ `root`.T), the intercept included.

    With `sigma`, the posterior and `log_evidence` are exact. Without it, p(σ²) ∝ 1/σ² is
    integrated out numerically, and only differences in `log_evidence` mean anything.
    """
    require_positive(sigma=sigma)
    mean, root, width = floats(mean), floats(root), len(summary.basis.names)
    if mean.shape not in ((), (1,), (width,)) or root.ndim != 2 or len(root) != width:
        raise InputError(
            f"With {width} coefficients, mean needs one number or {width}, and root {width} rows, "
            f"but their shapes are {mean.shape} and {root.shape}."
        )
    if np.isnan(mean).any() or np.isnan(root).any():
        raise InputError("The prior's mean and root must be numbers, but hold NaN.")
    normal = _Normal(summary, np.broadcast_to(mean, width), root)
    if sigma is None:
        return normal.checked(normal.averaged(), normal.residual / np.sqrt(normal.residual_df))
    at = 2 * np.log([sigma])
    fit = replace(normal.components(at), noise=floats([sigma]))
    return normal.checked(replace(fit, log_evidence=float(normal.log_evidence(at)[0])), sigma)
