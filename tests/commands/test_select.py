from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

HOUSES = "examples/houses.csv"


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def assert_same_rows(ours, theirs):
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    "prior",
    ["g", "g --g 5 --sigma 20", "ridge", "ridge --lambda 2", "ridge --hyper full --no-standardize"],
)
def test_each_subset_has_the_evidence_and_loo_of_regress(cli, prior):
    result = cli.json(f"select 'price ~ area * district + I(area^2)' {HOUSES} --prior {prior}")
    centred = "ridge" in prior and "--no-standardize" not in prior  # so area^2 needs area
    assert result["model_count"] == (8 if centred else 10)
    bayes_factors = np.exp(result.column("models", "log_bf10"))
    chances = bayes_factors / bayes_factors.sum()
    assert result.column("models", "probability") == pytest.approx(chances, rel=1e-8, abs=0)
    for row in result["models"][:7:2]:
        alone = cli.json(f"regress '{row['model']}' {HOUSES} --prior {prior} --diagnostics")
        assert (row["log_bf10"], row["loo"]) == pytest.approx((alone["log_bf10"], alone["loo"]))


def test_a_normal_prior_with_known_noise_gives_the_evidence_itself(cli):
    prior = "--prior normal --prior-mean 100,2,0 --prior-sd 50,1,3 --sigma 30"
    result, rows = cli.json(f"select 'price ~ area + age' {HOUSES} {prior}"), pd.read_csv(HOUSES)
    covariance = 50**2 + 9 * np.outer(rows.age, rows.age) + 900 * np.eye(60)
    expected = stats.multivariate_normal(np.full(60, 100), covariance).logpdf(rows.price)
    assert result.row("models", "price ~ age")["log_evidence"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("family", "formula", "rest"),
    [
        ("logistic", "ill ~ glucose * smoker", "examples/patients.csv"),
        ("probit", "ill ~ bmi + age", "examples/patients.csv --prior-sd 1 --intercept-sd 3"),
        ("poisson", "claims ~ age + region", "examples/claims.csv --exposure years"),
    ],
)
def test_other_families_have_the_evidence_of_laplace(cli, family, formula, rest):
    result = cli.json(f"select '{formula}' {rest} --family {family}")
    term, averaged = result["terms"][1]["term"], 0
    for row in result["models"]:
        alone = cli.json(f"laplace {family} '{row['model']}' {rest}")
        assert row["log_evidence"] == pytest.approx(alone["log_evidence"], rel=1e-9)
        means = {own["term"]: own["mean"] for own in alone["coefficients"]}
        averaged += row["probability"] * means.get(term, 0)
    assert result["terms"][1]["mean"] == pytest.approx(averaged, rel=1e-7)


@pytest.mark.parametrize("model_prior", ["uniform", "beta-binomial"])
def test_listing_every_subset_gives_the_same_average(cli, model_prior):
    rest = f"{HOUSES} --model-prior {model_prior}"
    subsets = cli.json(f"select 'price ~ age + rooms' {rest}")
    formulas = " ".join(f"'price ~ {side}'" for side in ("1", "age", "rooms", "age + rooms"))
    listed = cli.json(f"select {formulas} {rest}")
    assert_same_rows(subsets["terms"], listed["terms"])
    assert_same_rows(subsets["models"], listed["models"])


def test_degrees_do_not_care_where_x_starts(cli):
    rows = pd.read_csv("examples/growth.csv")
    near, far = (
        cli.json("select 'y ~ x' --degrees 0-8", csv(y=rows.height, x=rows.day + start))
        for start in (0, 1.7e9)
    )
    assert near["best"] == "degree 2"
    assert_same_rows(near["models"], far["models"])


def test_collinear_columns_share_their_inclusion_and_are_named(cli):
    rng = np.random.default_rng(0)
    a, b = 1e9 + rng.normal(size=30).round(3), rng.normal(size=30).round(3)
    rows = csv(y=a - 1e9 + b + 0.1 * rng.normal(size=30), a=a, total=a + b, b=b)
    result = cli.json("select y", rows)
    assert result["model_count"] == 7
    assert "'b' is a combination of 'a' and 'total'" in result["notes"][0]


def test_a_collinear_listed_model_gets_no_probability(cli):
    result = cli.json(f"select 'price ~ area' 'price ~ area + I(area/2)' {HOUSES}")
    assert result.column("models", "probability") == [1, 0]
    assert "I(area/2)" in result["notes"][0]


def test_exact_fits_and_too_many_terms_get_notes(cli):
    assert "exact fit" in cli.json("select y", csv(y=[2, 4, 6, 8], x=[1, 2, 3, 4]))["notes"][0]
    wide = csv(**dict(zip("yabcde", np.random.default_rng(1).normal(size=(6, 4)), strict=True)))
    [note] = cli.json("select y", wide)["notes"]
    assert "at most 3 slopes" in note


def test_a_saved_average_predicts_with_the_quantiles_of_the_mixture(cli):
    new = "area,rooms,age\n150,2,10\n"
    result = cli.json(f"select 'price ~ rooms + age' {HOUSES} --save all.json")
    assert result["notes"] == []
    parts, weights = [], result.column("models", "probability")
    for model in result.column("models", "model"):
        cli.json(f"regress '{model}' {HOUSES} --prior g --save one.json")
        [row] = cli.json("predict one.json", new)["predictions"]
        parts.append(stats.t(59, row["prediction"], row["prediction_sd"] * (57 / 59) ** 0.5))
    upper = optimize.brentq(lambda x: np.dot(weights, [p.sf(x) for p in parts]) - 0.025, 0, 999)
    [row] = cli.json("predict all.json", new)["predictions"]
    assert row["prediction"] == pytest.approx(np.dot(weights, [p.mean() for p in parts]), rel=1e-9)
    assert row["prediction_upper"] == pytest.approx(upper, rel=1e-8)


def test_saved_listed_models_keep_their_own_designs(cli):
    formulas, rest = ("ill ~ log(glucose)", "ill ~ glucose + smoker"), "examples/patients.csv"
    result = cli.json(f"select {' '.join(map(repr, formulas))} {rest} --family logistic --save m")
    expected = 0
    for formula in formulas:
        cli.json(f"laplace logistic '{formula}' {rest} --save one")
        alone = cli.json(f"predict one {rest}").column("predictions", "probability")
        expected += result.row("models", formula)["probability"] * np.array(alone)
    averaged = cli.json(f"predict m {rest}").column("predictions", "probability")
    assert averaged == pytest.approx(expected, rel=1e-8)


def test_past_the_limit_it_searches_and_says_so(cli):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 24))
    rows = csv(y=x[:, 3] + rng.normal(size=80), **{f"x{i}": x[:, i] for i in range(24)})
    line = "select y --model-prior beta-binomial --draws 400 --draws-file d.csv"
    result = cli.json(line, rows)
    assert (result["method"], result["best"]) == ("mcmc", "y ~ x3")
    assert "too many to visit" in result["notes"][0]
    assert len(Path("d.csv").read_text().splitlines()) == 401
    assert cli.json(line, rows) == result


def test_robustness_refits_under_each_prior(cli):
    line = "select 'height ~ day' examples/growth.csv --degrees 1-4"
    result = cli.json(f"{line} --robustness")
    assert result["robustness"][0]["case"] == "as given"
    wider = cli.json(f"{line} --g 120")["probability"]
    assert result.row("robustness", "wider")["probability"] == wider != result["probability"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("price --lambda 2", "--lambda cannot"),
        ("price --draws 500", "without --mcmc"),
        ("price --prior normal", "--prior-sd"),
        ("rooms --family poisson --prior g", "--prior g cannot"),
        ("rooms --family poisson --sigma 1", "--sigma cannot"),
        ("'price ~ 1'", "no terms"),
        ("'price ~ area' 'price ~ 0 + area'", "intercept"),
        ("'price ~ area' 'age ~ area'", "same response"),
        ("'price ~ district' --degrees 1-3", "numeric"),
        ("'price ~ area * district' --degrees 1-3", "another term"),
        ("'price ~ area' --degrees 1-31", "at most 30"),
        ("'price ~ area' --degrees 3-1", "range"),
    ],
)
def test_refusals(cli, line, words):
    assert words in cli.error(f"select {line} {HOUSES}")


def test_a_constant_response_has_no_answer(cli):
    assert "never varies" in cli.error("select y", csv(y=[0.1] * 5, x=range(5)), 3)


@pytest.mark.parametrize(
    ("flags", "warned"),
    [("", True), ("--hyper map2", True), ("--hyper full", False), ("--lambda 2", False)],
)
def test_evidence_at_the_best_lambda_gets_a_note(cli, flags, warned):
    notes = cli.json(f"select 'price ~ area' {HOUSES} --prior ridge {flags}")["notes"]
    assert any("--hyper full" in note for note in notes) == warned


@pytest.mark.parametrize(
    ("models", "area"),
    [("'price ~ .'", ">0.9999"), ("'price ~ area' 'price ~ area + age'", "1")],
)
def test_a_term_in_every_model_is_shown_as_certain(cli, models, area):
    lines = cli(f"select {models} examples/houses.csv").out.splitlines()
    shown = dict(line.split()[:2] for line in lines if line.startswith((" Intercept", " area")))
    assert shown == {"Intercept": "1", "area": area}
