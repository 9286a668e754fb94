from pathlib import Path

import pytest
from scipy import stats

TABLE = "decide table --probabilities well=0.8,sick=0.2"
RULES = "decide rules --probabilities sick=0.2,well=0.8 examples/losses.csv --likelihood-file"


@pytest.mark.parametrize(
    "losses",
    ["action,sick,well\ntreat,2,6\nwait,40,0\n", ";Well ;SICK\ntreat;6,0;2\nwait;0;40\n"],
)
def test_states_are_matched_by_name(cli, losses):
    result = cli.json(TABLE, losses)
    assert (result["action"], result["evpi"], result["notes"]) == ("treat", pytest.approx(4.8), [])
    assert result.column("actions", "expected_loss") == pytest.approx([5.2, 8])


def test_utilities_with_numbers_for_names(cli):
    profits = "stock,0,1,2\n0,0,0,0\n1,-1,2,2\n2,-2,1,4\n"
    result = cli.json("decide table --probabilities 0.2,0.5,0.3 --utility", profits)
    assert result.column("actions", "expected_utility") == pytest.approx([0, 1.4, 1.3])
    assert (result["action"], result["expected_loss"]) == ("1", pytest.approx(-1.4))
    assert result["evpi"] == pytest.approx(0.5 * 2 + 0.3 * 4 - 1.4)


def test_a_tie_is_said(cli):
    result = cli.json(TABLE, "action,sick,well\na,4,0\nb,0,1\nc,9,9\n")
    assert "a and b are equally good" in result["notes"][0]
    assert "Choose a or b" in result["summary"]


def test_by_group_and_under_other_odds(cli):
    losses = "site,action,sick,well\nx,a,1,1\nx,b,2,2\ny,a,9,0\ny,b,0,3\n"
    result = cli.json(f"{TABLE} --by site --robustness", losses)
    assert result.column("results", "expected_loss") == pytest.approx([1, 1.8])
    assert result.column("results", "robust") == [True, False]


def test_rules_by_hand(cli):
    result = cli.json(f"{RULES} examples/outcomes.csv")
    assert [result["bayes_risk"], result["evsi"]] == pytest.approx([2.02, 3.18])
    assert result.column("policy", "action") == ["treat", "wait"]
    best = result.row("rules", "pos:treat neg:wait")
    assert [best["risk_sick"], best["risk_well"]] == pytest.approx([7.7, 0.6])
    assert [row["rule"] for row in result["rules"] if not row["admissible"]] == [
        "pos:wait neg:treat"
    ]


def test_an_estimate_under_other_widths(cli):
    result = cli.json("decide estimate normal:0,2 --loss linear:9,1 --robustness")
    assert result.column("robustness", "estimate") == pytest.approx(
        stats.norm.ppf(0.9, 0, [2, 1, 4])
    )
    assert not result["robust"]


def test_an_impossible_outcome(cli):
    result = cli.json(f"{RULES} -", "outcome,well,sick\npos,0.1,0.85\nneg,0.9,0.15\nodd,0,0\n")
    assert result["bayes_risk"] == pytest.approx(2.02)
    assert "odd cannot occur" in result["notes"][0]


def test_too_many_rules_still_give_the_policy(cli):
    outcomes = "outcome,sick,well\n" + "".join(f"o{i},0.01,0.01\n" for i in range(100))
    result = cli.json(f"{RULES} -", outcomes)
    assert "too many rules" in result["notes"][0]
    assert (result["evsi"], len(result["policy"]), "rules" in result) == (0, 100, False)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("squared", 20 / 26),
        ("absolute", stats.beta.median(20, 6)),
        ("zero-one", 19 / 24),
        ("linear:3,1", stats.beta.ppf(0.75, 20, 6)),
    ],
)
def test_estimates_of_an_earlier_posterior(cli, loss, expected):
    Path("last.json").write_text(cli("posterior beta --successes 19 --trials 24 --format json").out)
    result = cli.json(f"decide estimate @last.json --loss {loss} --explain --plot")
    assert (result["estimate"], result["inputs"]["loss"]) == (pytest.approx(expected), loss)


@pytest.mark.parametrize(
    ("line", "rows", "code", "message"),
    [
        (TABLE, "action,ill,well\na,1,2\n", 2, "states do not match"),
        (TABLE, "sick,well\n1,2\n", 2, "first column, of labels"),
        (TABLE, "action\na\n", 2, "only one column"),
        (TABLE, "action,sick,well\na,1,\nb,1,2\n", 2, "line 2, column 'well'"),
        (TABLE, "action,sick,well\na,1,2\n,1,2\n", 2, "line 3: the action has no name"),
        (TABLE, "action,sick,well\na,1,2\na,3,4\n", 2, "2 rows for the action 'a'"),
        ("decide table --probabilities 0.5,0.6 examples/losses.csv", "", 2, "sum is 1.1"),
        ("decide table --probabilities 0.5,0.3,0.2 examples/losses.csv", "", 2, "sick and well"),
        (f"{RULES} -", "outcome,sick,well\npos,0.9,0.1\nneg,0.05,0.95\n", 2, "'sick' must add up"),
        (f"{RULES} -", "outcome,a,b\npos,1,1\n", 2, "states do not match"),
        ("decide estimate t:2,0,1 --loss squared", "", 3, "finite expected loss"),
        ("decide estimate beta:2,2 --loss linear:3", "", 2, "linear:UNDER,OVER"),
        ("decide estimate beta:2,2 --loss linear:0,1", "", 2, "above 0"),
    ],
)
def test_refusals(cli, line, rows, code, message):
    assert message in cli.error(line, rows, code)
