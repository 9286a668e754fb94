"""`bayescli posterior gamma`."""

from collections.abc import Mapping

from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.other_priors import RATE_REFERENCES
from bayescli.commands.posterior._data import poisson
from bayescli.commands.posterior._prediction import with_prediction
from bayescli.commands.posterior._shared import analysis_of, posterior_report, posterior_values
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Durations, Poisson
from bayescli.core.distributions import Gamma, Mixture
from bayescli.core.predictive import future_events
from bayescli.inputs.priors import gamma_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorGamma
from bayescli.phrases import number
from bayescli.report import Columns, Report


def run(options: PosteriorGamma, sources: Sources) -> Report:
    prior = gamma_prior(options.prior, sources, options.durations)
    observed = poisson(options, sources)
    data = observed.data

    def update_step(posterior: Gamma) -> str:
        return (
            f"add the events ({data.events:.0f}) to the shape and the exposure "
            f"({number(data.exposure, 10)}) to the rate, which gives {posterior}."
        )

    jeffreys = {"jeffreys": gamma_prior("jeffreys", sources, options.durations)}
    analysis = analysis_of(observed, prior, RATE_REFERENCES | jeffreys, update_step)
    if options.predict is not None:
        analysis.data["predict"] = options.predict
    report = posterior_report(analysis, options)
    report = with_one_rate_checked(
        report, observed.dispersion, options, observed.column, observed.doubts
    )
    if options.predict is None:
        return report
    future = future_events(data.update(prior).posterior, options.predict)
    return with_prediction(report, "events", future, options)


def each(options: PosteriorGamma, amounts: Mapping[str, Array], sources: Sources) -> Columns | None:
    prior = gamma_prior(options.prior, sources, options.durations)
    if isinstance(prior, Mixture):
        return None
    data = (Durations if options.durations else Poisson)(amounts["events"], amounts["exposure"])
    update = data.update(prior)
    written = update.posterior.written_each()
    return {"posterior": written, **posterior_values(update, data.mle, options)}
