"""The wrong distribution: outliers under a normal model, and misplaced mass under any other."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.checks.evidence import DECISIVE, MATERIAL_INFLATION, Misfit, Projection
from bayescli.core.survival import SurvivalCurve

_MOST_OUTLIERS, _LEAST_ROWS = 3, 20
_LEAST_EVENTS, _LEAST_AT_RISK, _DEGREE = 20, 15, 4
_MATERIAL_GAP = 0.05
_SHAPES = np.geomspace(0.05, 500, 120)


def outliers(fit: Projection) -> Indices:
    """Up to three rows that are beyond chance, and without which the noise's sd would halve.

    Long tails that leave more than that are no fault, since means are then near enough normal.
    """
    if len(fit.basis) < _LEAST_ROWS or not fit.is_checkable:
        return np.zeros(0, np.intp)
    residuals, total = fit.residuals, fit.residuals @ fit.residuals
    worst = np.argsort(-abs(residuals) / np.sqrt(1 - fit.leverages))[:_MOST_OUTLIERS]
    for count in range(1, _MOST_OUTLIERS + 1):
        rows = worst[:count]
        inverse = np.linalg.inv((1 + 1e-9) * np.eye(count) - fit.basis[rows] @ fit.basis[rows].T)
        shifts, spare = inverse @ residuals[rows], fit.residual_df - count
        left = (total - residuals[rows] @ shifts) / spare
        if 1e-9 * total < 4 * left < total / fit.residual_df:
            t = abs(shifts) / np.sqrt(left * inverse.diagonal())
            if 2 * len(residuals) * special.stdtr(spare, -t.min()) < DECISIVE:
                return np.sort(rows)
    return np.zeros(0, np.intp)


def shape_misfit(below: Array, censored: Mask | None = None) -> Misfit | None:
    """From each row's P(Y ≤ y): the largest gap between the model's cdf and the data's.

    The evidence is Neyman's smooth test, on the hazard of Cox and Snell's residuals.
    """
    censored = np.zeros(len(below), bool) if censored is None else censored
    events = np.count_nonzero(~censored)
    hazards = -np.log1p(-below.clip(0, 1 - 1e-16))
    if events < _LEAST_EVENTS or not hazards.sum() > 0:
        return None
    order = np.argsort(hazards)
    hazards, ended = hazards[order], ~censored[order]
    # The share of all expected events that come before each row's is uniform for real ones.
    expected = np.cumsum(hazards) + hazards * np.arange(len(hazards))[::-1]
    scores = legvander(2 * expected[ended] / expected[-1] - 1, _DEGREE)[:, 1:].sum(axis=0)
    statistic = scores**2 @ (2 * np.arange(1, _DEGREE + 1) + 1) / events
    if special.chdtrc(_DEGREE, statistic) > DECISIVE:
        return None
    curve = SurvivalCurve(below, ~censored)
    places, lasting = curve.times, curve.shares
    known = places <= below[order[-_LEAST_AT_RISK]]
    gap = float(abs(1 - lasting - places)[known].max())
    return Misfit(gap) if gap > _MATERIAL_GAP * (1 - lasting[known][-1]) else None


def waits_misfit(waits: Array) -> Misfit | None:
    """How many times the variance of exponential waits these have, if that is decisively more."""
    if not waits.var() > MATERIAL_INFLATION * waits.mean() ** 2:
        return None
    is_decisive = shape_misfit(-np.expm1(-waits / waits.mean()))
    return Misfit(float(waits.var() / waits.mean() ** 2)) if is_decisive else None


def likeliest_family(log_ratios: Array) -> tuple[str, bool]:
    """For log(y / its fit), the family of amounts that does best, and whether it would pass."""
    logs, shapes = log_ratios - log_ratios.mean(), _SHAPES
    log_mean = special.logsumexp(logs) - np.log(len(logs))
    log_means = floats([special.logsumexp(shape * logs) for shape in shapes]) - np.log(len(logs))
    gamma = shapes * (np.log(shapes) - log_mean - 1) - special.gammaln(shapes)
    weibull = np.log(shapes) - log_means - 1
    a, at = shapes[gamma.argmax()], weibull.argmax()
    fits = {  # the mean log-likelihood, and each row's cdf
        "lognormal": (-np.log(2 * np.pi * np.e * logs.var()) / 2, special.ndtr(logs / logs.std())),
        "gamma": (gamma.max(), special.gammainc(a, a * np.exp(logs - log_mean))),
        "weibull": (weibull.max(), -np.expm1(-np.exp(shapes[at] * logs - log_means[at]))),
    }
    best = max(fits, key=lambda name: fits[name][0])
    return best, shape_misfit(fits[best][1]) is None
