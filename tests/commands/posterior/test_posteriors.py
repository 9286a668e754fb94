import re

import numpy as np
import pytest
from pytest import approx
from scipy import stats

FIVE_OF_SIX = "posterior beta --successes 5 --trials 6"


def test_the_textbook_beta_update(cli):
    result = cli.json(f"{FIVE_OF_SIX} --prior 'beta(3,5)' --below .5 --above .7 --rope .4,.6")
    peer = stats.beta(8, 6)
    assert result["posterior"] == "beta(8,6)"
    assert [result["lower"], result["upper"]] == approx(peer.interval(0.95))
    assert [result["mode"], result["mle"]] == approx([7 / 12, 5 / 6])
    tails = [peer.cdf(0.5), peer.sf(0.7), peer.cdf(0.6) - peer.cdf(0.4)]
    assert [result[key] for key in ("p_below", "p_above", "p_rope")] == approx(tails)
    assert result["notes"] == []


def test_the_predictive_is_beta_binomial(cli):
    result = cli.json(f"{FIVE_OF_SIX} --predict 10")
    assert result.column("predictive", "probability") == approx(
        stats.betabinom(10, 6, 2).pmf(range(11))
    )


def test_a_column_of_outcomes(cli):
    result = cli.json("posterior beta --positive won -", "result\nwon\nlost\nwon\nNA\n")
    assert (result["posterior"], result["positive"]) == ("beta(3,2)", "won")
    assert len(result["notes"]) == 1


def test_no_data_leave_the_prior(cli):
    result = cli.json("posterior beta --successes 0 --trials 0 --prior beta:2,3")
    assert (result["posterior"], result["mle"]) == ("beta(2,3)", None)
    assert result["log_evidence"] == approx(0, abs=1e-14)


@pytest.mark.parametrize(
    ("command", "prior", "first", "second"),
    [
        ("beta", "0.5*beta(20,20)+0.5*beta(30,10)", "y\n1\n0\n1\n", "1\n1\n"),
        ("gamma", "jeffreys", "y\n3\n0\n", "5\n"),
        ("gamma --durations", "1/3*gamma(2,1)+2/3*gamma(9,2)", "y\n0.5\n2\n", "1.25\n"),
        ("normal", "jeffreys", "y\n1\n4\n2\n", "7\n3\n"),
        ("normal", "0.5*nig(0,1,2,2)+0.5*nig(5,2,3,1)", "y\n1\n4\n2\n", "7\n"),
        ("normal --sigma 2", "0.5*normal(0,1)+0.5*normal(5,2)", "y\n1\n4\n", "7\n"),
    ],
)
def test_a_stored_posterior_continues_where_it_stopped(cli, command, prior, first, second):
    cli(f"posterior {command} --prior '{prior}' - -o day1.json", first)
    stepwise = cli.json(f"posterior {command} --prior @day1.json -", f"y\n{second}")
    at_once = cli.json(f"posterior {command} --prior '{prior}' -", first + second)
    for key in ("mean", "sd", "lower", "upper"):
        assert stepwise[key] == approx(at_once[key], 1e-11)


def test_jeffreys_for_counts_and_for_durations(cli):
    assert cli.json("posterior gamma -", "y\n3\n1\n")["posterior"] == "gamma(4.5,2)"
    result = cli.json("posterior gamma --durations -", "y\n3\n1\n")
    assert result["posterior"] == "gamma(2,4)"
    assert "log_evidence" not in result


def test_the_gamma_predictive_is_negative_binomial(cli):
    result = cli.json("posterior gamma --events 20 --exposure 4 --prior gamma:2,1 --predict 3")
    chances = result.column("predictive", "probability")
    assert chances == approx(stats.nbinom(22, 5 / 8).pmf(result.column("predictive", "events")))
    assert sum(chances) == approx(1, abs=1e-11)


@pytest.mark.parametrize(
    ("spread", "peer"),
    [
        ("--sd 2", stats.t(29, 10, 2 * (31 / 30) ** 0.5)),
        ("--sigma 2", stats.norm(10, 2 * (31 / 30) ** 0.5)),
    ],
)
def test_the_interval_for_a_new_measurement(cli, spread, peer):
    result = cli.json(f"posterior normal --mean 10 --n 30 {spread}")
    assert (result["predictive_lower"], result["predictive_upper"]) == approx(peer.interval(0.95))


def test_shares_under_a_mixture(cli):
    prior = "0.5*dirichlet(10,1,1)+0.5*dirichlet(1,1,1)"
    result = cli.json(f"posterior dirichlet --counts a=6,b=1,c=0 --prior '{prior}' --interval hdi")
    odds = stats.dirichlet_multinomial([[10, 1, 1], [1, 1, 1]], 7).pmf([6, 1, 0])
    weight = odds[0] / odds.sum()
    assert result.row("components", 1)["weight"] == approx(weight)
    assert result.row("categories", "a")["mean"] == approx(weight * 16 / 19 + (1 - weight) * 0.7)


def test_every_group_has_every_category(cli):
    result = cli.json("posterior dirichlet --column k --by g", "g,k\nx,a\nx,b\ny,b\n")
    assert result.column("results", "posterior") == ["dirichlet(2,2)", "dirichlet(1,2)"]


def test_the_grid_agrees_with_a_conjugate_answer(cli):
    data = "--mean -1.5 --n 30 --sigma 3 --prior 'normal(1,2)' --above -1"
    exact, grid = (
        cli.json(f"posterior normal {data}"),
        cli.json(f"posterior grid --family normal {data}"),
    )
    assert grid["posterior"] is None
    for key in ("mean", "sd", "median", "mode", "lower", "upper", "p_above", "log_evidence"):
        assert grid[key] == approx(exact[key], 1e-7)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("beta --successes 115 --trials 200 --prior beta:2,200", "at odds"),
        ("normal --mean 50 --n 9 --sigma 3 --prior normal:0,5", "at odds"),
        ("beta --successes 6 --trials 10 --prior beta:500,500", "outweighs"),
        ("gamma --events 9 --exposure 2 --prior gamma:0.001,0.001", "not as vague"),
        ("beta --successes 0 --trials 20", "mode"),
    ],
)
def test_classic_mistakes_get_one_note(cli, line, words):
    [note] = cli.json(f"posterior {line}")["notes"]
    assert words in note


@pytest.mark.parametrize(
    "line",
    [
        "beta --successes 3 --trials 1e9",
        "beta --successes 50 --trials 100 --prior jeffreys",
        "beta --successes 20 --trials 30 --prior '0.5*beta(20,20)+0.5*beta(30,10)'",
        "gamma --events 20 --exposure 12.5 --prior gamma:2,1",
        "normal --mean 10 --sd 2 --n 30 --prior nig:8,2,3,4",
    ],
)
def test_ordinary_input_gets_none(cli, line):
    assert cli.json(f"posterior {line}")["notes"] == []


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("beta --successes 7 --trials 6", 2, "--trials"),
        ("beta --successes 7", 2, "--trials is missing"),
        ("beta --successes 1 --trials 6 --prior normal:0,1", 2, "posterior grid"),
        ("normal --mean 1 --n 5", 2, "--sd"),
        ("normal --mean 1 --n 5 --sd 0", 3, "improper"),
        ("normal --mean 1 --n 5 --sd 1 --prior normal:0,1", 2, "--sigma"),
        ("gamma --events 1 --exposure 0", 2, "--exposure"),
        ("dirichlet --counts 1,2 --prior dirichlet:1,1,1", 2, "3 categories"),
        ("grid --family binomial --successes 1 --trials 2 --prior uniform:2,3", 2, "no mass"),
        ("grid --family poisson --successes 1 --prior uniform", 2, "--successes"),
    ],
)
def test_impossible_input_names_its_cause(cli, line, code, words):
    assert words in cli.error(f"posterior {line}", code=code)


def test_fractional_counts_point_to_durations(cli):
    assert "--durations" in cli.error("posterior gamma -", "y\n1\n2.5\n")


@pytest.mark.parametrize(
    ("data", "posterior"),
    [
        ("--counts no=1,yes=3", "dirichlet(94,12)"),
        ("--counts 3,1", "dirichlet(94,12)"),
        ("--column v -", "dirichlet(93,11)"),
    ],
)
def test_stored_shares_are_matched_by_name(cli, data, posterior):
    cli("posterior dirichlet --counts yes=90,no=10 -o before.json")
    result = cli.json(f"posterior dirichlet --prior @before.json {data}", "v,n\nyes,1\nyes,2\n")
    assert result["posterior"] == posterior
    assert result.column("categories", "category") == ["yes", "no"]


def test_stored_shares_in_a_bayes_factor_and_under_other_names(cli):
    cli("posterior dirichlet --counts b=10,a=1,c=5 -o before.json")
    factor = "bayes-factor counts --counts a=1,b=10,c=5 --get bf10 --prior"
    assert cli(f"{factor} @before.json").out == cli(f"{factor} dirichlet:2,11,6").out != ""
    refusal = cli("posterior dirichlet --counts a=1,b=1,d=1 --prior @before.json")
    assert (refusal.code, "no category 'd'" in refusal.err) == (2, True)


def test_a_stored_prior_for_the_opposite_outcome_gets_a_note(cli):
    rows = "state\nsick\nwell\n"
    cli("posterior beta --positive sick -o before.json -", rows)
    for positive, notes in (("well", 1), ("Sick", 0)):
        result = cli.json(f"posterior beta --positive {positive} --prior @before.json -", rows)
        assert sum("opposite" in note for note in result["notes"]) == notes


def test_two_equal_peaks_are_not_called_skewed(cli):
    assert "skewed" not in cli("credible-interval '0.5*uniform(0,1)+0.5*uniform(3,4)'").err


@pytest.mark.parametrize("interval", ["eti", "hdi"])
def test_a_prediction_is_shown_where_its_probability_lies(cli, interval):
    line = "posterior gamma --events 130 --exposure 2 --prior 'gamma(1,1e-9)' --predict 1"
    result, future = cli.json(f"{line} --interval {interval}"), stats.nbinom(131, 2 / 3)
    lower, upper = result["predictive_lower"], result["predictive_upper"]
    assert result["predictive_mean"] == approx(future.mean())
    if interval == "eti":
        assert (lower, upper) == future.interval(0.95)
    else:
        starts = np.arange(100)
        assert future.cdf(upper) - future.cdf(lower - 1) >= 0.95
        assert (future.cdf(starts + upper - lower - 1) - future.cdf(starts - 1)).max() < 0.95
    shown = re.findall(r"^ (\d+) to (\d+) +(\S+)$", cli(line).out, re.MULTILINE)
    first, last, probability = np.array(shown, float).T
    assert (len(shown) > 12, probability.sum()) == (True, approx(1, abs=1e-3))
    assert probability == approx(future.cdf(last) - future.cdf(first - 1), 1e-3)


def test_a_gate_on_each_row_names_the_label_and_knows_the_range(cli):
    line, rows = (
        "posterior beta --successes k --trials n --each --check",
        "test,k,n\na,0,99\nb,9,99",
    )
    assert "for row 2, test b" in cli(f"{line} 'mean < 5%'", rows).err
    assert "For 5%, write 0.05" in cli.error(f"{line} 'mean < 5'", rows)


def test_a_grid_with_unknown_sigma_has_student_s_likelihood(cli):
    line, likelihood = "posterior grid --family normal --mean 1 --sd 2 --n 9", stats.t(8, 1, 2 / 3)
    flat = cli.json(f"{line} --prior uniform")
    assert [flat["lower"], flat["upper"]] == approx(likelihood.interval(0.95))
    result, prior = cli.json(f"{line} --prior normal:0,1"), stats.norm.pdf
    mean = likelihood.expect(lambda x: x * prior(x)) / likelihood.expect(prior)
    assert result["mean"] == approx(mean)
    assert "log_evidence" not in result
