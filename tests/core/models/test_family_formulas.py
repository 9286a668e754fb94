"""Every family against SciPy's distribution of the same name, and at extremes against mpmath."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.links import IDENTITY
from bayescli.core.models.families.zeros import WithZeros, can_have_zeros
from bayescli.core.models.hazards import HazardCurves
from benchmarks.synthetic_models import family_of, prior_constants

ETA = np.array([-0.8, 0.1, 1.3, 0.6])
SIZES = np.array([3.0, 1.0, 8.0, 5.0])
CUTS = (-1.0, 0.4, 2.0)


def _ranks(eta):
    shares = np.diff(special.expit(np.array([-np.inf, *CUTS, np.inf]) - eta))
    return stats.rv_discrete(values=(range(4), shares / shares.sum()))


# The family, its second column, its parameters, and the distribution at one eta and one size.
CASES = {
    "gaussian": ("gaussian", None, [1.7], lambda e, _: stats.norm(e, 1.7)),
    "known errors": ("gaussian", SIZES, [], lambda e, size: stats.norm(e, size)),
    "student": ("student", None, [1.7, 6.5], lambda e, _: stats.t(6.5, e, 1.7)),
    "lognormal": ("lognormal", None, [0.5], lambda e, _: stats.lognorm(0.5, scale=np.exp(e))),
    "gamma": ("gamma", None, [3.0], lambda e, _: stats.gamma(3, scale=np.exp(e) / 3)),
    "weibull": ("weibull", None, [1.6], lambda e, _: stats.weibull_min(1.6, scale=np.exp(e))),
    "logistic": ("logistic", SIZES, [], lambda e, size: stats.binom(int(size), special.expit(e))),
    "probit": ("probit", SIZES, [], lambda e, size: stats.binom(int(size), special.ndtr(e))),
    "poisson": ("poisson", SIZES, [], lambda e, size: stats.poisson(size * np.exp(e))),
    "negative-binomial": (
        "negative-binomial",
        SIZES,
        [2.5],
        lambda e, size: stats.nbinom(2.5, 2.5 / (2.5 + size * np.exp(e))),
    ),
    "beta": ("beta", None, [7.0], lambda e, _: stats.beta(*7 * special.expit([e, -e]))),
    "beta-binomial": (
        "beta-binomial",
        SIZES,
        [4.0],
        lambda e, size: stats.betabinom(int(size), *4 * special.expit([e, -e])),
    ),
    "shifted-lognormal": (
        "shifted-lognormal",
        None,
        [0.5, 3.0],
        lambda e, _: stats.lognorm(0.5, 3, np.exp(e)),
    ),
    "ordinal": ("ordinal", None, CUTS, lambda e, _: _ranks(e)),
}


@pytest.fixture(params=CASES)
def case(request):
    name, size, further, make = CASES[request.param]
    peers = [make(eta, own) for eta, own in zip(ETA, SIZES, strict=True)]
    y = np.array([peer.ppf(p) for peer, p in zip(peers, [0.2, 0.5, 0.9, 0.7], strict=True)])
    return Outcomes(FAMILIES[name], y, size), [np.full((1, 1), value) for value in further], peers


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("zeros", [False, True])
def test_any_family_agrees_with_itself(name, zeros):
    """A new family gets this for nothing: its density, cdf, moments, draws and scores are one."""
    family, rng = family_of(name), np.random.default_rng(2)
    assert family.name == name
    family = WithZeros(base=family) if zeros and can_have_zeros(family) else family
    constants = np.median(prior_constants(family, rng, 99), axis=0)
    values = [ETA[None], *constants[:, None, None]]
    values += [np.roll(ETA, by)[None] for by in range(1, len(family.location_names))]
    if family.has_baseline:
        ends, before = np.array([0.5, 1, 3]), np.array([0, 0.2, 1.5, 3])[None, :, None]
        values.append(HazardCurves(np.append(0, ends[:-1]), ends, before, np.zeros(4, int)))
    size = SIZES if family.takes in ("trials", "exposure") else None
    draws = Outcomes(family, ETA, size).draw(rng, np.tile(ETA, (40_000, 1)), *values[1:])
    rows = Outcomes(family, np.quantile(draws, 0.8, axis=0, method="lower"), size)
    assert family.support.allows(draws).all()
    assert_allclose(rows.cdf(rows.y, *values)[0], (draws <= rows.y).mean(axis=0), atol=0.01)
    sd = np.sqrt(rows.variance(*values)[0])
    assert_allclose((draws.mean(axis=0) - rows.expected(*values)[0]) / sd, 0, atol=0.02)
    assert_allclose(draws.std(axis=0), sd, rtol=0.06)
    step = 1 if family.support.discrete else 1e-7
    rise = rows.cdf(rows.y, *values) - rows.cdf(rows.y - step, *values)
    assert_allclose(np.exp(rows.log(*values)), rise / step, rtol=1e-4)
    for place, link in enumerate([IDENTITY, *(each.link for each in family.auxiliaries)]):
        if link is not None:
            ends = (link.inverse(link(values[place]) + h + 0 * ETA) for h in (-1e-5, 1e-5))
            low, high = (rows.log(*values[:place], end, *values[place + 1 :]) for end in ends)
            assert_allclose(*family.scores(rows, [place], *values), (high - low) / 2e-5, atol=1e-6)


def test_density_cdf_and_moments(case):
    outcomes, further, peers = case
    pairs = list(zip(peers, outcomes.y, strict=True))
    logs = [peer.logpdf(y) if hasattr(peer, "pdf") else peer.logpmf(y) for peer, y in pairs]
    arguments = ETA[None], *further
    assert_allclose(outcomes.log(*arguments)[0], logs, rtol=1e-12)
    assert_allclose(outcomes.cdf(outcomes.y, *arguments)[0], [p.cdf(y) for p, y in pairs])
    assert_allclose(outcomes.expected(*arguments)[0], [peer.mean() for peer in peers])
    assert_allclose(outcomes.variance(*arguments)[0], [peer.var() for peer in peers])
    halves = [p.cdf(y) - (0 if hasattr(p, "pdf") else p.pmf(y) / 2) for p, y in pairs]
    assert_allclose(outcomes.mid_cdf(*arguments)[0], halves)


def test_draws_follow_the_distribution(case):
    outcomes, further, peers = case
    draws = outcomes.draw(np.random.default_rng(1), np.tile(ETA, (20_000, 1)), *further)
    for own, peer in zip(draws.T, peers, strict=True):
        points = peer.ppf([0.1, 0.5, 0.9])
        assert_allclose((own[:, None] <= points).mean(axis=0), peer.cdf(points), atol=0.015)


def _check_derivatives(outcomes, further, true_curvature=True):
    low, middle, high = outcomes.log(ETA + np.array([[-1e-4], [0], [1e-4]]), *further)
    slope, curvature = outcomes.derivatives(ETA[None], *further)
    assert_allclose(slope[0], (high - low) / 2e-4, atol=1e-6)
    assert_allclose(outcomes.score(ETA[None], *further), slope, atol=1e-14)
    bend = (2 * middle - low - high) / 1e-8
    if true_curvature:
        assert_allclose(curvature[0], bend, rtol=1e-4)
    elif outcomes.family.name.startswith("beta"):
        assert (curvature > 0).all()
    else:
        assert (curvature[0] > np.maximum(bend - 1e-6, 0)).all()


def test_derivatives_match_differences(case):
    outcomes, further, _ = case
    _check_derivatives(
        outcomes, further, outcomes.family.name not in ("student", "beta", "beta-binomial")
    )


@pytest.mark.parametrize("name", ["lognormal", "weibull"])
def test_a_censored_row_counts_by_its_survival(name):
    _, _, [value], make = CASES[name]
    y, event = np.array([0.5, 2, 30, 1]), np.array([1.0, 0, 0, 1])
    outcomes, further = Outcomes(FAMILIES[name], y, event), [np.full((1, 1), value)]
    expected = np.where(event, make(ETA, 1).logpdf(y), make(ETA, 1).logsf(y))
    assert_allclose(outcomes.log(ETA[None], *further)[0], expected, rtol=1e-12)
    assert outcomes.family.as_normal(outcomes) is None
    _check_derivatives(outcomes, further)


@pytest.mark.parametrize("name", ["lognormal", "weibull"])
@pytest.mark.parametrize("until", [1e-6, 2, 300])
def test_the_restricted_mean_is_the_area_under_the_survival_curve(name, until):
    _, _, [value], make = CASES[name]
    values = np.reshape([0.3, value, 0.25], (3, 1, 1))
    area = integrate.quad(make(0.3, 1).sf, 0, until, points=[until / 30])[0]
    assert_allclose(FAMILIES[name].restricted_mean(until, *values[:2]), area)
    assert_allclose(WithZeros(base=FAMILIES[name]).restricted_mean(until, *values), 0.75 * area)


def test_a_constant_hazard_forgets_the_time_before_entry():
    curves = HazardCurves(np.zeros(1), np.ones(1), np.array([[[0], [2.0]]]), np.zeros(4, int))
    rows = Outcomes(FAMILIES["cox"], SIZES + 1, entry=SIZES)
    drawn = rows.draw(np.random.default_rng(0), np.tile(ETA, (40_000, 1)), curves)
    assert_allclose((drawn - SIZES).mean(axis=0), np.exp(-ETA) / 2, rtol=0.02)


def _one(name, y, eta, *further):
    arguments = (np.full((1, 1), value) for value in (eta, *further))
    return Outcomes(FAMILIES[name], np.array([float(y)])).log(*arguments).item()


def test_large_shapes_reach_the_limiting_families():
    assert _one("negative-binomial", 7, 1.5, 1e12) == pytest.approx(_one("poisson", 7, 1.5), 1e-9)
    assert _one("student", 2, 1, 0.7, 1e12) == pytest.approx(_one("gaussian", 2, 1, 0.7), 1e-9)
    assert _one("beta-binomial", 1, 0.3, 1e30) == pytest.approx(_one("logistic", 1, 0.3), 1e-4)
    assert _one("weibull", 2, 1, 1) == pytest.approx(_one("gamma", 2, 1, 1), 1e-12)
    assert _one("ordinal", 1, 0.3, 0.0) == pytest.approx(_one("logistic", 1, 0.3), 1e-12)


@pytest.mark.parametrize("precision", [0.3, 30, 3000, 1e6])
def test_beta_binomial_tails_of_many_trials(precision):
    at, (a, b) = np.array([-1, 0, 49, 50, 280, 310, 949, 999, 1000]), precision * np.r_[0.3, 0.7]
    values = np.full((2, 1, 1), [[[special.logit(0.3)]], [[precision]]])
    found = FAMILIES["beta-binomial"].cdf(at, *values, size=1000.0)
    assert_allclose(found[0], stats.betabinom.cdf(at, 1000, a, b), atol=1e-6)


def test_labels_have_the_softmax_of_their_predictors():
    etas = np.array([[0, 0, 0], [0.5, 800, -900], [-1, 801, 2]])
    rows = Outcomes(replace(FAMILIES["categorical"], labels=tuple("abc")), np.array([2.0, 0, 1]))
    expected = special.log_softmax(etas, axis=0)[[2, 0, 1], [0, 1, 2]]
    assert_allclose(rows.log(*etas[1:, None])[0], expected, rtol=1e-12)


def test_extremes_keep_their_digits():
    with mpmath.workdps(400):
        y, shape, mean = mpmath.mpf(10**7), mpmath.mpf(3), mpmath.exp(16)
        counts = mpmath.binomial(y + shape - 1, y) * (shape / (shape + mean)) ** shape
        counts *= (mean / (shape + mean)) ** y
        rank = 1 / (1 + mpmath.exp(-501)) - 1 / (1 + mpmath.exp(-500))
        sharp = mpmath.mpf(10**9)
        gamma = sharp * mpmath.log(sharp) - mpmath.loggamma(sharp) - sharp
        expected = [float(value) for value in (mpmath.log(counts), mpmath.log(rank), gamma)]
    found = [_one("negative-binomial", 1e7, 16, 3), _one("ordinal", 1, -500, 0, 1)]
    assert [*found, _one("gamma", 1, 0, 1e9)] == pytest.approx(expected, rel=1e-9)
