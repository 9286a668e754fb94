"""Leave-one-out from posterior draws, by truncated importance sampling (Ionides, 2008)."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.numerics.logs import log_sum

_BUDGET = 2 * 10**7  # draws times rows
_LEAST_DRAWS, _MOST_DRAWS = 100, 4000
_LEAST_SHARE = 0.05


def affordable(draws: int, rows: int) -> slice:
    """Evenly spaced draws. Many rows need fewer, as each then moves the posterior little."""
    return slice(None, None, -(-draws // min(max(_BUDGET // rows, _LEAST_DRAWS), _MOST_DRAWS)))


@dataclass(frozen=True)
class Reweighted:
    """`weights` (draws, rows) turn the posterior into each row's posterior without that row."""

    weights: Array
    log_density: Array

    @classmethod
    def of(cls, loglik: Array) -> "Reweighted":
        """From each row's log-likelihood at each draw, (draws, rows)."""
        logs = np.minimum(-loglik, log_sum(-loglik, axis=0) - np.log(len(loglik)) / 2)
        logs -= log_sum(logs, axis=0)
        return cls(np.exp(logs), log_sum(logs + loglik, axis=0))

    @property
    def doubtful(self) -> Mask:
        """The rows so influential that a few draws carry nearly all the weight."""
        return np.asarray(
            (self.weights**2).mean(axis=0) * len(self.weights) ** 2 > 1 / _LEAST_SHARE
        )

    def average(self, values: Array) -> Array:
        """Each row's held-out mean of `values`, (draws, rows)."""
        return np.asarray((self.weights * values).sum(axis=0))


@dataclass(frozen=True)
class RowChecks:
    """For some rows: the fit, and how well the other rows predict each of them."""

    fitted: Array
    residual: Array
    leverage: Array
    loo_pit: Array
    log_density: Array
    doubtful: Mask
