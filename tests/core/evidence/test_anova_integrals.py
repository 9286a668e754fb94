"""The evidence of a factorial design, against the dense normal density and a plain grid."""

import itertools

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from bayescli.core.anova._design import AnovaDesign, crossed
from bayescli.core.anova._models import PriorScales, hierarchical_models, model_evidence

RNG = np.random.default_rng(3)
A, S, B, _ = np.indices((2, 4, 3, 2)).reshape(4, -1)[:, RNG.random(48) > 0.15]
S, ITEM = crossed([A, S]), RNG.integers(0, 4, len(A))
Y = A + 0.5 * B + RNG.normal(size=8)[S] + RNG.normal(size=len(A))


def same(codes):
    return 1.0 * (codes[:, None] == codes)


def dense(y, covariance):
    """The evidence under flat priors on the mean and on log sigma, less a constant."""
    precision, ones = np.linalg.inv(covariance), np.ones(len(y))
    total = ones @ precision @ ones
    squares = y @ precision @ y - (ones @ precision @ y) ** 2 / total
    return -(np.linalg.slogdet(covariance)[1] + np.log(total) + (len(y) - 1) * np.log(squares)) / 2


@pytest.mark.parametrize(
    "groups",
    [[], [S], [S, crossed([S, B])], [ITEM, S], [crossed([S, B]), ITEM, S]],
    ids=["between", "within", "effects by subject", "crossed", "both"],
)
def test_the_likelihood_is_the_dense_one(groups):
    a, b = same(A) - 1 / 2, same(B) - 1 / 3
    kernels = [a, b, a * b, *map(same, groups)]
    log_g = RNG.normal(0, 2, (4, len(kernels)))
    identity = np.eye(len(Y))
    expected = [dense(Y, identity + np.tensordot(g, kernels, 1)) for g in np.exp(log_g)]
    found = AnovaDesign(1e6 + 1e3 * Y, [[A], [B], [A, B]], groups).likelihood((0, 1, 2))(log_g)
    assert found == approx(np.array(expected) - dense(Y, identity), abs=1e-8)


P, Q, R = np.indices((2, 2, 2)).reshape(3, -1)
NOISE = RNG.normal(size=8)


@pytest.mark.parametrize(
    ("y", "terms", "groups", "scale"),
    [
        (Y, [[A], [B]], [S], 0.5),
        (NOISE + 300 * P, [[P], [P]], [], 0.5),
        (NOISE + 50 * P, [[P], [R]], [crossed([P, Q])], 0.5),
        (NOISE + 300 * (P + Q), [[P], [Q], [P, Q]], [], 0.002),
    ],
    ids=["mixed", "either term", "the factor or its subjects", "effects or noise"],
)
def test_the_integral_finds_every_peak(y, terms, groups, scale):
    design, model = AnovaDesign(y, terms, groups), tuple(range(len(terms)))
    scales, step = np.array([scale] * len(terms) + [1] * len(groups)), 0.7
    axes = [np.arange(2 * np.log(width) - 4, 25, step) for width in scales]
    log_g = np.array(list(itertools.product(*axes)))
    prior = stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=scales**2 / 2) + log_g + np.log(step)
    expected = special.logsumexp(design.likelihood(model)(log_g) + prior.sum(axis=1))
    assert model_evidence(design, model, PriorScales(scale), 1).log == approx(expected, abs=0.01)


def test_the_models_are_those_that_keep_their_parts():
    terms = [frozenset(t) for size in (1, 2, 3) for t in itertools.combinations("abc", size)]
    assert len(hierarchical_models(terms)) == 19  # the antichains of three, but for the empty one
    assert hierarchical_models([*terms[:2], terms[3]]) == [(), (0,), (1,), (0, 1), (0, 1, 2)]
