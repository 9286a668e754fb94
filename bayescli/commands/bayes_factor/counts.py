"""`bayescli bayes-factor counts`."""

from bayescli.commands.bayes_factor._alignment import alignment_report
from bayescli.commands.bayes_factor._shared import Comparison, factor_report
from bayescli.commands.bayes_factor._widths import in_full, short_name
from bayescli.commands.common.hypotheses import exponentials
from bayescli.core.distributions import Dirichlet
from bayescli.core.evidence.counts import Shares, counts_log_evidence, one_dominates
from bayescli.errors import InputError, UsageError
from bayescli.inputs.distributions import components
from bayescli.inputs.fasta import BASES, parse_alignment
from bayescli.inputs.numbers import NamedList
from bayescli.inputs.priors import dirichlet_prior
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorCounts
from bayescli.phrases import file_name, from_log, listed
from bayescli.report import Report

_MOST_ROTATIONS = 100


def _hypotheses(options: BayesFactorCounts, sources: Sources, size: int) -> tuple[Shares, Shares]:
    names = tuple(BASES) if options.counts is None else options.counts.names or ()
    null = dirichlet_prior(options.null, sources, size, names, "--null")
    if options.prior is not None:
        return dirichlet_prior(options.prior, sources, size, names), null
    if size > _MOST_ROTATIONS:
        raise UsageError(f"The default prior is for up to {_MOST_ROTATIONS} counts. Give --prior.")
    return one_dominates(size), null


def _counts_report(typed: NamedList[int], options: BayesFactorCounts, sources: Sources) -> Report:
    counts = typed.values
    if len(counts) < 2:
        raise InputError("--counts needs at least two categories, like 18,1,0,1.")
    prior, null = _hypotheses(options, sources, len(counts))
    log_null, log_prior = (float(counts_log_evidence(counts, s)) for s in (null, prior))
    alphas = [part.alphas.max() for part in components(prior) if isinstance(part, Dirichlet)]
    has_default = len(counts) <= _MOST_ROTATIONS
    comparison = Comparison(
        title="Bayes factor for counts",
        data={
            "counts": dict(zip(typed.names, counts, strict=True)) if typed.names else counts,
            "null": in_full(null),
        },
        null="the shares come from the null",
        alternative="the shares come from the prior",
        prior=prior,
        log_bf=lambda other: float(counts_log_evidence(counts, other)) - log_null,
        references={"default": one_dominates(len(counts))} if has_default else {},
        vague=has_default and max(alphas) < 0.5,
        steps=lambda: [
            f"Likelihood: the counts {listed(counts)} are a multinomial sample of {sum(counts)}. "
            "Some books leave out the multinomial coefficient, which changes both evidences but "
            "not their ratio.",
            f"Null: averaged over shares from {short_name(null)}, their probability is "
            f"{from_log(log_null)}.",
            f"Prior: averaged over shares from {short_name(prior)}, it is {from_log(log_prior)}.",
        ],
        values={
            "evidence_null": exponentials(log_null)[0],
            "evidence_alternative": exponentials(log_prior)[0],
        },
    )
    if str(prior) == str(null):
        comparison.notes = ["The prior and the null are the same, so no data can tell them apart."]
    return factor_report(comparison, options)


def run(options: BayesFactorCounts, sources: Sources) -> Report:
    if options.alternative != "two-sided":
        raise UsageError("Several shares have no one side. Leave --alternative out.")
    if options.counts is not None:
        options.forbid("alignment", when="with --counts")
        return _counts_report(options.counts, options, sources)
    if options.alignment is None:
        raise UsageError("The data are missing. Give --counts LIST, or --alignment FASTA.")
    prior, null = _hypotheses(options, sources, len(BASES))
    name = file_name(options.alignment)
    alignment = parse_alignment(sources.text(options.alignment, "--alignment"), name)
    return alignment_report(alignment, prior, null, options)
