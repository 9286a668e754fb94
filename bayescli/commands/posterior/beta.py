"""`bayescli posterior beta`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.other_priors import BETA_REFERENCES
from bayescli.commands.posterior._data import binomial
from bayescli.commands.posterior._prediction import with_prediction
from bayescli.commands.posterior._shared import analysis_of, posterior_report, posterior_values
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta, Mixture
from bayescli.core.distributions.notation import written_each
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorBeta
from bayescli.report import Columns, Report

PROPORTION_BOUNDS = dict.fromkeys(("mean", "median", "mode", "mle", "lower", "upper"), (0, 1))


def run(options: PosteriorBeta, sources: Sources) -> Report:
    prior = beta_prior(options.prior, sources)
    observed = binomial(options, sources)
    data = observed.data

    def update_step(posterior: Beta) -> str:
        return (
            f"add the successes ({data.successes:.0f}) to a and the failures "
            f"({data.failures:.0f}) to b, which gives {posterior}."
        )

    analysis = analysis_of(observed, prior, BETA_REFERENCES, update_step)
    if options.predict is not None:
        analysis.data["predict"] = options.predict
    report = posterior_report(analysis, options)
    report = replace(report, bounds=PROPORTION_BOUNDS)
    report = with_one_rate_checked(report, observed.dispersion, options)
    if options.predict is None:
        return report
    posterior = data.update(prior).posterior
    successes = np.arange(options.predict + 1)
    probability = np.exp(Binomial(successes, options.predict).update(posterior).log_evidence)
    return with_prediction(report, "successes", successes, probability, options)


def each(options: PosteriorBeta, amounts: Mapping[str, Array], sources: Sources) -> Columns | None:
    prior = beta_prior(options.prior, sources)
    if isinstance(prior, Mixture):
        return None
    data = Binomial(amounts["successes"], amounts["trials"])
    update = data.update(prior)
    written = written_each("beta", update.posterior.a, update.posterior.b)
    return {"posterior": written, **posterior_values(update, data.mle, options)}
