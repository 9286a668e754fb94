"""`bayescli posterior normal`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.commands.common.observations import normal_sample
from bayescli.commands.posterior._data import known_sigma, sample_values
from bayescli.commands.posterior._shared import (
    Analysis,
    analysis_of,
    posterior_report,
    posterior_values,
    sample_doubts,
)
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Improper, NormalKnownSigma, NormalUnknownSigma
from bayescli.core.distributions import JointMixture, Mixture, Normal, NormalInverseGamma
from bayescli.core.predictive import new_measurement
from bayescli.errors import NoAnswerError
from bayescli.inputs.priors import nig_prior, normal_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorNormal
from bayescli.phrases import number
from bayescli.report import Columns, Report

_JEFFREYS = Improper("jeffreys", -1)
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


def _unknown_sigma(mean: float, n: int, sd: float | None, prior: Any) -> Analysis:
    data, likelihood = NormalUnknownSigma(mean, n, sd or 0.0), None
    with suppress(NoAnswerError):
        likelihood = data.update(_JEFFREYS).posterior.marginal()
    return Analysis(
        quantity="mean",
        data={},
        prior=prior,
        update=data.update,
        mle=data.mean,
        likelihood=likelihood,
        references={"jeffreys": _JEFFREYS, "flat-in-sd": Improper("variance^-0.5", -0.5)},
        likelihood_step=f"{n} normal values of unknown mean and variance, summed up by their mean "
        f"{number(mean, 8)} and their sum of squared deviations {number(data.sum_of_squares)}.",
        update_step=_unknown_step,
        values={"marginal": str(data.update(prior).posterior.marginal())}
        | sample_values(mean, n, sd),
    )


def _predictive_values(posterior: Any, options: PosteriorNormal) -> dict[str, Array]:
    ends = new_measurement(posterior, options.sigma).interval(options.level, options.interval)
    return dict(zip(("predictive_lower", "predictive_upper"), ends, strict=True))


def run(options: PosteriorNormal, sources: Sources) -> Report:
    prior = _prior(options, sources)
    sample = normal_sample(options, sources)
    mean, n, sd, _ = sample
    if options.sigma is None:
        analysis = _unknown_sigma(mean, n, sd, prior)
    else:
        # A prior worth one observation gives a flat prior something to be compared with.
        references = {"flat": Improper("uniform"), "unit-information": Normal(mean, options.sigma)}
        analysis = analysis_of(
            known_sigma(mean, n, sd, options.sigma), prior, references, _known_step
        )
    analysis.values |= _predictive_values(analysis.update(prior).posterior, options)
    analysis.labels = _LABELS
    return replace(posterior_report(analysis, options), doubts=sample_doubts(sample, options.sigma))


def each(
    options: PosteriorNormal, amounts: Mapping[str, Array], sources: Sources
) -> Columns | None:
    prior = _prior(options, sources)
    mean, n, sd = amounts["mean"], amounts["n"], amounts.get("sd")
    if isinstance(prior, Mixture | JointMixture) or (sd is None and options.sigma is None):
        return None
    sample = {
        "n": n.astype(int),
        "sample_mean": mean,
        "sample_sd": n * np.nan if sd is None else sd,
    }
    if options.sigma is None:
        update = NormalUnknownSigma(mean, n, amounts["sd"]).update(prior)
        nig, t = update.posterior, update.posterior.marginal()
        written = {
            "posterior": nig.written_each(),
            "marginal": t.written_each(),
        }
    else:
        update = NormalKnownSigma(mean, n, options.sigma, sd).update(prior)
        written = {"posterior": update.posterior.written_each()}
    numbers = posterior_values(update, mean, options) | _predictive_values(
        update.posterior, options
    )
    return {**written, **sample, **numbers}
