"""`bayescli compare proportions`."""

from bayescli.commands.common.arm_counts import proportion_arms
from bayescli.commands.common.dispersion import with_dispersion_key
from bayescli.commands.common.other_priors import BETA_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core.conjugate import Binomial
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareProportions
from bayescli.report import Report


def run(options: CompareProportions, sources: Sources) -> Report:
    prior = beta_prior(options.prior, sources)
    counted = proportion_arms(options, sources)
    data = [Binomial(*counts) for counts in counted.effective.values()]
    study = Study.of_counts(
        counted,
        binomial=True,
        quantity="proportion",
        prior=prior,
        references=BETA_REFERENCES,
        posteriors=lambda prior: [arm.update(prior).posterior for arm in data],
        likelihood=lambda arm: data[arm].scaled_likelihood() if data[arm].trials else None,
        likelihood_step="in an arm with proportion p, k successes in n trials have the "
        "probability C(n, k) p^k (1-p)^(n-k).",
    )
    return with_dispersion_key(comparison_report(study, options), counted.dispersion)
