"""`forecast`, `impact` and `changes`, on series whose truth is known."""

import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayescli

SIGNUPS = "--column signups examples/signups.csv"
WEEK = np.array([110, 115, 110, 105, 95, 60, 65])


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def days(count, freq="D", start="2024-01-01"):
    return pd.date_range(start, periods=count, freq=freq)


def noise(count, seed=1):
    return np.random.default_rng(seed).normal(size=count)


def weeks(count):
    return np.resize(WEEK, count) + 2 * noise(count)


OFFICE_HOURS = [day + pd.Timedelta(hours=hour) for day in days(15, "B") for hour in range(9, 17)]


@pytest.mark.parametrize(
    ("times", "following", "period"),
    [
        (days(30), ["2024-01-31", "2024-02-01"], 7),
        (days(10), ["2024-01-11", "2024-01-12"], 1),
        (days(29, "B"), ["2024-02-09", "2024-02-12"], 5),
        (days(25, "ME"), ["2026-02-28", "2026-03-31"], 12),
        (days(12, "QS").to_period("Q").strftime("%Y-Q%q"), ["2027-Q1", "2027-Q2"], 4),
        (days(24, "MS").strftime("%Y%m"), ["2026-01", "2026-02"], 12),
        (days(31).strftime("%Y%m%d"), ["2024-02-01", "2024-02-02"], 7),
        (days(72, "h"), ["2024-01-04T00:00:00", "2024-01-04T01:00:00"], 24),
        (OFFICE_HOURS, ["2024-01-22T09:00:00", "2024-01-22T10:00:00"], 8),
        ([1990, 1995, 2000, 2010, 2015, 2020], [2025, 2030], 1),
    ],
)
def test_the_calendar_runs_on(cli, times, following, period):
    rows = table(at=times[::-1], y=50 + noise(len(times)))
    result = cli.json("forecast --column y --time at --ahead 2", rows)
    assert (result.column("forecast", "time"), result["period"]) == (following, period)


def test_gaps_are_unknown_and_keep_the_week_in_step(cli):
    kept = np.random.default_rng(2).random(98) < 0.7
    kept[[0, -1]] = True
    result = cli.json("forecast --column y", table(day=days(98)[kept], y=weeks(98)[kept]))
    assert result.column("forecast", "median") == approx(WEEK, abs=2.5)
    assert f"no value for {np.sum(~kept)} days of 98" in result["notes"][0]


def test_a_plain_season_is_found_without_dates(cli):
    assert cli.json("forecast", table(y=weeks(70)))["period"] == 7
    assert cli.json("forecast --period 1", table(y=weeks(70)))["period"] == 1
    assert cli.json("forecast", table(y=noise(200).cumsum()))["period"] == 1


def test_hours_have_a_day_and_a_week(cli):
    truth = np.outer(np.resize(WEEK, 28), 1.5 + np.sin(np.arange(24) * np.pi / 12)).ravel()
    rows = table(at=days(504, "h"), y=truth[:504] * np.exp(0.03 * noise(504)))
    result = cli.json("forecast --ahead 168", rows)
    assert np.abs(result.column("forecast", "median") / truth[504:] - 1).mean() < 0.02


def test_an_outlier_and_a_shift_leave_the_forecast_tight(cli):
    values = 100 + noise(90) + 30 * (np.arange(90) >= 70)
    values[40] = 5000
    result = cli.json("forecast --ahead 5", table(y=values))
    assert result["notes"] == ["Set aside as spikes: row 41.", "The level shifted at row 71."]
    assert [result["forecast"][-1][end] for end in ("lower", "upper")] == approx([128, 132], abs=1)


def test_small_counts_get_poisson_chances(cli):
    counts = np.random.default_rng(3).poisson(1.5, 400)
    [step] = cli.json("forecast --ahead 1 --above 3 --below 1", table(y=counts))["forecast"]
    truth = stats.poisson(counts.mean())
    assert (step["lower"], step["upper"]) == approx(truth.interval(0.95), abs=1)
    assert (step["p_above"], step["p_below"]) == approx((truth.sf(3), truth.pmf(0)), abs=0.03)


def test_amounts_that_are_mostly_zero(cli):
    rng = np.random.default_rng(4)
    values = (rng.random(400) < 0.3) * rng.gamma(4, 25, 400)
    [step] = cli.json("forecast --ahead 1 --above 100 --below 0.01", table(y=values))["forecast"]
    assert (step["lower"], step["median"]) == (0, 0)
    shares = np.mean(values > 100), np.mean(values == 0)
    assert (step["p_above"], step["p_below"]) == approx(shares, abs=0.05)


def test_a_falling_series_stops_at_zero_and_a_shut_day_stays_shut(cli):
    falling = cli.json("forecast --ahead 20", table(y=np.arange(80, 2, -2.5) + noise(32) / 2))
    assert min(falling.column("forecast", "lower")) == falling["forecast"][-1]["median"] == 0
    shop = cli.json("forecast", table(day=days(56), y=weeks(56) * (np.arange(56) % 7 < 6)))
    assert [step["upper"] > 0 for step in shop["forecast"]] == [True] * 6 + [False]


def test_held_out_scores_are_those_of_the_table(cli):
    result = cli.json(f"forecast {SIGNUPS} --holdout 21 --level 0.5")
    rows, every = pd.DataFrame(result["forecast"]), pd.read_csv("examples/signups.csv").signups
    assert rows.actual.tolist() == every[-21:].tolist()
    assert result["coverage"] == approx(rows.actual.between(rows.lower, rows.upper).mean())
    naive = every[:-21].diff(7).abs().mean()
    assert result["mase"] == approx((rows["median"] - rows.actual).abs().mean() / naive)
    assert ((rows.p_greater < 0.5) == (rows.actual >= rows["median"])).mean() > 0.9


@pytest.mark.parametrize(("today", "code"), [(108, 0), (20, 1), (160, 1)])
def test_past_outages_do_not_excuse_the_next(cli, today, code):
    values = np.append(weeks(140), today)
    values[[23, 58, 101]] = 20
    line = "forecast --holdout 1 --check 'p_tail_min > 0.001'"
    outcome = cli(line, table(day=days(141), y=values))
    assert (outcome.code, "unusually" in outcome.out) == (code, bool(code))


def test_a_wide_interval_gets_more_paths_or_is_refused(cli):
    rows = table(y=noise(400))
    [step] = cli.json("forecast --ahead 1 --level 0.999", rows)["forecast"]
    assert step["upper"] - step["lower"] == approx(2 * 3.29 * noise(400).std(), rel=0.12)
    assert "Lower --level" in cli.error("forecast --level 0.9999999", rows, code=3)


def test_every_adds_up_whole_steps_only(cli):
    rows = table(day=days(75, start="2024-01-04"), y=10)
    result = cli.json("forecast --column y --every week --ahead 1", rows)
    assert (result["forecast"][0]["time"], result["total"]) == ("2024-03-18", 70)
    assert "the first and last week" in result["notes"][0]
    counted = cli.json("forecast --every day --ahead 1", table(at=days(80, "6h")))
    assert (counted["forecast"][0]["time"], counted["total"]) == ("2024-01-21", 4)


def test_intervals_cover_and_are_not_wide(cli):
    walks = 100 + np.random.default_rng(5).normal(size=(60, 41)).cumsum(axis=1)
    rows = table(run=np.arange(60).repeat(41), y=walks.ravel())
    steps = pd.DataFrame(cli.json("forecast --column y --holdout 1 --by run", rows)["forecast"])
    assert (~steps.actual.between(steps.lower, steps.upper)).sum() <= 7
    assert (steps.upper - steps.lower).mean() == approx(2 * 1.96, rel=0.15)


def test_a_control_that_helps_is_used_and_others_are_shrunk_away(cli):
    market = 100 + 3 * noise(120, 6).cumsum()
    sales = 2 * market + noise(120) + 5 * (np.arange(120) >= 100)
    rows = table(y=sales, market=market, other=noise(120, 7).cumsum(), junk=noise(120, 8))
    controls = "--control market --control other --control junk"
    result = cli.json(f"impact --column y --at 101 {controls}", rows)
    assert 70 < result["lower"] < 100 < result["upper"] < 130
    assert result["actual"] == approx(sales[100:].sum())
    assert result["lift"] == approx(result["effect"] / result["expected"])
    used, *unused = result.column("controls", "inclusion")
    assert max(unused) < 0.4 < 0.99 < used
    assert ("a rise" in result["summary"], result["trusted"]) == (True, True)
    alone = cli.json("impact --column y --at 101", rows)
    assert alone["lower"] < 0 < alone["upper"]
    assert "no clear effect" in alone["summary"]


def test_effects_on_earlier_stretches_raise_a_doubt_whose_remedy_runs(cli, tmp_path):
    values = 100 + noise(130) + 15 * (np.arange(130) >= 95)
    (tmp_path / "y.csv").write_text(table(y=values))
    doubted = cli.json("impact y.csv --at 121")
    [doubt] = doubted["doubts"]
    assert (doubted["trusted"], doubt["check"]) == (False, "placebo")
    assert cli("impact y.csv --at 121 --check 'effect < 100'").code == 3
    widened = cli.json(shlex.join(shlex.split(doubt["remedy"])[1:]).replace(" --format json", ""))
    factor = np.sqrt(np.mean(np.square(doubted.column("placebos", "z"))))
    width = doubted["upper"] - doubted["lower"]
    assert (widened["trusted"], widened["upper"] - widened["lower"]) == (
        True,
        approx(factor * width),
    )


def test_one_past_outlier_raises_no_doubt(cli):
    result = cli.json("impact --at 121", table(y=100 + noise(130) + 80 * (np.arange(130) == 105)))
    assert (result["trusted"], result["upper"] - result["lower"] < 25) == (True, True)


STEPS = np.arange(150)
UNCHANGED = {
    "spikes": 50 + noise(150) + 20 * np.isin(STEPS, [20, 70, 71, 149]),
    "skewed noise": np.exp(noise(150)),
    "a walk under noise": 50 + noise(150) + 0.3 * noise(150, 2).cumsum(),
    "a week": weeks(150),
    "a trend": STEPS / 3 + noise(150),
    "growth": np.exp(STEPS / 40 + 0.03 * noise(150)),
    "rare counts": np.random.default_rng(1).poisson(0.2, 150),
    "a constant": np.full(150, 7),
}


@pytest.mark.parametrize("values", UNCHANGED.values(), ids=UNCHANGED)
def test_only_a_lasting_change_is_one(cli, values):
    steady = cli.json("changes", table(day=days(150), y=values))
    assert (steady["n_changes"], steady["p_change"] < 0.5) == (0, True)
    stepped = values + (1 + 8 * np.diff(values).std()) * (STEPS >= 100)
    found = cli.json("changes", table(day=days(150), y=stepped))["changes"]
    [change] = [change for change in found if change["probability"] > 0.9]
    assert (change["row"], change["time"]) == (101, "2024-04-10")


def test_a_change_has_its_label_and_the_means_on_either_side(cli):
    ms = pd.read_csv("examples/builds.csv").ms.drop([17, 71])
    result = cli.json("changes --column ms --label commit examples/builds.csv")
    assert result.column("changes", "label") == ["c051", "c091"]
    assert result.column("changes", "before") == approx([ms.loc[:49].mean(), ms.loc[50:89].mean()])
    assert result["changes"][1]["after"] == approx(ms.loc[90:].mean())


def test_a_bend_and_more_noise_are_named(cli):
    bend = cli.json("changes", table(y=noise(150) + np.maximum(STEPS - 90, 0) / 2))
    assert ("in slope" in bend["summary"], bend["changes"][0]["slope_after"]) == (
        True,
        approx(0.5, 0.05),
    )
    noisier = cli.json("changes", table(y=noise(150) * np.where(STEPS < 90, 1, 5)))
    assert "in how much it varies" in noisier["summary"]


@pytest.mark.parametrize("order", [1, -1])
def test_commits_of_one_day_keep_the_order_of_the_log(cli, order):
    log = {
        "day": days(20).repeat(2),
        "commit": [f"c{i}" for i in range(40)],
        "y": [7] * 25 + [9] * 15,
    }
    rows = table(**{name: column[::order] for name, column in log.items()})
    [change] = cli.json("changes --column y --label commit", rows)["changes"]
    assert (change["label"], change["before"], change["after"]) == ("c25", approx(7), approx(9))


def test_pictures_show_the_numbers_of_the_tables_over_dates():
    rows = pd.DataFrame({"day": days(70), "y": weeks(70) + 10 * (np.arange(70) >= 56)})
    result = bayescli.impact(data=rows, at="2024-02-26")
    lines = [line.get_xydata() for axes in result.plot().axes for line in axes.lines]
    expected, so_far = (line for line in lines if len(line) == 14)
    assert expected[:, 0] == approx((days(70)[56:] - pd.Timestamp(0)).days)
    assert expected[:, 1] == approx(result.table("points")["expected"].to_numpy())
    assert so_far[-1, 1] == approx(result["effect"])


@pytest.mark.parametrize(
    ("line", "rows", "words"),
    [
        ("forecast", table(y=[1, 2, 3, 4]), "4 values, and at least 5"),
        ("changes", table(y=range(5)), "at least 6"),
        ("forecast", table(day=days(9).repeat(2), y=1), "--every day"),
        ("forecast --ahead 1e6", table(y=range(30)), "Ask for 300 or fewer"),
        ("forecast --holdout 28", table(y=range(30)), "Hold out fewer"),
        ("forecast --holdout 1", table(day=days(9), y=[*range(8), None]), "no value to judge"),
        ("forecast --period 40", table(y=range(30)), "--period 1"),
        ("forecast --time t", table(t=np.arange(9) ** 2.5, y=1), "not evenly spaced"),
        ("impact --at 2025-01-01", table(day=days(30), y=1), "from 2024-01-01 to 2024-01-30"),
        ("impact --at 2024-01-20", table(y=range(30)), "--time"),
        ("impact --at 3", table(y=range(30)), "2 values before row 3"),
        ("impact --at 8 --control c", table(y=range(9), c=[*range(8), None]), "no value for row 9"),
    ],
    ids=lambda value: value[:24].replace("\n", " "),
)
def test_bad_input_gets_one_message(cli, line, rows, words):
    assert words in cli.error(line, rows)


def test_a_year_longer_than_the_window_is_still_forecast(cli):
    hours = np.arange(22_000 + 1500)
    truth = 100 + 30 * np.sin(2 * np.pi * hours / 8766) + 5 * np.sin(2 * np.pi * hours / 24)
    seen = (truth + np.random.default_rng(1).normal(0, 2, len(hours)))[:22_000]
    result = cli.json("forecast --column y --ahead 1500", table(t=days(22_000, "h"), y=seen))
    lower, upper = (np.array(result.column("forecast", end)) for end in ("lower", "upper"))
    assert ((lower < truth[22_000:]) & (truth[22_000:] < upper)).all()
    assert (upper - lower).max() < np.ptp(truth[22_000:]) / 3  # so it follows the fall
