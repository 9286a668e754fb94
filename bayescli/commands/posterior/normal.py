"""`bayescli posterior normal`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.commands.posterior._data import normal
from bayescli.commands.posterior._shared import posterior_report, posterior_values
from bayescli.core.arrays import Array
from bayescli.core.conjugate import (
    JEFFREYS_VARIANCE,
    Improper,
    NormalKnownSigma,
    NormalUnknownSigma,
)
from bayescli.core.distributions import JointMixture, Mixture, Normal, NormalInverseGamma
from bayescli.core.predictive import new_measurement
from bayescli.inputs.priors import nig_prior, normal_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorNormal
from bayescli.phrases import number
from bayescli.report import Columns, Report

_VARIANCE_PRIORS = {"jeffreys": JEFFREYS_VARIANCE, "flat-in-sd": Improper("variance^-0.5", -0.5)}
_LABELS = {
    "marginal": "the posterior of the mean alone",
    "predictive_lower": "interval for one new measurement",
}


def _prior(options: PosteriorNormal, sources: Sources) -> Any:
    return (nig_prior if options.sigma is None else normal_prior)(options.prior, sources)


def _known_step(posterior: Normal) -> str:
    return (
        "precisions (1/variance) add up, and the mean is the precision-weighted average of the "
        f"prior's and the sample's: {number(posterior.loc, 8)}, with sd {number(posterior.scale)}."
    )


def _unknown_step(posterior: NormalInverseGamma) -> str:
    marginal = posterior.marginal()
    return (
        f"averaged over the unknown variance, the mean is Student's t with {number(marginal.df)} "
        f"degrees of freedom, centre {number(marginal.loc, 8)} and scale {number(marginal.scale)}."
    )


def _predictive_values(posterior: Any, options: PosteriorNormal) -> dict[str, Array]:
    ends = new_measurement(posterior, options.sigma).interval(options.level, options.interval)
    return dict(zip(("predictive_lower", "predictive_upper"), ends, strict=True))


def run(options: PosteriorNormal, sources: Sources) -> Report:
    prior = _prior(options, sources)
    observed = normal(options, sources)
    data, posterior = observed.data, observed.data.update(prior).posterior
    observed.values.update(_predictive_values(posterior, options))
    if isinstance(data, NormalUnknownSigma):
        in_words = (
            f"{data.n:.0f} normal values of unknown mean and variance, summed up by their mean "
            f"{number(data.mle, 8)} and their sum of squared deviations "
            f"{number(data.sum_of_squares)}."
        )
        values = {"marginal": str(posterior.marginal()), **observed.values}
        observed = replace(observed, in_words=in_words, values=values)
        report = posterior_report(observed, prior, _VARIANCE_PRIORS, _unknown_step, options)
    else:
        # A prior worth one observation gives a flat prior something to be compared with.
        unit = Normal(data.mle, observed.inputs["sigma"])
        references = {"flat": Improper("uniform"), "unit-information": unit}
        report = posterior_report(observed, prior, references, _known_step, options)
    return replace(report, labels=report.labels | _LABELS)


def each(
    options: PosteriorNormal, amounts: Mapping[str, Array], sources: Sources
) -> Columns | None:
    prior = _prior(options, sources)
    mean, n, sd = amounts["mean"], amounts["n"], amounts.get("sd")
    if isinstance(prior, Mixture | JointMixture) or (sd is None and options.sigma is None):
        return None
    if options.sigma is None:
        update = NormalUnknownSigma(mean, n, amounts["sd"]).update(prior)
        written = {"posterior": update.posterior, "marginal": update.posterior.marginal()}
    else:
        update = NormalKnownSigma(mean, n, options.sigma, sd).update(prior)
        written = {"posterior": update.posterior}
    return {
        **{key: distribution.written_each() for key, distribution in written.items()},
        "n": n.astype(int),
        "sample_mean": mean,
        "sample_sd": n * np.nan if sd is None else sd,
        **posterior_values(update, mean, options),
        **_predictive_values(update.posterior, options),
    }
