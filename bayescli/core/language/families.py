"""The distributions of the language. Their log densities are graphs, so they have gradients.

Draws, quantiles and widths come from `core.distributions`, against which the graphs are tested.
A log density is undefined where a parameter is out of range, which rules that point out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import LARGEST_COUNT, Array, floats
from bayescli.core.distributions import Distribution
from bayescli.core.distributions.named import NAMED, POSITIVE, Domain, NamedDistribution
from bayescli.core.distributions.positive import Z_90
from bayescli.core.language.graph import Node, Operand, apply, constant
from bayescli.core.language.logarithms import log1m, log_of
from bayescli.core.numerics.logs import LOG_2, LOG_2PI

INF = math.inf
_RATE = Domain("from 0 to 1e15", 0, LARGEST_COUNT)
_SHARE = Domain("from 0 to 1", 0, 1)
_COUNT = Domain("a whole number from 0 to 1e15", 0, LARGEST_COUNT, whole=True)
_WHOLE = Domain("a whole number up to 1e15 in size", -LARGEST_COUNT, LARGEST_COUNT, whole=True)


class WholeNumbers(NamedTuple):
    """Distributions of whole numbers from `least` to `most`, one for each element of the arrays."""

    mean: Array
    variance: Array
    below: Callable[[Array], Array]  # P(Y ≤ k), for a k short of the most
    sampler: Callable[[np.random.Generator], Any]
    least: Array | float = 0.0
    most: Array | float = INF

    def cdf(self, x: ArrayLike) -> Array:
        """P(Y ≤ x)."""
        k = np.floor(floats(x))
        return np.where(k < self.least, 0.0, np.where(k >= self.most, 1.0, self.below(k)))

    def draws(self, _: int, rng: np.random.Generator) -> Array:
        """One of each."""
        return floats(self.sampler(rng))


Marginals: TypeAlias = Distribution | WholeNumbers


@dataclass(frozen=True)
class WrittenFamily:
    """One named distribution. Its functions take the parameters in the order that they are typed.

    `placement` is a rough centre and spread once the support is stretched over the whole line.
    `ordered` says whether the parameters are in order. A proper family is `named` or `counts`.
    """

    parameters: dict[str, Domain]
    log_density: Callable[..., Node]
    support: Callable[..., tuple[Operand, Operand]] = lambda *_: (-INF, INF)
    placement: Callable[..., tuple[Operand, Operand]] = lambda *_: (0.0, 1.5)
    named: NamedDistribution | None = None
    counts: Callable[..., WholeNumbers] | None = None
    ordered: Callable[..., Any] | None = None
    is_open: bool = False  # the ends of the support are not part of it

    @property
    def whole(self) -> bool:
        return self.counts is not None

    @property
    def is_proper(self) -> bool:
        return bool(self.named or self.counts)

    def at(self, *arguments: Array) -> Marginals:
        """A proper family's distribution for each element of the arguments."""
        build = self.named.build if self.named else self.counts
        assert build
        return build(*arguments)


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
    return (a - 1) * log_of(x) + (b - 1) * log1m(x) + normaliser


def _weibull(x: Node, shape: Node, scale: Node) -> Node:
    log_hazard = shape * (log_of(x) - log_of(scale))
    return log_of(shape) - log_of(x) + log_hazard - apply("exp", log_hazard)


def _triangle(x: Node, lo: Node, mode: Node, hi: Node) -> Node:
    falling = apply("if", apply(">", x, mode), (hi - x) / (hi - mode), 1.0)
    height = apply("if", apply("<", x, mode), (x - lo) / (mode - lo), falling)
    return log_of(height) + LOG_2 - log_of(hi - lo) + _needs_positive(mode - lo, hi - mode)


def _successes(x: Node, n: Operand, p: Node) -> Node:
    return _times_log(x, log_of(p)) + _times_log(apply("-", n, x), log1m(p))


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


def _binomial_counts(n: Array, p: Array) -> WholeNumbers:
    return WholeNumbers(
        n * p,
        n * p * (1 - p),
        lambda k: special.betainc(n - k, k + 1, 1 - p),
        lambda rng: rng.binomial(n.astype(np.int64), p),
        most=n,
    )


def _poisson_counts(rate: Array) -> WholeNumbers:
    return WholeNumbers(
        rate, rate, lambda k: special.gammaincc(k + 1, rate), lambda rng: rng.poisson(rate)
    )


def _negbinomial_counts(mean: Array, shape: Array) -> WholeNumbers:
    return WholeNumbers(
        mean,
        mean + mean**2 / shape,
        lambda k: 1 - special.betainc(k + 1, shape, mean / (mean + shape)),
        lambda rng: rng.poisson(np.fmin(rng.standard_gamma(shape) / shape * mean, 1e18)),
    )


def _integer_counts(lo: Array, hi: Array) -> WholeNumbers:
    return WholeNumbers(
        (lo + hi) / 2,
        ((hi - lo + 1) ** 2 - 1) / 12,
        lambda k: (k - lo + 1) / (hi - lo + 1),
        lambda rng: rng.integers(lo.astype(np.int64), hi.astype(np.int64) + 1),
        lo,
        hi,
    )


def _named(name: str, *graphs: Any, **traits: Any) -> dict[str, WrittenFamily]:
    family = WrittenFamily(NAMED[name].parameters, *graphs, **traits)
    return {name: replace(family, named=NAMED[name])}


FAMILIES = {
    **_named("normal", _normal, placement=_as_typed),
    **_named("t", _t, placement=_as_typed),
    **_named("cauchy", _cauchy, placement=_as_typed),
    **_named("laplace", _laplace, placement=_as_typed),
    **_named("lognormal", _lognormal, _above_zero, _as_typed, is_open=True),
    **_named(
        "between",
        lambda x, lo, hi: _lognormal(x, *_between_logs(lo, hi)),
        _above_zero,
        _between_logs,
        ordered=np.less,
        is_open=True,
    ),
    **_named(
        "gamma",
        _gamma,
        _above_zero,
        lambda shape, rate: (log_of(shape) - log_of(rate), _log_spread(shape)),
        is_open=True,
    ),
    **_named(
        "exponential",
        lambda x, rate: log_of(rate) - rate * x,
        _above_zero,
        lambda rate: (-log_of(rate), 1.0),
    ),
    **_named("halfnormal", lambda x, sd: _normal(x, 0.0, sd) + LOG_2, _above_zero, _at_scale),
    **_named("halfcauchy", lambda x, s: _cauchy(x, 0.0, s) + LOG_2, _above_zero, _at_scale),
    **_named("weibull", _weibull, _above_zero, lambda k, s: (log_of(s), 1 / k), is_open=True),
    **_named(
        "beta",
        _beta,
        lambda a, b: (0.0, 1.0),
        lambda a, b: (log_of(a) - log_of(b), _log_spread(a, b)),
        is_open=True,
    ),
    **_named("uniform", lambda x, lo, hi: -log_of(hi - lo), _first_and_last, ordered=np.less),
    **_named(
        "triangle",
        _triangle,
        _first_and_last,
        ordered=lambda lo, mode, hi: (lo <= mode) & (mode <= hi) & (lo < hi),
    ),
    "flat": WrittenFamily({}, lambda x: constant(0)),
    "halfflat": WrittenFamily({}, lambda x: constant(0), _above_zero),
    "bernoulli": WrittenFamily(
        {"p": _SHARE},
        lambda x, p: _successes(x, 1.0, p),
        lambda p: (0.0, 1.0),
        counts=lambda p: _binomial_counts(np.ones_like(p), p),
    ),
    "binomial": WrittenFamily(
        {"n": _COUNT, "p": _SHARE}, _binomial, lambda n, p: (0.0, n), counts=_binomial_counts
    ),
    "poisson": WrittenFamily({"rate": _RATE}, _poisson, _above_zero, counts=_poisson_counts),
    "negbinomial": WrittenFamily(
        {"mean": _RATE, "shape": POSITIVE}, _negbinomial, _above_zero, counts=_negbinomial_counts
    ),
    "integers": WrittenFamily(
        {"lo": _WHOLE, "hi": _WHOLE},
        _integers,
        _first_and_last,
        counts=_integer_counts,
        ordered=np.less_equal,
    ),
}
