"""What a fit says about itself: commands to type, early refusals, and notes on rows and priors."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

READING = "regress 'score ~ week + (1|pupil)' examples/reading.csv"
ROWS = "--skip 1 --where 'x < 35' --weight w --reference g=b --effect g --rope -1,1"


@pytest.fixture
def counts(cli):
    rng = np.random.default_rng(0)
    rows = {"y": rng.negative_binomial(1, 0.1, 40), "x": range(40), "g": [*"ab"] * 20}
    table = pd.DataFrame(rows).assign(w=2, t=3, n=90).to_csv(index=False)
    with open("my counts.csv", "w") as file:
        file.write(f"a title\n{table}")
    return f"'my counts.csv' {ROWS}"


def typed(cli, advice):
    return cli.json(advice.split("bayescli ")[-1].strip() + " --draws 800")


def test_the_command_for_overdispersed_counts_fits_the_same_rows(cli, counts):
    first = cli.json(f"laplace poisson 'y ~ g' {counts} --exposure t --prior-sd 3")
    second = typed(cli, first["summary"])
    assert (second["n"], second["inputs"]["family"]) == (70, "negative-binomial")
    assert second.column("means", "mean") == approx(first.column("means", "mean"), rel=0.1)
    assert second.column("contrasts", "contrast") == ["a - b"]


@pytest.mark.parametrize(
    ("line", "family"),
    [
        ("laplace poisson 'y ~ g + offset(log(t))'", "poisson"),
        ("laplace probit 'cbind(y, n - y) ~ g + s(x)' --prior-sd 3", "probit"),
        ("regress 'cbind(y, n) ~ g'", "logistic"),
        ("regress 'cbind(y, n - y) ~ g'", "logistic"),
        ("regress 'y ~ g + s(x)' --family negative-binomial", "negative-binomial"),
    ],
)
def test_a_refused_formula_gets_a_command_that_works(cli, counts, line, family):
    result = typed(cli, cli.error(f"{line} {counts}"))
    assert (result["n"], result["inputs"]["family"]) == (70, family)
    assert "p_rope" in result.row("contrasts", "a - b")


def test_surv_keeps_the_family_and_the_priors(cli):
    line = "regress 'Surv(t, s == \"dead\") ~ x' a.csv --family lognormal --prior 'x=normal(0,1)'"
    assert cli.error(line).endswith(
        "'t ~ x' a.csv --family lognormal --prior 'x=normal(0,1)' --event 's == \"dead\"'\n"
    )


@pytest.mark.parametrize(
    ("line", "word"),
    [
        (f"{READING} --effect weak", "'weak' is not a column"),
        (f"{READING} --effect week --within pupil=nobody", "no level 'nobody'"),
        (f"{READING} --derive 'a=sigma/weak'", "'weak' is not known"),
        ("regress 'ill ~ bmi' examples/patients.csv --family probit --ratios", "no ratio"),
        ("laplace logistic 'ill ~ bmi' examples/patients.csv --mcmc --effect bim", "'bim'"),
    ],
)
def test_a_mistyped_question_is_refused_before_sampling(cli, monkeypatch, line, word):
    monkeypatch.setattr("bayescli.commands.common.models.sampled.fit", None)
    monkeypatch.setattr("bayescli.core.models.engines.sampled.fit", None)
    assert word in cli.error(line)


def test_each_study_of_a_meta_analysis_is_predicted_from_the_others(cli):
    y, se = np.array([0.1, -0.4, 0.9, 0.3, -0.8, 0.5, 2.6]), np.linspace(0.02, 0.3, 7)
    text = pd.DataFrame({"y": y, "se": se, "id": range(7)}).to_csv(index=False)
    priors = "--prior flat --prior 'sd(Intercept|id)=uniform(0.799,0.801)'"
    result = cli.json(f"regress 'y ~ (1|id)' --se se {priors} --diagnostics --draws 4000", text)
    weights = (1 - np.eye(7)) / (0.8**2 + se**2)
    total = weights.sum(axis=1)
    exact = stats.norm(weights @ y / total, np.sqrt(1 / total + 0.8**2 + se**2))
    assert result.column("diagnostics", "loo_pit") == approx(exact.cdf(y), abs=0.02)
    assert 1 - result["diagnostics"][-1]["loo_pit"] == approx(exact.sf(y)[-1], rel=0.3)
    assert result["loo"] == approx(exact.logpdf(y).sum(), abs=0.3)
    assert result["diagnostics"][0]["leverage"] > 0.9


def test_a_weighted_row_is_listed_once_among_the_worst(cli):
    shown = cli("regress 'y ~ 1' --weight w --diagnostics", "y,w\n1,30\n2,30\n9,3\n").out
    assert [line.split()[0] for line in shown.split("worst rows")[1].splitlines()[2:5]] == [*"312"]


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        ("sigma=uniform(0,1)", "sigma against its end at 1"),
        ("sd(Intercept|pupil)=halfnormal(0.3)", "sd(Intercept|pupil) far into its tail"),
        ("sigma=uniform(0,5000)", None),
        ("sd(Intercept|pupil)=halfcauchy(1000)", None),
    ],
)
def test_a_parameter_s_prior_that_the_data_contradict_is_named(cli, prior, words):
    notes = [n for n in cli.json(f"{READING} --prior '{prior}'")["notes"] if "at odds" in n]
    assert [words in note for note in notes] == ([True] if words else [])


@pytest.mark.parametrize(
    ("terms", "named"),
    [
        ("poly(area,2) + age", "one more unit of age"),
        ("area + I(area^2) + age", "one more unit of age"),
        ("area * district + age", "one more unit of age"),
        ("district", "district["),
        ("0 + district", None),
        ("bs(area,4)", None),
    ],
)
def test_the_sentence_gives_only_a_ratio_that_is_a_whole_effect(cli, terms, named):
    shown = " ".join(
        cli(f"regress 'log(price) ~ {terms}' examples/houses.csv --ratios").out.split()
    )
    assert f"ratio of the median for {named}" in shown if named else "ratio of the" not in shown


def test_every_outlier_is_counted(cli):
    text = "y,t\n" + "20,1\n" * 200 + "70,1\n" * 30
    notes = cli.json("laplace poisson 'y ~ 1' --exposure t --diagnostics", text)["notes"]
    assert "208 and 22 more of the data are outliers" in notes[0]
    assert notes[0].endswith("try --family negative-binomial.")


def test_a_column_that_is_both_a_factor_and_a_group_is_named(cli, counts):
    assert "both a factor and a group" in cli.json(f"regress 'y ~ g + (1|g)' {counts}")["summary"]
    assert "both a factor" not in cli.json(f"regress 'y ~ g + (0+x|g)' {counts}")["summary"]


def test_an_offset_without_its_logarithm_is_named(cli):
    text = "y,size\n3,100\n9,400\n50,2000\n"
    assert "write offset(log(size))" in cli("regress 'y ~ offset(size)' --family poisson", text).err
    assert cli.json("regress 'y ~ offset(log(size))' --family poisson", text)["notes"] == []


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("Surv(t,e) ~ x + strata(g)", "'t ~ x + strata(g)' a.csv --event e --family cox\n"),
        ("Surv(t,e) ~ x", "--family cox in place of weibull"),
        ("bf(k ~ x, zi ~ g)", "'k ~ x; zeros ~ g' a.csv --family poisson\n"),
        ("y ~ lag(y)", "lag(y) has no equivalent here. For errors that follow"),
        ("y ~ ns(x,3)", "ns(x,3) has no equivalent here. bs(x,df)"),
    ],
)
def test_advice_names_the_family_that_has_the_model(cli, formula, advice):
    assert advice in cli.error(f"regress '{formula}' a.csv")
