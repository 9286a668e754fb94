"""Autoregressions, surfaces and further linear predictors against dense formulas and grids."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from statsmodels.tsa.arima_process import arma_acf

from bayescli.core.distributions import Normal
from bayescli.core.models.engines._plan import plan
from bayescli.core.models.engines._pseudo_data import PseudoData
from bayescli.core.models.engines.sampled import fit
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.zeros import WithZeros
from bayescli.core.models.model import Model, PredictorLayout
from bayescli.core.models.sample import Inputs
from bayescli.core.models.terms.base import Covariates, Declaration
from bayescli.core.models.terms.functions.ar import Autoregression
from bayescli.core.models.terms.functions.gp_2 import ChebyshevGrid
from bayescli.core.models.terms.gaussian_process import Span
from bayescli.core.models.terms.grouping import Grouping
from bayescli.core.sampling import Run
from benchmarks.synthetic_models import DESIGN

RUN = Run(chains=16, until_enough=True)
PRIORS = {"Intercept": Normal(0, 1), "x": Normal(0, 1)}


def _series(family, order, times, grouped=False):
    """Three series in shuffled rows, with the parts of their dense covariance."""
    rng = np.random.default_rng(1)
    codes, times = np.repeat(range(3), len(times)), np.tile(times, 3)
    shuffled = rng.permutation(len(codes))
    codes, times, x = codes[shuffled], times[shuffled], rng.normal(size=len(codes))
    declared = [Declaration(Autoregression, "ar", [[]], 3, order)]
    read = [Covariates(codes, 7.0 * times[None])]
    if grouped:
        declared.insert(0, Declaration(Grouping, "g", [["Intercept"]], 3))
        read.insert(0, Covariates(codes, np.ones((1, len(x)))))
    inputs = Inputs(np.column_stack([x**0, x]), 0 * x, read)
    outcomes = Outcomes(FAMILIES[family], 1.0 * rng.poisson(3, len(x)))
    model = Model.weak(outcomes, inputs, [PredictorLayout(DESIGN, declared)]).under(PRIORS)
    return model, codes[:, None] == codes, abs(times[:, None] - times)


def _named(model, theta):
    return dict(zip(model.names, model.reported(np.zeros((1, 2)), theta[None])[0], strict=True))


def _correlations(values, same, lags):
    coefficients = [-value for name, value in values.items() if name.startswith("ar[")]
    return same * arma_acf([1, *coefficients], [1], lags.max() + 1)[lags]


def _log_prior(model, theta):
    ends = np.cumsum([len(block.names) for block in model.blocks])
    pairs = zip(model.blocks, np.split(theta, ends), strict=False)
    return sum(block.evaluate(part[None])[1][0] for block, part in pairs)


SERIES = [(1, [0, 1, 2, 5, 6, 7, 8, 20]), (2, range(9)), (3, range(9))]


@pytest.mark.parametrize(("order", "times"), SERIES)
@pytest.mark.parametrize("grouped", [False, True])
def test_autoregressive_errors_have_the_dense_likelihood(order, times, grouped):
    model, same, lags = _series("gaussian", order, times, grouped)
    [sweep] = plan(model)
    sweep.use(PseudoData.of_normal(model))
    thetas = model.start + np.random.default_rng(2).normal(0, 0.8, (4, len(model.start)))
    x, y, dense = model.inputs.fixed, model.outcomes.y, []
    for theta in thetas:
        values = _named(model, theta)
        covariance = x @ x.T + values.get("sd(Intercept|g)", 0) ** 2 * same
        covariance += values["sigma"] ** 2 * _correlations(values, same, lags)
        dense.append(
            stats.multivariate_normal(0 * y, covariance).logpdf(y) + _log_prior(model, theta)
        )
    assert np.ptp(sweep.conditional(thetas).log_constant - dense) < 1e-8


@pytest.mark.parametrize(("order", "times"), SERIES)
def test_a_latent_series_has_the_dense_prior_and_factor(order, times):
    model, same, lags = _series("poisson", order, times)
    term, theta = model.terms[1], np.linspace(-0.7, 1.1, order + 1)
    values, points = _named(model, theta), np.ix_(*[np.argsort(term.codes)] * 2)
    covariance = values["sd(ar)"] ** 2 * _correlations(values, same, lags)[points]
    (precision, at_zero), whole = term.prior(theta[None]), np.zeros((1, *covariance.shape))
    precision.add_to(whole, np.ones((1, 1)))
    assert_allclose(whole[0], np.linalg.inv(covariance), atol=1e-9)
    assert_allclose(at_zero, _log_prior(model, theta) - np.linalg.slogdet(covariance)[1] / 2)
    vector = np.sin(np.arange(len(covariance)))[None, None]
    assert_allclose(precision.times(vector)[0, 0], whole[0] @ vector[0, 0], atol=1e-9)
    pivots = precision.factored(np.full_like(vector, 2), np.ones((1, 1)))
    expected = np.linalg.solve(whole[0] + 2 * np.eye(len(covariance)), vector[0, 0])
    pivots.solve_transposed(vector[:, None])
    pivots.solve(vector)
    assert_allclose(vector[0, 0], expected)


def test_a_row_is_held_out_given_its_neighbours_on_both_sides():
    model, same, lags = _series("gaussian", 2, range(9))
    posterior = fit(model, Run(100, 4, until_enough=True))
    mean, sd = posterior.errors.given_the_rest(posterior.sample, model.inputs)
    values = _named(model, np.append(posterior.errors.theta[5], 0))
    precision = np.linalg.inv(_correlations(values, same, lags))
    errors = model.outcomes.y - posterior.sample.eta(model.inputs)[5]
    assert_allclose(model.outcomes.y - mean[5], precision @ errors / precision.diagonal())
    assert_allclose(sd[5], posterior.sample.constants[5] / np.sqrt(precision.diagonal()))


@pytest.mark.parametrize("lengths", [(1.5, 20), (4, 12), (300, 12)])
def test_a_surface_has_the_dense_covariance(lengths):
    columns = np.random.default_rng(1).uniform([[-1], [94]], [[11], [166]], (2, 80))
    basis = ChebyshevGrid([(0, 10), (100, 160)], [20, 16])
    matrix = basis.expanded(Covariates(np.zeros(80, int), columns)).columns
    [precision], [at_zero] = basis.precision(np.array([2.0]), np.array([lengths]))
    whitened = np.linalg.solve(lower := np.linalg.cholesky(precision), matrix)
    gaps = (columns[:, None] - columns[:, :, None]) / np.reshape(lengths, (2, 1, 1))
    assert_allclose(whitened.T @ whitened, 4 * np.exp(-(gaps**2).sum(0) / 2), atol=2e-3)
    assert_allclose(at_zero, np.log(lower.diagonal()).sum())


def test_only_a_gap_longer_than_all_the_rest_is_shortened():
    x = np.arange(20.0)
    span, extent = Span.of("gp(x)", np.append(x, 1e15))
    assert (span.range, extent) == (38, 19)
    assert_allclose(span.position(x), x / 38 - 0.5)
    assert not Span.of("gp(x)", np.append(x, 37))[0].skipped
    assert not Span.of("gp(dose)", np.array([0.0, 1, 10, 100]))[0].skipped


def _poisson_with_zeros(y, eta, other):
    share = special.expit(other)
    return np.log((1 - share) * stats.poisson.pmf(y, np.exp(eta)) + share * (y == 0))


@pytest.mark.parametrize(
    ("family", "parameter", "log_density"),
    [
        (FAMILIES["gaussian"], "sigma", lambda y, eta, s: stats.norm.logpdf(y, eta, np.exp(s))),
        (WithZeros(base=FAMILIES["poisson"]), "zeros", _poisson_with_zeros),
    ],
    ids=["sigma", "zeros"],
)
def test_a_further_formula_matches_importance_sampling(family, parameter, log_density):
    y, x = np.array([0.0, 0, 2, 0, 1, 3, 0, 4]), np.linspace(-1, 1, 8)
    matrix = np.column_stack([x**0, x])
    inputs = Inputs(matrix, 0 * x, further=[Inputs(matrix, 0 * x)])
    layouts = [PredictorLayout(DESIGN), PredictorLayout(DESIGN, (), parameter)]
    model = Model.weak(Outcomes(family, y), inputs, layouts)
    draws = fit(model.under(dict.fromkeys(model.names, Normal(0, 0.7))), RUN).mixed.pooled
    prior = np.random.default_rng(1).normal(0, 0.7, (100_000, 4))
    logs = log_density(y, prior[:, :2] @ matrix.T, prior[:, 2:] @ matrix.T).sum(axis=1)
    mean = special.softmax(logs) @ prior
    sd = np.sqrt(special.softmax(logs) @ (prior - mean) ** 2)
    assert_allclose((draws.mean(axis=0) - mean) / sd, 0, atol=0.13)
    assert_allclose(draws.std(axis=0) / sd, 1, atol=0.13)
