"""The posterior of an arm's mean when its variance is unknown."""

import math

from bayescli.core.distributions import StudentT
from bayescli.core.moments import Moments
from bayescli.errors import NoAnswerError


def mean_posterior(sample: Moments, power: float = -1.0) -> StudentT:
    """Under a prior that is flat on the mean and ∝ variance^power."""
    df = sample.n - 3 - 2 * power
    if df < 1 or not sample.sum_of_squares > 0:
        raise NoAnswerError(
            "The posterior is improper, since the spread cannot be learnt from one value or from "
            "identical values. Give more data, or a nig prior."
        )
    return StudentT(df, sample.mean, math.sqrt(sample.sum_of_squares / df / sample.n))
