"""Sums by period and arm, against a table of all the rows."""

import numpy as np
import pytest
from pytest import approx

from bayescli.core.comparison.cells import CellTally


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("step", [1, 1 / 1440])
def test_batches_add_up_to_the_periods_that_are_left(in_order, weighted, step):
    rng = np.random.default_rng(0)
    keys = 20_000 + step * rng.integers(3000, size=20_000)
    keys, (values, weights) = np.sort(keys) if in_order else keys, rng.random((2, 20_000))
    tally = CellTally(most=64)
    for rows in np.split(np.arange(20_000), [50, 9000]):
        tally.add(keys[rows], 0, ["A"], [values[rows]], weights[rows] if weighted else None)
    cells, weights = tally.cells(["A"]), weights if weighted else np.ones(20_000)
    places = cells.places(keys)
    assert 32 <= len(cells.keys) <= 64
    assert cells.layers[:, :, 0] == approx(
        np.array([np.bincount(places, weights), np.bincount(places, weights * values)])
    )
