"""Plans against enumeration, simulation and the textbook sample size."""

import numpy as np
import pytest
from scipy import stats

from bayescli.core.comparison import Comparison, Trial
from bayescli.core.comparison.planning import exceeds
from bayescli.core.distributions import Beta
from bayescli.errors import InputError


def second_is_best(a, b, c, d):
    """For whole shapes this is a hypergeometric tail (Altham's identity)."""
    return stats.hypergeom.cdf(c - 1, a + b + c + d - 2, a + c - 1, c + d - 1)


def enumerated(shapes, more, rates=None):
    a, b, c, d = shapes
    k = np.arange(more + 1)
    best = second_is_best(a + k[:, None], b + more - k[:, None], c + k, d + more - k)
    if rates:
        return (
            stats.binom.pmf(k, more, rates[0])
            @ (best > 0.95 - 1e-12)
            @ stats.binom.pmf(k, more, rates[1])
        )
    decisive = np.maximum(best, 1 - best) > 0.95 - 1e-12
    return stats.betabinom.pmf(k, more, a, b) @ decisive @ stats.betabinom.pmf(k, more, c, d)


@pytest.mark.parametrize("shapes", [(1, 1, 1, 1), (4, 8, 6, 6), (1, 200, 3, 180), (50, 2, 40, 1)])
@pytest.mark.parametrize("more", [2, 9, 60])
@pytest.mark.parametrize("rates", [None, (0.02, 0.3)])
def test_small_counts_match_enumeration(shapes, more, rates):
    trial = Trial(Beta(*shapes[:2]), Beta(*shapes[2:]), rates=rates)
    assert trial.p_decisive(more) == pytest.approx(enumerated(shapes, more, rates), abs=1e-10)


def test_the_plan_is_the_first_size_that_gets_there():
    first = next(n for n in range(99) if enumerated((2, 3, 3, 2), n, (0.3, 0.7)) >= 0.8)
    assert Trial(Beta(2, 3), Beta(3, 2), rates=(0.3, 0.7)).plan().additional_per_arm == first


@pytest.mark.parametrize("more", [20_000, 5_000_000])
def test_large_counts_match_simulation(more):
    rng, shapes = np.random.default_rng(1), np.array([[101.0, 901], [111, 891]])
    hits = rng.binomial(more, rng.beta(*shapes.T, (400_000, 2)))
    final = stats.beta(shapes[:, 0] + hits, shapes[:, 1] + more - hits)
    z = np.diff(final.mean())[:, 0] / np.sqrt(final.var().sum(axis=1))
    share = np.mean(np.abs(z) > stats.norm.isf(0.05))
    assert Trial(*(Beta(*arm) for arm in shapes)).p_decisive(more) == pytest.approx(
        share, abs=4 * np.sqrt(share * (1 - share) / len(z))
    )


def test_a_small_lift_needs_the_textbook_size():
    z = stats.norm.isf(0.05) + stats.norm.isf(0.2)
    textbook = z**2 * (0.1 * 0.9 + 0.101 * 0.899) / 0.001**2
    plan = Trial(Beta(1, 1), Beta(1, 1), rates=(0.1, 0.101)).plan()
    assert plan.additional_per_arm == pytest.approx(textbook, rel=1e-3)


def test_the_quick_test_agrees_with_the_full_integral():
    rng = np.random.default_rng(2)
    for _ in range(60):
        shapes = np.ceil(2 * np.exp(rng.uniform(-1, 4, 4))) / 2
        chance = Comparison([Beta(*shapes[:2]), Beta(*shapes[2:])]).ranking().p_best[0]
        assert exceeds(shapes[:, None], chance - 1e-7)
        assert not exceeds(shapes[:, None], chance + 1e-7)


def test_sharp_posteriors_and_low_thresholds_are_refused():
    with pytest.raises(InputError, match="shapes"):
        Trial(Beta(0.1, 5), Beta(1, 1))
    with pytest.raises(InputError, match="threshold"):
        Trial(Beta(1, 1), Beta(1, 1), 0.5)
