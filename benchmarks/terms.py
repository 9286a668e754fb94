"""Terms and further formulas that are hard on a sampler, on synthetic rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import signal, special

from benchmarks.measure import in_turn

PEER = Path(__file__).resolve().parent / "peers" / "glmmtmb.R"
ZERO_INFLATED = "'count ~ x + kind + (1|site); zeros ~ kind' --family negative-binomial"

# The rows, and the rest of the command.
CASES = {
    "Groups of one row": (200, "'y ~ x + (1|id)'"),
    "Counts, with groups of one row": (200, "'events ~ x + (1|id)' --family poisson"),
    "Yes or no, with groups of one row": (200, "'yes ~ x + (1|id)' --family logistic"),
    "Two curves": (300, "'bent ~ gp(x) + gp(z)'"),
    "An ordinal curve": (30, "'rank ~ gp(x)' --family ordinal"),
    "A curve for each of two levels": (300, "'bent ~ gp(x,by=kind)'"),
    "A surface": (400, "'bent ~ gp(x,z)'"),
    "Groups in sigma too": (800, "'y ~ x + (1|site); sigma ~ kind + (1|site)'"),
    "A latent series": (1000, "'drifting_count ~ x + ar()' --family poisson"),
    "ar(1)": (100_000, "'drifting ~ x + ar()'"),
    "ar(1), four times as long": (400_000, "'drifting ~ x + ar()'"),
    "ar(2) within groups": (10_000, "'drifting ~ x + (1|run) + ar(2|run)'"),
}


def table(rows: int) -> pl.DataFrame:
    """With a response for each case."""
    rng = np.random.default_rng(1)
    x, z = rng.uniform(-2, 2, (2, rows))
    site, kind = rng.integers(40, size=rows), rng.integers(2, size=rows)
    by_site = rng.normal(0, 0.5, 40)[site]
    series = signal.lfilter([0.6], [1, -0.8], rng.normal(size=rows))
    counts = rng.negative_binomial(2, 2 / (2 + np.exp(1 + 0.3 * x + 0.4 * kind + by_site)))
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "run": np.arange(rows) // 50,
            "site": site,
            "kind": np.array(["a", "b"])[kind],
            "x": x,
            "z": z,
            "y": x + by_site + rng.normal(size=rows),
            "events": rng.poisson(np.exp(1 + 0.3 * x + rng.normal(0, 0.5, rows))),
            "yes": rng.binomial(1, special.expit(x)),
            "bent": np.sin(2 * x) + z**2 / 2 + rng.normal(0, 0.4, rows),
            "rank": np.digitize(rng.logistic(2 * np.sin(2 * x)), [-1.5, 0, 1.5]),
            "drifting": x + series,
            "drifting_count": rng.poisson(np.exp(1.5 + 0.3 * x + series / 2)),
            "count": counts * (rng.random(rows) > special.expit(kind - 1.0)),
        }
    )


def _line(rest: str) -> str:
    return f"bayescli regress {rest} rows.csv -q --get ess_min"


def terms() -> Iterator[tuple[object, ...]]:
    """The median of three runs, with the checks that every fit gets."""
    yield "Model", "Rows", "Seconds", "`ess_min`", "MB"
    for name, (rows, rest) in CASES.items():
        table(rows).write_csv("rows.csv", float_precision=4)
        [ours] = in_turn([_line(rest)], rounds=3)
        yield name, f"{rows:,}", ours.seconds, round(float(ours.output)), round(ours.megabytes)


def extra_zeros() -> Iterator[tuple[object, ...]]:
    """A whole posterior beside glmmTMB's point estimate, on 800 rows. It needs the R package."""
    yield "Ours (s)", "glmmTMB (s)", "Times quicker", "`ess_min`"
    table(800).write_csv("rows.csv", float_precision=4)
    line = f"{_line(ZERO_INFLATED)} --get coefficients.x.mean --get coefficients.x.sd"
    ours, peer = in_turn([line, f"Rscript {PEER} rows.csv"], rounds=5)
    ess, mean, sd = map(float, ours.output.split())
    if abs(mean - float(peer.output)) > sd / 3:
        raise SystemExit(f"The slope is {mean}, but glmmTMB's is {peer.output}")
    yield ours.seconds, peer.seconds, peer.seconds / ours.seconds, round(ess)
