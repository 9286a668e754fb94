import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, stats

from bayescli.core.models.engines.laplace_check import LaplaceCheck
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.priors import IndependentPrior, NormalPrior
from bayescli.errors import NoAnswerError
from tests.core.laplace.models import NAMES, fit_laplace, model_of, simulate

every_family = pytest.mark.parametrize("family", NAMES)


def peer(family, x, y, size):
    if family == "poisson":
        return sm.GLM(y, x, sm.families.Poisson(), exposure=size)
    link = sm.families.links.Probit() if family == "probit" else sm.families.links.Logit()
    return sm.GLM(y if size is None else np.c_[y, size - y], x, sm.families.Binomial(link))


@every_family
@pytest.mark.parametrize("grouped", [False, True])
def test_a_flat_prior_equals_statsmodels(family, grouped):
    x, y, size = simulate(family, grouped=grouped)
    fit = fit_laplace(model_of(family, x, y, size), None)
    theirs = peer(family, x, y, size).fit(method="newton", tol=1e-13)
    assert fit.marginals.mean == pytest.approx(theirs.params, rel=1e-8)
    assert fit.covariance == pytest.approx(theirs.cov_params(), rel=1e-6)
    assert fit.loglik == pytest.approx(theirs.llf, rel=1e-11)
    assert np.isnan(fit.log_evidence)


@every_family
@pytest.mark.parametrize("standardize", [True, False])
def test_mode_hessian_and_evidence_follow_the_dense_equations(family, standardize):
    x, y, _ = simulate(family)
    scaler = np.eye(4)
    if standardize:
        scaler = np.diag([1, *x[:, 1:].std(axis=0, ddof=1)])
        scaler[0] = x.mean(axis=0)
    precision = scaler.T @ np.diag([1 / 9, 4, 4, 4]) @ scaler
    model, data = peer(family, x, y, None), model_of(family, x, y)
    for prior in (
        IndependentPrior(0.5, 3, standardize),
        NormalPrior(np.zeros(4), np.linalg.inv(precision)),
    ):
        fit = fit_laplace(data, prior)
        hessian = precision - model.hessian(fit.marginals.mean, observed=True)
        log_prior = stats.multivariate_normal(cov=np.linalg.inv(precision)).logpdf(
            fit.marginals.mean
        )
        volume = -np.linalg.slogdet(hessian / (2 * np.pi))[1] / 2
        assert model.score(fit.marginals.mean) == pytest.approx(
            precision @ fit.marginals.mean, abs=1e-8
        )
        assert fit.covariance == pytest.approx(np.linalg.inv(hessian), rel=1e-6)
        assert fit.log_evidence == pytest.approx(
            model.loglike(fit.marginals.mean) + log_prior + volume
        )


def test_the_evidence_is_close_to_the_integral():
    fit = fit_laplace(model_of("poisson", [[1]], [900], [40]))
    exact, _ = integrate.quad(
        lambda b: stats.poisson.pmf(900, 40 * np.exp(b)) * stats.norm.pdf(b, 0, 10), 2.8, 3.4
    )
    assert fit.log_evidence == pytest.approx(np.log(exact), abs=2e-4)


def test_many_rows_start_from_a_subsample_and_give_the_same_fit():
    x, y, _ = simulate("logistic", rows=100_000)
    fit = fit_laplace(model_of("logistic", x, y), None)
    theirs = sm.Logit(y, x).fit(disp=0)
    assert fit.marginals.mean == pytest.approx(theirs.params, rel=1e-8)
    assert fit.marginals.sd == pytest.approx(theirs.bse, rel=1e-6)
    assert fit.loglik == pytest.approx(theirs.llf, rel=1e-12)


@every_family
def test_a_row_with_a_weight_equals_its_copies(family):
    x, y, size = simulate(family, 40, grouped=True)
    counts = np.random.default_rng(1).integers(1, 6, 40)
    model, copies = model_of(family, x, y, size), np.repeat(np.arange(40), counts)
    weighted, expanded = map(fit_laplace, (model.weighted(1.0 * counts), model.take(copies)))
    assert weighted.covariance == pytest.approx(expanded.covariance, rel=1e-9)
    for name in ("mode", "loglik", "log_evidence", "loo"):
        assert getattr(weighted, name) == pytest.approx(getattr(expanded, name), rel=1e-9)
    assert weighted.dispersion.chance == pytest.approx(expanded.dispersion.chance, rel=1e-8)
    assert LaplaceCheck(weighted).errors == pytest.approx(LaplaceCheck(expanded).errors, abs=1e-6)


def test_nearly_collinear_columns_keep_their_digits():
    x, y, _ = simulate("logistic", slopes=2)
    close = np.column_stack([x[:, :2], x[:, 1] + 1e-7 * x[:, 2]])
    plain, fit = (fit_laplace(model_of("logistic", m, y), None) for m in (x, close))
    assert fit.marginals.mean[2] * 1e-7 == pytest.approx(plain.marginals.mean[2], rel=1e-6)
    assert fit.marginals.sd[2] * 1e-7 == pytest.approx(plain.marginals.sd[2], rel=1e-6)


def test_counts_of_very_different_sizes():
    fit = fit_laplace(model_of("poisson", [[1, 0], [1, 1]], [3, 1e15]), None)
    assert fit.marginals.mean == pytest.approx([np.log(3), np.log(1e15 / 3)], rel=1e-8)
    assert fit.marginals.sd == pytest.approx([3**-0.5] * 2, rel=1e-6)


def test_a_subset_equals_a_fit_of_those_columns():
    x, y, _ = simulate("logistic")
    subset = fit_laplace(model_of("logistic", x, y).with_columns([0, 2]))
    direct = fit_laplace(model_of("logistic", x[:, [0, 2]], y))
    assert [*subset.marginals.mean, subset.log_evidence] == pytest.approx(
        [*direct.marginals.mean, direct.log_evidence]
    )


@every_family
def test_intervals_cover_under_the_prior(family):
    rng = np.random.default_rng(5)
    z = stats.zscore(rng.normal(size=(200, 2)), ddof=1)
    x, inside = np.column_stack([np.ones(200), z]), []
    for truth in rng.normal(0, 0.7, (300, 3)):
        response = FAMILIES[family].link.inverse(x @ truth)
        y = rng.poisson(response) if family == "poisson" else rng.binomial(1, response)
        fit = fit_laplace(model_of(family, x, y), IndependentPrior(0.7, 0.7))
        inside.append(abs(fit.marginals.mean - truth) < 1.96 * fit.marginals.sd)
    assert np.mean(inside) == pytest.approx(0.95, abs=0.022)


def test_a_search_that_runs_out_of_steps_is_refused(monkeypatch):
    monkeypatch.setattr("bayescli.core.models.engines._newton._MOST_STEPS", 1)
    with pytest.raises(NoAnswerError, match="did not converge"):
        fit_laplace(model_of("poisson", *simulate("poisson")))


def test_importance_weights_are_the_posterior_over_its_approximation():
    x, y, _ = simulate("logistic")
    fit = fit_laplace(model_of("logistic", x, y), IndependentPrior(1, 1, standardize=False))
    normals = np.random.default_rng(7).normal(size=(20, 4))
    draws, model = fit.marginals.mean + normals @ fit.reported_root.T, sm.Logit(y, x)
    heights = np.array([model.loglike(b) - b @ b / 2 for b in [fit.marginals.mean, *draws]])
    expected = heights[1:] - heights[0] + (normals**2).sum(axis=1) / 2
    assert LaplaceCheck(fit).log_ratios(7)[:20] == pytest.approx(expected, abs=1e-8)


@every_family
@pytest.mark.parametrize("rows", [150, 5000])
def test_khat_is_low_for_ordinary_fits(family, rows):
    assert LaplaceCheck(fit_laplace(model_of(family, *simulate(family, rows)))).khat() < 0.6


def test_the_sample_of_rows_behind_khat_finds_a_rare_level(monkeypatch):
    x, y, _ = simulate("logistic", rows=4000)
    rare = np.isin(np.arange(4000), np.flatnonzero(y == 0)[[5, 900, 1203]])
    fit = fit_laplace(model_of("logistic", np.c_[x, rare], y))
    budgeted = LaplaceCheck(fit).log_ratios()[:4000]
    assert LaplaceCheck(fit).khat() > 0.7
    monkeypatch.setattr("bayescli.core.models.engines.laplace_check._ROWS", 4000)
    assert np.corrcoef(np.exp(budgeted), np.exp(LaplaceCheck(fit).log_ratios()))[0, 1] > 0.99


def test_dispersion_is_pearsons():
    x, y, size = simulate("poisson", grouped=True)
    found = fit_laplace(model_of("poisson", x, y, size), None).dispersion
    theirs = peer("poisson", x, y, size).fit()
    assert found.ratio == pytest.approx(theirs.pearson_chi2 / theirs.df_resid)
    assert found.chance > 0.01
