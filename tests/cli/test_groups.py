"""`--by` with gates and several columns, and `--cumulative`."""

import csv
import io
import re
from contextlib import contextmanager

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli import analysis, progress
from bayescli.analysis import grouped_notes
from bayescli.commands.posterior import beta

BETA = "posterior beta --successes k --trials n"
COMPARE = "compare proportions --group arm --successes k --trials n"
SHOPS = "g,arm,k,n\nEU,A,10,100\nEU,B,90,100\nUK,A,5,100\nUS,A,50,100\nUS,B,40,100\n"
DAYS = (
    "day,g,arm,k,n\n2024-03-10,x,A,5,30\n2024-03-01,x,A,1,10\n2024-03-02,y,A,3,20\n"
    "2024-03-01,x,B,4,10\n2024-03-10,y,B,9,30\n"
)


@pytest.fixture
def drawn(cli, monkeypatch):
    def figures_of(line, stdin):
        figures = []
        monkeypatch.setattr(
            "bayescli.outputs.text_plots.text_plots", lambda f, _: figures.extend(f) or ""
        )
        assert cli(f"{line} --plot --figure all", stdin).code == 0
        return figures

    return figures_of


@pytest.mark.parametrize("path", ["p_best", "arms.B.p_best", "arms.*.p_best", "results.UK.p_best"])
def test_a_gate_needs_every_group(cli, tmp_path, path):
    message = cli.error(f"{COMPARE} --by g --check '{path} >= 0' -o gate.json", SHOPS)
    assert "for g UK. It has no answer" in message
    assert not (tmp_path / "gate.json").exists()


def test_a_gate_on_one_group_needs_only_that(cli):
    assert cli(f"{COMPARE} --by g --check 'results.EU.p_best > 0.9'", SHOPS).code == 0


def test_get_keeps_the_place_of_a_group_without_an_answer(cli):
    assert cli(f"{COMPARE} --by g --get arms.B.raw", SHOPS).out.split() == ["0.9", "null", "0.4"]


def test_a_group_that_lacks_the_row_does_not_pass(cli):
    table = f"{SHOPS}UK,C,7,100\n"
    assert "g UK. It has no row 'B'" in cli.error(f"{COMPARE} --by g --check 'arms.B.n > 0'", table)
    assert cli(f"{COMPARE} --by g --get arms.C.n", table).out.split() == ["null", "100", "null"]
    assert "no row 'D'" in cli.error(f"{COMPARE} --by g --get arms.D.n", table)


@pytest.mark.parametrize("check", ["arms.B.p_best > 0.95", "best == B"])
def test_a_false_check_names_its_group(cli, check):
    outcome = cli(f"{COMPARE} --by g -q --check '{check}'", f"{SHOPS}UK,B,70,100\n")
    assert (outcome.code, "for g US, not" in outcome.err, "UK" in outcome.err) == (1, True, False)


def test_a_label_is_judged_against_all_groups(cli):
    table = f"{SHOPS}UK,C,1,100\n"
    codes = [cli(f"{COMPARE} --by g --check 'best != {arm}'", table).code for arm in "CAc"]
    assert codes == [0, 1, 2]


def test_a_result_shows_which_rows_it_used(cli):
    inputs = cli.json(f"{BETA} --by g --where 'arm == A' --weight n", SHOPS)["inputs"]
    assert (inputs["where"], inputs["weight"]) == (["arm == A"], "n")


@pytest.mark.parametrize("flag", ["--by", "--cumulative"])
def test_typed_arms_have_no_groups(cli, flag):
    assert f"{flag} cannot be used" in cli.error(f"compare proportions A=1/9 B=3/9 {flag} g")


@pytest.mark.parametrize("flags", ["--by g", "--where 'g == a'"])
def test_no_answer_tells_of_the_rows_that_were_dropped(cli, flags):
    line, rows = f"posterior normal --column x {flags}", "g,x\na,1\n,2\nb,3\n,4\n"
    assert re.search("2 (of 4 )?rows", cli.error(line, rows, code=3))


def test_by_several_columns(cli):
    result = cli.json(f"{BETA} --by g,arm", SHOPS)
    assert [list(row.values())[:3] for row in result["results"][1:3]] == [
        ["EU", "B", "beta(91,11)"],
        ["UK", "A", "beta(6,96)"],
    ]
    assert list(result["intervals"][0])[-2:] == result["inputs"]["by"] == ["g", "arm"]
    assert cli(f"{BETA} --by g,arm --get results.US,B.mle", SHOPS).out == "0.4\n"


def test_a_column_with_a_comma_in_its_name_wins(cli):
    result = cli.json(f"{BETA} --by a,b", 'a,b,"a,b",k,n\n1,1,x,1,2\n2,2,x,1,2\n')
    assert result.column("results", "a,b") == ["x"]


def test_the_group_is_first_for_people_and_last_for_programs(cli):
    lines = cli(f"{COMPARE} --by g", SHOPS).out.splitlines()
    headers = [lines[i - 1].split() for i, line in enumerate(lines) if line.startswith("---")]
    assert len(headers) == 3, "one block for each table"
    assert {header[0] for header in headers} == {"g"}
    assert "| g | arm |" in cli(f"{COMPARE} --by g --format markdown", SHOPS).out
    header = next(csv.reader(io.StringIO(cli(f"{COMPARE} --by g --table arms", SHOPS).out)))
    assert (header[0], header[-1]) == ("arm", "g")


def test_the_sentence_covers_a_few_groups_in_full(cli):
    summary = cli.json(f"{COMPARE} --by g", SHOPS)["summary"]
    assert all(part in summary for part in ("For g EU: B", "For g US: A", "no answer for g UK."))


def test_the_sentence_gives_the_range_of_many_groups(cli):
    summary = cli.json(f"{BETA} --by g,arm --above 0.45", SHOPS)["summary"]
    assert f"5 groups, mean runs from {6 / 102:.4} (UK/A) to {91 / 102:.4} (EU/B)" in summary
    assert "p_above runs from" in summary


def test_cumulative_is_the_answer_from_the_rows_so_far(cli):
    result = cli.json(f"{BETA} --cumulative day", DAYS)
    assert [(row["day"], row["posterior"]) for row in result["results"]] == [
        ("2024-03-01", "beta(6,16)"),
        ("2024-03-02", "beta(9,33)"),
        ("2024-03-10", "beta(23,79)"),
    ]
    assert result["summary"].endswith(f"For day 2024-03-10: {cli.json(BETA, DAYS)['summary']}")


def test_cumulative_draws_the_answer_and_its_band_over_time(drawn):
    [chart] = drawn(f"{BETA} --cumulative day --level 0.9", DAYS)
    [series], posterior = chart.series, stats.beta([6, 9, 23], [16, 33, 79])
    assert (series.x, chart.x_label) == ([0, 1, 9], "day, in days after 2024-03-01")
    assert series.y == approx(posterior.mean())
    assert series.lower == approx(posterior.ppf(0.05))
    assert series.upper == approx(posterior.ppf(0.95))


def test_cumulative_follows_an_answer_that_is_in_a_table(cli, drawn):
    difference, chance = drawn(f"{COMPARE} --cumulative day", DAYS)
    rows = cli.json(f"{COMPARE} --cumulative day", DAYS)
    assert difference.series[0].y == approx([3 / 12, 5 / 12 - 5 / 32, 14 / 42 - 10 / 62])
    assert difference.series[0].upper == rows.column("differences", "upper")
    assert (difference.reference, chance.y_range) == (0, approx((0, 1), abs=0.05))
    assert chance.series[0].y == rows.column("differences", "p_better")


def test_a_huge_first_interval_does_not_flatten_the_chart(drawn):
    table = "t,x\n" + "".join(f"{t},{t % 2}\n" for t in range(20))
    [chart] = drawn("posterior normal --cumulative t", table)
    [series], (low, high) = chart.series, chart.y_range
    assert series.lower[1] < low < series.lower[3] < series.upper[3] < high < series.upper[1]


def test_a_long_run_of_steps_shows_the_latest(cli):
    table = "t,k,n\n" + "".join(f"step{t},1,2\n" for t in range(205))
    text = cli(f"{BETA} --cumulative t", table).out
    assert (" step204 " in text, " step4 " in text) == (True, False)
    assert "5 earlier rows" in text


def test_cumulative_follows_the_evidence(cli, drawn):
    line = "bayes-factor coin --heads k --flips n --cumulative day"
    chart, *_ = drawn(line, DAYS)
    assert chart.series[0].y == cli.json(line, DAYS).column("results", "log_bf10")


def test_cumulative_starts_afresh_in_each_group(drawn):
    [chart] = drawn(f"{BETA} --cumulative day --by g", DAYS)
    assert [(series.label, series.x, series.y) for series in chart.series] == [
        ("x", [0, 9], approx([6 / 22, 11 / 52])),
        ("y", [1, 9], approx([4 / 22, 13 / 52])),
    ]


@pytest.mark.parametrize(
    ("labels", "x", "name"),
    [(["10", "2.5"], [2.5, 10], "t"), (["w10", "w9"], [1, 2], "t, from 1 (w9) to 2 (w10)")],
)
def test_the_axis_of_other_labels(drawn, labels, x, name):
    [chart] = drawn(f"{BETA} --cumulative t", "t,k,n\n{},1,2\n{},0,2\n".format(*labels))
    assert (chart.series[0].x, chart.series[0].y, chart.x_label) == (x, [0.25, approx(1 / 3)], name)


def test_by_draws_every_group(drawn):
    [forest] = drawn(f"{COMPARE} --by g", SHOPS)
    assert forest.labels == ["EU", "UK", "US"]
    assert forest.estimates == approx([80 / 102, float("nan"), -10 / 102], nan_ok=True)


def test_groups_report_their_progress(cli):
    seen = []

    @contextmanager
    def display(description, total):
        yield lambda amount: seen.append((description, total, amount))

    token = progress.display.set(display)
    cli(f"{BETA} --by g", SHOPS)
    progress.display.reset(token)
    assert seen[-3:] == [("Answering groups", 3, 1)] * 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{BETA} --by day --cumulative day", "both name"),
        (f"{BETA} --by g,nothing", "'nothing'"),
        (f"{BETA} --each --cumulative day", "--cumulative cannot"),
        ("posterior beta --successes 1 --trials 2 --cumulative day", "--cumulative cannot"),
        ("posterior beta --successes 1 --trials 2 --skip 1", "no table is read"),
        ("compare proportions A=1/2 B=2/3 --delimiter ';'", "no table is read"),
        ("regress 'k ~ n' --cumulative day --save m.json", "m.json"),
    ],
)
def test_contradictory_calls(cli, line, words):
    assert words in cli.error(line, DAYS)


def _many_groups():
    """Rare and common rates, with overdispersed, empty and incomplete groups among them."""
    rng = np.random.default_rng(3)
    lines = ["g,h,k,n", "empty,x,0,0", "gap,x,,4", "gap,x,1,4", ",x,1,2", "full,y,9,9"]
    for group in range(90):
        rate, spread = 10 ** rng.uniform(-3, -0.3), rng.choice([0, 0.9])
        for n in rng.integers(1, rng.choice([5, 3000]), 1 + group % 4):
            k = rng.binomial(n, rate * (1 + spread * rng.uniform(-1, 1)))
            lines.append(f"g{group},{'xy'[n % 2]},{k},{n}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("flags", "last_row", "is_quick"),
    [
        ("--by g --explain", "", True),
        ("--by h,g --interval hdi --above 0.1 --prior jeffreys", "", True),
        ("--by g --prior beta:1.5,12 --level 0.8", "", True),
        ("--by g --weight n --where 'n < 2000'", "", True),
        ("--by g", "bad,x,5,4\n", False),
    ],
)
def test_many_groups_at_once_equal_one_at_a_time(cli, monkeypatch, flags, last_row, is_quick):
    monkeypatch.setattr(grouped_notes, "_MOST_NOTES", 1000)
    monkeypatch.setattr(analysis, "_MANY_GROUPS", 10)
    runs, run = [], beta.run
    monkeypatch.setattr(beta, "run", lambda *call: runs.append(1) or run(*call))
    line, table = f"{BETA} {flags}", _many_groups() + last_row
    at_once = cli.json(line, table)
    assert (len(runs) < len(at_once["results"]) * 0.7) == is_quick
    monkeypatch.setattr(analysis, "_MANY_GROUPS", 1000)
    in_turn = cli.json(line, table)
    assert any("overdispersed" in note for note in in_turn["notes"])
    for name in ("results", "intervals"):
        for together, alone in zip(at_once.pop(name), in_turn.pop(name), strict=True):
            near = [(k, approx(v, 1e-12) if isinstance(v, float) else v) for k, v in alone.items()]
            assert list(together.items()) == near
    assert at_once == in_turn


@pytest.mark.parametrize(("more", "said"), [("", False), ("--metric latency", True)])
def test_the_sentence_says_when_it_leaves_quantities_out(cli, more, said):
    line = "compare metrics examples/users.csv --group arm --by day --where 'day <= 4'"
    summary = cli.json(f"{line} --metric minutes --metric sessions {more}")["summary"]
    assert ("the tables have the rest" in summary) == said
