import numpy as np
import pytest
from pytest import approx
from scipy import stats

UNEVEN = "k,n\n1,50\n40,60\n3,50\n45,70\n"
EVEN = "k,n\n20,50\n22,60\n17,50\n30,70\n"


def columns(text):
    return np.loadtxt(text.splitlines(), delimiter=",", skiprows=1).T


def binomial(k, n):
    return stats.chi2_contingency([k, n - k]).statistic / 3


def poisson(k, n):
    return stats.chisquare(k, n * k.sum() / n.sum()).statistic / 3


CALLS = [
    ("posterior beta --successes k --trials n", binomial, "beta-binomial"),
    (
        "posterior grid --family binomial --prior beta:2,2 --successes k --trials n",
        binomial,
        "beta-binomial",
    ),
    ("frequentist proportion --successes k --trials n", binomial, "beta-binomial"),
    ("bayes-factor coin --heads k --flips n", binomial, "beta-binomial"),
    ("bayes-factor coin --successes k --trials n", binomial, "beta-binomial"),
    ("posterior gamma --events k --exposure n", poisson, "negative-binomial"),
    ("posterior gamma --column k", lambda k, n: poisson(k, n**0), "negative-binomial"),
    ("posterior gamma --events k --exposure 2", lambda k, n: poisson(k, n**0), "negative-binomial"),
    ("confusion --tp k --fn n --tn 9 --fp 0", lambda k, n: binomial(k, k + n), "--each"),
    (
        "diagnostic-test --prevalence 1% --tn k --fp n --tp 9 --fn 0",
        lambda k, n: binomial(k, k + n),
        "--each",
    ),
]


@pytest.mark.parametrize(("line", "pearson", "remedy"), CALLS)
def test_rows_that_disagree_get_a_note_and_a_doubt(cli, line, pearson, remedy):
    uneven, even = cli.json(line, UNEVEN), cli.json(line, EVEN)
    assert uneven["dispersion"] == approx(pearson(*columns(UNEVEN)))
    assert even["dispersion"] == approx(pearson(*columns(EVEN)))
    assert "overdispersed" in uneven["notes"][-1]
    assert remedy in uneven.row("doubts", "dispersion")["remedy"]
    assert (uneven["trusted"], even["trusted"]) == (False, True)
    assert not any("overdispersed" in note for note in even["notes"])


def test_they_stop_a_gate_until_that_is_accepted(cli):
    line = "posterior gamma --column k --check 'mean > 1'"
    assert [cli(f"{line} {more}", UNEVEN).code for more in ("", "--accept dispersion")] == [3, 0]


def test_other_priors_do_not_vouch_for_such_rows(cli):
    line = "posterior beta --successes k --trials n --robustness"
    assert (cli.json(line, UNEVEN)["robust"], cli.json(line, EVEN)["robust"]) == (False, True)


@pytest.mark.parametrize(
    "line",
    [
        "posterior beta --successes 3 --trials 9",
        "posterior gamma --column k --durations",
        "posterior gamma --events k --exposure n --durations",
    ],
)
def test_other_data_have_no_dispersion(cli, line):
    assert "dispersion" not in cli.json(line, UNEVEN)


def test_single_trials_leave_it_undefined(cli):
    assert cli.json("posterior beta --successes k --trials 1", "k\n0\n1\n1\n")["dispersion"] is None


@pytest.mark.parametrize("command", ["normal", "grid --family normal --prior t:3,0,9"])
@pytest.mark.parametrize(("tail", "doubted"), [(0.0005, True), (0.002, False)])
def test_measurements_that_vary_more_than_a_known_sigma(cli, command, tail, doubted):
    sd = 2 * (stats.chi2.isf(tail, 29) / 29) ** 0.5
    result = cli.json(f"posterior {command} --mean 1 --n 30 --sd {sd} --sigma 2")
    assert ("No conclusion" in result["summary"]) == doubted
