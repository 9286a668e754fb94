"""`bayescli bayes-factor coin`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayescli.commands.bayes_factor._pictures import savage_dickey_chart
from bayescli.commands.bayes_factor._shared import HypothesisPair, factor_columns, factor_report
from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.hypotheses import DIFFERS, exponentials
from bayescli.commands.common.observations import BinomialSample, binomial_counts
from bayescli.commands.common.other_priors import BETA_REFERENCES
from bayescli.commands.common.prior_notes import prior_notes
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta, Mixture
from bayescli.core.evidence.counts import CoinEvidence, coin_evidence
from bayescli.core.frequentist import binomial_log_p_value
from bayescli.errors import UsageError
from bayescli.figures import Figure
from bayescli.inputs.distributions import components
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorCoin
from bayescli.phrases import from_log, number
from bayescli.report import Columns, Report


def _counts(options: BayesFactorCoin, sources: Sources) -> BinomialSample:
    if options.heads is not None or options.flips is not None:
        options.forbid("successes", "trials", "column", when="with --heads or --flips")
        if options.heads is None or options.flips is None:
            raise options.missing("heads", "flips", remedy="Give both.")
        options = replace(options, successes=options.heads, trials=options.flips)
    elif not (options.given & {"successes", "trials", "column"} or sources.has_table):
        raise UsageError("The data are missing. Give --heads and --flips, or --column COL.")
    return binomial_counts(options, sources)


def _more_columns(data: Binomial, evidence: CoinEvidence, options: BayesFactorCoin) -> Columns:
    log_p = binomial_log_p_value(data.successes, data.trials, options.null, options.alternative)
    return {
        "evidence_null": exponentials(evidence.log_null),
        "evidence_alternative": exponentials(evidence.log_alternative),
        "p_value": exponentials(log_p),
    }


def _steps(
    data: Binomial, prior: Beta | Mixture, evidence: CoinEvidence, options: BayesFactorCoin
) -> list[str]:
    heads, tails, flips = map(number, (data.successes, data.failures, data.trials))
    cut = "" if options.alternative == "two-sided" else ", cut at the null and rescaled"
    return [
        f"Likelihood: with a chance p of heads, {heads} heads and {tails} tails have the "
        f"probability C({flips}, {heads}) p^{heads} (1-p)^{tails}. Some books leave out the "
        "binomial coefficient, which changes both evidences but not their ratio.",
        f"Null: at p = {number(options.null)} that is {from_log(evidence.log_null)}.",
        f"Prior: the alternative has p ~ {prior}{cut}. The likelihood averaged over it is "
        f"{from_log(evidence.log_alternative)}. A wide prior pays for all the values that did not "
        "fit, so a small p-value can go with evidence for the null.",
    ]


def run(options: BayesFactorCoin, sources: Sources) -> Report:
    prior, null, side = beta_prior(options.prior, sources), options.null, options.alternative
    heads, flips, positive, doubts = _counts(options, sources)
    data, evidence = Binomial(heads, flips), coin_evidence(heads, flips, prior, null, side)
    shapes = np.ravel([(part.a, part.b) for part in components(prior) if isinstance(part, Beta)])

    def figures(log_bf: float) -> list[Figure]:
        def log_ratio(p: Array) -> Array:
            return data.log_likelihood(p) - evidence.log_null

        span = min(1e-18, null), max(1 - 1e-16, null)
        kept = float(prior.log_tail(null, upper=side == "greater"))
        return savage_dickey_chart(
            "chance of heads", span, prior.logpdf, log_ratio, side, log_bf, null, kept
        )

    comparison = HypothesisPair(
        title="Bayes factor for a coin",
        data={"heads": heads, "flips": flips, "null": null, "alternative": side},
        null=f"the chance is {number(null, 6)}",
        alternative=f"the chance {DIFFERS[side]} {number(null, 6)}",
        subject="the chance",
        prior=prior,
        log_bf=lambda other: float(coin_evidence(heads, flips, other, null, side).log_bf10),
        references=BETA_REFERENCES,
        vague=bool(shapes.min() < 0.5 and shapes.max() <= 1),
        steps=lambda: _steps(data, prior, evidence, options),
        figures=figures,
        values={key: cells[0] for key, cells in _more_columns(data, evidence, options).items()}
        | positive,
        labels={"p_value": "exact, for comparison"},
    )
    if flips and shapes.max() > 1:
        comparison.notes = prior_notes(
            prior, data.update(prior).posterior, data.scaled_likelihood()
        )
    report = factor_report(comparison, options)
    return with_one_rate_checked(report, options.dispersion, options, others=doubts)


def each(options: BayesFactorCoin, amounts: Mapping[str, Array], sources: Sources) -> Columns:
    heads, flips = ("heads", "flips") if "heads" in amounts else ("successes", "trials")
    data, prior = Binomial(amounts[heads], amounts[flips]), beta_prior(options.prior, sources)
    evidence = coin_evidence(data.successes, data.trials, prior, options.null, options.alternative)
    factors = factor_columns(evidence.log_bf10, options.prior_odds)
    return {**factors, **_more_columns(data, evidence, options)}
