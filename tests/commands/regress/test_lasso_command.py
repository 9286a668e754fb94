import numpy as np
import pandas as pd
import pytest

LASSO = "regress 'price ~ area + age + district' examples/houses.csv --prior lasso --draws 1000"


def test_the_table_summarises_the_draws_file(cli):
    result = cli.json(f"{LASSO} --draws-file draws.csv --covariance")
    draws, terms = pd.read_csv("draws.csv"), result.column("coefficients", "term")
    assert list(draws) == ["chain", "draw", *terms, "sigma", "lambda"]
    assert result.column("coefficients", "mean") == pytest.approx(draws[terms].mean().tolist())
    assert result.column("covariance", "age") == pytest.approx(draws[terms].cov().age.tolist())
    assert result["lambda"] == pytest.approx(draws["lambda"].median())
    assert result["residual_sd"] == pytest.approx(draws.sigma.median())


def test_a_strong_prior_zeroes_the_map_but_not_the_mean(cli):
    result = cli.json(f"{LASSO} --lambda 60 --sigma 40")
    assert result.row("coefficients", "area")["map"] > 0
    zeroed = [row for row in result["coefficients"] if row["map"] == 0]
    assert zeroed
    assert all(row["mean"] != 0 for row in zeroed)


def test_a_weak_prior_agrees_with_the_flat_one(cli):
    flat = LASSO.split(" --prior")[0]
    ours = cli.json(f"{LASSO} --lambda 0.001 --sigma 22 --diagnostics --save lasso.json")
    exact = cli.json(f"{flat} --sigma 22 --diagnostics --save flat.json")
    assert ours["loo"] == pytest.approx(exact["loo"], abs=1)
    means = exact.column("coefficients", "mean")
    assert ours.column("coefficients", "map") == pytest.approx(means, rel=1e-3)
    ours, exact = (cli.json(f"predict {m}.json examples/houses.csv") for m in ("lasso", "flat"))
    for key in ("prediction", "prediction_sd"):
        expected = exact.column("predictions", key)
        assert ours.column("predictions", key) == pytest.approx(expected, rel=0.03)


def test_the_working_is_shown(cli):
    result = cli.json(f"{LASSO} --lambda 20 --explain --robustness")
    areas = dict(zip(*(result.column("robustness", key) for key in ("case", "area")), strict=True))
    assert areas["narrower"] < areas["as given"] < areas["wider"] < areas["reference"]
    assert "Here lambda is 20." in result["explanation"][1]
    assert "Trace of" in cli(f"{LASSO} --plot --figure trace-sigma").out
    assert "Trace of" not in cli(f"{LASSO} --plot").out


def test_a_constant_column_stays_at_zero(cli):
    rows = "".join(f"{y},{x},7\n" for x, y in enumerate([1, 3, 2, 5, 4, 7, 6, 9]))
    result = cli.json("regress y --prior lasso", f"y,x,c\n{rows}")
    assert [result.row("coefficients", "c")[key] for key in ("mean", "sd", "map")] == [0, 0, 0]
    assert "nothing about c" in result["notes"][0]


def test_loo_is_withheld_when_rows_are_interpolated(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 15))).add_prefix("x")
    result = cli.json(
        "regress x0 --prior lasso --lambda 0.01 --diagnostics", table.to_csv(index=False)
    )
    assert result["loo"] is None
    assert "loo is undefined" in result["notes"][-1]
