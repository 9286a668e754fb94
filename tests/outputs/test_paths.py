import pytest
from hypothesis import given
from hypothesis import strategies as st

SHARES = "posterior dirichlet --counts 'a.b=2,<5=0,7=1'"


@pytest.mark.parametrize(
    ("path", "lines"),
    [
        ("n", ["3"]),
        ("categories.a.b.mean", ["0.5"]),
        ("categories.7.count", ["1"]),
        ("categories.*.count", ["2", "0", "1"]),
        ("inputs.prior", ["dirichlet(1,1,1)"]),
    ],
)
def test_get(cli, path, lines):
    assert cli(f"{SHARES} --get '{path}'").out.split() == lines


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ("n>=3", 0),
        ("n > 3", 1),
        ("largest == a.b", 0),
        ('largest != "a.b"', 1),
        ("categories.<5.mean < 20%", 0),
        ("categories.*.count > 0", 1),
        ("n = 3", 2),
        ("n > many", 2),
        ("n > nan", 2),
        ("largest > a", 2),
        ("unknown > 1", 2),
        ("categories.z.mean > 1", 2),
        ("categories.7.z > 1", 2),
    ],
)
def test_check(cli, check, code):
    assert cli(f"{SHARES} --check '{check}'").code == code


def test_an_undefined_value_neither_passes_nor_fails(cli):
    assert "undefined" in cli.error("credible-interval t:1,0,1 --check 'mean < 5'")
    assert cli("credible-interval t:1,0,1 --get mean").out == "null\n"


def test_a_bayes_factor_beyond_float_range_can_be_checked(cli):
    coin = "bayes-factor coin --heads 60000 --flips 100000"
    assert [cli(f"{coin} --check 'bf10 {test}'").code for test in ("> 1e300", "< 10")] == [0, 1]


def test_a_false_check_prints_the_result_and_writes_nothing(cli, tmp_path):
    outcome = cli("monty-hall --check 'p_switch > 0.7' -o r.json --plot-file r.svg")
    assert (outcome.code, list(tmp_path.glob("r.*"))) == (1, [])
    assert '"p_switch": 0.666' in outcome.out
    assert "p_switch is 0.666" in outcome.err


@given(st.lists(st.sampled_from([*".<>=!* '", "n", "categories", "7", "mean", "inputs", "1e999"])))
def test_any_path_or_test_is_answered_or_refused(cli, pieces):
    text = "".join(pieces)
    words = ["posterior", "dirichlet", "--counts", "7=1,b=2", "--format", "json"]
    assert cli([*words, "--get", text]).code in (0, 2)
    assert cli([*words, "--check", text]).code in (0, 1, 2)
