"""`compare metrics`: its false winners in A/A tests, and its speed.

python -m benchmarks.experiments [readout | cost_of_checks | false_winners | daily_looks]
"""

import math
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl

import bayescli
from benchmarks import tables
from benchmarks.measure import in_turn, run

PEERS = shlex.quote(str(Path(__file__).resolve().parent / "peers"))
MILLION = 10**6
_READOUT = (
    "bayescli compare metrics --group arm -q --get 'metrics.clicks/sessions[B].difference' "
    "--metric revenue --metric converted --metric latency --metric clicks/sessions "
    "--metric revenue/converted"
)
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


def _days(lift: float, runs: int, days: int, per_day: int) -> pl.DataFrame:
    rng, row = np.random.default_rng(0), np.arange(runs * days * per_day)
    spent = rng.gamma(2, 5, len(row)) * (1 + lift * (row % 2))
    keys = {"run": row // (days * per_day), "day": row // per_day % days, "arm": row % 2}
    return pl.DataFrame(keys | {"y": spent})


def daily_looks(runs: int = 300, days: int = 14, per_day: int = 200) -> Table:
    yield "True lift", f"`p_better` > 0.975 on any of {days} days", "A verdict of `better`"
    for lift in (0, 0.05, 0.1, 0.15):
        rows = _days(lift, runs, days, per_day)
        result = bayescli.compare_metrics(
            data=rows, group="arm", metric="y", by="run", cumulative="day"
        )
        won = (pl.col("p_better") > 0.975).any(), (pl.col("verdict") == "better").any()
        shares = result.table("metrics").group_by("run").agg(won).drop("run").mean().row(0)
        yield f"{lift:.0%}", *(f"{share:.1%}" for share in shares)


def cost_of_checks(rows: int = 10 * MILLION) -> Table:
    """With nothing to repair. A column of dates is read only to be checked."""
    users = pl.DataFrame(_users(np.random.default_rng(0), rows))
    dates = pl.Series(np.datetime64("2026-03-01") + np.arange(rows) * 28 // rows)
    layouts = {
        "Arms in turn": users,
        "One arm after the other": users.sort("arm", maintain_order=True),
        "With a column of dates": users.with_columns(date=dates),
    }
    yield "Five metrics", "Checked (s)", "With `--accept all` (s)", "Ratio", "Checked (MB)"
    for name, frame in layouts.items():
        frame.write_csv("users.csv", float_precision=2)
        line = f"{_READOUT} users.csv"
        checked, plain = in_turn([line, f"{line} --accept all"], rounds=3)
        times = checked.seconds, plain.seconds, checked.seconds / plain.seconds
        yield name, *times, round(checked.megabytes)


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
    yield "Five metrics", "Beside", "Ours (s)", "Theirs (s)", "Ratio", "Ours (MB)", "Theirs (MB)"
    for rows, name, script in (
        (MILLION, "tea-tasting on Polars", "tea.py"),
        (10 * MILLION, "Polars summing the file", "polars_sum.py"),
    ):
        table = tables._written("users", rows, _users)
        we, they = in_turn([f"{_READOUT} {table}", f"python {PEERS}/{script} {table}"], rounds=5)
        if script == "tea.py" and not math.isclose(float(we.output), float(they.output)):
            raise SystemExit(f"compare metrics gives {we.output}, but tea-tasting {they.output}")
        times = we.seconds, they.seconds, we.seconds / they.seconds
        yield f"{rows:,} rows", name, *times, round(we.megabytes), round(they.megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sections = (readout, cost_of_checks, false_winners, daily_looks)
        for section in (s for s in sections if s.__name__ in sys.argv[1:] or not sys.argv[1:]):
            for row in section():
                print(*row, sep=" | ", flush=True)
