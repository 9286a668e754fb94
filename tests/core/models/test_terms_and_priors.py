"""Priors, bases and factors against their dense textbook forms."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import differentiate, stats

from bayescli.core.distributions import Normal, Uniform
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.parameters import Units
from bayescli.core.models.precision import BlockDiagonal, eliminated
from bayescli.core.models.terms.base import Covariates, Declaration
from bayescli.core.models.terms.fixed import Fixed
from bayescli.core.models.terms.functions.gp_1 import REACH, Spectrum
from bayescli.core.models.terms.grouping import Grouping
from bayescli.errors import InputError
from benchmarks.synthetic_models import DESIGN


def _implied(block, theta):
    """The log prior density of the reported values, by the numerical Jacobian."""
    values, log_prior = block.evaluate(theta[None])

    def flat(points):
        return block.evaluate(points.reshape(len(theta), -1).T)[0].T.reshape(points.shape)

    jacobian = differentiate.jacobian(flat, theta, initial_step=0.05).df
    return values[0], log_prior[0] - np.linalg.slogdet(jacobian)[1]


def _agrees(block, log_density):
    points = np.random.default_rng(1).normal(0, 0.6, (4, len(block.names)))
    gaps = [
        implied - log_density(values) for values, implied in (_implied(block, p) for p in points)
    ]
    assert np.ptp(gaps) < 1e-6


def _covariance(width, centre):
    columns = np.vstack([np.ones(50), np.random.default_rng(2).normal(centre, 2, (width - 1, 50))])
    names = [["Intercept", *"abc"[: width - 1]]]
    read, rows = Covariates(np.arange(50) % 5, columns), Outcomes(FAMILIES["gaussian"], columns[0])
    grouping = Grouping.of(Declaration(Grouping, "g", names, 5), read, rows, 3.0)
    return grouping.blocks[0], columns, 3 / np.append(1, columns[1:].std(axis=1, ddof=1))


def _correlation(values, width):
    matrix = np.eye(width)
    matrix[np.triu_indices(width, 1)] = values[width:]
    return matrix + np.triu(matrix, 1).T


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_sds_are_exponential_and_correlations_lkj(width):
    block, _, means = _covariance(width, centre=1.5)

    def density(values):
        lkj = np.linalg.slogdet(_correlation(values, width))[1]
        return lkj + stats.expon(scale=means).logpdf(values[:width]).sum()

    _agrees(block, density)


def test_far_from_zero_the_prior_holds_at_the_mean():
    block, columns, means = _covariance(2, centre=2000)
    values, _, root, _ = block.factored(np.array([[0.3, -0.2, 0.4]]))
    covariance = _correlation(values[0], 2) * np.outer(values[0, :2], values[0, :2])
    at_mean = np.array([1, columns[1].mean()])
    assert_allclose(root[0] @ root[0].T, covariance)
    assert at_mean @ covariance @ at_mean == pytest.approx(np.exp(0.6), rel=1e-7)
    near, *_ = _covariance(2, centre=0)
    points = np.random.default_rng(1).normal(0, 0.6, (4, 3))
    sds, correlations = np.exp(points[:, :2]), np.tanh(points[:, 2])
    expected = (np.log(sds) - sds / means).sum(axis=1) + 2 * np.log1p(-(correlations**2))
    assert (block.centred, near.centred) == (True, False)
    assert np.ptp(block.evaluate(points)[1] - expected) < 1e-10


def test_priors_by_name_replace_their_own_part():
    block, _, means = _covariance(2, centre=1.5)
    priors = {"sd(a|g)": Uniform(0.5, 4), "cor(Intercept,a|g)": Normal(0.2, 0.3)}
    _agrees(block.under(priors), lambda v: -v[0] / means[0] + stats.norm.logpdf(v[2], 0.2, 0.3))
    with pytest.raises(InputError, match="leaves no room"):
        block.under({"sd(a|g)": Uniform(-2, -1)})


Y = np.array([1.0, 2, 0, 3, 3, 7])
FURTHER = {
    "student": lambda v: -v[0] / Y.std(ddof=1) + stats.gamma.logpdf(v[1], 2, scale=10),
    "weibull": lambda v: stats.lognorm.logpdf(v[0], 1),
    "negative-binomial": lambda v: -(v[0] ** -0.5) - 1.5 * np.log(v[0]),
    "ordinal": lambda v: stats.norm.logpdf(v, 0, 10).sum() if (np.diff(v) > 0).all() else np.nan,
}


@pytest.mark.parametrize("name", FURTHER)
def test_the_default_priors_of_a_family(name):
    rows = Outcomes(replace(FAMILIES[name], labels=tuple("abcdefgh")), Y)
    _agrees(rows.family.priors(rows, rows.family.units(rows, 0 * Y)), FURTHER[name])


def test_the_weak_prior_counts_a_row_once_for_each_trial():
    x, repeats = np.array([1.0, 4, 9]), np.array([5, 1, 2])
    matrix, single = np.column_stack([np.ones(3), x]), x.repeat(repeats)
    fixed = Fixed.weak(matrix, DESIGN, "", 1.0 * repeats, Units(7, 2))
    assert_allclose([p.scale for p in fixed.priors], [20, 5 / single.std(ddof=1)])
    assert_allclose(fixed.to_raw @ [7, 1], [7 - single.mean(), 1])


@pytest.mark.parametrize("share", [0.04, 0.1, 0.25, 1, 4])
def test_the_waves_give_the_dense_covariance(share):
    spectrum, length = Spectrum(1990.0, 2020.0), 30 * share
    x = np.linspace(1990 - 30 * REACH, 2020, 150)
    variances = np.exp(spectrum.log_variances(np.full((1, 1), 3.0), np.full((1, 1), length)))
    dense = 9 * np.exp(-((x[:, None] - x) ** 2) / 2 / length**2)
    assert_allclose((spectrum.waves(x).T * variances) @ spectrum.waves(x), dense, atol=9 * 5e-5)


@pytest.mark.parametrize(
    ("columns", "levels", "width"), [(0, 0, 3), (1, 5, 2), (3, 4, 2), (2, 3, 0)]
)
def test_the_blocked_factor_is_the_dense_one(columns, levels, width):
    rng, large = np.random.default_rng(3), columns * levels
    roots = rng.normal(size=(levels, columns, columns))
    blocks = (roots @ roots.mT + 9 * np.eye(columns)).transpose(1, 2, 0)
    crossed, target = rng.normal(size=(width, columns, levels)), rng.normal(size=large + width)
    whole = 30 * np.eye(large + width)
    whole[:large, :large] = np.einsum("abj,jk->ajbk", blocks, np.eye(levels)).reshape(large, large)
    whole[large:, :large] = crossed.reshape(width, large)
    whole[:large, large:] = whole[large:, :large].T
    dense = np.linalg.cholesky(whole, upper=True)
    pivots = BlockDiagonal(np.zeros((1, columns, columns))).factored(blocks, np.ones((1, 1)))
    factor, solved = eliminated(pivots, crossed, whole[None, large:, large:], target[None])
    assert_allclose(solved[0], np.linalg.solve(dense.T, target))
    assert_allclose(factor.solve_transposed(target[None]), solved)
    assert_allclose(factor.solve(target[None])[0], np.linalg.solve(dense, target))
    assert_allclose(factor.times(target[None])[0], dense @ target)
    assert_allclose(factor.log_determinant(np.ones(levels)), np.linalg.slogdet(whole)[1] / 2)
