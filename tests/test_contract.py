"""What holds for every command, tried on each example in its help."""

import csv
import io
import json
import re
import shlex
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
from pytest import approx

import bayescli
from bayescli.api.keywords import PRINTING, keyword_of
from bayescli.cli.help import examples
from bayescli.cli.parsing import parse
from bayescli.options.catalog import COMMANDS, GROUPS
from scripts.record_interface import whole_result

ROOT = Path(__file__).parent.parent
EXAMPLES = [
    shlex.split(line.replace("\\\n", " "))[1:]
    for name in COMMANDS
    if name != "completions"
    for line in examples(name)
]
NO_PRIOR = (
    "monty-hall",
    "credible-interval",
    "elicit",
    "sample",
    "predict",
    "frequentist",
    "roc",
    "bic",
    "plan",
)
each_example = pytest.mark.parametrize("words", EXAMPLES, ids=lambda words: " ".join(words)[:60])


def in_python(words):
    """The same call, with each option's text as a keyword."""
    [entry] = [e for name, e in COMMANDS.items() if words[: len(name.split())] == name.split()]
    options = parse(entry.options(), words[len(entry.name.split()) :])
    keywords = {}
    for name, texts in options.typed.items():
        if name not in PRINTING:
            spec = options.specs()[name][0]
            keywords[keyword_of(name)] = spec.kind == "switch" or (
                texts if spec.repeatable else texts[0]
            )
    return getattr(bayescli, entry.function_name)(**keywords)


@each_example
def test_an_example_runs_in_every_format(cli, words):
    assert cli(words).code == 0
    outcomes = {
        name: cli([*whole_result(words), "--format", name])
        for name in ("table", "json", "csv", "tsv", "markdown")
    }
    assert [outcome.code for outcome in outcomes.values()] == [0] * 5
    result = cli.json(shlex.join(whole_result(words)))
    assert result == json.loads(outcomes["json"].out), "a rerun differs"
    assert " ".join(words).startswith(result["command"])
    assert (result["schema_version"], bool(result["inputs"]), bool(result["summary"])) == (1, 1, 1)
    assert result["notes"] == re.findall(r"(?m)^(?:Note|Doubt): (.*)", outcomes["csv"].err)

    rows = list(csv.reader(io.StringIO(outcomes["csv"].out)))
    assert rows == list(csv.reader(io.StringIO(outcomes["tsv"].out), delimiter="\t"))
    assert len(rows) > 1
    assert len(set(map(len, rows))) == 1
    assert outcomes["markdown"].out.startswith("## ")
    assert not re.search(r"\bnan\b|\x1b|np\.|array\(", outcomes["table"].out)
    lines = outcomes["table"].out.splitlines()
    assert all(len(line) <= 80 or "(" in line or line.startswith("  bayescli ") for line in lines)
    assert sum(line.startswith("---") for line in lines) == outcomes["markdown"].out.count("\n### ")

    from_python = in_python(whole_result(words))
    assert from_python.to_dict() == result
    assert f"{from_python}\n" == outcomes["table"].out
    assert from_python.table().shape == (len(rows) - 1, len(rows[0]))
    assert "<h1>" in from_python._repr_html_()


@each_example
def test_an_example_shows_its_working(cli, words):
    outcome = cli(
        [*whole_result(words), *shlex.split("--explain --plot --report r.html --format json")]
    )
    steps = json.loads(outcome.out)["explanation"]
    assert len(steps) >= 3
    assert re.search(r"\d", " ".join(steps))
    assert not re.search(r"\bnan\b|np\.|array\(", " ".join(steps))
    assert "across:" in outcome.err
    assert "data:image/svg" in Path("r.html").read_text("utf-8")


@each_example
def test_an_example_with_a_prior_can_vary_it(cli, words):
    outcome = cli([*whole_result(words), "--robustness", "--format", "json"])
    if words[0] in NO_PRIOR and outcome.code:
        assert "has none" in outcome.err
    else:
        result = json.loads(outcome.out)
        assert len(result["robustness"]) >= 2
        assert "The conclusion" in result["summary"]


def _first_examples_with_a_table():
    for name in COMMANDS:
        own = (words for words in EXAMPLES if words[: len(name.split())] == name.split())
        plain = (words for words in own if {"--save", "--by", "--each"}.isdisjoint(words))
        yield from islice((w for w in plain if any(x.endswith(".csv") for x in w)), 1)


@pytest.mark.parametrize(
    "words", list(_first_examples_with_a_table()), ids=lambda w: " ".join(w[:2])
)
def test_a_group_gets_the_answer_of_its_rows_alone(cli, words):
    line = shlex.join(whole_result(words))
    alone = cli.json(line)
    table = Path([word for word in words if word.endswith(".csv")][-1])
    header, *rows = table.read_text("utf-8").splitlines()
    table.write_text("\n".join([f"{header},part", *(f"{row},1" for row in rows), ""]), "utf-8")
    for flag in ("--by", "--cumulative"):
        outcome = cli(f"{line} {flag} part --plot --format json")
        assert (outcome.code, "across:" in outcome.err) == (0, True), outcome.err
        [group] = json.loads(outcome.out)["results"]
        assert group.pop("part") == "1"
        for key, value in group.items():
            assert value == (approx(alone[key], 1e-6) if isinstance(value, float) else alone[key])


@pytest.mark.parametrize("name", ["", *GROUPS, *COMMANDS])
def test_help_leads_with_an_example_and_fits(cli, name):
    lines = cli(f"{name} --help").out.splitlines()
    assert (lines[2], lines[3].startswith(f"  bayescli {name}")) == ("Examples:", True)
    assert max(map(len, lines)) <= 80


def test_the_root_help_fits_two_screens(cli):
    assert len(cli("--help").out.splitlines()) <= 48


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("posterior beta", "--successes --prior --above --by --explain --format"),
        ("compare proportions", "--successes --above --delimiter"),
        ("regress", "--prior --draws --delimiter"),
    ],
)
def test_own_options_come_before_shared_ones(cli, name, flags):
    shown = re.findall(r"^  (--[a-z-]+)", cli(f"{name} --help").out, re.MULTILINE)
    assert [flag for flag in shown if flag in flags.split()] == flags.split()


def _loaded_by(lines, folder):
    program = (
        "import json, sys; from bayescli.app import run;"
        "assert not any(run(words) for words in json.loads(sys.argv[1]));"
        "print(json.dumps(list(sys.modules)))"
    )
    arguments = [sys.executable, "-c", program, json.dumps(lines)]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)
    return set(json.loads(done.stdout.splitlines()[-1]))


def test_help_and_arithmetic_load_no_numpy(tmp_path):
    lines = [["--help"], *([*name.split(), "--help"] for name in COMMANDS)]
    lines += [["monty-hall", "--simulate", "9"], ["monty-hall", "--format", "csv"]]
    lines += [shlex.split("diagnostic-test --prevalence 1% --sensitivity .9 --specificity .9")]
    lines += [words for words in EXAMPLES if words[0] == "bayes-rule"]
    assert not _loaded_by(lines, tmp_path) & {"numpy", "polars", "pydantic"}


@pytest.mark.usefixtures("cli")
def test_everyday_paths_load_nothing_heavy(tmp_path):
    first_release = json.loads((ROOT / "tests/fixtures/interfaces/0.1.0.json").read_text("utf-8"))
    calls = map(shlex.split, first_release["calls"])
    everyday = [words for words in calls if {"--robustness", "lasso"}.isdisjoint(words)]
    heavy = {"scipy.stats", "matplotlib", "pydantic"}
    assert not _loaded_by(everyday, tmp_path) & {*heavy, "scipy.optimize", "scipy.integrate"}
    assert not _loaded_by([words for words in EXAMPLES if words not in everyday], tmp_path) & heavy
    typed = [words for words in EXAMPLES if not any("examples/" in word for word in words)]
    assert "polars" not in _loaded_by(typed, tmp_path)
