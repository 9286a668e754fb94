"""What workbooks, SPSS, Stata and Parquet files know beyond text."""

import datetime
import io
import sys
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from pytest import approx

from bayescli.errors import UsageError
from bayescli.inputs.tables import ReadSettings, open_table

# The same synthetic sheet, written by xlwt and by odfpy: a title, merged cells, dates, durations
# and a total.
SHEETS = Path(__file__).parents[2] / "fixtures" / "sheets"
SECONDS = [5400, 93600, 45]


def column(table, name="x"):
    return table.read(numbers=[name], dates=True).numbers[name]


def labels(table, name):
    return table.read(labels=[name]).labels[name].texts()


def workbook(rows, edit=lambda xml: xml, finish=lambda book, sheet: None):
    made, edited = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(made) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows, 1):
            sheet.write_row(place, 1, row)
        finish(book, sheet)
    with zipfile.ZipFile(made) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)))
    return edited.getvalue()


@pytest.mark.parametrize("name", ["trial.xls", "trial.ods"])
def test_other_workbooks(load, name):
    table = load((SHEETS / name).read_bytes(), name)
    assert (column(table).tolist(), column(table, "t")) == ([2.345, 4, 9], approx(SECONDS))
    assert table.iso("day", column(table, "day")) == ["2024-03-01", "2024-03-02", "2024-03-03"]
    assert labels(table, "arm") == ["a", "a", "b"]


def test_merged_cells_count_in_each_row(load):
    def merge(book, sheet):
        sheet.merge_range("B3:B5", "a")

    table = load(
        workbook([["g", "x"], ["", 1], ["", 5], ["", 2], ["b", 3]], finish=merge), "a.xlsx"
    )
    assert labels(table, "g") == ["a", "a", "a", "b"]


@pytest.mark.parametrize("format", ["[h]:mm:ss", "h:mm:ss"])
def test_durations_in_a_workbook(load, format):
    def write(book, sheet):
        days = [seconds / 86400 for seconds in SECONDS]
        sheet.write_column("B3", days, book.add_format({"num_format": format}))

    assert column(load(workbook([["x"]], finish=write), "a.xlsx")) == approx(SECONDS)


@pytest.mark.parametrize("stored", [b"<v>0</v>", b"<v />", b""])
def test_formulas_that_were_never_calculated(load, stored):
    rows = [["n", "x"], [1, 7], [2, "=B4*2"], [5, "=B5*2"]]
    table = load(
        workbook(rows, lambda xml: xml.replace(b"<v>0</v></c></row>", stored + b"</c></row>")),
        "a.xlsx",
    )
    assert column(table, "n").tolist() == [1, 2, 5]
    with pytest.raises(UsageError, match="cell C4: this formula was never calculated"):
        column(table)


def test_dates_that_a_spreadsheet_read_month_first_are_refused(load):
    def write(book, sheet):
        format = book.add_format({"num_format": "m/d/yyyy"})
        sheet.write_column("B3", [datetime.date(2024, 11, 3), datetime.date(2024, 12, 3)], format)
        sheet.write("B5", "13/03/2024")

    with pytest.raises(UsageError, match="swapped their days and months"):
        column(load(workbook([["x"]], finish=write), "a.xlsx"))


def test_formulas_that_came_to_zero(load):
    content = workbook([["x"], [7], ["=1-1"]], lambda xml: xml.replace(b'fullCalcOnLoad="1"', b""))
    assert column(load(content, "a.xlsx")).tolist() == [7, 0]


def test_a_new_kind_of_error_is_missing(load):
    def spill(xml):
        return xml.replace(b"><v>77</v>", b' t="e"><v>#SPILL!</v>')

    table = load(workbook([["k", "x"], ["a", 1], ["b", 77], ["c", 3]], spill), "a.xlsx")
    assert (column(table).tolist(), "Dropped 1 of 3" in table.notes[0]) == ([1, 3], True)


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD3000", "Z1048576"])
def test_a_stray_far_cell_is_refused(load, cell):
    content = workbook([["x"], [1]], finish=lambda book, sheet: sheet.write(cell, "x"))
    with pytest.raises(UsageError, match=f"reaches to {cell}, .* stray cell"):
        load(content, "a.xlsx")


def test_a_far_cell_with_only_a_format_is_no_matter(load):
    def embolden(book, sheet):
        sheet.write_blank("XFD3000", None, book.add_format({"bold": True}))

    assert column(load(workbook([["x"], [1]], finish=embolden), "a.xlsx")).tolist() == [1]


def test_uncalculated_formulas_outside_the_data_are_no_matter(load):
    rows = [["k", "x"], ["a", 7], ["b", 2], ["c", 4]]
    rows += [["Yhteensä", "=C3+C4+C5"], ["", "=ROUND(AVERAGE(C$3:C$5),1)"]]
    table = load(workbook(rows), "a.xlsx")
    assert (column(table).tolist(), "line 6 and line 7" in table.notes[0]) == ([7, 2, 4], True)
    with pytest.raises(UsageError, match="cell C6: this formula was never calculated"):
        column(load(workbook(rows), "a.xlsx", all_rows=True))


@pytest.mark.parametrize(
    ("name", "format", "value", "meant"),
    [
        ("a.dta", "%td", 23460, "2024-03-25"),
        ("a.dta", "%tdDD/NN/CCYY", -1, "1959-12-31"),
        ("a.dta", "%tc", 23460.5 * 86400e3, "2024-03-25T12:00:00"),
        ("a.dta", "%tw", 64 * 52 + 2, "2024-01-15"),
        ("a.dta", "%tmMon_CCYY", 64 * 12 + 2, "2024-03"),
        ("a.dta", "%tq", -1, "1959-Q4"),
        ("a.dta", "%th", 129, "2024-07"),
        ("a.sav", "EDATE10", 161234 * 86400, "2024-03-24"),
        ("a.sav", "DATETIME20", 161234 * 86400 + 60, "2024-03-24T00:01:00"),
    ],
)
def test_dates_of_stata_and_spss(load, tmp_path, name, format, value, meant):
    assert datetime.date(1582, 10, 14) + datetime.timedelta(161234) == datetime.date(2024, 3, 24)
    write = getattr(pyreadstat, f"write_{name[2:]}")
    write(pd.DataFrame({"x": [value, None]}), str(tmp_path / name), variable_format={"x": format})
    table = load(None, name)
    assert table.iso("x", column(table)) == [meant]


@pytest.mark.parametrize("format", ["TIME11", "DTIME14"])
def test_durations_of_spss(load, tmp_path, format):
    frame = pd.DataFrame({"x": SECONDS})
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_format={"x": format})
    assert column(load(None, "a.sav")).tolist() == SECONDS


def test_ordered_categories_keep_their_order(load, tmp_path, monkeypatch):
    import pyarrow as pa  # not among the lowest versions, which run this file too
    import pyarrow.parquet as pq

    order, cells = ["low", "mid", "high"], ["high", "low", "mid"]
    frame = pd.DataFrame({"k": pd.Categorical(cells, order, ordered=True), "plain": cells})
    frame.to_parquet(tmp_path / "pandas.parquet")
    pl.DataFrame({"k": pl.Series(cells, dtype=pl.Enum(order))}).write_parquet(
        tmp_path / "b.parquet"
    )
    # As R writes it, with nothing of pandas' own.
    pq.write_table(pa.table(frame).replace_schema_metadata(), tmp_path / "arrow.parquet")
    for name in ("pandas.parquet", "b.parquet", "arrow.parquet"):
        assert load(None, name).levels("k") == order
        assert labels(load(None, name, where=("k >= mid",)), "k") == ["high", "mid"]
    with open_table(frame, ReadSettings(), []) as table:
        assert (table.levels("k"), table.levels("plain")) == (order, sorted(order))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    table = load(None, "pandas.parquet")
    assert (labels(table, "k"), "pip install pyarrow" in table.notes[0]) == (cells, True)


def test_ordered_categories_are_the_levels_of_an_ordinal_response(cli):
    order, x = ["low", "mid", "high"], [1, 2, 4, 3, 5, 7, 6, 8, 9]
    grades = pl.Series(sorted(order * 3, key=order.index), dtype=pl.Enum(order))
    pl.DataFrame({"grade": grades, "x": x}).write_parquet("grades.parquet")
    result = cli.json("regress 'grade ~ x' grades.parquet --family ordinal")
    assert result.row("coefficients", "x")["p_positive"] > 0.95
