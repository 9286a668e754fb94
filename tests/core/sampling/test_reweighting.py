import numpy as np
import pytest
from scipy import special, stats

from bayescli.core.models.cross_validation import stacking_weights
from bayescli.core.sampling.reweighting import smoothed_weights


def test_smoothing_equals_the_loo_package_of_r():
    draws = 0.4 * stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    loglik = stats.norm.logpdf([0.5, 2, 4, 8], np.random.default_rng(0).permutation(draws)[:, None])
    logs, shapes = smoothed_weights(-loglik)
    densities = [-1.15502627749, -3.38388186955, -10.46787934813, -38.20046188731]
    assert special.logsumexp(logs + loglik, axis=0) == pytest.approx(densities, rel=1e-9)
    assert shapes == pytest.approx([0.229063793795, 0.387036701589, 0.664021884348, 1.266102288235])


def test_even_weights_stay_even_and_one_huge_weight_is_flagged():
    ratios = np.column_stack([np.full(400, 1e6), np.arange(400.0) * 1e3])
    logs, shapes = smoothed_weights(ratios)
    assert np.exp(logs[:, 0]) == pytest.approx(1 / 400)
    assert np.exp(logs).sum(axis=0) == pytest.approx(1)
    assert (shapes[0], shapes[1] > 1) == (0, True)


def test_stacking_equals_the_loo_package_of_r():
    y = stats.t.ppf((np.arange(50) + 0.5) / 50, 4)
    densities = stats.norm.logpdf(y, [[-0.5], [0.7], [0]], [[1], [1], [3]])
    assert stacking_weights(densities) == pytest.approx([0.537424, 0.371456, 0.091121], abs=1e-4)


def test_stacking_shares_between_twins_and_drops_a_hopeless_model():
    densities = np.random.default_rng(0).normal(size=30)
    assert list(stacking_weights(np.array([densities, densities, densities - 1e4]))) == [
        0.5,
        0.5,
        0,
    ]


@pytest.mark.parametrize("seed", range(20))
def test_no_model_could_improve_a_stack(seed):
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(rng.integers(1, 12), rng.integers(1, 80))) * 10 ** rng.uniform(-6, 2)
    weights, densities = stacking_weights(logs), np.exp(logs - logs.max(axis=0))
    assert weights.sum() == pytest.approx(1, abs=1e-5)
    assert (densities / (weights @ densities)).mean(axis=1).max() < 1 + 1e-3
