"""Each check finds its fault, whose remedy runs and is trusted; and repairs reach every answer."""

import shlex

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import signal, special, stats
from statsmodels.stats.meta_analysis import combine_effects

from benchmarks.doubts import false_effects

N = 240


@pytest.fixture
def rows(cli):
    rng, day = np.random.default_rng(3), np.arange(N)
    x, noisy, noise = rng.uniform(0, 10, N), rng.random(N) < 0.12, rng.normal(size=N)
    drift = signal.lfilter([1], [1, -0.7], noise)
    columns = {"day": day, "late": np.where(day < N / 2, "a", "b"), "x": x, "n": np.full(N, 30)}
    columns |= {"g": np.where(noisy, "b", "a"), "fine": x + noise, "drift": drift}
    columns |= {"unequal": noise * np.where(noisy, 4, 1), "bent": (x - 3) ** 2 + 4 * noise}
    columns |= {"wavy": 2 * np.sin(x) + noise / 2, "typo": np.where(day == 16, 300, x + noise)}
    columns |= {"wild": rng.negative_binomial(1.5, 0.15, N), "tame": rng.poisson(np.exp(x / 5))}
    columns |= {"hollow": rng.poisson(6, N) * (rng.random(N) < 0.7), "skew": rng.gamma(0.7, size=N)}
    columns |= {"u": 1 * (rng.random(N) < special.expit((x - 5) ** 2 / 4 - 2))}
    columns |= {"hits": rng.binomial(30, rng.beta(2, 3, N)), "apart": 1 * (x > 5)}
    columns |= {"streak": 1 * (drift > 0), "busy": rng.poisson(np.exp(3 + drift / 8))}
    columns |= {"waits": rng.gamma(0.4, size=N), "share": special.expit(3 * (x > 5) + noise / 4)}
    frame = pl.DataFrame(columns)
    frame.write_csv("d.csv")
    return frame


def _standing(result):
    return [doubt for doubt in result["doubts"] if not doubt["repaired"]]


@pytest.mark.parametrize(
    ("line", "check", "remedy"),
    [
        ("regress 'bent ~ x'", "curve", "I(x^2)"),
        ("regress 'wavy ~ x'", "curve", "gp(x)"),
        ("laplace logistic 'u ~ x'", "curve", "I(x^2)"),
        ("regress 'typo ~ x'", "shape", "student"),
        ("regress 'skew ~ 1' --family lognormal", "shape", "gamma"),
        ("laplace poisson 'wild ~ x' --prior-sd 3", "dispersion", "negative-binomial"),
        ("select 'wild ~ x + g' --family poisson", "dispersion", "negative-binomial"),
        ("laplace logistic 'apart ~ x'", "prior", "--prior-sd 10"),
        ("regress 'drift ~ late' --prior ridge", "serial", "regress"),
        ("regress 'unequal ~ g' --family gaussian", "spread", "regress"),
        ("bic 'drift ~ late' 'drift ~ 1'", "serial", "regress"),
        ("loo 'bent ~ x' 'bent ~ 1'", "curve", "I(x^2)"),
        ("posterior normal --column drift", "serial", "'drift ~ 1'"),
        ("posterior normal --column fine --sigma 1", "dispersion", "posterior normal"),
        ("bayes-factor t-test --column unequal --group g", "spread", "factor(g)"),
        ("bayes-factor t-test --column drift --paired fine", None, ""),
        ("bayes-factor correlation --columns x,bent", "curve", "I(x^2)"),
        ("bayes-factor anova 'drift ~ late'", "serial", "factor(late)"),
        ("regress 'drift ~ late' --family student", "serial", "ar()"),
        ("regress 'unequal ~ g' --prior weak", "spread", "; sigma ~ "),
        ("regress 'exp(drift) ~ late' --family lognormal", "serial", "log(exp(drift)) ~"),
        ("frequentist mean --column drift", "serial", "'drift ~ 1'"),
        ("laplace poisson 'hollow ~ x'", "zeros", "zeros ~ 1"),
        ("regress 'wild ~ x; zeros ~ 1' --family poisson", "dispersion", "negative-binomial"),
        ("regress 'I(skew*u) ~ 1; zeros ~ 1' --family lognormal", "shape", "--family"),
        ("laplace logistic 'hits ~ x' --trials n", "dispersion", "beta-binomial"),
        ("posterior beta --successes hits --trials n", "dispersion", "beta-binomial"),
        ("bayes-factor coin --heads hits --flips 30", "dispersion", "beta-binomial"),
        ("posterior gamma --events wild --exposure 2", "dispersion", "exp(Intercept)/2"),
        ("posterior beta --column streak", "serial", "lag("),
        ("bayes-factor coin --column streak --positive 0", "serial", '== "0"'),
        ("frequentist proportion --column streak", "serial", "lag("),
        ("posterior beta --column apart", None, ""),
        ("posterior gamma --column busy", "serial", "rate=Intercept"),
        ("posterior gamma --column waits --durations", "shape", "rate=1/Intercept"),
        ("posterior gamma --column x --durations", None, ""),
        ("regress 'share ~ 1' --family beta --draws 500", "shape", "logit(share) ~"),
        ("regress 'share ~ 1' --family lognormal --draws 500", "shape", "log(share) ~"),
        ("regress 'share ~ 1' --family weibull --event u --draws 500", "shape", "survival"),
        ("regress 'fine ~ x + g'", None, ""),
        ("laplace poisson 'tame ~ x'", None, ""),
    ],
)
def test_a_fault_is_found_and_its_remedy_is_trusted(cli, rows, line, check, remedy):
    result = cli.json(f"{line} d.csv")
    if check is None:
        assert (result["trusted"], result["doubts"]) == (True, [])
        return
    first = _standing(result)[0]
    assert (result["trusted"], first["check"], remedy in first["remedy"]) == (False, check, True)
    assert cli.json(shlex.join(shlex.split(first["remedy"])[1:]))["trusted"]


def test_a_doubt_stops_a_gate_until_it_is_accepted(cli, rows):
    line = "regress 'bent ~ x' d.csv --check 'n > 10'"
    assert [cli(f"{line} {more}").code for more in ("", "--accept curve")] == [3, 0]


def test_unequal_spread_gives_the_sandwich_and_each_groups_own_t(cli, rows):
    result = cli.json("regress 'unequal ~ g' d.csv --effect g")
    assert (result["trusted"], result.column("doubts", "repaired")) == (True, [True])
    for level in "ab":
        y = rows.filter(g=level)["unequal"].to_numpy()
        row = result.row("means", level)
        ends = stats.t.interval(0.95, len(y) - 1, y.mean(), stats.sem(y))
        assert [row["lower"], row["upper"]] == pytest.approx(ends, abs=0.01 * stats.sem(y))
    big = pl.concat([rows] * 3).sample(fraction=1, shuffle=True, seed=1)
    peer = sm.OLS(big["unequal"].to_numpy(), sm.add_constant(1.0 * (big["g"].to_numpy() == "b")))
    found = cli.json("regress 'unequal ~ g'", big.write_csv()).column("coefficients", "se")
    assert found == pytest.approx(peer.fit(cov_type="HC2").bse)
    weighted = rows.with_columns(w=3).write_csv()
    counted = cli.json("regress 'unequal ~ g' --weight w", weighted).column("coefficients", "se")
    assert counted == pytest.approx(found)


def test_predictions_and_means_of_logs_follow_unequal_spread(cli, rows):
    sds = [rows.filter(g=level)["unequal"].std() for level in "ab"]
    cli.json("regress 'unequal ~ g' d.csv --save m.json")
    found = cli.json("predict m.json", "g\na\nb\n").column("predictions", "prediction_sd")
    assert found == pytest.approx(sds, rel=0.1)
    many = pl.concat([rows] * 20).sample(fraction=1, shuffle=True, seed=1)
    amounts = many.with_columns(y=(pl.col("unequal") / 4).exp())
    means = cli.json("regress 'log(y) ~ g' --effect g", amounts.write_csv()).column("means", "mean")
    assert means == pytest.approx([amounts.filter(g=g)["y"].mean() for g in "ab"], rel=0.1)


def test_studies_that_disagree_get_an_intercept_each(cli):
    rng = np.random.default_rng(0)
    se = rng.uniform(0.1, 0.3, 40)
    text = pl.DataFrame({"y": (y := rng.normal(1, np.hypot(se, 0.5))), "se": se}).write_csv()
    peer, line = combine_effects(y, se**2), "regress 'y ~ 1' --se se"
    repaired, fixed = cli.json(line, text), cli.json(f"{line} --accept heterogeneity", text)
    assert (repaired["trusted"], repaired.column("doubts", "repaired")) == (True, [True])
    sds = [result["coefficients"][0]["sd"] for result in (repaired, fixed)]
    assert sds == pytest.approx([peer.sd_eff_w_re, peer.sd_eff_w_fe], rel=0.1)
    assert (repaired["i_squared"], fixed["i_squared"]) == pytest.approx([peer.i2] * 2, abs=0.03)
    typed = cli.json(f"{line} --family gaussian", text)
    assert "(1|row)" in typed.row("doubts", "heterogeneity")["remedy"]


def test_drift_widens_effects_and_saved_models_but_moves_no_estimate(cli, rows):
    line = "regress 'drift ~ late' d.csv --effect late"
    repaired, textbook = cli.json(f"{line} --save m.json"), cli.json(f"{line} --accept serial")
    wide, narrow = (result["contrasts"][0] for result in (repaired, textbook))
    assert wide["mean"] == pytest.approx(narrow["mean"])
    assert wide["sd"] / narrow["sd"] == pytest.approx((1.7 / 0.3) ** 0.5, rel=0.3)
    [row] = cli.json("predict m.json", "late\nb\n")["predictions"]
    assert row["fit_sd"] == pytest.approx(repaired.row("means", "b")["sd"], rel=1e-3)
    assert cli.json(f"{line} --robustness")["robust"]


def test_time_gives_the_order_and_sorting_by_the_response_gives_none(cli, rows):
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1).write_csv()
    timed = cli.json("regress 'drift ~ late' --time day", shuffled).column("coefficients", "sd")
    assert timed == pytest.approx(
        cli.json("regress 'drift ~ late' d.csv").column("coefficients", "sd")
    )
    for by in (["fine"], ["late", "fine"]):
        assert cli.json("regress 'fine ~ x'", rows.sort(by).write_csv())["doubts"] == []
    growing = rows.with_columns(total=pl.col("skew").cum_sum()).write_csv()
    assert "serial" in cli.json("regress 'total ~ day'", growing).column("doubts", "check")


def test_drift_within_groups_matters_only_to_what_varies_within_them(cli, rows):
    week = pl.col("day") % 12
    text = rows.with_columns(id=pl.col("day") // 12, week=week, half=week // 6).write_csv()
    checks = [
        cli.json(f"regress 'drift ~ {terms}' --draws 1000", text).column("doubts", "check")
        for terms in ("late + (1|id)", "week + (week|id)", "half + (1|id)")
    ]
    assert [found[-1:] for found in checks] == [[], [], ["serial"]]


def test_groups_whose_slopes_differ_are_sent_to_slopes(cli):
    result = cli.json("regress 'score ~ week + (1|pupil)' examples/reading.csv --draws 400")
    assert "(week|pupil)" in result["doubts"][0]["remedy"]


def test_the_repair_of_drift_cuts_false_effects():
    name = "84 days, correlation 0.7"
    assert false_effects(name, 40, 1) < 0.15 < 0.25 < false_effects(name, 40, 1, accept="all")


def test_a_saved_model_carries_its_doubt_to_a_gate_on_its_predictions(cli):
    fit = "regress 'time ~ 1' examples/newcomb.csv --save m.json"
    gate = "predict m.json examples/newcomb.csv --check 'predictions.*.prediction > 0'"
    assert cli.json(fit)["trusted"] is False
    refused = cli(gate)
    assert (refused.code, "--accept shape" in refused.err) == (3, True)
    assert cli(f"{gate} --accept shape").code == 0
    cli.json(f"{fit} --accept shape")
    assert cli(gate).code == 0


def test_the_remedy_for_streaks_has_the_sd_of_a_markov_chains_mean(cli):
    y = np.cumsum(np.random.default_rng(0).random(2000) < 0.1) % 2
    text = pl.DataFrame({"p": np.where(y, "won", "lost")}).write_csv()
    [doubt] = cli.json("posterior beta --column p --positive won", text)["doubts"]
    row = cli.json(shlex.join(shlex.split(doubt["remedy"])[1:]), text).row("parameters", "p_")
    assert row["sd"] == pytest.approx(np.sqrt(0.25 / 2000 * 1.8 / 0.2), rel=0.1)
    assert row["mean"] == pytest.approx(y.mean(), abs=0.005)


@pytest.mark.parametrize("line", ["regress 'tame ~ 1'", "posterior beta --column u"])
def test_rows_sorted_within_factors_that_the_model_lacks_have_no_order(cli, rows, line):
    response = "u" if line.startswith("posterior") else "tame"
    blocks = rows.select("day", response, a=pl.col("day") % 5, b=pl.col("day") % 3)
    assert cli.json(line, blocks.sort("a", "b", response).write_csv())["doubts"] == []


@pytest.mark.parametrize(
    ("command", "after", "check"),
    [
        ("t-test", "drift", "serial"),
        ("t-test", "typo", "shape"),
        ("correlation", "bent", "curve"),
        ("t-test", "fine", None),
        ("correlation", "fine", None),
    ],
)
def test_long_pairs_get_the_doubts_of_wide_ones(cli, rows, command, after, check):
    wide = rows.select(id="day", a="x", b=pl.col(after) + pl.col("x") * (after == "drift"))
    flags = "--column b --paired a" if command == "t-test" else "--columns a,b"
    long = wide.unpivot(index="id").write_csv()
    results = (
        cli.json(f"bayes-factor {command} {flags}", wide.write_csv()),
        cli.json(f"bayes-factor {command} --column value --group variable --id id", long),
    )
    assert [[d["check"] for d in r["doubts"]][:1] for r in results] == [[check] * bool(check)] * 2


def test_pairs_that_are_sorted_by_one_side_do_not_drift(cli, rows):
    text = rows.sort("x").write_csv()
    assert cli.json("bayes-factor t-test --column skew --paired x", text)["trusted"]


def test_a_hazard_ratio_that_fades_is_found_in_each_stratum(cli):
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=1000), rng.integers(3, size=1000)
    times = np.exp(x + g / 2 + rng.normal(size=1000))
    text = pl.DataFrame({"x": x, "g": g, "t": times}).write_csv()
    result = cli.json("regress 't ~ x + strata(g)' --family cox --draws 500", text)
    remedy = shlex.split(result.row("doubts", "proportional")["remedy"])
    assert cli.json(shlex.join(remedy[1:]), text)["trusted"]


def test_the_change_of_a_hazard_ratio_is_the_trend_of_schoenfelds_residuals(cli):
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    t = rng.exponential(np.exp(-x))
    t = np.where(t > 0.5, 0.5 + rng.exponential(size=400), t)
    risks = np.exp(sm.PHReg(t, x[:, None]).fit().params[0] * x) * (t >= t[:, None])
    risks /= risks.sum(axis=1, keepdims=True)
    residuals, variances = x - risks @ x, risks @ x**2 - (risks @ x) ** 2
    ranks = (stats.rankdata(t) - np.average(stats.rankdata(t), weights=variances)) / 400
    change = np.exp(abs(ranks @ residuals) / (ranks**2 @ variances) * x.std())
    text = pl.DataFrame({"x": x, "t": t}).write_csv()
    [doubt] = cli.json("regress 't ~ x' --family cox --draws 500", text)["doubts"]
    said = doubt["message"].split("a factor of ")[1].split()[0]
    assert float(said) == pytest.approx(change, rel=0.1)


@pytest.mark.parametrize("size", [200, 3000, 100_000])
def test_tallies_that_are_written_out_are_no_streaks(cli, size):
    chain = np.cumsum(np.random.default_rng(0).random(size) < 0.1) % 2
    texts = (pl.DataFrame({"y": y}).write_csv() for y in (chain, 1 * (np.arange(size) % 100 < 12)))
    trusted = [cli.json("posterior beta --column y", text)["trusted"] for text in texts]
    assert trusted == [False, True]
