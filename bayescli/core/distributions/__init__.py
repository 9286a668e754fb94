"""Probability distributions behind one small interface, vectorised over their parameters."""

from bayescli.core.distributions.base import Distribution, IntervalKind
from bayescli.core.distributions.bounded import Beta, Uniform
from bayescli.core.distributions.draws import Draws
from bayescli.core.distributions.joint import Dirichlet, JointMixture, NormalInverseGamma
from bayescli.core.distributions.mixture import Mixture
from bayescli.core.distributions.normal import Normal, StudentT
from bayescli.core.distributions.numerical import Numerical
from bayescli.core.distributions.positive import Gamma, LogNormal

__all__ = [
    "Beta",
    "Dirichlet",
    "Distribution",
    "Draws",
    "Gamma",
    "IntervalKind",
    "JointMixture",
    "LogNormal",
    "Mixture",
    "Normal",
    "NormalInverseGamma",
    "Numerical",
    "StudentT",
    "Uniform",
]
