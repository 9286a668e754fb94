"""The options of `bayescli laplace`."""

from typing import Literal

from bayescli.inputs import numbers
from bayescli.options.base import choice, option, switch
from bayescli.options.common import TwoValued
from bayescli.options.models import PRIOR, SAMPLING, Exposure, FitCommand, Standardizing, Trials


class LaplaceOptions(Standardizing, FitCommand):
    """What the three families have in common."""

    prior: Literal["normal", "flat"] = choice(
        ("normal", "flat"), "flat gives maximum likelihood.", "normal", section=PRIOR
    )
    prior_sd: float = option(
        "X", "Prior sd of each slope, per sd of its column.", numbers.positive, 2.5, section=PRIOR
    )
    intercept_sd: float = option(
        "X", "Prior sd of the intercept, at the means.", numbers.positive, 10.0, section=PRIOR
    )
    prior_cov: str | None = option(
        "FILE", "Prior covariance of all coefficients, in raw units.", section=PRIOR
    )
    mcmc: bool = switch("Sample the posterior instead of approximating it.", section=SAMPLING)


class LaplaceLogistic(Trials, TwoValued, LaplaceOptions):
    """Model a yes-or-no outcome by its log odds.

        bayescli laplace logistic 'ill ~ glucose + bmi' examples/patients.csv
        bayescli laplace logistic 'signups ~ arm' examples/visits.csv \\
          --trials visitors --mcmc

    The posterior is approximated by a normal distribution at its mode. Where that is poor, a
    note gives the true intervals. The exponential of a coefficient is an odds ratio.
    """


class LaplaceProbit(Trials, TwoValued, LaplaceOptions):
    """Model a yes-or-no outcome on a normal scale.

        bayescli laplace probit 'ill ~ glucose + smoker' examples/patients.csv

    The posterior is approximated by a normal distribution at its mode. Where that is poor, a
    note gives the true intervals. A coefficient shifts the z-score whose area is the chance.
    """


class LaplacePoisson(Exposure, LaplaceOptions):
    """Model counts of events by their log rate.

        bayescli laplace poisson 'claims ~ age + region' examples/claims.csv \\
          --exposure years

    The posterior is approximated by a normal distribution at its mode. Where that is poor, a
    note gives the true intervals. The exponential of a coefficient is a ratio of rates.
    """
