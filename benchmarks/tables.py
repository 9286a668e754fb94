"""Synthetic tables for the benchmarks, written to the current folder when first asked for."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

_BLOCK = 1_000_000


def _written(name: str, rows: int, make: Callable[[np.random.Generator, int], dict]) -> str:
    """Beyond a million rows, the first million repeat."""
    path = Path(f"{name}-{rows}.csv")
    if not path.exists() and rows <= _BLOCK:
        pl.DataFrame(make(np.random.default_rng(0), rows)).write_csv(path, float_precision=5)
    elif not path.exists():
        with open(_written(name, _BLOCK, make), "rb") as block, open(path, "wb") as whole:
            header = block.readline()
            whole.write(header)
            for _ in range(rows // _BLOCK):
                block.seek(len(header))
                shutil.copyfileobj(block, whole)
    return str(path)


def regression(rows: int, columns: int, binary: bool = False) -> str:
    """y and x1, x2...; every other predictor has an effect."""

    def make(rng: np.random.Generator, size: int) -> dict:
        predictors = {f"x{j + 1}": rng.normal(size=size) for j in range(columns)}
        signal = 0.4 * sum(list(predictors.values())[::2])
        y = rng.binomial(1, expit(signal)) if binary else signal + rng.normal(size=size)
        return {"y": y, **predictors}

    return _written(f"{'logistic' if binary else 'linear'}{columns}", rows, make)


def counts(rows: int) -> str:
    """k successes in n trials, at rates that vary between rows, in one of three arms."""

    def make(rng: np.random.Generator, size: int) -> dict:
        n = rng.integers(10, 5000, size)
        arm = rng.choice(["A", "B", "C"], size)
        return {"arm": arm, "k": rng.binomial(n, rng.beta(8, 70, size)), "n": n}

    return _written("counts", rows, make)
