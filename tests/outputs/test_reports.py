"""`--report`, the choice of pictures, and tables for people."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bayescli.outputs.layout import layout_of
from bayescli.report import Rows

LEARNING = "regress 'score ~ week + (week|pupil)' examples/reading.csv"
HOSTILE = "<img src=x onerror=document.title=1>"
ARMS = "g,y\n" + "".join(f"{HOSTILE},{i % 7}\n- b,{i % 5 + 9}\n" for i in range(20))


def test_a_report_leads_with_the_conclusion_and_names_what_was_used(cli):
    result = cli.json(f"{LEARNING} --report r.html --check 'n > 1'")
    page = Path("r.html").read_text("utf-8").partition("<body>")[2]
    parts = [result["summary"][:30], "data:image/svg", "<table", "Methods", "Provenance"]
    assert sorted(parts, key=page.index) == parts
    methods = page[page.index("Methods") : page.index("Provenance")]
    assert (
        f"{result['inputs']['draws']:,} draws from {result['inputs']['chains']} chains" in methods
    )
    assert re.search(r"sigma ~ \w+\([\d.]+", methods)
    assert hashlib.sha256(Path("examples/reading.csv").read_bytes()).hexdigest() in page
    assert "--check &#39;n &gt; 1&#39;" in page


@pytest.mark.parametrize("name", ["r.html", "r.md"])
def test_a_failed_check_and_a_piped_table_are_reported(cli, name):
    line = f"compare means --group g --column y --report {name} --check 'min_n > 99' -o r.json"
    assert (cli(line, ARMS).code, Path("r.json").exists()) == (1, False)
    page = Path(name).read_text("utf-8")
    assert "min_n is 20" in page
    assert hashlib.sha256(ARMS.encode()).hexdigest() in page
    assert not re.search(r"(?<!\\)<img src=x|https?:", page)


def test_a_label_does_not_start_a_markdown_list(cli):
    lines = cli("compare means --group g --column y --format markdown", ARMS).out.splitlines()
    assert lines[-1].startswith("\\- b has the highest")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_shows_labels_as_text(cli, tmp_path):
    cli("compare means --group g --column y --report r.html", ARMS)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}/profile"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "r.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>Comparison of means</title>" in page
    assert "<td>&lt;img src=x onerror=document.title=1&gt;</td>" in " ".join(page.split())
    assert set(re.findall(r'<img [^>]*src="(\w+)', page)) == {"data"}


def test_every_listed_figure_can_be_picked_and_finished(cli):
    line = (
        "regress 'price ~ area' examples/houses.csv --effect area --diagnostics --plot-file p.svg"
    )
    listed = cli.error(f"{line} --figure nonesuch").partition("Use ")[2]
    names = re.split(", | or ", listed.rstrip(".\n"))
    pictures = set()
    for name in names:
        assert cli(f"{line} --figure {name}").code == 0
        pictures.add(Path("p.svg").read_text("utf-8"))
    assert len(pictures) == len(names) > 2
    cli(f"{line} --size 4x2.5in --title Mine --xlabel Across")
    assert re.search(r'(?s)width="288pt" height="180pt".*Across.*Mine', Path("p.svg").read_text())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--size 85x60mm", "without --plot-file"),
        ("--plot-file p.png --size 85x60", "like 85x60mm"),
        ("--plot-file p.png --size 85x60in", "past the limits"),
        ("--plot-file p.png --ylabel y", "rows are labels"),
        ("--report r.pdf", ".html or .md"),
        ("--report r.md -o r.md", "one file"),
    ],
)
def test_a_finishing_touch_is_never_ignored(cli, flags, cause):
    assert cause in cli.error(f"monty-hall {flags}")


def test_the_answers_columns_are_the_last_to_go():
    names = ["arm", "mcse", "extra", "lift", "lift_lower", "lift_upper", "mean", "lower", "upper"]
    rows = Rows.of({name: ["A" if name == "arm" else 0.5] for name in names} | {"empty": [None]})
    shown = {width: layout_of(rows, 4, width) for width in (200, 66, 40)}
    assert (list(shown[200].columns), shown[200].remark) == (names, "")
    assert (list(shown[66].columns), shown[66].remark) == ([n for n in names if n != "mcse"], "")
    assert list(shown[40].columns) == ["arm", "mcse", "extra", "mean", "lower", "upper"]
    assert "lift, lift_lower and lift_upper" in shown[40].remark


def test_both_ends_of_a_probability_are_rounded_alike(cli):
    table = cli("regress 'price ~ area + age' examples/houses.csv").out
    assert re.search(r"area .*>0\.9999.*\n age .*<0\.0001", table)
