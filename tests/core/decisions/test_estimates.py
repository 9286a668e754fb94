import math

import numpy as np
import pytest
from scipy import integrate, stats

from bayescli.core.decisions.estimates import LinearLoss, SquaredLoss, ZeroOneLoss
from bayescli.core.distributions import Beta, Gamma, LogNormal, Mixture, Normal, StudentT, Uniform
from bayescli.errors import NoAnswerError

TWO_PEAKS = Mixture([0.4, 0.6], [Normal(0, 0.1), Normal(5, 1)])
BELIEFS = {
    "beta": (Beta(20, 6), [(1, stats.beta(20, 6))]),
    "edge": (Beta(1, 3), [(1, stats.beta(1, 3))]),
    "gamma": (Gamma(3, 2), [(1, stats.gamma(3, scale=0.5))]),
    "t": (StudentT(3, 1, 2), [(1, stats.t(3, 1, 2))]),
    "lognormal": (LogNormal(1, 0.8), [(1, stats.lognorm(0.8, scale=math.e))]),
    "peaks": (TWO_PEAKS, [(0.4, stats.norm(0, 0.1)), (0.6, stats.norm(5, 1))]),
    "mixed": (
        Mixture([0.7, 0.3], [Uniform(-1, 2), Beta(2, 5)]),
        [(0.7, stats.uniform(-1, 3)), (0.3, stats.beta(2, 5))],
    ),
}


def area(f, start, end):
    return integrate.quad(f, start, end, epsabs=1e-12)[0] if start < end else 0


@pytest.mark.parametrize("name", BELIEFS)
def test_linear_loss_against_quadrature(name):
    belief, parts = BELIEFS[name]
    best = LinearLoss(3, 1).best(belief)
    assert sum(w * part.cdf(best.value) for w, part in parts) == pytest.approx(0.75, rel=1e-10)
    x, expected = best.value, 0
    for weight, part in parts:
        lower, upper = part.support()
        over = area(part.cdf, lower, min(x, upper)) + max(x - upper, 0)
        expected += weight * (over + 3 * area(part.sf, x, upper))
    assert (best.expected_loss, best.tied) == (pytest.approx(expected, rel=1e-8), False)


@pytest.mark.parametrize("tolerance", [0.01, 0.3, 2])
@pytest.mark.parametrize("name", BELIEFS)
def test_no_window_on_a_grid_holds_more(name, tolerance):
    belief, parts = BELIEFS[name]

    def missed(x):
        return sum(w * (part.cdf(x - tolerance) + part.sf(x + tolerance)) for w, part in parts)

    best = ZeroOneLoss(tolerance).best(belief)
    assert best.expected_loss == pytest.approx(missed(best.value), abs=1e-12)
    assert best.expected_loss <= missed(np.linspace(-3, 8, 20_001)).min() + 1e-12


def test_closed_forms():
    squared = SquaredLoss().best(TWO_PEAKS)
    assert (squared.value, squared.expected_loss) == pytest.approx((3, 0.004 + 0.6 + 0.24 * 25))
    assert LinearLoss().best(Normal(1e9, 2)).expected_loss == pytest.approx(
        2 * math.sqrt(2 / math.pi)
    )
    assert LinearLoss().best(Gamma(1e-3, 1)).expected_loss == pytest.approx(1e-3)
    assert LinearLoss(1e12, 1).best(Gamma(1, 1)).expected_loss == pytest.approx(
        math.log1p(1e12), rel=1e-10
    )
    assert ZeroOneLoss().best(Beta(20, 6)).value == pytest.approx(19 / 24)
    assert ZeroOneLoss(1e-13).best(Beta(20, 6)).value == pytest.approx(19 / 24)
    assert ZeroOneLoss(0.1).best(Gamma(3, 2)).value == pytest.approx(
        0.1 / math.tanh(0.1), rel=1e-10
    )
    assert ZeroOneLoss(0.1).best(Beta(1, 1e-3)).expected_loss == pytest.approx(1 - 0.2**1e-3)


def test_a_wider_tolerance_moves_to_the_heavier_peak():
    assert ZeroOneLoss().best(TWO_PEAKS).value == pytest.approx(0, abs=1e-6)
    assert ZeroOneLoss(2).best(TWO_PEAKS).value == pytest.approx(5)


@pytest.mark.parametrize(
    ("loss", "belief", "tied"),
    [
        (ZeroOneLoss(), Uniform(0, 1), True),
        (ZeroOneLoss(0.1), Uniform(0, 1), True),
        (ZeroOneLoss(), Beta(0.5, 0.5), True),
        (ZeroOneLoss(0.1), Mixture([0.5, 0.5], [Normal(0, 1), Normal(9, 1)]), True),
        (LinearLoss(), Mixture([0.5, 0.5], [Uniform(0, 1), Uniform(2, 3)]), True),
        (ZeroOneLoss(0.1), Normal(0, 1), False),
        (ZeroOneLoss(100), Normal(0, 1), False),
        (ZeroOneLoss(), TWO_PEAKS, False),
        (LinearLoss(), Beta(0.5, 0.5), False),
    ],
)
def test_ties_are_reported(loss, belief, tied):
    assert loss.best(belief).tied == tied


@pytest.mark.parametrize(
    ("loss", "belief"),
    [
        (SquaredLoss(), StudentT(2)),
        (LinearLoss(), StudentT(1)),
        (LinearLoss(), Mixture([0.99, 0.01], [Normal(0, 1), StudentT(1)])),
    ],
)
def test_heavy_tails_have_no_finite_loss(loss, belief):
    with pytest.raises(NoAnswerError, match="finite expected loss"):
        loss.best(belief)
    assert ZeroOneLoss(1).best(belief).value == 0
