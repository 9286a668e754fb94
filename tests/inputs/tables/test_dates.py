"""Dates and durations, against Python's own datetime."""

import re
import shlex
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables import ReadSettings, open_table
from bayescli.inputs.tables.dates import DateFormat

EPOCH = datetime(1970, 1, 1)
DAYS = [datetime(2024, 3, 25), datetime(2023, 9, 1), datetime(2024, 2, 29)]
TIMES = [day + timedelta(hours=h, minutes=5) for day, h in zip(DAYS, (0, 12, 23), strict=True)]
MONTHS = [datetime(2024, 1, 1), datetime(2023, 10, 1)]


def text(cells):
    return "d;x\n" + "".join(f"{cell};{x}\n" for x, cell in enumerate(cells, 1))


def days(table):
    return table.read(numbers=["d"], dates=True, drop_missing=False).numbers["d"]


def since_1970(moments):
    return approx([(moment - EPOCH) / timedelta(days=1) for moment in moments], abs=1e-9)


@pytest.mark.parametrize(
    ("moments", "format"),
    [
        *((DAYS, f) for f in ["%Y-%m-%d", "%Y/%-m/%-d", "%-m/%-d/%Y", "%d/%m/%y", "%d.%m.%Y"]),
        *((DAYS, f) for f in ["%b %-d, %Y", "%d-%b-%y", "%A, %-d %B %Y", "%d%b%Y", " %d.%m.%y"]),
        *((DAYS, f) for f in ["%Y%m%d", "%Y年%-m月%-d日"]),
        *((TIMES, f) for f in ["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M", "%F %T +0530"]),
        *((TIMES, f) for f in ["%-m/%-d/%Y %-I:%M %p", "%b %-d, %Y, %I:%M:%S %p", "%F %T UTC"]),
        *((TIMES, f) for f in ["%d%b%Y:%T", "%a %b %e %T %Y", "%a %b %d %T CET %Y", "%F %T EST"]),
        *((TIMES, f) for f in ["%a %b %d %Y %T GMT+0100 (CET)", "%Y. %m. %d. %H:%M"]),
        (DAYS, "%G-W%V-%u"),
        *((MONTHS, f) for f in ["%Y-%m", "%B %Y", "%-m/%Y", "%YM%m"]),
    ],
)
def test_spellings(load, moments, format):
    cells = [moment.strftime(format) for moment in moments]
    table = load(text(cells))
    assert (table.is_date("d"), table.is_date("x"), table.time_column()) == (True, False, "d")
    assert days(table) == since_1970(moments)
    assert table.levels("d") == sorted(cell.strip() for cell in cells)


@pytest.mark.parametrize(
    ("cells", "spelt"),
    [
        (["2024Q1", "Q4 2023"], ["2024-Q1", "2023-Q4"]),
        (["Jan 2024", "Sept 2023"], ["2024-01", "2023-09"]),
        (["2020-W53", "2024w9"], ["2020-W53", "2024-W09"]),
        (["März 2024", "déc. 2023"], ["2024-03", "2023-12"]),
        (["3. Okt. 2024", "9 de enero de 2024"], ["2024-10-03", "2024-01-09"]),
        (["1 Jan 2024", "1st Feb 2024"], ["2024-01-01", "2024-02-01"]),
        (["2024-01-01 0:00", "2024-01-01 9:30"], ["2024-01-01T00:00:00", "2024-01-01T09:30:00"]),
        (["2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"], ["2024-03-31", "2024-04-01"]),
        (
            ["2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00"],
            ["2024-03-31T01:00:00+01:00", "2024-03-31T02:00:00+01:00"],
        ),
    ],
)
def test_results_spell_dates_in_iso(load, cells, spelt):
    table = load(text(cells))
    assert table.iso("d", days(table)) == spelt


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.2.11"],
        ["2024", "2025"],
        ["2024.03", "2024.04"],
        ["May", "June"],
        ["1-2", "3-4"],
        ["Market 2019", "Gene-2001"],
        ["2023-W00", "2023-W01", "2023-W02"],
    ],
)
def test_what_is_no_date(load, cells):
    assert not load(text(cells)).is_date("d")


@pytest.mark.parametrize("cells", [["1/2/2024", "2/2/2024"], ["01.02.24 9:30", "02.02.24 9:30"]])
def test_day_or_month_first_is_asked_and_both_answers_work(load, cells):
    table = load(text(cells))
    assert table.levels("d") == cells
    assert table.times(np.array([1, 2]), strict=False) is None
    with pytest.raises(UsageError, match="day or the month first") as refusal:
        days(table)
    offered = [shlex.split(f)[0] for f in re.findall(r"--date-format (\S+)", str(refusal.value))]
    gaps = [np.diff(days(load(None, date_format=format)))[0] for format in offered]
    assert gaps == approx([1, 31])


@pytest.mark.usefixtures("long_file")
def test_a_row_far_down_settles_the_order(load):
    table = load(text(["1/2/2024"] * 90 + ["1/13/2024"]), where=("x < 3",))
    assert days(table) == since_1970([datetime(2024, 1, 2)] * 2)


def test_a_week_starts_on_monday_and_covers_seven_days(load):
    assert days(load(text(["2024-W10", "2025-W01"]))) == since_1970(
        [datetime(2024, 3, 4), datetime(2024, 12, 30)]
    )
    cells = ["2024-03-03", "2024-03-04", "2024-03-10 23:00", "2024-03-11"]
    assert load(text(cells), where=("d == 2024-W10",)).levels("d") == cells[1:3]


def test_a_short_year_may_come_first_if_that_brings_the_dates_together(load):
    with pytest.raises(UsageError, match="'%y/%m/%d' for 2023-11-20"):
        days(load(text(["23/11/20", "23/11/29", "23/12/08"])))


def test_serial_numbers_are_dates_only_under_such_a_heading(load):
    table = load("Order date,d\n45376,45376\n45377.5,45377.5\n")
    times = table.read(numbers=["Order date"], dates=True).numbers["Order date"]
    assert table.iso("Order date", times) == ["2024-03-25T00:00:00", "2024-03-26T12:00:00"]
    assert not table.is_date("d")
    assert load(None, where=("Order date > 2024-03-25",)).levels("d") == ["45377.5"]


def test_a_stated_format(load):
    assert days(load(text(["20240325", "20230901"]), date_format="%Y%m%d")) == since_1970(DAYS[:2])
    with pytest.raises(UsageError, match=r"line 3.*'3/25/2024' is not a date"):
        days(load(text(["3/2/2024", "3/25/2024", "3/4/2024"]), date_format="%d/%m/%Y"))


def test_a_cell_that_is_no_date_is_refused(load):
    content = text(["2024-02-28", "NA", "2024-02-30", "2024-03-01"])
    with pytest.raises(UsageError, match=r"line 4.*'2024-02-30' is not a date"):
        days(load(content))
    assert np.isnan(days(load(content, missing="NA,2024-02-30"))).tolist() == [0, 1, 1, 0]
    with pytest.raises(UsageError, match="holds dates"):
        load(content).read(numbers=["d"])


def test_where_takes_iso_or_the_columns_spelling(load):
    content = text(["25/3/2024", "1/4/2024", "4/1/2024"])
    for test in ("d >= 2024-04", "d == 1/4/2024", "d > 31 Mar 2024"):
        assert load(content, where=(test,)).read(numbers=["x"]).rows.tolist() == [2]


def test_cumulative_steps_are_iso(load):
    table = load(text(["Apr 1, 2024", "Dec 31, 2023", "April 1, 2024"]))
    steps = {step: part.read(numbers=["x"]).size for step, part in table.cumulative("d")}
    assert list(steps.items()) == [("2023-12-31", 1), ("2024-04-01", 3)]


def test_the_order_in_time(load):
    content = "d,w,x\n2024-03-05,week 9,1\n2024-03-04,week 10,\n2024-03-03,week 2,3\n"
    rows = np.array([1, 2, 3])
    assert load(content).time_order(rows).tolist() == [2, 1, 0]
    assert load(content).time_order(rows[::2]).tolist() == [1, 0]
    assert load(content, time="W").time_order(rows).tolist() == [2, 0, 1]
    assert load("x\n3\n2\n1\n").time_order(rows).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="line 3 has no time"):
        load(content, time="x").time_order(rows, strict=False)


def test_dates_are_taken_apart_in_the_calendars_order(load):
    table = load(text(["2024-03-31 23:00", "NA", "2023-04-03", "2024-01-05"]))
    names = [table.column(name, "--by") for name in ("Weekday(D)", "month(d)", "year(d)")]
    assert [table.levels(name) for name in names] == [
        ["Mon", "Fri", "Sun"],
        ["Jan", "Mar", "Apr"],
        ["2023", "2024"],
    ]
    assert table.read(numbers=["year(d)"]).numbers["year(d)"].tolist() == [2024, 2023, 2024]
    assert [day for day, _ in table.groups("weekday(d)")] == ["Mon", "Fri", "Sun"]
    assert load(None, where=("weekday(d) < Sat",)).read(numbers=["x"]).rows.tolist() == [3, 4]
    with pytest.raises(UsageError, match=r"'x' of data\.csv does not hold dates"):
        table.levels("month(x)")


def test_lenient_columns_drop_and_refuse_nothing(load):
    batch = load(text(["1970-01-02", "soon", "", "1970-01-04"])).batches(lenient=["d"])
    np.testing.assert_equal(next(batch).numbers["d"], [1, np.nan, np.nan, 3])
    assert np.isnan(next(load(text(["1/2/2024"])).batches(lenient=["d"])).numbers["d"]).all()


def test_durations_are_seconds(numbers):
    cells = ["1:30:00", "26:00:00", "-0:00:45.5", timedelta(days=2, seconds=5), timedelta(hours=-1)]
    assert numbers(text(cells), "d") == [5400, 93600, -45.5, 172805, -3600]


COLUMNS = {
    "id": ["a", "NA", None, "Total"],
    "y": [1.234, 2, None, 3.234],
    "ok": [True, False, None, True],
    "d": [date(2024, 3, 25), date(2023, 9, 1), date(2024, 2, 29), None],
    "t": [timedelta(hours=26), timedelta(seconds=0.5), None, timedelta(0)],
}


@pytest.mark.parametrize(
    "make",
    [
        dict,
        lambda columns: pl.DataFrame(columns, strict=False),
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"d": "M8[s]", "id": "category"}),
        lambda columns: pd.DataFrame(columns).set_index("d"),
    ],
)
def test_frames_keep_their_types_and_all_their_rows(make):
    with open_table(make(COLUMNS), ReadSettings(), []) as table:
        batch = table.read(numbers=["y", "t"], labels=["id", "ok"], drop_missing=False)
        assert days(table)[:3] == since_1970(DAYS)
    np.testing.assert_equal(batch.numbers["y"], [1.234, 2, np.nan, 3.234])
    np.testing.assert_equal(batch.numbers["t"], [93600, 0.5, np.nan, 0])
    assert batch.labels["id"].texts() == COLUMNS["id"]
    assert batch.labels["ok"].texts() == ["true", "false", None, "true"]


@pytest.mark.parametrize("data", [[1, 2], {"x": [1, 2], "y": [1, 2, 3]}, {"x": 1}, {"x": "ab"}, {}])
def test_what_is_no_frame(data):
    with pytest.raises(UsageError, match="the data"), open_table(data, ReadSettings(), []):
        pass


@pytest.mark.parametrize("per_second", [1, 1000])
def test_unix_times_leave_other_numbers_alone(load, per_second):
    stamps = [int((moment - EPOCH).total_seconds()) * per_second for moment in TIMES]
    table = load(text(stamps), date_format="%s")
    assert days(table) == since_1970(TIMES)
    assert not table.is_date("x")


def test_a_format_that_fits_no_column_is_refused(load):
    with pytest.raises(UsageError, match=r"No column .* --date-format"):
        load(text(["week 1", "week 2"]), date_format="%Y%m")


@pytest.mark.parametrize(
    ("test", "kept"), [("weekday(d) != friday", [1, 3]), ("month(d) <= 3", [1, 3])]
)
def test_parts_of_dates_are_typed_as_people_say_them(load, test, kept):
    table = load(text(f"{day:%F}" for day in DAYS), where=(test,))
    assert table.read(numbers=["x"]).numbers["x"].tolist() == kept


def test_steps_of_typed_days_have_no_clock():
    with open_table(pl.DataFrame({"d": MONTHS, "x": [1, 2]}), ReadSettings(), []) as table:
        assert [step for step, _ in table.cumulative("d")] == ["2023-10-01", "2024-01-01"]


@pytest.mark.parametrize("ending", ["", ".25", "Z", "+05:30", ".125-08:00", " PM", " am", " junk"])
@pytest.mark.parametrize("between", ["T", " "])
def test_a_column_of_iso_times_reads_as_it_does_after_one_in_another_form(between, ending):
    cells = [f"2024-03-25{between}{hour:02}:30:15{ending}" for hour in (3, 12) for _ in range(20)]
    days = DateFormat("dmy", None, "time", 3_600_000_000).days
    mixed = days(pl.Series(["25 Mar 2024 1:00", None, *cells]))
    np.testing.assert_array_equal(days(pl.Series([None, *cells])), mixed[1:])


@pytest.mark.parametrize("format", ["%b-%y", "%Y%m"])
def test_short_months_are_known_by_running_through_the_year(load, format):
    months = list(pd.date_range("2023-06", periods=14, freq="MS").to_pydatetime())[::-1]
    table = load(text(month.strftime(format) for month in months))
    assert days(table) == since_1970(months)
    assert table.iso("d", days(table))[0] == "2024-07"


@pytest.mark.parametrize("cells", [["Mar-30", "Mar-31", "Apr-01"], [202401, 202402, 202403]])
def test_days_without_a_year_and_identifiers_are_no_months(load, cells):
    assert not load(text(cells)).is_date("d")


def test_an_empty_date_of_the_event_does_not_drop_the_censored_rows(cli):
    rows = "t,left\n3,2024-01-05\n9,\n4,2024-02-01\n7,\n"
    assert "would bias" in cli.error("survival --time t --event \"left != ''\"", rows)


@pytest.mark.parametrize("count", [1, 30, 60_000])
@pytest.mark.parametrize("arrange", [np.sort, np.asarray])
def test_each_cell_keeps_its_own_day_however_many_differ(count, arrange):
    days = arrange(np.random.default_rng(0).integers(count, size=100_000))
    text = pl.Series(days.astype("M8[D]").astype(str)).scatter(5, None).scatter(9, "soon")
    expected = np.where(np.isin(np.arange(len(days)), [5, 9]), np.nan, days)
    np.testing.assert_array_equal(DateFormat("dmy", None, "day", None).days(text), expected)
