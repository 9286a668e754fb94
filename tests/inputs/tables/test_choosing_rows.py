"""Groups, running totals, tests on rows and weights."""

import tempfile
from unittest.mock import Mock

import numpy as np
import pytest

from bayescli.errors import UsageError
from bayescli.inputs.tables import source


def values(table, column="x"):
    return table.read(numbers=[column]).numbers[column].tolist()


@pytest.mark.usefixtures("any_batch_size")
def test_groups_of_several_columns(load):
    table = load("a,b,x\nv,10,1\nu,9,2\nv,9,3\nv,10,4\n,9,5\nu,,6\n")
    groups = dict(table.groups("a", "b"))
    assert [(key, values(group)) for key, group in groups.items()] == [
        (("u", "9"), [2]),
        (("v", "9"), [3]),
        (("v", "10"), [1, 4]),
    ]
    assert groups["u", "9"].column(None, "--column") == "x"
    assert values(groups["v", "10"], "b") == [10, 10]
    assert table.notes == ["Dropped 2 of 6 rows with a missing value in 'a' or 'b'."]


@pytest.mark.parametrize("cells", [2, 40, 10**6])
def test_cumulative_tables_hold_all_rows_so_far(load, monkeypatch, cells):
    monkeypatch.setattr(source, "BATCH_CELLS", cells)
    days = np.random.default_rng(1).integers(1, 15, 40)
    table = load("day,x\n" + "".join(f"{day},{row}\n" for row, day in enumerate(days)))
    found = [(int(day), sorted(values(part))) for day, part in table.cumulative("day")]
    assert found == [(day, np.flatnonzero(days <= day).tolist()) for day in np.unique(days)]


def test_groups_within_groups_share_one_temporary_file(load, monkeypatch):
    made = Mock(wraps=tempfile.TemporaryFile)
    monkeypatch.setattr(tempfile, "TemporaryFile", made)
    groups = load("g,day,x\na,2,1\nb,1,2\na,1,3\nb,2,4\n").groups("g")
    parts = [part for _, group in groups for _, part in group.cumulative("day")]
    assert [sum(values(part)) for part in parts] == [3, 4, 2, 6]
    assert made.call_count == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "2.5", "10"],
        ["2023-12-31", "2024-01-02", "2024-01-10"],
        ["2024-01-01T12:00+05:00", "2024-01-01T09:00Z"],
        ["week 9", "week 10"],
        ["2023-Q4", "2024-Q1"],
    ],
)
def test_cumulative_order(load, labels):
    table = load("day;x\n" + "".join(f"{label};1\n" for label in reversed(labels)))
    assert [label for label, _ in table.cumulative("day")] == labels


@pytest.mark.parametrize("labels", [["Dec", "Jan"], ["Q4-23", "Q1-24"], ["Mon", "Fri"]])
def test_dates_without_one_order_are_refused(load, labels):
    table = load("day,x\n" + "".join(f"{label},1\n" for label in labels))
    with pytest.raises(UsageError, match="like 2024-03-31"):
        next(table.cumulative("day"))


PEOPLE = (
    "x,arm,age > 65,day,dose,id\n"
    "1,A,yes,2024-03-01,9,9007199254740992\n"
    "2,B,no,2024-03-02T08:00,10.0,9007199254740993\n"
    "3,A,NA,2024-03-10,none,5\n"
    "4,C c,no,2024-02-28,,6\n"
)


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize(
    ("tests", "kept"),
    [
        (["arm == A"], [1, 3]),
        (["ARM=='C c'"], [4]),
        (["arm != A", "x < 4"], [2]),
        (["arm > A"], [2, 4]),
        (["age > 65 != YES"], [2, 4]),
        (["day <= 2024-03-02 09:00"], [1, 2, 4]),
        (["dose == 10"], [2]),
        (["dose != 10"], [1, 3]),
        (["dose != none", "dose >= 9.5"], [2]),
        (["dose != ''"], [1, 2, 3]),
        (["id == 9007199254740993"], [2]),
    ],
)
def test_where(load, tests, kept):
    batch = load(PEOPLE, where=tests).read(numbers=["x"])
    assert batch.numbers["x"].tolist() == batch.rows.tolist() == kept
    assert batch.where(0) == f"data.csv, line {kept[0] + 1}"


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("arm = A", "not one test"),
        ("arm != A and x > 1", "Repeat --where"),
        ("arms == A", "Did you mean 'arm'"),
        ("arm == a", "no rows.*'A', 'B' and 'C c'"),
        ("arm == NA", "--missing ''"),
        ("x > many", "holds numbers"),
        ("x > 1,000", "decimal mark"),
        ("dose > 1", "line 4.*'none' is not a number"),
        ("day > 3/1/2024", "like 2024-03-31"),
    ],
)
def test_where_is_refused(load, test, message):
    with pytest.raises(UsageError, match=message):
        load(PEOPLE, where=[test])


def test_where_says_what_may_surprise(load):
    assert "left out nothing" in load(PEOPLE, where=["arm != a"]).notes[0]
    assert "1 row with no value" in load(PEOPLE, where=["dose != 9"]).notes[0]
    assert not load(PEOPLE, where=["arm != A"]).notes


@pytest.mark.usefixtures("long_file")
def test_columns_are_judged_by_the_rows_that_pass(load):
    content = "kind,x\n" + "other,n/k\n" * 60 + "no,1\n" * 30 + "yes,2\n"
    table = load(content, where=["kind != other"])
    assert (table.kind("x"), table.positive_label("kind", None)) == ("number", "yes")
    assert table.read(binary={"kind": "yes"}).numbers["kind"].sum() == 1


@pytest.mark.usefixtures("long_file")
def test_a_column_in_doubt_is_judged_among_rows_chosen_by_another(load):
    content = "k,x\n" + "1,unknown\n" * 30 + "3,unknown\n" * 90 + "2,5\n" * 70
    assert load(content, where=["k < 3"]).kind("x") == "number"


@pytest.mark.parametrize("cells", [2, 50, 10**6])
def test_weights_give_the_expanded_table(load, monkeypatch, cells):
    monkeypatch.setattr(source, "BATCH_CELLS", cells)
    table = load("g,x,w\na,1,3\nz,oops,0\nb,2,40\na,,7\nb,5,\na,6,1\n", weight="W")
    batches = list(table.batches(numbers=["x"]))
    assert max(batch.size for batch in batches) <= max(1, cells // 4)
    assert values(table) == [1] * 3 + [2] * 40 + [6]
    assert batches[-1].where(-1) == "data.csv, line 7"
    assert (table.columns, table.levels("g")) == (("g", "x"), ["a", "b"])
    assert {g: values(part) for g, part in table.groups("g")} == {"a": [1, 1, 1, 6], "b": [2] * 40}
    assert table.notes == [
        "Dropped 1 of 6 rows with no weight.",
        "Dropped 1 of 4 rows, which stand for 7, with a missing value in 'x'.",
    ]


@pytest.mark.usefixtures("any_batch_size")
def test_stacked_columns(load):
    content = "id;pre;w;post\na;1,5;2;3\nb;4;1;\nc;2;1;5\nTotal;7,5;4;8\n"
    table = load(content, stack="pre,POST")
    batch = table.read(numbers=["value", "row"], labels=["id", "name"])
    assert table.columns == ("id", "w", "name", "value", "row")
    assert batch.numbers["value"].tolist() == [1.5, 3, 4, 2, 5]
    assert batch.numbers["row"].tolist() == [1, 1, 2, 3, 3]
    assert batch.labels["name"].texts() == ["pre", "post", "pre", "pre", "post"]
    assert ("".join(batch.labels["id"].texts()), batch.where(4)) == ("aabcc", "data.csv, line 4")
    later = load(content, stack="pre,post", where=("name == post",), weight="w")
    assert values(later, "value") == [3, 3, 5]


@pytest.mark.parametrize(
    ("typed", "message"),
    [("a", "two or more"), ("a,a", "two or more"), ("a,name", "labels")],
)
def test_what_cannot_be_stacked(load, typed, message):
    with pytest.raises(UsageError, match=message):
        load("name,a,b\nu,1,2\n", stack=typed)


def test_a_column_makes_way_for_a_stacked_one(load):
    table = load("name,a,b\nu,1,2\n", stack="a,b")
    assert (table.levels("old_name"), table.levels("name")) == (["u"], ["a", "b"])


def test_weighted_rows_come_once(load):
    table = load("g,x,w\na,1,3e9\nz,2,0\nb,,40\na,6,1\n", weight="w")
    batch = table.read(numbers=["x"], weighted=True)
    assert (batch.numbers["x"].tolist(), batch.weights.tolist()) == ([1, 6], [3e9, 1])
    assert (batch.size, batch.count, batch.part(slice(1, 2)).count) == (2, 3_000_000_001, 1)
    with pytest.raises(UsageError, match="one by one"):
        values(table)


def test_where_tells_versions_apart_as_by_does(load):
    assert values(load("v,x\n1.10,1\n1.1,2\n1.9,3\n", where=("v == 1.10",))) == [1]
    assert values(load("v,x\n1.10,1\n1.1,2\n1.9,3\n", where=("v != 1.1",))) == [1, 3]
    assert values(load("v,x\n1.10,1\n1.25,2\n", where=("v == 1.1",))) == [1]
    assert values(load("v,x\n007,1\n7,2\n", where=("v == 7",))) == [2]
    assert values(load("v,x\n07,1\n08,2\n", where=("v == 7",))) == [1]


@pytest.mark.parametrize(
    ("weight", "message"),
    [("-1", "line 3.*whole"), ("0.5", "line 3.*whole"), ("0", "above 0"), ("2e15", "limit")],
)
def test_weights_are_counts(load, weight, message):
    with pytest.raises(UsageError, match=message):
        load(f"x,w\n1,0\n2,{weight}\n", weight="w")


@pytest.mark.parametrize(
    ("content", "noted"),
    [
        ("a,b,patients\nu,y,31\nu,n,9\nv,y,12\nv,n,28\n", True),
        ("a,b,c,Freq\nu,y,p,31\nu,y,q,9\nv,n,p,12\nv,n,q,28\n", True),
        ("a,b,count\nu,y,31\nu,y,9\nv,y,12\nv,n,28\n", False),
        ("a,b,id\nu,y,1\nu,n,2\nv,y,3\nv,n,4\n", False),
    ],
)
def test_a_table_of_counts_points_to_weight(load, content, noted):
    table = load(content)
    table.read(labels=["a", "b"])
    assert any("--weight" in note for note in table.notes) == noted
    table.read(numbers=table.columns[-1:])
    assert not table.notes


@pytest.mark.parametrize(("name", "noted"), [("weight", False), ("respondents", True)])
def test_beside_numbers_a_column_of_counts_is_known_by_its_name(load, name, noted):
    table = load(f"height,{name}\n170,65\n182,80\n165,58\n")
    table.read(numbers=["height"])
    assert any("--weight" in note for note in table.notes) == noted


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("end < start", "is a column too"),
        ("end <= 45356", "holds dates"),
        ("end < 2024-3", "holds dates"),
    ],
)
def test_dates_are_not_ordered_against_other_text(load, test, cause):
    with pytest.raises(UsageError, match=cause):
        load("start,end,x\n2024-03-01,2024-03-09,1\n", where=(test,))


@pytest.mark.parametrize(
    ("test", "kept"),
    [
        ("at == 2024-03-10", [2, 3, 4]),
        ("at <= 2024-03-10", [1, 2, 3, 4]),
        ("at > 2024-03-09", [2, 3, 4]),
        ("at < 2024-03-10", [1]),
        ("at == 2024", [1, 2, 3, 4]),
        ("at <= 2024-Q1", [1, 2, 3, 4]),
        ("at >= 2024-03-10T12:00+02:00", [3, 4]),
        ("at < 2024/3/10 9:30", [1, 2]),
        ("at >= 2024-03", [1, 2, 3, 4]),
        ("at <= 2024-03-10T10:00", [1, 2, 3]),
        ("at > 2024-03-10 10:00:00", [4]),
    ],
)
def test_a_date_covers_its_times(load, test, kept):
    times = ["09 23:59:59", "10 00:00:00.000", "10T10:00:00Z", "10 10:00:00.5"]
    content = "at,x\n" + "".join(f"2024-03-{time},{x}\n" for x, time in enumerate(times, 1))
    assert load(content, where=(test,)).read(numbers=["x"]).numbers["x"].tolist() == kept


def test_words_are_not_ordered_against_a_number(load):
    with pytest.raises(UsageError, match="holds labels like 'bad'"):
        load("rating,x\nbad,1\ngood,2\n", where=("rating >= 3",))


def test_missing_replaces_the_usual_texts(load):
    content = "k,x,z\nNA,1,1\nb,-999.0,1\nc,3,-999\n?,4,1\n"
    table = load(content, missing="?,-999")
    batch = table.read(labels=["k"], numbers=["x"], complete=["z"])
    assert batch.labels["k"].texts() == table.levels("k", complete=["x", "z"]) == ["NA"]
    assert table.levels("x") == ["1", "3", "4"]
    with pytest.raises(UsageError, match="add --missing 'NA,--'"):
        values(load("x\n1\nNA\n --\n2\n"))
    assert values(load("x\n1\nNA\n --\n2\n", missing="NA,--")) == [1, 2]
