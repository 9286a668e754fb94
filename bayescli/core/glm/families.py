"""The families that have no further parameter, and so suit the Laplace approximation."""

from bayescli.core.models.families.base import Family
from bayescli.core.models.families.logistic import Logistic
from bayescli.core.models.families.poisson import Poisson
from bayescli.core.models.families.probit import Probit

__all__ = ["FAMILIES", "Family", "Logistic", "Poisson", "Probit"]

FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Logistic, Probit, Poisson)}
