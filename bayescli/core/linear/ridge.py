"""Ridge regression: slopes ~ N(0, σ²/λ), with λ fixed, estimated or integrated out."""

from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from bayescli.core._arguments import require_choice, require_positive
from bayescli.core.arrays import Array, floats
from bayescli.core.linear._evidence import (
    HyperPosterior,
    SvdRegression,
    log_fit_gain,
    peaks,
    prior_data_conflict,
)
from bayescli.core.linear.fit import Fit, LocationsAndAxes, NullSpace, with_flat_intercept
from bayescli.core.linear.flat import fit_flat, require_df
from bayescli.core.linear.least_squares import least_squares, residual_tolerance
from bayescli.core.linear.summary import Summary, lengths
from bayescli.core.numerics.roots import solve
from bayescli.errors import NoAnswerError

Hyper: TypeAlias = Literal["ml2", "map2", "full"]

_TAIL = 90  # in log λ, over which the hyperprior falls by exp(-45)


def _log_hyperprior(log_lambda: Array) -> Array:
    """A half-Cauchy(0, 1) on λ^-½, as a density of log λ."""
    return floats(-np.logaddexp(log_lambda / 2, -log_lambda / 2) - np.log(np.pi))


class _Ridge:
    """Everything as a function of log λ, with y in units of its own length."""

    def __init__(self, summary: Summary, standardize: bool, sigma: float | None) -> None:
        self.summary, self.sigma = summary, sigma
        self.rows = summary.n - summary.has_intercept
        self.df = require_df(self.rows, sigma)
        self.mapping = summary.scaling(standardize)
        centred = summary.centred
        self.unit = float(lengths(centred[:, -1])) or 1.0
        self.known = sigma and sigma / self.unit
        self.spectrum = spectrum = SvdRegression.of(
            centred[:, :-1], self.mapping, centred[:, -1] / self.unit, thin=True
        )
        slopes = self.unit * (self.mapping @ spectrum.solution)
        inexact = spectrum.residual > residual_tolerance(summary, slopes) / self.unit
        self.residual = spectrum.residual**2 * (inexact and spectrum.rank < self.rows)
        self.log_squares = 2 * np.log(spectrum.values[: spectrum.rank])
        self.squared_scores = spectrum.scores[: spectrum.rank] ** 2

    def _shares(self, log_lambda: Array) -> tuple[Array, Array]:
        """The logarithms of the data's and the prior's shares in each direction."""
        odds = self.log_squares - floats(log_lambda)[..., None]
        return -np.logaddexp(0, -odds), -np.logaddexp(0, odds)

    def _residual_ss(self, log_prior_shares: Array) -> Array:
        return floats(self.residual + np.exp(log_prior_shares) @ self.squared_scores)

    def log_bf10(self, log_lambda: Array) -> Array:
        data, prior = self._shares(log_lambda)
        explained = np.exp(data) @ self.squared_scores
        gain = log_fit_gain(explained, self._residual_ss(prior), self.rows, self.known)
        return floats(prior.sum(axis=-1) / 2 + gain)

    def log_posterior(self, log_lambda: Array) -> Array:
        return self.log_bf10(log_lambda) + _log_hyperprior(log_lambda)

    def _negative_score(self, log_lambda: Array, hyper: Hyper) -> Array:
        """Minus twice the slope of what is maximised."""
        data, prior = self._shares(log_lambda)
        variance = self.known**2 if self.known else self._residual_ss(prior) / self.rows
        descent = np.exp(data + prior) @ self.squared_scores / variance - np.exp(data).sum(axis=-1)
        return floats(descent + np.tanh(log_lambda / 2) * (hyper == "map2"))

    @property
    def span(self) -> tuple[float, float]:
        """Beyond these, the evidence is level or falling, and the hyperprior is negligible."""
        noise = self.known**2 if self.known else self.residual / self.rows or 1.0
        low = self.log_squares.min(initial=0) + min(np.log(max(noise, 1e-250)), 0)
        return float(low - _TAIL), float(self.log_squares.max(initial=0) + _TAIL)

    def best(self, hyper: Hyper) -> float | None:
        """The log λ that is best by `hyper`; None if that is at 0 or infinity."""
        objective = self.log_bf10 if hyper == "ml2" else self.log_posterior
        maxima = peaks(objective, *self.span)
        if not len(maxima) or objective(maxima[0]) <= objective(floats(self.span)).max() + 1e-9:
            return None
        return float(
            solve(lambda at: self._negative_score(at, hyper), maxima[0] - 0.1, maxima[0] + 0.1)
        )

    def components(self, log_lambdas: Array) -> Fit:
        spectrum, (width, reached) = self.spectrum, self.spectrum.axes.shape
        values = np.pad(spectrum.values, (0, width - reached))
        axis_scales = 1 / np.hypot(values, np.exp(log_lambdas / 2)[:, None])
        axes, informed = self.mapping @ spectrum.axes, axis_scales[:, :reached]
        means = self.unit * (spectrum.values * informed * informed * spectrum.scores) @ axes.T
        rest = NullSpace(spectrum.axes, self.mapping) if reached < width else None
        left = self._residual_ss(self._shares(log_lambdas)[1])
        noise = np.full(len(left), self.sigma or self.unit * np.sqrt(left / self.rows))
        located = LocationsAndAxes(means, axes, rest)
        return with_flat_intercept(self.summary, located, axis_scales, noise, self.df)

    def fixed(self, lambda_: float) -> Fit:
        at = np.log([lambda_])
        return replace(self.components(at), lambda_=lambda_, log_bf10=float(self.log_bf10(at)[0]))

    def checked(self, lambda_: float) -> Fit:
        """With the checks on the prior that a λ from the user needs."""
        data, prior = np.exp(self._shares(np.log(lambda_)))
        misfit, rank = float(prior @ self.squared_scores), self.spectrum.rank
        conflict = prior_data_conflict(misfit, rank, self.residual, self.rows - rank, self.known)
        return replace(
            self.fixed(lambda_), data_share=data.mean() if rank else 1, conflict=conflict
        )

    def averaged(self) -> Fit:
        averaging = HyperPosterior.of(self.log_posterior, *self.span)
        return replace(
            averaging.mixture(self.components),
            lambda_=float(np.exp(averaging.median)),
            log_bf10=float(averaging.integral.log_value),
        )

    def exact(self) -> Fit:
        """With no noise, the evidence grows without end as λ falls: the limit is least squares."""
        if not self.squared_scores.any():
            return replace(self.fixed(1.0), lambda_=np.nan)
        if self.spectrum.rank < np.count_nonzero(abs(self.mapping).sum(axis=0)):
            raise NoAnswerError(
                "Collinear columns fit the response exactly, so the data cannot choose lambda. "
                "Give --lambda or --sigma."
            )
        spectrum = self.spectrum
        axes = self.mapping @ spectrum.axes[:, : spectrum.rank]
        located = LocationsAndAxes(self.unit * (self.mapping @ spectrum.solution)[None], axes)
        axis_scales = 1 / spectrum.values[None, : spectrum.rank]
        fit = with_flat_intercept(self.summary, located, axis_scales, np.zeros(1), self.df)
        return replace(fit, lambda_=0.0)


def fit_ridge(
    summary: Summary,
    lambda_: float | None = None,
    hyper: Hyper = "ml2",
    *,
    standardize: bool = True,
    sigma: float | None = None,
) -> Fit:
    """The intercept is flat, and p(σ²) ∝ 1/σ² unless `sigma` is known.

    Without `lambda_`, `ml2` maximises the evidence; `full` integrates over a half-Cauchy(0, 1)
    prior on λ^-½, and reports the median λ; `map2` takes that posterior's mode in log λ. Where the
    evidence peaks at 0 or infinity, which would claim no noise or no slopes for certain, `ml2`
    gives way to `full`.
    """
    require_choice("hyper", hyper, get_args(Hyper))
    require_positive(lambda_=lambda_, sigma=sigma)
    if not len(summary.means):
        return replace(fit_flat(least_squares(summary), sigma), log_bf10=0.0)
    ridge = _Ridge(summary, standardize, sigma)
    if lambda_ is not None:
        return ridge.checked(lambda_)
    spare = ridge.spectrum.rank < ridge.rows or not ridge.squared_scores.any()
    if sigma is None and not ridge.residual and spare:
        return ridge.exact()
    best = None if hyper == "full" else ridge.best(hyper)
    if best is None:
        return replace(ridge.averaged(), averaged_instead=hyper != "full")
    return ridge.fixed(float(np.exp(best)))
