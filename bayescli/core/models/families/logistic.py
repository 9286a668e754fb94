"""Successes whose log odds are linear."""

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.binomial import BinomialFamily
from bayescli.core.models.families.links import LOGIT, log_expit


class Logistic(BinomialFamily):
    """P(success) = 1 / (1 + exp(-eta))."""

    name, title, link = "logistic", "Logistic", LOGIT
    likelihood = "a success with the probability 1 / (1 + exp(-eta))"
    scale, multiplied = "log odds", "odds"

    _log_success = staticmethod(log_expit)

    @staticmethod
    def _success_derivatives(eta: Array) -> tuple[Array, Array]:
        odds = np.exp(np.minimum(eta, 700))
        failure = 1 / (1 + odds)
        return failure, odds * failure * failure

    @np.errstate(over="ignore")
    def score(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        successes = np.exp(-eta)
        successes += 1
        np.divide(1.0 if rows.size is None else rows.size, successes, out=successes)
        return floats(np.subtract(rows.y, successes, out=successes))
