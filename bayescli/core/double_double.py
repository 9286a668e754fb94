"""Arithmetic with about 32 digits, on pairs of floats (Dekker's double-length numbers).

NumPy's `longdouble` would be simpler, but is a plain float on Windows and on Apple's processors.
"""

from dataclasses import dataclass
from typing import TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats

_Operand: TypeAlias = Union["DoubleDouble", float, Array]


def _exact_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _halves(a: Array) -> tuple[Array, Array]:
    """Two floats of 26 bits each, whose products are exact."""
    stretched = a * (2.0**27 + 1)
    top = stretched - (stretched - a)
    return top, a - top


@dataclass(frozen=True)
class DoubleDouble:
    """The numbers `high + low`, where `high` is the nearest float."""

    high: Array
    low: Array

    @classmethod
    def of(cls, values: "DoubleDouble | ArrayLike") -> "DoubleDouble":
        """Floats, exactly."""
        if isinstance(values, DoubleDouble):
            return values
        return cls(floats(values), np.zeros_like(values, float))

    def __getitem__(self, index: int | slice) -> "DoubleDouble":
        return DoubleDouble(self.high[index], self.low[index])

    def __add__(self, operand: _Operand) -> "DoubleDouble":
        other = DoubleDouble.of(operand)
        total, error = _exact_sum(self.high, other.high)
        return DoubleDouble(*_exact_sum(total, error + (self.low + other.low)))

    def __sub__(self, operand: _Operand) -> "DoubleDouble":
        other = DoubleDouble.of(operand)
        return self + DoubleDouble(-other.high, -other.low)

    def __mul__(self, operand: _Operand) -> "DoubleDouble":
        other = DoubleDouble.of(operand)
        product = self.high * other.high
        (a, b), (c, d) = _halves(self.high), _halves(other.high)
        error = ((a * c - product) + a * d + b * c) + b * d
        return DoubleDouble(
            *_exact_sum(product, error + (self.high * other.low + self.low * other.high))
        )

    def sum(self) -> "DoubleDouble":
        """The total along the first axis, added in pairs."""
        high, low = self.high, self.low.sum(axis=0)
        while len(high) > 1:
            half = len(high) // 2
            totals, errors = _exact_sum(high[:half], high[half : 2 * half])
            high, low = np.concatenate([totals, high[2 * half :]]), low + errors.sum(axis=0)
        return DoubleDouble(*_exact_sum(high[0], low))
