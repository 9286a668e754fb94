"""Arithmetic on named quantities, whose names may hold signs."""

import numpy as np
import pytest

from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.parser import parse_arithmetic

VALUES = {
    "Intercept": 6.0,
    "x": 2.0,
    "x^2": 7.0,
    "x:z": 3.0,
    "Treat[FT]": 5.0,
    "sd(Intercept|g)": 4.0,
    "log(dose)": 0.5,
    "poly(x,2)[1]": -1.0,
    "e": 10.0,
    "my x": 9.0,
}


def value(text):
    expression = parse_arithmetic(text, list(VALUES))
    return expression.evaluate({name: np.array([number]) for name, number in VALUES.items()})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-Intercept/x", -3),
        ("x^2 + (x)^2 + x^3", 19),
        ("x:z*Treat[FT] - sd(Intercept|g)^2", -1),
        ("log(dose) + log(x) + poly(x,2)[1]", np.log(2) - 0.5),
        ("exp(x) + e + 1e1", np.exp(2) + 20),
        ("`my x` + my x + `x:z`", 21),
        ("(x > 1) + (x >= 3) + (x == 2) + (x != 2)", 2),
        ("1 < x < 1.5", 0),
        ("1 < x <= 2", 1),
        ("if(x > 1, min(x, 5, 1), log(-x)) + max(x, e)", 11),
        ("logit(logistic(x)) + phi(0)", 2.5),
    ],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["log(-x) > 0", "log(-x)^0", "if(log(-x), 1, 2)", "min(1/0, x)"])
def test_an_undefined_step_is_not_hidden(text):
    assert np.isnan(value(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x + xx", r"'xx' is not known.*'Treat\[FT\]'"),
        ("Treat[CBT]", r"'Treat' is not known.*'Treat\[FT\]'"),
        ("sd(x|g)", r"not a function.*'sd\(Intercept\|g\)'"),
        ("x:w", "character 2.*'x:z'"),
        ("if(x, 1)", r"if\(test,a,b\), but has 2 arguments"),
        ("x +", "it ends"),
        ("0<(" * 30 + "x" + ")<1" * 30, "limit"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(UsageError, match=words):
        value(text)
