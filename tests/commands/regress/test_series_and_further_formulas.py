"""ar(), gp() in all its forms and further formulas, from the command line to predictions."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import signal

RNG = np.random.default_rng(4)
X, Z = RNG.uniform(-2, 2, (2, 160))
KIND = np.arange(160) % 2
ROWS = pl.DataFrame(
    {
        "t": np.arange(160),
        "x": X,
        "z": Z,
        "kind": np.array(["a", "b"])[KIND],
        "drifting": X + signal.lfilter([1], [1, -0.7], RNG.normal(size=160)),
        "uneven": X + RNG.normal(0, 1 + 3 * KIND),
        "bent": 50 + (1 - 2 * KIND) * np.sin(X) + RNG.normal(0, 0.1, 160),
        "saddle": X * Z + RNG.normal(0, 0.1, 160),
        "spend": RNG.lognormal(1, 0.5, 160) * (RNG.random(160) > 0.3 + 0.3 * KIND),
    }
)
DATA = ROWS.write_csv()


def _predicted(cli, rows, key="prediction"):
    return cli.json("predict m.json", rows).column("predictions", key)


def test_autoregressive_errors_follow_the_time_and_not_the_file(cli):
    shuffled = ROWS.sample(fraction=1, shuffle=True, seed=1).write_csv()
    result = cli.json("regress 'drifting ~ x + ar()' --time t --save m.json", shuffled)
    peer = sm.tsa.ARIMA(ROWS["drifting"].to_numpy(), X, order=(1, 0, 0)).fit()
    slope, ar = result.row("coefficients", "x"), result.row("parameters", "ar[1]")
    assert (np.array([slope["mean"], ar["mean"]]) - peer.params[1:3]) / peer.bse[1:3] == approx(
        0, abs=0.4
    )
    assert result["trusted"]
    long_run = np.sqrt(peer.params[3] / (1 - peer.params[2] ** 2))
    assert _predicted(cli, "x\n0\n", "prediction_sd") == approx([long_run], rel=0.1)


def test_a_formula_for_sigma_weighs_the_rows_and_widens_predictions(cli):
    result = cli.json("regress 'uneven ~ x; sigma ~ kind' --save m.json", DATA)
    peer = sm.WLS(ROWS["uneven"].to_numpy(), sm.add_constant(X), (1.0 + 3 * KIND) ** -2).fit()
    assert result.row("coefficients", "x")["sd"] == approx(peer.bse[1], rel=0.15)
    sds = [peer.resid[level == KIND].std() for level in (0, 1)]
    assert _predicted(cli, "x,kind\n0,a\n0,b\n", "prediction_sd") == approx(sds, rel=0.06)


def test_a_hurdle_predicts_and_averages_with_its_zeros(cli):
    line = "regress 'spend ~ kind; zeros ~ kind' --family gamma --effect kind --save m.json"
    means = [ROWS["spend"].to_numpy()[level == KIND].mean() for level in (0, 1)]
    assert cli.json(line, DATA).column("means", "mean") == approx(means, rel=0.04)
    assert _predicted(cli, "kind\na\nb\n") == approx(means, rel=0.04)
    assert _predicted(cli, "kind\na\nb\n", "prediction_lower") == [0, 0]


def test_each_level_has_its_own_curve_even_without_an_intercept(cli):
    cli.json("regress 'bent ~ 0 + gp(x,by=kind)' --save m.json --explain --plot-file p.svg", DATA)
    *known, unseen = _predicted(cli, "x,kind\n1,a\n1,b\n1,c\n")
    assert (known, unseen) == (approx([50 + np.sin(1), 50 - np.sin(1)], abs=0.08), None)


def test_a_surface_finds_a_saddle_and_stops_at_its_edge(cli):
    cli.json("regress 'saddle ~ gp(x,z)' --save m.json --plot-file p.svg", DATA)
    *inside, far = _predicted(cli, "x,z\n1,1\n1,-1.5\n3,0\n")
    assert (inside, far) == (approx([1, -1.5], abs=0.08), None)
    assert "too far outside" in cli.error("regress 'saddle ~ gp(x,z)' --effect x=0,3", DATA)


def test_one_far_value_does_not_flatten_a_curve(cli):
    rows = ROWS.filter(pl.col("kind") == "a").select("x", "bent").write_csv() + "1e6,50\n"
    result = cli.json("regress 'bent ~ gp(x)' --effect x=-1,1", rows)
    assert result.column("contrasts", "mean") == approx([2 * np.sin(1)], abs=0.1)


def test_two_new_groups_are_drawn_independently(cli):
    rng, (a, b) = np.random.default_rng(1), np.divmod(np.arange(400), 20)
    y = rng.normal(0, 3, 20)[a] + rng.normal(0, 3, 20)[b] + rng.normal(size=400)
    rows = pl.DataFrame({"y": y, "a": a, "b": b}).write_csv()
    result = cli.json("regress 'y ~ (1|a) + (1|b)' --save m.json", rows)
    parts = [*result.column("parameters", "mean"), *result.column("parameters", "sd")]
    total = np.hypot.reduce([*parts, result.row("coefficients", "Intercept")["sd"]])
    assert _predicted(cli, "a,b\nnew,new\n", "prediction_sd") == approx([total], rel=0.04)


def test_studies_that_agree_are_no_surer_than_their_errors(cli):
    rows = "y,se\n0.21,0.25\n0.22,0.2\n0.20,0.3\n"
    result = cli.json("regress 'y ~ (1|row)' --se se --save m.json", rows)
    fixed_effect = (np.array([0.25, 0.2, 0.3]) ** -2).sum() ** -0.5
    assert result.row("coefficients", "Intercept")["sd"] > fixed_effect
    assert "a new level of 'row'" in cli.json("predict m.json", "k\n1\n")["notes"][-1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("'uneven ~ x; zeros ~ 1'", "Write one for sigma"),
        ("'uneven ~ x; sigma ~ x; sigma ~ z'", "sigma has two formulas"),
        ("'uneven ~ ar() + ar(2)'", "one series"),
        ("'uneven ~ ar()' --time kind", "one row for each time"),
        ("'uneven ~ ar()' --weight t", "Leave out --weight"),
        ("'spend ~ x; zeros ~ 1' --family beta", "divide percentages by 100"),
        ("'uneven ~ ar(1|t)'", "none is so long"),
        ("'uneven ~ gp(x,z,t)'", "gp(x), gp(x,by=g) or gp(x,y)"),
        ("'spend ~ x' --family gamma", "'; zeros ~ 1'"),
    ],
)
def test_a_refusal_says_what_to_write(cli, line, words):
    assert words in cli.error(f"regress {line}", DATA)


def test_a_column_that_moves_only_the_spread_has_no_effect_to_give(cli):
    message = cli.error("regress 'uneven ~ x; sigma ~ kind' --effect kind", DATA)
    assert "does not let 'kind' move the expected uneven" in message


@pytest.mark.parametrize(("precision", "trusted"), [(5, False), (1e6, True)])
def test_extra_zeros_do_not_excuse_overdispersed_trials(cli, precision, trusted):
    rng = np.random.default_rng(1)
    wins = rng.binomial(20, rng.beta(precision / 2, precision / 2, 80)) * (rng.random(80) > 0.2)
    line = "regress 'wins ~ 1; zeros ~ 1' --family logistic --trials 20"
    result = cli.json(line, pl.DataFrame({"wins": wins}).write_csv())
    assert result["trusted"] == trusted
    assert ("--family beta-binomial" in result["summary"]) != trusted


def test_unordered_labels_are_fitted_by_their_own_chance(cli):
    rows = "y\n" + "a\n" * 70 + "b\n" * 5 + "c\n" * 25
    result = cli.json("regress 'y ~ 1' --family categorical --diagnostics", rows)
    fitted, pit = (np.array(result.column("diagnostics", key)) for key in ("fitted", "loo_pit"))
    assert fitted[[0, 70, 99]] == approx([0.7, 0.05, 0.25], abs=0.01)
    assert pit[[0, 70, 99]] == approx([0.65, 0.02, 0.17], abs=0.02)


def test_a_bend_in_the_odds_of_any_label_is_doubted(cli):
    odds = np.column_stack([0 * X, X, 2 * X**2 - 3]) + np.random.default_rng(0).gumbel(
        size=(160, 3)
    )
    rows = ROWS.with_columns(y=np.array([*"abc"])[odds.argmax(axis=1)]).write_csv()
    assert not cli.json("regress 'y ~ x' --family categorical", rows)["trusted"]
    assert cli.json("regress 'y ~ poly(x,2)' --family categorical", rows)["trusted"]


def test_unequal_spread_above_a_hurdle_is_doubted(cli):
    rows = ROWS.with_columns(y=pl.col("spend") ** (1 + 3 * KIND)).write_csv()
    line = "regress '{} ~ kind; zeros ~ kind' --family lognormal"
    assert "zeros ~ kind; sigma ~" in cli.json(line.format("y"), rows)["summary"]
    assert cli.json(line.format("spend"), rows)["trusted"]


@pytest.mark.parametrize("formula", ["y ~ kind; sigma ~ kind", "y ~ kind + ar()"])
def test_drift_with_unequal_spread_is_sent_to_the_plain_model_that_repairs_both(cli, formula):
    late = np.arange(160) >= 120
    rows = ROWS.with_columns(y=(ROWS["drifting"] - X) * (1 + 4 * late), kind=late).write_csv()
    summary = cli.json(f"regress '{formula}' --time t", rows)["summary"]
    assert "Try: bayescli regress 'y ~ kind' " in summary
