"""The Bayesian lasso: slopes ~ Laplace(0, σ/λ), and a flat intercept."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.linear._maps import dense
from bayescli.core.linear.summary import NOISE, Summary, lengths
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.sampling.chains import Chains, Run, mixed_chains
from bayescli.core.sampling.lasso_gibbs import LassoGibbs, Reduced
from bayescli.errors import InputError, NoAnswerError


@dataclass(frozen=True)
class LassoFit:
    """`chains` holds the coefficients in the data's units, and then σ and λ where sampled.

    `lambda_` and `sigma` are as given, or else posterior medians. At those values, `map` minimises
    RSS + 2λσ‖β‖₁. `working` holds draws of the coefficients of the columns W - `centre`, and
    `noise` those of σ.
    """

    chains: Chains
    lambda_: float
    sigma: float
    map: Array
    working: Array
    noise: Array
    centre: Array

    @property
    def predictor(self) -> CoefficientMixture:
        """The posterior predictive distribution, for rows of the working matrix."""
        return CoefficientMixture.of_draws(Gaussian(), self.working, self.centre, self.noise)


def sparse_estimate(matrix: Array, response: Array, penalty: float) -> Array:
    """The β that minimises |response - matrix β|² + 2 penalty ‖β‖₁, with exact zeros.

    Its dual is a least-distance problem, which non-negative least squares solves in finitely many
    steps, however collinear the columns are.
    """
    from scipy.optimize import nnls

    size, scales = float(lengths(response)), lengths(matrix)
    if np.all(np.abs(response @ matrix) <= penalty):
        return np.zeros(matrix.shape[1])
    scales = np.where(scales > 0, scales, 1)
    signed = np.hstack([-matrix / scales, matrix / scales])
    slack = -(response / size) @ signed - np.tile(penalty / size / scales, 2)
    goal = np.append(np.zeros(len(response)), 1)
    try:
        weights, _ = nnls(np.vstack([signed, slack]), goal, maxiter=100 * len(slack))
    except RuntimeError as error:
        raise NoAnswerError("The sparse estimate did not converge. Use a larger lambda.") from error
    up, down = np.split(weights / (1 - slack @ weights), 2)
    return floats((up - down) * size / scales)


def _reduced(summary: Summary, scaler: Array, unit: float) -> Reduced:
    """Rotated so that the rows are orthogonal, which keeps the sampler's factorisations stable."""
    x, y = summary.centred[:, :-1] @ scaler, summary.centred[:, -1] / unit
    left = np.linalg.svd(x, full_matrices=False)[0]
    root, target = left.T @ x, y @ left
    root[np.abs(root) < 1e-3 * NOISE * lengths(x)] = 0
    rest = float(((y - left @ target) ** 2).sum())
    return Reduced(root, target, rest, summary.n - summary.has_intercept)


def _require_proper(summary: Summary, lambda_: float | None, sigma: float | None) -> None:
    for name, value in (("lambda", lambda_), ("sigma", sigma)):
        if value is not None and not 1e-50 <= value <= 1e50:
            raise InputError(f"The lasso's {name} must be from 1e-50 to 1e50, but is {value:g}.")
    if len(summary.basis.names) == summary.has_intercept:
        raise InputError("The lasso shrinks slopes, but this model has none. Add a predictor.")
    if summary.n <= summary.has_intercept:
        raise InputError("One row says nothing about slopes. Give more rows.")
    if sigma is not None:
        return
    df, sizes = summary.n - summary.has_intercept, lengths(summary.centred)
    if not sizes[-1]:
        raise NoAnswerError("The response never varies, so the noise is unknown. Give its sigma.")
    units = summary.centred / np.where(sizes > 0, sizes, 1)
    best, _, rank, _ = np.linalg.lstsq(units[:, :-1], units[:, -1], rcond=NOISE)
    if lambda_ is None and rank < df and lengths(units @ np.append(best, -1)) < NOISE:
        raise NoAnswerError(
            "The model fits these rows exactly, so the posterior of lambda and sigma is improper. "
            "Give one of them, or use a flat prior."
        )


class _Layout:
    """A state of the sampler is [intercept at the means, scaled slopes, σ and λ where sampled]."""

    def __init__(self, summary: Summary, scaler: Array, standardize: bool) -> None:
        basis, self._slopes, self._scaler = summary.basis, summary.slopes, scaler
        self.width, self._intercept = len(basis.names), summary.has_intercept
        self.centre = np.append(0, summary.means) if self._intercept else np.zeros(self.width)
        # Raw slopes by way of the working basis would cancel digits, and spoil exact zeros.
        to_reported = basis.to_reported[self._slopes, self._slopes]
        self._to_raw = to_reported * np.diag(scaler) if standardize else np.eye(len(scaler))
        self._raw_means = (basis.to_working[0] + self.centre @ basis.to_working)[self._slopes]

    def reported(self, states: Array) -> Array:
        """With the coefficients in the data's own units."""
        values = states.copy()
        slopes = values[..., self._intercept : self.width]
        slopes[:] = slopes @ self._to_raw.T
        if self._intercept:
            values[..., 0] -= slopes @ self._raw_means
        return values + 0.0

    def working(self, states: Array) -> Array:
        """The coefficients of the centred working columns."""
        slopes = states[:, self._intercept : self.width] @ self._scaler.T
        return np.hstack([states[:, : self._intercept], slopes])


def _states(summary: Summary, gibbs: LassoGibbs, unit: float, chains: int) -> Iterator[Array]:
    sampled = [gibbs.sigma is None, gibbs.lambda_ is None]
    keep = [summary.has_intercept, *[True] * gibbs.data.root.shape[1], *sampled]
    for slopes, sigma, strength in gibbs.states(chains):
        level = gibbs.rng.normal(summary.response_mean, unit * sigma / np.sqrt(summary.n))
        yield np.column_stack([level, unit * slopes, unit * sigma, strength])[:, keep]


def fit_lasso(
    summary: Summary,
    run: Run,
    *,
    lambda_: float | None = None,
    sigma: float | None = None,
    standardize: bool = True,
) -> LassoFit:
    """Sample the posterior. Unless given, p(λ) = 1/(1 + λ)² and p(σ²) ∝ 1/σ².

    Raises NoAnswerError if the posterior is improper, or the chains do not mix.
    """
    sampled = [name for name, value in (("sigma", sigma), ("lambda", lambda_)) if value is None]
    names = [*summary.basis.names, *sampled]
    run.require_feasible(len(names))
    _require_proper(summary, lambda_, sigma)
    scaler = dense(summary.scaling(standardize))
    unit = sigma or float(lengths(summary.centred)[-1])
    data, layout = _reduced(summary, scaler, unit), _Layout(summary, scaler, standardize)
    gibbs = LassoGibbs(data, lambda_, sigma and 1.0, np.random.default_rng(run.seed))
    try:
        chains, kept = mixed_chains(
            _states(summary, gibbs, unit, run.chains), run, names, layout.reported
        )
    except np.linalg.LinAlgError as error:
        raise NoAnswerError(
            "The prior is too weak for columns this collinear. Use a larger lambda, or drop terms."
        ) from error
    states = kept.reshape(-1, len(names))[: run.draws]
    noise = states[:, layout.width] if sigma is None else np.full(run.draws, sigma)
    lambda_, sigma = lambda_ or float(np.median(states[:, -1])), float(np.median(noise))
    slopes = unit * sparse_estimate(data.root, data.target, lambda_ * sigma / unit)
    peak = layout.reported(np.append([summary.response_mean] * summary.has_intercept, slopes))
    return LassoFit(chains, lambda_, sigma, peak, layout.working(states), noise, layout.centre)
