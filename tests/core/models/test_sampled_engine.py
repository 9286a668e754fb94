"""The sampler against dense formulas and grids."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayescli.core.distributions import Gamma, Normal, StudentT, Uniform
from bayescli.core.models.engines import _plan
from bayescli.core.models.engines._proposal import Proposal
from bayescli.core.models.engines._pseudo_data import PseudoData
from bayescli.core.models.engines.sampled import fit
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.hazards import RiskSets
from bayescli.core.sampling import Run
from benchmarks import calibration
from benchmarks.synthetic_models import SCALE, calibrated, model_of, prior_constants, simulated

RUN = Run(chains=16, until_enough=True)
INTERCEPTS, SLOPES = [["Intercept"]], [["Intercept", "x"]]


def _dense_covariance(model, theta):
    """Of eta, from the parameters as they are reported."""
    names = [*model.fixed.names, *model.parameter_names]
    values = dict(zip(names, model.reported(np.zeros((1, 2)), theta[None])[0], strict=True))
    x = model.fixed.columns[1] + model.fixed.centre[1]
    total = SCALE**2 * (1 + np.outer(x, x))
    for number, grouping in enumerate(t for t in model.formula_terms if t.levels > 1):
        first, second = (values.get(f"sd({name}|g{number})", 0) for name in ("Intercept", "x"))
        both = first * second * values.get(f"cor(Intercept,x|g{number})", 0)
        own = first**2 + both * (x[:, None] + x) + second**2 * np.outer(x, x)
        total += own * (grouping.codes[:, None] == grouping.codes)
    for curve in (term for term in model.formula_terms if term.levels == 1):
        gaps = (curve.read.columns.T - curve.read.columns) / values["length(gp(t))"]
        total += values["sd(gp(t))"] ** 2 * np.exp(-(gaps**2) / 2)
    return total, values["sigma"]


def _dense_density(model, theta):
    covariance, sigma = _dense_covariance(model, theta)
    y, start, prior = model.outcomes.y, 0, 0.0
    for block in model.blocks:
        prior += block.evaluate(theta[None, start : start + len(block.names)])[1][0]
        start += len(block.names)
    return prior + stats.multivariate_normal(
        0 * y + 0.5, covariance + sigma**2 * np.eye(len(y))
    ).logpdf(y)


@pytest.mark.parametrize(
    "design",
    [
        {"terms": [(20, INTERCEPTS)]},
        {"terms": [(7, SLOPES), (4, SLOPES), (3, [["Intercept"], ["x"]])]},
        {"terms": [(5, INTERCEPTS)], "curve": True},
    ],
    ids=["like groups", "crossed slopes", "curve"],
)
def test_the_effects_are_integrated_out_exactly(design, monkeypatch):
    model, _ = simulated("gaussian", np.random.default_rng(1), rows=63, **design)
    monkeypatch.setattr(_plan, "_nested", lambda *_: True)
    [sweep] = _plan.plan(model)
    sweep.use(PseudoData.of_normal(model))
    thetas = model.start + np.random.default_rng(2).normal(0, 0.4, (5, len(model.start)))
    gaps = sweep.conditional(thetas).log_constant - [
        _dense_density(model, theta) for theta in thetas
    ]
    assert np.ptp(gaps) < (1e-3 if "curve" in design else 1e-9)


def _close(draws, mean, sd):
    """Within four Monte Carlo errors, at an effective size of 1,000."""
    assert_allclose((draws.mean(axis=0) - mean) / sd, 0, atol=0.13)
    assert_allclose(draws.std(axis=0) / sd, 1, atol=0.13)


def _moments(logs, values):
    weights = special.softmax(logs)
    mean = weights @ values
    return mean, np.sqrt(weights @ (values - mean) ** 2)


@pytest.mark.parametrize("route", ["one sweep", "taking turns", "no closed form", "both"])
def test_crossed_groups_match_a_grid_over_the_dense_formula(route, monkeypatch):
    rng = np.random.default_rng(5)
    model, _ = simulated("gaussian", rng, terms=[(12, INTERCEPTS), (5, INTERCEPTS)], rows=36)
    y = model.outcomes.y
    axes = np.linspace(-6, 1.5, 26), np.linspace(-6, 1.5, 26), np.linspace(-1.6, 0.6, 14)
    thetas = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    same = [g.codes[:, None] == g.codes for g in model.formula_terms]
    x, sds = model.inputs.fixed, np.exp(thetas)
    prior = SCALE**2 * x @ x.T + np.einsum("tk,kij->tij", sds[:, :2] ** 2, same)
    whole = prior + sds[:, 2, None, None] ** 2 * np.eye(len(y))
    pulled = np.linalg.solve(whole, y - 0.5)
    logs = -(pulled @ (y - 0.5) + np.linalg.slogdet(whole)[1]) / 2
    logs += (thetas - sds / SCALE)[:, :2].sum(axis=1) + stats.norm.logpdf(thetas[:, 2], -0.5, 0.4)
    eta, between = _moments(logs, 0.5 + np.einsum("tij,tj->ti", prior, pulled))
    within = np.diagonal(prior - prior @ np.linalg.solve(whole, prior), axis1=1, axis2=2)
    if route in ("taking turns", "both"):
        monkeypatch.setattr(_plan, "_MOST_WORK", -1e9)
    if route in ("no closed form", "both"):
        monkeypatch.setattr(Gaussian, "as_normal", lambda *_: None)
    assert len(_plan.plan(replace(model))) == 1 + (route in ("taking turns", "both"))
    posterior = fit(replace(model), RUN)
    _close(posterior.mixed.pooled[:, 2:], *_moments(logs, sds))
    eta_sd = np.sqrt(between**2 + special.softmax(logs) @ within)
    _close(posterior.sample.eta(model.inputs), eta, eta_sd)


@pytest.mark.parametrize(
    ("family", "second"),
    [(name, None) for name in FAMILIES]
    + [("lognormal", "event"), ("weibull", "event"), ("beta-binomial", "trials")],
)
def test_each_family_matches_importance_sampling_from_its_prior(family, second):
    """With eight rows the prior covers the posterior, and the two methods share only `log`."""
    rng, count = np.random.default_rng(7), 300_000
    model, _ = simulated(family, rng, second=second, rows=8)
    further = prior_constants(model.family, rng, count).T
    shape = len(model.predictors), count, 2
    coefficients = rng.normal([0.5, 0], SCALE, shape)[..., -model.fixed.size :]
    etas = coefficients @ model.fixed.columns
    if model.family.has_baseline:
        logs = RiskSets(model.outcomes).evaluate(*etas)[0]
    else:
        logs = model.outcomes.log(*etas, *(values[:, None] for values in further)).sum(axis=1)
    values, draws = np.column_stack([*coefficients, *further]), fit(model, RUN).mixed.pooled
    _close(draws, *_moments(logs, values))


def test_small_binary_groups_match_quadrature_and_not_laplace():
    rng, codes = np.random.default_rng(3), np.arange(150) // 3
    y = 1.0 * (rng.random(150) < special.expit(rng.normal(0.5, 2.5, 50)[codes]))
    model = model_of(Outcomes(FAMILIES["logistic"], y), np.zeros(150), [(codes, INTERCEPTS)])
    grid = np.stack(np.meshgrid(np.linspace(-2, 3, 50), np.linspace(0.02, 7, 70)), -1).reshape(
        -1, 2
    )
    nodes = np.linspace(-6, 6, 121)
    p = special.expit(grid[:, :1] + grid[:, 1:] * nodes)
    logs = stats.norm.logpdf(grid[:, 0], 0.5, SCALE) - grid[:, 1] / SCALE
    for successes in np.bincount(codes, y):
        logs += np.log(p**successes * (1 - p) ** (3 - successes) @ stats.norm.pdf(nodes))
    _close(fit(model, RUN).mixed.pooled[:, [0, 2]], *_moments(logs, grid))


def test_groups_of_one_row_share_the_noise_as_the_priors_say():
    y = np.random.default_rng(1).normal(0.5, 1, 40)
    outcomes, priors = Outcomes(Gaussian(), y), {"Intercept": Normal(0.5, 1e-3)}
    priors["sigma"] = Gamma(1, 0.5)
    model = model_of(outcomes, 0 * y, [(np.arange(40), INTERCEPTS)], priors=priors)
    grid = np.stack(np.meshgrid(*[np.linspace(0.005, 2.5, 250)] * 2), -1).reshape(-1, 2)
    logs = stats.norm.logpdf(y[:, None], 0.5, np.hypot(*grid.T)).sum(0) - grid @ [1 / SCALE, 0.5]
    _close(fit(model, RUN).mixed.pooled[:, 2:], *_moments(logs, grid))


def test_moves_along_ridges_leave_a_known_density_alone():
    rng, proposal = np.random.default_rng(1), Proposal.about(np.zeros(3), np.eye(3))
    for move in (proposal.variance_swap, partial(proposal.scale_move, level=2)):
        theta = rng.standard_normal((20_000, 3))
        for _ in range(30):
            offered, factor = move(theta, np.arange(2), rng=rng)
            gain = factor + (theta**2 - offered**2).sum(axis=1) / 2
            theta = np.where((rng.exponential(size=len(gain)) > -gain)[:, None], offered, theta)
        assert_allclose([theta.mean(axis=0), theta.std(axis=0) - 1], 0, atol=0.025)


@pytest.mark.parametrize("step", [1.0, 0.6])
def test_a_clustered_proposal_leaves_a_banana_alone_and_fits_it_better(step):
    rng = np.random.default_rng(1)
    theta = rng.standard_normal((20_000, 2))
    theta[:, 1] = theta[:, 1] / 4 + theta[:, 0] ** 2 / 2

    def standard(theta):
        return np.column_stack([theta[:, 0], 4 * theta[:, 1] - 2 * theta[:, 0] ** 2])

    draws = theta[:4000].reshape(-1, 8, 2)
    single, shares = Proposal.about(np.zeros(2), np.eye(2)).refitted(draws), []
    for proposal in (single, single.clustered(draws, rng)):
        for _ in range(20):
            with np.errstate(invalid="ignore"):
                offered, factor = proposal.move(theta, step, rng)
            gain = factor + (standard(theta) ** 2 - standard(offered) ** 2).sum(axis=1) / 2
            accepted = rng.exponential(size=len(gain)) > -gain
            theta = np.where(accepted[:, None], offered, theta)
        shares.append(accepted.mean())
        normal = standard(theta)
        assert_allclose([normal.mean(axis=0), normal.std(axis=0) - 1], 0, atol=0.025)
    assert shares[1] > shares[0] + 0.1


@pytest.mark.parametrize("family", ["logistic", "probit", "ordinal"])
def test_labels_in_groups_of_one_row_match_quadrature(family):
    rng, x = np.random.default_rng(2), np.tile([-1.0, 1.0], 30)
    cuts = [0.3] if family != "ordinal" else [-1, 1]
    y = 1.0 * np.digitize(rng.logistic(1.5 * x), cuts)
    kind = replace(FAMILIES[family], labels=("a", "b", "c")) if cuts[1:] else FAMILIES[family]
    priors = {"x": Normal(0, 3), "sd(Intercept|g0)": Gamma(1, 0.5)}
    model = model_of(Outcomes(kind, y), x, [(np.arange(60), INTERCEPTS)], priors=priors)
    # Draws from the prior, weighted by a likelihood whose effects are summed out.
    count, nodes = 150_000, np.linspace(-5, 5, 61)
    slope, sd = rng.normal(0, 3, count), rng.exponential(2, count)
    edges = (
        np.sort(rng.normal(0, 1.5, (count, 2))) if cuts[1:] else -rng.normal(0.5, SCALE, (count, 1))
    )
    cdf, logs = special.ndtr if family == "probit" else special.expit, 0.0
    for side in (-1, 1):
        etas = side * slope[:, None] + sd[:, None] * nodes
        below = [cdf(edge[:, None] - etas) @ stats.norm.pdf(nodes) / 6 for edge in edges.T]
        shares = np.diff(below, axis=0, prepend=0, append=1).clip(1e-300)
        logs += np.bincount(y[x == side].astype(int), minlength=len(shares)) @ np.log(shares)
    values = [slope, sd, *edges.T] if cuts[1:] else [-edges[:, 0], slope, sd]
    _close(fit(model, RUN).mixed.pooled, *_moments(logs, np.column_stack(values)))


def test_a_long_delay_matches_a_grid_over_the_dense_formula():
    rng, x = np.random.default_rng(1), np.linspace(-1, 1, 40)
    y = 300 + rng.lognormal(3 + 0.2 * x, 0.3)
    priors = {"Intercept": Normal(4, 2), "shift": Uniform(0, y.min()), "sigma": Gamma(1, 1)}
    model = model_of(Outcomes(FAMILIES["shifted-lognormal"], y), x, priors=priors)
    gaps, sigmas = np.geomspace(0.05, y.min(), 300), np.geomspace(0.005, 2, 200)
    excess = np.log(y - y.min() + gaps[:, None])
    variances, axes = np.linalg.eigh(4 + SCALE**2 * np.outer(x, x))
    sds = np.sqrt(variances + sigmas[:, None, None] ** 2)
    logs = stats.norm.logpdf((excess - 4) @ axes, 0, sds).sum(axis=2) - excess.sum(axis=1)
    logs += np.log(gaps) + (np.log(sigmas) - sigmas)[:, None]
    grid = np.stack(np.meshgrid(gaps, sigmas)[::-1], -1).reshape(-1, 2)
    sigma, shift = fit(model, RUN).mixed.pooled[:, 2:].T
    _close(np.log([sigma, y.min() - shift]).T, *_moments(logs.ravel(), np.log(grid)))


def test_a_t_prior_gives_way_to_distant_data():
    x = stats.zscore(np.arange(10.0))
    outcomes, prior = (
        Outcomes(Gaussian().given_size(), 0.5 + 2 * x, np.full(10, 1.5)),
        StudentT(2, 0, 0.2),
    )
    slopes = np.linspace(-2, 5, 1400)
    logs = stats.t.logpdf(slopes, 2, 0, 0.2) + stats.norm.logpdf(slopes, 2, 1.5 / np.sqrt(10))
    draws = fit(model_of(outcomes, x, priors={"x": prior}), RUN).mixed.pooled
    _close(draws[:, 1:], *_moments(logs, slopes[:, None]))


def test_the_prior_alone_is_the_prior():
    model, _ = simulated("poisson", np.random.default_rng(1), terms=[(6, SLOPES)])
    model = replace(model.under({"x": Normal(3, 0.1)}), prior_only=True)
    _close(
        fit(model, RUN).mixed.pooled,
        [0.5, 3, SCALE, SCALE, 0],
        [SCALE, 0.1, SCALE, SCALE, 0.2**0.5],
    )


def test_rows_that_are_alike_are_merged():
    rng, x = np.random.default_rng(1), np.arange(60.0) % 3
    model = model_of(
        Outcomes(FAMILIES["logistic"], 1.0 * (rng.random(60) < 0.4)),
        x,
        [(np.arange(60) % 2, INTERCEPTS)],
    )
    merged, effects = model.merged(), [rng.normal(size=(1, *term.shape)) for term in model.terms]
    totals = [m.outcomes.log(m.etas(effects)[:, 0]) @ m.outcomes.counts for m in (model, merged)]
    assert len(merged.inputs) <= 12
    assert_allclose(*totals)


def test_calibration_passes_the_sampler_and_catches_a_wrong_prior():
    right = partial(calibrated, "gaussian", terms=[(6, INTERCEPTS)], rows=12)
    assert calibration.p_value(calibration.ranks(right, 12, seed=1)) > calibration.FALSE_ALARMS
    wrong = partial(right, wrong_by=0.1)
    assert calibration.p_value(calibration.ranks(wrong, 12, seed=1)) < calibration.FALSE_ALARMS


def test_nearly_separated_groups_of_five_match_quadrature():
    successes, groups = np.array([0, 5, 5, 0, 5, 4, 0, 5]), np.repeat(np.arange(8), 5)
    y = 1.0 * (np.tile(np.arange(5), 8) < successes[groups])
    priors = {"sd(Intercept|g0)": Gamma(1, 0.5)}
    outcomes = Outcomes(FAMILIES["logistic"], y)
    model = model_of(outcomes, 0 * y, [(groups, INTERCEPTS)], priors=priors)
    axes = np.linspace(-10, 12, 111), np.linspace(0.05, 30, 200)
    grid, nodes = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2), np.linspace(-6, 6, 481)
    chances = special.expit(grid[:, :1] + grid[:, 1:] * nodes)
    logs = stats.norm.logpdf(grid[:, 0], 0.5, SCALE) - grid[:, 1] / 2
    for k in successes:
        logs += np.log((chances**k * (1 - chances) ** (5 - k)) @ stats.norm.pdf(nodes))
    _close(fit(model, RUN).mixed.pooled[:, [0, 2]], *_moments(logs, grid))
