"""The distributions that can be typed by name, as a prior or in a written model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions import bounded, normal, positive
from bayescli.core.distributions.base import Parametric


class Domain(NamedTuple):
    """The values that a parameter may take."""

    words: str
    lower: float = -math.inf
    upper: float = math.inf
    is_open: bool = False
    whole: bool = False

    def holds(self, values: Array) -> Mask:
        """Whether each value is allowed."""
        above = values > self.lower if self.is_open else values >= self.lower
        inside: Mask = np.isfinite(values) & above & (values <= self.upper)
        return inside & (values == np.floor(values)) if self.whole else inside


REAL, POSITIVE = Domain("a finite number"), Domain("above 0", 0, is_open=True)


class NamedDistribution(NamedTuple):
    """`build` takes the `parameters` in order."""

    build: Callable[..., Parametric]
    parameters: dict[str, Domain]


_LOCATED = {"loc": REAL, "scale": POSITIVE}
_PARAMETERS: dict[type[Parametric], dict[str, Domain]] = {
    bounded.Beta: {"a": POSITIVE, "b": POSITIVE},
    normal.Normal: {"mean": REAL, "sd": POSITIVE},
    positive.Gamma: {"shape": POSITIVE, "rate": POSITIVE},
    normal.StudentT: {"df": POSITIVE, **_LOCATED},
    positive.LogNormal: {"mu": REAL, "sd": POSITIVE},
    bounded.Uniform: {"lo": REAL, "hi": REAL},
    positive.Exponential: {"rate": POSITIVE},
    normal.Cauchy: _LOCATED,
    normal.Laplace: _LOCATED,
    positive.HalfNormal: {"sd": POSITIVE},
    positive.HalfCauchy: {"scale": POSITIVE},
    positive.Weibull: {"shape": POSITIVE, "scale": POSITIVE},
    bounded.Triangle: {"lo": REAL, "mode": REAL, "hi": REAL},
    positive.Between: {"lo": POSITIVE, "hi": POSITIVE},
}
NAMED = {family.name: NamedDistribution(family, each) for family, each in _PARAMETERS.items()}
