import numpy as np
import pytest
from pytest import approx
from scipy import stats

PROBLEM = "--probabilities sick=0.2,well=0.8 examples/losses.csv"


def test_a_loss_table(show, cli):
    shown = show(f"decide table {PROBLEM}")
    [bars] = shown.figures
    assert (bars.labels, bars.values) == (("treat", "wait"), approx([5.2, 8]))
    shown.says("Expected loss of treat", 0.2, 2, 0.8, 6, 5.2)
    shown.says("Expected loss of wait", 0.2, 40, 0.8, 0, 8)
    shown.says("Information", 0.4, 4.8)
    shown.says("Choose treat", 5.2, 4.8)
    narrower = cli.json(f"decide table {PROBLEM} --robustness").row("robustness", "narrower")
    assert (narrower["action"], narrower["expected_loss"]) == ("wait", approx(40 / 17))


def test_utilities_keep_their_sign(show):
    shown = show(f"decide table {PROBLEM} --utility")
    assert shown.figures[0].values == approx([5.2, 8])
    shown.says("Information", 12.8, 4.8)
    shown.says("Choose wait", 8, 4.8)


def test_decision_rules(show):
    shown = show(f"decide rules {PROBLEM} --likelihood-file examples/outcomes.csv")
    risks = (0.85 * 2 + 0.15 * 40, 0.1 * 6)
    risk, best, worse = (
        0.2 * risks[0] + 0.8 * risks[1],
        *map(shown.series, ("Bayes rule", "inadmissible")),
    )
    assert (*best.x, *best.y) == approx(risks)
    assert (*worse.x, *worse.y) == approx((0.85 * 40 + 0.15 * 2, 0.9 * 6))
    assert shown.figures[0].x_label == "risk if sick"
    assert shown.figures[1].values == approx([5.2, risk, 0.4])
    shown.says("Posterior: pos", 0.25, 0.68, 0.32, 0.68 * 2 + 0.32 * 6)
    shown.says("Posterior: neg", 0.75, 0.04, 0.96, 1.6)
    shown.says("Conclusion", risk, 5.2 - risk)
    shown.says("Choose treat after pos and wait after neg", 5.2 - risk)


@pytest.mark.parametrize(
    ("typed", "belief"),
    [("gamma:3,2", stats.gamma(3, scale=0.5)), ("weibull:2,3", stats.weibull_min(2, scale=3))],
)
def test_an_estimate(show, typed, belief):
    shown, best = show(f"decide estimate {typed} --loss linear:3,1"), belief.ppf(0.75)

    def loss(x):
        return 3 * belief.expect(lambda t: t - x, lb=x) + belief.expect(lambda t: x - t, ub=x)

    density, curve = shown.series("density"), shown.series("expected loss", 1)
    assert density.y == approx(belief.pdf(density.x))
    assert shown.series("estimate").x == approx([best, best])
    assert curve.y[50::150] == approx([loss(x) for x in curve.x[50::150]], 1e-6)
    point = shown.series("estimate", 1)
    assert (*point.x, *point.y) == approx((best, loss(best)), 1e-6)
    shown.says("Loss", 3, 1)
    shown.says("Rule", 1, 3, 0.75)
    shown.says("Conclusion", best, loss(best))


@pytest.mark.parametrize(("side", "tails"), [("two-sided", 2), ("less", 1)])
def test_a_t_test(show, side, tails):
    shown = show(f"frequentist mean --mean 2 --sd 2 --n 16 --null 3 --alternative {side}")
    t, curve = stats.t(15), shown.series("t")
    assert curve.y == approx(t.pdf(curve.x))
    assert shown.series("observed").x == [-2, -2]
    left, *right = shown.figures[0].bands
    assert [left.x[-1], *(band.x[0] for band in right)] == [-2, 2][:tails]
    shown.says("Standard error", 2, 16, 0.5)
    shown.says("Statistic", 2, 3, 0.5, -2, 15)
    shown.says("P-value", -2, tails * t.cdf(-2))
    margin = 0.5 * t.isf(0.05 / tails)
    shown.says("Interval", margin, 2)
    shown.says("If the mean", 3, tails * t.cdf(-2), 0.95, *[2 - margin, 2 + margin][-tails:])


def test_an_exact_test(show):
    shown = show("frequentist proportion --successes 10 --trials 20 --null 0.3")
    test, null = stats.binomtest(10, 20, 0.3), stats.binom(20, 0.3)
    counted, others = shown.series("in the p-value"), shown.series("less extreme")
    assert (counted.y, others.y) == (approx(null.pmf(counted.x)), approx(null.pmf(others.x)))
    assert others.y.sum() == approx(1 - test.pvalue)
    assert shown.series("observed").x == [10, 10]
    shown.says("Likelihood", 20, 0.3, 6)
    shown.says("P-value", 10, test.pvalue)
    shown.says("Interval", 10, 0.025, *test.proportion_ci())
    shown.says("If the proportion", 0.3, test.pvalue, 0.95, *test.proportion_ci())


def test_power(show):
    shown = show("frequentist power --null 100 --true 105 --sigma 15 --power 0.8")
    z = stats.norm.isf(0.025)

    def power(n):
        return stats.norm.sf(z - np.sqrt(n) / 3) + stats.norm.cdf(-z - np.sqrt(n) / 3)

    curve, point = shown.series("power"), shown.series("n = 71")
    assert curve.y == approx(power(curve.x))
    assert (*point.x, *point.y) == approx((71, power(71)))
    shown.says("Test", 0.05, -z, z)
    shown.says("Truth", 1 / 3, 71, 1, 1 / 3, 71, 71**0.5 / 3)
    shown.says("Power", -z, z, power(71), 2)
    shown.says("Conclusion", 70, power(70), 71, 0.8)
    shown.says("If the mean", 105, 71, 100, power(71))
