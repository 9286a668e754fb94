from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

HOUSES, PRICES, ILLNESS = (
    "examples/houses.csv",
    "examples/house-prices.json",
    "examples/illness.json",
)
PATIENTS = "examples/patients.csv"


def test_a_flat_fit_predicts_as_statsmodels_does(cli):
    formula, rows = "price ~ area * district + age", pd.read_csv(HOUSES)
    cli.json(f"regress '{formula}' {HOUSES} --save m.json")
    result = cli.json(f"predict m.json {HOUSES} --level 0.8")
    fit = smf.ols(formula, rows).fit()
    peer = fit.get_prediction(rows).summary_frame(alpha=0.2)
    peer["mean_se"] *= (fit.df_resid / (fit.df_resid - 2)) ** 0.5
    pairs = {"prediction": "mean", "prediction_upper": "obs_ci_upper", "fit_sd": "mean_se"}
    for ours, theirs in pairs.items():
        assert result.column("predictions", ours) == pytest.approx(list(peer[theirs]), rel=1e-9)
    assert result["notes"] == []


@pytest.mark.parametrize(
    "fit", ["regress", "regress --prior ridge", "regress --prior g", "select", "laplace poisson"]
)
def test_spread_is_least_at_the_data_and_ignores_a_shift(cli, fit):
    ys, spreads = [5, 7, 4, 6, 8, 5, 8, 6, 4, 7, 5], []
    for shift in (0, 10**9):
        rows = "x,y\n" + "".join(f"{shift + x},{y}\n" for x, y in enumerate(ys))
        cli.json(f"{fit} 'y ~ x' --save m.json", rows)
        spreads.append(cli.json("predict m.json", rows).column("predictions", "fit_sd"))
    assert np.argmin(spreads[0]) == 5
    assert spreads[1] == pytest.approx(spreads[0], rel=1e-9)


def test_every_row_comes_out_and_the_gaps_are_counted(cli):
    rows = "AREA,age,district,row\n90,,north,a\n90,10,moon,b\n90,10,north,c\n9000,10,north,d\n"
    outcome = cli(f"predict {PRICES}", rows)
    header, *lines = outcome.out.splitlines()
    assert header.startswith("row,AREA,age,district,input_row,prediction,")
    assert lines[:2] == ["1,90,,north,a,,,,,", "2,90,10,moon,b,,,,,"]
    assert all(all(line.split(",")) for line in lines[2:])
    gaps, beyond = outcome.err.splitlines()
    assert "2 of 4 rows" in gaps
    assert "1 with an unseen level of 'district' (row 2)" in gaps
    assert "Extrapolation" in beyond
    assert "1 of 4 rows: 1 with 'area'" in beyond


def test_a_predictor_is_shown_as_it_would_be_if_unused(cli):
    cells = [("90.50", "007"), ("", "12"), ("$80.25", "9"), ("70", "010")]
    rows = "AREA,age,district,area2,age2\n" + "".join(f"{a},{b},north,{a},{b}\n" for a, b in cells)
    result = cli.json(f"predict {PRICES}", rows)
    areas, ages, *copies = (
        result.column("predictions", c) for c in ("AREA", "age", "area2", "age2")
    )
    assert [areas, ages] == copies == [[90.5, None, 80.25, 70], ["007", "12", "9", "010"]]


def test_no_row_that_can_be_predicted(cli):
    result = cli.json(
        f"predict {ILLNESS} --explain --plot --plot-file a.svg", "glucose,bmi\n100,NA\n"
    )
    assert result["predicted"] == 0
    assert result["predictions"][0]["decision"] is None


def test_a_bad_cell_is_refused_before_any_row_is_printed(cli):
    rows = "glucose,bmi\n" + "100,25\n" * 3000 + "high,25\n"
    assert "line 3002" in cli.error(f"predict {ILLNESS}", rows)


def test_costs_move_the_threshold_and_reject_takes_the_middle(cli):
    line = f"predict {ILLNESS} {PATIENTS} --cost-fp 1 --cost-fn 4 --cost-reject 0.5"
    rows = cli.json(line)["predictions"]
    expected = [
        "no" if r["probability"] < 1 / 8 else "yes" if r["probability"] > 0.5 else "reject"
        for r in rows
    ]
    assert [row["decision"] for row in rows] == expected
    assert len(set(expected)) == 3


def test_a_loss_file_names_its_own_actions(cli):
    Path("loss.csv").write_text("action,yes,no\ntreat,0,1\nwait,9,0\n")
    rows = cli.json(f"predict {ILLNESS} {PATIENTS} --loss-file loss.csv")["predictions"]
    assert all((row["decision"] == "treat") == (row["probability"] > 0.1) for row in rows)


def test_decisions_use_the_training_labels(cli):
    rows = "y,x\ncat,1\ncat,2\ndog,3\ncat,4\ndog,5\ndog,6\n"
    cli.json("laplace logistic y --positive cat --save m.json", rows)
    assert cli.json("predict m.json", "x\n1\n6\n").column("predictions", "decision") == [
        "cat",
        "dog",
    ]


def test_a_poisson_prediction_grows_with_exposure(cli):
    cli.json("laplace poisson 'claims ~ age' examples/claims.csv --exposure years --save m.json")
    one, ten, none = cli.json("predict m.json", "age,years\n40,1\n40,10\n40,\n")["predictions"]
    assert ten["prediction"] == pytest.approx(10 * one["prediction"])
    assert isinstance(ten["prediction_upper"], int)
    assert none["prediction_upper"] is None
    absurd = cli.json("predict m.json", "age,years\n-1e6,1\n")
    assert any("beyond float range" in note for note in absurd["notes"])


def test_a_model_without_predictors_needs_no_column(cli):
    cli.json("regress 'y ~ 1' --save m.json", "y\n1\n2\n6\n")
    result = cli.json("predict m.json", "name\nAda\nBo\n")
    assert result.column("predictions", "prediction") == pytest.approx([3, 3])
    assert "too few rows" in result["notes"][0]


def test_groups_keep_their_rows(cli):
    whole = cli.json(f"predict {PRICES} {HOUSES}")["predictions"]
    grouped = cli.json(f"predict {PRICES} {HOUSES} --by district")["predictions"]
    for ours, theirs in zip(sorted(grouped, key=lambda row: row["row"]), whole, strict=True):
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{PRICES} {HOUSES} --cost-fp 2", "no classes"),
        (f"{PRICES} {PATIENTS}", "no column 'area'"),
        (f"{PRICES} {HOUSES} -o {PRICES}", "is in use as MODEL"),
        (f"{HOUSES} {PRICES}", "comes before the table"),
        (f"{ILLNESS} {PATIENTS} --cost-fp 2 --loss-file x.csv", "with --loss-file"),
        (f"{ILLNESS} {PATIENTS} --positive no", "positive class is 'yes'"),
        (f"nowhere.json {HOUSES}", "cannot read"),
    ],
)
def test_refusals(cli, line, words):
    assert words in cli.error(f"predict {line}")


@pytest.mark.parametrize("fit", ["classify", "regress --family ordinal"])
def test_people_see_the_probability_of_the_likeliest_of_many_labels(cli, fit):
    rng = np.random.default_rng(0)
    grade = rng.integers(9, size=200)
    rows = pd.DataFrame({"grade": grade, "x": grade + rng.normal(size=200)})
    cli.json(f"{fit} 'grade ~ x' --save m.json", rows.to_csv(index=False))
    [found] = cli.json("predict m.json", "x,best\n9,yes\n")["predictions"]
    shown = cli(["predict", "m.json", "--format", "table"], "x,best\n9,yes\n").out
    assert ["1", "9", "yes", "8", f"{found['p_8']:.4g}", "8"] in map(str.split, shown.splitlines())
