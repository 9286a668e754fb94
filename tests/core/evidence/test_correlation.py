import math

import numpy as np
import pytest
from scipy import integrate

from bayescli.core.evidence.correlation import Correlation, correlation_log_bf
from bayescli.errors import InputError, NoAnswerError
from tests import references


@pytest.mark.parametrize(("alternative", "side"), [("two-sided", 0), ("greater", 1), ("less", -1)])
@pytest.mark.parametrize("kappa", [1, 1e-3, 50])
@pytest.mark.parametrize(
    ("r", "n"),
    [(0, 3), (0.6, 20), (-0.9, 100), (0.9, 4), (0.3, 31), (2e-5, 10**10), (-1e-7, 10**15)],
)
def test_against_the_closed_form(r, n, kappa, alternative, side):
    got = correlation_log_bf(Correlation(r, n), kappa, alternative)
    assert got == pytest.approx(references.correlation_log_bf(r, n, kappa, side), abs=1e-8)


@pytest.mark.parametrize(("r", "n"), [(1 - 1e-15, 5), (-0.999999, 60), (1, 3)])
def test_nearly_on_a_line(r, n):
    assert correlation_log_bf(Correlation(r, n)) == pytest.approx(
        references.correlation_log_bf(r, n, 1, 0), abs=1e-8
    )


def test_figures_that_other_tools_miss():
    assert correlation_log_bf(Correlation(0.95, 1000)) / math.log(10) == pytest.approx(
        502.08, abs=5e-3
    )
    against = correlation_log_bf(Correlation(-0.9, 100), alternative="greater")
    assert math.exp(against) == pytest.approx(0.01125, abs=5e-6)


@pytest.mark.parametrize("r", [0.5, 1])
def test_a_huge_sample_that_points_the_other_way(r):
    """The likelihood falls as exp(-n r |rho|), whose integral is 1 / (n r)."""
    got = correlation_log_bf(Correlation(r, 10**15), alternative="less")
    assert got == pytest.approx(-math.log(1e15 * r), abs=1e-8)


def test_a_huge_sample_with_a_narrow_peak():
    assert correlation_log_bf(Correlation(0.5, 10**15)) == pytest.approx(
        -5e14 * math.log(0.75), rel=1e-12
    )


def test_the_likelihood_is_a_density_of_r():
    def density(r):
        return 0.75 * (1 - r * r) * np.exp(Correlation(r, 6).log_likelihood_ratio(0.7))

    assert integrate.quad(density, -1, 1)[0] == pytest.approx(1, rel=1e-9)


def test_batches_and_offsets_do_not_change_r():
    pairs = np.random.default_rng(2).integers(0, 50, (40, 2)).cumsum(axis=1) * [1.0, -1.0]
    expected = np.corrcoef(pairs.T)[0, 1]
    for pieces in (1, 7, 40):
        got = Correlation.of(np.array_split(pairs + 1e12, pieces))
        assert (got.r, got.n) == (pytest.approx(expected, rel=1e-13), 40)


def test_degenerate_data():
    x = np.arange(30) / 10
    line = Correlation.of([np.column_stack([x, 7 - 0.3 * x])])
    assert line.r == -1
    with pytest.raises(NoAnswerError, match="infinite"):
        correlation_log_bf(line)
    with pytest.raises(NoAnswerError, match="'y' is constant"):
        Correlation.of([np.column_stack([x, 0 * x + 0.1])])
    with pytest.raises(NoAnswerError, match="'x' is constant"):
        Correlation.of([np.column_stack([0 * x + 0.1, x])])
    with pytest.raises(InputError, match="at least 3"):
        Correlation.of([np.ones((2, 2))])
