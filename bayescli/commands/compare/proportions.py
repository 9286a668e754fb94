"""`bayescli compare proportions`."""

from bayescli.commands.common.arm_counts import metrics_advice, proportion_arms
from bayescli.commands.common.dispersion import with_dispersion
from bayescli.commands.common.other_priors import BETA_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core.conjugate import Binomial
from bayescli.inputs.baseline import choose_baseline
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareProportions
from bayescli.report import Report


def run(options: CompareProportions, sources: Sources) -> Report:
    prior = beta_prior(options.prior, sources)
    counted = proportion_arms(options, sources)
    arms = counted.totals
    data = [Binomial(*counts) for counts in arms.values()]
    study = Study(
        quantity="proportion",
        names=list(arms),
        baseline=choose_baseline(list(arms), options.baseline, sources, options.group),
        written=counted.written(),
        sizes=[trials for _, trials in arms.values()],
        observed=[float(arm.mle) for arm in data],
        prior=prior,
        references=BETA_REFERENCES,
        posteriors=lambda prior: [arm.update(prior).posterior for arm in data],
        likelihood=lambda arm: data[arm].scaled_likelihood() if data[arm].trials else None,
        likelihood_step="in an arm with proportion p, k successes in n trials have the "
        "probability C(n, k) p^k (1-p)^(n-k).",
        odds=True,
        values=counted.values,
    )
    advice = metrics_advice(options, options.successes, options.trials)
    return with_dispersion(comparison_report(study, options), counted.dispersion, advice)
