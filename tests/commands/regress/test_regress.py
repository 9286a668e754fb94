import io
import math

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayescli.inputs.tables import source

HOUSES = "regress 'price ~ area * district + age' examples/houses.csv"
PRIORS = ["flat", "g", "ridge", "ridge --hyper full", "normal --prior-sd 100"]


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def by_term(result, key):
    return dict(zip(*(result.column("coefficients", name) for name in ("term", key)), strict=True))


def test_flat_prior_equals_statsmodels(cli):
    result = cli.json(f"{HOUSES} --covariance --diagnostics --level 0.9")
    peer = smf.ols("price ~ area * district + age", pd.read_csv("examples/houses.csv")).fit()
    names = [name.replace("[T.", "[") for name in peer.params.index]
    bounds = peer.conf_int(0.1)
    expected = {"mean": peer.params, "se": peer.bse, "lower": bounds[0], "upper": bounds[1]}
    for key, values in expected.items():
        assert by_term(result, key) == pytest.approx(dict(zip(names, values, strict=True)), 1e-9)
    assert result["r_squared"] == pytest.approx(peer.rsquared, 1e-12)
    stretch = peer.df_resid / (peer.df_resid - 2)
    covariance = result.row("covariance", "age")["area"]
    assert covariance == pytest.approx(stretch * peer.cov_params().age["area"], 1e-9)
    assert_allclose(result.column("diagnostics", "leverage"), peer.get_influence().hat_matrix_diag)
    assert_allclose(result.column("diagnostics", "residual"), peer.resid, atol=1e-9)
    assert result["notes"] == []


@pytest.mark.parametrize(
    ("x", "degree", "noise", "intercept"),
    [
        (np.linspace(-9, -3, 60), 10, 1e-3, True),
        (np.arange(25.0), 6, 1e7, True),
        (np.arange(25.0), 6, 1e-3, True),
        (np.arange(1990.0, 2030), 5, 1, True),
        (1.6e9 + np.arange(30.0), 3, 1, True),
        (np.linspace(10, 13, 40), 6, 1, False),
    ],
)
def test_ill_conditioned_polynomials_keep_twelve_digits(cli, x, degree, noise, intercept):
    y = np.polyval(np.ones(degree + 1), x - x[0]) + noise * np.random.default_rng(0).normal(
        size=len(x)
    )
    result = cli.json(f"regress 'y ~ {int(intercept)} + poly(x,{degree})'", csv(x=x, y=y))
    with mpmath.workdps(200):
        powers = range(not intercept, degree + 1)
        matrix = mpmath.matrix([[mpmath.mpf(value) ** k for k in powers] for value in x])
        inverse = (matrix.T * matrix) ** -1
        mean = inverse * matrix.T * mpmath.matrix(y)
        sd = mpmath.norm(mpmath.matrix(y) - matrix * mean) / mpmath.sqrt(len(x) - len(mean))
        se = [float(sd * mpmath.sqrt(inverse[j, j])) for j in range(len(mean))]
    assert_allclose(result.column("coefficients", "mean"), list(map(float, mean)), rtol=1e-12)
    assert_allclose(result.column("coefficients", "se"), se, rtol=1e-12 if intercept else 1e-7)


def test_nearly_collinear_columns_keep_twelve_digits(cli):
    rng = np.random.default_rng(0)
    a, step = rng.integers(-(10**9), 10**9, 20), np.repeat(rng.integers(-2, 3, 10), 2)
    a[1::2] = a[::2]
    y = 5 + 2 * a - 3 * (a + step) + np.tile([1000, -1000], 10)
    means = by_term(cli.json("regress y", csv(a=a, b=a + step, y=y)), "mean")
    assert means == pytest.approx({"Intercept": 5, "a": 2, "b": -3}, rel=1e-12)


@pytest.mark.parametrize("prior", PRIORS)
@settings(max_examples=2)
@given(seed=st.integers(0, 99), cells=st.sampled_from([30, 100]))
def test_order_and_batch_size_do_not_matter(cli, monkeypatch, prior, seed, cells):
    frame = pd.read_csv("examples/houses.csv")
    line = f"regress 'price ~ . + I(age^2) + bs(area,4) - area' --prior {prior}"
    expected = cli.json(line, frame.to_csv(index=False))
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    with monkeypatch.context() as patch:
        patch.setattr(source, "BATCH_CELLS", cells)
        result = cli.json(line, shuffled.to_csv(index=False))
    for key in ("mean", "lower"):
        assert by_term(result, key) == pytest.approx(by_term(expected, key), rel=1e-8)


@pytest.mark.parametrize("prior", PRIORS)
def test_every_prior_shows_its_working(cli, prior):
    flags = "--explain --robustness --diagnostics --covariance --interval hdi --plot"
    result = cli.json(f"{HOUSES} --prior {prior} {flags}")
    assert [step.split(":")[0] for step in result["explanation"][:3]] == [
        "Likelihood",
        "Prior",
        "Posterior",
    ]
    assert (
        result.row("robustness", "as given")["area"] == result.row("coefficients", "area")["mean"]
    )
    assert len(set(result.column("robustness", "area"))) == len(result["robustness"]) >= 3
    assert result["loo"] < 0 < result["loo_se"]
    assert result["notes"] == []


@pytest.mark.parametrize("prior", PRIORS)
def test_a_saved_model_predicts_the_fitted_values(cli, prior):
    fitted = cli.json(f"{HOUSES} --prior {prior} --diagnostics --save m.json")
    predicted = cli.json("predict m.json examples/houses.csv")
    assert_allclose(
        predicted.column("predictions", "prediction"), fitted.column("diagnostics", "fitted")
    )


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("prior", ["flat", "g", "ridge"])
def test_units_do_not_matter(cli, prior, scale):
    x, y = np.arange(6.0), np.array([1, 3, 2, 5, 4, 7])
    plain = cli.json(f"regress y --prior {prior}", csv(x=x, y=y)).row("coefficients", "x")
    scaled = cli.json(f"regress y --prior {prior}", csv(x=x / scale, y=y * scale))
    for key in ("mean", "sd"):
        assert scaled.row("coefficients", "x")[key] / scale**2 == pytest.approx(plain[key], 1e-9)


@pytest.mark.parametrize("prior", ["flat", "ridge"])
def test_an_exact_fit_has_no_spread(cli, prior):
    result = cli.json(f"regress y --prior {prior}", "x,y\n0.1,1.3\n0.2,1.6\n0.7,3.1\n0.9,3.7\n")
    assert by_term(result, "mean") == pytest.approx({"Intercept": 1, "x": 3})
    assert result.column("coefficients", "sd") == [0, 0]
    assert "exactly" in result["notes"][0]


@pytest.mark.parametrize("prior", ["flat", "g", "ridge", "ridge --lambda 1"])
def test_a_constant_response(cli, prior):
    result = cli.json(f"regress y --prior {prior}", csv(x=[1, 2, 4, 7, 8], y=[0.1] * 5))
    assert by_term(result, "mean") == pytest.approx({"Intercept": 0.1, "x": 0})
    assert result.row("coefficients", "x")["p_positive"] == 0
    assert "never varies" in result["notes"][0]


def test_a_constant_column(cli):
    data = csv(x=[1, 2, 4, 7, 8], k=[0.1] * 5, y=[1, 3, 4, 8, 8])
    assert "'k' is constant" in cli.error("regress y", data, code=3)
    with_it, without = (cli.json(f"regress '{f}' --prior ridge", data) for f in ("y", "y ~ x"))
    assert by_term(with_it, "sd") == pytest.approx(by_term(without, "sd") | {"k": 0})
    assert "'k'" in with_it["notes"][0]


def test_collinearity_is_named_even_behind_rounding(cli):
    rng = np.random.default_rng(0)
    start, length = (1.6e9 + rng.uniform(0, 99, 9)).round(3), rng.uniform(0, 9, 9).round(3)
    data = csv(
        y=rng.random(9), start=start, z=rng.random(9), end=(start + length).round(3), d=length
    )
    assert "'d' is a linear combination of 'start' and 'end'," in cli.error("regress y", data, 3)
    assert cli.json("regress y --prior ridge", data)["n"] == 9


def test_too_few_rows(cli):
    data = csv(a=[1, 2, 4], b=[3, 1, 2], c=[0, 5, 1], y=[1, 4, 2])
    assert "--prior ridge" in cli.error("regress y", data, code=3)
    assert "--sigma" in cli.error("regress 'y ~ a + b'", data, code=3)
    assert math.isfinite(cli.json("regress y --prior ridge", data)["log_bf10"])
    assert "1 degree" in cli.json("regress 'y ~ a'", data)["notes"][0]


def test_a_row_that_alone_fixes_a_coefficient_has_no_loo(cli):
    result = cli.json("regress y --diagnostics", csv(g=list("aaaab"), y=[1, 2, 4, 3, 9]))
    assert result["loo"] is None
    assert [pit is None for pit in result.column("diagnostics", "loo_pit")] == [False] * 4 + [True]


@pytest.mark.parametrize(
    "text", ["4,1\n1,9\n", "x,Intercept\n9,1\n1,4\n", "term,x,Intercept\nIntercept,1,4\nx,9,1\n"]
)
def test_prior_covariance_layouts(cli, tmp_path, text):
    (tmp_path / "cov.csv").write_text(text)
    line = "regress y --prior normal --prior-cov cov.csv --prior-mean x=2,Intercept=0 --sigma 1"
    data = csv(x=[1, 2, 4], y=[1, 4, 2])
    x = np.insert(pd.read_csv(io.StringIO(data)).x.to_numpy()[:, None], 0, 1, axis=1)
    precision = np.linalg.inv([[4, 1], [1, 9]])
    expected = np.linalg.solve(precision + x.T @ x, precision @ [0, 2] + x.T @ [1, 4, 2])
    assert_allclose(cli.json(line, data).column("coefficients", "mean"), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("4,1\n2,9\n", "symmetric"), ("1,2\n2,1\n", "positive definite"), ("1,0,0\n", "needs 2")],
)
def test_a_bad_prior_covariance_is_refused(cli, tmp_path, text, cause):
    (tmp_path / "cov.csv").write_text(text)
    assert cause in cli.error("regress y --prior normal --prior-cov cov.csv", "x,y\n1,2\n3,5\n")


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        ("normal --prior-mean 50 --prior-sd 1 --sigma 30", "at odds"),
        ("g --g 0.01 --sigma 1000", "outweighs"),
        ("g --g 1e12", "very vague"),
    ],
)
def test_notes_on_the_prior(cli, flags, note):
    assert note in " ".join(cli.json(f"{HOUSES} --prior {flags}")["notes"])


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--lambda 2", "--lambda"),
        ("--prior g --no-standardize", "--no-standardize"),
        ("--prior ridge --lambda 1 --hyper full", "--hyper"),
        ("--draws 500", "--draws"),
        ("--prior normal", "--prior-sd"),
        ("--prior normal --prior-sd 1,2", "Intercept"),
    ],
)
def test_options_that_do_not_fit_are_refused(cli, flags, named):
    assert named in cli.error(f"{HOUSES} {flags}")
