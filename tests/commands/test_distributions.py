import numpy as np
import pytest
from pytest import approx
from scipy import stats


def test_an_hdi_in_pieces(cli):
    result = cli.json("credible-interval '0.5*normal(-5,1)+0.5*normal(6,1)' --interval hdi")
    assert result.column("intervals", "mass") == approx([0.475, 0.475])
    assert (result["lower"], result["upper"]) == approx((-6.959964, 7.959964))


def test_moments_that_do_not_exist_are_null(cli):
    result = cli.json("credible-interval t:1,3,1")
    assert (result["mean"], result["sd"], result["median"]) == (None, None, 3)


def test_draws_from_a_file_that_is_not_a_distribution(cli, tmp_path):
    values = np.random.default_rng(0).gamma(3, size=999)
    np.savetxt(tmp_path / "draws.txt", values)
    result = cli.json("credible-interval draws.txt --level 0.9")
    assert [result["lower"], result["upper"]] == approx(np.quantile(values, [0.05, 0.95]))


@pytest.mark.parametrize(
    ("family", "lower", "upper"),
    [
        *(
            (family, 0.1, 0.3)
            for family in ("beta", "normal", "gamma", "lognormal", "t", "uniform")
        ),
        ("beta", 1e-9, 2e-9),
        ("beta", 0.001, 0.999),
        ("beta", 0.49999, 0.50001),
        ("gamma", 1e-6, 1e6),
        ("gamma", 1000, 1001),
    ],
)
def test_an_elicited_prior_has_the_stated_interval(cli, family, lower, upper):
    prior = cli(f"elicit {family} --between {lower},{upper} --level 0.9 --get distribution").out
    result = cli.json(f"credible-interval '{prior.strip()}' --below {lower} --above {upper}")
    assert (result["p_below"], result["p_above"]) == approx((0.05, 0.05), 1e-8)


@pytest.mark.parametrize("family", ["beta", "normal", "gamma", "lognormal", "t", "uniform"])
def test_an_elicited_prior_has_the_stated_moments(cli, family):
    result = cli.json(f"elicit {family} --mean 0.3 --sd 0.1")
    assert (result["mean"], result["sd"]) == approx((0.3, 0.1), 1e-12)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("elicit beta --between 10,30", "below 1"),
        ("elicit beta --mean 0.5 --sd 0.6", "sd below 0.5"),
        ("elicit normal --between 3,1", "lower first"),
        ("credible-interval dirichlet:1,2", "several shares"),
        ("credible-interval", "DIST is missing"),
        ("sample beta:1,1 --draws 1e9", "at most 100,000,000"),
    ],
)
def test_refusals(cli, line, words):
    assert words in cli.error(line)


def test_samples_follow_a_mixture_and_repeat_by_seed(cli):
    line = "sample '0.3*normal(0,1)+0.7*normal(4,1)' --draws 4000"
    header, *values = cli(line).out.split()
    cdf = lambda x: 0.3 * stats.norm.cdf(x) + 0.7 * stats.norm.cdf(x - 4)  # noqa: E731
    assert (header, len(values)) == ("value", 4000)
    assert stats.kstest(np.array(values, float), cdf).pvalue > 0.01
    assert cli(line).out == cli(line).out != cli(f"{line} --seed 2").out
