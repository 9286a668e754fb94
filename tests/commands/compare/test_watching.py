"""`compare metrics` with repeated looks, caps and several arms; and the plan for such a test."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import integrate, stats

import bayescli
from bayescli.core.comparison.sequential import EFFECT_SDS, boundary

USERS = "compare metrics --group arm examples/users.csv"


def test_the_sequential_bayes_factor_averages_the_likelihood_over_the_prior(cli):
    [row] = cli.json(f"{USERS} --metric minutes --sequential")["metrics"]
    unit = row["sd"] / np.sqrt(1 / row["n"] + 1 / row["baseline_n"])

    def joint(effect):
        prior = stats.norm.pdf(effect, 0, unit * EFFECT_SDS).mean()
        return prior * stats.norm.pdf(row["difference"], effect, row["sd"])

    evidence = integrate.quad(joint, -5, 5, points=[-0.1, 0, 0.1], limit=200)[0]
    assert np.exp(row["log_bf10"]) == approx(
        evidence / stats.norm.pdf(row["difference"], 0, row["sd"])
    )


def test_equal_arms_seldom_pass_the_boundary_at_any_of_endless_looks():
    sizes = np.unique(np.geomspace(30, 1e8, 400).astype(int))
    steps = np.random.default_rng(0).normal(size=(4000, len(sizes)))
    z = (steps * np.sqrt(np.diff(sizes, prepend=0))).cumsum(axis=1) / np.sqrt(sizes)
    limits = [boundary(0.95, (n, n)) for n in sizes]
    assert 0.02 < (abs(z) > limits).any(axis=1).mean() < 0.05


def test_a_running_answer_waits_for_the_evidence_and_shows_the_interval_that_it_used(
    cli, report_of
):
    [once] = cli.json(f"{USERS} --metric revenue")["metrics"]
    [watched] = cli.json(f"{USERS} --metric revenue --sequential")["metrics"]
    assert (once["verdict"], watched["verdict"]) == ("better", "unclear")
    assert watched["sequential_lower"] < 0 < once["lift_lower"] == watched["lift_lower"]
    report = report_of(f"{USERS} --metric revenue --sequential")
    [forest] = report.figures()
    assert (forest.lower, forest.verdicts) == ([100 * watched["sequential_lower"]], ["unclear"])
    assert f"({100 * watched['sequential_lower']:.3g}% to" in report.meaning
    assert "too soon to call" in report.meaning
    rows = pl.read_csv("examples/users.csv").with_columns(part=1).write_csv()
    line = "compare metrics --group arm --metric revenue --cumulative part"
    assert cli.json(line, rows)["metrics"][0]["log_bf10"] == approx(watched["log_bf10"])


@pytest.mark.parametrize("cap", ["p99", "40"])
def test_a_cap_is_one_number_for_all_arms(cli, cap):
    users = pl.read_csv("examples/users.csv")
    limit = np.quantile(users["revenue"], 0.99) if cap == "p99" else 40
    capped = users.with_columns(pl.col("revenue").clip(upper_bound=limit)).write_csv()
    result = cli.json(f"{USERS} --metric revenue --cap revenue={cap}")
    [plain] = cli.json("compare metrics --group arm --metric revenue", capped)["metrics"]
    assert result["inputs"]["caps"] == {"revenue": approx(limit)}
    assert result["metrics"] == [approx(plain)]


@pytest.mark.parametrize("sign", [1, -1])
def test_each_of_three_arms_has_its_chance_of_being_best(cli, sign):
    rng = np.random.default_rng(3)
    values = rng.normal([[10], [10.1], [10]], [[1], [3], [2]], (3, 400))
    rows = pl.DataFrame({"arm": np.repeat(list("ABC"), 400), "y": values.ravel()}).write_csv()
    line = f"compare metrics --group arm --metric y {'--minimize y' * (sign < 0)}"
    b, c = cli.json(line, rows)["metrics"]
    draws = rng.normal(values.mean(axis=1), stats.sem(values, axis=1), (400_000, 3))
    wins = np.bincount((sign * draws).argmax(axis=1), minlength=3) / len(draws)
    assert [b["baseline_p_best"], b["p_best"], c["p_best"]] == approx(wins, abs=0.003)


def test_a_plan_has_the_textbook_size_and_counts_every_arm(cli, report_of):
    line = "plan metrics examples/users.csv --metric minutes --lift 1% --arms 3 --per-day 500"
    minutes, result = pl.read_csv("examples/users.csv")["minutes"], cli.json(line)
    z = stats.norm.ppf(0.95) + stats.norm.ppf(0.8)
    assert result["per_arm"] == approx(2 * minutes.var() * (z / minutes.mean() / 0.01) ** 2, 0.01)
    assert result["days"] == np.ceil(3 * result["per_arm"] / 500)
    curve = report_of(line).figures()[0].series[0]
    assert np.interp(result["per_arm"], curve.x, curve.y) == approx(0.8, abs=0.005)


def _users(rng, size, lift):
    before, sessions = rng.gamma(4, 5, size), rng.geometric(0.3, size)
    return {
        "before": before,
        "minutes": (before + rng.gamma(4, 2, size)) * (1 + lift),
        "sessions": sessions,
        "clicks": rng.binomial(sessions, rng.beta(3, 12, size) * (1 + lift)),
        "bought": rng.binomial(1, 0.3 * (1 + lift), size),
    }


@pytest.mark.parametrize(
    ("lift", "options"),
    [
        (0.03, {"metric": "minutes", "covariate": "minutes=before"}),
        (0.25, {"metric": "clicks/sessions"}),
        (-0.25, {"metric": "bought"}),
        (0.1, {"metric": "minutes", "sequential": True}),
    ],
)
def test_the_planned_test_is_settled_as_often_as_the_plan_says(lift, options):
    rng, runs = np.random.default_rng(0), 200
    past = _users(rng, 100_000, 0)
    size = bayescli.plan_metrics(data=past, lift=lift, threshold=0.975, **options)["per_arm"]
    row = np.arange(2 * size * runs)
    tests = _users(rng, len(row), lift * (row % 2)) | {"arm": row % 2, "run": row // (2 * size)}
    result = bayescli.compare_metrics(data=tests, group="arm", by="run", **options)
    settled = result.table("metrics")["verdict"] == ("better" if lift > 0 else "worse")
    assert settled.mean() == approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    ("flags", "rows", "cause", "code"),
    [
        ("--lift 0", "y\n1\n2\n3\n", "--lift must be", 2),
        ("--lift 5%", "y\n1\n1\n1\n", "all but certain", 3),
        ("--lift 5%", "y\n1\n-1\n0.5\n", "may be 0 or less", 3),
        ("--lift 50%", "y\n" + "1\n" * 90 + "0\n" * 10, "between 0 and 1", 2),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(cli, flags, rows, cause, code):
    assert cause in cli.error(f"plan metrics --metric y {flags}", rows, code)
