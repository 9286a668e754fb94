import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from bayescli.core.criteria import information_criteria

GAPPY = "y,a,b\n1,1,2\n3,2,\n4,3,7\n8,4,1\n9,5,5\n13,6,2\n12,7,4\n"


def test_gaussian_matches_statsmodels_and_counts_the_variance(cli):
    formulas = ["price ~ area", "price ~ area * district", "price ~ 0 + area"]
    result = cli.json(f"bic {' '.join(map(repr, formulas))} examples/houses.csv")
    for formula in formulas:
        peer, row = (
            smf.ols(formula, pd.read_csv("examples/houses.csv")).fit(),
            result.row("models", formula),
        )
        assert row["loglik"] == pytest.approx(peer.llf, rel=1e-11)
        assert row["bic"] == pytest.approx(peer.bic + np.log(60), rel=1e-11)
        assert row["aic"] == pytest.approx(peer.aic + 2, rel=1e-11)
        assert row["score"] == -row["bic"] / 2
    assert result["notes"] == []


@pytest.mark.parametrize("family", ["logistic", "probit"])
def test_two_valued_families_match_statsmodels(cli, family):
    rows = pd.read_csv("examples/patients.csv").assign(ill=lambda t: 1 * (t.ill == "yes"))
    peer = (smf.logit if family == "logistic" else smf.probit)("ill ~ glucose", rows).fit(disp=0)
    result = cli.json(f"bic 'ill ~ glucose' examples/patients.csv --family {family}")
    assert result["models"][0]["bic"] == pytest.approx(peer.bic, rel=1e-9)
    assert result["positive"] == "yes"


def test_exposures_and_trials_match_statsmodels(cli):
    claims, visits = pd.read_csv("examples/claims.csv"), pd.read_csv("examples/visits.csv")
    peer = smf.poisson("claims ~ age + region", claims, exposure=claims.years).fit(disp=0)
    result = cli.json("bic claims examples/claims.csv --family poisson --exposure years")
    assert result["models"][0]["bic"] == pytest.approx(peer.bic, rel=1e-9)
    peer = smf.glm("signups + I(visitors - signups) ~ arm", visits, family=sm.families.Binomial())
    result = cli.json("bic 'signups ~ arm' examples/visits.csv --family logistic --trials visitors")
    assert result["models"][0]["bic"] == pytest.approx(peer.fit().bic_llf, rel=1e-9)


def test_typed_values_by_name(cli):
    result = cli.json("bic --loglik big=-10,small=-11 --parameters small=1,big=3 --n 100")
    assert result["best"] == "small"
    assert result.row("models", "big")["probability"] == pytest.approx(1 / (1 + 100 / np.e))


def test_a_huge_likelihood_does_not_swallow_the_penalty():
    criteria = information_criteria([-1e18, -1e18], [1, 3], 10)
    assert criteria.probability == pytest.approx([10 / 11, 1 / 11], rel=1e-12)


def test_all_models_use_the_same_rows(cli):
    both = cli.json("bic 'y ~ a' 'y ~ b'", GAPPY)
    alone = cli.json("bic 'y ~ a'", GAPPY.replace("3,2,\n", ""))
    assert both["n"] == 6
    assert both["models"][0]["bic"] == pytest.approx(alone["models"][0]["bic"], rel=1e-12)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_repeated_column_is_not_a_parameter(cli, family):
    result = cli.json(f"bic 'y ~ a' 'y ~ a + I(2*a)' --family {family}", GAPPY)
    assert result.column("models", "probability") == pytest.approx([0.5, 0.5])
    assert "'I(2*a)' is a combination of 'a'" in result["notes"][0]


def test_the_explanation_names_the_conventions(cli):
    steps = " ".join(
        cli.json("bic --loglik -10,-9 --parameters 1,2 --n 50 --explain")["explanation"]
    )
    assert "-2 * -10 + 1 * 3.91202 = 23.912" in steps
    assert "other sign and no factor of two" in steps


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("'y ~ a' 'log(y) ~ a'", 2, "same response"),
        ("'y ~ a' 'y ~ a'", 2, "twice"),
        ("'y ~ a' --n 5", 2, "--n cannot"),
        ("'y ~ a' --exposure b", 2, "--exposure cannot"),
        ("--loglik -1,-2 --parameters 1 --n 5", 2, "--parameters has 1 value"),
        ("--loglik -1,-2 --n 5", 2, "--parameters is missing"),
        ("--loglik -1 --parameters 1 --n 5 --family probit", 2, "--family cannot"),
        ("'I(2*a) ~ a'", 3, "exactly"),
    ],
)
def test_refusals(cli, line, code, words):
    assert words in cli.error(f"bic {line}", GAPPY, code)


def test_separation_names_the_model(cli):
    message = cli.error("bic 'y ~ 1' 'y ~ x' --family logistic", "y,x\n0,1\n0,2\n1,3\n1,4\n", 3)
    assert "'y ~ x' has no BIC" in message
    assert "separat" in message
