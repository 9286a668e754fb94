"""Families, groups and curves from the command line. The sampler itself is tested in core."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import special, stats

from bayescli.core.models.families import FAMILIES
from bayescli.inputs.saved_models import read_model

READING = "'score ~ week + (week|pupil)' examples/reading.csv"
PUMPS = "'months ~ seal + load' examples/pumps.csv --event failed"
TASTING = "examples/tasting.csv --family ordinal --levels poor,fair,good,great"


def as_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def near(row, mean, sd, slack=0.25):
    """The weak prior and the skew move a mean by a fraction of its sd from the peer's."""
    assert row["mean"] == approx(mean, abs=slack * sd)
    assert row["sd"] == approx(sd, rel=slack)


def test_slopes_by_group_agree_with_restricted_maximum_likelihood(cli):
    result, rows = cli.json(f"regress {READING}"), pd.read_csv("examples/reading.csv")
    peer = smf.mixedlm("score ~ week", rows, groups="pupil", re_formula="~week").fit()
    for term in ("Intercept", "week"):
        near(result.row("coefficients", term), peer.params[term], peer.bse[term])
    assert result.row("parameters", "sigma")["median"] == approx(peer.scale**0.5, rel=0.03)
    effect = result.row("groups", "week|pupil[p09]")
    assert effect["mean"] == approx(peer.random_effects["p09"]["week"], abs=0.3 * effect["sd"])
    assert result.column("parameters", "name") == [
        *("sd(Intercept|pupil)", "sd(week|pupil)", "cor(Intercept,week|pupil)", "sigma")
    ]
    assert (result["ess_min"] >= 1000, result["rhat_max"] <= 1.01, result["notes"]) == (1, 1, [])


def test_a_slope_on_calendar_years_is_the_same_model(cli):
    rows = pd.read_csv("examples/reading.csv").assign(year=lambda rows: rows.week + 2010)
    far = cli.json("regress 'score ~ year + (year|pupil)'", rows.to_csv(index=False))
    centred = cli.json("regress 'score ~ week + (I(week-3.5)|pupil)' examples/reading.csv")
    expected = centred.row("coefficients", "week")
    near(far.row("coefficients", "year"), expected["mean"], expected["sd"], 0.15)
    assert "(I(year-2013.5)|pupil)" in far["notes"][0]


def test_nested_groups_are_their_two_terms(cli):
    rng, rows = np.random.default_rng(1), np.arange(48)
    text = as_csv(y=rng.normal(size=48) + rows // 12, a=rows // 12, b=rows % 3)
    nested, spelt = (cli.json(f"regress 'y ~ {t}'", text) for t in ("(1|a/b)", "(1|a) + (1|a:b)"))
    assert nested["groups"] == spelt["groups"]
    assert nested.column("groups", "term")[3:6] == [
        *("Intercept|a[3]", "Intercept|a:b[0:0]", "Intercept|a:b[0:1]")
    ]


def test_groups_are_not_limited_like_factors(cli):
    rng, codes = np.random.default_rng(1), np.arange(6000) // 3
    text = as_csv(y=3 * rng.normal(size=2000)[codes] + rng.normal(size=6000), g=codes)
    result = cli.json("regress 'y ~ (1|g)'", text)
    assert len(result["groups"]) == 2000
    assert result.column("parameters", "median") == approx([3, 1], rel=0.05)


def test_counts_agree_with_maximum_likelihood_and_an_offset_is_an_exposure(cli):
    rng = np.random.default_rng(2)
    x, t = rng.normal(size=300), rng.uniform(1, 5, 300)
    rows = pd.DataFrame({"y": rng.negative_binomial(2, 2 / (2 + t * np.exp(x))), "x": x, "t": t})
    peer, text = smf.negativebinomial("y ~ x", rows, exposure=t).fit(disp=0), rows.to_csv()
    for way in ("'y ~ x' --exposure t", "'y ~ x + offset(log(t))'"):
        result = cli.json(f"regress {way} --family negative-binomial", text)
        for term in ("Intercept", "x"):
            near(result.row("coefficients", term), peer.params[term], peer.bse[term])
        assert result.row("parameters", "shape")["median"] == approx(1 / peer.params["alpha"], 0.05)
    poisson = cli.json("regress 'y ~ x' --exposure t --family poisson --robustness", text)
    assert (poisson["dispersion"] > 2, poisson["robust"]) == (True, False)
    assert "--family negative-binomial" in poisson.row("doubts", "dispersion")["remedy"]


def test_an_offset_in_a_linear_model_stays_exact(cli):
    shifted = cli.json("regress 'I(price - 2*area) ~ age' examples/houses.csv")
    result = cli.json("regress 'price ~ age + offset(2*area)' examples/houses.csv --save m.json")
    assert result["coefficients"] == shifted["coefficients"]
    intercept, slope = result.column("coefficients", "mean")
    [row] = cli.json("predict m.json", "age,area\n10,100\n")["predictions"]
    assert row["prediction"] == approx(intercept + 10 * slope + 200, abs=0.1 * row["fit_sd"])


def test_cuts_and_slopes_agree_with_maximum_likelihood(cli):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    rng = np.random.default_rng(3)
    x = rng.normal(5, 1, 400)
    y = np.digitize(rng.logistic(x), [4, 5.5, 7])
    peer = OrderedModel(y, x[:, None], distr="logit").fit(method="bfgs", disp=0)
    result = cli.json("regress 'y ~ x' --family ordinal", as_csv(y=y, x=x))
    near(result.row("coefficients", "x"), peer.params[0], peer.bse[0])
    cuts = peer.model.transform_threshold_params(peer.params)[1:-1]
    assert result.column("parameters", "mean") == approx(cuts, abs=0.15)
    assert result.column("parameters", "name") == ["cut[0|1]", "cut[1|2]", "cut[2|3]"]


def test_censored_times_agree_with_maximum_likelihood(cli):
    rows = pd.read_csv("examples/pumps.csv")
    times = stats.CensoredData.right_censored(rows.months, rows.failed == "no")
    shape, _, scale = stats.weibull_min.fit(times, floc=0)
    result = cli.json("regress 'months ~ 1' examples/pumps.csv --family weibull --event failed")
    assert result.row("coefficients", "Intercept")["mean"] == approx(np.log(scale), abs=0.03)
    assert result.row("parameters", "shape")["median"] == approx(shape, rel=0.04)


def test_known_errors_give_the_weighted_mean(cli):
    text = as_csv(y=[1.0, 3, 2.5], se=[1, 0.5, 2])
    result = cli.json("regress 'y ~ 1' --se se --prior flat", text)
    near(result.row("coefficients", "Intercept"), 13.625 / 5.25, 5.25**-0.5, 0.1)
    assert result["parameters"] == []


def test_a_curve_finds_a_season_that_its_first_basis_cannot_hold(cli):
    t = np.arange(150.0)
    y = np.sin(t / 2.5) + np.random.default_rng(1).normal(0, 0.2, 150)
    result = cli.json("regress 'y ~ gp(t)' --draws 400 --save m.json", as_csv(y=y, t=t))
    assert result.row("parameters", "sigma")["median"] == approx(0.2, rel=0.15)
    found = cli.json("predict m.json", "t\n43\n51\n400\n")
    assert found.column("predictions", "prediction")[:2] == approx(np.sin([17.2, 20.4]), abs=0.3)
    assert "too far outside the data for gp(t)" in found["notes"][0]


def test_priors_by_name_and_alone(cli):
    priors = "--prior 'week=t(30,5,0.1)' --prior 'sd(week | pupil)=halfnormal(0.2)'"
    result = cli.json(f"regress {READING} {priors} --prior-only")
    near(result.row("coefficients", "week"), 5, 0.1 * (30 / 28) ** 0.5, 0.13)
    near(
        result.row("parameters", "sd(week|pupil)"),
        *stats.halfnorm(scale=0.2).stats() ** np.array([1, 0.5]),
        0.13,
    )
    spread = pd.read_csv("examples/reading.csv").score.std()
    near(result.row("parameters", "sigma"), spread, spread, 0.15)
    assert "pull week" in cli.json(f"regress {READING} --prior 'week=normal(5,0.5)'")["notes"][0]


def test_one_prior_by_name_leaves_a_linear_model_flat(cli):
    exact = cli.json("regress 'price ~ area + age' examples/houses.csv")
    named = cli.json("regress 'price ~ area + age' examples/houses.csv --prior 'age=normal(0,1e3)'")
    for row, expected in zip(named["coefficients"], exact["coefficients"], strict=True):
        near(row, expected["mean"], expected["sd"], 0.1)


def test_weights_and_trials_give_the_answer_of_single_rows(cli):
    grouped = cli.json("regress 'k ~ x' --family logistic --trials n", "x,k,n\n0,2,40\n1,4,6\n")
    counts = "x,y,w\n0,1,2\n0,0,38\n1,1,4\n1,0,2\n"
    weighted = cli.json("regress 'y ~ x' --family logistic --weight w", counts)
    for row, expected in zip(weighted["coefficients"], grouped["coefficients"], strict=True):
        near(row, expected["mean"], expected["sd"], 0.15)


def test_a_reference_level_turns_the_coefficient_round(cli):
    line = "regress 'price ~ district' examples/houses.csv"
    first, second = cli.json(line), cli.json(f"{line} --reference district=north")
    assert [r["inputs"]["reference"] for r in (first, second)] == [
        "district=centre",
        "district=north",
    ]
    north = first.row("coefficients", "district[north]")["mean"]
    assert second.row("coefficients", "district[centre]")["mean"] == approx(-north)


@pytest.mark.parametrize(
    "line",
    ["regress 'ill ~ bmi' --family probit", "laplace probit 'ill ~ bmi'", "regress 'age ~ bmi'"],
)
def test_every_fit_writes_its_draws(cli, line):
    result = cli.json(f"{line} examples/patients.csv --draws-file d.csv --draws 3000")
    draws = pd.read_csv("d.csv").bmi
    assert len(draws) == 3000
    near(result.row("coefficients", "bmi"), draws.mean(), draws.std(), 0.08)


def _saved(cli, line):
    cli.json(f"regress {line} --save m.json")
    return read_model(Path("m.json").read_text(), "m.json")[0].predictive


def test_a_new_group_is_drawn_from_the_population(cli):
    result = cli.json(f"regress {READING} --save m.json")
    found = cli.json("predict m.json", "week,pupil\n0,p08\n0,new\n0,\n")
    known, new, missing = found["predictions"]
    intercept = result.row("coefficients", "Intercept")
    own = intercept["mean"] + result.row("groups", "Intercept|pupil[p08]")["mean"]
    spread = result.row("parameters", "sd(Intercept|pupil)")
    assert (known["prediction"], new["prediction"]) == approx((own, intercept["mean"]), abs=0.2)
    assert new["fit_sd"] == approx(
        np.hypot.reduce([intercept["sd"], spread["mean"], spread["sd"]]), 0.05
    )
    assert missing["prediction"] is None
    assert "a new level of 'pupil'" in found["notes"][1]


@pytest.mark.parametrize(
    ("line", "peer"),
    [
        (
            "'months ~ 1' examples/pumps.csv --family weibull",
            lambda e, k: stats.weibull_min(k, scale=np.exp(e)),
        ),
        ("'price ~ 1' examples/houses.csv --family student", lambda e, s, df: stats.t(df, e, s)),
        (
            "'claims ~ 1' examples/claims.csv --family negative-binomial",
            lambda e, r: stats.nbinom(r, r / (r + np.exp(e))),
        ),
    ],
    ids=["weibull", "student", "counts"],
)
def test_a_predictive_interval_holds_its_share_of_the_draws(cli, line, peer):
    sample = _saved(cli, line)
    each = peer(sample.predictors[0].coefficients[:, 0], *sample.constants.T)
    [row] = cli.json("predict m.json --level 0.9", "z\n1\n")["predictions"]
    ends = row["prediction_lower"], row["prediction_upper"]
    assert (row["prediction"], row["fit_sd"]) == approx((each.mean().mean(), each.mean().std()))
    if isinstance(ends[0], int):
        assert each.cdf(ends[1] - 1).mean() < 0.95 <= each.cdf(ends[1]).mean()
        assert row["prediction_sd"] ** 2 == approx(each.var().mean() + each.mean().var())
    else:
        assert [each.cdf(end).mean() for end in ends] == approx([0.05, 0.95], rel=1e-5)
        [row] = cli.json("predict m.json --level 0.9 --interval hdi", "z\n1\n")["predictions"]
        heights = [each.pdf(row[f"prediction_{end}"]).mean() for end in ("lower", "upper")]
        assert heights[0] == approx(heights[1], rel=1e-3)


def test_ranks_and_chances_are_averaged_over_the_draws(cli):
    sample = _saved(cli, f"'verdict ~ 1' {TASTING}")
    [row] = cli.json("predict m.json", "z\n1\n")["predictions"]
    shares = np.diff(special.expit(sample.constants).mean(axis=0), prepend=0, append=1)
    assert [row[f"p_{label}"] for label in ("poor", "fair", "good", "great")] == approx(shares)
    chances = special.ndtr(
        _saved(cli, "'ill ~ 1' examples/patients.csv --family probit").predictors[0].coefficients
    )
    [row] = cli.json("predict m.json", "z\n1\n")["predictions"]
    assert [row["probability"], row["probability_lower"], row["probability_upper"]] == approx(
        [chances.mean(), *np.quantile(chances, [0.025, 0.975])]
    )


ROWS = "y,x,g,h,t\n1,1,a,lo,1\n2,2,a,hi,1\n-1,3,b,lo,1\n4,5,b,mid,0\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("regress 'y ~ x' --family gamma", "line 4, column 'y': must be above 0"),
        ("regress 'y ~ x' --family negative-binomial", "line 4, column 'y': must be a count"),
        ("regress 'y ~ x' --se t", "line 5, column 't': must be a standard error"),
        ("regress 'h ~ x' --family ordinal", "'lo' and 'mid' in your order, as --levels"),
        ("regress 'h ~ x' --family ordinal --levels lo,hi", "line 5, column 'h'"),
        ("regress 'y ~ x' --event t", "--family lognormal, weibull or cox"),
        (
            "regress 'y ~ x + (1|g)' --prior 'z=normal(0,1)'",
            "nothing named 'z'. It has Intercept, x, sd(",
        ),
        ("regress 'y ~ x + (1|g)' --prior 'x=gamma(1,1)'", "takes a normal or a t"),
        ("regress 'y ~ x + (1|g)' --prior ridge", "is for a plain linear model"),
        ("regress 'y ~ x' --prior flat --prior-only", "nothing to draw from a flat prior"),
        ("regress 'y ~ x' --prior g --prior ridge", "more than once"),
        ("regress 'y ~ (1|g) + (x|g)'", "Intercept would vary by g twice"),
        ("regress 'y ~ x:(1|g)'", "can only be added"),
        ("regress 'y ~ gp(g)'", "gp() needs numbers"),
        ("regress 'y ~ g' --reference g=z", "Choose 'a' or 'b'"),
        ("regress 'y ~ g' --reference x=1", "factor(x)"),
        ("regress 'cbind(y, t - y) ~ x'", "regress 'y ~ x' --trials t --family logistic"),
        ("regress 'Surv(x, t) ~ s(y)'", "regress 'x ~ gp(y)' --event t --family weibull"),
        (
            "laplace poisson 'x ~ (1|g)' --exposure t",
            "regress 'x ~ (1|g)' --exposure t --family poisson",
        ),
        ("bic 'y ~ x' 'y ~ (1|g)'", "bayescli loo 'y ~ x' 'y ~ (1|g)'"),
    ],
)
def test_refusals_name_the_cause_and_the_remedy(cli, line, words):
    assert words in cli.error(line, ROWS)


def test_an_improper_posterior_has_no_answer(cli):
    zeros = "y,g\n0,a\n0,a\n3,b\n1,b\n"
    line = "regress 'y ~ g' --family negative-binomial"
    assert "separat" in cli.error(f"{line} --prior flat", zeros, code=3)
    assert "only the prior keeps the fit finite" in cli.json(line, zeros)["notes"][0]


def test_no_command_names_a_family_that_came_with_the_sampler():
    """So that a new family is one file and one line. Help and advice may name them."""
    root = Path(__file__).parents[3] / "bayescli"
    later = set(FAMILIES) - {"gaussian", "logistic", "probit", "poisson"}
    folders = (
        "commands/common/models",
        "commands/predict",
        "core/models/engines",
        "inputs/formulas",
    )
    paths = (p for f in folders for p in (root / f).rglob("*.py"))
    sources = "".join(p.read_text("utf-8") for p in paths if p.stem not in ("doubts", "misfits"))
    assert [name for name in later if f'"{name}"' in sources] == []
