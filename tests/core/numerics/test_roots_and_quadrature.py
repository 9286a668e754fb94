import math

import numpy as np
import pytest
from pytest import approx

from bayescli.core.numerics.hermite import normal_average
from bayescli.core.numerics.logs import log, log_rising, log_sum
from bayescli.core.numerics.quadrature import integrate
from bayescli.core.numerics.roots import peak, solve
from bayescli.errors import NoAnswerError


def test_roots_of_every_size_from_an_infinite_bracket():
    targets = np.array([-1e100, -3.0, 0.0, 1e-100, 2.0, 1e90])
    assert solve(lambda x: np.cbrt(x) - targets, -np.inf, np.inf) == approx(targets**3, 1e-14, 0)


def test_a_function_that_keeps_its_sign_gives_the_nearer_bound():
    assert solve(lambda x: x - np.array([-5, 5]), 0, 1).tolist() == [0, 1]


def test_a_jump_is_located_to_the_last_float():
    assert solve(lambda x: np.where(x < 0.3, -1.0, 1.0), 0, 1) == approx(0.3, 3e-16)


def test_a_search_never_returns_nan():
    with pytest.raises(NoAnswerError):
        solve(lambda x: np.where(abs(x - 0.5) < 0.4, np.nan, x - 0.5), 0, 1)


def test_peaks_inside_and_at_a_bound():
    centres = np.array([0.123456, 7.0])
    assert peak(lambda x: -((x - centres) ** 2), [0, 0], [1, 1]) == approx([0.123456, 1], 1e-12)


@pytest.mark.parametrize("sd", [0.05, 1e-4, 1e-7])
@pytest.mark.parametrize("centre", [0.4999, 0.5, 0.5001, 0.61803])
def test_a_narrow_peak_cannot_hide(centre, sd):
    integral = integrate(lambda x: 5000 - ((x - centre) / sd) ** 2 / 2, [0, 0.5, 1])
    assert integral.log_value == approx(5000 + math.log(sd * math.sqrt(2 * math.pi)), abs=1e-8)
    assert integral.average(lambda x: x) == approx(centre, 1e-10)


def test_several_integrands_share_their_nodes():
    powers = np.array([[0.5], [3.0], [400.0]])
    integral = integrate(lambda x: powers * log(x), [0, 1])
    assert np.exp(integral.log_value) == approx(1 / (powers[:, 0] + 1), 1e-10)


def test_an_integral_that_does_not_settle_is_refused():
    with pytest.raises(NoAnswerError, match="did not converge"):
        integrate(lambda x: np.sin(1e9 * x), [0, 1e-1])


def test_log_sum_of_nothing_and_of_huge_terms():
    assert log_sum([[-np.inf, -np.inf], [1000, 1000]]).tolist() == [-np.inf, 1000 + math.log(2)]


@pytest.mark.parametrize("a", [1e-3, 1, 14.9, 15.1, 1e15])
def test_log_rising_is_a_product(a):
    assert log_rising(a, 3) == approx(math.log(a) + math.log(a + 1) + math.log(a + 2), 1e-13)


def test_a_peak_is_found_with_few_points_through_noise():
    def noisy(x):
        return -np.cosh(x - 0.3) + 1e-9 * np.sin(1e7 * x)

    assert peak(noisy, -4, 9, points=9, noise=1e-5) == approx(0.3, abs=1e-5)


def test_a_normal_average_takes_the_rule_that_suits_each_width():
    sds = np.array([0.0, 0.3, 1.0, 5.0])
    found = normal_average(
        lambda z, sd: np.exp(sd * z), lambda sd: -sd[:, 0], {0.0: 1, 1.0: 20}, sds, sds
    )
    assert found == approx([*np.exp(sds[:3] ** 2 / 2), -5], 1e-13)
