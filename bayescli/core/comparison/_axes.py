"""Changes of variable that stretch a quantity's range over the whole line.

On such an axis no density is unbounded, and a proportion keeps its digits near 1 as near 0.
`u` is always a position on the axis.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Mask, floats


class Axis(ABC):
    """An increasing map from positions to values."""

    unit: float = 1.0

    @abstractmethod
    def log_slope(self, u: Array) -> Array:
        """log d(value)/du, with the value counted in `unit`."""

    @abstractmethod
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        """The position of value · (1 + lift) + offset; infinite if that is out of range."""

    @abstractmethod
    def difference(self, u: float, base: float) -> float:
        """One value minus another."""

    @abstractmethod
    def lift(self, u: float, base: float) -> float:
        """One value divided by another, minus 1."""

    def negative(self, u: Array) -> Mask:
        """Whether the value is below zero."""
        return np.zeros(u.shape, bool)


class LogOdds(Axis):
    """For proportions."""

    def log_slope(self, u: Array) -> Array:
        return floats(special.log_expit(u) + special.log_expit(-u))

    @np.errstate(all="ignore")
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        slope = 1 + lift
        if not offset:
            log_x = np.minimum(special.log_expit(u) + np.log1p(max(lift, -1)), 0)
            return floats(log_x - np.log(np.abs(np.expm1(log_x)))) if lift else u
        # Both the value and its complement are built from whichever of the two is small.
        small = slope * special.expit(-np.abs(u))
        x = np.where(u > 0, (slope + offset) - small, small + offset)
        rest = np.where(u > 0, small - (lift + offset), (1 - offset) - small)
        return floats(np.log(np.maximum(x, 0)) - np.log(np.maximum(rest, 0)))

    def difference(self, u: float, base: float) -> float:
        side = -1 if u + base > 0 else 1
        return float(side * (special.expit(side * u) - special.expit(side * base)))

    @np.errstate(over="ignore")
    def lift(self, u: float, base: float) -> float:
        return float(np.expm1(special.log_expit(u) - special.log_expit(base)))


@dataclass(frozen=True)
class Logarithmic(Axis):
    """For positive quantities: value = unit · exp(u)."""

    unit: float

    def log_slope(self, u: Array) -> Array:
        return u

    @np.errstate(all="ignore")
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        u = u + np.log1p(max(lift, -1))
        log_offset = np.log(abs(offset)) - np.log(self.unit)
        if offset >= 0:
            return floats(np.logaddexp(u, log_offset))
        return floats(u + np.log1p(-np.minimum(np.exp(log_offset - u), 1)))

    @np.errstate(all="ignore")
    def difference(self, u: float, base: float) -> float:
        gap = -np.expm1(-abs(u - base)) * np.exp(max(u, base))
        return float(np.copysign(self.unit * gap, u - base))

    @np.errstate(over="ignore")
    def lift(self, u: float, base: float) -> float:
        return float(np.expm1(u - base))


@dataclass(frozen=True)
class LinearAxis(Axis):
    """For means: value = origin + unit · u."""

    origin: float
    unit: float

    def log_slope(self, u: Array) -> Array:
        return np.zeros_like(u)

    @np.errstate(over="ignore", invalid="ignore")
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        return u * (1 + lift) + (lift * self.origin + offset) / self.unit

    def difference(self, u: float, base: float) -> float:
        return (u - base) * self.unit

    def lift(self, u: float, base: float) -> float:
        return (u - base) / (base + self.origin / self.unit)

    def negative(self, u: Array) -> Mask:
        return u < -self.origin / self.unit
