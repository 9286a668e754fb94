import numpy as np
import pytest

from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.text import TextFile


def lines(*cells):
    return "k,x\n" + "".join(f"{cell},1\n" for cell in cells)


def test_finding_a_column(load):
    table = load("Cafe\u0301, Dose ,dose,weight\n1,2,3,4\n")
    assert table.column(" CAFÉ", "--column") == "Café"
    assert table.column("dose", "--column") == "dose"
    assert table.has("WEIGHT")
    assert not table.has("height")
    with pytest.raises(UsageError, match="'Dose' or 'dose'"):
        table.column("DOSE", "--column")
    with pytest.raises(UsageError, match=r"Did you mean 'weight'.*'Café', 'Dose'"):
        table.column("wieght", "--column")
    with pytest.raises(UsageError, match="with --score"):
        table.column(None, "--score")


def test_the_only_column_ignores_row_names_and_empty_columns(load):
    table = load(",x,spare,\n1,5,,\n2,6,NA,\n")
    assert table.unnamed == {"c1"}
    assert table.column(None, "--column") == "x"


@pytest.mark.usefixtures("long_file")
@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["unknown"] * 30 + [5] * 70, "number"),
        (["NA"] * 60 + ["5%"] * 3 + [""] * 40, "number"),
        ([""] * 60 + ["a"], "label"),
        (["a", "b", "7"] * 30, "label"),
        (["TRUE", "FALSE"], "label"),
        (["2024-01-02"], "label"),
        (["NA"] * 90, "empty"),
    ],
)
def test_kinds(load, cells, kind):
    assert load(lines(*cells)).kind("k") == kind


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["10", "1.0", "+1", "2", "1", "-0.50", "NA"], ["-0.50", "1", "2", "10"]),
        (["007", "12345678901234567890", "7"], ["007", "7", "12345678901234567890"]),
        ([" é ", "e\u0301", "None", "a\xa0b", "a b"], ["None", "a b", "é"]),
    ],
)
def test_levels(load, cells, levels):
    table = load(lines(*cells))
    assert table.levels("k") == levels
    assert table.read(labels=["k"]).labels["k"].values == levels


@pytest.mark.parametrize("cells", [["b", "", " a", "NA", "a"], [""] * 5, [*"abcdefgh", ""]])
def test_labels_of_many_rows_are_those_of_few(load, cells):
    few, many = (load(lines(*cells * n)).read(labels=["k"], drop_missing=False) for n in (1, 500))
    assert many.labels["k"].texts() == few.labels["k"].texts() * 500


def test_a_label_that_first_shows_far_down(load):
    cells = ["a", "b"] * 1500 + ["c"]
    assert load(lines(*cells)).read(labels=["k"]).labels["k"].texts() == cells


def test_levels_of_complete_rows_and_of_many(load):
    table = load("k,x\na,1\nb,NA\nc,3\nd,4\n")
    assert table.levels("k", complete=["x"]) == ["a", "c", "d"]
    assert len(table.levels("k", most=2)) == 3
    assert table.all_distinct("k")
    assert not load(lines("a", "b", " a")).all_distinct("k")


@pytest.mark.parametrize("rows", [slice(1, 3), np.array([1, 2])])
def test_part_of_a_batch(load, rows):
    table = load("k,x\na,1.5\nb,2\nc,4\n")
    part = table.read(numbers=["x"], labels=["k"], raw=["x"]).part(rows)
    assert (part.numbers["x"].tolist(), part.labels["k"].texts()) == ([2, 4], ["b", "c"])
    assert (part.rows.tolist(), part.where(0)) == ([2, 3], "data.csv, line 3")
    assert table.echo(part, ["x"])["x"].dtype == np.float64


@pytest.mark.parametrize("stray", ["low", "LOW", "Low.", "Ｌｏｗ"])
def test_a_stray_spelling_is_the_usual_label(load, stray):
    text = lines(stray, "Low", "high", "Low")
    table = load(text)
    assert table.read(labels=["k"]).labels["k"].texts() == ["Low", "Low", "high", "Low"]
    assert f"'{stray}' as 'Low'" in table.notes[0]
    assert load(text, where=(f"k == {stray}",)).read(labels=["k"]).size == 3
    assert len(load(text, exact_labels=True).levels("k")) == 3


@pytest.mark.parametrize(("usual", "rare"), [("AA", "aa"), ("AABB", "AaBb"), ("SOX2", "Sox2")])
def test_codes_keep_their_case(load, usual, rare):
    assert load(lines(usual, usual, usual, rare)).levels("k") == [usual, rare]


def test_a_saved_model_keeps_the_labels_that_it_told_apart(cli):
    text = "g,y\nLow,1\nLow,2\nLow,3\nlow,8\nHigh,4\nHigh,6\n"
    cli.json("regress 'y ~ g' - --exact-labels --save m.json", text)
    predicted = cli.json("predict m.json -", text).column("predictions", "prediction")
    assert predicted == pytest.approx([2, 2, 2, 8, 5, 5])


def test_lookalike_labels_get_a_note(load):
    table = load(lines("low", "Low", "high", "high."))
    assert len(table.read(labels=["k"]).labels["k"].values) == 4
    assert "'high' / 'high.'" in table.notes[0]
    assert "'Low' / 'low'" in table.notes[0]


@pytest.mark.usefixtures("any_batch_size")
def test_missing_values_are_dropped_with_one_note_or_kept(load):
    table = load("k,x,z\na,1,1\nb,,1\nNA,3,1\nd,4,\ne,5,1\n")
    for _ in range(2):
        batch = table.read(numbers=["x"], labels=["k"], complete=["z"])
    assert batch.labels["k"].values == ["a", "e"]
    assert table.notes == [
        "Dropped 3 of 5 rows with a missing value in 'k', 'x' or 'z'.",
        "In column 'k', 'NA' is read as missing. If it is a label, add --missing ''.",
    ]
    kept = table.read(numbers=["x"], labels=["k"], drop_missing=False)
    np.testing.assert_equal(kept.numbers["x"], [1, np.nan, 3, 4, 5])
    assert kept.labels["k"].texts() == ["a", "b", None, "d", "e"]
    assert kept.labels["k"].recode(["e", "a"]).tolist() == [1, -1, -1, -1, 0]


@pytest.mark.parametrize(
    ("cells", "typed", "positive", "values"),
    [
        (["yes", "YES", "No", "NA"], None, "yes", [1, 1, 0]),
        ([0, 1, 1], None, "1", [0, 1, 1]),
        (["0.0", "1.0", "+1"], None, "1", [0, 1, 1]),
        ([0, 1, 1], "0.0", "0", [1, 0, 0]),
        ([-1, 1], None, "1", [0, 1]),
        ([0, 0], None, "1", [0, 0]),
        (["no", "No"], None, "yes", [0, 0]),
        (["TRUE", "FALSE"], None, "TRUE", [1, 0]),
        (["sick", "well", "Sick"], "SICK", "sick", [1, 0, 1]),
    ],
)
def test_two_valued_columns(load, cells, typed, positive, values):
    table = load(lines(*cells))
    assert table.positive_label("k", typed) == positive
    assert table.read(binary={"k": positive}).numbers["k"].tolist() == values


@pytest.mark.parametrize(
    ("cells", "typed", "message"),
    [
        (["sick", "well"], None, "--positive"),
        ([1, 2], None, "--positive"),
        (["yes", "no", "maybe"], "yes", "two values"),
        (["sick", "well"], "ill", "'sick' or 'well'"),
        (["A", "a"], "A", "just in case"),
    ],
)
def test_the_positive_label_is_never_guessed(load, cells, typed, message):
    with pytest.raises(UsageError, match=message):
        load(lines(*cells)).positive_label("k", typed)


@pytest.mark.usefixtures("long_file")
@pytest.mark.parametrize("cells", [(0, 1, 2), (0, 1, 0.5), ("no", "yes", "maybe")])
def test_a_third_value_far_down_is_refused(load, cells):
    table = load(lines(*cells[:2] * 40, cells[2]))
    with pytest.raises(UsageError, match=f"line 82.*two values.*'{cells[2]}'"):
        table.read(binary={"k": table.positive_label("k", None)})


@pytest.mark.usefixtures("any_batch_size")
def test_raw_cells_are_untouched_and_echo_has_numbers(load):
    table = load(
        "zip,long,n,x,odd,thousands,text\n"
        '007,12345678901234567890,1,1.5,2,"1,234"," a ""b"",\r\nc"\n'
        '123,1,,45%,oops,"2,500",NA\n'
    )
    batch = table.read(raw=table.columns)
    assert batch.raw["x"].to_list() == ["1.5", "45%"]
    echo = {name: cells.tolist() for name, cells in table.echo(batch, table.columns).items()}
    assert echo == {
        "zip": ["007", "123"],
        "long": ["12345678901234567890", "1"],
        "n": [1, None],
        "x": [1.5, 0.45],
        "odd": [2, "oops"],
        "thousands": [1234, 2500],
        "text": [' a "b",\r\nc', "NA"],
    }
    assert type(echo["n"][0]) is int


@pytest.mark.usefixtures("any_batch_size")
def test_groups_keep_lines_and_the_whole_tables_judgements(load):
    table = load("g;x;won\n10;1,234;no\n9;2,5;yes\n10;NA;no\n;1;no\n11;;no\n")
    groups = dict(table.groups("g"))
    assert list(groups) == ["9", "10", "11"]
    ten = groups["10"]
    batch = ten.read(numbers=["x"])
    assert (batch.numbers["x"].tolist(), batch.where(0)) == ([1.234], "data.csv, line 2")
    assert ten.columns == ("x", "won")
    assert (ten.positive_label("won", None), ten.levels("won")) == ("yes", ["no"])
    assert ten.notes == ["Dropped 1 of 2 rows with a missing value in 'x'."]
    assert table.notes == ["Dropped 1 of 5 rows with a missing value in 'g'."]
    with pytest.raises(InputError, match="no rows") as refusal:
        groups["11"].read(numbers=["x"])
    assert not isinstance(refusal.value, UsageError)


@pytest.mark.parametrize("seed", range(12))
def test_order_and_batch_size_do_not_change_what_is_read(load, monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(source, "BATCH_CELLS", int(random.choice([10, 60, 10**6])))
    monkeypatch.setattr(source, "SAMPLE_ROWS", int(random.choice([25, 1000])))
    amounts = {"3": 3, "1,5": 1.5, "1.234": 1234, "2,500": 2.5, "50%": 0.5, "NA": None, "": None}
    labels = {"a": "a", " a": "a", '"b;\n""c"""': 'b;\n"c"', "é": "é", "N/A": None}
    rows = [
        {"id": str(row), "x": random.choice(list(amounts)), "g": random.choice(list(labels))}
        for row in range(60)
    ]
    names = random.permutation(["id", "x", "g"])
    written = [";".join(rows[row][name] for name in names) for row in random.permutation(60)]
    table = load(random.choice(["\n", "\r\n", "\n\n"]).join([";".join(names), *written]))
    found = []
    for label, group in table.groups("g"):
        batch = group.read(numbers=["id", "x"])
        found += zip(batch.numbers["id"], batch.numbers["x"], [label] * batch.size, strict=True)
    expected = [(int(row["id"]), amounts[row["x"]], labels[row["g"]]) for row in rows]
    assert sorted(found) == [row for row in expected if None not in row]


ODD_LINES = {
    "short": "7,a",
    "long": "7,a,b,c",
    "short and long": "7,a\n7,a,b,c",
    "lone CR": "7,a,b\r8",
    "empty last cell": "7,a,",
    "blank": "",
    "blank cells": " , , ",
    "comment": "# so, far, good",
    "header": "x,g,note",
    "word": "many,a,b",
    "zero byte": "7,a,\0",
    "cell of many lines": '7,a,"' + "8,b,c\n" * 40 + '"',
    "long cell": "7,a," + "b" * 600,
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("odd", ODD_LINES)
def test_parsing_ahead_reads_what_a_careful_pass_reads(load, long_file, monkeypatch, odd, end):
    def read(text):
        try:
            table = load(text)
            batch = table.read(numbers=["x"], labels=["g"])
        except UsageError as error:
            return str(error)
        places = [batch.where(row) for row in range(batch.size)]
        texts = table.read(raw=["x"]).raw["x"].to_list()
        return batch.numbers["x"].tolist(), batch.labels["g"].texts(), texts, places, table.notes

    rows = [f"{row},{'ab'[row % 2]},fine" for row in range(200)]
    texts = [
        end.join(["x,g,note", *rows[:place], ODD_LINES[odd], *rows[place:], ""])
        for place in range(90, 104, 3)
    ]
    quick = list(map(read, texts))
    monkeypatch.setattr(TextFile, "_read_regular", lambda *_: None)
    assert quick == list(map(read, texts))


@pytest.mark.parametrize("text", ["g\ra\rb", "g\na\nb\rc\r\n"])
def test_a_lone_return_ends_a_row_of_text(load, text):
    assert load(text).read(labels=["g"]).labels["g"].texts() == text.split()[1:]


def test_release_numbers_keep_their_zeros(load):
    table = load("release,n\n3.1,1\n3.10,2\n3.9,3\n4.0,4\n4,5\n")
    batch = table.read(labels=["release"], raw=["release"])
    assert batch.labels["release"].values == ["3.1", "3.10", "3.9", "4"]
    assert "'3.1' / '3.10'" in table.notes[0]
    assert table.echo(batch, ["release"])["release"].tolist()[:2] == ["3.1", "3.10"]


def test_identifiers_are_echoed_as_written_and_prices_as_numbers(load):
    table = load("phone,sku,price\n+4412345,12E3,4.50\n+3312345,13E4,3.25\n")
    echoed = table.echo(table.read(raw=table.columns), table.columns)
    assert [cells[0] for cells in echoed.values()] == ["+4412345", "12E3", 4.5]


@pytest.mark.parametrize("repeats", [1, 600])
def test_many_placeholders_do_not_make_a_factor(load, repeats):
    table = load("x,sign\n" + ".,-\n.,?\n.,-\n4.1,-\n" * repeats)
    assert [table.kind("x"), table.kind("sign")] == ["number", "label"]


@pytest.mark.parametrize(
    ("cells", "notes"), [("45% 50", 1), ("$4 €5", 1), ("45% 0.5 0", 0), ("$4 5", 0)]
)
def test_mixed_units_get_a_note(load, cells, notes):
    table = load("\n".join(["x", *cells.split()]))
    table.read(numbers=["x"])
    assert sum("one unit" in note for note in table.notes) == notes


def test_one_sum_under_a_missing_label_is_data(numbers):
    assert numbers("id,weight\na,1\nb,2\n,3\nc,4\nd,4\n,1\ne,2\n") == [1, 2, 3, 4, 4, 1, 2]


def test_full_width_letters_get_a_note(load):
    table = load("side\nup\nｕｐ\n")
    table.read(labels=["side"])
    assert "'up' / 'ｕｐ'" in table.notes[0]
