import contextlib

import formulaic
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayescli.core.models.families.gaussian import Gaussian
from bayescli.errors import InputError, UsageError
from bayescli.inputs.formulas import expand, parse_formula
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.formulas.parser import parse_variable

SUMS = st.recursive(
    st.sampled_from("abcg"),
    lambda inner: st.tuples(inner, st.sampled_from("+*:"), inner).map(lambda t: f"({''.join(t)})"),
    max_leaves=6,
)
ARITHMETIC = st.recursive(
    st.sampled_from(["a", "`b c`", "`x``y`", "2", "0.5"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/^"), inner).map("".join)
        | st.tuples(st.sampled_from(["(", "-(", "log(", "sqrt("]), inner).map(
            "{0[0]}{0[1]})".format
        )
    ),
    max_leaves=6,
)
PIECES = [*"ybag~+-*:^().,`01 =", "I(", "log(", "poly(", "bs(", "factor(", "text(", "4", "1e999"]


def term_sets(model):
    terms = {frozenset(variable.name for variable in term) for term in model.terms}
    return terms | ({frozenset("1")} if model.has_intercept else set())


@given(st.lists(st.tuples(st.sampled_from("++-"), SUMS), max_size=3), st.sampled_from(["", "-1"]))
def test_terms_agree_with_formulaic(table_of, frame, parts, ending):
    text = "y ~ (a+b+c)**2" + "".join(map("".join, parts)) + "+h" + ending
    theirs = {frozenset(map(str, term.factors)) for term in formulaic.Formula(text).rhs}
    assert term_sets(expand(parse_formula(text), table_of(frame))) == theirs


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text(max_size=20))
def test_any_text_gives_a_design_or_a_refusal(table_of, frame, text):
    table = table_of(frame)
    for formula in (text, f"y ~ {text}"):
        with contextlib.suppress(InputError):
            [built] = build_frames([(parse_formula(formula), Response(Gaussian()))], table)
            design, (matrix, response, _) = built.design, next(built.matrices(table))
            assert matrix.shape == (len(response), len(design.column_names))


@given(ARITHMETIC)
def test_arithmetic_reads_back_as_written(text):
    variable = parse_variable(f"I(a*({text}))")
    assert parse_variable(variable.written()) == variable


@pytest.mark.parametrize(
    ("text", "value"),
    [("-a^2", -9), ("2^a^2", 512), ("a-1-1", 1), ("12/a/2", 2), ("a^-1*6", 2), ("(a+1)**2", 16)],
)
def test_precedence(text, value):
    assert parse_variable(f"I({text})").expression.evaluate({"a": np.array([3.0])}) == value


def test_a_bare_response_means_all_other_columns(table_of):
    table = table_of(",my y,Sepal.Width,id,gap,g\n1,2,3,k,,u\n2,4,1,l,,v\n3,5,2,m,,u\n")
    model = expand(parse_formula("my y"), table)
    assert [variable.name for variable in model.variables] == ["Sepal.Width", "g"]
    assert all(name in table.notes[0] for name in ("'c1'", "'id'", "'gap'"))


def test_dot_leaves_out_the_response_the_excluded_and_the_removed(table_of, frame):
    model = expand(parse_formula("log(Y) ~ . - b + text(h)"), table_of(frame), exclude=["c"])
    assert [variable.name for variable in model.variables] == ["a", "g", "text(h)"]


def test_a_long_sum_is_not_deep():
    assert len(parse_formula("y ~ " + "+".join(["a"] * 5000)).right.parts) == 5000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ " + "(" * 33 + "a" + ")" * 33, "limit of 32"),
        ("y ~ I(" + "-" * 40 + "a)", "limit of 32"),
        ("y ~ I(" + "+".join("a" * 300) + ")", "limit of 200"),
        ("y ~ poly(a,31)", "limit of 30"),
        ("y ~ I(a^31)", "degree 30"),
        ("y ~ bs(a,2)", "from 3"),
        ("y ~ poly(a)", "its degree"),
        ("y ~ a^2", r"I\(x\^2\)"),
        ("y ~ I(open('f'))", "not a function"),
        ("y ~ a b", "character 7"),
        ("y ~ a +", "it ends"),
        ("~ a", "column's name"),
        ("y ~ 0", "no terms"),
        ("y ~ a:1", "intercept"),
        ("y ~ y + a", "both sides"),
        ("y ~ I(2)", "no column"),
        ("y ~ text(g)", "classify"),
        ("y ~ log(g)", "holds text"),
        ("g ~ a", "laplace logistic"),
        ("y ~ bs(a,100):bs(b,100)", "5,000"),
        ("y ~ " + "*".join(f"I(a+{k})" for k in range(40)), "5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_their_cause(table_of, frame, text, cause):
    with pytest.raises(UsageError, match=cause):
        build_frames([(parse_formula(text), Response(Gaussian()))], table_of(frame))
