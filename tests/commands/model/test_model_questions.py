"""Leave-one-out, replicates and predictions of written models, against closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bayescli

FIXTURE = Path(__file__).parents[2] / "fixtures" / "v3-written.json"
X = np.arange(12.0)
Y = (1 + X / 2 + np.random.default_rng(2).normal(size=12)).round(2)
ROWS = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
LINE = "a ~ flat(); b ~ flat(); y ~ normal(a + b * (x - mean(x)), 1)"
DESIGN = np.column_stack([np.ones(12), X])
HAT = DESIGN @ np.linalg.pinv(DESIGN)
AMOUNTS = ("prediction", "prediction_sd", "prediction_lower", "prediction_upper")


def predictions(cli, text, fitted, new, flags=""):
    cli.json(f"model '{text}' --save m.json", fitted)
    return cli.json(f"predict m.json {flags}", new)


def amounts(row):
    return [row[key] for key in AMOUNTS]


def of(peer):
    return [peer.mean(), peer.std(), *peer.ppf([0.025, 0.975])]


def test_leave_one_out_matches_the_hat_matrix(cli):
    result = cli.json(f"model '{LINE}' --diagnostics", ROWS)
    residuals, spare = Y - HAT @ Y, 1 - HAT.diagonal()
    left_out = stats.norm(Y - residuals / spare, spare**-0.5)
    assert result["loo"] == pytest.approx(left_out.logpdf(Y).sum(), abs=0.15)
    assert result.column("diagnostics", "row") == list(range(1, 13))
    expected = {"residual": residuals, "leverage": 1 - spare, "loo_pit": left_out.cdf(Y)}
    for name, values in expected.items():
        assert result.column("diagnostics", name) == pytest.approx(values, abs=0.02)


def test_leave_one_out_counts_weights_and_leaves_a_row_out_of_every_statement(cli):
    line = "model 'p ~ beta(1, 1); y ~ bernoulli(p){}' --diagnostics"
    weighted = cli.json(line.format("") + " --weight n", "y,n\n1,30\n0,10\n")
    assert weighted["loo"] == pytest.approx(30 * np.log(30 / 41) + 10 * np.log(10 / 41), abs=0.05)
    both = cli.json(line.format("; z ~ bernoulli(p)"), "y,z\n" + "1,1\n" * 3 + "0,\n" * 2)
    assert both["loo"] == pytest.approx(3 * np.log(5 / 8 * 6 / 9) + 2 * np.log(2 / 9), abs=0.1)


@pytest.mark.parametrize(
    "levels",
    [
        "t[g] ~ normal(m, 2); y ~ normal(t[g], se)",
        "z[g] ~ normal(0, 1); y ~ normal(m + 2*z[g], se)",
    ],
)
def test_a_level_with_one_row_is_integrated_out(cli, levels):
    y, se = np.array([3, -1, 0.5, 4, 2]), np.array([0.02, 0.3, 1, 2, 6])
    rows = "".join(f"{g},{a},{b}\n" for g, a, b in zip("EBCDA", y, se, strict=True))
    result = cli.json(f"model 'm ~ flat(); {levels}' --diagnostics", f"g,y,se\n{rows}")
    precisions = 1 / (se**2 + 4)
    rest = precisions.sum() - precisions
    exact = stats.norm((precisions @ y - precisions * y) / rest, np.sqrt(1 / rest + 1 / precisions))
    assert result["loo"] == pytest.approx(exact.logpdf(y).sum(), abs=0.15)
    assert result.column("diagnostics", "loo_pit") == pytest.approx(exact.cdf(y), abs=0.025)


def test_replicates_match_the_predictive_distribution(cli):
    text = "r ~ gamma(2, 1); [3, 0, 4, 2, 1] ~ poisson(r)"
    result = cli.json(f"model '{text}' --predictive-check")
    total = stats.nbinom(12, 6 / 11)
    mean = result.row("checks", "mean")
    assert [mean["lower"], mean["upper"]] == pytest.approx(total.ppf([0.025, 0.975]) / 5, abs=0.21)
    assert mean["p_greater"] == pytest.approx(total.sf(10) + total.pmf(10) / 2, abs=0.03)
    assert (result.row("checks", "zeros")["observed"], result["trusted"]) == (1, True)


def test_replicates_find_a_floor_that_the_model_lacks(cli):
    y = np.random.default_rng(1).gamma(2, size=300).round(3)
    text = "m ~ flat(); s ~ halfflat(); y ~ normal(m, s); [1, 2] ~ normal(m, 1)"
    result = cli.json(f"model '{text}' --predictive-check", "y\n" + "\n".join(map(str, y)))
    assert (result.row("checks", "min(y)")["p_greater"], result["trusted"]) == (0, False)


def test_a_line_predicts_with_the_fitted_rows_mean(cli):
    result = predictions(cli, LINE, ROWS, "x,id\n20,a\n,b\n3,c\n")
    new = np.array([1, 20]) @ np.linalg.pinv(DESIGN)
    exact = stats.norm(new @ Y, np.sqrt(1 + new @ new))
    assert amounts(result["predictions"][0]) == pytest.approx(of(exact), abs=0.1)
    assert (result["predicted"], result["predictions"][1]["prediction"]) == (2, None)
    assert "'x' not between 0 and 11" in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("text", "peer"),
    [
        ("r ~ gamma(2, 1); y ~ poisson(r * x)", stats.nbinom(11, 4 / 7)),
        ("r ~ gamma(2, 1); y ~ exponential(r * x)", stats.lomax(5, scale=10 / 3)),
        ("p ~ beta(1, 1); y ~ binomial(3 * x + 2, p)", stats.betabinom(11, 10, 7)),
        ("y ~ integers(-x - 4, 9)", stats.randint(-7, 10)),
    ],
)
def test_predictions_match_the_conjugate_ones(cli, text, peer):
    [row] = predictions(cli, text, "x,y\n1,2\n1,3\n1,4\n", "x\n3\n")["predictions"]
    assert amounts(row) == pytest.approx(of(peer), rel=0.06)


def test_a_new_level_is_drawn_from_its_prior_and_each_name_apart(cli):
    text = "z[g] ~ normal(0, 1); u[g] = 2 * z[g]; v[h] ~ normal(k, 3); y ~ normal(u[g] + v[h], 1)"
    result = predictions(cli, text, "g,h,k,y\nA,B,0,7\n", "g,h,k\nA,B,0\nC,D,5\nC,B,0\nC,D,5\n")
    known, new, half, again = map(amounts, result["predictions"])
    assert known[:2] == pytest.approx([6.5, np.sqrt(1 + 13 / 14)], abs=0.1)
    assert new[:2] == pytest.approx([5, 14**0.5], abs=0.25)
    assert half[:2] == pytest.approx([4.5, np.sqrt(5 + 45 / 14)], abs=0.25)
    assert new == again


def test_classes_labels_and_dates(cli):
    text = 'p ~ beta(1, 1); won ~ bernoulli(if(team == "A", p, 0.1 + 0.2 * home) * (day > 19000))'
    fitted = "team,home,day,won\n" + "A,no,2024-01-01,yes\n" * 3 + "B,yes,2024-01-02,no\n"
    new = "team,home,day\nA,no,2024-03-01\nB,YES,2024-03-01\nC,no,2024-03-01\nB,maybe,2024-03-01\n"
    result = predictions(cli, text, fitted, new)
    assert result.column("predictions", "probability")[:2] == pytest.approx([0.8, 0.3], abs=0.02)
    assert result.column("predictions", "decision") == ["yes", "no", None, None]


def test_a_row_whose_argument_is_out_of_range_gets_no_prediction(cli):
    result = predictions(cli, "m ~ flat(); y ~ normal(m, x + 1)", ROWS, "x\n-4\n1\n")
    assert [cell is None for cell in result.column("predictions", "prediction")] == [True, False]
    assert "sd must be above 0" in result["notes"][0]


def test_what_cannot_be_saved_is_refused(cli):
    assert "--draws-file" in cli.error("model 'p ~ beta(1, 1); 3 ~ binomial(8, p)' --save m.json")
    assert "lag()" in cli.error("model 'b ~ flat(); y ~ normal(b * lag(y, 1), 1)' --save m", ROWS)


def test_the_stored_file_still_predicts(cli):
    Path("m.json").write_text(FIXTURE.read_text())
    [row] = cli.json("predict m.json", "x,g\n3,A\n")["predictions"]
    assert amounts(row) == pytest.approx(
        [2.78034037, 1.56108958, -0.28424311, 5.82591942], rel=1e-6
    )


@pytest.mark.parametrize("key", sorted(json.loads(FIXTURE.read_text()).keys() - {"format"}))
@pytest.mark.parametrize("value", [None, {"t": 1}, 3.5])
def test_a_damaged_file_is_refused(cli, key, value):
    Path("m.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | {key: value}))
    error = cli.error("predict m.json", "x,g\n3,A\n")
    assert "damaged" in error


def test_python_predicts_and_gives_draws():
    fit = bayescli.model(LINE, data={"x": X, "y": Y})
    assert fit.predict({"x": [5.5]})["predictions.1.prediction"] == pytest.approx(
        Y.mean(), abs=0.03
    )
    assert fit.draws()["a"].mean() == pytest.approx(Y.mean(), abs=0.03)
