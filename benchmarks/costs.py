"""The time and memory of long, wide and many-class jobs, each beside a baseline."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import tables
from benchmarks.measure import in_turn, run

MILLION = 10**6
PEERS = shlex.quote(str(Path(__file__).resolve().parent / "peers"))


def _classes(rows: int, kinds: int = 1000) -> str:
    """Three numbers and a factor that each say something of the class."""
    rng, path = np.random.default_rng(0), f"classes-{rows}.csv"
    centres, kind = rng.normal(0, 3, (kinds, 3)), rng.integers(kinds, size=rows)
    columns = {f"x{j + 1}": rng.normal(centres[kind, j]) for j in range(3)}
    levels = [f"l{level}" for level in (kind + rng.integers(3, size=rows)) % 20]
    frame = pl.DataFrame({"kind": [f"c{k}" for k in kind], "f": levels, **columns})
    frame.write_csv(path, float_precision=5)
    return path


def _jobs() -> list[tuple[str, str, str, str, int]]:
    """The work and its line, the baseline and its line, and the number of runs."""
    tall, long = tables.regression(MILLION, 20), tables.regression(MILLION, 200)
    wide, many = tables.regression(50, 4999), tables.regression(1000, 60)
    classes, few = _classes(200_000), _classes(20_000)
    run(f"bayescli regress y {tall} --save linear.json -q")
    ridge, peer = f"bayescli regress y {wide} --prior ridge -q", f"python {PEERS}/ridge.py {wide}"
    summing, bayesian_ridge = f"python {PEERS}/polars_sum.py", "pandas + BayesianRidge"
    return [
        (
            "`predict`, 1,000,000 x 20",
            f"bayescli predict linear.json {tall} -q -o /dev/null",
            "its own fit",
            f"bayescli regress y {tall} -q",
            7,
        ),
        ("Ridge, 50 x 4,999", ridge, bayesian_ridge, peer, 1),
        ("The same, `--hyper full`", f"{ridge} --hyper full", bayesian_ridge, peer, 1),
        (
            "`classify`, 200,000 rows, 1,000 classes",
            f"bayescli classify kind {classes} --save classes.json -q",
            "pandas + GaussianNB, in 10 folds",
            f"python {PEERS}/naive_bayes.py {classes}",
            1,
        ),
        (
            "`predict` from it, 20,000 rows",
            f"bayescli predict classes.json {few} -q -o /dev/null",
            "`predict`, 1,000,000 x 20, which writes about as many cells",
            f"bayescli predict linear.json {tall} -q -o /dev/null",
            1,
        ),
        (
            "`regress`, 1,000,000 x 200",
            f"bayescli regress y {long} -q",
            "Polars summing the file",
            f"{summing} {long}",
            3,
        ),
        (
            "`select`, 60 predictors, by MCMC",
            f"bayescli select y {many} -q",
            "`select`, 20 predictors, every model",
            f"bayescli select y {tables.regression(1000, 20)} -q",
            3,
        ),
    ]


def costs() -> Iterator[tuple[object, ...]]:
    yield "Work", "Baseline", "Ours (s)", "Baseline (s)", "Ratio", "Ours (MB)", "Baseline (MB)"
    for work, line, baseline_name, baseline_line, rounds in _jobs():
        ours, baseline = in_turn([line, baseline_line], rounds)
        times = ours.seconds, baseline.seconds, ours.seconds / baseline.seconds
        yield work, baseline_name, *times, round(ours.megabytes), round(baseline.megabytes)
