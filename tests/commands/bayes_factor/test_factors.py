import math

import numpy as np
import pytest
from scipy import stats

from bayescli.commands.bayes_factor import coin, correlation, t_test
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorCoin, BayesFactorCorrelation, BayesFactorTTest

COIN = "bayes-factor coin --heads 115 --flips 200"
X, Y = np.random.default_rng(1).normal([[1], [0]], 1, (2, 12)).round(3)
ROWS = "x,y,g\n" + "".join(
    f"{x},{y},{'ba'[i < 5]}\n" for i, (x, y) in enumerate(zip(X, Y, strict=True))
)
FASTA = ">a\nAAG-\n>b\naC--\n>c\nAGGN\n>d\nATT-\n"


def test_the_textbook_coin(cli):
    result = cli.json(f"{COIN} --prior-odds 3 --explain")
    assert result["evidence_null"] == pytest.approx(0.005956, abs=5e-7)
    assert result["evidence_alternative"] == pytest.approx(1 / 201)
    assert [result["bf01"], result["p_value"]] == pytest.approx([1.2, 0.04], rel=0.003)
    assert result["p_null"] == pytest.approx(1 / (1 + 3 * result["bf10"]))
    assert (result["interpretation"], result["notes"]) == ("weak evidence for the null", [])
    assert "115 heads and 85 tails" in result["explanation"][0]


def test_a_coin_in_its_other_forms(cli):
    typed = cli.json("bayes-factor coin --successes 2 --trials 3 --null 0.1")
    rows = cli.json("bayes-factor coin --column side --positive H --null 0.1", "side\nH\nT\nH\n")
    assert rows["bf10"] == typed["bf10"] == pytest.approx(0.25 / 0.027)


def test_a_factor_beyond_float_range(cli):
    line = "bayes-factor t-test --t 60 --n 500 --n2 500"
    assert "5.9e+328" in cli(f"{line} --digits 2").out
    assert cli.json(line)["bf10"] is None


@pytest.mark.parametrize(
    ("command", "flags", "rows"),
    [
        ("coin --null 0.3", ["heads", "flips"], [(0, 0), (3, 10), (6000, 10000)]),
        (
            "coin --alternative less --prior 0.5*beta:1,1+0.5*beta:9,3",
            ["successes", "trials"],
            [(3, 9), (900, 1000)],
        ),
        ("t-test", ["t", "n", "n2"], [(2.5, 10, 12), (-1, 40, 3)]),
        ("correlation", ["r", "n"], [(0.5, 10), (-0.1, 400)]),
    ],
)
def test_each_row_is_answered_as_if_typed(cli, command, flags, rows):
    table = "\n".join(",".join(map(str, row)) for row in [[f"my_{f}" for f in flags], *rows])
    named = " ".join(f"--{flag} my_{flag}" for flag in flags)
    results = cli.json(f"bayes-factor {command} {named} --each", table)["results"]
    for row, result in zip(rows, results, strict=True):
        typed = " ".join(f"--{flag} {value}" for flag, value in zip(flags, row, strict=True))
        alone = cli.json(f"bayes-factor {command} {typed}")
        assert result["interpretation"] == alone["interpretation"]
        assert result["bf10"] == pytest.approx(alone["bf10"])
        for key in ("log_bf10", "p_null", "p_value"):
            assert result[key] == pytest.approx(alone[key], rel=1e-12)


@pytest.mark.parametrize(
    ("options", "test", "sizes"),
    [
        ("--null 0.5", stats.ttest_1samp(X, 0.5, alternative="greater"), "--n 12"),
        ("--paired y", stats.ttest_rel(X, Y, alternative="greater"), "--n 12"),
        (
            "--group g --baseline a",
            stats.ttest_ind(X[5:], X[:5], alternative="greater"),
            "--n 7 --n2 5",
        ),
        (
            "--group g --baseline b --null 1",
            stats.ttest_ind(X[:5] - 1, X[5:], alternative="greater"),
            "--n 5 --n2 7",
        ),
    ],
)
def test_t_tests_from_rows(cli, options, test, sizes):
    rows = cli.json(f"bayes-factor t-test --column x {options} --alternative greater", ROWS)
    typed = cli.json(f"bayes-factor t-test --t {test.statistic} {sizes} --alternative greater")
    assert [rows["t"], rows["p_value"]] == pytest.approx([test.statistic, test.pvalue], rel=1e-10)
    assert rows["log_bf10"] == pytest.approx(typed["log_bf10"], rel=1e-9)


def test_correlation_from_rows(cli):
    result, expected = (
        cli.json("bayes-factor correlation --columns x,y", ROWS),
        stats.pearsonr(X, Y),
    )
    assert [result["r"], result["p_value"], result["n"]] == pytest.approx([*expected, 12])


def test_long_rows_are_paired_by_id(cli):
    rows = [
        f"{v},{g},s{i}" for g, values in (("pre", Y), ("post", X)) for i, v in enumerate(values)
    ]
    long = "\n".join(["v,when,who", "9,pre,alone", *np.random.default_rng(2).permutation(rows)])
    pairs = "--column v --group when --id who"
    for command, wide in (
        (f"t-test {pairs} --baseline pre --null 0.2", "t-test --column x --paired y --null 0.2"),
        (f"correlation {pairs}", "correlation --columns x,y"),
    ):
        found = cli.json(f"bayes-factor {command}", long)
        expected = cli.json(f"bayes-factor {wide}", ROWS)
        for key in ("log_bf10", "effect_median", "n"):
            assert found[key] == pytest.approx(expected[key])
        assert found["notes"] == ["Left out 1 row with no partner in the other group: who 'alone'."]


def test_all_groups_share_one_baseline(cli):
    arms = {"p": "ab", "q": "bc", "r": "ba"}
    rows = [f"{i % 3 + 9 * (g == 'b')},{g},{k}" for k in arms for i, g in enumerate(arms[k] * 3)]
    result = cli.json(
        "bayes-factor t-test --column x --group g --by k", "\n".join(["x,g,k", *rows])
    )
    assert result.column("results", "estimate") == [pytest.approx(9), None, pytest.approx(9)]
    assert "baseline 'a' has no rows" in result["notes"][0]


@pytest.mark.parametrize("null", ["1/2,1/4,1/4", "b=25%,c=0.25,a=.5"])
def test_a_list_as_the_null_is_fixed_shares(cli, null):
    result = cli.json(f"bayes-factor counts --counts a=30,b=6,c=14 --null {null} --prior uniform")
    fixed = stats.multinomial.pmf([30, 6, 14], 50, [0.5, 0.25, 0.25])
    assert result["bf01"] == pytest.approx(fixed * math.comb(52, 2))
    assert "if the shares are 0.5, 0.25 and 0.25" in result["summary"]


def test_two_equal_shares_are_a_fair_coin_at_any_size(cli):
    heads, tails = 5 * 10**13 + 10**7, 5 * 10**13
    counts = cli.json(f"bayes-factor counts --counts {heads},{tails} --null equal --prior uniform")
    coin = cli.json(f"bayes-factor coin --heads {heads} --flips {heads + tails}")
    assert counts["log_bf10"] == pytest.approx(coin["log_bf10"], abs=1e-7)


def test_contingency_from_rows(cli):
    rows = "x,y\nb,u\na,v\na,u\na,u\nb,v\nb,v\nc,\n"
    result = cli.json("bayes-factor contingency --columns x,y --alternative greater", rows)
    typed = cli.json("bayes-factor contingency --cells '2,1;1,2' --alternative greater")
    assert result.column("cells", "count") == [2, 1, 1, 2]
    assert result["bf10"] == typed["bf10"] == pytest.approx(140 / 144 * 2 * 53 / 70)


def test_two_counts_are_a_ratio_of_beta_binomials(cli):
    result = cli.json("bayes-factor counts --counts 7,3 --null uniform --prior dirichlet:5,2")
    assert result["bf10"] == pytest.approx(stats.betabinom.pmf(7, 10, 5, 2) * 11)


def test_an_alignment_is_its_sites_counts(cli):
    result = cli.json("bayes-factor counts --alignment - --prior-odds 2 --robustness", FASTA)
    for site, counts in enumerate(["4,0,0,0", "1,1,1,1", "0,0,2,1", "0,0,0,0"], 1):
        alone = cli.json(f"bayes-factor counts --counts {counts} --prior-odds 2")
        row = result.row("sites", site)
        expected = [alone["log_bf10"], 1 - alone["p_null"]]
        assert [row["log_bf10"], row["p_conserved"]] == pytest.approx(expected, abs=1e-12)
    assert result["conserved"] == result.row("robustness", "as given")["conserved"] == 3
    assert "1 ambiguous base" in result["notes"][0]


@pytest.mark.parametrize(
    ("line", "doubled"),
    [
        (COIN, "--prior beta:0.25,0.25"),
        ("bayes-factor t-test --t 2 --n 9", f"--scale {2**0.5}"),
        ("bayes-factor correlation --r 0.5 --n 9", "--kappa 4"),
    ],
)
def test_robustness_and_its_curve(cli, line, doubled):
    result, wider = cli.json(f"{line} --robustness"), cli.json(f"{line} {doubled}")["log_bf10"]
    assert result["robustness"][0]["log_bf10"] == result["log_bf10"]
    assert result.row("robustness", "wider")["log_bf10"] == pytest.approx(wider)
    assert result.row("widths", 2)["log_bf10"] == pytest.approx(wider)


@pytest.mark.parametrize("side", ["two-sided", "less"])
@pytest.mark.parametrize(
    ("command", "options", "data"),
    [
        (coin, BayesFactorCoin, {"heads": 9000, "flips": 10000}),
        (t_test, BayesFactorTTest, {"t": 3.5, "n": 20}),
        (correlation, BayesFactorCorrelation, {"r": 0.6, "n": 20}),
    ],
)
def test_the_drawn_posterior_has_unit_area(command, options, data, side):
    report = command.run(options(**data, alternative=side), Sources(None))
    posterior = report.figures()[0].series[0]
    assert np.trapezoid(posterior.y, posterior.x) == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize(
    ("line", "note"),
    [
        (f"{COIN} --prior beta:0.01,0.01", "so vague"),
        (f"{COIN} --prior beta:0.001,1", "so vague"),
        (f"{COIN} --prior beta:10,90", "at odds"),
        (f"{COIN} --prior jeffreys", None),
        ("bayes-factor t-test --t 2.5 --n 30 --scale 100", "so vague"),
        ("bayes-factor t-test --t 25 --n 30 --scale 100", None),
        ("bayes-factor correlation --r 0.3 --n 30 --kappa 100", "so vague"),
        ("bayes-factor counts --counts 9,1 --prior uniform", "the same"),
        ("bayes-factor counts --counts 9,1 --null equal", "uniform: bf10 is 9.31."),
    ],
)
def test_notes(cli, line, note):
    assert [note in text for text in cli.json(line)["notes"]] == ([True] if note else [])


def test_unequal_spreads_in_unequal_groups_are_doubted(cli):
    rows = "x,g\n" + "".join(f"{i * 5 % 11},a\n{i % 3 / 5},b\n{i % 4 / 5},b\n" for i in range(11))
    result = cli.json("bayes-factor t-test --column x --group g", rows)
    assert result.column("doubts", "check") == ["spread"]


def test_a_perfect_correlation_can_still_be_finite(cli):
    result = cli.json("bayes-factor correlation --r 1 --n 3 --robustness --plot")
    assert result["bf10"] == pytest.approx(2)
    assert math.isclose(result["p_value"], 0)


@pytest.mark.parametrize(
    ("line", "rows", "code", "message"),
    [
        ("coin", "", 2, "--heads and --flips"),
        ("coin --heads 3", "", 2, "--flips is missing"),
        ("coin --heads 3 --flips 2", "", 2, "more than --flips"),
        ("coin --heads 3 --trials 5", "", 2, "--trials cannot be used"),
        ("t-test --t 2 --n 1", "", 2, "at least 2 values"),
        ("t-test --t 2 --n 9 --null 1", "", 2, "--null cannot be used"),
        ("t-test --column x --group g --alternative less", ROWS, 2, "needs --baseline"),
        ("t-test --column x --group g --baseline z", ROWS, 2, "'a' or 'b'"),
        ("t-test --column x --group y", ROWS, 2, "two groups"),
        ("t-test --column x --group g", "x,g\n1,a\n2,a\n", 2, "only 'a'"),
        ("t-test --column x --group g --paired y", ROWS, 2, "--paired cannot be used"),
        ("t-test --column x", "x\n0.1\n0.1\n0.1\n", 3, "constant"),
        ("t-test --column x --paired y", "x,y\n0.3,0.2\n1.1,1\n7.8,7.7\n", 3, "constant"),
        ("t-test --column x --id y", ROWS, 2, "without --group"),
        ("t-test --column x --group g --id y", ROWS, 2, "nothing is paired"),
        ("t-test --column x --group g --id i", "x,g,i\n1,a,1\n2,a,1\n3,b,1\n", 2, "has 2 rows"),
        ("correlation --column x --group g", ROWS, 2, "--id is missing"),
        ("counts --counts 1,2,3 --null 1,1,1", "", 2, "add up to 3"),
        ("counts --counts 1,2,3 --null 1/2,1/2", "", 2, "2 values"),
        ("counts --counts 1,2 --null 0,1", "", 2, "--null: must be"),
        ("correlation --r 1 --n 10", "", 3, "infinite"),
        ("correlation --r 1.1 --n 10", "", 2, "from -1 to 1"),
        ("correlation --columns x,X", ROWS, 2, "twice"),
        ("correlation --columns x,y", "x,y\n1,2\n2,2\n3,2\n", 3, "'y' is constant"),
        ("contingency --cells 10,20", "", 2, "in quotes"),
        ("contingency --cells '1,2;3'", "", 2, "equal length"),
        ("contingency --cells '1,2,3;4,5,6' --alternative less", "", 2, "2 x 2"),
        ("contingency --columns x,y", "x,y\na,u\nb,u\n", 2, "fewer than two labels"),
        ("counts --counts 1,2,3 --prior dirichlet:1,1", "", 2, "2 categories"),
        ("counts --counts 1,2 --alternative less", "", 2, "no one side"),
        ("counts", "", 2, "--alignment"),
    ],
)
def test_refusals(cli, line, rows, code, message):
    assert message in cli.error(f"bayes-factor {line}", rows, code)
