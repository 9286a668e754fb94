"""`bayescli compare proportions`."""

from bayescli.commands.common.other_priors import BETA_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareProportions
from bayescli.report import Report


def run(options: CompareProportions, sources: Sources) -> Report:
    study = Study.of_counts(
        options,
        sources,
        quantity="proportion",
        prior=beta_prior(options.prior, sources),
        references=BETA_REFERENCES,
        likelihood_step="in an arm with proportion p, k successes in n trials have the "
        "probability C(n, k) p^k (1-p)^(n-k).",
    )
    return comparison_report(study)
