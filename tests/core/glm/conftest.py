import numpy as np
import pytest

from bayescli.core.glm import FAMILIES


@pytest.fixture
def simulate():
    """(x, y, size) with an intercept, and slopes on unequal scales."""

    def simulated(family, rows=150, slopes=3, grouped=False, seed=0):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(rows, slopes))
        response = FAMILIES[family].response(0.3 + z @ rng.normal(0, slopes**-0.5, slopes))
        size = rng.integers(1, 20, rows) if grouped else None
        each = 1 if size is None else size
        y = rng.poisson(each * response) if family == "poisson" else rng.binomial(each, response)
        return np.column_stack([np.ones(rows), (z + 2) * (1 + np.arange(slopes)) ** 2]), y, size

    return simulated
