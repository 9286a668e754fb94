"""The Bayesian lasso: slopes ~ Laplace(0, σ/λ), and a flat intercept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.linear._maps import dense
from bayescli.core.linear.summary import NOISE, Summary, lengths
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.sample import Sample
from bayescli.core.sampling.chains import Run, mixed_chains
from bayescli.core.sampling.lasso_gibbs import LassoGibbs, Reduced
from bayescli.errors import InputError, NoAnswerError


@dataclass(frozen=True, kw_only=True)
class LassoPosterior(SampledPosterior):
    """Its chains hold the coefficients in the data's units, and then σ and λ where sampled.

    `lambda_` and `sigma` are as given, or else posterior medians. At those values, `map` minimises
    RSS + 2λσ‖β‖₁.
    """

    lambda_: float
    sigma: float
    map: Array

    @property
    def predictive(self) -> CoefficientMixture:
        [eta], noise = self.joint.predictors, self.joint.constants[:, 0]
        return CoefficientMixture.of_draws(Gaussian(), eta.coefficients, eta.centre, noise)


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


def _in_raw_units(summary: Summary, scaler: Array, standardize: bool) -> Callable[[Array], Array]:
    """For states of the sampler: [intercept at the means, scaled slopes, σ and λ where sampled]."""
    basis, slopes = summary.basis, summary.slopes
    # Raw slopes by way of the working basis would cancel digits, and spoil exact zeros.
    to_raw = basis.to_reported[slopes, slopes] * np.diag(scaler)
    to_raw = to_raw if standardize else np.eye(len(scaler))
    raw_means = (basis.to_working[0] + summary.centre @ basis.to_working)[slopes]

    def reported(states: Array) -> Array:
        values = states.copy()
        values[..., slopes] = values[..., slopes] @ to_raw.T
        if summary.has_intercept:
            values[..., 0] -= values[..., slopes] @ raw_means
        return values + 0.0

    return reported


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
) -> LassoPosterior:
    """Sample the posterior. Unless given, p(λ) = 1/(1 + λ)² and p(σ²) ∝ 1/σ².

    Raises NoAnswerError if the posterior is improper, or the chains do not mix.
    """
    sampled = [name for name, value in (("sigma", sigma), ("lambda", lambda_)) if value is None]
    names = [*summary.basis.names, *sampled]
    run.require_feasible(len(names))
    _require_proper(summary, lambda_, sigma)
    scaler = dense(summary.scaling(standardize))
    unit = sigma or float(lengths(summary.centred)[-1])
    data, reported = _reduced(summary, scaler, unit), _in_raw_units(summary, scaler, standardize)
    gibbs = LassoGibbs(data, lambda_, sigma and 1.0, np.random.default_rng(run.seed))
    try:
        chains, kept = mixed_chains(_states(summary, gibbs, unit, run.chains), run, names, reported)
    except np.linalg.LinAlgError as error:
        raise NoAnswerError(
            "The prior is too weak for columns this collinear. Use a larger lambda, or drop terms."
        ) from error
    states = kept.reshape(-1, len(names))[: run.draws]
    noise = states[:, len(summary.basis.names)] if sigma is None else np.full(run.draws, sigma)
    lambda_, sigma = lambda_ or float(np.median(states[:, -1])), float(np.median(noise))
    slopes = unit * sparse_estimate(data.root, data.target, lambda_ * sigma / unit)
    peak = reported(np.append([summary.response_mean] * summary.has_intercept, slopes))
    working = np.hstack([states[:, : summary.has_intercept], states[:, summary.slopes] @ scaler.T])
    joint = Sample.plain(Gaussian(), working, summary.centre, noise)
    return LassoPosterior(
        summary.basis.names, chains, joint=joint, lambda_=lambda_, sigma=sigma, map=peak
    )
