"""`confusion` from the command line."""

import pytest
from scipy import stats

COLUMNS = "confusion --truth t --predicted p"


def test_intervals_are_beta_quantiles(cli):
    result = cli.json("confusion --tp 20 --fp 13 --fn 7 --tn 45 --level 0.9")
    for name, right, wrong in [("sensitivity", 20, 7), ("npv", 45, 7), ("accuracy", 65, 20)]:
        expected = [right / (right + wrong), *stats.beta(right + 1, wrong + 1).interval(0.9)]
        assert list(result.row("metrics", name).values())[1:] == pytest.approx(expected, rel=1e-10)
    assert (result["n"], result["notes"]) == (85, [])


def test_a_prevalence_gives_the_screening_answer(cli):
    result = cli.json("confusion --tp 875 --fn 125 --tn 975 --fp 25 --prevalence 1%")
    assert [result["precision"], 1 - result["npv"]] == pytest.approx([0.2612, 0.0013], abs=5e-5)


@pytest.mark.parametrize(
    ("labels", "extra"),
    [
        ("yes no 1 0", ""),
        ("ill well ill well", "--positive ill"),
        ("ill well 1 0", "--positive ill"),
    ],
)
def test_columns_are_tallied(cli, labels, extra):
    ill, well, alarm, clear = labels.split()
    cells = [f"{ill},{alarm}\n", f"{well},{alarm}\n", f"{ill},{clear}\n", f"{well},{clear}\n"]
    result = cli.json(
        f"{COLUMNS} {extra}", "t,p\n" + "".join(c * n for n, c in enumerate(cells, 1))
    )
    assert [result["inputs"][cell] for cell in ("tp", "fp", "fn", "tn")] == [1, 2, 3, 4]
    assert result["positive"] == ill


@pytest.mark.parametrize("extra", ["", "--prevalence 0.1"])
def test_an_empty_margin_is_undefined_and_noted(cli, extra):
    result = cli.json(f"confusion --tp 0 --fp 0 --fn 4 --tn 9 --explain --robustness {extra}")
    assert list(result.row("metrics", "precision").values()) == ["precision", None, None, None]
    assert result["sensitivity_upper"] == pytest.approx(1 - 0.025 ** (1 / 5))
    assert "precision" in result["notes"][0]


def test_each_row_is_answered_as_if_typed(cli):
    line = "confusion --tp a --fp b --fn c --tn 9 --prevalence 0.2 --each"
    row = cli.json(line, "a,b,c\n0,0,0\n5,2,1\n")["results"][1]
    typed = cli.json("confusion --tp 5 --fp 2 --fn 1 --tn 9 --prevalence 0.2")
    keys = ("n", "sensitivity_lower", "specificity", "precision", "f1")
    assert [row[key] for key in keys] == pytest.approx([typed[key] for key in keys])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("confusion --tp 1 --fp 2", "--fn and --tn"),
        ("confusion --tp 0 --fp 0 --fn 0 --tn 0", "not all 0"),
        (f"{COLUMNS} --tp 1", "--tp cannot"),
        ("confusion --truth t", "--predicted"),
        (f"{COLUMNS} --positive no", "not in column 'p'"),
    ],
)
def test_bad_input_names_its_cause(cli, line, cause):
    assert cause in cli.error(line, "t,p\nyes,1\nno,0\n")


def test_the_pairing_of_different_words_is_stated(cli):
    line = "confusion --truth t --predicted p --positive well"
    assert "'1' in column 'p' is taken to predict 'well'" in cli(line, "t,p\nsick,1\nwell,0\n").err
