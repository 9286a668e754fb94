"""Where a response can lie, and the links that take a parameter to the whole line."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Mask, are_counts, floats


@dataclass(frozen=True)
class Link:
    """Calling it gives the linear predictor at which the parameter has a value."""

    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]

    def __call__(self, value: ArrayLike) -> Array:
        return self.forward(floats(value))


@np.errstate(over="ignore")
def exp(eta: Array) -> Array:
    """Infinite past float range, without a warning."""
    return floats(np.exp(eta))


@np.errstate(over="ignore")
def expit(eta: Array) -> Array:
    """NumPy's vectorised exp makes this several times quicker than SciPy's."""
    return floats(1 / (1 + np.exp(-eta)))


def log_expit(eta: Array) -> Array:
    """The logarithm of `expit`, in both tails."""
    rest = np.copysign(eta, -1.0, out=...)  # in place, since fresh memory costs as much as exp
    np.log1p(np.exp(rest, out=rest), out=rest)
    return floats(np.subtract(np.minimum(eta, 0), rest, out=rest))


IDENTITY = Link("value", floats, floats)
LOG = Link("log", np.log, exp)
LOGIT = Link("log odds", special.logit, expit)
PROBIT = Link("z-score", special.ndtri, special.ndtr)


@dataclass(frozen=True)
class Support:
    """Counts if `discrete`; else the numbers between the ends, and the point masses."""

    requirement: str  # completes "the response must be ..."
    lower: float = -math.inf
    upper: float = math.inf
    discrete: bool = False
    atoms: tuple[float, ...] = ()
    closed_below: bool = False

    def allows(self, values: Array) -> Mask:
        """Which responses meet the requirement."""
        if self.discrete:
            return are_counts(values)
        above = values >= self.lower if self.closed_below else values > self.lower
        return np.asarray(above & (values < self.upper) | self.at_atoms(values))

    def at_atoms(self, values: Array) -> Mask:
        """Which values are point masses."""
        return np.isin(values, self.atoms)


REAL = Support("a number")
POSITIVE = Support("above 0", 0.0)
SHARES = Support("above 0 and below 1", 0.0, 1.0)
COUNTS = Support("a count, a whole number from 0 to 1e15", 0.0, discrete=True)
