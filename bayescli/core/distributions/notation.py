"""How distributions are written, and the check of their parameters."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.errors import InputError


def _exactly(value: object) -> str:
    return repr(value).removesuffix(".0").replace("e+", "e")


class Notated:
    """A family that is typed as its `name` and the `parameters` that its constructor takes."""

    name: str
    parameters: Sequence[Array] | Array

    def __str__(self) -> str:
        """`beta(8,6)`, with every digit needed to read it back exactly."""
        return f"{self.name}({','.join(_exactly(p.tolist()) for p in self.parameters)})"

    def written_each(self) -> list[str]:
        """The same for every element of one-dimensional parameters."""
        columns = [map(_exactly, p.tolist()) for p in np.broadcast_arrays(*self.parameters)]
        return [f"{self.name}({','.join(row)})" for row in zip(*columns, strict=True)]


def written_mixture(weights: Array, components: Iterable[object]) -> str:
    """`0.5*beta(20,20)+0.5*beta(30,10)`."""
    return "+".join(
        f"{_exactly(w)}*{part}" for w, part in zip(weights.tolist(), components, strict=True)
    )


def above_zero(name: str, values: ArrayLike, *, or_zero: bool = False) -> Array:
    """Return a parameter as floats, if it is finite and positive."""
    values = floats(values)
    bad = ~(np.isfinite(values) & ((values >= 0) if or_zero else (values > 0)))
    if bad.any():
        raise InputError(f"{name} must be finite and above 0, but is {values[bad].flat[0]:g}.")
    return values
