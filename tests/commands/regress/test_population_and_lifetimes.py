"""--effect for a population of groups and for censored times, and the reading of events."""

import numpy as np
import polars as pl
import pytest
from scipy import integrate, special, stats

from bayescli.core.models import averages

LIVES = "--family {} --event ended --draws 400 --draws-file draws.csv"


def _csv(**columns):
    return pl.DataFrame(columns).write_csv()


def _lives(**names):
    rng = np.random.default_rng(1)
    arm = np.arange(80) % 2
    life, end = rng.lognormal(2 + arm / 2, 0.8), np.where(arm, 15, 12)
    columns = {
        "arm": np.where(arm, "b", "a"),
        "t": np.minimum(life, end),
        "ended": 1 * (life < end),
    }
    return _csv(**columns, **{name: made(columns["ended"]) for name, made in names.items()})


def _draws():
    return {column.name: column.to_numpy() for column in pl.read_csv("draws.csv")}


def test_a_slope_is_the_populations_unless_these_groups_are_asked_for(cli):
    line = "regress 'score ~ week + (week|pupil)' examples/reading.csv --draws 1000 --effect week"
    result, these = cli.json(line), cli.json(f"{line} --these-groups")
    common = result.row("coefficients", "week")
    assert result["slopes"][0]["sd"] == pytest.approx(common["sd"], rel=1e-6)
    slopes = [row["mean"] for row in these["groups"] if row["term"].startswith("week")]
    assert these["slopes"][0]["mean"] == pytest.approx(common["mean"] + np.mean(slopes), abs=0.01)
    assert these["slopes"][0]["sd"] < 0.8 * common["sd"]


@pytest.mark.parametrize("sampled_rows", [False, True])
def test_two_factors_are_integrated_out_of_a_rate(cli, monkeypatch, sampled_rows):
    if sampled_rows:
        monkeypatch.setattr(averages, "_CELLS", 1)
        monkeypatch.setattr(averages, "_LEAST_ROWS", 60)
    rng, row = np.random.default_rng(2), np.arange(240)
    g, h, x, z = row % 20, row // 20, rng.integers(2, size=240), rng.normal(size=240)
    y = rng.poisson(np.exp(x + z / 3 + rng.normal(0, 0.7, 20)[g] + rng.normal(0, 0.5, 12)[h]))
    line = "regress 'y ~ x + z + (1|g) + (1|h)' --family poisson --effect x --draws 400"
    result, b = cli.json(f"{line} --draws-file draws.csv", _csv(g=g, h=h, x=x, z=z, y=y)), _draws()
    variance = b["sd(Intercept|g)"] ** 2 + b["sd(Intercept|h)"] ** 2
    rate = np.exp(b["Intercept"] + b["x"] + variance / 2) * np.exp(np.outer(b["z"], z)).mean(axis=1)
    found = result.row("means", "1")
    assert [found["lower"], found["upper"]] == pytest.approx(
        np.quantile(rate, [0.025, 0.975]), 0.01
    )


@pytest.mark.parametrize("family", ["weibull", "lognormal"])
def test_censored_times_give_the_area_under_the_curve(cli, family):
    line = f"regress 't ~ arm' --effect arm {LIVES.format(family)}"
    result, b = cli.json(line, _lives()), _draws()
    scale = np.exp(b["Intercept"] + b["arm[b]"])
    if family == "weibull":
        life = stats.weibull_min(b["shape"], scale=scale)
    else:
        life = stats.lognorm(b["sigma"], scale=scale)
    assert result["until"] == 12
    area = integrate.quad(lambda t: life.sf(t).mean(), 0, 12)[0]
    assert result.row("means", "b")["mean"] == pytest.approx(area, rel=1e-6)
    past = cli.json(f"{line} --at 20", _lives())
    assert past.row("means", "b")["mean"] == pytest.approx(life.sf(20).mean())
    assert "rests on the family's shape" in past["notes"][-1]
    if family == "weibull":
        whole = cli.json(f"{line} --until 1e9", _lives()).row("means", "b")["mean"]
        assert whole == pytest.approx((scale * special.gamma(1 + 1 / b["shape"])).mean())


def test_every_way_to_name_the_event_agrees(cli):
    rows = _lives(CNSR=lambda ended: 1 - ended, status=lambda ended: 1 + ended)
    line = "regress 't ~ arm' --family weibull --draws 200"
    expected = cli.json(f"{line} --event ended", rows)
    assert expected["events"] == pl.read_csv(rows.encode())["ended"].sum()
    for way in (
        "--censored CNSR",
        "--event CNSR --positive 0",
        "--event 'status == 2'",
        "--censored 'status < 2'",
    ):
        assert cli.json(f"{line} {way}", rows)["coefficients"] == expected["coefficients"]
    assert "--censored CNSR" in cli.error(f"{line} --event CNSR", rows)
    assert "Keep one" in cli.error(f"{line} --event ended --censored CNSR", rows)


@pytest.mark.parametrize("asked", ["--these-groups", "--until 3", "--at 3"])
def test_a_question_that_the_model_cannot_answer_is_refused(cli, asked):
    line = "regress 'price ~ area' examples/houses.csv"
    assert "cannot be used without" in cli.error(f"{line} --effect area {asked}")


@pytest.mark.parametrize("name", ["censors", "Censure", "is_active", "SURVIVES", "rightCensored"])
def test_other_names_for_censoring_are_not_taken_for_the_event(cli, name):
    rows = f"t,{name},census\n3,1,0\n5,0,1\n8,0,1\n"
    assert f"--censored {name}" in cli.error(f"survival --time t --event {name}", rows)
    assert cli.json("survival --time t --event census", rows)["events"] == 2


def test_a_survival_event_is_the_event(cli):
    rows = "t,survival_event\n3,1\n5,0\n8,0\n"
    assert cli.json("survival --time t --event survival_event", rows)["events"] == 1
