"""`rank`, `cluster`, `survival`, Cox's model and `compare benchmarks` on large synthetic tables."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measure import run

_NAMES, _ROWS = 10_000, 1_000_000
_COX = "regress lives.csv --family cox"
_JOBS = {
    "`rank`, stars: 10,000 names, 1,000,000 rows": "rank big.csv --group a --column stars",
    "`rank`, yes or no: the same": "rank big.csv --group a --column good",
    "`rank --item`: the same": "rank big.csv --group a --column stars --item item",
    "`rank`, games: the same": "rank big.csv --winner winner --loser loser",
    "`survival`: 1,000,000 rows": "survival big.csv --time time --event good --group stars",
    "`--family cox`: 100,000 rows of five columns": f"{_COX} 'time ~ a+b+c+d+e' --event ended",
    "`--family cox`: the same in whole months": f"{_COX} 'month ~ a+b+c+d+e' --event ended",
    "`cluster`: 100,000 rows of five columns": "cluster kinds.csv --columns a,b,c,d,e",
    "`compare benchmarks`: 1,000 of 100 runs": "compare benchmarks old.csv new.csv",
}


def write_tables() -> None:
    rng = np.random.default_rng(0)
    strength, a = rng.normal(size=_NAMES), rng.integers(_NAMES, size=_ROWS)
    b, item = (a + rng.integers(1, _NAMES, _ROWS)) % _NAMES, rng.integers(500, size=_ROWS)
    won = rng.logistic(size=_ROWS) < strength[a] - strength[b]
    liking = 3 + strength[a] / 2 + rng.normal(0, 0.5, 500)[item] + rng.normal(size=_ROWS)
    columns = {"a": a, "item": item, "stars": liking.round().clip(1, 5), "good": won.astype(int)}
    columns |= {"winner": np.where(won, a, b), "loser": np.where(won, b, a)}
    pl.DataFrame(columns | {"time": rng.exponential(100, _ROWS)}).write_csv("big.csv")
    kind = rng.choice(5, 100_000, p=[0.5, 0.3, 0.15, 0.048, 0.002])
    rows = rng.normal(0, 4, (5, 5))[kind] + rng.normal(size=(len(kind), 5))
    pl.DataFrame(rows.round(3), list("abcde")).write_csv("kinds.csv")
    x, end = rng.normal(size=(100_000, 5)), rng.integers(1, 25, 100_000)
    life = 8 * rng.weibull(0.8, 100_000) * np.exp(x @ [0.7, -0.4, 0.2, 0, 0.1])
    times = {"time": np.minimum(life, end), "ended": 1 * (life < end)}
    times |= {"month": np.ceil(times["time"])}
    pl.DataFrame(dict(zip("abcde", x.T.round(3), strict=True)) | times).write_csv("lives.csv")
    for build in ("old", "new"):
        runs = {"name": np.arange(100_000) // 100, "time": rng.lognormal(0, 0.02, 100_000)}
        pl.DataFrame(runs).write_csv(f"{build}.csv")


def choices() -> Iterator[tuple]:
    yield "Work", "Seconds", "MB"
    write_tables()
    for work, line in _JOBS.items():
        done = run(f"bayescli {line} -q")
        yield work, done.seconds, done.megabytes
