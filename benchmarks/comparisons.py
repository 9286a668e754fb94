"""The checks of `compare`: how often they fire, and how often intervals miss, on known truths.

python -m benchmarks.comparisons [RUNS [WORD]]
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.signal import lfilter

import bayescli

Rng = np.random.Generator
Make = Callable[[Rng], dict[str, Any]]


class Case(NamedTuple):
    """Experiments with no true effect, and the check that should fire on them, if any."""

    check: str | None
    make: Make
    command: str
    options: dict[str, Any]


def _noise(rng: Rng, n: int, memory: float) -> np.ndarray:
    return lfilter([1], [1, -memory], rng.normal(size=n + 50))[50:]


def launch(memory: float, n: int = 84) -> Make:
    """One arm after the other."""
    return lambda rng: {"arm": np.arange(n) >= n // 2, "y": 100 + _noise(rng, n, memory)}


def two_sites(rng: Rng) -> dict[str, Any]:
    """Two arms over the same days, each with its own drift."""
    y = np.append(_noise(rng, 60, 0.7), _noise(rng, 60, 0.7))
    return {"day": np.arange(120) % 60, "arm": np.arange(120) >= 60, "y": 100 + y}


def daily_totals(ramp: bool, jitter: float = 0) -> Make:
    """Quiet weekends and a rising rate, which both arms share, and perhaps noise in each cell."""
    day, arm = np.arange(28) // 2, np.arange(28) % 2
    share = np.where(ramp & (day < 7), 0.1, 0.5)
    n = (20_000 * np.where(arm, share, 1 - share)).astype(int)
    rate = np.where(day % 7 < 5, 0.05, 0.03) + 0.001 * day
    return lambda rng: {
        "day": day,
        "arm": arm,
        "n": n,
        "y": rng.binomial(n, rate * rng.lognormal(0, jitter, 28)),
    }


def counts(shape: float) -> Make:
    return lambda rng: {
        "arm": np.arange(200) % 2,
        "y": rng.poisson(rng.gamma(shape, 6 / shape, 200)),
    }


def users(ramp: bool) -> Make:
    """Spending that rises from day to day."""

    def make(rng: Rng) -> dict[str, Any]:
        day = np.arange(2800) // 200
        arm = rng.random(2800) < np.where(ramp & (day < 7), 0.1, 0.5)
        return {"day": day, "arm": arm, "y": rng.gamma(2, 5 + day / 2)}

    return make


def revenue(buyers: float, lost: float = 0) -> Make:
    def make(rng: Rng) -> dict[str, Any]:
        arm = rng.random(2000) < 0.5 - lost
        return {"arm": arm, "y": rng.lognormal(3, 1, 2000) * (rng.random(2000) < buyers)}

    return make


def rare_events(small: int) -> Make:
    """One event in 200 trials, in an arm of 20,000 and a smaller one."""
    sizes = np.array([20_000, small])
    return lambda rng: {"arm": [False, True], "n": sizes, "y": rng.binomial(sizes, 0.005)}


def timed_pairs(memory: float) -> Make:
    return lambda rng: {"old": 10 + _noise(rng, 60, memory), "new": 10 + _noise(rng, 60, memory)}


MEANS = "compare_means", {"group": "arm", "column": "y"}
RATES = "compare_rates", {"group": "arm", "column": "y"}
SHARES = "compare_proportions", {"group": "arm", "successes": "y", "trials": "n"}
METRIC = "compare_metrics", {"group": "arm", "metric": "y"}
RAMPED = "compare_metrics", {"group": "arm", "metric": "y", "split": "70,30"}
MEDIAN = "compare_metrics", RAMPED[1] | {"metric": "median(y)"}
PAIRED = "compare_paired", {"columns": "old,new"}
CASES = {
    "means, independent days": Case(None, launch(0), *MEANS),
    "means, days that drift (0.7)": Case("serial", launch(0.7), *MEANS),
    "means, a random walk": Case("serial", launch(1), *MEANS),
    "means, 5,000 rows that drift (0.4)": Case("serial", launch(0.4, 5000), *MEANS),
    "means, two sites that drift apart": Case("serial", two_sites, *MEANS),
    "metrics, days that drift (0.7)": Case("serial", launch(0.7), *METRIC),
    "paired, independent": Case(None, timed_pairs(0), *PAIRED),
    "paired, drifting (0.7)": Case("serial", timed_pairs(0.7), *PAIRED),
    "rates, Poisson": Case(None, counts(1e9), *RATES),
    "rates, overdispersed": Case("dispersion", counts(0.7), *RATES),
    "proportions, shared quiet weekends": Case(None, daily_totals(False), *SHARES),
    "proportions, noisy days": Case("dispersion", daily_totals(False, 0.15), *SHARES),
    "proportions, a ramp": Case("strata", daily_totals(True), *SHARES),
    "proportions, a rare event in 1,000 trials": Case(None, rare_events(1000), *SHARES),
    "proportions, a rare event in 5 trials": Case("prior", rare_events(5), *SHARES),
    "means, a ramp": Case("strata", users(True), *MEANS),
    "metrics, a steady split": Case(None, users(False), *METRIC),
    "metrics, a ramp": Case("strata", users(True), *RAMPED),
    "metrics, a ramp, the median": Case("strata", users(True), *MEDIAN),
    "metrics, revenue from 100 buyers an arm": Case(None, revenue(0.1), *METRIC),
    "metrics, revenue from 3 buyers an arm": Case("few", revenue(0.003), *METRIC),
    "metrics, 43% in an arm planned at 50%": Case("split", revenue(0.1, 0.07), *METRIC),
}


def measure(case: Case, runs: int, seed: int = 0, **options: Any) -> tuple[float, float]:
    """The shares of runs with the case's doubt (any, if it is sound), and with a false effect."""
    rng = np.random.default_rng(seed)
    frames = (pl.DataFrame(case.make(rng)).with_columns(run=run) for run in range(runs))
    command = getattr(bayescli, case.command)
    result = command(data=pl.concat(frames), by="run", **case.options, **options)
    doubts = result.table("doubts")
    if case.check is not None:
        doubts = doubts.filter(pl.col("check") == case.check)
    name = {"compare_metrics": "metrics", "compare_paired": "results"}.get(case.command)
    ends = result.table(name or "differences")
    return doubts["run"].n_unique() / runs, ((ends["lower"] > 0) | (ends["upper"] < 0)).mean()


def rates(runs: int, word: str = "") -> Iterator[tuple[str, ...]]:
    yield "`compare`, with no true effect", "Check", "Fires", "False effects", "With `--accept all`"
    for name, case in CASES.items():
        if word in name:
            fired, false = measure(case, runs)
            repairs = case.check in ("serial", "dispersion", "strata")
            before = f"{measure(case, runs, accept='all')[1]:.0%}" if repairs else ""
            check = f"`{case.check}`" if case.check else "any"
            yield name, check, f"{fired:.1%}", f"{false:.1%}", before


if __name__ == "__main__":
    for row in rates(int(sys.argv[1]) if sys.argv[1:] else 1000, *sys.argv[2:]):
        print("|", " | ".join(row), "|", flush=True)
