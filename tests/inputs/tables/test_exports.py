"""Files in the shapes that other programs export, with made-up numbers."""

import datetime
import json
import re

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from bayescli.errors import UsageError
from bayescli.inputs.tables import layout, records

ROWS = "a,2\nb,4\nc,9\n"
# Each holds x = 2, 4 and 9, and gets a note on what else it holds.
READ = {
    "title": (f"Report\n\nid,x\n{ROWS}", "title.*'Report', above line 3"),
    "title with a comma": ("Sales, 2024\nid;x;n\na;2;2\nb;4;3\nc;9;1\n", "title"),
    "padded title": (",Report,\n,,\nid,x,n\na,2,1\nb,4,2\nc,9,2\n", "title"),
    "bank's preamble": (
        "Account,123\nOpened,May\n\nid,x,k,n\na,2,u,1\nb,4,v,1\nc,9,u,1\n",
        "title",
    ),
    "comments": (f'# by: me, you\n#on Monday,"\nid,x\n{ROWS}', "comments"),
    "comments in one column": ("# seeds\nx\n2\n# lost one\n4\n9\n# end\n", "comments"),
    "comments saved by a spreadsheet": (f'"# a, b",\n#,\nid,x\n{ROWS}# end,\n', "comments"),
    "a row commented out": ("n,x\n1,2\n# 2,3\n3,4\n4,9\n", "comments"),
    "comments over a heading with a hash": (f"## v4.2\n#id,x\n{ROWS}", "comments"),
    "CmdStan": (
        "# model = m\n#   save_warmup = false (Default)\n"
        * 30
        + "lp__,x\n# Adaptation terminated\n# 0.53, 1.2\n-7.1,2\n-6.8,4\n-7.3,9\n"
        "# \n#  Elapsed Time: 0.01 seconds (Warm-up)\n# \n",
        "comments",
    ),
    "Google Analytics": (
        f"# ------\n# Traffic\n# ------\n#\n\nChannel,x\n,14,Grand total\n{ROWS}",
        "grand total",
    ),
    "Google Analytics, two tables": (
        f"# Start date: 20240101\nChannel,x\n{ROWS}\n# Start date: 20240101\nDay,Users\n0000,5\n",
        "next, which starts with 'Day', add --skip 7",
    ),
    "Google Ads": (
        'Campaign report\n"May 1, 2024 - May 31, 2024"\nStatus,Campaign,Impr.,x,CTR,CPC\n'
        'On,A,"1,000",2,0.20%,0.50\nOn,B,400,4,1.00%,0.25\nOff,C,900,9,1.00%,0.10\n'
        'Total: Filtered, --,"2,300",15,0.65%,0.19\nTotal: Account,,"2,900",21,0.72%,0.20\n'
        'Total: Search,,"1,900",11,0.58%,0.17\nTotal: Video,,0,0, --, --\n'
        "Total: Display,,400,4,1.00%,0.25\n",
        "5 rows of totals",
    ),
    "Qualtrics": (
        'StartDate,x\nStart Date,"How many?\nGuess."\n'
        f'"{{""ImportId"":""startDate""}}","{{""ImportId"":""QID1""}}"\n{ROWS}',
        "header.*3 rows",
    ),
    "Qualtrics, without import names": (
        "StartDate,EndDate,x\nStart Date,End Date,How many?\na,a,2\nb,b,4\nc,c,9\n",
        "header.*2 rows",
    ),
    "total": (f"id,x\n{ROWS}Total,15\n\n", r"'Total' \(line 5\)"),
    "total first": (f"id,x\nTotal,15\n{ROWS}", "1 row of totals"),
    "total under years": ("year,x\n2021,2\n2022,4\n2023,9\nTotal,15\n", "1 row of totals"),
    "total called All": (f"id,x\n{ROWS}All,15\n", "1 row of totals"),
    "total among namesakes": (
        "id,x\nTotal Wine,2\nb,4\nc,9\nTOTAL,15\nAccrual basis,\n",
        "2 rows of totals",
    ),
    "title over years": ("GDP\n\nid,x,2020,2021\na,2,1,1\nb,4,1,1\nc,9,1,1\n", "title"),
    "title over tabs": (
        "Ads\nMay 1, 2024\nid\tx\tn\na\t2\t1,000\nb\t4\t2,000\nc\t9\t3,000\n",
        "title",
    ),
    "Markdown fence": (f"```csv\nid,x\n{ROWS}```\n", "fence"),
    "total and mean": (f"id,x\n{ROWS}Total,15\nAverage,5\n", "2 rows of totals"),
    "footnote": (f"id,x\n{ROWS}\nSource: our own\n", "footnotes.*line 6"),
    "footnotes with commas": (f"id,x\n{ROWS}\nNotes:\nRounded, mostly, by us\n", "footnotes"),
    "footnote saved by a spreadsheet": (f"id,x\n{ROWS},\nSource: our own,\n", "footnotes.*line 6"),
    "a table of the same width below": (f"id,x\n{ROWS}\nland,x\nUS,70\n", "'land', add --skip 5"),
    "a titled table lower on the sheet": (
        "id,x,k\na,2,u\nb,4,u\nc,9,v\n,,\nTable 2,,\nland,n,\nUS,70,\n",
        "'land', add --skip 6",
    ),
    "files joined with a gap": ("id,x\na,2\n\n\ufeffid,x\nb,4\nc,9\n", "repeat its header"),
    "Markdown": ("| id | x |\n|:---|---:|\n| a | 2 |\n| b | 4 |\n| c | 9 |\n", "header.*2 rows"),
    "psql": (" id | x\n----+---\n a  | 2\n b  | 4\n c  | 9\n(3 rows)\n\n", "count of rows"),
    "JSON in a file called CSV": ('{"x":2}\n{"x":4}\n{"x":9}\n', ""),
    "a JSON array": ('[\n {"x": 2},\n {"x": 4}, {"x": 9}\n]', ""),
    "JSON as jq writes it": ('{\n "x": 2\n}\n{\n "x": 4\n}\n{\n "x": 9\n}\n', ""),
    "a heading with a hash": (f"# of rows,x\n{ROWS}", ""),
    "labels with a hash": ("#,x\n#1,2\n# 2,4\n#N/A,9\n", ""),
}


def column(table, name="x"):
    return table.read(numbers=[name]).numbers[name].tolist()


def labels(table, name):
    return table.read(labels=[name]).labels[name].texts()


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize("form", READ)
def test_exports_read_as_the_clean_file(load, form):
    content, note = READ[form]
    table = load(content)
    batch = table.read(numbers=["x"])
    assert (batch.numbers["x"].tolist(), batch.rows.tolist()) == ([2, 4, 9], [1, 2, 3])
    assert re.search(note, " ".join(table.notes)) if note else not table.notes


LONG = "id,x\n" + "".join(f"p{row},{row % 7}\n" for row in range(3000))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("below", "note"),
    [
        ("\nSource: our own\n", "footnotes.*line 3003"),
        (",\nSource: our own,\n", "footnotes.*line 3003"),
        ("Total,8994\n\n(c) 2024 Us\n", "footnotes.*1 row of totals"),
        ("\n# Start date: 20240101\nDay,Users\n0000,5\n", "add --skip 3003"),
        ("\nland,n,m\n" + "US,1,2\n" * 200, "add --skip 3002"),
    ],
    ids=["footnote", "padded footnote", "total", "table after a comment", "long table"],
)
def test_a_long_table_ends_as_a_short_one_does(load, monkeypatch, line_end, below, note):
    monkeypatch.setattr(layout, "_END_BYTES", 2500)
    table = load((LONG + below).replace("\n", line_end))
    assert (sum(column(table)), len(labels(table, "id"))) == (8994, 3000)
    assert re.search(note, " ".join(table.notes))


@pytest.mark.parametrize(
    "below", ['"two\n\nland,x\nUS,70\n",1\n', "\nBob,absent\nz,1\n", "\nNew York,\nz,1\n"]
)
def test_a_gap_among_rows_ends_no_table(load, below):
    table = load(LONG + below + "last,1\n")
    assert (labels(table, "id")[-1], table.notes) == ("last", [])


@pytest.mark.parametrize(
    "above",
    ["Meter,XR\nRate,100\n", "Meter,XR\nBy,Kim\n\n", f"{LONG}\n# next\n".replace("x", "y")],
    ids=["preamble", "preamble and gap", "long table"],
)
def test_a_column_further_down_gets_a_skip_that_works(load, above):
    content = f"{above}id,x\n{ROWS}"
    with pytest.raises(UsageError, match="add --skip") as refusal:
        load(content).column("X", "--column")
    skip = int(re.search(r"--skip (\d+)", str(refusal.value))[1])
    assert column(load(content, skip=skip)) == [2, 4, 9]


def test_the_next_table_is_where_the_note_says(load):
    assert column(load(READ["Google Analytics, two tables"][0], skip=7), "Users") == [5]


def test_a_folder_of_parts_is_not_blamed_on_the_path(load, tmp_path):
    (tmp_path / "a.parquet").mkdir()
    with pytest.raises(UsageError, match="save them as one"):
        load(None, "a.parquet")


def test_joined_files_lose_every_row_of_their_headers(load):
    table = load(READ["Qualtrics"][0] * 2)
    assert (column(table), table.kind("x")) == ([2, 4, 9] * 2, "number")
    assert column(load("id,x\na,2\nb,4\na,2\n", header_rows=2)) == [4, 2]


def test_saved_warm_up_draws_get_a_note(load):
    assert "warm-up draws" in load(READ["CmdStan"][0].replace("false (Default)", "true")).notes[0]
    assert len(load(READ["CmdStan"][0]).notes) == 1


def test_numbers_within_labels_are_not_misordered_in_silence(load):
    assert column(load("at,x\n9:30,1\n10:15,2\n", where=("at >= 10:00",))) == [2]
    weeks = "at,x\nweek 2,1\nweek 9,2\nweek 10,3\n"
    assert "'week 10' comes before 'week 9'" in load(weeks, where=("at >= week 9",)).notes[0]
    assert not load(weeks.replace("10", "8"), where=("at >= week 9",)).notes


@pytest.mark.parametrize("times", [("Q4-23", "Q1-24"), ("Spring 2023", "Fall 2023")])
def test_quarters_and_seasons_are_not_put_in_alphabetical_order(load, times):
    with pytest.raises(UsageError, match="no certain order"):
        list(load("at,x\n{},1\n{},2\n".format(*times)).cumulative("at"))


def test_further_rows_of_header(load):
    content = f"id,x\nName,Weight in kg\n{ROWS}"
    assert "--header-rows 2" in load(content).notes[0]
    assert labels(load(content, header_rows=2), "id") == ["a", "b", "c"]


@pytest.mark.parametrize(
    "top", ["id,x,,y,\n,2021,2023,2021,2023", "id,x,a,b,c\nYear,2021,2022,2023,2024"]
)
def test_years_under_the_headings_are_no_data(load, top):
    content = f"{top}\na,2,1,1,1\nb,4,1,3,1\nc,9,1,1,7\n"
    with pytest.raises(UsageError, match=r"line 2.*--header-rows 2.*--all-rows"):
        load(content)
    assert column(load(content, header_rows=2)) == [2, 4, 9]
    assert column(load(content, all_rows=True)) == [2021, 2, 4, 9]
    assert column(load("id,x,y\na,2001,1999\nb,1980,2300\nc,2004,1700\n")) == [2001, 1980, 2004]


def test_the_mean_of_variational_draws_is_no_draw(load):
    content = "# method = variational\nlp__,x\n# eta = 1\n0,5.1\n0,2\n0,4\n0,9\n"
    assert column(load(content)) == [2, 4, 9]


@pytest.mark.parametrize("second", ["Year,2022,", "id,2022,2023", "(1),(2),(3)", "1,2,3"])
def test_a_second_header_row_of_numbers_is_asked_about(load, second):
    with pytest.raises(UsageError, match="add --header-rows 2"):
        load(f"id,x,z\n{second}\na,10,1\nb,20,1\n")
    assert column(load(None, header_rows=2)) == [10, 20]


def test_cells_that_pass_for_other_numbers(load):
    assert column(load("x\n50¢\n$1.20\n")) == [0.5, 1.2]
    assert column(load("x\nCHF 980.-\n1 200 kr\n–2\n")) == [980, 1200, -2]
    for cells in ("Rp1.200\nRp1.500", "1.200\n98", "1.200 €\n980 €"):
        with pytest.raises(UsageError, match=r"could be 1\.2 or 1200"):
            column(load(f"x\n{cells}\n"))
    assert column(load(None, decimal=",")) == [1200, 980]
    with pytest.raises(UsageError, match=r"line 1.*is a bound"):
        column(load("<0.5\n1.2\n3\n"), "c1")
    with pytest.raises(UsageError, match="'e' beside it") as refusal:
        column(load("id,x\na,5\nb,74794 e\nc,7\n"))
    assert "--missing" not in str(refusal.value)


@pytest.mark.parametrize("marker", ["..", "--", "-", "it's gone"])
def test_the_missing_that_is_offered_runs_as_printed(cli, tmp_path, marker):
    (path := tmp_path / "a.csv").write_text(f"id,x\n{ROWS}d,{marker}\n")
    command = f"posterior normal --column x {path}"
    offered = re.search(r"add (--missing.*')\.", " ".join(cli.error(command).split()))[1]
    assert cli.json(f"{command} {offered}")["sample_mean"] == 5


def test_an_accountants_dash_is_zero(load):
    assert column(load('id,x\na," $1,200 "\nb, $ -   \nc, $ (300)\nd,- €\n')) == [1200, 0, -300, 0]


def test_other_columns_settle_a_comma(load):
    table = load('x,rate\n"1,234",0.5\n850,0.25\n')
    assert column(table) == [1234, 850]
    assert "'1,234' is read as 1234" in table.notes[0]
    with pytest.raises(UsageError, match="--decimal"):
        column(load("x;version\n1,234;1.5\n850;1.6\n"))


def test_digits_that_a_float_loses_get_a_note(load):
    table = load(f"x,y\n{2**53},1e20\n{2**53 + 1},2e20\n")
    table.read(numbers=["x", "y"])
    assert ["'x'" in note and "digits" in note for note in table.notes] == [True]


@pytest.mark.parametrize("length", [400_000, 3_000_000])
def test_a_long_row_is_not_blamed_on_a_quote(load, monkeypatch, length):
    monkeypatch.setattr(records, "LONGEST_RECORD", 300_000)
    with pytest.raises(UsageError, match=r"line 2: this row is longer than the limit"):
        column(load(f"id,x\n{'a' * length},1\n{ROWS}"))


def test_typed_numbers_are_never_read_under_another_mark(load, tmp_path):
    cells = {"x": [2.345, 1.125, 3.5], "mixed": [2.345, "1,5", "1.234"], "k": ["NA", "EU", None]}
    rows = list(zip(*cells.values(), strict=True))
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([list(cells), *rows]):
            sheet.write_row(place, 0, row)
    (tmp_path / "a.json").write_text(json.dumps([dict(zip(cells, r, strict=True)) for r in rows]))
    for name in ("a.xlsx", "a.json"):
        for decimal in (None, ","):
            table = load(None, name, decimal=decimal)
            assert (column(table), column(table, "mixed")) == (cells["x"], [2.345, 1.5, 1234])
        assert labels(table, "k") == ["NA", "EU"]
        assert "--missing 'NA'" in table.notes[-1]
        assert labels(load(None, name, missing="NA"), "k") == ["EU"]


def test_sheets(load, tmp_path, capfd):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Old!$A$2:$A$2"})
        book.add_chartsheet("Chart").set_chart(chart)
        sheets = {name: book.add_worksheet(name) for name in ("Old", "New", "2")}
        for value, sheet in enumerate(sheets.values()):
            sheet.write_column(0, 0, ["x", value])
        sheets["New"].write("B1", "day")
        dated = book.add_format({"num_format": "d/m/yy"})
        sheets["New"].write_datetime("B2", datetime.date(2024, 3, 1), dated)
        sheets["Old"].hide()
    table = load(None, "a.xlsx")
    assert (column(table), labels(table, "day")) == ([1], ["2024-03-01 00:00:00"])
    assert column(load(None, "a.xlsx", where=("day == 2024-03-01",))) == [1]
    assert [column(load(None, "a.xlsx", sheet=s)) for s in ("old", "3", "2")] == [[0], [1], [2]]
    with pytest.raises(UsageError, match=r"no column 'y'.*--sheet.*'Old' or '2'"):
        table.column("y", "--column")
    with pytest.raises(UsageError, match=r"no sheet 'Newer'.*'New'"):
        load(None, "a.xlsx", sheet="Newer")
    assert not capfd.readouterr().err


def test_what_pandas_writes_to_parquet(load, tmp_path):
    india = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    frame = {
        "x": pd.array([0.1, 0.3], "float32"),
        "month": pd.period_range("2023-12", periods=2, freq="M"),
        "quarter": pd.period_range("2023-12", periods=2, freq="Q"),
        "band": pd.interval_range(0, 2),
        "at": pd.date_range("2024-01-01 01:00", periods=2, tz=india),
        "day": pd.date_range("2024-01-01", periods=2),
    }
    pd.DataFrame(frame).to_parquet(tmp_path / "a.parquet")
    table = load(None, "a.parquet", where=("x == 0.1",))
    assert [labels(table, name) for name in frame] == [
        ["0.1"],
        ["2023-12"],
        ["2023Q4"],
        ["(0, 1]"],
        ["2024-01-01 01:00:00.000000+05:30"],
        ["2024-01-01 00:00:00.000000"],
    ]


@pytest.mark.parametrize(("name", "write"), [("a.sav", "write_sav"), ("a.dta", "write_dta")])
def test_value_labels(load, tmp_path, name, write):
    frame = pd.DataFrame({"x": [21, 99, 34], "smokes": [1, 2, 3]})
    meanings = {"x": {99: "Refused"}, "smokes": {1: "never", 2: "daily"}}
    getattr(pyreadstat, write)(frame, str(tmp_path / name), variable_value_labels=meanings)
    table = load(None, name)
    assert (labels(table, "smokes"), column(table)) == (["never", "daily", "3"], [21, 99, 34])
    assert "99 is 'Refused'" in table.notes[-1]
    assert column(load(None, name, missing="99")) == [21, 34]


@pytest.fixture(params=["sav", "dta"])
def scale(request, tmp_path):
    """The name of a file in which every value of `q` has a label."""
    frame = pd.DataFrame({"q": [1, 3, 2, 9, 3], "x": [1, 2, 3, 4, 5]})
    meanings = {"q": {1: "Disagree", 2: "Neutral", 3: "Agree", 9: "Refused"}}
    name = f"a.{request.param}"
    write = getattr(pyreadstat, f"write_{request.param}")
    write(frame, str(tmp_path / name), variable_value_labels=meanings)
    return name


def test_a_labelled_scale_has_its_numbers_in_a_further_column(load, scale):
    table = load(None, scale)
    with pytest.raises(UsageError, match=r"'Disagree' is a value label.*'q_code'"):
        column(table, "q")
    assert (table.columns, column(table, "q_code")) == (("q", "x"), [1, 3, 2, 9, 3])
    assert "9 is 'Refused'" in table.notes[-1]


@pytest.mark.parametrize("model", ["q~x", "q~x --family ordinal", "'x~log(q)'"])
def test_a_model_that_needs_a_scales_numbers_names_them(cli, scale, model):
    assert "'q_code'" in cli.error(f"regress {model} {scale}")


@pytest.mark.parametrize("missing", ["9", "refused"])
def test_a_missing_code_and_its_label_are_one(load, scale, missing):
    table = load(None, scale, missing=missing)
    assert labels(table, "q") == ["Disagree", "Agree", "Neutral", "Agree"]
    assert column(table, "q_code") == [1, 3, 2, 3]


def test_a_scale_is_not_ordered_by_the_alphabet(load, scale):
    for test in ("q >= Neutral", "q == 2"):
        with pytest.raises(UsageError, match="'q_code'"):
            load(None, scale, where=(test,))
    assert column(load(None, scale, where=("q_code >= 2",))) == [2, 3, 4, 5]


def test_statas_floats_compare_as_they_are_shown(load, tmp_path):
    pd.DataFrame({"x": pd.array([0.1, 0.2, 0.3], "float32")}).to_stata(tmp_path / "a.dta")
    assert labels(load(None, "a.dta", where=("x <= 0.2",)), "x") == ["0.1", "0.2"]


@pytest.mark.parametrize(
    ("second", "codes", "notes"),
    [("new", [0, 0], []), ("new", [None, 0], ["failed in 1 of 2"]), ("old", [0, 0], ["several"])],
)
def test_hyperfines_failed_runs_and_shared_names_are_noted(load, second, codes, notes):
    runs = [
        {"command": "old", "times": [1, 2], "exit_codes": [0, 0]},
        {"command": second, "times": [1, 2], "exit_codes": codes},
    ]
    found = load(json.dumps({"results": runs}), "times.json").notes
    assert all(words in note for words, note in zip(notes, found, strict=True))


def test_hyperfine(load):
    runs = [{"command": "old", "mean": 2, "times": [1.5, 2.5]}, {"command": "new", "times": [1]}]
    for indent in (None, 2):
        table = load(json.dumps({"results": runs}, indent=indent), "times.json")
        assert labels(table, "command") == ["old", "old", "new"]
        assert column(table, "time") == [1.5, 2.5, 1]
