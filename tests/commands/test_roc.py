"""`roc` from the command line."""

import pytest

RATINGS = (
    "roc --truth status --positive abnormal --score rating --weight patients examples/ratings.csv"
)
ROC = "roc --truth t --score s"
BACKWARDS = "t,s\n1,1\n1,2\n1,4\n0,3\n0,5\n0,6\n"


def test_the_ct_ratings(cli):
    result = cli.json(RATINGS)
    assert result["auc"] == pytest.approx(0.8932, abs=5e-5)
    assert result["auc_lower"] < result["auc"] < result["auc_upper"]
    assert (result["best_threshold"], result["positive"], result["notes"]) == (4, "abnormal", [])
    assert result.row("curve", 4) == pytest.approx(
        {"threshold": 4, "sensitivity": 44 / 51, "specificity": 45 / 58, "precision": 44 / 57}
    )


def test_only_the_seed_changes_the_interval(cli):
    assert cli.json(RATINGS) == cli.json(RATINGS)
    assert cli.json(f"{RATINGS} --seed 2")["auc_lower"] != cli.json(RATINGS)["auc_lower"]


def test_costs_and_prevalence_move_the_threshold(cli):
    dear_misses = cli.json(f"{RATINGS} --cost-fn 5")
    assert (dear_misses["best_threshold"], dear_misses["expected_cost"]) == (
        2,
        pytest.approx(40 / 109),
    )
    rare = cli.json(f"{RATINGS} --cost-fn 5 --prevalence 5%")
    assert rare["best_threshold"] == 5
    right, wrong = 0.05 * 33 / 51, 0.95 * 2 / 58
    assert rare.row("curve", 5)["precision"] == pytest.approx(right / (right + wrong))
    hopeless = cli.json(f"{RATINGS} --cost-fp 100")
    assert hopeless["best_threshold"] is None
    assert "every case negative" in hopeless["notes"][0]


def test_the_direction_is_never_flipped(cli):
    result = cli.json(ROC, BACKWARDS)
    assert result["auc"] == pytest.approx(1 / 9)
    assert "--direction lower" in result["notes"][0]
    turned = cli.json(f"{ROC} --direction lower", BACKWARDS)
    assert (turned["auc"], turned["best_threshold"]) == (pytest.approx(8 / 9), 2)


@pytest.mark.parametrize(("rows", "auc"), [("1,2\n1,3\n0,1\n", 1), ("1,2\n0,2\n0,2\n", 0.5)])
def test_an_interval_of_no_width_gets_a_note(cli, rows, auc):
    result = cli.json(ROC, f"t,s\n{rows}")
    assert result["auc"] == auc
    assert "no width" in result["notes"][0]


@pytest.mark.parametrize(
    ("extra", "rows", "cause"),
    [
        ("", "1,1\n1,2\n", "only one class"),
        ("", "ill,1\nwell,2\n", "--positive"),
        ("--weight s", "1,1\n0,-2\n", "line 3"),
    ],
)
def test_bad_input_names_its_cause(cli, extra, rows, cause):
    assert cause in cli.error(f"{ROC} {extra}", f"t,s\n{rows}")
