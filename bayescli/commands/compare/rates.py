"""`bayescli compare rates`."""

from bayescli.commands.common.other_priors import RATE_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.inputs.priors import gamma_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareRates
from bayescli.report import Report


def run(options: CompareRates, sources: Sources) -> Report:
    study = Study.of_counts(
        options,
        sources,
        quantity="rate",
        prior=gamma_prior(options.prior, sources),
        references=RATE_REFERENCES,
        likelihood_step="in an arm with rate r, k events in an exposure t have the Poisson "
        "probability (r t)^k exp(-r t) / k!.",
    )
    return comparison_report(study)
