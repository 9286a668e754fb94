"""Logistic, probit and Poisson regression, by the Laplace approximation or by sampling."""

from bayescli.core.glm.checks import khat
from bayescli.core.glm.data import GlmData
from bayescli.core.glm.families import FAMILIES
from bayescli.core.glm.fit import LaplaceFit, fit_laplace
from bayescli.core.glm.loo import pointwise_loo
from bayescli.core.glm.priors import CovariancePrior, GlmPrior, IndependentPrior
from bayescli.core.glm.sampled import SampledFit, sample_posterior

__all__ = [
    "FAMILIES",
    "CovariancePrior",
    "GlmData",
    "GlmPrior",
    "IndependentPrior",
    "LaplaceFit",
    "SampledFit",
    "fit_laplace",
    "khat",
    "pointwise_loo",
    "sample_posterior",
]
