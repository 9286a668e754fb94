import numpy as np
import polars as pl
import pytest
from scipy import special, stats

from bayescli.core.models import cross_validation

HOUSES = "loo 'price ~ area' 'price ~ area + district' examples/houses.csv"


def _by_refitting(*names):
    rows = pl.read_csv("examples/houses.csv").to_dummies("district", drop_first=True)
    y, x = rows["price"].to_numpy(), rows.select(pl.lit(1), *names).to_numpy().astype(float)
    densities = []
    for row in range(len(y)):
        rest, others = np.delete(x, row, 0), np.delete(y, row)
        (b, [squares], *_), df = np.linalg.lstsq(rest, others), len(rest) - x.shape[1]
        variance = squares / df * (1 + x[row] @ np.linalg.solve(rest.T @ rest, x[row]))
        densities.append(stats.t.logpdf(y[row], df, x[row] @ b, np.sqrt(variance)))
    return np.array(densities)


def test_linear_models_equal_their_refits(cli, show):
    small, large = _by_refitting("area"), _by_refitting("area", "^district.*$")
    result, gaps = cli.json(HOUSES), small - large
    gap, error = gaps.sum(), np.sqrt(60) * gaps.std(ddof=1)
    assert (result["best"], result["decisive"]) == ("price ~ area + district", True)
    row = [*result["models"][1].values()][2:6]
    assert row == pytest.approx([small.sum(), np.sqrt(60) * small.std(ddof=1), gap, error])
    grid = np.linspace(0, 1, 1001)[:, None]
    peak = grid[np.log(grid * np.exp(large) + (1 - grid) * np.exp(small)).sum(axis=1).argmax(), 0]
    assert result.column("models", "weight") == pytest.approx([peak, 1 - peak], abs=1e-3)
    shown = show(HOUSES)
    shown.says("The highest score", -gap, error)
    shown.says("Score:", 60, 59, large.sum(), small.sum())
    shown.says("Difference:", gaps.mean(), gaps.std(ddof=1), gap, 60, error)
    assert shown.figures[0].lower == pytest.approx([0, gap - 2 * error])


def test_a_small_difference_is_called_too_small(cli):
    result = cli.json("loo 'after ~ arm' 'after ~ arm + sex' examples/trial.csv --robustness")
    assert "too small for its standard error" in result["summary"]
    assert (result["decisive"], result["robust"]) == (False, True)


def test_a_lead_that_rests_on_one_row_names_it(cli):
    result = cli.json("loo time~1 examples/newcomb.csv --family gaussian --family student")
    assert (result["best_family"], result["notes"][0][:11]) == ("student", "Row 6 alone")


def test_robustness_scores_the_models_under_their_other_priors(cli):
    cases = cli.json(f"{HOUSES} --prior g --g 8 --robustness")["robustness"]
    for case, g in zip(cases, (8, 2, 32), strict=True):
        best, other = cli.json(f"{HOUSES} --prior g --g {g}")["models"]
        assert [case["loo"], case["lead"]] == pytest.approx([best["loo"], -other["loo_diff"]])


def _poisson_loo(y):
    """Under a flat prior on the log rate, the other rows predict a negative binomial."""
    return stats.nbinom.logpmf(y, y.sum() - y, 1 - 1 / len(y)).sum()


def test_reweighting_equals_the_closed_form(cli):
    y = np.random.default_rng(0).poisson(4, 30)
    result = cli.json("loo y~1 --family poisson --prior flat", pl.DataFrame({"y": y}).write_csv())
    assert result["models"][0]["loo"] == pytest.approx(_poisson_loo(y), abs=0.1)


def test_a_row_that_reweighting_cannot_reach_is_refitted_or_named(cli, monkeypatch):
    y, se = np.array([0.3, -0.2, 0.1, 0.4, 0.5]), np.array([1, 1, 1, 1, 0.05])
    rows, precisions = pl.DataFrame({"y": y, "se": se}).write_csv(), se**-2.0
    rest = precisions.sum() - precisions
    exact = stats.norm.logpdf(
        y, (precisions @ y - precisions * y) / rest, np.sqrt(se**2 + 1 / rest)
    )
    line = "loo y~1 --se se --prior flat --explain --draws 8000"
    result = cli.json(line, rows)
    assert result["models"][0]["loo"] == pytest.approx(exact.sum(), abs=0.15)
    assert ("refitted to predict row 5" in result["explanation"][1], result["notes"]) == (True, [])
    monkeypatch.setattr(cross_validation, "_MOST_REFITS", 0)
    assert "too heavily on row 5" in cli.json(line, rows)["notes"][0]


def test_an_effect_of_one_row_is_integrated_out(cli):
    rng = np.random.default_rng(0)
    y = rng.poisson(np.exp(rng.normal(2, 1, 25)))
    rows = pl.DataFrame({"y": y, "id": range(25)}).write_csv()
    priors = "--prior 'Intercept=normal(2,0.001)' --prior 'sd(Intercept|id)=uniform(0.999,1.001)'"
    result = cli.json(f"loo 'y ~ (1|id)' --family poisson {priors} --explain", rows)
    z = np.linspace(-8, 8, 4001)[:, None]
    terms = stats.poisson.logpmf(y, np.exp(2 + z)) + stats.norm.logpdf(z) + np.log(0.004)
    assert result["models"][0]["loo"] == pytest.approx(
        special.logsumexp(terms, axis=0).sum(), abs=0.02
    )
    assert "refitted" not in " ".join(result["explanation"])


def test_all_models_use_the_same_rows(cli):
    rows = "y,a,b\n1,1,\n2,3,1\n4,2,5\n3,5,2\n7,4,4\n6,7,3\n"
    result = cli.json("loo y~a y~b", rows)
    alone = cli.json("loo y~a", rows.replace("1,1,\n", ""))
    assert (result["n"], result.row("models", "y~a")["loo"]) == (5, alone["models"][0]["loo"])


def test_options_go_to_the_models_that_they_suit(cli):
    line = "loo 'price ~ area' examples/houses.csv"
    result = cli.json(
        f"{line} --family gaussian --family gamma --prior ridge --prior 'shape=gamma(2,0.1)'"
    )
    alone = cli.json(f"{line} --prior ridge")["models"][0]["loo"]
    assert {row["family"]: row["loo"] for row in result["models"]}["gaussian"] == alone
    assert [note.split()[-1] for note in result["notes"]] == ["gamma.", "gaussian."]


def test_a_model_that_cannot_predict_a_row_has_no_score(cli):
    rows = "y,g\n1,a\n2,a\n4,a\n3,b\n7,b\n6,c\n"
    result = cli.json("loo y~g y~1", rows)
    assert (result["best"], result["models"][1]["loo"]) == ("y~1", None)
    assert "without row 6" in result["notes"][0]
    assert "has no score" in cli.error("loo y~g", rows, code=3)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("'months ~ load' 'log(months) ~ load'", "different responses"),
        ("'load ~ seal' --family gaussian --family poisson", "cannot be compared"),
        ("'months ~ load' --event failed --family weibull --family gamma", "gamma cannot take"),
        ("'months ~ load' --exposure load", "--exposure cannot be used"),
        ("'months ~ load' --prior-only", "--prior-only cannot be used"),
        ("'months ~ load' 'months ~ 1' --prior 'x=normal(0,1)'", "nothing named 'x'"),
    ],
)
def test_what_cannot_be_compared_is_refused(cli, asked, message):
    assert message in cli.error(f"loo {asked} examples/pumps.csv")
