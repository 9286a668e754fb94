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
        ("beta", 0.032, 0.286),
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


@pytest.mark.parametrize(
    ("lower", "upper", "level"),
    [(0.032, 0.286, 0.95), (0.46, 0.835, 0.5), (1e-30, 0.5, 0.99), (0.001, 0.999, 0.1)],
)
def test_an_elicited_beta_at_other_levels(cli, lower, upper, level):
    prior = cli.json(f"elicit beta --between {lower},{upper} --level {level}")["distribution"]
    a, b = map(float, prior.removeprefix("beta(").removesuffix(")").split(","))
    tails = stats.beta.cdf(lower, a, b), stats.beta.sf(upper, a, b)
    assert tails == approx([(1 - level) / 2] * 2, 1e-8)


@pytest.mark.parametrize("level", [1e-17, 1e-9, 2e-5])
@pytest.mark.parametrize(
    ("typed", "mode", "density"),
    [
        ("beta:8,3", 7 / 9, stats.beta.pdf(7 / 9, 8, 3)),
        ("beta:5,1", 1, 5),
        ("gamma:1,2", 0, 2),
        ("gamma:3,2", 1, stats.gamma.pdf(1, 3, scale=0.5)),
        ("0.3*normal:0,1+0.7*normal:90,1", 90, 0.7 * stats.norm.pdf(0)),
    ],
)
def test_a_tiny_hdi_is_at_the_mode(cli, typed, mode, density, level):
    result = cli.json(f"credible-interval {typed} --interval hdi --level {level}")
    assert result["lower"] <= result["mode"] <= result["upper"]
    assert result["mode"] == approx(mode, 1e-9)
    assert result["upper"] - result["lower"] == approx(level / density, 1e-3, 1e-13)


def test_a_tiny_hdi_of_f1_is_at_its_mode(cli):
    line = "confusion --tp 20 --fp 3 --fn 1 --tn 9 --interval hdi --level 1e-17"
    # The density of F1 is proportional to f^20 (1 - f)^5 / (2 - f)^27.
    f = np.linspace(0.5, 0.999, 100_000)
    mode = f[np.argmax(20 * np.log(f) + 5 * np.log(1 - f) - 27 * np.log(2 - f))]
    assert cli.json(line).row("metrics", "f1")["lower"] == approx(mode, 1e-4)


def test_two_distributions_are_sampled_independently(cli):
    first, second = (
        cli.json(f"sample beta:{shapes} --draws 4000") for shapes in ("101,901", "106,896")
    )
    assert abs(np.corrcoef([r.column("draws", "value") for r in (first, second)])[0, 1]) < 0.05
    assert cli.json(f"sample beta:101,901 --draws 4000 --seed {first['inputs']['seed']}") == first


def test_a_typed_seed_is_numpys(cli):
    draws = cli.json("sample beta:8,6 --draws 5 --seed 1").column("draws", "value")
    assert draws == np.random.default_rng(1).beta(8, 6, 5).tolist()


@pytest.mark.parametrize(
    "line",
    [
        "credible-interval lognormal:0,1e100 --plot",
        "sample lognormal:0,1e100 --plot",
        "decide estimate gamma:1e-30,1e9 --loss zero-one:7",
        "posterior gamma --events 100 --exposure 1e-170",
    ],
)
def test_extreme_distributions_give_no_warning(cli, line):
    assert cli(line).code == 0  # a RuntimeWarning would be an error here


def test_samples_follow_a_mixture_and_repeat_by_seed(cli):
    line = "sample '0.3*normal(0,1)+0.7*normal(4,1)' --draws 4000"
    header, *values = cli(line).out.split()
    cdf = lambda x: 0.3 * stats.norm.cdf(x) + 0.7 * stats.norm.cdf(x - 4)  # noqa: E731
    assert (header, len(values)) == ("value", 4000)
    assert stats.kstest(np.array(values, float), cdf).pvalue > 0.01
    assert cli(line).out == cli(line).out != cli(f"{line} --seed 2").out
