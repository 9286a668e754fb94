"""The distributions that can be typed by name, as a prior or in a written model."""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions._families import (
    Between,
    Cauchy,
    Exponential,
    HalfCauchy,
    HalfNormal,
    Laplace,
    Triangle,
    Weibull,
)
from bayescli.core.distributions.base import Distribution
from bayescli.core.distributions.beta import Beta, Uniform
from bayescli.core.distributions.gamma import Gamma
from bayescli.core.distributions.normal import LogNormal, Normal, StudentT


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
    """`build` takes the `parameters` in order, and its result holds them as `attributes`."""

    build: Callable[..., Distribution]
    parameters: dict[str, Domain]
    attributes: str

    def widened(self, numbers: list[float], factor: float) -> list[float]:
        """The parameters that give `factor` times the spread."""
        wider = self.build(*numbers).widened(factor)
        return [attrgetter(path)(wider) for path in self.attributes.split()]


_LOCATED = {"loc": REAL, "scale": POSITIVE}
NAMED = {
    "beta": NamedDistribution(Beta, {"a": POSITIVE, "b": POSITIVE}, "a b"),
    "normal": NamedDistribution(Normal, {"mean": REAL, "sd": POSITIVE}, "loc scale"),
    "gamma": NamedDistribution(Gamma, {"shape": POSITIVE, "rate": POSITIVE}, "shape rate"),
    "t": NamedDistribution(StudentT, {"df": POSITIVE, **_LOCATED}, "df loc scale"),
    "lognormal": NamedDistribution(
        LogNormal, {"mu": REAL, "sd": POSITIVE}, "logarithm.loc logarithm.scale"
    ),
    "uniform": NamedDistribution(Uniform, {"lo": REAL, "hi": REAL}, "lower upper"),
    "exponential": NamedDistribution(Exponential, {"rate": POSITIVE}, "rate"),
    "cauchy": NamedDistribution(Cauchy, _LOCATED, "loc scale"),
    "laplace": NamedDistribution(Laplace, _LOCATED, "loc scale"),
    "halfnormal": NamedDistribution(HalfNormal, {"sd": POSITIVE}, "scale"),
    "halfcauchy": NamedDistribution(HalfCauchy, {"scale": POSITIVE}, "scale"),
    "weibull": NamedDistribution(Weibull, {"shape": POSITIVE, "scale": POSITIVE}, "shape scale"),
    "triangle": NamedDistribution(
        Triangle, {"lo": REAL, "mode": REAL, "hi": REAL}, "lower peak upper"
    ),
    "between": NamedDistribution(Between, {"lo": POSITIVE, "hi": POSITIVE}, "lower upper"),
}
