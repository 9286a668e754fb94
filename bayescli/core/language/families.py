"""The distributions of the language. Their log densities are graphs, so they have gradients.

Draws, quantiles and widths come from `core.distributions`, against which the graphs are tested.
A log density is undefined where a parameter is out of range, which rules that point out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions import (
    Beta,
    Distribution,
    Gamma,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from bayescli.core.distributions._families import (
    LOG_2,
    Z_90,
    Between,
    Cauchy,
    Exponential,
    HalfCauchy,
    HalfNormal,
    Laplace,
    Triangle,
    Weibull,
)
from bayescli.core.language.graph import Node, Operand, apply, constant
from bayescli.core.language.logarithms import log_of, log_of_rest
from bayescli.core.numerics.logs import LOG_2PI

INF = math.inf
_LARGEST_COUNT = 1e15


class Domain(NamedTuple):
    """The values that a parameter may take."""

    words: str
    lower: float = -INF
    upper: float = INF
    is_open: bool = False
    whole: bool = False

    def holds(self, values: Array) -> Mask:
        above = values > self.lower if self.is_open else values >= self.lower
        inside: Mask = np.isfinite(values) & above & (values <= self.upper)
        return inside & (values == np.floor(values)) if self.whole else inside


_REAL = Domain("a finite number")
_POSITIVE = Domain("above 0", 0, is_open=True)
_RATE = Domain("from 0 to 1e15", 0, _LARGEST_COUNT)
_SHARE = Domain("from 0 to 1", 0, 1)
_COUNT = Domain("a whole number from 0 to 1e15", 0, _LARGEST_COUNT, whole=True)
_WHOLE = Domain("a whole number up to 1e15 in size", -_LARGEST_COUNT, _LARGEST_COUNT, whole=True)


@dataclass(frozen=True)
class Family:
    """One named distribution. Its functions take the parameters in the order that they are typed.

    `placement` is a rough centre and spread once the support is stretched over the whole line.
    `ordered` says whether the parameters are in order. `attributes` name them in `distribution`.
    """

    parameters: dict[str, Domain]
    log_density: Callable[..., Node]
    support: Callable[..., tuple[Operand, Operand]] = lambda *_: (-INF, INF)
    placement: Callable[..., tuple[Operand, Operand]] = lambda *_: (0.0, 1.5)
    distribution: Callable[..., Distribution] | None = None
    attributes: str = ""
    sampler: Callable[..., Any] | None = None  # for those whose `distribution` cannot draw
    ordered: Callable[..., Any] | None = None
    whole: bool = False
    is_open: bool = False  # the ends of the support are not part of it

    @property
    def is_proper(self) -> bool:
        return bool(self.distribution or self.sampler)


def _times_log(count: Operand, logarithm: Node) -> Node:
    if logarithm.kind in ("log", "log1p", "log_split", "constant", "if"):
        return apply("times_log", count, logarithm)
    return logarithm * count


def _needs_positive(*parameters: Node) -> Node:
    """0, or undefined if one of them is negative."""
    doubtful = (_times_log(0.0, log_of(each)) for each in parameters if not each.positive)
    return sum(doubtful, constant(0))


def _normal(x: Node, mean: Operand, sd: Node) -> Node:
    return -0.5 * apply("square", (x - mean) / sd) - log_of(sd) - LOG_2PI / 2


def _t(x: Node, df: Node, loc: Operand, scale: Node) -> Node:
    normaliser = apply("log_beta", df / 2, 0.5) + log_of(df) / 2 + log_of(scale)
    return (df + 1) / -2 * apply("log1p", apply("square", (x - loc) / scale) / df) - normaliser


def _cauchy(x: Node, loc: Operand, scale: Node) -> Node:
    return _t(x, constant(1), loc, scale)


def _laplace(x: Node, loc: Node, scale: Node) -> Node:
    return -apply("abs", x - loc) / scale - log_of(scale) - LOG_2


def _lognormal(x: Node, mu: Node, sd: Node) -> Node:
    return _normal(log_of(x), mu, sd) - log_of(x)


def _between_logs(lo: Node, hi: Node) -> tuple[Node, Node]:
    return (log_of(lo) + log_of(hi)) / 2, (log_of(hi) - log_of(lo)) / (2 * Z_90)


def _gamma(x: Node, shape: Node, rate: Node) -> Node:
    normaliser = shape * log_of(rate) - apply("log_gamma", shape) + _needs_positive(shape)
    return (shape - 1) * log_of(x) - rate * x + normaliser


def _beta(x: Node, a: Node, b: Node) -> Node:
    normaliser = _needs_positive(a, b) - apply("log_beta", a, b)
    return (a - 1) * log_of(x) + (b - 1) * log_of_rest(x) + normaliser


def _weibull(x: Node, shape: Node, scale: Node) -> Node:
    log_hazard = shape * (log_of(x) - log_of(scale))
    return log_of(shape) - log_of(x) + log_hazard - apply("exp", log_hazard)


def _triangle(x: Node, lo: Node, mode: Node, hi: Node) -> Node:
    falling = apply("if", apply(">", x, mode), (hi - x) / (hi - mode), 1.0)
    height = apply("if", apply("<", x, mode), (x - lo) / (mode - lo), falling)
    return log_of(height) + LOG_2 - log_of(hi - lo) + _needs_positive(mode - lo, hi - mode)


def _successes(x: Node, n: Operand, p: Node) -> Node:
    return _times_log(x, log_of(p)) + _times_log(apply("-", n, x), log_of_rest(p))


def _binomial(x: Node, n: Node, p: Node) -> Node:
    return _successes(x, n, p) - apply("log1p", n) - apply("log_beta", n - x + 1, x + 1)


def _poisson(x: Node, rate: Node) -> Node:
    return _times_log(x, log_of(rate)) - rate - apply("log_gamma", x + 1)


def _negbinomial(x: Node, mean: Node, shape: Node) -> Node:
    ways = _needs_positive(shape) - log_of(x + shape) - apply("log_beta", shape, x + 1)
    odds = _times_log(x, log_of(mean)) - x * log_of(shape)
    return ways + odds - (x + shape) * apply("log1p", mean / shape)


def _integers(x: Node, lo: Node, hi: Node) -> Node:
    return -log_of(apply("floor", hi) + apply("floor", -lo) + 1)


def _log_spread(*shapes: Node) -> Node:
    """About the sd of the logarithm of a gamma variable, or of the ratio of two."""
    return apply("sqrt", sum(((1 + 0.5 / shape) / shape for shape in shapes), constant(0)))


def _above_zero(*_: Node) -> tuple[float, float]:
    return 0.0, INF


def _as_typed(*parameters: Node) -> tuple[Node, Node]:
    return parameters[-2], parameters[-1]


def _first_and_last(*parameters: Node) -> tuple[Node, Node]:
    return parameters[0], parameters[-1]


def _at_scale(scale: Node) -> tuple[Node, float]:
    return log_of(scale), 1.0


_LOCATED = {"loc": _REAL, "scale": _POSITIVE}
FAMILIES = {
    "normal": Family(
        {"mean": _REAL, "sd": _POSITIVE},
        _normal,
        placement=_as_typed,
        distribution=Normal,
        attributes="loc scale",
    ),
    "t": Family(
        {"df": _POSITIVE, **_LOCATED},
        _t,
        placement=_as_typed,
        distribution=StudentT,
        attributes="df loc scale",
    ),
    "cauchy": Family(
        _LOCATED, _cauchy, placement=_as_typed, distribution=Cauchy, attributes="loc scale"
    ),
    "laplace": Family(
        _LOCATED, _laplace, placement=_as_typed, distribution=Laplace, attributes="loc scale"
    ),
    "lognormal": Family(
        {"mu": _REAL, "sd": _POSITIVE},
        _lognormal,
        _above_zero,
        _as_typed,
        LogNormal,
        "logarithm.loc logarithm.scale",
        is_open=True,
    ),
    "between": Family(
        {"lo": _POSITIVE, "hi": _POSITIVE},
        lambda x, lo, hi: _lognormal(x, *_between_logs(lo, hi)),
        _above_zero,
        _between_logs,
        Between,
        "lower upper",
        ordered=np.less,
        is_open=True,
    ),
    "gamma": Family(
        {"shape": _POSITIVE, "rate": _POSITIVE},
        _gamma,
        _above_zero,
        lambda shape, rate: (log_of(shape) - log_of(rate), _log_spread(shape)),
        Gamma,
        "shape rate",
        is_open=True,
    ),
    "exponential": Family(
        {"rate": _POSITIVE},
        lambda x, rate: log_of(rate) - rate * x,
        _above_zero,
        lambda rate: (-log_of(rate), 1.0),
        Exponential,
        "rate",
    ),
    "halfnormal": Family(
        {"sd": _POSITIVE},
        lambda x, sd: _normal(x, 0.0, sd) + LOG_2,
        _above_zero,
        _at_scale,
        HalfNormal,
        "scale",
    ),
    "halfcauchy": Family(
        {"scale": _POSITIVE},
        lambda x, scale: _cauchy(x, 0.0, scale) + LOG_2,
        _above_zero,
        _at_scale,
        HalfCauchy,
        "scale",
    ),
    "weibull": Family(
        {"shape": _POSITIVE, "scale": _POSITIVE},
        _weibull,
        _above_zero,
        lambda shape, scale: (log_of(scale), 1 / shape),
        Weibull,
        "shape scale",
        is_open=True,
    ),
    "beta": Family(
        {"a": _POSITIVE, "b": _POSITIVE},
        _beta,
        lambda a, b: (0.0, 1.0),
        lambda a, b: (log_of(a) - log_of(b), _log_spread(a, b)),
        Beta,
        "a b",
        is_open=True,
    ),
    "uniform": Family(
        {"lo": _REAL, "hi": _REAL},
        lambda x, lo, hi: -log_of(hi - lo),
        _first_and_last,
        distribution=lambda lo, hi: Uniform(float(lo), float(hi)),
        attributes="lower upper",
        sampler=lambda rng, lo, hi: rng.uniform(lo, hi),
        ordered=np.less,
    ),
    "triangle": Family(
        {"lo": _REAL, "mode": _REAL, "hi": _REAL},
        _triangle,
        _first_and_last,
        distribution=Triangle,
        attributes="lower peak upper",
        ordered=lambda lo, mode, hi: (lo <= mode) & (mode <= hi) & (lo < hi),
    ),
    "flat": Family({}, lambda x: constant(0)),
    "halfflat": Family({}, lambda x: constant(0), _above_zero),
    "bernoulli": Family(
        {"p": _SHARE},
        lambda x, p: _successes(x, 1.0, p),
        lambda p: (0.0, 1.0),
        sampler=lambda rng, p: rng.binomial(1, p),
        whole=True,
    ),
    "binomial": Family(
        {"n": _COUNT, "p": _SHARE},
        _binomial,
        lambda n, p: (0.0, n),
        sampler=lambda rng, n, p: rng.binomial(n.astype(np.int64), p),
        whole=True,
    ),
    "poisson": Family(
        {"rate": _RATE},
        _poisson,
        _above_zero,
        sampler=lambda rng, rate: rng.poisson(rate),
        whole=True,
    ),
    "negbinomial": Family(
        {"mean": _RATE, "shape": _POSITIVE},
        _negbinomial,
        _above_zero,
        sampler=lambda rng, mean, shape: rng.poisson(
            np.fmin(rng.standard_gamma(shape) / shape * mean, 1e18)
        ),
        whole=True,
    ),
    "integers": Family(
        {"lo": _WHOLE, "hi": _WHOLE},
        _integers,
        _first_and_last,
        sampler=lambda rng, lo, hi: rng.integers(lo.astype(np.int64), hi.astype(np.int64) + 1),
        ordered=np.less_equal,
        whole=True,
    ),
}
