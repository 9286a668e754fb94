"""The posteriors of an effect size and of a correlation, against plain quadrature."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

from bayescli.core.evidence.correlation import Correlation, correlation_posterior
from bayescli.core.evidence.t_test import TStatistic, effect_size_posterior


def areas_below(density, start, end, posterior):
    def area(to):
        return integrate.quad(density, start, to, points=[0] if start < 0 < to else None)[0]

    return [area(point) / area(end) for point in (posterior.median, *posterior.interval(0.9))]


@pytest.mark.parametrize(
    ("t", "n", "n2", "scale"), [(2.2, 15, None, 0.707), (-3, 8, 30, 1), (2.5, 40, None, 0.01)]
)
def test_an_effect_size(t, n, n2, scale):
    df, size = (n + n2 - 2, n * n2 / (n + n2)) if n2 else (n - 1, n)

    def density(d):
        return stats.nct.pdf(t, df, d * size**0.5) / (scale**2 + d**2)

    posterior = effect_size_posterior(TStatistic(t, n, n2), scale)
    middle = t / size**0.5
    areas = areas_below(density, middle - 8 / size**0.5, middle + 8 / size**0.5, posterior)
    assert areas == approx([0.5, 0.05, 0.95], abs=1e-6)
    lower, upper = posterior.interval(0.9, "hdi")
    assert density(lower) == approx(density(upper), rel=0.005)
    mode, _ = posterior.interval(1e-17, "hdi")
    assert density(mode) > max(density(mode - 0.01), density(mode + 0.01))


@pytest.mark.parametrize(("r", "n", "kappa"), [(0.6, 20, 1), (-0.3, 5, 1 / 3), (0.95, 60, 2)])
def test_a_correlation(r, n, kappa):
    def density(rho):
        shape = (1 - rho**2) ** ((n - 1) / 2 + 1 / kappa - 1) * (1 - r * rho) ** (1.5 - n)
        return shape * special.hyp2f1(0.5, 0.5, n - 0.5, (1 + r * rho) / 2)

    posterior = correlation_posterior(Correlation(r, n), kappa)
    assert areas_below(density, -1, 1, posterior) == approx([0.5, 0.05, 0.95], abs=1e-6)


def test_many_data_give_the_classical_intervals():
    n = 10**8
    effect = effect_size_posterior(TStatistic(5000, n))
    assert effect.interval() == approx(stats.norm.interval(0.95, 0.5, (1.125 / n) ** 0.5), abs=1e-7)
    fisher = np.tanh(stats.norm.interval(0.95, np.arctanh(0.4), n**-0.5))
    assert correlation_posterior(Correlation(0.4, n)).interval() == approx(fisher, abs=1e-7)
