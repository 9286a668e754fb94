"""`compare metrics`: its false winners in A/A tests, and its speed.

python -m benchmarks.experiments
"""

import math
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from benchmarks import tables
from benchmarks.measure import in_turn, run

PEERS = shlex.quote(str(Path(__file__).resolve().parent / "peers"))
MILLION = 10**6
Table = Iterator[tuple[object, ...]]
Make = Callable[[np.random.Generator, np.ndarray], dict[str, np.ndarray]]


def _revenue(sd_of_log: float) -> Make:
    def make(rng, in_b):
        return {"y": (rng.random(len(in_b)) < 0.05) * rng.lognormal(3, sd_of_log, len(in_b))}

    return make


def _clicks(rng, in_b):
    sessions = rng.geometric(0.2, len(in_b))
    return {"y": rng.binomial(sessions, rng.beta(1, 4, len(in_b))), "x": sessions}


def _latency(rng, in_b):
    return {"y": rng.lognormal(5, 0.5, len(in_b))}


def _requests(rng, in_b):
    user = np.arange(len(in_b)) // 5
    return {
        "y": np.exp(rng.normal(5, 0.5, len(in_b))[user] + rng.normal(0, 0.2, len(user))),
        "x": user,
    }


def _minutes(rng, in_b):
    before = rng.normal(30, 8, len(in_b))
    noise = np.where(in_b, 12, 3) * rng.normal(size=len(in_b))
    return {"y": 30 + np.where(in_b, 0.4, 0.9) * (before - 30) + noise, "x": before}


# What is compared, the rows of each arm, how a row is made, and the flags.
NULLS: dict[str, tuple[int, int, Make, str]] = {
    "Revenue, 95% zeros": (2000, 2000, _revenue(1), "--metric y"),
    "Revenue, heavier tail": (2000, 2000, _revenue(1.5), "--metric y"),
    "Revenue, 90/10": (3600, 400, _revenue(1), "--metric y --split 90,10"),
    "Clicks per session": (500, 500, _clicks, "--metric y/x"),
    "p95 of latency": (1000, 1000, _latency, "--metric 'p95(y)'"),
    "p95, five requests a user": (2000, 2000, _requests, "--metric 'p95(y)' --unit x"),
    "Covariate, 90/10": (1800, 200, _minutes, "--metric y --covariate y=x --split 90,10"),
    "Ten timings": (10, 10, _latency, "--metric y"),
}


def null_experiments(name: str, runs: int, path: str) -> str:
    """Write experiments whose arms have equal true metrics, and give the flags that read them."""
    in_a, in_b, make, flags = NULLS[name]
    second = np.tile(np.arange(in_a + in_b) >= in_a, runs)
    keys = {"run": np.arange(len(second)) // (in_a + in_b), "arm": second.astype(np.int8)}
    pl.DataFrame(keys | make(np.random.default_rng(0), second)).write_parquet(path)
    return f"compare metrics {path} --group arm --by run {flags} -q"


def false_winners(runs: int = 2000) -> Table:
    yield "Metric", "Rows in A and B", "`p_better` > 0.975", "`p_better` < 0.025"
    for name, (in_a, in_b, _, _) in NULLS.items():
        run(f"bayescli {null_experiments(name, runs, 'null.parquet')} --table metrics -o null.csv")
        p = pl.read_csv("null.csv", columns=["p_better"]).to_series()
        yield (
            name,
            f"{in_a:,} and {in_b:,}",
            f"{(p > 0.975).mean():.1%}",
            f"{(p < 0.025).mean():.1%}",
        )


def daily_looks(runs: int = 200_000) -> Table:
    """In the normal limit an A/A test's z-score is a scaled random walk, whatever the metric."""
    walks = np.random.default_rng(0).normal(size=(runs, 28)).cumsum(axis=1)
    ahead = np.logical_or.accumulate(walks / np.sqrt(np.arange(1, 29)) > ndtri(0.975), axis=1)
    yield "Looks", "`p_better` > 0.975 at least once"
    yield from ((looks, f"{ahead[:, looks - 1].mean():.1%}") for looks in (1, 7, 14, 28))


def _users(rng: np.random.Generator, size: int) -> dict[str, np.ndarray]:
    converted, sessions = rng.random(size) < 0.1, rng.geometric(0.2, size)
    return {
        "arm": rng.choice(["A", "B"], size),
        "converted": converted.astype(int),
        "revenue": converted * rng.lognormal(3, 1, size),
        "sessions": sessions,
        "clicks": rng.binomial(sessions, rng.beta(1, 4, size)),
        "latency": rng.lognormal(5, 0.5, size),
    }


def readout() -> Table:
    metrics = ("revenue", "converted", "latency", "clicks/sessions", "revenue/converted")
    ours = "bayescli compare metrics --group arm -q --get 'metrics.clicks/sessions[B].difference' "
    ours += " ".join(f"--metric {metric}" for metric in metrics)
    yield "Five metrics", "Beside", "Ours (s)", "Theirs (s)", "Ratio", "Ours (MB)", "Theirs (MB)"
    for rows, name, script in (
        (MILLION, "tea-tasting on Polars", "tea.py"),
        (10 * MILLION, "Polars summing the file", "polars_sum.py"),
    ):
        table = tables._written("users", rows, _users)
        we, they = in_turn([f"{ours} {table}", f"python {PEERS}/{script} {table}"], rounds=11)
        if script == "tea.py" and not math.isclose(float(we.output), float(they.output)):
            raise SystemExit(f"compare metrics gives {we.output}, but tea-tasting {they.output}")
        times = we.seconds, they.seconds, we.seconds / they.seconds
        yield f"{rows:,} rows", name, *times, round(we.megabytes), round(they.megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for section in (readout, false_winners, daily_looks):
            for row in section():
                print(*row, sep=" | ", flush=True)
