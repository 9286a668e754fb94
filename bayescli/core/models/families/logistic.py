"""Successes whose log odds are linear."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families._binomial import Binomial


def log_expit(eta: Array) -> Array:
    """NumPy's vectorised exp makes this several times quicker than SciPy's."""
    return floats(np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta))))


class Logistic(Binomial):
    """P(success) = 1 / (1 + exp(-eta))."""

    name, title = "logistic", "Logistic"
    likelihood = "a success with the probability 1 / (1 + exp(-eta))"
    scale, multiplied = "log odds", "odds"

    @staticmethod
    def response(eta: Array) -> Array:
        return floats(special.expit(eta))

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(special.logit(response))

    _log_success = staticmethod(log_expit)

    @staticmethod
    def _success_derivatives(eta: Array) -> tuple[Array, Array]:
        odds = np.exp(np.minimum(eta, 700))
        failure = 1 / (1 + odds)
        return failure, odds * failure * failure

    @np.errstate(over="ignore")
    def score(self, eta: Array, *further: Array) -> Array:
        successes = np.exp(-eta)
        successes += 1
        np.divide(1.0 if self.size is None else self.size, successes, out=successes)
        return floats(np.subtract(self.y, successes, out=successes))
