"""Shares, labels, reaction times and hazards, from the command line to maximum likelihood."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import optimize, special, stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.othermod.betareg import BetaModel
from statsmodels.tools.numdiff import approx_hess

from tests.invariances.cases import study

ROWS = study(5, 400)
TEXT = ROWS.to_csv(index=False)


def _agrees(result, names, means, sds):
    for name, mean, sd in zip(names, means, sds, strict=True):
        row = result.row("coefficients", name)
        assert (row["mean"], row["sd"]) == (approx(mean, abs=sd / 3), approx(sd, rel=0.15)), name


def test_shares_with_a_formula_for_their_precision(cli):
    peer = BetaModel.from_formula("share ~ x", ROWS, exog_precision_formula="arm").fit(disp=0)
    names = ["Intercept", "x", "precision~Intercept", "precision~arm[B]"]
    result = cli.json("regress 'share ~ x; precision ~ arm' --family beta", TEXT)
    _agrees(result, names, peer.params, peer.bse)


def test_overdispersed_successes(cli):
    def loss(p):
        shapes = np.exp(p[2]) * special.expit(np.outer([1, -1], p[0] + p[1] * ROWS.y))
        return -stats.betabinom.logpmf(hits, 8, *shapes).sum()

    hits = np.random.default_rng(1).binomial(8, ROWS.share)
    peer, text = optimize.minimize(loss, [0, 0, 1]), ROWS.assign(hits=hits).to_csv(index=False)
    result = cli.json("regress 'hits ~ y' --family beta-binomial --trials n", text)
    _agrees(result, ["Intercept", "y"], peer.x[:2], peer.hess_inv.diagonal()[:2] ** 0.5)


def test_labels_against_a_chosen_reference_are_saved_and_predicted(cli):
    peer = smf.mnlogit("I((grade + 2) % 4) ~ x", ROWS).fit(disp=0)
    line = "regress 'grade ~ x' --family categorical --reference grade=2 --save m.json"
    names = [f"{label}~{column}" for label in (3, 0, 1) for column in ("Intercept", "x")]
    _agrees(cli.json(line, TEXT), names, peer.params.T.stack(), peer.bse.T.stack())
    [row], [shares] = (
        cli.json("predict m.json", "x\n1\n")["predictions"],
        peer.predict(pd.DataFrame({"x": [1]})).values,
    )
    assert [row[f"p_{label}"] for label in (2, 3, 0, 1)] == approx(shares, abs=0.01)


def test_a_long_delay_is_found(cli):
    times = 1000 + np.exp(3 + 0.3 * ROWS.x + 0.6 * np.random.default_rng(2).normal(size=400))
    text = ROWS.assign(rt=times).to_csv(index=False)
    result = cli.json("regress 'rt ~ x' --family shifted-lognormal", text)

    def loss(p):
        return -stats.lognorm.logpdf(times, p[2], p[3], np.exp(p[0] + p[1] * ROWS.x)).sum()

    best = optimize.minimize(loss, [3, 0.3, 0.6, 1000], method="Nelder-Mead").x
    sds = np.linalg.inv(approx_hess(best, loss, 1e-3)).diagonal() ** 0.5
    _agrees(result, ["x"], best[1:2], sds[1:2])
    assert result.row("parameters", "shift")["median"] == approx(best[3], abs=sds[3] / 2)


def test_a_delay_that_the_rows_hardly_show_still_mixes_and_is_scored(cli):
    rng = np.random.default_rng(3)
    text = "rt\n" + "\n".join(map(str, 200 + 300 * rng.lognormal(0, 0.2, 60)))
    result = cli.json("regress 'rt ~ 1' --family shifted-lognormal --diagnostics", text)
    assert (result["trusted"], result["loo"]) == (True, approx(-60 * 5.55, rel=0.05))


def test_hazards_with_strata_and_late_entry(cli):
    rows = ROWS.assign(start=ROWS.time * (ROWS.se - 0.8) * 2)
    options = {"status": rows.ended, "entry": rows.start.values, "strata": rows.site}
    peer = smf.phreg("time ~ x + y", rows, **options).fit()
    line = "regress 'time ~ x + y + strata(site)' --family cox --event ended --entry start"
    _agrees(cli.json(line, rows.to_csv(index=False)), ["x", "y"], peer.params, peer.bse)


def test_three_distinct_times_leave_a_hazard_ratio_and_its_curves_unbiased(cli):
    """The counts are exact, for a ratio of 4. Efron's rule gives 3.8."""
    shares = [-np.diff([*np.exp(-rate * np.arange(4)), 0]) for rate in (0.3, 1.2)]
    rows = pd.DataFrame({"g": [*"aaaabbbb"], "t": [1, 2, 3, 3] * 2, "e": [1, 1, 1, 0] * 2})
    text = rows.assign(n=np.round(5000 * np.ravel(shares))).to_csv(index=False)
    result = cli.json("regress 't ~ g' --family cox --event e --weight n --effect g --at 2", text)
    assert np.exp(result.row("coefficients", "g[b]")["mean"]) == approx(4, rel=0.005)
    assert result.column("means", "mean") == approx(np.exp([-0.6, -2.4]), abs=0.008)
    assert result["trusted"]


def test_each_stratum_has_its_own_curve_in_effects_and_in_a_saved_model(cli):
    line = "regress 'time ~ se + strata(arm)' --family cox --event ended --save m.json"
    found = cli.json(f"{line} --effect arm --at 1", TEXT).column("means", "mean")
    new = cli.json("predict m.json --level 0.5", "se,arm\n1,A\n1,B\n1,C\n")["predictions"]
    for share, row, (_, own) in zip(found, new, ROWS.groupby("arm"), strict=False):
        peer = SurvfuncRight(own.time, own.ended)
        assert share == approx(peer.surv_prob[peer.surv_times <= 1][-1], abs=0.03)
        assert row["prediction_lower"] == approx(peer.quantile(0.25), rel=0.1)
    assert new[2]["prediction"] is None


def test_a_stored_cox_model_still_predicts(cli):
    """Its rows had whole times, and the hazards 0.3 in stratum a and 1 in b, times 2^x."""
    stored = Path(__file__).parents[2] / "fixtures" / "v3-cox.json"
    result = cli.json(f"predict {stored} --level 0.5", "x,g\n1,a\n0,b\n")
    assert result.column("predictions", "prediction_upper") == approx([3, 2])
    means = 1 / -np.expm1([-0.6, -1])  # of geometric times; the fit ends at 3
    assert result.column("predictions", "prediction") == approx(means, rel=0.05)


def test_leave_one_out_compares_a_free_baseline_with_a_shape(cli):
    line = "loo 'time ~ x * arm' --family cox --family weibull --event ended"
    assert cli.json(line, TEXT)["best_family"] == "weibull"
    gap = ROWS.assign(time=ROWS.time + 5 * (ROWS.time > 0.8))
    assert cli.json(line, gap.to_csv(index=False))["best_family"] == "cox"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("'p ~ x' --family beta", ["line 3", "zeros ~ 1"]),
        ("'I(1-p) ~ x' --family beta", ["line 3", "1 minus"]),
        ("'x ~ p' --family beta", ["line 2", "percentages"]),
        ("'e ~ x' --family beta-binomial", ["--trials"]),
        ("'x ~ p + strata(e)' --family weibull", ["--family cox"]),
        ("'x ~ p' --family weibull --entry e", ["--entry"]),
        ("'x ~ e' --family cox --entry t", ["line 4", "below x"]),
        ("'x ~ strata(e)' --family cox", ["bayescli survival"]),
        ("'x ~ p * e + strata(e)' --family cox", ["- e"]),
        ("'x ~ 0 + p' --family cox", ["Leave out the 0"]),
        ("'x ~ p' --family cox --event 'e == 7'", ["event"]),
    ],
)
def test_what_a_family_cannot_hold_is_refused(cli, line, words):
    error = cli.error(f"regress {line}", "p,x,e,t\n0.5,2,1,0\n0,3,0,1\n0.2,4,1,4\n")
    assert [word for word in words if word not in error] == []


def test_ratios_that_were_asked_for_are_shown_beside_long_names(cli):
    text = ROWS.rename(columns={"x": "systolic_blood_pressure"}).to_csv(index=False)
    shown = cli("regress 'share ~ systolic_blood_pressure' --family beta --ratios", text).out
    [heading] = (line.split() for line in shown.splitlines() if line.startswith(" term"))
    assert {"mean", "ratio", "ratio_lower", "ratio_upper"} <= set(heading)


def test_a_shape_has_a_mean_only_if_the_data_bound_it(cli):
    rng = np.random.default_rng(1)
    shapes = []
    for counts in (rng.poisson(5, 400), rng.negative_binomial(2, 0.3, 400)):
        text = pd.DataFrame({"y": counts}).to_csv(index=False)
        result = cli.json("regress 'y ~ 1' --family negative-binomial", text)
        shapes.append(result.row("parameters", "shape"))
    assert shapes[0]["mean"] is None
    assert shapes[0]["median"] > 20
    assert shapes[1]["mean"] == approx(2, abs=0.5)


def test_no_hazard_is_made_up_for_the_ages_before_anybody_entered(cli):
    rng = np.random.default_rng(5)
    start, treated = rng.uniform(50, 70, 1500), np.arange(1500) % 2
    age = (start**5 + rng.exponential(size=1500) * 80**5 / 2**treated) ** 0.2
    rows = {"start": start, "age": np.minimum(age, start + 15), "died": (age < start + 15) * 1}
    text = pd.DataFrame(rows | {"arm": np.where(treated, "B", "A")}).to_csv(index=False)
    line = "regress 'age ~ arm' --family cox --event died --entry start --effect arm --at 75"
    result = cli.json(f"{line} --save m.json", text)
    ratio, ages = np.exp(result.row("coefficients", "arm[B]")["mean"]), rows["age"]
    deaths = ages[(rows["died"] == 1) & (ages <= 75)]
    breslow = sum(1 / (ratio**treated)[(start < at) & (ages >= at)].sum() for at in deaths)
    expected = np.exp(-breslow * np.array([1, ratio]))
    assert result.column("means", "mean") == approx(expected, abs=0.02)
    assert "before age = 50" in " ".join(result["notes"])
    [lower] = cli.json("predict m.json", "arm\nA\n").column("predictions", "prediction_lower")
    assert lower == approx((50**5 - np.log(0.975) * 80**5) ** 0.2, abs=2)


def test_a_population_with_no_finite_mean_is_pointed_to_its_fitted_groups(cli):
    rng = np.random.default_rng(2)
    g, x = np.arange(400) % 20, np.arange(400) // 200
    y = np.exp(x / 2 + np.exp(rng.normal(-1, 0.5, 20))[g] * rng.normal(size=400))
    text = pd.DataFrame({"g": g, "x": x, "y": y}).to_csv(index=False)
    line = "regress 'y ~ x; sigma ~ (1|g)' --family lognormal --effect x=0,1"
    assert "--these-groups" in cli.error(line, text, code=3)
    means = cli.json(f"{line} --these-groups", text).column("means", "mean")
    assert means == approx([y[:200].mean(), y[200:].mean()], rel=0.1)
