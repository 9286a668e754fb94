"""The statistics of the checks, against statsmodels and plain formulas."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.meta_analysis import combine_effects

from bayescli.core.checks.counts import extra_zeros, overdispersed_beyond_zeros
from bayescli.core.checks.curve import curve_misfit, sufficient_degree
from bayescli.core.checks.evidence import Projection, f_chance
from bayescli.core.checks.heterogeneity import Heterogeneity
from bayescli.core.checks.prior import prior_shift
from bayescli.core.checks.proportional import hazards_misfit, odds_misfit
from bayescli.core.checks.shape import likeliest_family, outliers, shape_misfit
from bayescli.core.checks.spread import unequal_spread
from bayescli.core.survival import SurvivalCurve

N = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_added_columns_get_the_f_test(rng):
    x, y = sm.add_constant(rng.normal(size=(30, 3))), rng.normal(size=30)
    small, large = (Projection.of(x[:, :width], y) for width in (2, 4))
    peer = sm.OLS(y, x).fit().compare_f_test(sm.OLS(y, x[:, :2]).fit())[1]
    assert f_chance(small.square - large.square, small.square, 2, small.residual_df) == approx(peer)


def test_q_and_i_squared_are_those_of_a_meta_analysis(rng):
    errors = rng.uniform(0.1, 1, 12)
    estimates = rng.normal(0, np.hypot(errors, 0.7))
    found = Heterogeneity.of(np.ones((12, 1)), estimates, errors)
    peer = combine_effects(estimates, errors**2, method_re="dl")
    assert (found.q, found.i_squared) == approx((peer.q, peer.i2))
    assert found.i_squared_at(peer.tau2) == approx(peer.i2)
    assert Heterogeneity.of(np.ones((12, 1)), np.zeros(12), errors).i_squared == 0


def test_a_priors_pull_is_the_derivative_of_the_mean():
    def mean(precision):
        return 5 * 0.5 / (0.5 + precision)

    slope = (mean(np.exp(-1e-6)) - mean(np.exp(1e-6))) / 2e-6
    pull = prior_shift(np.array([mean(1)]), np.array([[1 / 1.5]]))
    assert pull.size == approx(slope * 1.5**0.5)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_the_faults_of_a_line_are_measured_in_any_units(rng, scale):
    x, noise = rng.uniform(-1, 1, N), rng.normal(size=N)

    def fit(y):
        return Projection.of(sm.add_constant(x), scale * y)

    assert curve_misfit(fit(x**2 + noise), [x]).size == approx(np.std(x**2), rel=0.15)
    assert [sufficient_degree(fit(x**p + noise / 4), x) for p in (2, 3)] == [2, 3]
    spread = unequal_spread(fit(noise * np.exp(x)), x)
    assert np.polyfit(x, spread.log_sds - np.log(scale), 1) == approx([1, 0], abs=0.07)
    assert list(outliers(fit(noise + 500 * (np.arange(N) == 7)))) == [7]
    sound = fit(x + noise)
    assert (curve_misfit(sound, [x]), unequal_spread(sound, x), *outliers(sound)) == (None, None)


def test_extra_zeros_are_told_from_overdispersion(rng):
    kept, even = rng.random(N) > 0.3, np.ones(N)
    hollow, wide = rng.poisson(5, N), rng.negative_binomial(1, 1 / 6, N)
    for counts, expected in ((hollow * kept, (0.3, False)), (wide, None)):
        means = counts.mean() * even
        assert extra_zeros(counts, means, np.exp(-means)) == (expected and approx(expected))
    found = [overdispersed_beyond_zeros(c * kept, 5 * even, even, False) for c in (hollow, wide)]
    assert found == [False, True]


def test_a_shapes_misfit_is_the_gap_from_kaplan_and_meiers_curve(rng):
    below, ends = rng.random(N) ** 2, rng.uniform(0.5, 1.5, N)
    seen, censored = np.minimum(below, ends), ends < below
    curve = SurvivalCurve(seen, ~censored)
    peer = SurvfuncRight(seen, ~censored)
    assert curve.mean(peer.surv_times) == approx(peer.surv_prob)
    assert shape_misfit(seen, censored).size == approx(0.25, abs=0.03)
    assert shape_misfit(np.minimum(below**0.5, ends), ends < below**0.5) is None


@pytest.mark.parametrize("factor", [1, 2])
def test_ratios_that_change_are_measured(rng, factor):
    x = rng.integers(2, size=(10 * N, 1)).astype(float)
    rates = np.where(x[:, 0], factor, 1)  # after the time 0.7
    times = rng.exponential(size=len(x))
    times = np.where(times < 0.7, times, 0.7 + (times - 0.7) / rates)
    exposures = np.array([times.clip(0, 0.7), (times - 0.7).clip(0)])
    hazards = hazards_misfit(x, np.array([times < 0.7, times >= 0.7]), exposures)
    uniform = rng.random(len(x))
    places = 1 * (uniform < 0.75) + (uniform < rates / (rates + 3))
    odds = odds_misfit(x, places, np.array([[0.75], [np.mean(places == 2)]]) * np.ones(len(x)))
    sizes = [found and found.size for found in (hazards, odds)]
    assert sizes == ([None, None] if factor == 1 else approx([2, 2], rel=0.15))


def test_amounts_are_given_the_family_that_made_them(rng):
    made = {"lognormal": rng.lognormal(size=N), "gamma": rng.gamma(5, size=N)}
    for name, y in (made | {"weibull": 1e30 * rng.weibull(3, N)}).items():
        assert likeliest_family(np.log(y)) == (name, True)
    assert not likeliest_family(rng.normal(8 * rng.integers(2, size=N)))[1]
