"""`bayescli posterior gamma`."""

from collections.abc import Mapping

from bayescli.commands.common.other_priors import RATE_REFERENCES
from bayescli.commands.posterior._data import poisson
from bayescli.commands.posterior._shared import each_posterior, posterior_report
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Durations, Poisson
from bayescli.inputs.priors import gamma_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorGamma
from bayescli.phrases import number
from bayescli.report import Columns, Report


def run(options: PosteriorGamma, sources: Sources) -> Report:
    prior = gamma_prior(options.prior, sources, options.durations)
    observed = poisson(options, sources)
    change = (
        f"add the events ({observed.inputs['events']}) to the shape and the exposure "
        f"({number(observed.inputs['exposure'], 10)}) to the rate, which gives {{}}."
    )
    references = RATE_REFERENCES | {"jeffreys": gamma_prior("jeffreys", sources, options.durations)}
    return posterior_report(observed, prior, references, change.format, options, options.predict)


def each(options: PosteriorGamma, amounts: Mapping[str, Array], sources: Sources) -> Columns | None:
    prior = gamma_prior(options.prior, sources, options.durations)
    data = (Durations if options.durations else Poisson)(amounts["events"], amounts["exposure"])
    return each_posterior(data, prior, options)
