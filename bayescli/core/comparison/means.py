"""The posterior of an arm's mean when its variance is unknown."""

from typing import Any

from bayescli.core.conjugate import Improper, NormalUnknownSigma
from bayescli.core.distributions import Distribution
from bayescli.core.moments import Moments
from bayescli.errors import NoAnswerError

JEFFREYS = Improper("jeffreys", -1)
VARIANCE_PRIORS = {
    "jeffreys": JEFFREYS,
    "narrower variance": Improper("variance^-1.5", -1.5),
    "wider variance": Improper("variance^-0.5", -0.5),
}


def mean_posterior(sample: Moments, prior: Any = JEFFREYS) -> Distribution:
    """Under a normal-inverse-gamma prior, or one that is flat on the mean."""
    data = NormalUnknownSigma(sample.mean, sample.n, sample.sd if sample.n > 1 else 0)
    try:
        marginal: Distribution = data.update(prior).posterior.marginal()
    except NoAnswerError as error:  # its remedy is for one sample
        raise NoAnswerError(
            "The posterior is improper, since the spread cannot be learnt from one value or from "
            "identical values. Give more data, or a nig prior."
        ) from error
    return marginal
