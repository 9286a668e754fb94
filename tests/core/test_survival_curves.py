"""The survival curve against Kaplan and Meier's, exact betas, and a known truth."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.core.survival import SurvivalCurve


def _sample(rng, n, whole):
    life, followed = rng.weibull(0.8, n) * 10, rng.uniform(0, 25, n)
    if whole:
        life, followed = np.ceil(life), np.ceil(followed)
    return np.minimum(life, followed), life <= followed


@pytest.mark.parametrize("whole", [False, True])
def test_a_large_sample_gives_kaplan_meier_with_greenwoods_interval(whole):
    times, happened = _sample(np.random.default_rng(1), 5000, whole)
    curve, at = SurvivalCurve(times, happened), np.array([1, 2.5, 12])
    peer = stats.ecdf(stats.CensoredData.right_censored(times, ~happened)).sf
    assert curve.mean(at) == approx(peer.evaluate(at), rel=1e-10)
    greenwood = [end.evaluate(at) for end in peer.confidence_interval()]
    assert np.array(curve.interval(at, 0.95)) == approx(np.array(greenwood), abs=4e-4)

    grid = np.arange(0.0005, 15, 0.001)
    assert curve.restricted_mean(15) == approx(peer.evaluate(grid).mean() * 15, rel=1e-4)
    events = np.unique(times[happened & (times < 15)])
    deaths, at_risk = (
        np.array([f(t).sum() for t in events])
        for f in (lambda t: happened & (times == t), lambda t: times >= t)
    )
    later_areas = curve.restricted_mean(15) - np.array(list(map(curve.restricted_mean, events)))
    sd = np.sqrt(np.sum(later_areas**2 * deaths / (at_risk * (at_risk - deaths))))
    draws = curve.restricted_mean_draws(15, 10_000, np.random.default_rng(2))
    assert (draws.mean(), draws.std()) == approx((curve.restricted_mean(15), sd), abs=0.04 * sd)


def test_without_censoring_the_interval_is_the_mid_p_binomial():
    curve = SurvivalCurve(np.arange(1.0, 13), np.ones(12, bool))
    ends = np.ravel(curve.interval(np.array([4.0]), 0.9))
    assert stats.binom.sf(8, 12, ends) + stats.binom.pmf(8, 12, ends) / 2 == approx([0.05, 0.95])
    assert (curve.median, curve.restricted_mean(99)) == approx((6.5, 6.5))


def test_no_events_and_no_survivors_are_not_certainties():
    at = np.array([3.0, 9.0])
    none, everybody = (SurvivalCurve(np.full(20, 3.0), np.full(20, end)) for end in (False, True))
    assert np.ravel(none.interval(at, 0.95)) == approx([0.05**0.05, np.nan, 1, np.nan], nan_ok=True)
    assert np.ravel(everybody.interval(at, 0.95)) == approx([0, 0] + [1 - 0.05**0.05] * 2)
    assert np.isnan(none.median)


def test_small_samples_cover_the_truth():
    rng, at = np.random.default_rng(3), np.array([0.3, 12])
    truth = np.exp(-((at / 10) ** 0.8))
    area = np.exp(-((np.arange(0.005, 12, 0.01) / 10) ** 0.8)).mean() * 12
    covered = []
    for _ in range(300):
        curve = SurvivalCurve(*_sample(rng, 25, whole=False))
        if curve.known_until > 12:
            lower, upper = curve.interval(at, 0.9)
            least, most = np.quantile(curve.restricted_mean_draws(12, 400, rng), [0.05, 0.95])
            covered.append([*((lower < truth) & (truth < upper)), least < area < most])
    assert np.mean(covered, axis=0) == approx([0.92] * 3, abs=0.06)
