"""The families that have no further parameter, and so suit the Laplace approximation."""

from bayescli.core.models.families.base import Family
from bayescli.core.models.families.logistic import Logistic
from bayescli.core.models.families.poisson import PoissonFamily
from bayescli.core.models.families.probit import Probit

FAMILIES: dict[str, Family] = {each.name: each for each in (Logistic(), Probit(), PoissonFamily())}
