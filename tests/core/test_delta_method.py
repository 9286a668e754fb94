"""An experiment's one-pass sums, against moments taken from all the rows at once."""

import numpy as np
import pytest

from bayescli.core.comparison.delta_method import PowerSums


def _summed(columns, cuts):
    sums = PowerSums(columns[:, 0])
    for part in np.split(columns, cuts, axis=1):
        sums.add(list(part))
    return sums


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_moments_of_a_mix_of_columns(width, offset):
    rng = np.random.default_rng(width)
    # Skewed, correlated, and whole, so that the offset rounds nothing away.
    values = rng.geometric(0.1, (width, 40_000)).cumsum(axis=0).astype(float)
    sums, mix = _summed(values + offset, [1, 35_000]), rng.normal(size=width)
    centred = values - values.mean(axis=1, keepdims=True)
    assert sums.n == 40_000
    assert sums.means == pytest.approx(values.mean(axis=1) + offset, rel=1e-14)
    assert sums.scatter == pytest.approx(centred @ centred.T, rel=1e-11)
    dense = [((mix @ centred) ** power).sum() for power in (2, 3, 4)]
    assert sums.central(mix) == pytest.approx(dense, rel=1e-10)


def test_identical_units_have_no_spread_at_all():
    sums = _summed(np.full((2, 20_000), 0.1), [7])
    assert sums.central(np.array([1.0, -0.3])) == (0, 0, 0)
