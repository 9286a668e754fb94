import csv
import io
import json

import numpy as np
import pytest

from bayescli import phrases
from bayescli.outputs import machine
from bayescli.outputs.cells import in_full, rounded_row
from bayescli.report import Exp, Rows, input_names

LABELS = ["[/red]a", "\x1b[2Jb", "=1+1", "a|b *c* <i>", "$x_1$", "größe", "_hidden", "two\nlines"]


@pytest.fixture
def labelled(cli, tmp_path):
    with open(tmp_path / "k.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["k"], *([label] for label in LABELS)])
    return lambda flags: cli(f"posterior dirichlet k.csv --explain {flags}")


@pytest.mark.parametrize(
    "flags", ["", "--plot", "--format markdown", "--format csv -o o.csv --plot"]
)
def test_no_control_code_reaches_a_person(labelled, flags):
    outcome = labelled(flags)
    assert outcome.code == 0
    assert "\x1b" not in outcome.out + outcome.err
    assert "2Jb" in outcome.out + outcome.err


def test_brackets_are_not_markup(labelled):
    assert "[/red]a" in labelled("").out


def test_markdown_is_escaped(labelled):
    assert r"| a\|b \*c\* \<i\> |" in labelled("--format markdown").out


def test_csv_guards_formulas_unless_told_not_to(labelled):
    assert "\n'=1+1," in labelled("--format csv").out
    assert "\n=1+1," in labelled("--format csv --no-escape").out


def test_a_picture_shows_labels_as_text_and_repeats_exactly(labelled, tmp_path):
    labelled("--plot-file a.svg")
    labelled("--plot-file b.svg")
    picture = (tmp_path / "a.svg").read_text("utf-8")
    assert "$x_1$" in picture
    assert picture == (tmp_path / "b.svg").read_text("utf-8")


@pytest.mark.parametrize("width", [20, 40, 80])
def test_a_narrow_table_cuts_nothing(cli, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    table = cli("posterior dirichlet --counts dose[high]=3,rest=1e12 --digits 7").out
    assert "dose[high]" in table
    assert "1.089865e-12" in table
    assert "…" not in table


def test_a_long_table_says_what_it_leaves_out(cli):
    assert "800 more rows" in cli("sample normal:0,1 --draws 1000 --format table").out


def test_long_and_short_chunks_are_written_alike(monkeypatch):
    columns = {
        "text": ["=a", "-5", "-", 'q,"r"', None, "+1e3", "@x"],
        "number": np.array([0.1, np.nan, np.inf, -2.5, 1e-300, 3.0, 1 / 3]),
        "whole": np.arange(7),
        "truth": [True, False] * 3 + [None],
    }

    def read_back():
        rows = list(csv.reader(io.StringIO("".join(machine.as_csv(Rows.of(columns))))))
        return rows, json.loads("".join(machine._json_rows(Rows.of(columns))))

    short = read_back()
    monkeypatch.setattr(machine, "BULK_CELLS", 1)
    assert read_back() == short
    assert [row[0] for row in short[0][1:]] == ["'=a", "-5", "-", 'q,"r"', "", "+1e3", "'@x"]
    assert [row["number"] for row in short[1][:3]] == [0.1, None, None]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.57142, "0.5714"),
        (123456.7, "123457"),
        (0.9999996, "0.9999996"),
        (1.23456e-12, "1.235e-12"),
        (3.0, "3"),
    ],
)
def test_rounding(value, text):
    assert phrases.number(value) == text


def test_a_number_beyond_float_range_is_still_shown():
    assert phrases.from_log(757.0151217, 2) == "5.9e+328"
    assert phrases.from_log(np.log(9.99996) + 400 * np.log(10)) == "1.000e+401"
    assert in_full(Exp(-1000)).startswith("5.0759588975")


def test_a_narrow_interval_keeps_its_ends_apart():
    row = rounded_row({"mean": 1e7 + 0.2, "lower": 1e7 + 0.194, "upper": 1e7 + 0.206}, 4)
    assert list(row.values()) == ["10000000.2", "10000000.194", "10000000.206"]


@pytest.mark.parametrize(
    ("key", "value", "digits", "text"),
    [
        ("p_best", 0.9999999999999998, 4, ">0.9999"),
        ("p_positive", 1.0, 4, ">0.9999"),
        ("probability", Exp(-1e-30), 4, ">0.9999"),
        ("inclusion", 0.99996, 4, ">0.9999"),
        ("p_best", 0.99994, 4, "0.9999"),
        ("p_best", 0.99996, 6, "0.99996"),
        ("p_best", 0.996, 2, ">0.99"),
        ("weight", 0.9999999, 4, ">0.9999"),
        ("p_value", 1.0, 4, "1"),
        ("mean", 1.0, 4, "1"),
        ("mean", 0.999999, 4, "0.999999"),
    ],
)
def test_a_probability_is_not_rounded_to_certainty(key, value, digits, text):
    assert rounded_row({key: value}, digits) == {key: text}


@pytest.mark.parametrize(("draws", "nines"), [(50, 1), (2000, 3), (10_000, 4), (1e6, 4)])
def test_a_share_of_draws_claims_no_more_than_they_can_show(draws, nines):
    row = rounded_row({"p_positive": 1.0, "p_best": 0.0}, 4, draws)
    assert row == {"p_positive": ">0." + "9" * nines, "p_best": "<0." + "0" * (nines - 1) + "1"}


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_a_sampled_fit_shows_fewer_nines_than_an_exact_one(cli, format):
    def shown(formula):
        return cli(f"regress '{formula}' examples/houses.csv --format {format}").out

    assert ">0.9999 " in shown("price ~ area").replace("\n", " ")
    sampled = shown("price ~ area + (1|district)")
    assert ">0.999 " in sampled
    assert ">0.9999" not in sampled


def test_a_sentence_does_not_spell_out_rounding_error():
    texts = [phrases.percent(p) for p in (0.99999, 1 - 2e-16, 1)]
    assert texts == ["99.999%", ">99.9999%", "100%"]


def test_input_columns_never_collide():
    names = input_names(["mean", "input_mean", "x"], ["mean"])
    assert list(names.values()) == ["input_input_mean", "input_mean", "x"]


@pytest.mark.parametrize("extreme", ["lognormal:0,300", "gamma:1e-9,1", "normal:1e-90,1e-91"])
def test_an_extreme_axis_is_drawn_in_named_units(cli, extreme):
    outcome = cli(f"credible-interval {extreme} --plot")
    assert outcome.code == 0
    assert ", in units of 1e" in outcome.out
