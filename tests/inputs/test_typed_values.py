import math
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.inputs.distributions import parse_distribution

STORED = Path(__file__).parents[1] / "fixtures" / "results"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.875", 0.875),
        ("87.5%", 0.875),
        ("7/8", 0.875),
        ("7%", 0.07),
        ("1_000", 1000),
        ("-2e5", -2e5),
        ("+.5", 0.5),
    ],
)
def test_numbers_as_typed(text, value):
    assert numbers.real(text) == value


@pytest.mark.parametrize(
    "text", ["nan", "inf", "", "1,5", "1/0", "1e999", "1e-999", "0x10", "1__0"]
)
def test_what_is_not_a_finite_number(text):
    with pytest.raises(InputError):
        numbers.real(text)


@pytest.mark.parametrize("text", ["2.5", "-1", "1000000000000001", "999999999999999.01"])
def test_what_is_not_a_count(text):
    with pytest.raises(InputError):
        numbers.count(text)


def test_named_lists_are_matched_by_name():
    named = numbers.list_of(numbers.probability)("well=80%,sick=0.2")
    assert named.in_order_of(("sick", "well"), "--x") == (0.2, 0.8)
    with pytest.raises(InputError, match="does not match ill and well"):
        named.in_order_of(("ill", "well"), "--x")


@given(st.text("0123456789+-.eE_%/ ,=an", max_size=12) | st.text(max_size=8))
def test_any_text_is_a_finite_number_or_is_refused(text):
    with suppress(InputError):
        assert all(map(math.isfinite, numbers.list_of(numbers.real)(text).values))


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_reads_back(value):
    assert numbers.real(repr(value)) == value


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("beta:3,5", "beta(3,5)"),
        (" Beta( 1/2 , 5e+1 ) ", "beta(0.5,50)"),
        ("normal(sd=2,mean=+1)", "normal(1,2)"),
        ("25% * beta:1,1e+2 + 3/4 * gamma(2,1)", "0.25*beta(1,100)+0.75*gamma(2,1)"),
    ],
)
def test_distributions_as_typed(text, written):
    assert str(parse_distribution(text)) == written


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("beta(3)", r"beta\(a,b\)"),
        ("beta(0,1)", "above 0"),
        ("normal(0,0)", "above 0"),
        ("pareto(0,1)", "not a family"),
        ("0.5*beta(1,1)+0.6*beta(2,2)", "add up to 1.1"),
        ("beta(1,1)+beta(2,2)", "not a distribution"),
        ("0.5*dirichlet(1,1)+0.5*dirichlet(1,1,1)", "same length"),
        ("+".join(["1/1001*beta(1,1)"] * 1001), "limit"),
    ],
    ids=range(8),
)
def test_bad_distributions(text, words):
    with pytest.raises(InputError, match=words):
        parse_distribution(text)


_SIZES = st.floats(1e-90, 1e90)
_PART = st.builds("beta({!r},{!r})".format, _SIZES, _SIZES) | st.builds(
    "t({!r},-{!r},{!r})".format, _SIZES, _SIZES, _SIZES
)


@given(_PART, _PART, st.floats(0, 1))
def test_distributions_read_back_as_written(first, second, weight):
    parsed = parse_distribution(f"{weight!r}*{first}+{1 - weight!r}*{second}")
    again = parse_distribution(str(parsed))
    assert again.weights.tolist() == [weight, 1 - weight]
    assert [vars(part) for part in again.components] == [vars(part) for part in parsed.components]


@given(st.lists(st.sampled_from([*"(),:*+-= ", "beta", "t", "nig", "dirichlet", "1", "0.5", "e"])))
def test_any_text_is_a_distribution_or_is_refused(pieces):
    with suppress(InputError):
        written = str(parse_distribution("".join(pieces)))
        assert str(parse_distribution(written)) == written


@pytest.mark.parametrize(
    ("name", "update", "posterior"),
    [
        ("beta", "beta --successes 1 --trials 4", "beta(9,9)"),
        ("gamma", "gamma --events 1 --exposure 2", "gamma(21.5,14.5)"),
        ("normal", "normal --mean 10 --n 2 --sd 1", "nig(10,32,15.5,58.5)"),
        ("dirichlet", "dirichlet --counts 1,1,1", "dirichlet(22,5,2)"),
    ],
)
def test_results_of_schema_1_still_serve_as_priors(cli, name, update, posterior):
    result = cli.json(f"posterior {update} --prior @{STORED}/v1-{name}.json")
    assert result["posterior"] == posterior


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ("mean,sd", "not JSON"),
        ('{"posterior": null}', "closed form"),
        ("[1]", "closed form"),
        ('{"schema_version": 2}', "newer"),
    ],
)
def test_a_result_that_cannot_be_a_prior(cli, stored, words):
    assert words in cli.error("posterior beta --successes 1 --trials 2 --prior @-", stored)
