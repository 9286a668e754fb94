from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special

from tests.core.laplace.models import fit_laplace, model_of

ILL = "laplace logistic 'ill ~ glucose + bmi + smoker' examples/patients.csv"
CLAIMS = "laplace poisson 'claims ~ age + region' examples/claims.csv --exposure years"
SIGNUPS = "laplace logistic 'signups ~ arm' examples/visits.csv --trials visitors"
SEPARATED = "x,y\n1,0\n2,0\n4,0\n4,1\n6,1\n7,1\n8,1\n"


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def estimates(result):
    return np.array([result.column("coefficients", key) for key in ("mean", "sd")])


def patients():
    return pd.read_csv("examples/patients.csv").assign(ill=lambda d: (d.ill == "yes") * 1)


@pytest.mark.parametrize("line", [ILL, ILL.replace("logistic", "probit"), CLAIMS, SIGNUPS])
@pytest.mark.parametrize("method", ["", "--mcmc"])
def test_ordinary_fits_have_no_notes(cli, line, method):
    result = cli.json(f"{line} {method} --explain")
    assert result["notes"] == []
    assert f"{result['log_evidence']:.6g}" in " ".join(result["explanation"])


def test_exposure_equals_statsmodels(cli):
    result, claims = (
        cli.json(f"{CLAIMS} --prior flat --diagnostics"),
        pd.read_csv("examples/claims.csv"),
    )
    theirs = smf.poisson("claims ~ age + region", claims, exposure=claims.years).fit(disp=0)
    age = result.row("coefficients", "age")
    assert [age["lower"], age["upper"]] == pytest.approx(theirs.conf_int().loc["age"].tolist())
    assert result.column("diagnostics", "fitted") == pytest.approx(theirs.predict())
    assert sum(result.column("diagnostics", "leverage")) == pytest.approx(len(theirs.params))
    assert (result["loglik"], result["log_evidence"]) == (pytest.approx(theirs.llf), None)


def test_grouped_rows_equal_single_ones_and_empty_groups_are_left_out(cli):
    grouped = cli.json(
        "laplace probit k --trials n --prior flat --diagnostics",
        "x,k,n\n0,1,3\n5,0,0\n1,2,4\n2,2,3\n",
    )
    single = csv(x=[0] * 3 + [1] * 4 + [2] * 3, k=[1, 0, 0, 1, 1, 0, 0, 1, 1, 0])
    expected = estimates(cli.json("laplace probit k --prior flat", single))
    assert estimates(grouped) == pytest.approx(expected)
    assert grouped.column("diagnostics", "row") == [1, 3, 4]
    assert grouped["notes"] == ["Left out 1 row where 'n' is 0."]


def test_the_other_positive_label_reverses_every_sign(cli):
    yes, no = cli.json(ILL), cli.json(f"{ILL} --positive no")
    assert (yes["positive"], no["positive"]) == ("yes", "no")
    assert estimates(no) == pytest.approx(estimates(yes) * [[-1], [1]])


def test_the_prior_is_on_products_and_powers_of_centred_columns(cli):
    data = patients()
    age, bmi = data.age - data.age.mean(), data.bmi - data.bmi.mean()
    x = np.column_stack([np.ones(200), age**2, age, bmi, age * bmi])
    fit = fit_laplace(model_of("logistic", x, data.ill))
    result = cli.json("laplace logistic 'ill ~ I(age^2) + age * bmi' examples/patients.csv")
    highest = np.array([fit.marginals.mean, fit.marginals.sd])[
        :, [1, 4]
    ]  # which centring leaves as they are
    assert estimates(result)[:, [1, 4]] == pytest.approx(highest, rel=1e-8)
    assert result["log_evidence"] == pytest.approx(fit.log_evidence, rel=1e-11)


def test_a_diagonal_prior_covariance_equals_raw_sds(cli):
    terms = ["Intercept", "glucose", "bmi", "smoker[yes]"]
    pd.DataFrame(np.diag([9, 0.25, 0.25, 0.25]), pd.Index(terms, name="term"), terms).to_csv(
        "v.csv"
    )
    given = cli.json(f"{ILL} --prior-cov v.csv --robustness")
    raw = cli.json(f"{ILL} --no-standardize --prior-sd 0.5 --intercept-sd 3 --robustness")
    assert estimates(given) == pytest.approx(estimates(raw))
    assert given.column("robustness", "glucose") == pytest.approx(
        raw.column("robustness", "glucose")
    )


def test_powers_of_a_timestamp_fit_as_well_as_those_of_a_small_number(cli):
    data = patients()
    shifted = csv(ill=data.ill, age=data.age, t=1.7e9 + 60 * data.age)
    small, large = (
        cli.json(f"laplace logistic 'ill ~ poly({x},3)' --prior flat", shifted)
        for x in ("age", "t")
    )
    assert large["loglik"] == pytest.approx(small["loglik"], rel=1e-11)
    assert estimates(large)[:, 3] * 60**3 == pytest.approx(estimates(small)[:, 3], rel=1e-8)


def test_separation_is_refused_when_flat_and_noted_otherwise(cli):
    assert "separated" in cli.error("laplace logistic y --prior flat", SEPARATED, code=3)
    result = cli.json("laplace logistic y --robustness", SEPARATED)
    assert "separated, wholly or in part, by x" in result["notes"][0]
    assert result.column("robustness", "case") == ["as given", "narrower", "wider"]


@pytest.mark.parametrize(
    ("line", "table", "note"),
    [
        ("logistic y", csv(y=[0] * 40, x=range(40)), "same outcome"),
        ("logistic y --prior-sd 30", SEPARATED, "Use --mcmc."),
        ("poisson y", csv(y=[0, 40, 3, 90, 1, 55] * 3, x=range(18)), "overdispersed"),
        ("logistic y --trials n", csv(y=[1, 40, 3, 45], n=[50] * 4, x=[1, 1, 2, 2]), "overdisp"),
        ("logistic y", csv(y=[0, 1, 1, 0], a=[1, 2, 3, 4], b=[2, 4, 6, 8]), "a, b are collinear"),
        ("logistic y", csv(y=[0, 1], a=[1, 2], b=[5, 4]), "more coefficients (3) than rows (2)"),
        ("logistic y --prior-sd 0.01", csv(y=[0, 1, 0, 1], x=range(4)), "outweighs"),
        ("poisson y --prior-sd 0.1", csv(y=[10, 100, 1000], x=range(3)), "at odds"),
    ],
)
def test_notes(cli, line, table, note):
    assert note in " ".join(cli.json(f"laplace {line}", table)["notes"])


@pytest.mark.parametrize(
    ("line", "table", "message"),
    [
        (f"{ILL} --draws 500", "", "--draws cannot be used without --mcmc"),
        (f"{ILL} --prior flat --prior-sd 1", "", "--prior-sd cannot be used with --prior flat"),
        (f"{ILL} --prior-cov v.csv --no-standardize", "", "with --prior-cov"),
        (f"{ILL} --mcmc --draws 1e8", "", "at most 25,000,000 draws"),
        (f"{SIGNUPS} --positive 1", "", "with --trials"),
        ("laplace logistic 'y ~ 0 + x' --intercept-sd 1", SEPARATED, "no intercept"),
        ("laplace poisson y", "x,y\n1,2\n2,1.5\n", "line 3, column 'y': must be a count"),
        ("laplace poisson y --exposure t", "y,t\n2,1\n1,0\n", "line 3, column 't'"),
        ("laplace logistic y --trials n", "y,n\n1,2\n3,2\n", "at most the trials in 'n'"),
        ("laplace logistic y --trials n", "y,n\n0,0\n", "is 0 in every row"),
    ],
)
def test_refusals(cli, line, table, message):
    assert message in cli.error(line, table)


def test_the_table_and_predictions_come_from_the_draws(cli):
    line = "laplace logistic y --mcmc --draws 1000 --draws-file d.csv --save m.json --covariance"
    result = cli.json(line, SEPARATED)
    written, draws = Path("d.csv").read_text(), pd.read_csv("d.csv")
    assert (list(draws), len(draws)) == (["chain", "draw", "Intercept", "x"], 1000)
    slope = result.row("coefficients", "x")
    assert [slope["mean"], slope["upper"]] == pytest.approx(
        [draws.x.mean(), draws.x.quantile(0.975)]
    )
    assert result.row("covariance", "x")["x"] == pytest.approx(draws.x.var())
    [row] = cli.json("predict m.json", "x\n5\n")["predictions"]
    assert row["probability"] == pytest.approx(special.expit(draws.Intercept + 5 * draws.x).mean())
    assert (cli.json(line, SEPARATED), Path("d.csv").read_text()) == (result, written)
    short = cli.json(f"{line} --interval hdi", SEPARATED).row("coefficients", "x")
    assert short["upper"] - short["lower"] < slope["upper"] - slope["lower"]


def test_a_saved_poisson_model_uses_the_exposure(cli):
    fitted = cli.json(f"{CLAIMS} --save m.json --diagnostics").column("diagnostics", "fitted")
    predicted = cli.json("predict m.json examples/claims.csv").column("predictions", "prediction")
    assert predicted == pytest.approx(fitted, rel=0.02)


def test_by_gives_each_group_its_own_fit(cli):
    result = cli.json("laplace logistic 'ill ~ glucose' examples/patients.csv --by smoker")
    smokers = patients().query("smoker == 'yes'").to_csv(index=False)
    alone = cli.json("laplace logistic 'ill ~ glucose'", smokers)
    assert result.row("results", "yes")["log_evidence"] == pytest.approx(alone["log_evidence"])


@pytest.mark.parametrize(
    ("line", "titles"),
    [
        ("logistic 'ill ~ glucose' examples/patients.csv", ["ill against glucose"]),
        (
            "poisson 'claims ~ log(age)' examples/claims.csv --exposure years --mcmc --draws 400",
            ["claims per unit of years", "change in the log rate"],
        ),
    ],
)
def test_pictures(cli, line, titles):
    drawn = cli(f"laplace {line} --plot --figure all").out
    assert [title for title in titles if title not in drawn] == []


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_only_rescale_the_answer(cli, unit):
    tables = (patients().assign(bmi=lambda rows, by=by: rows.bmi * by) for by in (1, unit))
    plain, scaled = (cli.json("laplace probit 'ill ~ bmi'", t.to_csv(index=False)) for t in tables)
    assert estimates(scaled) * [1, unit] == pytest.approx(estimates(plain), rel=1e-9)
    assert scaled["log_evidence"] == pytest.approx(plain["log_evidence"], rel=1e-12)
