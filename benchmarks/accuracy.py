"""Sweep tail areas, quantiles and evidences against mpmath, and print the worst errors."""

import itertools
import math
import sys
from collections.abc import Iterator

import numpy as np

from bayescli.core.conjugate import log_beta_binomial, log_negative_binomial
from bayescli.core.distributions import Beta, Distribution, Gamma, StudentT
from tests import references

SHAPES = (1e-3, 0.5, 1, 7.5, 1e3, 1e6, 1e9, 1e12, 1e15)
COUNTS = (0, 1, 10, 1e3, 1e6, 1e9, 1e12, 1e15)
AREAS = (1e-300, 1e-100, 1e-20, 1e-8, 0.025, 0.4)
TARGET = 1e-8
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


def evidence_errors() -> Errors:
    def error(got: float, exact: float) -> float:
        return abs(float(got) - exact) / max(1, abs(exact))

    for k, rest, a, b in itertools.product(COUNTS, COUNTS, SHAPES[:7], SHAPES[:7]):
        case = (k, k + rest, a, b)
        exact = references.log_beta_binomial(*case)
        yield "binomial log evidence", error(log_beta_binomial(*case), exact), str(case)
    for case in itertools.product(COUNTS, (1e-3, 1, 1e6, 1e15), SHAPES[:7], SHAPES[:7]):
        exact = references.log_negative_binomial(*case)
        yield "Poisson log evidence", error(log_negative_binomial(*case), exact), str(case)


def main() -> int:
    found: dict[str, list[tuple[float, str]]] = {}
    for name, error, case in itertools.chain(evidence_errors(), distribution_errors()):
        found.setdefault(name, []).append((np.nan_to_num(error, nan=np.inf), case))
    print("| Quantity | Cases | Worst relative error | At |\n|---|---|---|---|")
    for name, errors in sorted(found.items()):
        print(f"| {name} | {len(errors)} | {max(errors)[0]:.0e} | {max(errors)[1]} |")
    return any(max(errors)[0] > TARGET for name, errors in found.items() if "1e15" not in name)


if __name__ == "__main__":
    sys.exit(main())
