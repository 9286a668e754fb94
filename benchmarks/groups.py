"""`--by` with many groups, beside `--each` on a table of their totals."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measure import in_turn

_GROUPS = 2000
_BETA = "bayescli posterior beta --successes k --trials n -q --format csv"


def many_groups() -> Iterator[tuple]:
    yield "Work", "Baseline", "Ours (s)", "Baseline (s)", "Ratio"
    rng = np.random.default_rng(0)
    for rows in (1, 10):
        group = np.repeat(np.arange(_GROUPS), rows)
        n = rng.integers(10, 5000, len(group))
        k = rng.binomial(n, rng.beta(8, 70, _GROUPS)[group])
        table = pl.DataFrame({"g": group, "k": k, "n": n})
        table.write_csv("groups.csv")
        table.group_by("g", maintain_order=True).sum().write_csv("totals.csv")
        lines = [f"{_BETA} groups.csv --by g", f"{_BETA} totals.csv --each"]
        by, each = in_turn(lines, rounds=5)
        if by.output.splitlines()[1].split('"')[1] != each.output.splitlines()[1].split('"')[1]:
            raise SystemExit("--by and --each give different posteriors")
        work = f"`posterior beta --by`, {_GROUPS:,} groups in {len(group):,} rows"
        yield work, "`--each` on their totals", by.seconds, each.seconds, by.seconds / each.seconds
