"""Far values count as near in the scales of priors, and nothing else is moved."""

import numpy as np
import pytest
from pytest import approx

from bayescli.core.scales import column_scales


def scales(x, repeats=None):
    return np.ravel(column_scales(x[None], np.ones(len(x)) if repeats is None else repeats))


@pytest.mark.parametrize("size", [12, 60, 30_000])
@pytest.mark.parametrize("far", [-1e4, 1e15])
def test_a_far_value_counts_as_the_nearest_of_the_rest(size, far):
    x = np.random.default_rng(size).uniform(size=size)
    clipped = np.append(x, x.max() if far > 0 else x.min())
    assert scales(np.append(x, far)) == approx([clipped.mean(), clipped.std(ddof=1)])


@pytest.mark.parametrize(
    "x", [np.tile([0.0, 1, 10, 1000], 9), np.eye(500)[0], np.exp(np.linspace(0, 9, 200))]
)
def test_doses_rare_levels_and_long_tails_keep_their_moments(x):
    assert scales(x) == approx([x.mean(), x.std(ddof=1)])


def test_repeats_count_as_rows():
    x, repeats = np.append(np.arange(20.0), 1e6), np.append(np.arange(20) % 3 + 1, 1)
    assert scales(x, repeats) == approx(scales(np.repeat(x, repeats)))
