import mpmath as mp
import numpy as np
import pytest

from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from tests.core.laplace.models import NAMES

SUCCESS = {"logistic": lambda eta: 1 / (1 + mp.exp(-eta)), "probit": mp.ncdf}


def exact(name, y, size):
    def log(eta):
        if name == "poisson":
            return y * (eta + mp.log(size)) - size * mp.exp(eta) - mp.loggamma(y + 1)
        p, q = SUCCESS[name](eta), SUCCESS[name](-eta)
        return mp.log(mp.binomial(size, y)) + y * mp.log(p) + (size - y) * mp.log(q)

    return log


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("y", "size"), [(0, None), (1, None), (3, 10), (10, 10), (4e8, 1e9)])
@pytest.mark.parametrize("eta", [-500, -101, -99, -20, -0.4, 0, 3, 25])
def test_log_likelihood_and_derivatives_match_mpmath(name, y, size, eta):
    outcomes = Outcomes(FAMILIES[name], np.array([y], float), size and np.array([size], float))
    at = np.array([eta], float)
    with mp.workdps(250):
        log, slope, bend = mp.diffs(exact(name, mp.mpf(y), mp.mpf(size or 1)), mp.mpf(eta), 2)
    ours = [outcomes.log(at), *outcomes.derivatives(at)]
    assert np.ravel(ours) == pytest.approx(
        [float(log), float(slope), float(-bend)], rel=1e-10, abs=1e-200
    )


@pytest.mark.parametrize(("family", "y"), [("logistic", 5e14), ("probit", 5e14), ("poisson", 1e15)])
def test_huge_counts_keep_their_digits_near_the_peak(family, y):
    with mp.workdps(60):
        expected = float(exact(family, mp.mpf(y), mp.mpf(1e15))(mp.mpf(3e-8)))
    ours = Outcomes(FAMILIES[family], np.array([y]), np.array([1e15])).log(np.array([3e-8]))
    assert ours[0] == pytest.approx(expected, rel=1e-8)
