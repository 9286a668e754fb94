"""Formulas through the command: R's spellings, empty cells, dates, and the small functions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx


@pytest.fixture
def rows(cli):
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"a": [*"pqr"] * 20, "b": [*"uv"] * 30, "x": rng.normal(50, 9, 60)})
    table["day"] = np.arange(60)
    table["d"] = pd.Timestamp("2024-01-20") + pd.to_timedelta(table.day, "D")
    table["y"] = table.x / 10 + (table.a == "q") + table.day / 30 + rng.normal(size=60)
    table["v"], table["w"] = rng.uniform(0.5, 2, 60), rng.integers(1, 5, 60)
    table["share"] = rng.integers(1, 10, 60) / 10
    table.assign(n=10).to_csv("rows.csv", index=False)
    return table


def means(result):
    return result.column("coefficients", "mean")


@pytest.mark.parametrize(
    ("typed", "advised"),
    [
        ("y ~ s(x, k=5) + a", "'y ~ gp(x) + a'"),
        ("y ~ s(x,v)", "'y ~ gp(x,v)'"),
        ("y ~ a + s(x, by=a)", "'y ~ a + gp(x,by=a)'"),
        ('y ~ s(log(x)) + s(a, bs="re")', "'y ~ gp(log(x)) + (1|a)'"),
        ("y | se(sqrt(v)) ~ as.factor(w)", "'y ~ factor(w)' rows.csv --se 'sqrt(v)'"),
        ("bf(w ~ x, zi ~ a)", "'w ~ x; zeros ~ a'"),
        ("y | cens(b) ~ x", "--censored b"),
        ("y | cens(1 - b) ~ x", "--event b"),
        ("Surv(v, x, b) ~ a", "'x ~ a' rows.csv --entry v --event b --family cox"),
        ('y ~ s(x, bs="cc")', "no equivalent"),
        ("y ~ s(x, v, w)", "no equivalent"),
        ("y ~ ti(x, v)", "no equivalent"),
        ("Surv(v, x, type='interval2') ~ a", "no equivalent"),
    ],
)
def test_advice_keeps_the_model(cli, rows, typed, advised):
    message = cli(["regress", typed, "rows.csv"]).err
    assert advised in message.rpartition("type: bayescli regress")[2]
    assert ("type: bayescli" in message) == (advised != "no equivalent")


@pytest.mark.parametrize("command", ["loo", "select", "bic"])
def test_advice_for_several_formulas_runs(cli, rows, command):
    advice = cli.error(f"{command} 'cbind(w, n - w) ~ x' 'cbind(w, n - w) ~ a' rows.csv")
    assert cli.json(advice.split("bayescli ")[-1].strip())["n"] == 60


def test_shares_with_their_sizes_are_sent_to_trials(cli, rows):
    advice = cli.error("laplace logistic 'share ~ x' rows.csv --weight n")
    assert "'round(share*n) ~ x' with --trials n in place of --weight n" in advice
    result = cli.json("laplace logistic 'round(share*n) ~ x' rows.csv --trials n --prior flat")
    assert means(result) == approx(smf.logit("share ~ x", rows).fit(disp=0).params.values)


def test_the_small_functions_are_those_of_r(cli, rows):
    result = cli.json("regress 'logit(share) ~ scale(x) + I(day > 25)' rows.csv --save m.json")
    rows = rows.assign(z=(rows.x - rows.x.mean()) / rows.x.std(), late=1 * (rows.day > 25))
    fit = smf.ols("np.log(share / (1 - share)) ~ z + late", rows).fit()
    assert result.column("coefficients", "term")[1:] == ["scale(x)", "I(day>25)"]
    assert means(result) == approx(fit.params.values)
    predicted = cli.json("predict m.json", rows[:3].to_csv())  # scaled as the fitted rows were
    assert predicted.column("predictions", "prediction") == approx(fit.fittedvalues.values[:3])
    assert "no slope" in cli.error("regress 'y ~ I(day > 25)' rows.csv --effect day")


def test_a_test_can_be_the_response_and_a_standard_error_arithmetic(cli, rows):
    result = cli.json("laplace logistic 'I(y > 6) ~ x' rows.csv --prior flat")
    assert means(result) == approx(smf.logit("I(1 * (y > 6)) ~ x", rows).fit(disp=0).params.values)
    rows.assign(se=np.sqrt(rows.v)).to_csv("se.csv", index=False)
    line = "regress 'y ~ x' se.csv --se"
    assert means(cli.json(f"{line} 'sqrt(v)'")) == approx(means(cli.json(f"{line} se")))


@pytest.mark.parametrize("empty", ["pu", "qu", "rv"])
def test_an_empty_cell_leaves_the_other_means(cli, rows, empty):
    rows = rows[rows.a + rows.b != empty]
    text, cell = rows.to_csv(index=False), f"a={empty[0]}, b={empty[1]}"
    result = cli.json("regress 'y ~ a * b' --effect a --within b --save m.json", text)
    expected = {f"{a} | b={b}": y for (a, b), y in rows.groupby(["a", "b"]).y.mean().items()}
    assert {row["level"]: row["mean"] for row in result["means"]} == approx(expected)
    assert len(result["contrasts"]) == 4
    assert any(cell in note for note in result["notes"])
    averaged = cli.json("regress 'y ~ a * b' --effect a", text)
    assert set(averaged.column("means", "level")) == set("pqr") - {empty[0]}
    new = cli.json("predict m.json", f"a,b\n{empty[0]},{empty[1]}\np,v\n")
    assert new.column("predictions", "prediction") == [None, approx(expected["p | b=v"])]


def test_a_date_is_a_number_of_days(cli, rows):
    result = cli.json("regress 'y ~ d' rows.csv --effect d=2024-02-01,2024-03-01")
    slope = smf.ols("y ~ day", rows).fit().params["day"]
    assert result.row("coefficients", "d")["mean"] == approx(slope)
    assert result.row("contrasts", "2024-03-01 - 2024-02-01")["mean"] == approx(29 * slope)
    text = "d,y\n" + "25.03.2024,1\n26.03.2024,2\n25.03.2024,4\n"
    assert cli.json("regress 'y ~ factor(d)'", text).row("coefficients", "d[26.03.2024]")


def test_a_date_is_taken_apart_in_calendar_order(cli, rows):
    result = cli.json("regress 'y ~ weekday(d) + month(d)' rows.csv --save m.json")
    parts = rows.assign(weekday=(rows.day + 5) % 7, month=rows.d.dt.month)
    fit = smf.ols("y ~ C(weekday) + C(month)", parts).fit()
    assert result.column("coefficients", "term")[1::6] == ["weekday(d)[Tue]", "month(d)[Feb]"]
    assert means(result) == approx(fit.params.values)
    new = cli.json("predict m.json", "d\n2025-01-25\n")  # a Saturday in January, as the first row
    assert new["predictions"][0]["prediction"] == approx(fit.fittedvalues[0])


@pytest.mark.parametrize("formula", ["y ~ x + {}", "y ~ x + gp({})"])
def test_a_model_of_dates_is_saved_and_predicts_as_one_of_days(cli, rows, formula):
    found = []
    for column in ("d", "day"):
        cli.json(f"regress '{formula.format(column)}' rows.csv --accept all --save m.json")
        found.append(cli.json("predict m.json rows.csv").column("predictions", "prediction"))
    assert found[0] == approx(found[1], abs=0.05)


def test_a_model_of_a_test_is_saved_and_predicts(cli, rows):
    cli.json("regress 'I(y > 6) ~ x' rows.csv --family logistic --save m.json")
    peer = smf.logit("high ~ x", rows.assign(high=(rows.y > 6) * 1)).fit(disp=0)
    found = cli.json("predict m.json rows.csv").column("predictions", "probability")
    assert found == approx(peer.predict(), abs=0.04)


def test_a_label_in_quotes_is_sent_to_the_options_that_take_one(cli):
    message = cli.error("""regress 'y ~ I(arm == "b")'""", "y,arm\n1,a\n2,b\n4,b\n")
    assert "character 14" in message
    assert "--reference" in message
