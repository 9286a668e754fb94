"""A slip in a call to the library raises, where it could pass for some other question."""

from functools import partial

import numpy as np
import pytest

from bayescli.core.classifiers.confusion import ConfusionMatrix
from bayescli.core.classifiers.roc import RocCurve
from bayescli.core.conjugate import (
    Binomial,
    Multinomial,
    NormalKnownSigma,
    NormalUnknownSigma,
    Poisson,
)
from bayescli.core.distributions import (
    Beta,
    Dirichlet,
    Draws,
    Gamma,
    JointMixture,
    Mixture,
    Normal,
    Uniform,
)
from bayescli.core.elicitation import from_interval, from_moments
from bayescli.core.frequentist import (
    ZTest,
    binomial_log_p_value,
    bootstrap_interval,
    clopper_pearson,
    mean_test,
)
from bayescli.core.moments import Moments
from bayescli.core.monty_hall import Game
from bayescli.core.predictive import future_events, new_measurement
from bayescli.core.screening import Screening
from bayescli.core.uncertain_screening import UncertainScreening
from bayescli.errors import InputError

PAIR = [Normal(0, 1), Normal(5, 1)]
ROC = RocCurve([0, 1], [1, 2])
TABLE = ConfusionMatrix(5, 2, 1, 9, prevalence=0.1)


@pytest.mark.parametrize(
    "distribution",
    [
        Beta(2, 3),
        Beta(0.5, 0.5),
        Gamma(2, 1),
        PAIR[0],
        Uniform(0, 1),
        Mixture([0.5, 0.5], PAIR),
        Draws([1, 2, 4]),
    ],
    ids=lambda distribution: type(distribution).__name__,
)
@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("interval", (0.9, "HDI")),
        ("interval", (95,)),
        ("pieces", (0.9, "hpd")),
        ("pieces", (95, "hdi")),
        ("quantile", (2,)),
        ("quantile", ([0.5, -0.1],)),
        ("quantile", (np.nan,)),
    ],
)
def test_distributions(distribution, method, arguments):
    with pytest.raises(InputError):
        getattr(distribution, method)(*arguments)


@pytest.mark.parametrize(
    ("call", "arguments", "named"),
    [
        (Mixture, ([1, 3], PAIR), "add up"),
        (Mixture, ([-1, 2], PAIR), "0 or more"),
        (Mixture, ([1], PAIR), "each component"),
        (JointMixture, ([2], [Dirichlet([1, 1])]), "add up"),
        (Beta(2, 2).widened, (-2,), "factor"),
        (Dirichlet([2, 2]).widened, (0,), "factor"),
        (Binomial(1, 2).update, (Gamma(1, 1),), "Beta"),
        (Poisson(1, 2).update, (Mixture([0.5, 0.5], PAIR),), "Gamma"),
        (Poisson, (1e12, 1e-300), "units"),
        (NormalKnownSigma, (0, 5, -1), "sigma"),
        (NormalKnownSigma, (np.nan, 5, 1), "mean"),
        (NormalUnknownSigma, (0, 0, 1), "n must"),
        (NormalUnknownSigma, (0, 5, -1), "sd"),
        (NormalUnknownSigma, (0, 5, 1e-160), "units"),
        (Multinomial, ([3, -0.5],), "count"),
        (Multinomial([3]).update, (Dirichlet([1, 1]),), "one count"),
        (new_measurement, (PAIR[0],), "sigma"),
        (future_events, (Gamma(1, 1), -1), "exposure"),
        (Moments().including, (np.array([1e-160, 3e-160]),), "too little"),
        (from_interval, ("Normal", 1, 2), "family"),
        (from_interval, ("gamma", 2, 1), "lower end"),
        (from_interval, ("beta", 0.1, 0.2, 90), "level"),
        (from_moments, ("Beta", 0.5, 0.1), "family"),
        (from_moments, ("gamma", 1, -1), "sd"),
        (Screening, (1, 87.5, 97.5), "sensitivity"),
        (Screening(0.1, 0.9, 0.9).p_disease, (-1, 0), "positives"),
        (
            partial(UncertainScreening.of, prevalence=5, sensitivity=Beta(9, 1), specificity=0.9),
            (),
            "prevalence",
        ),
        (Game, (3.5,), "doors"),
        (ConfusionMatrix, (1, 1, 1, 1, 5), "prevalence"),
        (TABLE.interval, ("recall",), "metric"),
        (TABLE.interval, ("precision", 0.9, "HDI"), "kind"),
        (RocCurve, ([0, 1, 2], [1, 2, 3]), "positive"),
        (RocCurve, (["no", "yes", ""], [1, 2, 3]), "positive"),
        (RocCurve, ([0, 1], [1]), "each case"),
        (ROC.precision, (5,), "prevalence"),
        (ROC.cheapest, (-1, 1, 0.5), "cost"),
        (mean_test, (1, 5, -2), "sd"),
        (bootstrap_interval, (np.array([1, np.nan]), 9, None), "finite"),
        (binomial_log_p_value, (0.4, 10), "whole"),
        (clopper_pearson, (4, 10, 0), "level"),
        (ZTest, (0.5, 5), "alpha"),
        (ZTest, (0.5, 0.05, "two.sided"), "alternative"),
        (ZTest(0.5).least_n, (80,), "power"),
    ],
)
def test_the_message_names_the_slip(call, arguments, named):
    with pytest.raises(InputError, match=named):
        call(*arguments)
