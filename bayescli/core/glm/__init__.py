"""Logistic, probit and Poisson regression, by the Laplace approximation or by sampling."""

from bayescli.core.glm.data import GlmData
from bayescli.core.glm.families import FAMILIES, Family, Logistic, Poisson, Probit
from bayescli.core.glm.fit import LaplaceFit, fit_laplace
from bayescli.core.glm.loo import pointwise_loo
from bayescli.core.glm.priors import CovariancePrior, GlmPrior, IndependentPrior

__all__ = [
    "FAMILIES",
    "CovariancePrior",
    "Family",
    "GlmData",
    "GlmPrior",
    "IndependentPrior",
    "LaplaceFit",
    "Logistic",
    "Poisson",
    "Probit",
    "fit_laplace",
    "pointwise_loo",
]
