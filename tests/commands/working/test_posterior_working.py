import zlib

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats


def assert_drawn(shown, label, distribution):
    """The curve is this density, up to where the picture cuts it off."""
    series, top = shown.series(label), shown.figures[0].y_range[1]
    assert series.y == approx(np.minimum(distribution.pdf(series.x), 2 * top), 1e-6)


def assert_shaded(shown, distribution, level=0.95):
    [band] = shown.figures[0].bands
    assert (band.x[0], band.x[-1]) == approx(distribution.interval(level))
    assert (band.lower, band.upper) == (approx(0), approx(distribution.pdf(band.x)))


def test_a_proportion(show):
    shown = show("posterior beta --successes 5 --trials 6 --prior beta:3,5")
    prior, posterior = stats.beta(3, 5), stats.beta(8, 6)
    assert_drawn(shown, "posterior", posterior)
    assert_drawn(shown, "prior", prior)
    assert_drawn(shown, "likelihood (scaled)", stats.beta(6, 2))
    assert_shaded(shown, posterior)
    shown.says("Likelihood", 5, 6, 6, 5, 5, 1, 1)
    shown.says("Prior", 3, 5, prior.mean(), prior.std())
    shown.says("Posterior", 5, 1, 8, 6)
    shown.says("Estimates", posterior.mean(), posterior.median(), 5 / 6)
    shown.says("Evidence", stats.betabinom.pmf(5, 6, 3, 5))
    shown.says("Interval", 0.95, 0.025, *posterior.interval(0.95))
    shown.says("With", 0.95, *posterior.interval(0.95))


def test_a_mixture_says_how_its_weights_move(show):
    shown = show("posterior beta --successes 7 --trials 9 --prior 0.3*beta:2,8+0.7*beta:8,2")
    joint = [0.3, 0.7] * stats.betabinom.pmf(7, 9, [2, 8], [8, 2])
    shown.says("Posterior", 0.3, 0.7, *joint / joint.sum())


def test_a_rate(show):
    shown = show("posterior gamma --events 20 --exposure 12.5 --prior gamma:2,1 --level 0.8")
    posterior = stats.gamma(22, scale=1 / 13.5)
    assert_drawn(shown, "posterior", posterior)
    assert_drawn(shown, "likelihood (scaled)", stats.gamma(21, scale=1 / 12.5))
    assert_shaded(shown, posterior, 0.8)
    shown.says("Likelihood", 20, 12.5, 12.5, 20, -12.5, 20)
    shown.says("Posterior", 20, 12.5, 22, 13.5)
    shown.says("Evidence", stats.nbinom.pmf(20, 2, 1 / 13.5))


def test_a_mean_with_known_spread(show):
    shown = show("posterior normal --mean -1.5 --n 9 --sigma 3 --prior normal:1,2")
    assert_drawn(shown, "posterior", stats.norm(-1, 0.8**0.5))
    assert_drawn(shown, "likelihood (scaled)", stats.norm(-1.5, 1))
    shown.says("Likelihood", 9, -1.5, 3, 9, 1)
    shown.says("Posterior", 1, -1, 0.8**0.5)


def test_a_mean_with_unknown_spread(show):
    shown = show("posterior normal --mean 10 --sd 2 --n 16")
    assert_drawn(shown, "posterior", stats.t(15, 10, 0.5))
    shown.says("Likelihood", 16, 10, 60)
    shown.says("Posterior", 15, 10, 0.5)


def test_any_prior(show):
    shown = show("posterior grid --family binomial --successes 8 --trials 10 --prior normal:.5,.1")

    def joint(p):
        return stats.norm.pdf(p, 0.5, 0.1) * stats.binom.pmf(8, 10, p)

    evidence, curve = integrate.quad(joint, 0, 1)[0], shown.series("posterior")
    assert curve.y == approx(joint(curve.x) / evidence, 1e-6)
    shown.says("Evidence", evidence)
    shown.says("Posterior", 0, 1)


def test_shares(show):
    shown = show("posterior dirichlet --counts a=3,b=20,c=0")
    shares, [forest] = stats.beta([4, 21, 1], [22, 5, 25]), shown.figures
    lower, upper = shares.interval(0.95)
    assert forest.labels == ["a", "b", "c"]
    drawn = np.array([forest.estimates, forest.lower, forest.upper, forest.raw])
    assert drawn == approx(np.array([shares.mean(), lower, upper, [3 / 23, 20 / 23, 0]]))
    shown.says("Estimates: each share alone is a beta. b", 21 / 26, 0.95, lower[1], upper[1])
    shown.says("Evidence", 1 / 300)
    shown.says("The highest estimate is for b:", 0.95, lower[1], upper[1])
    assert "for a and b:" in show("posterior dirichlet --counts a=5,b=5,c=1").sentence


@pytest.mark.parametrize(
    ("line", "quantity"),
    [
        ("posterior beta --successes 7 --trials 12", "proportion"),
        ("credible-interval beta:8,6", "value"),
    ],
)
def test_the_sentence_answers_the_question_first(show, line, quantity):
    beta, start = stats.beta(8, 6), f"The probability that the {quantity} is"
    rest = (0.95, *beta.interval(0.95))
    show(f"{line} --above 0.5").says(f"{start} above", 0.5, beta.sf(0.5), *rest)
    show(f"{line} --below 0.5").says(f"{start} below", 0.5, beta.cdf(0.5), *rest)
    inside = beta.cdf(0.6) - beta.cdf(0.4)
    show(f"{line} --rope 0.4,0.6").says(f"{start} between", 0.4, 0.6, inside, *rest)
    assert "is over 99.99%." in show(f"{line} --above 1e-9").sentence
    assert "is under 0.01%." in show(f"{line} --below 1e-9").sentence


def test_draws_answer_with_their_share(show):
    shown = show("credible-interval --column y --above 4", "y\n1\n2\n3\n10\n")
    assert shown.sentence.startswith("25% of the draws are above 4.")


def test_other_priors_are_the_ones_named(cli):
    result = cli.json("posterior beta --successes 5 --trials 6 --prior beta:4,12 --robustness")
    priors = {"narrower": (16, 48), "wider": (1, 3), "uniform": (1, 1), "jeffreys": (0.5, 0.5)}
    for name, (a, b) in priors.items():
        row, posterior = result.row("robustness", name), stats.beta(a + 5, b + 1)
        assert row["prior"] == f"beta({a},{b})"
        assert [row["mean"], row["lower"]] == approx([posterior.mean(), posterior.ppf(0.025)])
    shares = cli.json("posterior dirichlet --counts 1,5 --robustness")
    assert shares.row("robustness", "narrower")["largest_share"] == approx(9 / 14)
    assert shares.row("robustness", "wider")["largest_change"] == approx(5.25 / 6.5 - 6 / 8)


def test_a_typed_distribution(show):
    shown, gamma = show("credible-interval gamma:3,2 --level 0.9"), stats.gamma(3, scale=0.5)
    assert_drawn(shown, "density", gamma)
    assert_shaded(shown, gamma, 0.9)
    shown.says("Centre", 1.5, gamma.median(), 1, gamma.std())
    shown.says("Interval", 0.9, 0.05, *gamma.interval(0.9))


def test_an_elicited_prior(show):
    shown, sd = show("elicit normal --between 2,10 --level 0.9"), 4 / stats.norm.ppf(0.95)
    assert_drawn(shown, "density", stats.norm(6, sd))
    shown.says("Two conditions", 0.05, 2, 0.05, 10, 6, sd)
    shown.says("This prior", 0.05, 2, 0.05, 10)


def test_a_sample(show):
    shown, gamma = show("sample gamma:3,2 --draws 40000"), stats.gamma(3, scale=0.5)
    assert_drawn(shown, "gamma(3,2)", gamma)
    smoothed = shown.series("draws, smoothed")
    assert smoothed.y == approx(gamma.pdf(smoothed.x), abs=0.07)
    shown.says("Distribution", 3, 2, 1.5, gamma.std())
    shown.says("Generator", zlib.crc32(b"gamma(3,2)"))
    shown.says("Precision: the average of 40,000", gamma.std() / 200)
