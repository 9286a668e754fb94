import contextlib
import json

import formulaic
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.splines import quantile_knots, spline_basis
from bayescli.errors import InputError
from bayescli.inputs.formulas import parse_formula
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.saved_models.designs import design_from_json, design_to_json

RICH = "log(y) ~ poly(a,2)*g + bs(b,5) + log(c) + factor(h)"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["a", "g", "("]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("ag"), inner),
    max_leaves=6,
)


def design_of(text, table, **keywords):
    return build_frames([(parse_formula(text), Response(Gaussian()))], table, **keywords)[0].design


def matrices(design, table):
    return Frame(design=design, family=Gaussian()).matrices(table)


def typed_columns(design, table):
    working = np.vstack([matrix for matrix, _, _ in matrices(design, table)])
    return dict(zip(design.column_names, (working @ design.to_working).T, strict=True))


@pytest.mark.parametrize(
    "right", ["a*g*h", "0 + g + h", "g + g:a", "a:g", "0 + a*b", "g + g:h", "0 + g:h", "log(a):b"]
)
def test_columns_agree_with_formulaic(table_of, frame, right):
    table = table_of(frame)
    ours = typed_columns(design_of(f"y ~ {right}", table), table)
    theirs = formulaic.model_matrix(right, frame)
    assert sorted(ours) == sorted(name.replace("[T.", "[") for name in theirs.columns)
    for name in theirs.columns:
        assert_allclose(ours[name.replace("[T.", "[")], theirs[name], atol=1e-12)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("g:h", "Intercept g[p]:h[u] g[q]:h[u] g[r]:h[u] g[p]:h[v] g[q]:h[v]"),
        ("b:a + I(a^2) + I(a/b)", "Intercept a^2 I(a/b) b:a"),
        ("a + poly(a,3) - 1", "a a^2 a^3"),
    ],
)
def test_names_and_their_order(table_of, frame, right, names):
    assert design_of(f"y ~ {right}", table_of(frame)).column_names == tuple(names.split())


def test_terms_require_their_lower_orders(table_of, frame):
    terms = design_of("y ~ a*g + poly(a,2)", table_of(frame)).terms
    assert [(term.name, term.columns, term.requires) for term in terms] == [
        ("a", (1,), ()),
        ("g", (2, 3), ()),
        ("poly(a,2)", (4,), ("a",)),
        ("a:g", (5, 6), ("a", "g")),
    ]


@pytest.mark.parametrize(
    "right", ["poly(a,3)*g", "a + I(a^2) + b + a:b", "g + g:poly(a,2)", "0 + g + poly(a,2)"]
)
def test_powers_of_a_timestamp_are_well_conditioned(table_of, frame, right):
    table = table_of(frame.assign(a=frame.a + 1.6e9))
    assert np.linalg.cond(next(matrices(design_of(f"y ~ {right}", table), table))[0]) < 100


def test_a_power_without_its_lower_ones_keeps_its_meaning(table_of, frame):
    table = table_of(frame)
    design = design_of("y ~ a + I(a^3) + a:b", table)
    typed = np.column_stack([frame.a**0, frame.a, frame.a**3, frame.a * frame.b])
    assert_allclose(typed @ design.to_reported, next(matrices(design, table))[0], atol=1e-12)


def test_a_basis_for_subsets_mixes_only_required_terms(table_of, frame):
    mixing = design_of("y ~ a + I(a^2)", table_of(frame), for_subsets=True).to_reported
    assert mixing[1, 2] == 0 != mixing[0, 2] + mixing[0, 1]


def test_designs_share_their_rows_and_levels(table_of):
    table = table_of("y,a,g,w\n1,1,u,1\n2,,x,1\n3,2,v,1\n4,5,u,\n5,3,v,1\n")
    formulas = [parse_formula("y ~ g"), parse_formula("y ~ a + offset(w)")]
    frames = build_frames([(formula, Response(Gaussian())) for formula in formulas], table)
    designs = [frame.design for frame in frames]
    assert designs[0].column_names == ("Intercept", "g[v]")
    assert [next(matrices(design, table))[1].tolist() for design in designs] == [[1, 3, 5]] * 2


def test_an_undefined_value_is_refused_with_its_line(table_of):
    with pytest.raises(InputError, match=r"line 3: log\(a\).*'a' is 0"):
        design_of("y ~ log(a)", table_of("y,a\n1,1\n2,0\n3,2\n"))


def test_too_many_levels_are_refused(table_of):
    with pytest.raises(InputError, match="1,000 levels"):
        design_of("y ~ factor(a)", table_of("y,a\n" + "".join(f"1,{k}\n" for k in range(1001))))


def test_new_rows_that_cannot_be_predicted_are_marked(table_of, frame):
    design = design_of("y ~ log(a) + g", table_of(frame))
    new = table_of("a,g\n2,p\n,p\n-1,q\n2,z\n")
    batch = new.read(numbers=["a"], labels=["g"], drop_missing=False)
    matrix, reasons = design.matrix_for(batch)
    assert_allclose(matrix[0] @ design.to_working, [1, np.log(2), 0, 0], atol=1e-15)
    assert np.isnan(matrix[1:]).all()
    assert {reason: rows.nonzero()[0].tolist() for reason, rows in reasons.items()} == {
        "a missing value in 'a'": [1],
        "an undefined log(a)": [2],
        "an unseen level of 'g'": [3],
    }


def test_a_saved_design_gives_the_same_matrix(table_of, frame):
    table = table_of(frame)
    design = design_of(RICH, table)
    matrix, batch = (
        next(matrices(design, table))[0],
        next(Frame(design=design, family=Gaussian()).read(table)),
    )
    restored = design_from_json(json.loads(json.dumps(design_to_json(design))))
    assert np.array_equal(restored.matrix_for(batch)[0], matrix)


@settings(max_examples=50)
@given(st.data())
def test_a_damaged_design_is_refused_or_usable(table_of, frame, data):
    table = table_of(frame)
    design = design_of(RICH, table)
    saved = part = design_to_json(design)
    key = data.draw(st.sampled_from(sorted(saved)))
    if isinstance(saved[key], dict):
        part, key = saved[key], data.draw(st.sampled_from(sorted(saved[key])))
    part[key] = data.draw(JSON)
    with contextlib.suppress(InputError):
        matrix, _ = design_from_json(saved).matrix_for(
            next(Frame(design=design, family=Gaussian()).read(table))
        )
        assert matrix.shape == (len(frame), len(design.column_names))


def test_splines_agree_with_scipy_inside_and_outside_their_range(frame):
    knots = quantile_knots(frame.a, 7)
    assert_allclose(knots, np.quantile(frame.a, [0, 0.2, 0.4, 0.6, 0.8, 1]))
    x = np.concatenate([knots, np.linspace(0, 6, 50)])
    expected = BSpline.design_matrix(x, np.pad(knots, 3, "edge"), 3, extrapolate=True)
    assert_allclose(spline_basis(x, knots), expected.toarray()[:, 1:], atol=1e-12)


def test_a_knot_on_the_boundary_moves_inside():
    assert_allclose(quantile_knots([0, 0, 0, 0, 8, 9, 10], 5), [0, 1, 8, 10])
