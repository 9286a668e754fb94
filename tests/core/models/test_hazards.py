"""The partial likelihood against sums over orders and statsmodels, and its baseline curves."""

from itertools import permutations

import numpy as np
import pytest
from pytest import approx
from scipy import integrate
from statsmodels.duration.hazard_regression import PHReg

from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.hazards import HazardCurves, RiskSets


def _sets(times, ended, **more):
    return RiskSets(Outcomes(FAMILIES["cox"], np.asarray(times, float), 1.0 * ended, **more))


def test_without_ties_it_is_cox_s_with_strata_and_entry():
    rng = np.random.default_rng(1)
    x, times, strata = rng.normal(size=(60, 2)), rng.exponential(size=60), np.arange(60) % 3
    ended, entry, beta = rng.random(60) < 0.7, times * rng.random(60), np.array([0.8, -2.0])
    peer = PHReg(times, x, ended, entry=entry, strata=strata)
    total, scores = _sets(times, ended, entry=entry, strata=strata).evaluate((x @ beta + 900)[None])
    assert total[0] == approx(peer.loglike(beta), rel=1e-10)
    assert scores[0] @ x == approx(peer.score(beta), rel=1e-8)


def test_ties_follow_the_sum_over_their_orders():
    x, ended = np.array([0, 1, 2, 1, 0, 0, 1, 0, 2, 0]), np.arange(10) < 5

    def exact(risks):
        orders = (risks[list(order)] for order in permutations(range(5)))
        left = risks.sum()
        return np.log(sum(np.prod(r / (left - r.cumsum() + r)) for r in orders))

    etas = np.linspace(-1.5, 1.5, 5)[:, None] * x
    gaps = _sets(np.ones(10), ended).evaluate(etas)[0] - [exact(r) for r in np.exp(etas)]
    assert np.ptp(gaps) < 0.06


@pytest.mark.parametrize("spread", [0.5, 6])
def test_scores_are_slopes_and_weights_are_repeats(spread):
    rng = np.random.default_rng(2)
    times, ended, eta = rng.integers(8, size=30), rng.random(30) < 0.7, rng.normal(0, spread, 30)
    weights = rng.integers(1, 4, 30)
    sets = _sets(times, ended, weights=1.0 * weights)
    total, scores = sets.evaluate(eta[None])
    slopes = (sets.evaluate(eta + 1e-6 * np.eye(30))[0] - total) / 1e-6
    assert scores[0] * weights == approx(slopes, abs=0.01)
    repeated = _sets(times.repeat(weights), ended.repeat(weights))
    assert repeated.evaluate(eta.repeat(weights)[None])[0] == approx(total)


def test_a_curve_with_jumps_agrees_with_its_integrals_and_draws():
    starts, ends = np.array([0, 0, 3, 3.0]), np.array([0, 2, 3, 6.0])
    before = np.array([0, 0.1, 0.5, 1.2, 2.4])[None, :, None] * [9, 1]
    curves, risk = HazardCurves(starts, ends, before, np.array([1])), np.array([[1.5]])

    def lasting(time):
        return np.exp(-risk * curves.cumulative(np.array(time))).item()

    assert [-np.log(lasting(t)) / 1.5 for t in (0, 1, 2.9, 3, 9)] == approx(
        [0.1, 0.3, 0.5, 1.2, 3.6]
    )
    for until in (2.5, 4, 90):
        area = integrate.quad(lasting, 0, until, points=[2, min(3, until)])[0]
        assert curves.restricted_mean(until, risk).item() == approx(area)
    square = integrate.quad(lambda t: 2 * t * lasting(t), 0, 90, points=[2, 3])[0]
    assert curves.mean_square(risk).item() == approx(square)
    assert curves.inverse(np.array([[0.05, 0.3, 0.8, 3.6]]))[0] == approx([0, 1, 3, 9])
    at_the_jump = curves.log_likelihood(np.array([3.0]), np.ones(1), risk)
    assert np.exp(at_the_jump).item() == approx(lasting(2) - lasting(3))
