"""`bayescli compare rates`."""

from bayescli.commands.common.arm_counts import rate_arms
from bayescli.commands.common.dispersion import with_dispersion_key
from bayescli.commands.common.other_priors import RATE_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core.conjugate import Poisson
from bayescli.inputs.priors import gamma_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareRates
from bayescli.report import Report


def run(options: CompareRates, sources: Sources) -> Report:
    prior = gamma_prior(options.prior, sources)
    counted = rate_arms(options, sources)
    data = [Poisson(*counts) for counts in counted.effective.values()]
    study = Study.of_counts(
        counted,
        binomial=False,
        quantity="rate",
        prior=prior,
        references=RATE_REFERENCES,
        posteriors=lambda prior: [arm.update(prior).posterior for arm in data],
        likelihood=lambda arm: data[arm].scaled_likelihood(),
        likelihood_step="in an arm with rate r, k events in an exposure t have the Poisson "
        "probability (r t)^k exp(-r t) / k!.",
    )
    return with_dispersion_key(comparison_report(study, options), counted.dispersion)
