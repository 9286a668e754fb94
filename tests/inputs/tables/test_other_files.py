"""Compressed files, other formats and streams."""

import datetime
import gzip
import hashlib
import io
import lzma
import os
import sys
import tempfile
import threading
from contextlib import ExitStack

import polars as pl
import pytest
import xlsxwriter

from bayescli.errors import UsageError, WriteError
from bayescli.inputs.sources import Sources

CSV = b"id,weight\na,1.5\nb,2.25\n"


def test_gzip(numbers):
    assert numbers(gzip.compress(CSV), name="data.csv.gz") == [1.5, 2.25]


@pytest.mark.usefixtures("any_batch_size")
def test_parquet(load, tmp_path):
    columns = {
        "x": [1.234, float("nan"), None, 4.0],
        "won": [True, False, True, None],
        "day": [datetime.date(2024, 1, 2)] * 4,
        "^list.*$": [[1], [2], [], None],
        "far": [1.0, 2.0, float("inf"), 3.0],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "plain.parquet")
    table = load((tmp_path / "plain.parquet").read_bytes(), "d[1].parquet")
    assert [table.kind(name) for name in table.columns[:3]] == ["number", "label", "label"]
    batch = table.read(numbers=["x"], raw=table.columns)
    assert (batch.numbers["x"].tolist(), batch.where(1)) == ([1.234, 4], "d[1].parquet, row 4")
    won = table.read(binary={"won": table.positive_label("won", None)})
    assert won.numbers["won"].tolist() == [1, 0, 1]
    with pytest.raises(UsageError, match="row 3, column 'far'"):
        table.read(numbers=["far"])
    with pytest.raises(UsageError, match="--skip does not apply"):
        load(None, "plain.parquet", skip=1)


def test_json_lines(load):
    table = load(
        '{"x": 1, "id": 12345678901234567890123}\n\n{"x": null}\n{"x": NaN, "id": "a\\nb"}\n'
        '{"late": {"a": 1}, "x": 2.5e-3}\n',
        "data.jsonl",
    )
    batch = table.read(numbers=["x"], raw=["id"])
    assert table.columns == ("x", "id", "late")
    assert batch.numbers["x"].tolist() == [1, 0.0025]
    assert batch.raw["id"].to_list() == ["12345678901234567890123", None]
    assert batch.where(1) == "data.jsonl, record 4"
    assert "Dropped 2 of 4" in table.notes[0]


def test_a_workbook_keeps_its_digits_and_row_numbers(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet("Trial")
        sheet.write("A2", "A title")
        for row, cells in enumerate([["id", "x"], ["007", 1.23456789012345e-11], ["b\nc", 3]], 3):
            sheet.write_row(row, 0, cells)
        book.add_worksheet()
    table = load(None, "book.xlsx")
    batch = table.read(numbers=["x"], labels=["id"])
    assert batch.numbers["x"].tolist() == [1.23456789012345e-11, 3]
    assert batch.labels["id"].values[0] == "007"
    assert batch.where(1).endswith(" 6")
    assert "'Trial'" in table.notes[0]


def test_a_workbook_without_the_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[excel\]"'):
        load(b"PK", "book.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", gzip.compress(CSV, mtime=0)[:-9], "gzip"),
        ("a.parquet", CSV, "Parquet"),
        ("a.parquet", b"", "Parquet"),
        ("a.xlsx", CSV, "Excel"),
        ("a.jsonl", b'{"a": 1}\n[2]\n', "line 2"),
        ("a.jsonl", b"", "empty"),
        ("a.json", b'{"a": {"0": 1}}', "orient"),
        ("a.json", b"[1, 2]", "array of objects"),
        ("a.json", b'[{"a": 1},', "not valid JSON"),
        ("a.sav", CSV, "SPSS"),
        ("a.csv", b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        ("a.xls", b"<html><table>", "HTML"),
        ("a.zip", b"PK\x03\x04\x14\0a.csv", "unzip -p"),
        ("a.csv.xz", lzma.compress(CSV), "xz -dc"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3", mtime=0), "R data"),
        ("*.csv", None, "No such file"),
        (".", None, "directory"),
    ],
)
def test_unreadable_files(load, name, content, message):
    with pytest.raises(UsageError, match=message):
        load(content, name)


def test_a_pipe_can_be_read_twice_and_leaves_no_file(load, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[CSV], daemon=True).start()
    table = load(None, "pipe")
    assert table.levels("id") == table.levels("id") == ["a", "b"]
    assert not list(scratch.iterdir())


def test_standard_input_is_read_from_where_it_stands(numbers, tmp_path, monkeypatch):
    (tmp_path / "in").write_bytes(b"already read\n" + CSV)
    with open(tmp_path / "in", "rb") as stream:
        stream.readline()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        assert numbers(None, name="-") == [1.5, 2.25]


def test_no_room_for_the_copy_is_a_failed_write(load, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(WriteError, match="TMPDIR"):
        load(gzip.compress(CSV), "data.csv.gz")


def test_only_data_are_read_with_the_main_tables_settings(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x,w\n1,2\n5,3\n")
    with ExitStack() as stack:
        sources = Sources(stack, str(path), {"where": ("x > 1",), "weight": "w"})
        tables = [sources.other_table(str(path), flag) for flag in ("arm 'A'", "--loss-file")]
        found = [table.read(numbers=["x"]).numbers["x"].tolist() for table in tables]
    assert found == [[5, 5, 5], [1, 5]]


def test_an_options_table_shares_the_lines_to_skip_and_the_header(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("9,9\nu,2\nv,3\n")
    with ExitStack() as stack:
        sources = Sources(stack, str(path), {"skip": 1, "header": False})
        table = sources.other_table(str(path), "--loss-file")
        assert table.read(numbers=["c2"]).numbers["c2"].tolist() == [2, 3]


def test_checksums_are_of_the_bytes_given_and_frames_have_none(tmp_path):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(CSV))
    with ExitStack() as stack:
        sources = Sources(stack, "data", held={"data": {"x": [1, 2]}, "model": "x ~ flat()"})
        assert (sources.table().columns, sources.text("model", "-f")) == (("x",), "x ~ flat()")
        sources.other_table(str(path), "--loss-file")
        assert sources.checksums() == {str(path): hashlib.sha256(path.read_bytes()).hexdigest()}


def test_a_gzipped_text_opens(tmp_path):
    path = tmp_path / "a.fasta.gz"
    path.write_bytes(gzip.compress(b">a\nACGT\n"))
    assert Sources(ExitStack()).text(str(path), "--alignment") == ">a\nACGT\n"
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UsageError, match="not a whole gzip"):
        Sources(ExitStack()).text(str(path), "--alignment")
