"""The checks of a comparison and their repairs, against textbook estimators and known truths."""

import shlex

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, stats
from scipy.signal import lfilter

from bayescli.inputs.tables import source
from benchmarks.comparisons import CASES, measure

SHARES = "compare proportions --group arm --successes y --trials n"
MEANS = "compare means --group arm --column y"
METRICS = "compare metrics --group arm --metric y"


def csv_of(columns):
    return pl.DataFrame(columns).write_csv()


def made(name, seed=0):
    return CASES[name].make(np.random.default_rng(seed))


def found(result):
    return [(row["check"], row["repaired"]) for row in result["doubts"]]


def ends(result):
    [row] = result.get("differences") or result.get("metrics") or [result]
    return np.array([row["lower"], row["upper"]])


@pytest.mark.parametrize("flags", ["", "--strata day"])
def test_a_ramp_gets_mantel_and_haenszels_risk_difference(cli, flags):
    rows = made("proportions, a ramp")
    n, p = rows["n"].reshape(-1, 2), (rows["y"] / rows["n"]).reshape(-1, 2)
    weights = n.prod(axis=1) / n.sum(axis=1)
    weights /= weights.sum()
    sd = np.sqrt(weights**2 @ (p * (1 - p) / n).sum(axis=1))
    result = cli.json(f"{SHARES} {flags}", csv_of(rows))
    expected = stats.norm.interval(0.95, weights @ (p[:, 1] - p[:, 0]), sd)
    assert ends(result) == approx(expected, abs=0.05 * sd)
    assert found(result) == ([] if flags else [("strata", True)])


@pytest.mark.parametrize("command", [MEANS, f"{METRICS} --split 70,30"])
def test_a_ramp_gets_least_squares_with_an_intercept_for_each_day(cli, command):
    rows = made("means, a ramp")
    design = np.column_stack([rows["arm"], np.eye(14)[rows["day"]]])
    solver = np.linalg.pinv(design)
    residuals = rows["y"] - design @ (solver @ rows["y"])
    sd = np.sqrt(solver[0] ** 2 @ (residuals**2 / (1 - (design * solver.T).sum(axis=1))))
    result = cli.json(command, csv_of(rows))
    assert ends(result).mean() == approx(solver[0] @ rows["y"], abs=1e-4 * sd)
    assert np.ptp(ends(result)) == approx(2 * 1.96 * sd, rel=0.01)
    assert (found(result), result["trusted"]) == ([("strata", True)], True)


@pytest.mark.parametrize(
    ("format", "lacking", "is_pooled"),
    [
        ("%F", 1, True),
        ("%F", 900, False),
        ("%m/%d/%Y", 0, True),
        ("d%j", 1, True),
        ("%FT%TZ", 0, True),
    ],
)
def test_a_ramp_is_found_by_any_time_that_nearly_all_rows_have(cli, format, lacking, is_pooled):
    rows = pl.DataFrame(made("means, a ramp")).filter(pl.col("day") < 12)
    moment = pl.datetime(2026, 3, pl.col("day") + 1, pl.int_range(pl.len()) % 24)
    date = pl.when(pl.int_range(pl.len()) >= lacking).then(moment.dt.strftime(format))
    result = cli.json(MEANS, rows.select("arm", "y", date=date).write_csv())
    by_day = ends(cli.json(f"{MEANS} {'' if is_pooled else '--accept all'}", rows.write_csv()))
    assert ends(result) == approx(by_day, abs=0.2 * np.ptp(by_day))
    assert found(result) == [("strata", True)] * is_pooled


def test_strata_that_lack_an_arm_are_not_left_out_silently(cli):
    rows = "arm,site,y,n\nA,x,5,50\nB,x,9,50\nA,y,7,50\nB,y,8,50\nA,z,1,300\n"
    assert "without the 60% of the data" in cli.json(f"{SHARES} --strata site", rows)["summary"]


def test_strata_of_labels_undo_simpsons_paradox(cli):
    stones = "arm,size,y,n\nA,small,81,87\nA,large,192,263\nB,small,234,270\nB,large,55,80\n"
    assert cli.json(f"{SHARES} --strata size", stones)["best"] == "A"
    assert cli.json(f"{SHARES} --accept all", stones)["best"] == "B"


def test_quiet_weekends_that_the_arms_share_widen_nothing(cli):
    rows = csv_of(made("proportions, shared quiet weekends"))
    result = cli.json(SHARES, rows)
    assert (found(result), result["dispersion"] < 2) == ([], True)
    assert ends(result) == approx(ends(cli.json(f"{SHARES} --accept all", rows)), rel=1e-9)


def test_overdispersed_counts_get_welchs_interval(cli):
    rows = made("rates, overdispersed")
    welch = stats.ttest_ind(rows["y"][1::2], rows["y"][::2], equal_var=False).confidence_interval()
    result = cli.json("compare rates --group arm --column y", csv_of(rows))
    assert ends(result) == approx(welch, abs=0.03 * np.ptp(welch))
    assert found(result) == [("dispersion", True)]


def test_a_plan_grows_with_the_dispersion(cli):
    rows = csv_of(made("proportions, noisy days"))
    line = "plan proportions --group arm --successes y --trials n --lift 2% --baseline 0"
    repaired, plain = (cli.json(f"{line} {flag}", rows) for flag in ("", "--accept all"))
    # The size for a lift is that of all trials, those in hand too.
    needed, rate = repaired["additional_per_arm"] + 140_000, 0.051
    textbook = 2 * (1 - rate) / rate * ((1.645 + 0.8416) / 0.02) ** 2 * repaired["dispersion"]
    assert needed == approx(textbook, rel=0.3)
    assert (found(repaired), found(plain)) == ([("dispersion", True)], [])


def dense_half_width(design, y, contrast):
    """Least squares under AR(1) errors, averaged over their correlation with the arcsine prior."""
    solver, df = contrast @ np.linalg.pinv(design), len(y) - design.shape[1]
    lags, logs, scales = abs(np.subtract.outer(*[np.arange(len(y))] * 2)), [], []
    for rho in np.sin(np.linspace(-1.5, 1.5, 100)):
        covariance = rho**lags
        precision = np.linalg.inv(covariance)
        gram = design.T @ precision @ design
        left = y - design @ np.linalg.solve(gram, design.T @ precision @ y)
        squares = left @ precision @ left
        volumes = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(gram)[1]
        logs.append(-(volumes + df * np.log(squares)) / 2)
        scales.append(np.sqrt(squares / df * solver @ covariance @ solver))
    weights = np.exp(logs - max(logs))
    tail = lambda x: np.average(stats.t.sf(x, df, scale=scales), weights=weights)  # noqa: E731
    return optimize.brentq(lambda x: tail(x) - 0.025, 0, 100)


def drifting(n=200):
    return 100 + lfilter([1], [1, -0.6], np.random.default_rng(1).normal(size=n))


@pytest.mark.parametrize("command", [MEANS, METRICS])
def test_drift_gets_the_variance_of_autoregressive_errors(cli, command):
    y, arm = drifting(), np.arange(200) // 100
    result = cli.json(command, csv_of({"arm": arm, "y": y}))
    half = dense_half_width(np.eye(2)[arm], y, np.array([-1, 1]))
    assert np.ptp(ends(result)) / 2 == approx(half, rel=0.05)
    assert ends(result).mean() == approx(y[100:].mean() - y[:100].mean(), abs=0.03 * half)
    assert found(result) == [("serial", True)]


def test_drifting_pairs_get_it_too(cli):
    y = drifting()
    result = cli.json("compare paired --columns old,new", csv_of({"old": y * 0 + 99.5, "new": y}))
    half = dense_half_width(np.ones((200, 1)), y, np.ones(1))
    assert ends(result) == approx(y.mean() - 99.5 + np.array([-half, half]), abs=0.02 * half)


@pytest.mark.parametrize("command", [MEANS, METRICS])
@pytest.mark.parametrize(("column", "flags"), [("t", "--time t"), ("when", "")])
def test_the_order_is_that_of_time_however_the_file_is_shuffled(cli, command, column, flags):
    times = np.arange(200) if flags else np.datetime64("2026-01-01") + np.arange(200)
    rows = pl.DataFrame({column: times, "arm": np.arange(200) // 100, "y": drifting()})
    shuffled = cli.json(f"{command} {flags}", rows.sample(200, shuffle=True, seed=0).write_csv())
    in_order = cli.json(command, rows.drop(column).write_csv())
    assert ends(shuffled) == approx(ends(in_order), rel=1e-6)


@pytest.mark.parametrize("command", [MEANS, METRICS])
def test_rows_sorted_by_the_response_are_in_no_order_of_time(cli, command):
    rows = pl.DataFrame({"arm": np.arange(200) // 100, "y": drifting()}).sort("arm", "y")
    assert found(cli.json(command, rows.write_csv())) == []


@pytest.mark.parametrize("metric", ["y", "y/x", "y --covariate y=x"])
def test_a_long_file_is_repaired_as_its_times_would_be_in_batches_of_any_size(
    cli, monkeypatch, metric
):
    x = np.random.default_rng(0).uniform(1, 1.02, 6000)
    rows = pl.DataFrame({"arm": np.arange(6000) // 3000, "x": x, "y": drifting(6000) + 50 * x})
    line = f"compare metrics --group arm --metric {metric}"
    timed = cli.json(f"{line} --time t", rows.with_row_index("t").write_csv())
    assert found(timed) == [("serial", True)]
    assert ends(cli.json(line, rows.write_csv())) == approx(ends(timed), rel=1e-6)
    monkeypatch.setattr(source, "BATCH_CELLS", 5000)
    assert ends(cli.json(line, rows.write_csv())) == approx(ends(timed), rel=1e-6)


@pytest.mark.parametrize("metric", ["y", "median(y)"])
def test_a_repair_is_told_though_the_last_arm_has_no_answer(cli, metric):
    rows = csv_of({"arm": np.arange(201) // 100, "y": drifting(201)})
    result = cli.json(f"compare metrics --group arm --metric '{metric}'", rows)
    assert [row["verdict"] is None for row in result["metrics"]] == [False, True]
    assert ("serial", True) in found(result)


def test_a_pooled_quantile_is_that_of_the_rows_written_out_to_equal_strata(cli):
    # Each arm has 300 rows in one stratum and 100 in the other, so the strata weigh the same.
    arm, day = np.arange(800) // 400, np.repeat([0, 1, 0, 1], [300, 100, 100, 300])
    y = np.random.default_rng(0).normal(10 + 2 * day)
    line = "compare metrics --group arm --metric 'p90(y)' --strata day"
    [row] = cli.json(line, csv_of({"arm": arm, "day": day, "y": y}))["metrics"]
    for key, rows in (("baseline", arm == 0), ("mean", arm == 1)):
        even = y[rows].repeat(np.where(arm == day, 1, 3)[rows])
        assert np.mean(even < row[key]) == approx(0.9, abs=0.006)


def test_repeats_of_an_item_are_one_item(cli):
    rng = np.random.default_rng(0)
    old, new = rng.binomial(1, rng.beta(0.5, 0.5, (2, 40, 1)), (2, 40, 5))
    rows = csv_of({"item": np.arange(200) // 5, "old": old.ravel(), "new": new.ravel()})
    result = cli.json("compare paired --columns old,new --unit item", rows)
    paired = stats.ttest_rel(new.mean(axis=1), old.mean(axis=1)).confidence_interval()
    assert (result["n"], ends(result)) == (40, approx(paired, rel=1e-9))


def _doubtful():
    rng = np.random.default_rng(0)
    few = {"arm": np.arange(16) % 2, "y": rng.normal(10, 1, 16)}
    whale = {"arm": np.arange(400) % 2, "y": np.append(rng.normal(10, 1, 399), 1e5)}
    return [
        ("split", METRICS, {"arm": np.arange(1000) % 10 == 0, "y": rng.normal(size=1000)}),
        ("split", METRICS, made("metrics, a ramp")),
        ("few", METRICS, few),
        ("few", METRICS, whale),
        ("prior", SHARES, {"arm": ["A", "B"], "y": [0, 20], "n": [20, 10_000]}),
        ("prior", f"{SHARES} --lower-is-better", {"arm": [0, 1], "y": [0, 9], "n": [10, 9000]}),
        ("prior", "compare rates --group arm --events y --exposure n",
         {"arm": ["A", "B"], "y": [1, 100], "n": [5, 10_000]}),
    ]  # fmt: skip


@pytest.mark.parametrize(("check", "command", "rows"), _doubtful())
def test_a_doubt_stops_a_gate_and_its_remedy_runs(cli, check, command, rows):
    pl.DataFrame(rows).write_csv("rows.csv")
    line = f"{command} rows.csv --check 'min_n > 3'"
    result = cli.json(f"{command} rows.csv --robustness")
    [doubt] = [row for row in result["doubts"] if not row["repaired"]]
    assert (doubt["check"], result["trusted"], result["robust"]) == (check, False, False)
    assert (cli(line).code, cli(f"{line} --accept {check}").code) == (3, 0)
    assert cli.json(shlex.join(shlex.split(doubt["remedy"])[1:]))["trusted"]


@pytest.mark.parametrize(
    "arms",
    ["A=90/100 B=2/2", "A=0/500 B=9/500", "A=5/10 B=30/1000", "A=0/20 B=20/1e4 --prior uniform"],
)
def test_a_prior_that_was_typed_or_that_decides_nothing_gets_no_doubt(cli, arms):
    assert cli.json(f"compare proportions {arms}")["trusted"]


@pytest.mark.parametrize(
    ("line", "check", "code"),
    [
        ("rates A=3/10 B=9/10", "arms.B.lower >= 0", 2),
        ("rates A=3/10 B=9/10", "differences.B.lift_lower > -5", 2),
        ("rates A=3/10 B=9/10", "differences.B.upper < 5", 0),
        ("proportions A=3/10 B=9/10", "differences.B.upper < 5", 2),
        ("paired --columns old,new examples/answers.csv", "lower > -2", 2),
        ("metrics --group arm --metric 'p95(minutes)' examples/users.csv",
         "metrics.*.p_better > 0.000001", 0),
        ("metrics --group arm --metric 'median(sessions)' --metric 'median(y)' far.csv",
         "metrics.median(y)[1].p_better > 0.99999", 3),
    ],
)  # fmt: skip
def test_a_check_must_be_able_to_fail_and_to_be_known(cli, line, check, code):
    arm, noise = np.arange(400) % 2, np.random.default_rng(0).normal(size=400)
    pl.DataFrame({"arm": arm, "y": 9 + 5 * arm + noise, "sessions": noise}).write_csv("far.csv")
    assert cli(f"compare {line} --check '{check}'").code == code


@pytest.mark.parametrize(
    "name",
    [
        "metrics, days that drift (0.7)",
        "metrics, a ramp",
        "metrics, a steady split",
        "metrics, revenue from 100 buyers an arm",
        "paired, independent",
    ],
)
def test_checks_fire_on_their_fault_alone_and_leave_few_false_effects(name):
    fired, false = measure(CASES[name], 50)
    assert fired >= 0.9 if CASES[name].check else fired <= 0.04
    assert false <= 0.14


@pytest.mark.parametrize(
    ("name", "other", "shuffled"),
    [("day1", 1, True), ("day1", -30, True), ("day1", -1, False), ("assigned_on", -1, True)],
)
def test_of_two_dates_that_of_entry_gives_the_strata(cli, name, other, shuffled):
    rows = pl.DataFrame(made("means, a ramp")).sort("day", maintain_order=True)
    entry = np.datetime64("2026-03-01") + rows["day"].to_numpy()
    gaps = np.random.default_rng(0).integers(10, size=len(rows))
    dated = rows.drop("day").with_columns(pl.Series("seen", entry + other * gaps), **{name: entry})
    dated = dated.sample(fraction=1, shuffle=shuffled, seed=1) if shuffled else dated
    result = cli.json(MEANS, dated.write_csv())
    assert found(result) == [("strata", True)]
    assert ends(result) == approx(ends(cli.json(MEANS, rows.write_csv())))


def test_a_lift_prior_that_lies_beyond_the_draws_stops_a_gate(cli):
    rng, arm = np.random.default_rng(0), np.arange(3000) % 2
    y = (rng.random(3000) < 0.1) * rng.lognormal(3, 1.5, 3000) * (1 + 5 * arm)
    text, line = csv_of({"arm": arm, "y": y}), f"{METRICS} --check 'min_n > 1' --lift-prior"
    assert cli(f"{line} 'normal(0,2)'", text).code == 0
    refused = cli(f"{line} 'normal(0,0.05)'", text)
    assert (refused.code, "--accept sampling" in refused.err) == (3, True)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_long_log_is_pooled_as_if_every_time_were_read(cli, monkeypatch, shuffled):
    monkeypatch.setattr(source, "BATCH_CELLS", 100_000)
    rng, seconds = np.random.default_rng(0), 5 * np.arange(200_000)
    late = seconds > 700_000
    moments = np.datetime64("2026-03-01T00:00:00.000") + 1000 * seconds
    arm = 1 * (rng.random(len(late)) < 0.1 + 0.4 * late)
    rows = pl.DataFrame({"at": moments, "arm": arm, "y": rng.normal(1.0 * late).round(2)})
    text = rows.sample(fraction=1, shuffle=shuffled, seed=1).write_csv()
    rough, exact = (cli.json(f"{MEANS} {flags}", text) for flags in ("", "--time at"))
    assert found(rough) == [("strata", True)]
    assert ends(rough) == approx(ends(exact), abs=0.01 * np.ptp(ends(exact)))
