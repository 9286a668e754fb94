"""Sweep closed forms and integrals against mpmath, and print the worst errors."""

import itertools
import math
import sys
from collections.abc import Iterator

import numpy as np

from bayescli.core.comparison import Comparison
from bayescli.core.conjugate import log_beta_binomial, log_negative_binomial
from bayescli.core.distributions import Beta, Distribution, Gamma, StudentT
from bayescli.core.evidence.correlation import Correlation, correlation_log_bf
from bayescli.core.evidence.counts import coin_evidence
from bayescli.core.evidence.t_test import TStatistic, t_test_log_bf
from tests import references

SHAPES = (1e-3, 0.5, 1, 7.5, 1e3, 1e6, 1e9, 1e12, 1e15)
COUNTS = (0, 1, 10, 1e3, 1e6, 1e9, 1e12, 1e15)
AREAS = (1e-300, 1e-100, 1e-20, 1e-8, 0.025, 0.4)
SIDES = {"two-sided": 0, "greater": 1, "less": -1}
TARGET, INTEGRAL_TARGET = 1e-8, 1e-6
Errors = Iterator[tuple[str, float, str]]


def _tail_errors(name: str, distribution: Distribution, reference, size: float) -> Errors:
    """The error of the area at each quantile, and of the quantile that has that area."""
    name += " up to 1e12" if size <= 1e12 else " at 1e15"
    for area, upper in itertools.product(AREAS, (False, True)):
        x = float(distribution.tail_point(area, upper))
        if not max(distribution.support[0], -1e300) < x < min(distribution.support[1], 1e300):
            continue
        if abs(x) < 1e-300 or 0 < 1 - x < 1e-15:
            continue  # the true quantile lies between the last floats and the edge
        case, exact = f"{distribution} {area=} {upper=}", reference(x, upper)
        yield f"{name}: tail area", abs(float(distribution.log_tail(x, upper)) - exact), case
        slope = math.exp(float(distribution.logpdf(x)) + math.log(abs(x)) - exact)
        yield f"{name}: quantile", abs(exact - math.log(area)) / slope, case


def distribution_errors() -> Errors:
    for a, b in itertools.product(SHAPES, repeat=2):
        tail = lambda x, upper, a=a, b=b: references.beta_log_tail(a, b, x, upper)  # noqa: E731
        yield from _tail_errors("beta", Beta(a, b), tail, min(a, b))
    for s in SHAPES:
        tail = lambda x, upper, s=s: references.gamma_log_tail(s, x, upper)  # noqa: E731
        yield from _tail_errors("gamma", Gamma(s, 1), tail, s)
    for df in SHAPES[1:]:
        tail = lambda x, upper, df=df: references.t_log_tail(df, abs(x))  # noqa: E731
        yield from _tail_errors("t", StudentT(df), tail, df)


def _error(got: float, exact: float) -> float:
    """Of a logarithm: near zero, that is the relative error of the number itself."""
    return abs(float(got) - exact) / max(1, abs(exact))


def evidence_errors() -> Errors:
    for k, rest, a, b in itertools.product(COUNTS, COUNTS, SHAPES[:7], SHAPES[:7]):
        case = (k, k + rest, a, b)
        exact = references.log_beta_binomial(*case)
        yield "binomial log evidence", _error(log_beta_binomial(*case), exact), str(case)
    for case in itertools.product(COUNTS, (1e-3, 1, 1e6, 1e15), SHAPES[:7], SHAPES[:7]):
        exact = references.log_negative_binomial(*case)
        yield "Poisson log evidence", _error(log_negative_binomial(*case), exact), str(case)


def bayes_factor_errors() -> Errors:
    for k, rest, shape, side in itertools.product(COUNTS, COUNTS, (1e-3, 1, 1e9), SIDES):
        got = coin_evidence(k, k + rest, Beta(shape, shape), 0.3, side).log_bf10
        exact = references.coin_log_bf(k, k + rest, [(1, shape, shape)], 0.3, side)
        yield "coin log Bayes factor", _error(got, exact), f"{k=} {rest=} {shape=} {side}"
    sizes = (3, 20, 10**3, 10**6, 10**15)
    for t, n, scale in itertools.product((0, 0.5, 3.5, 60, 1000), sizes, (0.01, 0.7, 100)):
        got, exact = (
            t_test_log_bf(TStatistic(t, n), scale),
            references.t_test_log_bf(t, n - 1, n, scale),
        )
        yield "t-test log Bayes factor", _error(got, exact), f"{t=} {n=} {scale=}"
    for z, n, kappa, side in itertools.product((0, 0.5, -3, 9), sizes, (1e-3, 1, 50), SIDES):
        r = min(max(z / math.sqrt(n), -0.95), 0.95)
        got = correlation_log_bf(Correlation(r, n), kappa, side)
        exact = references.correlation_log_bf(r, n, kappa, SIDES[side])
        yield "correlation log Bayes factor", _error(got, exact), f"{r=} {n=} {kappa=} {side}"


def comparison_errors() -> Errors:
    rests = (0.5, 40, 1e6, 1e15)
    for a, b, c, d in itertools.product((1e-3, 1, 7.5, 1e3), rests, (1, 30), rests):
        ranking = Comparison([Beta(a, b), Beta(c, d)]).ranking()
        found = {"p_best": ranking.p_best, "expected_loss": ranking.expected_loss}
        for name, truths in zip(found, references.two_betas(a, b, c, d), strict=True):
            for got, exact in zip(found[name], truths, strict=True):
                if exact > 1e-290:
                    yield f"compare: {name}", float(abs(got / exact - 1)), str((a, b, c, d))


def main() -> int:
    found: dict[str, list[tuple[float, str]]] = {}
    sweeps = evidence_errors(), bayes_factor_errors(), comparison_errors(), distribution_errors()
    for name, error, case in itertools.chain(*sweeps):
        found.setdefault(name, []).append((np.nan_to_num(error, nan=np.inf), case))
    print("| Quantity | Cases | Worst relative error | At |\n|---|---|---|---|")
    for name, errors in sorted(found.items()):
        print(f"| {name} | {len(errors)} | {max(errors)[0]:.0e} | {max(errors)[1]} |")
    return any(
        max(errors)[0] > (INTEGRAL_TARGET if name.startswith("compare") else TARGET)
        for name, errors in found.items()
    )


if __name__ == "__main__":
    sys.exit(main())
