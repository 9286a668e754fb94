"""A share between 0 and 1, by the beta regression of Ferrari and Cribari-Neto (2004)."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Auxiliary, Family, Outcomes, standard_units
from bayescli.core.models.families.links import LOG, LOGIT, SHARES, expit
from bayescli.core.models.parameters import Block, Parameter, Units


def beta_shapes(eta: Array, precision: Array) -> tuple[Array, Array]:
    """The a and b whose mean has the log odds eta, and whose sum is the precision."""
    return precision * expit(eta) + 1e-300, precision * expit(-eta) + 1e-300


def precision_prior(start: float) -> Block:
    """It favours little spread: 1/√precision is exponential."""
    return Block((replace(Parameter.shape(), name="precision", start=start),))


def trigamma(x: Array) -> Array:
    """Within 2%, which is enough to guide a search, and far quicker than the exact one."""
    return floats(x**-2.0 + 1 / (x + 0.5))


def _logs(rows: Outcomes) -> tuple[Array, Array]:
    return np.log(rows.y), np.log1p(-rows.y)


class BetaFamily(Family):
    """y ~ beta(precision · m, precision · (1 - m)), where m has the log odds eta."""

    name, title, link, support = "beta", "Beta", LOGIT, SHARES
    auxiliaries = (Auxiliary("precision", LOG),)
    likelihood = (
        "beta with the mean m = 1 / (1 + exp(-eta)) and the variance m (1 - m) / (1 + precision)"
    )
    scale, multiplied = "log odds of the mean", "odds of the mean"

    def advice(self, refused: float) -> str:
        if refused == 1:
            return (
                "give the counts behind it to --family beta-binomial with --trials; or, if no "
                "share is 0, model 1 minus the share, and end the formula with '; zeros ~ 1'"
            )
        if 1 < refused <= 100:
            return "divide percentages by 100, as in 'I(y/100) ~ x'"
        return super().advice(refused)

    def start(self, rows: Outcomes, offset: Array) -> float:
        return float(LOGIT(np.average(rows.y, weights=rows.counts)) - offset.mean())

    def priors(self, rows: Outcomes, units: Units) -> Block:
        mean, sd, *_ = standard_units(rows.y, rows)
        return precision_prior(max(mean * (1 - mean) / sd**2 - 1, 0.5))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        (a, b), (log_y, log_rest) = beta_shapes(eta, *auxiliary), rows.cached(_logs)
        return floats((a - 1) * log_y + (b - 1) * log_rest - special.betaln(a, b))

    def score(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        (a, b), (log_y, log_rest) = beta_shapes(eta, *auxiliary), rows.cached(_logs)
        return floats(a * b / (a + b) * (log_y - log_rest - special.psi(a) + special.psi(b)))

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        """The curvature can be negative, so the weight is Fisher's."""
        a, b = beta_shapes(eta, *auxiliary)
        weights = (a * b / (a + b)) ** 2 * (trigamma(a) + trigamma(b))
        return self.score(rows, eta, *auxiliary), weights

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        (a, b), (log_y, log_rest) = beta_shapes(*values), rows.cached(_logs)
        each = a * (log_y - special.psi(a)) + b * (log_rest - special.psi(b))
        return floats(each + values[1] * special.psi(values[1]))

    def information(self, *auxiliary: Array) -> Array | float:
        return auxiliary[0] + 2

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        return expit(eta) * expit(-eta) / (1 + auxiliary[0])

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        return floats(special.betainc(*beta_shapes(eta, *auxiliary), np.clip(at, 0, 1)))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        return rng.beta(*beta_shapes(eta, *auxiliary)).clip(1e-300, np.nextafter(1, 0))
