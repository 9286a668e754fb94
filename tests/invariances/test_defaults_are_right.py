"""A default prior gives way to the likelihood, and its intervals cover a known truth."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from tests.invariances.cases import FAMILIES, INTERACTION, study

RUNS = 30


def far_from_zero(rows):
    return rows.assign(x=rows.x + 2024, y=rows.y + 5000).to_csv(index=False)


@pytest.mark.parametrize("case", FAMILIES.values(), ids=FAMILIES)
def test_the_weak_prior_gives_way_to_the_likelihood(cli, case):
    text, line = far_from_zero(study(3, 200)), case.line.replace("--prior weak", "")
    weak, flat = (cli.json(f"{line} --prior {p}", text)["coefficients"] for p in ("weak", "flat"))
    for ours, theirs in zip(weak, flat, strict=True):
        assert ours["mean"] == approx(theirs["mean"], abs=theirs["sd"] / 3)
        assert ours["sd"] == approx(theirs["sd"], rel=0.15)


@pytest.mark.parametrize(
    ("line", "fit"),
    [
        ("regress 'y ~ {}' --prior ridge", smf.ols),
        ("regress 'y ~ {}' --prior lasso", smf.ols),
        ("laplace logistic 'ok ~ {}'", smf.logit),
        ("laplace probit 'ok ~ {}'", smf.probit),
        ("laplace poisson 'count ~ {}'", smf.poisson),
    ],
)
def test_plenty_of_rows_give_maximum_likelihood(cli, line, fit):
    rows, response = study(4, 3000), line.split("'")[1].split()[0]
    best = fit(f"{response} ~ x * arm + I(x**2)", rows).fit(disp=0)
    result = cli.json(line.format("x * arm + I(x^2)"), far_from_zero(rows))
    for ours, theirs in (("x:arm[B]", "x:arm[T.B]"), ("x^2", "I(x ** 2)")):
        found = result.row("coefficients", ours)["mean"]
        assert found == approx(best.params[theirs], abs=best.bse[theirs] / 3)


@pytest.mark.parametrize(
    ("line", "size", "far"),
    [
        ("regress --family logistic", 600, 1e8),
        ("laplace logistic", 600, 1e8),
        ("laplace logistic --accept all", 24, 9999),
    ],
)
def test_one_far_value_erases_neither_a_slope_nor_a_product(cli, line, size, far):
    """Any positive slope fits the added row, so it must leave the other rows' answer."""
    rows, line = study(5, size, 1.5)[["ok", "x", "arm"]], f"{line} 'ok ~ x * arm' --all-rows"
    near = rows.to_csv(index=False)
    without, beside = (
        cli.json(line, text)["coefficients"] for text in (near, f"{near}1,{far},B\n")
    )
    for ours, theirs in zip(beside, without, strict=True):
        assert ours["mean"] == approx(theirs["mean"], abs=theirs["sd"] / 5)
        assert ours["sd"] == approx(theirs["sd"], rel=0.15)


def test_a_value_too_large_to_square_is_named(cli):
    rows = study(5)[["ok", "x", "arm"]].to_csv(index=False) + "1,1.7e308,B\n"
    assert "line 122: a value is too large" in cli.error("laplace logistic 'ok ~ x * arm'", rows)


@pytest.mark.parametrize(
    ("line", "table", "truth"),
    [
        ("regress 'y ~ x * arm'", "coefficients", INTERACTION),
        ("regress 'y ~ x * arm' --prior ridge", "coefficients", INTERACTION),
        ("laplace poisson 'count ~ x * arm'", "coefficients", INTERACTION),
        ("compare means --group arm --column y", "differences", 0.4),
    ],
)
def test_a_known_truth_is_covered_and_found(cli, line, table, truth):
    """Sound intervals miss over 5 of 30 once in 300 seeds. Wide ones would find nothing."""
    results = (cli.json(line, far_from_zero(study(seed, 400))) for seed in range(RUNS))
    lower, upper = np.array([(r[table][-1]["lower"], r[table][-1]["upper"]) for r in results]).T
    assert np.count_nonzero((truth < lower) | (upper < truth)) <= 5
    assert np.count_nonzero(lower > 0) >= 0.8 * RUNS
