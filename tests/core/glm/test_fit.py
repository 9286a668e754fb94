import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, stats

from bayescli.core.glm import (
    FAMILIES,
    CovariancePrior,
    GlmData,
    IndependentPrior,
    fit_laplace,
    khat,
)
from bayescli.core.glm.checks import dispersion, log_importance_weights
from bayescli.errors import InputError, NoAnswerError

every_family = pytest.mark.parametrize("family", FAMILIES)


def peer(family, x, y, size):
    if family == "poisson":
        return sm.GLM(y, x, sm.families.Poisson(), exposure=size)
    link = sm.families.links.Probit() if family == "probit" else sm.families.links.Logit()
    return sm.GLM(y if size is None else np.c_[y, size - y], x, sm.families.Binomial(link))


@every_family
@pytest.mark.parametrize("grouped", [False, True])
def test_a_flat_prior_equals_statsmodels(simulate, family, grouped):
    x, y, size = simulate(family, grouped=grouped)
    fit = fit_laplace(GlmData.of(family, x, y, size), None)
    theirs = peer(family, x, y, size).fit(method="newton", tol=1e-13)
    assert fit.mean == pytest.approx(theirs.params, rel=1e-8)
    assert fit.covariance == pytest.approx(theirs.cov_params(), rel=1e-6)
    assert fit.loglik == pytest.approx(theirs.llf, rel=1e-11)
    assert np.isnan(fit.log_evidence)


@every_family
@pytest.mark.parametrize("standardize", [True, False])
def test_mode_hessian_and_evidence_follow_the_dense_equations(simulate, family, standardize):
    x, y, _ = simulate(family)
    scaler = np.eye(4)
    if standardize:
        scaler = np.diag([1, *x[:, 1:].std(axis=0, ddof=1)])
        scaler[0] = x.mean(axis=0)
    precision = scaler.T @ np.diag([1 / 9, 4, 4, 4]) @ scaler
    model, data = peer(family, x, y, None), GlmData.of(family, x, y)
    for prior in IndependentPrior(0.5, 3, standardize), CovariancePrior(np.linalg.inv(precision)):
        fit = fit_laplace(data, prior)
        hessian = precision - model.hessian(fit.mean, observed=True)
        log_prior = stats.multivariate_normal(cov=np.linalg.inv(precision)).logpdf(fit.mean)
        volume = -np.linalg.slogdet(hessian / (2 * np.pi))[1] / 2
        assert model.score(fit.mean) == pytest.approx(precision @ fit.mean, abs=1e-8)
        assert fit.covariance == pytest.approx(np.linalg.inv(hessian), rel=1e-6)
        assert fit.log_evidence == pytest.approx(model.loglike(fit.mean) + log_prior + volume)


def test_the_evidence_is_close_to_the_integral():
    fit = fit_laplace(GlmData.of("poisson", [[1]], [900], [40]))
    exact, _ = integrate.quad(
        lambda b: stats.poisson.pmf(900, 40 * np.exp(b)) * stats.norm.pdf(b, 0, 10), 2.8, 3.4
    )
    assert fit.log_evidence == pytest.approx(np.log(exact), abs=2e-4)


def test_many_rows_in_batches_give_the_same_fit(simulate):
    x, y, _ = simulate("logistic", rows=100_000)
    batches = ((x[i : i + 7000], y[i : i + 7000] * 1.0, None) for i in range(0, len(y), 7000))
    fit = fit_laplace(GlmData.of_batches("logistic", batches, list("abcd"), intercept=True), None)
    theirs = sm.Logit(y, x).fit(disp=0)
    assert fit.mean == pytest.approx(theirs.params, rel=1e-8)
    assert fit.sd == pytest.approx(theirs.bse, rel=1e-6)
    assert fit.loglik == pytest.approx(theirs.llf, rel=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_only_rescale_the_answer(simulate, unit):
    x, y, _ = simulate("probit")
    units = np.array([1, unit, 1, 1])
    plain, scaled = (fit_laplace(GlmData.of("probit", x * u, y)) for u in (1, units))
    assert scaled.mean * units == pytest.approx(plain.mean, rel=1e-10)
    assert scaled.sd * units == pytest.approx(plain.sd, rel=1e-10)
    assert scaled.log_evidence == pytest.approx(plain.log_evidence, rel=1e-12)


def test_nearly_collinear_columns_keep_their_digits(simulate):
    x, y, _ = simulate("logistic", slopes=2)
    close = np.column_stack([x[:, :2], x[:, 1] + 1e-7 * x[:, 2]])
    plain, fit = (fit_laplace(GlmData.of("logistic", m, y), None) for m in (x, close))
    assert fit.mean[2] * 1e-7 == pytest.approx(plain.mean[2], rel=1e-6)
    assert fit.sd[2] * 1e-7 == pytest.approx(plain.sd[2], rel=1e-6)


def test_counts_of_very_different_sizes():
    fit = fit_laplace(GlmData.of("poisson", [[1, 0], [1, 1]], [3, 1e15]), None)
    assert fit.mean == pytest.approx([np.log(3), np.log(1e15 / 3)], rel=1e-8)
    assert fit.sd == pytest.approx([3**-0.5] * 2, rel=1e-6)


def test_a_subset_equals_a_fit_of_those_columns(simulate):
    x, y, _ = simulate("logistic")
    subset = fit_laplace(GlmData.of("logistic", x, y).subset([0, 2]))
    direct = fit_laplace(GlmData.of("logistic", x[:, [0, 2]], y))
    assert [*subset.mean, subset.log_evidence] == pytest.approx([*direct.mean, direct.log_evidence])


@every_family
def test_intervals_cover_under_the_prior(family):
    rng = np.random.default_rng(5)
    z = stats.zscore(rng.normal(size=(200, 2)), ddof=1)
    x, inside = np.column_stack([np.ones(200), z]), []
    for truth in rng.normal(0, 0.7, (300, 3)):
        response = FAMILIES[family].response(x @ truth)
        y = rng.poisson(response) if family == "poisson" else rng.binomial(1, response)
        fit = fit_laplace(GlmData.of(family, x, y), IndependentPrior(0.7, 0.7))
        inside.append(abs(fit.mean - truth) < 1.96 * fit.sd)
    assert np.mean(inside) == pytest.approx(0.95, abs=0.022)


@pytest.mark.parametrize(
    ("x", "y", "size"),
    [([[1], [1]], [0, 2], None), ([[1]], [0.5], [2]), ([[1, np.nan]], [1], None), ([1], [1], None)],
)
def test_bad_arrays_are_refused(x, y, size):
    with pytest.raises(InputError):
        GlmData.of("logistic", x, y, size)


def test_a_search_that_runs_out_of_steps_is_refused(simulate, monkeypatch):
    monkeypatch.setattr("bayescli.core.glm._newton._MOST_STEPS", 1)
    with pytest.raises(NoAnswerError, match="did not converge"):
        fit_laplace(GlmData.of("poisson", *simulate("poisson")))


def test_importance_weights_are_the_posterior_over_its_approximation(simulate):
    x, y, _ = simulate("logistic")
    fit = fit_laplace(GlmData.of("logistic", x, y), IndependentPrior(1, 1, standardize=False))
    normals = np.random.default_rng(7).normal(size=(20, 4))
    draws, model = fit.mean + normals @ fit.factor.T, sm.Logit(y, x)
    heights = np.array([model.loglike(b) - b @ b / 2 for b in [fit.mean, *draws]])
    expected = heights[1:] - heights[0] + (normals**2).sum(axis=1) / 2
    assert log_importance_weights(fit, 7)[:20] == pytest.approx(expected, abs=1e-8)


@every_family
@pytest.mark.parametrize("rows", [150, 5000])
def test_khat_is_low_for_ordinary_fits(simulate, family, rows):
    assert khat(fit_laplace(GlmData.of(family, *simulate(family, rows)))) < 0.6


def test_the_sample_of_rows_behind_khat_finds_a_rare_level(simulate, monkeypatch):
    x, y, _ = simulate("logistic", rows=4000)
    rare = np.isin(np.arange(4000), np.flatnonzero(y == 0)[[5, 900, 1203]])
    fit = fit_laplace(GlmData.of("logistic", np.c_[x, rare], y))
    budgeted = log_importance_weights(fit)[:4000]
    assert khat(fit) > 0.7
    monkeypatch.setattr("bayescli.core.glm.checks._ROWS", 4000)
    assert np.corrcoef(np.exp(budgeted), np.exp(log_importance_weights(fit)))[0, 1] > 0.99


def test_dispersion_is_pearsons(simulate):
    x, y, size = simulate("poisson", grouped=True)
    ratio, chance = dispersion(fit_laplace(GlmData.of("poisson", x, y, size), None))
    theirs = peer("poisson", x, y, size).fit()
    assert ratio == pytest.approx(theirs.pearson_chi2 / theirs.df_resid)
    assert chance > 0.01
