"""No call writes over one of its inputs, or two of its outputs into one file."""

import json
import os
import tempfile
from pathlib import Path

import pytest

STATE = '{"posterior": "beta(2,2)"}'
BETA = "posterior beta --successes 1 --trials 2"
HOUSES = "regress 'price ~ area' examples/houses.csv"
COVARIANCE = "term,Intercept,area\nIntercept,100,0\narea,0,1\n"


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("x\n1\n2\n4\n", "posterior normal f -o f"),
        ("x\n1\n2\n4\n", "posterior normal f -o ./examples/../f"),
        ("1\n2\n4\n", "compare means a=1,1,5 b=@f -o f"),
        ("x,y\n1,2\n2,3\n4,4\n5,7\n", "regress y f --save f"),
        ("x,y\n1,2\n2,3\n4,4\n5,7\n", "regress y f --prior lasso --draws-file f"),
        (COVARIANCE, f"{HOUSES} --prior normal --prior-cov f --save f"),
        (">a\nAC\n>b\nAG\n", "bayes-factor counts --alignment f -o f"),
        (Path("examples/house-prices.json"), "predict f examples/houses.csv -o f"),
        (
            "state,pos,neg\nsick,0.9,0.1\nwell,0.2,0.8\n",
            "decide rules --probabilities 0.2,0.8 --likelihood-file f examples/losses.csv -o f",
        ),
        (STATE, "credible-interval @f -o f --format json"),
        (STATE, f"{BETA} --prior @f -o f"),
        (STATE, f"{BETA} --prior @f -o f --get mean"),
        (STATE, "compare proportions A=1/2 B=2/3 --prior @f -o f --format json"),
    ],
)
def test_an_input_is_kept(cli, source, line):
    text = source if isinstance(source, str) else source.read_text()
    Path("f").write_text(text)
    assert "in use as" in cli.error(line)
    assert Path("f").read_text() == text


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_another_name(cli, link):
    link("examples/houses.csv", "other.csv")
    assert "in use as the table" in cli.error(f"{HOUSES} -o other.csv")


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs /dev/shm")
def test_a_file_under_dev_is_a_file_like_any_other(cli):
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm") as file:
        print("x\n1\n2\n4", file=file, flush=True)
        assert "in use" in cli.error(f"posterior normal {file.name} -o {file.name}")


@pytest.mark.parametrize(
    "flags",
    [
        "--save z.json --draws-file z.json",
        "--save z.json -o ./z.json",
        "--draws-file z.svg --plot-file z.svg",
        "--save z.json -o dangling",
    ],
)
def test_two_outputs_do_not_share_a_file(cli, flags):
    os.symlink("z.json", "dangling")
    assert "are one file" in cli.error(f"{HOUSES} --prior lasso {flags}")
    assert not list(Path().glob("z.*"))


def test_outputs_may_share_a_device(cli):
    assert cli(f"{HOUSES} --save /dev/null -o /dev/null").code == 0


def test_a_state_file_is_updated_in_place(cli):
    Path("state.json").write_text(STATE)
    assert [cli(f"{BETA} --prior @state.json -o state.json").code for _ in range(2)] == [0, 0]
    assert json.loads(Path("state.json").read_text())["posterior"] == "beta(4,4)"


@pytest.mark.parametrize("name", ["t.docx", "t.tex", "t.TEX", "t.yaml", "t.csv.zip", "t.jpg"])
def test_an_extension_does_not_promise_what_is_not_written(cli, name):
    assert ".md" in cli.error(f"monty-hall -o {name}")
    assert not Path(name).exists()


@pytest.mark.parametrize("flags", ["-o t.tex --get p_stay", "-o t.tex --format csv", "-o t.done"])
def test_other_names_are_written_as_asked(cli, flags):
    assert cli(f"monty-hall {flags}").code == 0
    assert "0.3333" in Path(flags.split()[1]).read_text()


def test_a_file_has_no_colour(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[" in cli("monty-hall").out
    cli("monty-hall -o t.txt")
    assert "\x1b" not in Path("t.txt").read_text()
