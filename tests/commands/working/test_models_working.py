"""The numbers in the figures and steps of regress, laplace and predict."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

from bayescli.figures import Forest

GROWTH = "regress 'height ~ day + I(day^2)' examples/growth.csv"
ILLNESS = "laplace logistic 'ill ~ glucose' examples/patients.csv"
READING = "regress 'score ~ week + (1|pupil)' examples/reading.csv --accept all"


def test_a_linear_curve_and_its_bands_are_those_of_least_squares(show):
    shown, rows = show(GROWTH), pd.read_csv("examples/growth.csv")
    peer, fit = smf.ols("height ~ day + I(day**2)", rows).fit(), shown.series("fit")
    expected, [band] = peer.get_prediction({"day": fit.x}).summary_frame(), shown.figures[0].bands
    assert (fit.x[0], fit.x[-1]) == (1, 30)
    assert_allclose(
        [fit.y, fit.lower, fit.upper], expected[["mean", "mean_ci_lower", "mean_ci_upper"]].T
    )
    assert_allclose([band.lower, band.upper], expected[["obs_ci_lower", "obs_ci_upper"]].T)
    assert_allclose([shown.series("data").x, shown.series("data").y], rows.T)
    forest = shown.figures[1]
    assert_allclose(
        [forest.estimates, forest.lower, forest.upper],
        [peer.params[1:], *peer.conf_int()[1:].T.values],
    )


def test_loo_and_its_error_are_those_of_refitting(cli, show):
    rows, logs = pd.read_csv("examples/growth.csv"), []
    for place in range(len(rows)):
        peer = smf.ols("height ~ day + I(day**2)", rows.drop(place)).fit()
        new = peer.get_prediction(rows.iloc[[place]])
        logs += [*stats.t.logpdf(rows.height[place], peer.df_resid, new.predicted, new.se_obs)]
    result = cli.json(f"{GROWTH} --diagnostics")
    assert (result["loo"], result["loo_se"]) == approx((sum(logs), np.std(logs, ddof=1) * 30**0.5))
    peer = smf.ols("height ~ day + I(day**2)", rows).fit()
    points = show(f"{GROWTH} --diagnostics").series("rows", 1)
    assert_allclose(np.unique([peer.fittedvalues, peer.resid], axis=1), [points.x, points.y])


def test_an_outlier_is_named_and_shown_first(cli):
    rows = pd.read_csv("examples/growth.csv")
    rows.loc[16, "height"] += 15
    outcome = cli("regress 'height ~ day + I(day^2)' --diagnostics", rows.to_csv(index=False))
    assert "Row 17 of the data is an outlier" in outcome.err
    assert outcome.out.split("worst rows")[1].splitlines()[2].split()[0] == "17"
    assert cli.json(f"{GROWTH} --diagnostics")["notes"] == []


def test_a_logistic_curve_and_odds_ratio_are_those_of_maximum_likelihood(show):
    shown, rows = show(f"{ILLNESS} --prior flat"), pd.read_csv("examples/patients.csv")
    peer = sm.GLM(rows.ill == "yes", sm.add_constant(rows.glucose), sm.families.Binomial()).fit()
    curve, [band] = shown.series("posterior median"), shown.figures[0].bands
    expected = peer.get_prediction(sm.add_constant(curve.x)).summary_frame()
    assert_allclose(
        [curve.y, band.lower, band.upper],
        expected[["mean", "mean_ci_lower", "mean_ci_upper"]].T,
        1e-5,
    )
    slope = peer.params["glucose"]
    shown.says("Reading:", slope, np.exp(slope))
    assert shown.figures[1].estimates == approx([slope])


@pytest.mark.parametrize(
    ("line", "term"),
    [
        (f"{ILLNESS} --prior-sd 0.2", "glucose"),
        ("regress 'price ~ area' examples/houses.csv --prior ridge --lambda 50", "area"),
        ("regress 'price ~ area' examples/houses.csv --prior lasso --lambda 40 --sigma 40", "area"),
        (f"{READING} --prior 'week=normal(0,0.15)'", "week"),
    ],
    ids=["laplace", "ridge", "lasso", "sampled"],
)
def test_a_narrower_prior_shrinks_more(cli, line, term):
    result = cli.json(f"{line} --robustness")
    means = [
        result.row("robustness", case)[term]
        for case in ("narrower", "as given", "wider", "reference")
    ]
    assert (np.diff([0, *means]) > 0).all()


def test_groups_are_drawn_and_explained_as_they_are_tabled(cli, show):
    shown, result = show(READING), cli.json(f"{READING} --draws-file d.csv")
    [_, forest] = [figure for figure in shown.figures if isinstance(figure, Forest)]
    rows = [result.row("groups", f"Intercept|pupil[{label}]") for label in forest.labels]
    expected = [[row[key] for row in rows] for key in ("mean", "lower", "upper")]
    assert_allclose([forest.estimates, forest.lower, forest.upper], expected)
    scores, draws = pd.read_csv("examples/reading.csv"), pd.read_csv("d.csv")
    assert forest.labels[0] == scores.groupby("pupil").score.mean().idxmax()
    between = draws["sd(Intercept|pupil)"] ** 2
    shown.says("Shares:", np.median(between / (between + draws.sigma**2)))
    s, per_week = scores.score.std(), scores.score.std() / scores.week.std()
    shown.says("Prior,", scores.score.mean(), 10 * s, 0, 2.5 * per_week, 1 / s, 1 / s)
    shown.says("The 95% credible interval", 14, between.median() ** 0.5)
    typical, [band] = shown.series("fit, typical group"), shown.figures[0].bands
    assert typical.y[-1] == approx(np.median(draws.Intercept + 7 * draws.week), abs=0.2)
    spread = np.sqrt(between + draws.sigma**2)
    assert stats.norm.cdf(band.upper[0], draws.Intercept, spread).mean() == approx(0.975, abs=0.008)
    trace = shown.figures[-1]
    first = draws[draws.chain == 1].set_index("draw")[trace.y_label]
    assert_allclose(trace.series[0].y, first[trace.series[0].x])


def test_survival_curves_follow_the_draws_and_kaplan_meier(cli, show):
    line = "regress 'months ~ seal' examples/pumps.csv --family weibull --event failed"
    cli.json(f"{line} --draws-file d.csv")
    draws, rows = pd.read_csv("d.csv"), pd.read_csv("examples/pumps.csv").query("seal == 'rubber'")
    model, steps = [each for each in show(line).figures[0].series if each.label == "seal=rubber"]
    scale = np.exp(draws.Intercept + draws["seal[rubber]"])
    lasting = stats.weibull_min.sf(model.x[:, None], draws["shape"], scale=scale)
    expected = np.quantile(lasting, [0.025, 0.5, 0.975], axis=1)
    assert_allclose([model.lower, model.y, model.upper], expected, atol=0.03)
    peer = stats.ecdf(stats.CensoredData.right_censored(rows.months, rows.failed == "no")).sf
    assert_allclose(steps.y, peer.evaluate(steps.x), atol=1e-12)


def test_the_shape_of_a_curve_beside_other_terms(show):
    rng, t = np.random.default_rng(1), np.linspace(0, 2 * np.pi, 80)
    z = rng.normal(size=80)
    text = pd.DataFrame({"y": 5 + z + np.sin(t) + rng.normal(0, 0.1, 80), "t": t, "z": z}).to_csv()
    shape = show("regress 'y ~ z + gp(t)' --draws 400", text).series("posterior median")
    assert_allclose(shape.y, np.sin(shape.x), atol=0.12)


def test_the_interval_of_a_predicted_probability(cli, show):
    result = cli.json(f"{ILLNESS} --covariance --save m.json")
    x = np.array([[1, 90.0], [1, 150]])
    covariance = [result.column("covariance", term) for term in ("Intercept", "glucose")]
    eta = stats.norm(
        x @ result.column("coefficients", "mean"), np.sqrt(np.diag(x @ covariance @ x.T))
    )
    [band] = show("predict m.json", "glucose\n90\n150\n").figures[0].bands
    assert_allclose([band.lower, band.upper], special.expit(eta.interval(0.95)))


BIOASSAY = "x,n,y\n-0.86,5,0\n-0.3,5,1\n-0.05,5,3\n0.73,5,5\n"


def test_with_few_events_the_note_and_the_sentence_follow_the_posterior_itself(cli):
    result = cli.json("laplace logistic 'y ~ x' --trials n --prior flat", BIOASSAY)
    a, b = np.meshgrid(np.linspace(-5, 12, 300), np.linspace(-5, 60, 900))
    doses = zip([-0.86, -0.3, -0.05, 0.73], [0, 1, 3, 5], strict=True)
    mass = np.prod([stats.binom.pmf(y, 5, special.expit(a + b * x)) for x, y in doses], 0).sum(1)
    ends = np.interp([0.025, 0.975], mass.cumsum() / mass.sum(), b[:, 0])
    words = result["notes"][0].split(" x between ")[1].replace(",", "").split()
    assert [float(words[0]), float(words[2])] == approx(ends, rel=0.1)
    assert result.row("coefficients", "x")["lower"] < 0
    assert result.row("doubts", "sampling")["remedy"].endswith("--mcmc")


def test_a_level_without_events_predicts_few_and_an_unchecked_file_says_so(cli):
    rows = "site,y\n" + "a,1\n" * 60 + "b,0\n" * 3
    cli.json("laplace poisson 'y ~ site' --save m.json", rows)
    [row] = cli.json("predict m.json", "site\nb\n")["predictions"]
    shifts, prior_sd = np.linspace(-60, 4, 4000), 2.5 / np.std([0] * 60 + [1] * 3, ddof=1)
    weights = stats.norm.pdf(shifts, 0, prior_sd) * np.exp(-3 * np.exp(shifts))
    assert row["prediction"] == approx(np.average(np.exp(shifts), weights=weights), rel=0.3)
    assert cli.json("predict examples/illness.json examples/patients.csv")["notes"] == []
    far = "glucose,bmi,age,smoker\n900,30,50,no\n"
    assert (
        "unchecked normal approximation"
        in cli.json("predict examples/illness.json", far)["notes"][0]
    )


def test_grouped_rows_give_the_answer_of_single_ones(cli):
    single = "x,y\n" + "0,1\n" * 2 + "0,0\n" * 98 + "1,1\n" * 4 + "1,0\n" * 6
    line = "laplace logistic 'y ~ x + I(x^3 + 1)' --prior-sd 0.35"
    grouped = cli.json(f"{line} --trials n", "x,y,n\n0,2,100\n1,4,10\n")
    assert grouped.column("coefficients", "mean") == approx(
        cli.json(line, single).column("coefficients", "mean")
    )


def test_a_normal_prior_that_contradicts_one_coefficient_is_noted(cli):
    line = "regress 'price ~ area' examples/houses.csv --prior normal --prior-sd 10"
    assert "pull Intercept" in cli.json(line)["notes"][0]
    named = cli.json(f"{line} --prior-mean Intercept=60")
    assert (named["notes"], named["inputs"]["prior"]) == ([], "normal([Intercept=60],10)")
