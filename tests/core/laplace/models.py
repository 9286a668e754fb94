import numpy as np

from bayescli.core.arrays import floats
from bayescli.core.models.engines import laplace
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.core.models.priors import IndependentPrior

NAMES = ("logistic", "probit", "poisson")
DEFAULT = IndependentPrior()


def simulate(family, rows=150, slopes=3, grouped=False, seed=0):
    """(x, y, size) with an intercept, and slopes on unequal scales."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, slopes))
    response = FAMILIES[family].link.inverse(0.3 + z @ rng.normal(0, slopes**-0.5, slopes))
    size = rng.integers(1, 20, rows) if grouped else None
    each = 1 if size is None else size
    y = rng.poisson(each * response) if family == "poisson" else rng.binomial(each, response)
    return np.column_stack([np.ones(rows), (z + 2) * (1 + np.arange(slopes)) ** 2]), y, size


def model_of(family, x, y, size=None, names=()):
    outcomes = Outcomes(FAMILIES[family], floats(y), None if size is None else floats(size))
    return Model.plain(outcomes, floats(x), names)


def fit_laplace(model, prior=DEFAULT):
    """A prior of None is flat."""
    return laplace.fit(model if prior is None else prior.on(model))
