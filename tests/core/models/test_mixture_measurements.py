from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from bayescli.core.distributions.count_mixtures import PoissonLognormals
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.errors import InputError


def mixture(weights, locations, scales, df=np.inf):
    """A predictor whose only row, [1], has these components."""
    [point] = CoefficientMixture.of(Gaussian(), [0.0], [[0.0]], [0.0], 1.0).parts
    pairs = zip(weights, locations, strict=True)
    parts = [replace(point, weights=np.array([w]), means=np.array([[m]])) for w, m in pairs]
    return CoefficientMixture(Gaussian(), parts, np.zeros(1), np.array(scales, float), df)


def cdf(x, weights, locations, scales, df=np.inf):
    return np.dot(weights, stats.t(df, locations, scales).cdf(x))


def test_one_posterior_gives_the_textbook_interval():
    root, row = np.array([[0.3, 0.1], [0.0, 0.2]]), np.array([1.0, 3.0])
    predictor = CoefficientMixture.of(Gaussian(), [2.0, 0.5], root, [0.0, 10.0], 1.5, 7)
    got = predictor.predict(np.array([[1.0, 13.0]]), 0.9)
    expected = stats.t(7, 3.5, np.sqrt(row @ root @ root.T @ row + 1.5**2))
    assert [got.lower[0], got.upper[0]] == pytest.approx(expected.interval(0.9), rel=1e-12)
    assert got.sd[0] == pytest.approx(expected.std(), rel=1e-12)
    assert got.fit_sd[0] ** 2 == pytest.approx(row @ root @ root.T @ row * 7 / 5, rel=1e-12)


@pytest.mark.parametrize("df", [1, 4.5, 60, 1e6, np.inf])
@pytest.mark.parametrize("gap", [0.01, 1, 30])
@pytest.mark.parametrize("level", [0.5, 0.95, 1 - 1e-6])
def test_a_mixture_has_its_own_quantiles(df, gap, level):
    rng = np.random.default_rng(3)
    parts = rng.dirichlet(np.ones(6)), gap * rng.normal(size=6), rng.uniform(0.5, 2, 6), df
    got = mixture(*parts).predict(np.ones((1, 1)), level)
    assert cdf(got.lower[0], *parts) == pytest.approx((1 - level) / 2, rel=2e-8)
    assert 1 - cdf(got.upper[0], *parts) == pytest.approx((1 - level) / 2, rel=2e-8)


def test_a_mixture_adds_the_spread_between_its_components():
    got = mixture([0.25, 0.75], [0, 4], [1, 2]).predict(np.ones((1, 1)))
    assert (got.mean[0], got.fit_sd[0] ** 2, got.sd[0] ** 2) == pytest.approx((3, 3, 6.25))


@pytest.mark.parametrize("parts", [([0.8, 0.2], [0, 2], [1, 2]), ([0.96, 0.04], [0, 50], [1, 1])])
def test_the_hdi_is_the_shortest_interval(parts):
    def width(below):
        ends = [
            optimize.brentq(lambda x, p=p: cdf(x, *parts) - p, -99, 99, xtol=1e-13)
            for p in (below, below + 0.95)
        ]
        return ends[1] - ends[0]

    got = mixture(*parts).predict(np.ones((1, 1)), kind="hdi")
    assert cdf(got.upper[0], *parts) - cdf(got.lower[0], *parts) == pytest.approx(0.95)
    shortest = min(map(width, np.linspace(0.001, 0.049, 49)))
    assert got.upper[0] - got.lower[0] <= shortest + 1e-9


def test_draws_of_a_posterior_predict_as_it_does():
    rng = np.random.default_rng(1)
    root, rows = np.array([[0.5, 0], [0.2, 0.4]]), np.array([[1.0, 0], [1, 5]])
    draws = [1, 2] + rng.normal(size=(8000, 2)) @ root.T
    sampled = CoefficientMixture.of_draws(Gaussian(), draws, [0, 0], np.ones(8000)).predict(rows)
    exact = CoefficientMixture.of(Gaussian(), [1, 2], root, [0, 0], 1).predict(rows)
    assert np.all(np.abs(sampled.upper - exact.upper) < 0.1 * exact.fit_sd)


def test_an_exact_fit_has_no_spread_at_any_degrees_of_freedom():
    got = CoefficientMixture.of(Gaussian(), [2.0], [[0.0]], [0], 0, 1).predict(np.ones((1, 1)))
    assert (got.lower[0], got.upper[0], got.sd[0]) == (2, 2, 0)


def test_mismatched_shapes_are_refused():
    with pytest.raises(InputError, match="differ in size"):
        CoefficientMixture.of(Gaussian(), [1.0, 2.0], [[1.0]], [0, 0], 1)


@pytest.mark.parametrize(("level", "kind"), [(95, "eti"), (0, "hdi"), (0.9, "HDI")])
def test_a_wrong_level_or_kind_is_refused(level, kind):
    matrix = np.ones((1, 1))
    with pytest.raises(InputError, match="must be"):
        CoefficientMixture.of(Gaussian(), [1.0], [[1.0]], [0], 1).predict(matrix, level, kind)
    with pytest.raises(InputError, match="must be"):
        PoissonLognormals(np.ones(1), matrix, matrix).interval(level, kind)
