import subprocess
import sys

import pytest

COINS = "bayes-rule --prior fair=0.95,trick=0.05 --likelihood 0.5,1 --repeat 5"


def test_five_heads_from_a_coin_that_may_be_two_headed(cli):
    result = cli.json(f"{COINS} --explain --robustness")
    assert result.row("hypotheses", "fair") == pytest.approx(
        {"hypothesis": "fair", "prior": 0.95, "likelihood": 1 / 32, "posterior": 19 / 51}
    )
    assert (result["best"], result["evidence"]) == ("trick", pytest.approx(0.95 / 32 + 0.05))
    assert result.row("robustness", "uniform")["p_fair"] == pytest.approx(1 / 33)
    assert "fair 0.3725" in result["explanation"][3]
    assert result["notes"] == []


def test_likelihoods_are_matched_by_name(cli):
    result = cli.json(
        "bayes-rule --prior a=1/3,b=2/3 --likelihood 0.9,0.2 --likelihood b=50%,a=0.1"
    )
    assert result.column("hypotheses", "posterior") == pytest.approx([9 / 29, 20 / 29])


def test_tiny_numbers_are_still_shown(cli):
    line = "bayes-rule --prior 0.5,0.5 --likelihood 0.1,0.01 --repeat 1000"
    assert "1.000e-1000" in cli(line).out.split("H2")[1]
    assert cli.json(line)["log_evidence"] == pytest.approx(-2303.278240174606)


def test_ties_and_densities_are_said(cli):
    result = cli.json("bayes-rule --prior 0.25,0.75 --likelihood 3,1")
    assert "H1 and H2 tie" in result["summary"]
    assert "densities" in result["notes"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prior 0.5,0.5 --likelihood 0,0", "impossible under every hypothesis"),
        ("--prior 0.5,0.4 --likelihood 1,1", "--prior must add up to 1, but the sum is 0.9"),
        ("--prior a=0.5,b=0.5 --likelihood a=1,c=1", "does not match a and b"),
        ("--prior 0.5,0.5 --likelihood 1,1,1", "--likelihood has 3 values"),
        ("--prior 0.01 --likelihood 1", "at least two"),
    ],
)
def test_refusals(cli, options, message):
    assert message in cli.error(f"bayes-rule {options}")


def test_numpy_is_not_loaded():
    words = f"{COINS} --explain --robustness".split()
    script = f"import sys, bayescli.app as a; sys.exit(a.run({words}) or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
