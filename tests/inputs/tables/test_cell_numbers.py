import math

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.values import parse


def column(*values, delimiter=","):
    return f"id{delimiter}weight\n" + "".join(f'a{delimiter}"{value}"\n' for value in values)


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["+3", "−2", "1E-3", ".5", "4-"], [3, -2, 0.001, 0.5, -4]),
        (["1,234", "1,200.5"], [1234, 1200.5]),
        (["1.234", "1.200,5"], [1234, 1200.5]),
        (["7", "1,234", "1,5"], [7, 1.234, 1.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1 234,5", "2\xa0000"], [1234.5, 2000]),
        (["1'234.5"], [1234.5]),
        (["7%", "57.1 %", "-0.5%"], [0.07, 0.571, -0.005]),
        (["US$1,200.00", "($4.00)", "$(5)", "-$6", "£-7"], [1200, -4, -5, -6, -7]),
        (["1,50 €", "-2 EUR"], [1.5, -2]),
        (["１２．５"], [12.5]),
        (["1:02.5", "PT1H30M", "-P1DT0H0M1.5S"], [62.5, 5400, -86401.5]),
        (["1", "", "NA", "n/a", "NaN", "NULL", "#DIV/0!", " #N/A ", "\\N"], [1]),
    ],
)
def test_numbers_as_people_write_them(numbers, written, expected):
    assert numbers(column(*written)) == expected


@pytest.mark.parametrize("written", [["1.200", "980"], ["R$ 1.200", "R$ 2.980"]])
def test_points_that_may_part_thousands_are_not_guessed(numbers, written):
    with pytest.raises(UsageError, match="--decimal"):
        numbers(column(*written))


@pytest.mark.parametrize("cell", ["59:45", "10-15", "74794 e", "none, sorry"])
def test_no_remedy_takes_a_value_for_missing(numbers, cell):
    with pytest.raises(UsageError, match="line 3") as refusal:
        numbers(column(1, cell, 2))
    assert "--missing" not in str(refusal.value)


@pytest.mark.parametrize("cell", ["<0.5", "1.2*", "-"])
def test_an_odd_first_value_is_no_header(load, cell):
    assert load(f"{cell}\n1.5\n2.5\n").columns == ("c1",)


@pytest.mark.parametrize(
    "cell",
    ["about 5", "inf", "-Infinity", "1e999", "None", "1,5", "1.2.3", "--1", "(1", "1_0", "<5"],
)
@pytest.mark.usefixtures("long_file")
def test_a_word_is_refused_however_far_down(load, cell):
    table = load(column(*[1.5] * 90, cell, 2))
    assert table.kind("weight") == "number"
    with pytest.raises(UsageError, match="line 92, column 'weight'") as refusal:
        table.read(numbers=["weight"])
    assert f"'{cell}'" in str(refusal.value)


@pytest.mark.parametrize(
    "content",
    [
        column("1,234", "2,500", "7"),
        column("1.234", "2.500", delimiter=";"),
        "x\tweight\n1,5\t1.234\n2,5\t2.500\n",
    ],
)
def test_a_doubtful_mark_is_not_guessed(numbers, content):
    with pytest.raises(UsageError, match="--decimal"):
        numbers(content)
    assert {numbers(content, decimal=mark)[0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.usefixtures("long_file")
def test_the_mark_may_show_only_far_down(numbers):
    content = column(*[1] * 40, "1.000", *[1] * 40, "2,5", delimiter=";")
    assert numbers(content) == [1] * 40 + [1000] + [1] * 40 + [2.5]
    assert numbers(column(*[1] * 90, 0.5))[-1] == 0.5


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.text("0123456789.,+-eE%$() '_naif")
    | st.text()
    | st.from_regex(r"-?[$€]?-?[0-9]{1,3}([.,][0-9]{2,3}){0,2} ?[%€]?", fullmatch=True),
    st.sampled_from(".,"),
)
def test_any_text_is_a_value_a_gap_or_a_word_on_both_paths(text, mark):
    (quick,) = parse(pl.Series([text]), mark)
    plain = cells.number(text, mark)
    if cells.is_missing(text):
        assert math.isnan(quick)
    elif plain is None or math.isinf(plain):
        assert math.isinf(quick)
    else:
        assert quick == plain


@settings(derandomize=True, max_examples=200)
@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(-(10**13), 10**13))
def test_written_numbers_read_back(value, cents):
    assert cells.number(repr(value).replace(".", ","), ",") == value
    money = f"{cents / 100:,.2f}"
    assert cells.number(f"${money}", ".") == cents / 100
    assert cells.number(money.translate(str.maketrans(".,", ",.")), ",") == cents / 100
