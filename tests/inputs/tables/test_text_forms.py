"""Each way of saving a table gives the clean file's result, or a refusal that names the cause."""

import pytest

from bayescli.errors import InputError, UsageError

WEIGHTS = [1.5, 2.25, 5.25]
SAME = {
    "clean": "id,weight\na,1.5\nb,2.25\nc,5.25\n",
    "no last line end": "id,weight\na,1.5\nb,2.25\nc,5.25",
    "semicolons": "id;weight\na;1,5\nb;2,25\nc;5,25\n",
    "semicolons and a comma in each line": "size, cm;weight\n1,5;1,5\n2,5;2,25\n3,5;5,25\n",
    "tabs and CRLF": "id\tweight\r\na, b\t1.5\r\nb\t2.25\r\nc\t5.25\r\n",
    "pipes": "id|weight\na|1.5\nb|2.25\nc|5.25\n",
    "a pipe in a heading": "P(A|B),weight\n1,1.5\n2,2.25\n3,5.25\n",
    "CR": "id,weight\ra,1.5\rb,2.25\rc,5.25\r",
    "CR and one column": "weight\r1.5\r2.25\r5.25\r",
    "mixed line ends": "id,weight\r\na,1.5\nb,2.25\rc,5.25\r\r\n",
    "byte-order mark": '\ufeff"weight"\n+1.5\n2.25\n5.25\n',
    "Excel's hint": "sep=;\nid;weight\na;1,5\nb;2,25\nc;5,25\n",
    "quoted decimal commas": 'id,weight\na,"1,5"\nb,"2,25"\nc,"5,25"\n',
    "one column of decimal commas": "weight\n1,5\n2,25\n5,25\n",
    "spaces": "id, Weight \na, 1.5\nb, 2.25 \nc,\t5.25\n",
    "space before a quote": 'id, note, weight\na, "x, y", 1.5\nb, "z", 2.25\nc, "", 5.25\n',
    "blank rows": '\n\nid,weight,\na,1.5,\n\nb,2.25,\n  \nc,5.25,\n,,\n"","",""\n',
    "separator after rows only": "id,weight\na,1.5,\nb,2.25,\nc,5.25,\n",
    "separator after the header only": "id,weight,\na,1.5\nb,2.25\nc,5.25\n",
    "R's write.csv": '"","weight"\n"1",1.5\n"2",2.25\n"3",5.25\n',
    "R's write.table with tabs": "weight\tn\nx\t1.5\t7\ny\t2.25\t8\nz\t5.25\t9\n",
    "a first cell like a zlib signature": "id,weight\nx^2,1.5\nx^3,2.25\nx,5.25\n",
    "tabs and bare quotes": 'id\tweight\n"Hi" there\t1.5\n"open\t2.25\nsay "x"\t5.25\n',
    "inch marks": 'id,weight\n5" nail,1.5\nb,2.25\n6" nail,5.25\n',
    "apostrophes": "id,weight\n'tis,1.5\nO'Neil,2.25\ndogs',5.25\n",
    "quoted line ends": 'id,weight\n"a\n;;\n\nb",1.5\n"say ""x""\r\n",2.25\nc,5.25\n',
    "wrapped heading": 'id,"\nweight"\na,1.5\nb,2.25\nc,5.25\n',
    "joined files": "id,weight\na,1.5\n\ufeffid,weight\nb,2.25\nid,weight\nc,5.25\n",
    "a label that starts with total": "id,weight\na,1.5\nb,2.25\nTotal Recall,5.25\n",
    "unused twin columns": "x,x,weight\n1,2,1.5\n3,4,2.25\n5,6,5.25\n",
}
SPACED = {
    "awk": "id weight\na 1.5\nb 2.25\nc 5.25\n",
    "aligned": "  id   weight\n   a      1.5\n   b\t2.25 \n   c     5.25\n",
    "R's write.table": '"weight" "id"\n"1" 1.5 "a b"\n"2" 2.25 "c"\n"3" 5.25 "d"\n',
    "R's write.table of one column": '"weight"\n"1" 1.5\n"2" 2.25\n"3" 5.25\n',
    "NumPy's savetxt": "# n weight\n1 1.5\n2 2.25\n3 5.25\n",
    "R's write.table with a mixed column": (
        '"a" "b" "weight"\n"1" "x" "y" 1.5\n"2" "9" "y" 2.25\n"3" "x" "y" 5.25\n'
    ),
}
REFUSED = {
    "empty": ("", "empty"),
    "blank": ("\n ,\n", "empty"),
    "header only": ("id,weight\n", "no rows"),
    "title over no header": ("Report\n1,2,3\n4,5,6\n7,8,9\n", "line 1.*--skip 1"),
    "title over one column": ("weight\nkg\n1.5\n2.5\n", "line 2.*units"),
    "units": ("id,weight,height\n,kg,cm\na,1.5,3\nb,2.5,4\n", "line 2.*units"),
    "total that is not the sum": ("id,weight\na,1.5\nb,2.25\nGRAND TOTAL:,9\n", "line 4.*totals"),
    "total without a label": ("id,weight\na,1.5\nb,2.25\nc,5.25\n,9\n", "line 5.*totals"),
    "SQL's ROLLUP": (
        "g,id,weight\nN,a,1\nN,b,2\nN,,3\nS,c,4\nS,d,5\nS,,9\n,,12\n",
        "line 4.*totals",
    ),
    "mean": ("id,weight\na,1\nb,2\nc,7\nAverage,3.33\n", "line 5.*totals"),
    "short row": ("weight,n\n1,2\n3\n5,6\n", "line 3.*1 field"),
    "long row": ("weight,n\n1,2\n3,4,5\n5,6\n", "line 3.*3 fields"),
    "short semicolon row": ("weight;n\n1,5;2\n3,5\n5,5;6\n", "line 3.*1 field"),
    "bare decimal commas": ("id,weight\n1,1,5\n2,2,25\n3,5,25\n", "line 2.*3 fields"),
    "bare comma before an empty cell": ("weight,note\n1,\n2,5,\n3,x\n", "line 3.*3 fields"),
    "footnote": ("id,weight\na,1\nb,2\nSource: us\n", "line 4.*notes"),
    "open quote": ('id,weight\na,1\n"b,2\nc,3\n', "line 3.*quote"),
    "twin columns": ("weight,weight\n1,2\n3,4\n", "columns 1 and 2"),
    "Latin-1": ("id,weight\na,1\né,2\n".encode("latin-1"), "line 3.*--encoding"),
    "UTF-16": ("id,weight\na,1\n".encode("utf-16"), "--encoding"),
    "UTF-16 without a mark": ("id,weight\na,1\n".encode("utf-16-le"), "--encoding"),
    "zero byte": ("id,weight\na,1\nb\0,2\n", "line 3.*NUL"),
}


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize("form", SAME)
def test_forms_read_as_the_clean_file(numbers, form):
    assert numbers(SAME[form]) == WEIGHTS


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize("form", SPACED)
def test_blanks_separate_columns_only_on_request(numbers, form):
    assert numbers(SPACED[form], delimiter=" ") == WEIGHTS
    with pytest.raises(UsageError, match="--delimiter"):
        numbers(SPACED[form])


def test_two_counts_never_pass_for_thousands(load):
    with pytest.raises(UsageError, match="--delimiter ' '"):
        load("5 100\n7 120\n")


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize("form", REFUSED)
def test_refusals_name_the_cause(numbers, form):
    content, message = REFUSED[form]
    with pytest.raises(UsageError, match=message):
        numbers(content)


@pytest.mark.usefixtures("long_file")
@pytest.mark.parametrize("used", [["a"], ["c"], ["a", "b", "c"]])
@pytest.mark.parametrize(
    "fault",
    [
        "1,2\n1,2,3,4\n",
        "1,2,3,4\n",
        "1,2\n",
        "1,2,3,\n",
        "1,2\r1,2,3\n",
        '1,"2,3\n',
        '1,2"x,y",3\n',
    ],
)
def test_ragged_rows_are_found_far_down_whichever_columns_are_used(load, used, fault):
    with pytest.raises(UsageError, match="line 62:"):
        load("a,b,c\n" + "1,2,3\n" * 60 + fault + "1,2,3\n" * 30).read(numbers=used)


@pytest.mark.usefixtures("long_file")
@pytest.mark.parametrize("used", [[], ["k"]])
@pytest.mark.parametrize("odd", ["", ",,", "  ", "k,m,x"])
def test_lines_that_are_no_rows_are_counted_far_down(load, used, odd):
    table = load("k,m,x\n" + "a,b,1\n" * 60 + f"{odd}\n" + "a,b,2\n" * 30)
    batch = table.read(numbers=["x"], labels=used, raw=used and ["m"], drop_missing=False)
    assert (batch.size, batch.where(60)) == (90, "data.csv, line 63")


@pytest.mark.usefixtures("long_file")
def test_a_total_is_found_at_the_end_of_a_long_file(load):
    with pytest.raises(UsageError, match=r"line 102.*totals"):
        load("id,x\n" + "a,1\n" * 100 + ",100\n")


@pytest.mark.usefixtures("any_batch_size")
def test_lines_are_the_files_own(load):
    table = load('Title\n\nid,x\n"a\nb",1\n\nc,NA\n,\nd,2.5\n', skip=1)
    batch = table.read(numbers=["x"])
    assert batch.rows.tolist() == [1, 3]
    assert batch.where(0) == "data.csv, line 4"
    with pytest.raises(InputError, match=r"line 9, column 'x': must be whole, but is '2\.5'"):
        batch.require(batch.numbers["x"] % 1 == 0, "x", "whole")


@pytest.mark.parametrize(
    ("content", "settings", "columns", "rows"),
    [
        ("1\n2\n3\n", {}, ("c1",), 3),
        ("1 2\n3 4\n", {"delimiter": " "}, ("c1", "c2"), 2),
        ("NA,1\n2,3\n", {}, ("c1", "c2"), 2),
        ("yes\nno\nno\n", {}, ("c1",), 3),
        ("1,5\n2,5\n", {"decimal": ","}, ("c1",), 2),
        ("2020,2021\n1,2\n", {"header": True}, ("2020", "2021"), 1),
        ("a,1\nb,2\n", {"header": False}, ("c1", "c2"), 2),
        (",0,1\n0,5,6\n1,7,8\n", {}, ("c1", "0", "1"), 2),
        ("home town\nNew York\nSan Jose\n", {}, ("home town",), 2),
        ("age group\n18 to 25\n26 to 40\n", {}, ("age group",), 2),
        ("weight (g)\n1 200\n2 300\n", {"delimiter": ";"}, ("weight (g)",), 2),
        ("45 %\n50 %\n", {}, ("c1",), 2),
        ("rank\n#1\n#2\n", {}, ("rank",), 2),
        ("k\na|b\nc\n", {}, ("k",), 2),
        ("k\nc\na;b\n", {}, ("k",), 2),
        ("a:b\n1:2\n", {"delimiter": ":"}, ("a", "b"), 1),
        ("a  b\nx y\n", {"delimiter": " "}, ("a", "b"), 1),
        ("x,x,x_2,,c4,\n1,2,3,4,5,\n", {}, ("x", "x_3", "x_2", "c4_2", "c4"), 1),
        ('x\n1\n""\n\n2\n', {}, ("x",), 3),
    ],
)
def test_headers(load, content, settings, columns, rows):
    table = load(content, **settings)
    assert table.columns == columns
    assert table.read(raw=columns).size == rows


def test_a_first_label_that_recurs_may_be_data(load):
    with pytest.raises(UsageError, match="--no-header"):
        load("red\nblue\nred\n").levels("red")
    assert load("red\nblue\nred\n", header=True).levels("red") == ["blue", "red"]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ('x,note\n1,"\n2,"\n3,a\n', "stray quotes"),
        ("x\n1\nx\n2\n", "repeat its header"),
    ],
)
def test_doubtful_rows_get_one_note(load, content, note):
    table = load(content)
    table.read(numbers=["x"])
    table.read(numbers=["x"])
    assert [note in each for each in table.notes] == [True]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_named_encoding_is_decoded(numbers, encoding):
    assert numbers("größe\r\n1\r\n3\r\n".encode(encoding), "GRÖSSE", encoding=encoding) == [1, 3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoding": "klingon"}, "not a text encoding"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"skip": 10**15}, "empty after --skip"),
    ],
)
def test_bad_settings(load, settings, message):
    with pytest.raises(UsageError, match=message):
        load("é\n1\n", **settings)
