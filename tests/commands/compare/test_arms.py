"""`compare` and `plan` from the command line."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

SELLERS = "compare proportions A=90/100 B=2/2"
ROWS = "arm,won,k,n\nb,yes,3,10\na,no,1,4\nb,no,2,5\n a ,YES,0,6\na,yes,1,1\n"


def test_the_two_sellers(cli):
    result = cli.json(SELLERS)
    assert (result["best"], result["baseline"], result["min_n"]) == ("A", "A", 2)
    assert result["p_best"] == pytest.approx(91 * 92 * 93 / (102 * 103 * 104), rel=1e-9)
    assert result["p_best"] == pytest.approx(0.71259, abs=5e-6)
    assert result["expected_loss"] == result.row("arms", "A")["expected_loss"]
    assert result["notes"] == []


def test_a_million_trials_each(cli):
    result = cli.json("compare proportions A=2000/1e6 B=2100/1_000_000")
    assert result.row("differences", "B")["p_greater"] == pytest.approx(0.9410, abs=5e-5)


def test_lower_is_better_turns_the_ranking_but_not_the_difference(cli):
    high, low = cli.json(SELLERS), cli.json(f"{SELLERS} --lower-is-better")
    assert (low["best"], low["notes"] != []) == ("B", True)
    for key in ("p_best", "expected_loss"):
        assert low.column("arms", key) == pytest.approx(high.column("arms", key)[::-1])
    [up], [down] = high["differences"], low["differences"]
    assert down == up | {"p_better": pytest.approx(1 - up["p_better"])}


@pytest.mark.parametrize("prefix", ["", "lift_"])
def test_tail_areas_agree_with_the_interval(cli, prefix):
    line = f"{SELLERS} --baseline B --level 0.8"
    row = cli.json(line).row("differences", "A")
    lower, upper = row[f"{prefix}lower"], row[f"{prefix}upper"]
    asked = f"--below {lower} --above {upper} --rope {lower},{upper} {'--relative' * bool(prefix)}"
    row = cli.json(f"{line} {asked}").row("differences", "A")
    assert [row["p_below"], row["p_above"], row["p_rope"]] == pytest.approx([0.1, 0.1, 0.8])


@pytest.mark.parametrize(
    ("columns", "typed"),
    [
        ("proportions --column won", "proportions a=2/3 b=1/2"),
        ("proportions --successes k --trials n", "proportions a=2/11 b=5/15"),
        ("rates --events k --exposure n", "rates a=2/11 b=5/15"),
        ("rates --column k", "rates a=2/3 b=5/2"),
        ("means --column n", f"means a={11 / 3},{math.sqrt(19 / 3)},3 b=7.5,{math.sqrt(12.5)},2"),
    ],
)
def test_columns_give_what_typed_arms_give(cli, columns, typed):
    read, expected = cli.json(f"compare {columns} --group arm", ROWS), cli.json(f"compare {typed}")
    for table in ("arms", "differences"):
        assert read[table] == [pytest.approx(row) for row in expected[table]]


def test_files_of_timings_compare_by_their_logs(cli):
    Path("old.txt").write_text("10\n20\n")
    Path("new.txt").write_text("20\n80\n")
    result = cli.json("compare means old=@old.txt new=@new.txt --log --relative --above 1")
    log_ratio = stats.cauchy(1.5 * math.log(2), 1.5 * math.log(2))
    assert result.column("arms", "mean") == pytest.approx([math.sqrt(200), 40])
    assert result["differences"][0]["p_above"] == pytest.approx(log_ratio.sf(math.log(2)))
    assert result["expected_loss"] is None
    assert "only two values" in result["notes"][0]


def test_a_baseline_near_zero_has_no_lift(cli):
    line = "compare means A=0.5,2,10 B=2,2,10"
    assert cli.json(line)["differences"][0]["lift"] is None
    assert "--relative" in cli.error(f"{line} --relative --above 0.1", code=3)


@pytest.mark.parametrize(
    ("arms", "noted"),
    [
        ("proportions A=20/10000 B=0/20", True),
        ("proportions A=20/10000 B=0/0", True),
        ("proportions A=9980/10000 B=20/20 --lower-is-better", True),
        ("rates A=2/1000 B=0/3", True),
        ("proportions A=10/100 B=100/1000", False),
        ("proportions A=0/0 B=0/0", False),
        ("proportions A=10/100 B=20/100 C=15/90", False),
    ],
)
def test_a_lead_that_is_all_prior_gets_a_note(cli, arms, noted):
    notes = cli.json(f"compare {arms}")["notes"]
    assert sum("only through the prior" in note for note in notes) == noted


def test_a_gate_on_loss_and_size(cli):
    gate = "--check 'best == B' --check 'expected_loss < 0.001' --check 'min_n >= 1000'"
    assert cli(f"compare proportions A=100/1000 B=150/1000 {gate}").code == 0
    assert cli(f"compare proportions A=10/100 B=50/100 {gate}").code == 1


def test_robustness_sees_the_leader_change(cli):
    result = cli.json(f"{SELLERS} --robustness")
    assert (result["robust"], result.row("robustness", "jeffreys")["best"]) == (False, "B")


def test_a_proper_prior_allows_one_value(cli):
    assert "'A'" in cli.error("compare means A=1,0,1 B=2,1,5", code=3)
    result = cli.json("compare means A=1,0,1 B=2,1,5 --prior 'nig(0,1,2,2)'")
    assert result.column("arms", "mean") == pytest.approx([1 / 2, 10 / 6])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare proportions", "No arms"),
        ("compare proportions A=1/2", "only one arm"),
        ("compare proportions A=1/2 A=1/3", "Two arms are named"),
        ("compare proportions A=3/2 B=1/3", "more successes"),
        ("compare proportions A=1/2 B=0.3", "NAME=SUCCESSES/TRIALS"),
        ("compare proportions A=1/2 B=1.5/3", "whole number"),
        (f"{SELLERS} --baseline C", "'A' or 'B'"),
        (f"{SELLERS} --relative", "without --above"),
        (f"{SELLERS} --group arm", "arms are typed"),
        ("compare proportions --group arm --successes n --trials k", "line 2"),
        ("compare proportions --group arm --successes k", "--trials"),
        ("compare rates A=1/0 B=1/2", "exposure must be above 0"),
        ("compare rates --group arm --events n --exposure k", "line 5"),
        ("compare means A=1,1,5 B=2,1,5 --log", "@FILE"),
        ("compare means --group arm --column k --log", "above 0"),
        ("compare means --group arm --mean k --sd k", "--n is missing"),
        ("compare means --group arm --mean k --sd k --n k", "at least 1"),
        ("compare means --group arm --mean k --sd k --n n --log", "--log cannot"),
        ("compare means A=1,1,5 B=2,1,5 --mean k", "arms are typed"),
        ("plan proportions A=1/2 B=1/2 C=1/2", "two arms"),
        ("plan proportions A=5/10 B=5/10 --lift 5", "% sign"),
        ("plan proportions A=5/10 B=5/10 --threshold 0.4", "above 0.5"),
    ],
)
def test_bad_input_names_its_cause(cli, line, cause):
    assert cause in cli.error(line, ROWS)


def test_a_plan_reaches_its_power_and_repeats(cli):
    line = "plan proportions A=100/1000 B=110/1000 --lift 20% --power 0.9"
    result = cli.json(line)
    assert 0.9 <= result["p_decisive"] < 0.901
    assert cli.json(f"{line} --seed 7") == result
    assert cli.json(f"{line} --threshold 0.99")["additional_per_arm"] > result["additional_per_arm"]


def test_a_settled_test_needs_nothing_more(cli):
    result = cli.json("plan proportions A=10/100 B=30/100")
    assert (result["additional_per_arm"], result["p_decisive"]) == (0, 1)


def test_no_size_separates_equal_arms(cli):
    result = cli.json("plan proportions A=10/1e9 B=11/1e9 --lift 0")
    assert result["additional_per_arm"] is None
    assert result["p_decisive"] == pytest.approx(0.1, abs=1e-3)
    assert "No size" in result["notes"][0]


def test_an_arm_without_a_mean_does_not_cast_doubt_on_the_leader(cli):
    [note] = cli.json("compare means A=10,1,2 B=20,1,30")["notes"]
    assert "no mean" in note


SEGMENTS = """seg,arm,s,n
de,v1,120,1000
de,v2,140,1000
us,control,100,1000
us,v1,120,1000
"""


@pytest.mark.parametrize(
    "command",
    [
        "compare proportions --successes s --trials n",
        "compare rates --events s --exposure n",
        "compare means --mean s --sd s --n n",
        "plan proportions --successes s --trials n --lift 20%",
    ],
)
def test_a_group_without_the_baseline_has_no_answer(cli, command):
    result = cli.json(f"{command} --group arm --by seg", SEGMENTS)
    assert result.column("results", "best") == [None, "v1"]
    assert re.search("de.*baseline 'control'", result["notes"][0])
    named = cli.json(f"{command} --group arm --by seg --baseline v1", SEGMENTS)
    assert named.column("results", "best") == ["v2", "v1"]


def _rows_of_counts(spread):
    rng, arms = np.random.default_rng(3), np.tile(["A", "B"], 60)
    n = rng.integers(20, 60, 120)
    k = rng.binomial(n, rng.beta(spread, 9 * spread, 120))
    return arms, k, n, "arm,k,n\n" + "".join(map("{},{},{}\n".format, arms, k, n))


@pytest.mark.parametrize("spread", [1, 1e6])
@pytest.mark.parametrize(
    ("command", "binomial"),
    [
        ("compare proportions --successes k --trials n --robustness", True),
        ("compare rates --events k --exposure n --robustness", False),
        ("plan proportions --successes k --trials n --lift 20%", True),
    ],
)
def test_dispersion_is_pearsons_ratio_and_excess_is_repaired(cli, command, binomial, spread):
    arms, k, n, rows = _rows_of_counts(spread)
    rate = np.select(
        [arms == a for a in "AB"], [k[arms == a].sum() / n[arms == a].sum() for a in "AB"]
    )
    result = cli.json(f"{command} --group arm", rows)
    pearson = ((k - n * rate) ** 2 / (n * rate * (1 - binomial * rate))).sum() / 118
    assert result["dispersion"] == pytest.approx(pearson)
    doubted = spread == 1
    assert result.column("doubts", "check") == ["dispersion"] * doubted
    assert result["trusted"]


def test_a_zero_under_log_is_not_advised_away(cli):
    message = cli.error("compare means --group arm --column k --log", ROWS)
    assert re.search("line 5.*would bias.*compare metrics", message)
    assert "empty" not in message


def test_the_sentence_answers_what_was_asked(cli):
    summary = cli.json("compare means A=10,1,2 B=14,1,2 --above 3 --below 2 --rope=-1,1")["summary"]
    difference = stats.cauchy(4, math.sqrt(2))
    assert re.findall(r"difference B - A is (.*?) is (\S+)%", summary) == [
        ("above 3", f"{100 * difference.sf(3):.3g}"),
        ("below 2", f"{100 * difference.cdf(2):.3g}"),
        ("between -1 and 1", f"{100 * (difference.cdf(1) - difference.cdf(-1)):.3g}"),
    ]
    summary = cli.json("compare rates A=20/10 B=30/10 --relative --above 5%")["summary"]
    chance = stats.f.sf(1.05 * 20.5 / 30.5, 61, 41)
    assert f"lift of B over A is above 0.05 is {chance:.1%}" in summary


def test_odds_ratios_come_last_and_invert_with_the_baseline(cli):
    line = "compare proportions A=10/100 B=30/100 --above 0"
    [row], [inverse] = (
        cli.json(line)["differences"],
        cli.json(f"{line} --baseline B")["differences"],
    )
    assert list(row)[-4:] == ["p_above", "odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]
    rng = np.random.default_rng(0)
    odds = stats.betaprime.rvs([[11], [31]], [[91], [71]], size=(2, 400_000), random_state=rng)
    expected = np.quantile(odds[1] / odds[0], [0.5, 0.025, 0.975])
    assert list(row.values())[-3:] == pytest.approx(expected, rel=0.01)
    assert row["odds_ratio_lower"] * inverse["odds_ratio_upper"] == pytest.approx(1)


def test_rows_of_summaries_pool_to_the_rows_themselves(cli):
    parts = [("A", [1, 2, 6]), ("B", [4, 9]), ("A", [10, 12]), ("B", [5, 5, 8, 1]), ("A", [50])]
    rows = "arm,x\n" + "".join(f"{arm},{x}\n" for arm, values in parts for x in values)
    summaries = "arm,m,s,k\nB,,,0\n" + "".join(
        f"{arm},{np.mean(v)},{np.std(v, ddof=1) if v[1:] else ''},{len(v)}\n" for arm, v in parts
    )
    pooled = cli.json("compare means --group arm --mean m --sd s --n k", summaries)
    whole = cli.json("compare means --group arm --column x", rows)
    assert pooled["arms"] == [pytest.approx(row) for row in whole["arms"]]


@pytest.mark.parametrize(
    ("arms", "first", "second"),
    [
        ("proportions A=9/40 B=20/50", stats.beta(10, 32), stats.beta(21, 31)),
        ("rates A=9/4 B=20/5", stats.gamma(9.5, scale=1 / 4), stats.gamma(20.5, scale=1 / 5)),
        ("means A=3,2,16 B=5,6,9", stats.t(15, 3, 0.5), stats.t(8, 5, 2)),
    ],
)
def test_the_curves_and_steps_are_the_posteriors(report_of, arms, first, second):
    report = report_of(f"compare {arms}")
    [chart], steps = report.figures(), " ".join(report.steps())
    assert [series.label for series in chart.series] == ["A", "B"]
    for series, posterior in zip(chart.series, (first, second), strict=True):
        assert series.y == pytest.approx(posterior.pdf(series.x), rel=1e-8, abs=1e-12)
    a, b = np.meshgrid(*(d.ppf((np.arange(1500) + 0.5) / 1500) for d in (first, second)))
    p, losses = (b > a).mean(), [np.maximum(gap, 0).mean() for gap in (b - a, a - b)]
    told = re.findall(r"That is (\S+) for A and (\S+) for B", steps)
    assert np.array(told, float) == pytest.approx(np.array([[1 - p, p], losses]), rel=0.02)
    told = re.search(
        r"higher with probability (\S+), and differs by between (\S+) and (\S+) ", steps
    )
    expected = [p, *np.quantile(b - a, [0.025, 0.975])]
    assert np.array(told.groups(), float) == pytest.approx(
        expected, abs=0.005 * np.std(b - a) + 1e-3
    )


def test_the_step_on_odds_gives_the_tables_ratio(report_of):
    report = report_of("compare proportions A=10/100 B=30/100")
    [row] = report.tables["differences"].records()
    told = re.search(r"median (\S+) for B, between (\S+) and (\S+)\.", " ".join(report.steps()))
    assert np.array(told.groups(), float) == pytest.approx(list(row.values())[-3:], rel=1e-3)


def test_many_arms_are_drawn_as_a_forest(report_of):
    counts = np.arange(9) * 3
    [forest] = report_of(f"compare proportions {' '.join(f'{k}/30' for k in counts)}").figures()
    posterior = stats.beta(counts + 1, 31 - counts)
    expected = np.array([posterior.mean(), *posterior.interval(0.95)])
    assert np.array([forest.estimates, forest.lower, forest.upper]) == pytest.approx(expected)


def test_each_case_of_robustness_is_the_answer_under_its_prior(cli):
    line = "compare proportions A=3/20 B=9/20"
    result = cli.json(f"{line} --prior 'beta(8,8)' --robustness")
    for case in result["robustness"]:
        alone = cli.json(f"{line} --prior '{case['prior']}'")
        assert case["p_best"] == pytest.approx(alone["p_best"])
    narrower, given, wider = (
        result.row("robustness", n) for n in ("narrower", "as given", "wider")
    )
    assert narrower["p_best"] < given["p_best"] < wider["p_best"]


def test_a_plans_curve_and_steps_follow_the_normal_formula(report_of):
    report = report_of("plan proportions A=0/0 B=0/0 --prior 'beta(1,4)' --lift 10%")
    [chart], size = report.figures(), report.values["additional_per_arm"]
    curve, wanted = chart.series
    z = 0.02 * np.sqrt(np.array(curve.x) / (0.2 * 0.8 + 0.22 * 0.78)) - stats.norm.ppf(0.95)
    assert curve.y[10:] == pytest.approx(stats.norm.cdf(z)[10:], abs=0.01)
    assert (curve.x[-1], list(wanted.y)) == (2 * size, [0.8, 0.8])
    steps = " ".join(report.steps())
    assert "at the rates 0.2 and 0.22" in steps
    assert f"with {size:,} more trials in each arm, that sum is 0.8" in steps


def test_each_case_of_a_plans_robustness_is_the_plan_under_its_prior(cli):
    line = "plan proportions A=4/20 B=5/20 --lift 100%"
    result = cli.json(f"{line} --prior 'beta(8,8)' --robustness")
    sizes = {row["case"]: row["additional_per_arm"] for row in result["robustness"]}
    assert sizes["narrower"] < sizes["as given"] < sizes["wider"]
    assert sizes["jeffreys"] == cli.json(f"{line} --prior jeffreys")["additional_per_arm"]


@pytest.mark.parametrize(
    "line",
    [
        "proportions A=0/1e15 B=1e15/1e15 --prior jeffreys",
        "rates A=0/1e-100 B=5/1e100",
        "means A=0,1e-139,3 B=0,1e139,3",
        "rates A=0/1e-300 B=5/1e300",
        "rates A=0/1 B=0/1 --prior 'gamma(0.001,0.001)'",
        "means A=1e149,1e139,2 B=-1e149,1e139,3",
    ],
)
def test_extreme_arms_raise_no_warning(cli, line):
    outcome = cli(f"compare {line} --explain --plot")
    assert outcome.code in (0, 2, 3)
    assert "Warning" not in outcome.err
