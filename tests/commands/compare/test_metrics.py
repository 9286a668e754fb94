"""`compare metrics`, against tea-tasting, a plain Bayesian bootstrap and A/A tests."""

import re

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from bayescli.core.comparison.bootstrap import PRIOR_WEIGHT
from bayescli.core.comparison.effects import DRAWS
from bayescli.inputs.tables import source
from benchmarks.experiments import null_experiments

METRICS = "compare metrics --group arm"
USERS = f"{METRICS} examples/users.csv"
ENDS = [0.025, 0.975]


def csv_of(**columns):
    return pl.DataFrame(columns, strict=False).fill_nan(None).write_csv()


def two_arms(a, b, **columns):
    return csv_of(arm=["A"] * len(a) + ["B"] * len(b), x=np.append(a, b), **columns)


def only_row(cli, flags, rows):
    result = cli.json(f"{METRICS} {flags}", rows)
    [row] = result["metrics"]
    return row, " ".join([*result["notes"], *result.column("doubts", "message")])


def test_the_normal_limit_agrees_with_tea_tasting(cli):
    import tea_tasting as tt

    settings = {"use_t": False, "equal_var": False}
    peers = {
        "revenue": (tt.Mean("revenue", **settings), 1e-9),
        "clicks/sessions": (tt.RatioOfMeans("clicks", "sessions", **settings), 1e-9),
        # It takes the covariate's slope across the arms, not within them, which differs by O(1/n).
        "minutes": (tt.Mean("minutes", "pre_minutes", **settings), 1e-3),
        "latency/sessions": (tt.RatioOfMeans("latency", "sessions", "clicks", **settings), 2e-2),
    }
    flags = "--covariate minutes=pre_minutes --covariate latency/sessions=clicks"
    result = cli.json(f"{USERS} {flags} --metric {' --metric '.join(peers)}")
    for name, (metric, tolerance) in peers.items():
        peer = metric.analyze(pl.read_csv("examples/users.csv"), "A", "B", "arm")
        row = result.row("metrics", f"{name}[B]")
        theirs = [
            peer.control,
            peer.treatment,
            peer.effect_size_ci_lower,
            peer.effect_size_ci_upper,
        ]
        ours = [row[key] for key in ("baseline", "mean", "lower", "upper")]
        assert ours == approx(theirs, abs=tolerance * row["sd"], rel=0)
        assert row["p_better"] == approx(stats.norm.cdf(peer.statistic), abs=tolerance)


@pytest.mark.parametrize("kind", ["eti", "hdi"])
def test_the_lift_and_the_loss_of_normal_estimates(cli, kind):
    [row] = cli.json(f"{USERS} --metric revenue --minimize revenue --interval {kind}")["metrics"]
    arms = pl.read_csv("examples/users.csv").sort("arm").partition_by("arm")
    grid = stats.norm.ppf((np.arange(1500) + 0.5) / 1500)
    a, b = np.meshgrid(*(arm["revenue"].mean() + stats.sem(arm["revenue"]) * grid for arm in arms))
    lifts = np.sort(b / a - 1, axis=None)
    held = int(0.95 * len(lifts))
    start = (lifts[held:] - lifts[:-held]).argmin() if kind == "hdi" else (len(lifts) - held) // 2
    assert [row["lift_lower"], row["lift_upper"]] == approx(lifts[[start, start + held]], abs=1e-3)
    assert row["expected_loss"] == approx(np.maximum(b - a, 0).mean(), rel=1e-3)
    assert (row["p_better"], row["verdict"]) == (approx((b < a).mean(), abs=2e-4), "worse")


@pytest.mark.parametrize("metric", ["x", "x/y"])
def test_skewed_units_get_the_bayesian_bootstrap(cli, metric):
    rng, sizes = np.random.default_rng(2), (900, 300)
    y = rng.geometric(0.3, 1200) if metric == "x/y" else np.ones(1200)
    x = y * (rng.random(1200) < 0.3) * rng.lognormal(0, 1.3, 1200)
    row, _ = only_row(cli, f"--metric {metric} --split 3,1", two_arms(x[:900], x[900:], y=y))
    draws = []
    for own in np.split(np.arange(1200), sizes[:1]):
        residuals = x - y * x[own].sum() / y[own].sum()
        units = np.append(own, [residuals.argmin(), residuals.argmax()])
        weights = rng.dirichlet([1] * len(own) + [PRIOR_WEIGHT] * 2, 12_000)
        draws.append(weights @ x[units] / (weights @ y[units]))
    gaps, lifts = draws[1] - draws[0], draws[1] / draws[0] - 1
    assert abs(stats.skew(gaps)) > 0.5, "the normal limit would do"
    assert row["sd"] == approx(gaps.std(), rel=0.04)
    assert [row["lower"], row["upper"]] == approx(np.quantile(gaps, ENDS), abs=0.15 * gaps.std())
    ends = [row["lift_lower"], row["lift_upper"]]
    assert ends == approx(np.quantile(lifts, ENDS), abs=0.15 * lifts.std())
    assert row["p_better"] == approx((gaps > 0).mean(), abs=0.015)
    assert row["expected_loss"] == approx(np.maximum(-gaps, 0).mean(), abs=0.02 * gaps.std())


def test_rare_events_give_two_betas_and_no_certainty(cli):
    row, notes = only_row(cli, "--metric x --split 50,1", two_arms(np.arange(5000) < 10, [0] * 100))
    a, b = (stats.beta(k + PRIOR_WEIGHT, n - k + PRIOR_WEIGHT) for k, n in ((10, 5000), (0, 100)))
    assert row["p_better"] == approx(a.expect(b.sf), abs=0.01)
    assert (row["verdict"], row["doubtful"], row["lift_lower"]) == ("unclear", True, approx(-1))
    assert "every unit of arm 'B' has the same value" in notes


def test_a_small_sample_is_no_surer_than_welch(cli):
    a, b = np.random.default_rng(0).normal([[10], [12]], [[1], [2]], (2, 8))
    row, notes = only_row(cli, "--metric x", two_arms(a, b))
    welch = stats.ttest_ind(b, a, equal_var=False).confidence_interval()
    assert 1 < (row["upper"] - row["lower"]) / (welch.high - welch.low) < 1.2
    assert (row["doubtful"], "only 8 units" in notes) == (True, True)


@pytest.mark.parametrize("events", [1, 6])
def test_a_quantile_has_the_bootstraps_posterior(cli, events):
    rng, user = np.random.default_rng(1), np.arange(800 * events) // events
    x = rng.lognormal(0, 0.5, 800)[user] * rng.lognormal(0, 0.1, len(user))
    a, b = np.split(x, 2)
    flags = "--metric 'p80(x)'" + (" --unit user" if events > 1 else "")
    row, notes = only_row(cli, flags, two_arms(a, b + 0.1, user=user))
    draws = []
    for values in (a, b + 0.1):
        order = np.argsort(values)
        shares = rng.dirichlet(np.ones(400), 3000)[:, user[order]].cumsum(axis=1) / events
        draws.append(values[order][(shares < 0.8).sum(axis=1)])
    assert row["difference"] == approx(np.quantile(b, 0.8) + 0.1 - np.quantile(a, 0.8))
    assert row["sd"] == approx(np.std(draws[1] - draws[0]), rel=0.08)
    assert row["p_better"] == approx((draws[1] > draws[0]).mean(), abs=0.04)
    assert (row["n"], notes) == (400, "")


@pytest.mark.parametrize(
    "name", ["Revenue, heavier tail", "Clicks per session", "p95 of latency", "Covariate, 90/10"]
)
def test_equal_arms_have_few_false_winners(cli, name):
    p = np.array(
        cli.json(null_experiments(name, 100, "null.parquet")).column("metrics", "p_better")
    )
    assert stats.binomtest(int((abs(p - 0.5) > 0.475).sum()), 100, 0.05).pvalue > 0.01
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_events_give_what_their_totals_give(cli):
    rng = np.random.default_rng(0)
    user = rng.integers(0, 300, 1500)
    events = pl.DataFrame(
        {"user": user, "arm": user % 2, "x": rng.poisson(2 + user % 7), "before": user % 7}
    )
    totals = events.group_by("user").agg(pl.first("arm", "before"), pl.sum("x"), pl.len())
    rolled, given = (
        cli.json(f"{METRICS} --metric x --covariate x=before {flags}", rows.write_csv())["metrics"]
        for rows, flags in ((events, "--unit user --metric x/1"), (totals, "--metric x/len"))
    )
    for key in ("n", "mean", "difference", "sd", "lift_upper", "p_better"):
        assert [row[key] for row in rolled] == approx([row[key] for row in given], rel=1e-3)
    [note] = cli.json(f"{METRICS} --unit user --metric before", events.write_csv())["notes"]
    assert "same 'before', and --unit adds them up" in note


def test_small_batches_and_an_offset_change_nothing(cli, monkeypatch):
    x = np.random.default_rng(0).lognormal(0, 2, 3000).round(2)
    whole, _ = only_row(cli, "--metric x", two_arms(x[:1500], x[1500:]))
    monkeypatch.setattr(source, "BATCH_CELLS", 500)
    parts, _ = only_row(cli, "--metric x", two_arms(x[:1500] + 1e9, x[1500:] + 1e9))
    for key in ("difference", "sd", "lower", "p_better"):
        assert parts[key] == approx(whole[key], rel=1e-3)


def test_a_sceptical_prior_shrinks_as_two_normals_do(cli):
    line = f"{USERS} --metric minutes --covariate minutes=pre_minutes"
    [flat] = cli.json(line)["metrics"]
    sd = (flat["lift_upper"] - flat["lift_lower"]) / 2 / 1.959964
    for prior_sd in (1, 0.005, 0.0002):
        [row] = cli.json(f"{line} --lift-prior 'normal(0,{prior_sd})'")["metrics"]
        kept = prior_sd**2 / (prior_sd**2 + sd**2)
        shrunk = stats.norm(kept * flat["lift"], np.sqrt(kept) * sd)
        lifts = np.array([row[key] for key in ("lift", "lift_lower", "lift_upper")])
        assert lifts == approx(shrunk.ppf([0.5, *ENDS]), abs=0.1 * shrunk.std())
        differences = [row[key] for key in ("difference", "lower", "upper")]
        assert differences == approx(lifts * row["baseline"], rel=0.02)
        assert row["p_better"] == approx(shrunk.sf(0), abs=0.005)


@pytest.mark.parametrize("prior_sd", [100, 0.5, 0.1])
@pytest.mark.parametrize("counts", [(50, 5000, 0, 100), (8, 5000, 18, 5000)])
def test_a_prior_on_a_skewed_lift_weights_two_betas(cli, counts, prior_sd):
    rng, arms = np.random.default_rng(0), (counts[:2], counts[2:])
    rows = two_arms(*(np.arange(n) < k for k, n in arms))
    row, _ = only_row(cli, f"--metric x --lift-prior 'normal(0,{prior_sd})'", rows)
    a, b = (rng.beta(k + PRIOR_WEIGHT, n - k + PRIOR_WEIGHT, 400_000) for k, n in arms)
    weights = stats.norm.pdf(b / a - 1, 0, prior_sd)
    error = 0.5 / np.sqrt(DRAWS * weights.mean() ** 2 / (weights**2).mean())  # of so many draws
    assert row["p_better"] == approx(np.average(b > a, weights=weights), abs=3 * error)
    for draws, keys in (
        (b / a - 1, "lift_lower lift lift_upper"),
        (b - a, "lower difference upper"),
    ):
        expected = np.quantile(draws, [0.025, 0.5, 0.975], weights=weights, method="inverted_cdf")
        assert [row[key] for key in keys.split()] == approx(expected, abs=0.04 * np.ptp(expected))


@pytest.mark.parametrize("prior", ["normal(0,100)", "normal(0,0.02)", "uniform(-0.01,0.01)"])
def test_a_sceptical_prior_makes_no_winner_of_a_tied_quantile(cli, prior):
    rows = two_arms(np.repeat([40, 41], [600, 400]), np.repeat([40, 41], [490, 510]))
    row, _ = only_row(cli, f"--metric 'median(x)' --lift-prior '{prior}'", rows)
    tie = stats.binom.cdf(489, 999, 0.5)
    odds = {"normal(0,100)": 1, "normal(0,0.02)": np.exp(-(1.25**2) / 2)}.get(prior, 0)
    expected = 1 - tie / (tie + odds * (1 - tie)) / 2
    assert (row["p_better"], row["verdict"]) == (approx(expected, abs=0.005), "unclear")


def test_a_sceptical_prior_reaches_beyond_the_draws(cli):
    grid = stats.norm.ppf((np.arange(90) + 0.5) / 90)
    rows = two_arms(100 + grid, 102 + grid)
    row, _ = only_row(cli, "--metric x --lift-prior 'normal(0,0.0015)'", rows)
    kept = 0.0015**2 / (0.0015**2 + 2 / 90 / 100**2)
    assert row["lift"] == approx(0.02 * kept, rel=0.1)
    assert row["lift_upper"] - row["lift"] == approx(1.96 * 0.0015 * np.sqrt(1 - kept), rel=0.1)


def test_robustness_gives_the_answer_under_each_prior(cli):
    line = f"{USERS} --metric revenue"
    result = cli.json(f"{line} --lift-prior 'normal(0,0.1)' --robustness")
    flags = {"narrower": 0.05, "as given": 0.1, "wider": 0.2}
    flags = {name: f"--lift-prior 'normal(0,{sd})'" for name, sd in flags.items()} | {"flat": ""}
    for name, flag in flags.items():
        [row] = cli.json(f"{line} {flag}")["metrics"]
        assert result.row("robustness", name)["revenue[B]"] == row["p_better"]
    assert result["robust"] is False


@pytest.mark.parametrize(("split", "share"), [("", 0.5), ("--split B=45,A=55", 0.55)])
def test_the_split_is_weighed_against_the_plan(cli, split, share):
    result = cli.json(f"{USERS} --metric revenue {split}")
    assert result["split_log_bf10"] == approx(-np.log(3001) - stats.binom.logpmf(1504, 3000, share))
    wrong = share != 0.5
    assert (result.column("doubts", "check"), result["trusted"]) == (["split"] * wrong, not wrong)


def test_three_arms_are_each_measured_from_the_baseline(cli):
    x = np.random.default_rng(0).normal(10, 1, 900) + np.repeat([1, 0, -1], 300)
    rows = csv_of(arm=np.repeat([*"ABC"], 300), x=x)
    result = cli.json(f"{METRICS} --metric x --baseline B", rows)
    assert [(r["name"], r["verdict"]) for r in result["metrics"]] == [
        ("x[A]", "better"),
        ("x[C]", "worse"),
    ]
    null = stats.multinomial.logpmf([300] * 3, 900, [1 / 3] * 3)
    assert result["split_log_bf10"] == approx(np.log(2 / 901 / 902) - null)


def test_odd_metrics_get_an_answer_or_a_cause_and_spoil_no_other(cli):
    x, b = np.random.default_rng(0).lognormal(0, 1, 80), np.arange(80) >= 40
    odd = {
        "allocations": np.where(b, 50, 5),
        "same": np.full(80, 0.1),
        "profit": x - 5,
        "zero": b * x,
        "patchy": np.where(np.arange(80) % 4, x, np.nan),
        "absent": np.where(b, x, np.nan),
        "huge": x * 1e200,
        "tiny": x * 1e-200,
        "won": np.where(x > 1, "yes", "no"),
    }
    rows = two_arms(x[:40], x[40:], **odd)
    flags = " ".join(f"--metric {name}" for name in (*odd, "x/zero", "x/profit", "'p99(x)'"))
    result = cli.json(f"{METRICS} {flags} --metric x --minimize allocations", rows)
    found, notes = {row["metric"]: row for row in result["metrics"]}, "\n".join(result["notes"])
    assert found["x"] == only_row(cli, "--metric x", rows)[0]
    keys = ("difference", "lift_upper", "p_better", "expected_loss", "verdict")
    assert [found["allocations"][key] for key in keys] == [45, 9, 0, 45, "worse"]
    assert [found["same"][key] for key in keys] == [0, 0, 0.5, 0, "same"]
    assert found["profit"]["difference"] == approx(found["x"]["difference"])
    assert (found["profit"]["lift"], found["zero"]["lift"], found["patchy"]["n"]) == (
        None,
        None,
        30,
    )
    assert found["won"]["mean"] == approx((x[b] > 1).mean())
    for name in ("absent", "huge", "tiny", "x/zero", "x/profit", "p99(x)"):
        assert found[name]["p_better"] is found[name]["verdict"] is None
        assert re.search(re.escape(f"{name}[B]") + ".*: No answer, since", notes)
    assert re.search(r"profit\[B\] and zero\[B\]: The baseline may be 0", notes)
    assert "10 of 40 in A and 10 of 40 in B" in notes
    assert cli(f"{METRICS} {flags} --check 'metrics.*.p_better > 0'", rows).code == 2


def test_a_coarse_quantile_counts_ties_as_half(cli):
    values = np.repeat([1, 2, 3], [100, 102, 198])
    row, notes = only_row(cli, "--metric 'median(x)'", two_arms(values, values))
    assert (row["p_better"], "tie" in notes) == (approx(0.5, abs=0.01), True)


def test_a_quantile_that_ties_make_certain_is_not_called_constant(cli):
    values = np.repeat([1, 4, 5], [100, 600, 300])
    line, rows = f"{METRICS} --metric 'median(x)'", two_arms(values, values)
    result = cli.json(line, rows)
    [note] = result["notes"]
    assert "tie at this quantile" in note
    assert result["summary"] == "Against A, B leaves median(x) the same."
    assert "a tie as half" in " ".join(cli(f"{line} --explain", rows).out.split())
    assert "does not vary" in only_row(cli, "--metric 'median(x)'", two_arms([4] * 50, [4] * 50))[1]


def test_a_quantile_of_one_units_rows_is_doubtful(cli):
    rng, user = np.random.default_rng(0), np.append(np.arange(400), [400] * 3000)
    a, b = rng.lognormal(5, 0.5, (2, 200))
    rows = two_arms(a, np.append(b, rng.normal(50, 2, 3000)), user=user)
    row, notes = only_row(cli, "--metric 'median(x)' --unit user", rows)
    assert (row["doubtful"], "one unit holds most of the rows of arm 'B'" in notes) == (True, True)


def test_a_single_event_is_no_outlier_and_marks_no_other_row(cli):
    y = np.random.default_rng(0).normal(10, 1, 2000)
    rows = two_arms(np.arange(1000) < 1, np.arange(1000) < 3, y=y)
    result = cli.json(f"{METRICS} --metric x --metric y", rows)
    assert (
        "x[B] rests on too few units: the variance of arm 'A' comes from one" in result["summary"]
    )
    assert "too uncertain to divide by" in " ".join(result["notes"])
    assert result.column("metrics", "doubtful") == [True, False]
    assert result.column("doubts", "remedy") == [None]


def test_events_that_lack_half_of_a_ratio_are_noted(cli):
    row, rng = np.arange(2000), np.random.default_rng(0)
    x = np.where(row % 5, np.nan, rng.normal(10, 1, 2000))
    rows = two_arms(x[:1000], x[1000:], user=row // 5, views=row % 3 + 1)
    _, notes = only_row(cli, "--metric x/views --unit user", rows)
    assert "'x' has a value in 400 rows and 'views' in 2,000" in notes


@pytest.mark.parametrize("lacking", [200, 400])
def test_a_covariate_that_an_arm_lacks_narrows_nothing(cli, lacking):
    z, noise = np.random.default_rng(0).normal(10, 1, (2, 400))
    a, b = np.split(z + noise / 2, 2)
    rows = two_arms(a, b, z=np.where(np.arange(400) < lacking, np.nan, z))
    row, notes = only_row(cli, "--metric x --covariate x=z", rows)
    assert row["sd"] == approx(np.hypot(stats.sem(a), stats.sem(b)))
    assert ("nothing is adjusted" in notes, "at its mean" in notes) == (True, lacking < 400)


def test_a_covariate_that_copies_the_metric_is_named(cli):
    z = np.random.default_rng(0).normal(10, 1, 400)
    _, notes = only_row(cli, "--metric x --covariate x=z", two_arms(z[:200], z[200:], z=z))
    assert ("predicts every unit exactly" in notes, "does not vary" in notes) == (True, False)


def test_a_group_that_lost_an_arm_does_not_pass_for_a_good_split(cli):
    x = np.random.default_rng(0).normal(10, 1, 200)
    rows = csv_of(g=np.repeat([*"uv"], [120, 80]), arm=np.repeat([*"ABCAB"], 40), x=x)
    [note] = cli.json(f"{METRICS} --metric x --by g", rows)["notes"]
    assert "g v: There are no rows of 'C'" in note
    result = cli.json(f"{METRICS} --metric x --by g --split 1,1,1", rows)
    null = stats.multinomial.logpmf([40, 40, 0], 80, [1 / 3] * 3)
    assert result.column("results", "split_log_bf10")[1] == approx(np.log(2 / 81 / 82) - null)


def test_differences_in_different_units_get_a_forest_each(report_of):
    x = np.random.default_rng(0).normal(-1, 1, 400)
    report = report_of(f"{METRICS} --metric x --metric y", two_arms(x[:200], x[200:], y=1000 * x))
    assert [figure.labels for figure in report.figures()] == [["x[B]"], ["y[B]"]]


def test_a_dominant_unit_is_named_and_decides_nothing(cli):
    x = np.random.default_rng(0).exponential(1, 1000)
    x[700] = 1e4
    result = cli.json(f"{METRICS} --metric x --robustness", two_arms(x[:500], x[500:]))
    assert "line 702" in result["summary"]
    [remedy] = result.column("doubts", "remedy")
    assert cli.json(remedy.removeprefix("bayescli "), two_arms(x[:500], x[500:]))["trusted"]
    assert (result["metrics"][0]["verdict"], result["robust"]) == ("unclear", False)


def test_a_unit_without_the_covariate_stays_in(cli):
    users = pl.read_csv("examples/users.csv")
    patchy = users.with_columns(pl.when(pl.col("day") > 3).then("pre_minutes"))
    filled = patchy.with_columns(pl.col("pre_minutes").cast(float).fill_null(strategy="mean"))
    flags = "--metric minutes --covariate minutes=pre_minutes"
    (row, notes), (expected, _) = (only_row(cli, flags, t.write_csv()) for t in (patchy, filled))
    assert row == approx(expected)
    assert f"{patchy['pre_minutes'].null_count()} units" in notes


def test_a_covariate_that_the_arm_moved_is_noted(cli):
    rng = np.random.default_rng(0)
    after = rng.normal(0, 1, 400) + np.repeat([0, 1], 200)
    rows = two_arms(*np.split(10 + after + rng.normal(0, 1, 400), 2), after=after)
    assert "far more than chance" in only_row(cli, "--metric x --covariate x=after", rows)[1]


def test_a_group_without_the_baseline_has_no_answer(cli):
    rows = csv_of(g=[*"uuuuvvvv"], arm=[*"AABBBBCC"], x=np.arange(8) ** 2)
    result = cli.json(f"{METRICS} --metric x --by g", rows)
    assert result.column("results", "baseline") == ["A", None]


def test_weights_and_running_answers_are_those_of_the_rows_they_stand_for(cli):
    users, flags = pl.read_csv("examples/users.csv"), "--metric revenue --metric 'p90(latency)'"
    early = users.filter(pl.col("day") <= 2).select("arm", "revenue", "latency")
    expected = cli.json(f"{METRICS} {flags}", early.write_csv())["metrics"]
    counts = early.group_by(pl.all(), maintain_order=True).len().write_csv()
    weighed = cli.json(f"{METRICS} {flags} --weight len", counts)["metrics"]
    running = cli.json(f"{USERS} {flags} --cumulative day --where 'day <= 3'")["metrics"][2:4]
    for rows in (weighed, running):
        for row, same in zip(rows, expected, strict=True):
            assert {key: row[key] for key in same} == approx(same)


def test_only_an_exact_difference_reads_as_certain(cli):
    noise = np.random.default_rng(0).normal(size=500)
    far, exact = (
        " ".join(cli(f"{METRICS} --metric x", two_arms(10 + x, 20 + x)).out.split())
        for x in (noise, 0 * noise)
    )
    assert ">0.999 better" in far
    assert "probability over 99.99%" in far
    assert "1.000 better" in exact
    assert "probability 100%" in exact


def test_the_scorecard_fits_and_the_file_keeps_every_column(cli):
    line = f"{USERS} --metric revenue --metric clicks/sessions --metric 'p95(latency)'"
    [row, *_], lines = cli.json(line)["metrics"], cli(line).out.splitlines()
    [card] = [line for line in lines if line.startswith(" revenue[B]")]
    assert card.split() == [
        "revenue[B]",
        f"{row['baseline']:.4g}",
        *"{:+.3g}% {:+.3g}% to {:+.3g}%".format(
            *(100 * row[key] for key in ("lift", "lift_lower", "lift_upper"))
        ).split(),
        f"{row['p_better']:.3f}",
        "better",
    ]
    assert max(map(len, lines)) <= 80
    assert cli(f"{line} --format csv").out.startswith(
        "name,metric,arm,n,baseline,mean,difference,sd,lower,upper,lift,lift_lower,lift_upper,"
        "p_better,expected_loss,"
    )


@pytest.mark.parametrize(
    ("arms", "flags"),
    [
        (["A", "treatment"], ""),
        (["control", "new_checkout", "one_click"], ""),
        (["./new", "./target/release/old --input big.txt"], ""),
        (["A", "B"], "--cumulative day"),
        (["A", "B", "checkout_with_a_single_page"], ""),
        (["A", "new_checkout"], "--cumulative day"),
    ],
)
def test_long_names_keep_the_verdicts_in_one_table(cli, arms, flags):
    rng, n = np.random.default_rng(0), 6000
    converted, sessions = (rng.random(n) < 0.1).astype(int), rng.geometric(0.3, n)
    rows = csv_of(
        arm=rng.choice(arms, n),
        day=rng.choice(["2026-03-01", "2026-03-02"], n),
        converted=converted,
        revenue=converted * rng.lognormal(3.5, 1, n),
        sessions=sessions,
        clicks=rng.binomial(sessions, 0.2),
        latency=rng.lognormal(5, 0.5, n),
    )
    names = ["revenue", "revenue/converted", "clicks/sessions", "'p95(latency)'", "converted"]
    lines = cli(f"{METRICS} --metric {' --metric '.join(names)} {flags}", rows).out.splitlines()
    heads = [line.split() for line in lines if "name" in line.split()]
    assert (len(heads), {"verdict", "change"} <= {*heads[0]}) == (1, True)
    assert max(map(len, lines)) <= 80


def test_the_forests_hold_the_lifts_and_the_other_differences(report_of):
    x = np.random.default_rng(0).normal(10, 1, 400) + np.repeat([0, 1], 200)
    report = report_of(f"{METRICS} --metric x --metric loss", two_arms(x[:200], x[200:], loss=-x))
    (lifts, others), (row, loss) = report.figures(), report.tables["metrics"].records()
    assert (lifts.labels, others.labels, lifts.reference) == (["x[B]"], ["loss[B]"], 0)
    expected = [x[200:].mean() / x[:200].mean() - 1, row["lift_lower"], row["lift_upper"]]
    assert [*lifts.estimates, *lifts.lower, *lifts.upper] == approx(100 * np.array(expected))
    expected = [loss["difference"], -row["upper"], -row["lower"]]
    assert [*others.estimates, *others.lower, *others.upper] == approx(expected)


def test_the_steps_work_an_analysis_of_covariance(report_of):
    report = report_of(f"{USERS} --metric minutes --covariate minutes=pre_minutes")
    users = pl.read_csv("examples/users.csv")
    y, z, b = (
        users["minutes"].to_numpy(),
        users["pre_minutes"].to_numpy(),
        (users["arm"] == "B").to_numpy(),
    )
    design = np.column_stack([~b, b, z - z.mean()])
    first, second, slope = fit = np.linalg.lstsq(design, y)[0]
    sds = [stats.sem((y - design @ fit)[arm]) for arm in (~b, b)]
    gap = stats.norm(second - first, np.hypot(*sds))
    expected = [y[~b].mean(), 1504, y[b].mean(), 1496, slope, 1, z.mean(), first, second, *sds]
    expected += [gap.mean(), *gap.interval(0.95), 100 * (second / first - 1), gap.sf(0)]
    [step] = [step for step in report.steps() if step.startswith("minutes[B]")]
    told = re.findall(r"[0-9]+(?:\.[0-9]+)?", re.sub(r",(?=[0-9])", "", step))
    assert np.array(told, float) == approx(expected, rel=2e-3)
    assert "1,504 (50.1%) and 1,496 (49.9%)" in " ".join(report.steps())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "--metric is missing"),
        ("--metric y", "no column 'y'"),
        ("--metric x/y", "no column 'y'"),
        ("--metric 'sum(x)'", "p95(COL)"),
        ("--metric 'p0.95(x)'", "from 1 to below 100"),
        ("--metric x --minimize z", "not among the metrics"),
        ("--metric x --covariate z", "'x=z'"),
        ("--metric x --covariate x=x", "its own column"),
        ("--metric 'p50(x)' --covariate 'median(x)=z'", "cannot adjust"),
        ("--metric x --unit user", "line 4: user 'u2' is in arm 'B', but was in 'A'"),
        ("--metric x --split 1,1,1", "3 values"),
        ("--metric x --split 0,1", "above 0"),
        ("--metric x --baseline C", "'A' or 'B'"),
        ("--metric x --positive won", "no two-valued"),
        ("--metric x --lift-prior 'gamma(1,1)'", "only one sign"),
    ],
)
def test_bad_input_names_its_cause(cli, flags, cause):
    rows = "user,arm,x,z\nu1,A,1,1\nu2,A,2,1\nu2,B,3,1\nu3,B,5,1\n"
    assert cause in cli.error(f"{METRICS} {flags}", rows)


def test_no_metric_with_an_answer_exits_3(cli):
    assert "only one unit" in cli.error(f"{METRICS} --metric x", "arm,x\nA,1\nB,2\nB,3\n", code=3)


def test_a_check_on_a_verdict_that_cannot_occur_is_refused(cli):
    line = "compare metrics examples/users.csv --group arm --metric revenue -q --check"
    assert cli(f"{line} 'metrics.*.verdict != worse'").code == 0
    assert cli(f"{line} 'metrics.*.verdict != wrose'").code == 2


def test_a_covariate_is_centred_on_all_units_however_the_arms_differ_in_size(cli):
    rng = np.random.default_rng(4)
    arm = np.arange(2200) >= 2000
    before = rng.normal(10 + 0.2 * arm, 2)
    x = 3 * before + rng.normal(size=2200)
    rows = two_arms(x[~arm], x[arm], before=before)
    row, _ = only_row(cli, "--metric x --covariate x=before --split 10,1", rows)
    design = np.column_stack([~arm, arm, before - before.mean()])
    assert [row["baseline"], row["mean"]] == approx(np.linalg.lstsq(design, x)[0][:2], rel=1e-9)
