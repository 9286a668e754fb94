import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.core.distributions import Beta, Draws, Gamma, Mixture, Normal, Numerical, Uniform
from bayescli.errors import NoAnswerError

Z = stats.norm.ppf(0.975)


def test_a_mixture_is_its_weighted_components():
    mixture = Mixture([0.3, 0.7], [Beta(20, 20), Gamma(3, 2)])
    first, second = stats.beta(20, 20), stats.gamma(3, scale=0.5)
    x = mixture.quantile([1e-9, 0.2, 0.975])
    assert 0.3 * first.cdf(x) + 0.7 * second.cdf(x) == approx([1e-9, 0.2, 0.975], 1e-10, 0)
    assert mixture.pdf(x) == approx(0.3 * first.pdf(x) + 0.7 * second.pdf(x))
    square = 0.3 * first.moment(2) + 0.7 * second.moment(2)
    assert (mixture.mean, mixture.variance) == approx((1.2, square - 1.2**2))


def test_stacked_components_equal_listed_ones():
    listed = Mixture([0.4, 0.6], [Beta(20, 20), Beta(30, 10)])
    stacked = Mixture([0.4, 0.6], Beta([20, 30], [20, 10]))
    assert stacked.interval(0.9, "hdi") == approx(np.array(listed.interval(0.9, "hdi")), 1e-9)


def test_distant_peaks_give_two_pieces_and_a_central_median():
    mixture = Mixture([0.5, 0.5], [Normal(-20, 1), Normal(6, 1)])
    assert np.ravel(mixture.pieces(0.95, "hdi")) == approx([-20 - Z, -20 + Z, 6 - Z, 6 + Z])
    assert mixture.median == approx(-7)


def test_a_narrow_spike_on_a_wide_base_is_the_mode_and_a_piece():
    mixture = Mixture([0.99, 0.01], [Normal(0, 1), Normal(5, 1e-4)])
    pieces = mixture.pieces(0.9, "hdi")
    assert mixture.mode == approx(5)
    assert len(pieces) == 2
    assert sum(mixture.mass(*piece) for piece in pieces) == approx(0.9, 1e-9)
    assert np.ptp(mixture.logpdf(np.ravel(pieces))) < 1e-7


def test_a_flat_stretch_is_used_only_as_far_as_needed():
    pieces = Mixture([0.7, 0.3], [Uniform(0, 1), Uniform(2, 3)]).pieces(0.85, "hdi")
    assert [upper - lower for lower, upper in pieces] == approx([1, 0.5])


def test_a_u_shape_has_a_piece_at_each_edge():
    inner = stats.beta(0.5, 0.5).ppf(0.475)
    assert np.ravel(Beta(0.5, 0.5).pieces(0.95, "hdi")) == approx([0, inner, 1 - inner, 1])


@pytest.mark.parametrize(
    "exact", [Beta(8, 6), Beta(0.5, 21), Gamma(3, 1e9), Normal(1e6, 1e-2)], ids=str
)
def test_a_numerical_density_equals_the_closed_form(exact):
    numerical = Numerical(lambda x: exact.logpdf(x) + 700, exact.support, [])
    assert numerical.log_normaliser == approx(700, abs=1e-7)
    for name in ("mean", "sd", "median", "mode"):
        assert getattr(numerical, name) == approx(getattr(exact, name), 1e-7, 0)
    for kind in ("eti", "hdi"):
        assert numerical.interval(0.9, kind) == approx(np.array(exact.interval(0.9, kind)), 1e-7, 0)
    assert numerical.sf(exact.tail_point(1e-40, upper=True)) == approx(1e-40, 1e-6, 0)


def test_mass_beyond_the_reach_of_floats_is_refused():
    with pytest.raises(NoAnswerError, match="edge"):
        Numerical(Beta(1e-3, 1).logpdf, (0, 1), [])


def test_draws_use_plain_quantiles_and_the_shortest_window():
    draws = Draws([10, 1, 2, 3, 4])
    assert draws.interval(0.5) == (2, 4)
    assert draws.pieces(0.8, "hdi") == [(1, 4)]
    assert (draws.cdf(3), draws.sf(3), draws.mass(2, 4)) == (0.4, 0.4, 0.6)


@pytest.mark.parametrize(("shift", "count"), [(0, 1), (11, 2)])
def test_draws_split_only_between_real_peaks(shift, count):
    values = np.random.default_rng(3).normal(size=(2, 10_000)) + np.array([[0], [shift]])
    expected = [-Z, Z, shift - Z, shift + Z][: 2 * count]
    assert np.ravel(Draws(values).pieces(0.95, "hdi")) == approx(expected, abs=0.1)
