"""`compare` and `plan` from the command line."""

import math
from pathlib import Path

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
    assert ["only through the prior" in note for note in notes] == [True] * noted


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
