"""`bayescli bayes-factor counts`."""

import math
import re

from bayescli.commands.bayes_factor._alignment import alignment_report
from bayescli.commands.bayes_factor._shared import (
    HypothesisPair,
    factor_report,
    in_full,
    shares_in_words,
    short_name,
)
from bayescli.commands.common.hypotheses import exponentials
from bayescli.core.distributions import Dirichlet
from bayescli.core.evidence.counts import (
    FixedShares,
    Null,
    Shares,
    counts_log_evidence,
    dominance_prior,
)
from bayescli.errors import InputError, UsageError
from bayescli.inputs.distributions import components
from bayescli.inputs.fasta import BASES, parse_alignment
from bayescli.inputs.numbers import NamedList, list_of, positive
from bayescli.inputs.priors import dirichlet_prior
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorCounts
from bayescli.phrases import file_name, from_log, listed, number
from bayescli.report import Report

_MOST_ROTATIONS = 100
_LIST = re.compile(r"(?!@)([^,=]+=)?[-+\d\s./%eE]+(,.*)?")  # starts with a number, named or not


def _fixed_shares(text: str, size: int, names: tuple[str, ...]) -> FixedShares:
    try:
        typed = list_of(positive)(text)
    except InputError as error:
        raise UsageError(f"--null: {error}") from error
    shares = typed.in_order_of(names or tuple(map(str, range(1, size + 1))), "--null")
    total = math.fsum(shares)
    if abs(total - 1) > 1e-6:
        raise UsageError(
            f"--null: fixed shares must add up to 1, but these add up to {number(total, 7)}. "
            "Fractions such as 1/3 are allowed."
        )
    return FixedShares(tuple(share / total for share in shares))


def _null(text: str, sources: Sources, size: int, names: tuple[str, ...]) -> Null:
    if text.lower() == "equal":
        return FixedShares((1 / size,) * size)
    if _LIST.fullmatch(text):
        return _fixed_shares(text, size, names)
    return dirichlet_prior(text, sources, size, names, "--null")


def _claim(shares: Null, size: int) -> str:
    """What a hypothesis says, to follow `if`."""
    if isinstance(shares, FixedShares):
        if len(set(shares.shares)) == 1:
            return "the shares are equal"
        return f"the shares are {listed(map(number, shares.shares), most=8)}"
    if isinstance(shares, Dirichlet) and (shares.alphas == 1).all():
        return "the shares could be anything"
    if size <= _MOST_ROTATIONS and str(shares) == str(dominance_prior(size)):
        return "one category dominates"
    return f"the shares come from {short_name(shares)}"


def _notes(counts: tuple[int, ...], prior: Shares, null: Null, is_default: bool) -> list[str]:
    if str(prior) == str(null):
        return ["The prior and the null are the same, so no data can tell them apart."]
    if not (is_default and isinstance(null, FixedShares)):
        return []
    uniform = Dirichlet([1.0] * len(counts))
    log_bf = counts_log_evidence(counts, uniform) - counts_log_evidence(counts, null)
    return [
        "The default alternative says that one category dominates. To ask whether the shares "
        f"differ from the null's in any way, use --prior uniform: bf10 is {from_log(log_bf, 3)}."
    ]


def _hypotheses(options: BayesFactorCounts, sources: Sources, size: int) -> tuple[Shares, Null]:
    names = tuple(BASES) if options.counts is None else options.counts.names or ()
    null = _null(options.null, sources, size, names)
    if options.prior is not None:
        return dirichlet_prior(options.prior, sources, size, names), null
    if size > _MOST_ROTATIONS:
        raise UsageError(f"The default prior is for up to {_MOST_ROTATIONS} counts. Give --prior.")
    return dominance_prior(size), null


def _counts_report(typed: NamedList[int], options: BayesFactorCounts, sources: Sources) -> Report:
    counts = typed.values
    if len(counts) < 2:
        raise InputError("--counts needs at least two categories, like 18,1,0,1.")
    prior, null = _hypotheses(options, sources, len(counts))
    log_null, log_prior = (float(counts_log_evidence(counts, s)) for s in (null, prior))
    alphas = [part.alphas.max() for part in components(prior) if isinstance(part, Dirichlet)]
    has_default = len(counts) <= _MOST_ROTATIONS
    comparison = HypothesisPair(
        title="Bayes factor for counts",
        data={
            "counts": dict(zip(typed.names, counts, strict=True)) if typed.names else counts,
            "null": in_full(null),
        },
        null=_claim(null, len(counts)),
        alternative=_claim(prior, len(counts)),
        prior=prior,
        log_bf=lambda other: float(counts_log_evidence(counts, other)) - log_null,
        references={"default": dominance_prior(len(counts))} if has_default else {},
        vague=has_default and max(alphas) < 0.5,
        steps=lambda: [
            f"Likelihood: the counts {listed(counts)} are a multinomial sample of {sum(counts)}. "
            "Some books leave out the multinomial coefficient, which changes both evidences but "
            "not their ratio.",
            f"Null: with {shares_in_words(null)}, their probability is {from_log(log_null)}.",
            f"Prior: averaged over {shares_in_words(prior)}, it is {from_log(log_prior)}.",
        ],
        values={
            "evidence_null": exponentials(log_null)[0],
            "evidence_alternative": exponentials(log_prior)[0],
        },
        notes=_notes(counts, prior, null, options.prior is None),
    )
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
