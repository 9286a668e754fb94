"""Information criteria, and the model probabilities that BIC approximates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.errors import InputError


@dataclass(frozen=True)
class Criteria:
    """One value for each model. Lower is better for `bic` and `aic`, and higher for `score`."""

    bic: Array
    score: Array
    aic: Array
    delta_bic: Array
    probability: Array


def information_criteria(loglik: ArrayLike, parameters: ArrayLike, n: float) -> Criteria:
    """BIC = -2 loglik + k ln n and its kin, for models fitted to the same n observations."""
    loglik, k = floats(loglik), floats(parameters)
    if n < 1 or loglik.shape != k.shape or not (np.abs(loglik) < 1e307).all():
        raise InputError("BIC needs n of 1 or more, and a finite log-likelihood for each model.")
    penalty = k * np.log(n)
    # Differences come first, or a huge log-likelihood would swallow the penalties' digits.
    gaps = penalty - 2 * (loglik - loglik.max())
    delta = gaps - gaps.min()
    bic = penalty - 2 * loglik
    return Criteria(bic, -bic / 2, 2 * k - 2 * loglik, delta, special.softmax(-delta / 2))


def gaussian_loglik(residual_length: float, n: int) -> float:
    """The greatest log-likelihood of a linear model whose residuals have this length."""
    return float(-n * (np.log(residual_length) + (np.log(2 * np.pi / n) + 1) / 2))
