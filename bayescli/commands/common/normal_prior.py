"""`--prior normal`, for the coefficients of a linear model."""

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.errors import UsageError
from bayescli.inputs.covariances import read_covariance
from bayescli.inputs.numbers import NamedList
from bayescli.inputs.sources import Sources
from bayescli.options.models import LinearPriors


def _for_each(values: NamedList[float], names: tuple[str, ...], flag: str) -> Array:
    if len(values.values) == 1 and values.names is None:
        return np.full(len(names), values.values[0])
    return floats(values.in_order_of(names, flag))


def normal_prior(
    options: LinearPriors, names: tuple[str, ...], sources: Sources
) -> tuple[Array, Array]:
    """The mean of `--prior normal`, and the Cholesky factor of its covariance."""
    means = options.prior_mean or NamedList((0.0,))
    if means.names and set(means.names) < set(names):  # the others keep the default
        rest = [name for name in names if name not in means.names]
        means = NamedList((*means.values, *[0.0] * len(rest)), (*means.names, *rest))
    mean = _for_each(means, names, "--prior-mean")
    if options.prior_cov is not None:
        covariance = read_covariance(sources.other_table(options.prior_cov, "--prior-cov"), names)
        return mean, floats(np.linalg.cholesky(covariance))
    if options.prior_sd is None:
        raise UsageError(
            "--prior normal needs a width, in the data's own units. "
            "Give --prior-sd, or --prior-cov FILE."
        )
    return mean, np.diag(_for_each(options.prior_sd, names, "--prior-sd"))
