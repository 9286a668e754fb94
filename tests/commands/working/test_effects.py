"""--effect, --within, --rope, --ratios and --derive, against emmeans and against their draws."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

from bayescli.core.models import averages
from bayescli.outputs import canvas

TRIAL = "regress 'after ~ before * arm' examples/trial.csv --reference arm=placebo"
ENDS = ("mean", "lower", "upper")
# emmeans() and emtrends() of lm(after ~ before * arm): an estimate and its interval.
MEANS = {
    "placebo": (148.292477118, 145.869590406, 150.715363830),
    "high": (137.452143032, 134.985702095, 139.918583969),
    "low": (141.180918516, 138.763203930, 143.598633103),
}
CONTRASTS = {
    "high - placebo": (-10.84033408566, -14.297747991496, -7.38292017983),
    "low - placebo": (-7.11155860128, -10.534382558673, -3.68873464388),
    "low - high": (3.72877548439, 0.274984129878, 7.18256683890),
}
TRENDS = {
    "before | arm=placebo": (0.759143784414, 0.507101374783, 1.01118619405),
    "before | arm=high": (0.767327945138, 0.475211227066, 1.05944466321),
    "before | arm=low": (1.059481478924, 0.814248233769, 1.30471472408),
}


def _rows(result, table):
    return {next(iter(row.values())): [row[key] for key in ENDS] for row in result[table]}


def _with_draws(cli, line):
    result = cli.json(f"{line} --draws-file draws.csv")
    return result, {c.name: c.to_numpy()[:, None] for c in pl.read_csv("draws.csv")}


def _read(name):
    return {column.name: column.to_numpy() for column in pl.read_csv(f"examples/{name}.csv")}


def _summary(draws):
    return [draws.mean(), *np.quantile(draws, [0.025, 0.975])]


@pytest.mark.parametrize(
    ("asked", "table", "expected"),
    [
        ("arm", "means", MEANS),
        ("arm", "contrasts", CONTRASTS),
        ("before --within arm", "slopes", TRENDS),
    ],
)
def test_linear_effects_equal_emmeans(cli, asked, table, expected):
    found = _rows(cli.json(f"{TRIAL} --effect {asked}"), table)
    assert list(found) == list(expected)
    assert np.array([*found.values()]) == pytest.approx(np.array([*expected.values()]), rel=1e-8)


def test_the_words_and_pictures_of_an_effect(show):
    shown = show(f"{TRIAL} --effect arm --rope -5,5")
    inside = [
        np.diff(stats.t.cdf([-5, 5], 84, *t))[0] for t in ((-10.8403, 1.7386), (-7.1116, 1.7212))
    ]
    sizes = (10.84, 0.95, 7.383, 14.3, 7.112, 0.95, 3.689, 10.53)
    shown.says("Against arm = placebo, the expected after is", *sizes, -5, 5, *inside)
    assert "10.84 lower with high" in shown.sentence
    shown.says("Contrast: high - placebo is", 137.45, 148.29, -10.84)
    assert any("before only at arm = placebo; of arm only at before = 0" in s for s in shown.steps)
    means, forest, *_ = shown.figures
    assert (means.levels, forest.labels) == (list(MEANS), list(CONTRASTS))
    drawn = np.vstack([means.estimates, means.lower, means.upper]).T
    assert drawn == pytest.approx(np.array([*MEANS.values()]))
    assert forest.upper == pytest.approx([ends[2] for ends in CONTRASTS.values()])


def test_the_curve_of_a_slope_is_the_means_at_its_points(cli, monkeypatch):
    drawn = []
    monkeypatch.setattr(canvas, "picture", lambda figures, *_: drawn.extend(figures) or (b"", ""))
    cli.json(f"{TRIAL} --effect before --within arm --plot-file curve.png")
    curve, points = [series for series in drawn[0].series if series.label == "arm=low"]
    before = _read("trial")["before"]
    assert (curve.x[0], curve.x[-1]) == (before.min(), before.max())
    assert list(points.x) == list(before[_read("trial")["arm"] == "low"])
    assert np.diff(curve.y) / np.diff(curve.x) == pytest.approx(TRENDS["before | arm=low"][0])
    result = cli.json(f"{TRIAL} --effect before={before.max()} --within arm=low")
    [row] = _rows(result, "means").values()
    assert [curve.y[-1], curve.lower[-1], curve.upper[-1]] == pytest.approx(row)


def test_an_exact_ratio_has_fiellers_interval(cli):
    row = cli.json(f"{TRIAL} --effect arm").row("contrasts", "high - placebo")
    (top, top_se), (bottom, bottom_se) = (
        (137.452143032, 1.24028409303),
        (148.292477118, 1.2183822458),
    )
    ratios = np.array([row[key] for key in ("ratio_lower", "ratio", "ratio_upper")])
    t = (ratios * bottom - top) / np.hypot(top_se, ratios * bottom_se)
    assert stats.t.cdf(t, 84) == pytest.approx([0.025, 0.5, 0.975], abs=1e-7)


def test_a_slope_goes_through_powers_logarithms_and_interactions(cli):
    result = cli.json(
        "regress 'price ~ poly(area,2) + log(area):age' examples/houses.csv --effect area"
    )
    rows, b = _read("houses"), result.column("coefficients", "mean")
    slopes = b[1] + 2 * b[2] * rows["area"] + b[3] * rows["age"] / rows["area"]
    assert result["slopes"][0]["mean"] == pytest.approx(slopes.mean(), rel=1e-8)


def test_a_slope_keeps_its_digits_far_from_zero(cli):
    rows = "x,y\n" + "".join(f"{1.7e9 + i},{1e9 + 3 * i + i % 3}\n" for i in range(30))
    result = cli.json("regress y~x --effect x", rows)
    assert _rows(result, "slopes")["x"] == pytest.approx(
        _rows(result, "coefficients")["x"], rel=1e-9
    )


@pytest.mark.parametrize("prior", ["ridge --hyper full", "g", "lasso", "weak", "flat --sigma 6"])
def test_without_an_interaction_a_contrast_is_its_coefficient(cli, prior):
    result = cli.json(
        f"regress 'after ~ before + sex' examples/trial.csv --effect sex --prior {prior}"
    )
    expected = _rows(result, "coefficients")["sex[m]"]
    assert _rows(result, "contrasts")["m - f"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("response", "back"),
    [
        ("log(price)", lambda eta, sigma: np.exp(eta + sigma**2 / 2)),
        ("log10(price+50)", lambda eta, sigma: 10 ** (eta + np.log(10) * sigma**2 / 2) - 50),
        ("sqrt(price)", lambda eta, sigma: eta**2 + sigma**2),
    ],
)
def test_a_transformed_response_is_undone_with_its_noise(cli, response, back):
    line = f"regress '{response} ~ area + age' examples/houses.csv --effect age=10,50"
    (result, b), area = _with_draws(cli, line), _read("houses")["area"]
    young, old = (
        back(b["Intercept"] + b["area"] * area + b["age"] * age, b["sigma"]).mean(axis=1)
        for age in (10, 50)
    )
    assert _rows(result, "contrasts")["50 - 10"] == pytest.approx(_summary(old - young))
    assert result["contrasts"][0]["ratio"] == pytest.approx(np.median(old / young))
    assert "effects are on price itself" in result["notes"][0]


def test_a_transform_that_is_not_undone_says_so(cli):
    line = "regress '{} ~ area' examples/houses.csv --effect area"
    assert "not undone" in cli.json(line.format("I(1/price)"))["notes"][0]
    assert "median price" in cli.json(line.format("log(price)") + " --family student")["summary"]


def test_a_rate_weighs_rows_by_their_exposure(cli):
    line = "laplace poisson 'claims ~ age + region' examples/claims.csv --exposure years"
    (result, b), rows = _with_draws(cli, f"{line} --effect region --effect age"), _read("claims")
    city = np.exp(b["Intercept"] + b["age"] * rows["age"])
    slopes = b["age"] * city * np.exp(b["region[rural]"] * (rows["region"] == "rural"))
    for table, name, values in (("means", "city", city), ("slopes", "age", slopes)):
        expected = _summary(np.average(values, axis=1, weights=rows["years"]))
        assert _rows(result, table)[name] == pytest.approx(expected)


def test_trials_give_the_effect_of_their_single_rows(cli):
    cells = [(0, 1, 3, 20), (1, 1, 9, 20), (0, 4, 40, 60), (1, 4, 170, 200)]
    totals = "t,x,y,n\n" + "".join(f"{t},{x},{y},{n}\n" for t, x, y, n in cells)
    singles = "t,x,y\n" + "".join(
        f"{t},{x},{int(i < y)}\n" for t, x, y, n in cells for i in range(n)
    )
    line = "laplace logistic 'y ~ t + x' --effect t"
    summed, single = cli.json(f"{line} --trials n", totals), cli.json(line, singles)
    assert summed["contrasts"] == [pytest.approx(single["contrasts"][0], abs=0.01)]


def test_many_rows_need_only_their_tangents_and_a_sample(cli, monkeypatch):
    line = "laplace logistic 'ill ~ glucose + smoker' examples/patients.csv"
    line += " --effect smoker --effect glucose"
    whole = cli.json(line)
    monkeypatch.setattr(averages, "_CELLS", 1)
    monkeypatch.setattr(averages, "_LEAST_ROWS", 60)
    sampled = cli.json(line)
    assert sampled["means"] != whole["means"]
    for table in ("means", "contrasts", "slopes"):
        error = 0.1 * whole[table][0]["sd"]
        for name, row in _rows(whole, table).items():
            assert _rows(sampled, table)[name] == pytest.approx(row, abs=error)


def test_rows_keep_their_groups_slopes(cli):
    line = "regress 'score ~ week + (week|pupil)' examples/reading.csv --draws 1000 --effect week"
    result = cli.json(f"{line} --within pupil=p01,p02")
    common = result.row("coefficients", "week")["mean"]
    own = result.row("groups", "week|pupil[p02]")["mean"]
    assert result.row("slopes", "week | pupil=p02")["mean"] == pytest.approx(common + own, abs=0.01)


def test_a_curves_slope_is_that_of_its_means(cli):
    rows = "x,y\n" + "".join(f"{i / 10},{np.sin(i / 10) + 0.02 * (-1) ** i}\n" for i in range(31))
    result = cli.json("regress 'y ~ gp(x)' --effect x --effect x=0,1.5 --draws 500", rows)
    assert result["slopes"][0]["mean"] == pytest.approx(np.cos(np.arange(31) / 10).mean(), abs=0.02)
    assert result["contrasts"][0]["mean"] == pytest.approx(np.sin(1.5), abs=0.04)


def test_an_ordered_response_has_each_levels_probability(cli):
    line = "regress 'verdict ~ roast' examples/tasting.csv --family ordinal --effect roast"
    result, b = _with_draws(cli, f"{line} --levels poor,fair,good,great")
    below = [special.expit(b[f"cut[{c}]"] - b["roast[light]"]) for c in ("poor|fair", "fair|good")]
    assert _rows(result, "means")["light: fair"] == pytest.approx(_summary(below[1] - below[0]))
    assert sum(result.column("contrasts", "mean")) == pytest.approx(0, abs=1e-12)


def test_robustness_varies_the_effect(cli):
    line = "regress 'after ~ sex' examples/trial.csv --effect sex --prior g"
    cases = {
        row["case"]: row["m - f"] for row in cli.json(f"{line} --g 4 --robustness")["robustness"]
    }
    flat = cases["reference"]
    assert [*cases.values()] == pytest.approx([flat * 4 / 5, flat / 2, flat * 16 / 17, flat])


def test_ratios_and_rope_of_coefficients(cli, show):
    line = "laplace logistic 'ill ~ smoker' examples/patients.csv --ratios --rope -0.3,0.3"
    row = cli.json(line).row("coefficients", "smoker[yes]")
    ratios = np.exp([row[key] for key in ENDS])
    assert [row["ratio"], row["ratio_lower"], row["ratio_upper"]] == pytest.approx(ratios)
    inside = np.diff(stats.norm.cdf([-0.3, 0.3], row["mean"], row["sd"]))[0]
    assert row["p_rope"] == pytest.approx(inside)
    show(line).says("The 95% credible", ratios[0], 0.95, *ratios[1:], -0.3, 0.3, inside)


def test_ratios_of_a_logarithm_use_its_base(cli):
    line = "regress '{}(price) ~ area' examples/houses.csv --ratios"
    natural, decimal = (cli.json(line.format(log))["coefficients"][1] for log in ("log", "log10"))
    assert decimal["ratio_upper"] == pytest.approx(natural["ratio_upper"])


def test_a_linear_derived_quantity_is_exact(cli):
    result = cli.json(f"{TRIAL} --derive 'low=(2*before+before:arm[low]*2)/2+1'")
    expected = np.add(TRENDS["before | arm=low"], 1)
    assert _rows(result, "derived")["low"] == pytest.approx(expected, rel=1e-9)


def test_derived_quantities_without_a_mean_or_a_value_say_why(cli, show):
    asked = [
        "r=-Intercept/area",
        "d=area/sigma",
        "bad=log(area-2)",
        "up=area>1.9",
        "far=exp(exp(sigma/9))",
    ]
    line = "regress price~area examples/houses.csv " + " ".join(f"--derive '{a}'" for a in asked)
    result, b = _with_draws(cli, line)
    rows, root = _rows(result, "derived"), -b["Intercept"] / b["area"]
    assert rows["r"] == pytest.approx([None, *_summary(root)[1:]])
    assert rows["d"] == pytest.approx(_summary(b["area"] / b["sigma"]))
    assert (rows["bad"], rows["far"][0]) == ([None] * 3, None)
    assert rows["up"][0] == pytest.approx((b["area"] > 1.9).mean())
    assert [note.split()[:3] for note in result["notes"]] == [
        ["r", "has", "no"],
        ["bad", "is", "undefined"],
        ["The", "tails", "of"],
    ]
    density, *others = show(line).figures
    [bars] = [figure for figure in others if figure.title == "Posterior probabilities"]
    assert density.bands[0].x[[0, -1]] == pytest.approx(rows["r"][1:])
    assert np.trapezoid(density.bands[0].upper, density.bands[0].x) == pytest.approx(0.95, abs=0.01)
    assert bars.values == pytest.approx(rows["up"][:1])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("--effect sex", "'sex' is not a column that the model predicts from"),
        ("--effect arm=none", "no level 'none'"),
        ("--effect before=x", "not a finite number"),
        ("--effect arm --within arm", "both name 'arm'"),
        ("--effect arm --effect arm=low", "twice"),
        ("--effect arm --within before", "like --within before="),
        ("--within arm", "without --effect"),
        ("--derive a=dose", "'dose' is not known"),
    ],
)
def test_a_bad_question_gets_a_message(cli, asked, message):
    assert message in cli.error(f"{TRIAL} {asked}")


def test_values_beyond_the_data_are_noted_or_refused(cli):
    line = "regress 'price ~ log(area)' examples/houses.csv --effect area="
    assert "at 500 rests on the model's shape" in cli.json(f"{line}100,500")["notes"][0]
    assert "undefined log(area) at area = 0" in cli.error(f"{line}0,100")


def test_a_contrast_of_contrasts_is_the_interactions_coefficient(cli):
    for asked, name in (("before", "before"), ("before=150,151", "151 - 150")):
        result = cli.json(f"{TRIAL} --effect {asked} --within arm")
        coefficient = _rows(result, "coefficients")["before:arm[low]"]
        rows = _rows(result, "interactions")
        assert rows[f"{name} | arm=low - arm=placebo"] == pytest.approx(coefficient)
        assert len(rows) == 3
    two = cli.json(f"{TRIAL} --effect before --within arm=placebo,low")["summary"]
    assert "That slope is 0.3003 higher at arm=low than at arm=placebo" in two


@pytest.mark.parametrize("asked", ["before --within arm", "arm --within before=140,160"])
def test_an_interaction_that_the_formula_rules_out_is_not_reported_as_found_to_be_zero(cli, asked):
    result = cli.json(f"{TRIAL.replace('*', '+')} --effect {asked}")
    assert "The formula makes the effect the same at every" in result["summary"]
    assert "interactions" not in result["summary"]


@pytest.mark.parametrize("sign", "+*")
def test_an_interaction_that_only_the_scale_makes_is_called_so(cli, sign):
    line = TRIAL.replace("*", sign) + " --family lognormal --effect before --within arm"
    assert ("No term joins the two columns" in cli.json(line)["summary"]) == (sign == "+")


def test_a_summary_leaves_no_contrast_out(cli):
    def summary(means, asked="--effect g"):
        noise = np.random.default_rng(0).normal(size=(12, len(means)))
        rows = {"g": [*"abcdefg"[: len(means)]] * 12, "y": (noise - noise.mean(0) + means).ravel()}
        return cli.json(f"regress 'y ~ g' {asked}", pl.DataFrame(rows).write_csv())["summary"]

    assert all(f"with {level} (" in summary([0, 5, 5, 0.1, 5]) for level in "bcde")
    assert "below zero for f - a; it includes zero for d - a." in summary([0, 5, 5, 0, 5, -5])
    assert summary([0, 5, 0], "").endswith("above zero for g[b]; it includes zero for g[c].")


def test_an_ordinal_effect_has_its_mean_score(cli):
    result = cli.json(
        "regress 'verdict ~ roast' examples/tasting.csv --family ordinal --effect roast "
        "--levels poor,fair,good,great --draws 400"
    )
    means = np.reshape(result.column("means", "mean"), (2, 4)) @ [1, 2, 3, 4]
    assert result.column("scores", "term") == ["dark", "light", "light - dark"]
    assert result.column("scores", "mean") == pytest.approx([*means, means[1] - means[0]])


@pytest.mark.parametrize("model", ["week", "week + (1|pupil)"])
def test_a_derived_quantity_reads_a_contrast_in_the_same_draws(cli, model):
    result = cli.json(
        f"regress 'score ~ {model}' examples/reading.csv --effect week=1,3 --draws 400 "
        "--derive 'step=`3 - 1`/(3 - 1)/week' --derive 'd=`3 - 1`/sigma' --derive 'e=2*week/sigma'"
    )
    rows = _rows(result, "derived")
    assert rows["step"][1:] == pytest.approx([1, 1])
    assert rows["d"] == pytest.approx(rows["e"])
    assert result["inputs"]["draws"] == 400


def test_the_default_pictures_answer_the_question(cli, monkeypatch):
    def drawn(line):
        found = []
        monkeypatch.setattr(canvas, "picture", lambda each, *_: found.extend(each) or (b"", ""))
        cli.json(f"regress {line} --draws 400 --plot-file p.png")
        return found

    [studies] = drawn("'effect ~ 1' examples/clinics.csv --se se --accept all")
    clinics = _read("clinics")
    assert studies.weights == pytest.approx(clinics["se"] ** -2)
    assert studies.upper == pytest.approx(clinics["effect"] + stats.norm.isf(0.025) * clinics["se"])
    assert studies.pooled.lower < np.average(clinics["effect"], weights=studies.weights)
    pumps = "'months ~ seal + load' examples/pumps.csv --family weibull --event failed"
    assert [f.title[:8] for f in drawn(f"{pumps} --effect seal")] == ["Survival", "Contrast"]
