"""`bayescli bayes-rule`."""

import math
from collections.abc import Sequence

from bayescli.commands.common.beliefs import chance_in_words, named_numbers, with_other_odds
from bayescli.core.bayes_rule import BayesUpdate, normalised, revise
from bayescli.errors import InputError
from bayescli.figures import Bars
from bayescli.inputs.sources import Sources
from bayescli.options.rule import BayesRule
from bayescli.phrases import counted, from_log, listed, percent
from bayescli.report import Cell, Exp, Report, Rows

_TIE = 1e-12


def _names(options: BayesRule) -> tuple[str, ...]:
    """The prior's names, or else those of a likelihood, or else H1, H2..."""
    size = len(options.prior.values)
    if size < 2:
        raise InputError("--prior needs at least two hypotheses, like sick=0.01,well=0.99.")
    named = (typed.names for typed in (options.prior, *options.likelihood) if typed.names)
    return next((names for names in named if len(names) == size), options.prior.names_or("H"))


def _leaders(names: Sequence[str], revision: BayesUpdate) -> list[str]:
    top = max(revision.log_posteriors)
    return [n for n, log in zip(names, revision.log_posteriors, strict=True) if log > top - _TIE]


def _verdict(leaders: Sequence[str]) -> str:
    return f"{listed(leaders)} {'tie as' if leaders[1:] else 'is'} the most probable"


def _steps(
    names: Sequence[str], prior: Sequence[float], observations: int, revision: BayesUpdate
) -> list[str]:
    fits = list(zip(names, prior, revision.log_likelihoods, strict=True))
    products = (f"{name} {from_log(math.log(p) + fit) if p else 0}" for name, p, fit in fits)
    return [
        f"Prior: {named_numbers(names, prior)}.",
        f"Likelihood: the product over {counted(observations, 'independent observation')} is "
        f"{listed(f'{name} {from_log(fit)}' for name, _, fit in fits)}.",
        f"Evidence: prior times likelihood is {listed(products)}. Their sum, "
        f"{from_log(revision.log_evidence)}, is the probability of the data in this order. Books "
        "that count all orders multiply it by a binomial coefficient, which cancels below.",
        f"Posterior: each product over the evidence, {named_numbers(names, revision.posteriors)}.",
        f"Conclusion: {_verdict(_leaders(names, revision))}.",
    ]


def run(options: BayesRule, sources: Sources) -> Report:
    names = _names(options)
    prior = normalised(options.prior.values, "--prior")
    likelihoods = [typed.in_order_of(names, "--likelihood") for typed in options.likelihood]
    revision = revise(prior, likelihoods, options.repeat)
    leaders, posteriors = _leaders(names, revision), revision.posteriors
    best = names.index(leaders[0])
    pairs = zip(posteriors, revision.log_posteriors, strict=True)
    hypotheses: dict[str, Sequence[Cell]] = {
        "hypothesis": names,
        "prior": prior,
        "likelihood": [Exp(log) for log in revision.log_likelihoods],
        "posterior": [p if p > 1e-300 else Exp(log) for p, log in pairs],
    }
    if options.repeat == len(likelihoods) == 1:
        hypotheses["likelihood"] = likelihoods[0]  # as typed, to the last digit

    def under(other: list[float]) -> tuple[dict[str, Cell], str]:
        again = revise(other, likelihoods, options.repeat)
        shown = {f"p_{name}": p for name, p in zip(names, again.posteriors, strict=True)}
        return dict(shown), _verdict(_leaders(names, again))

    alone = sum(log > -math.inf for log in revision.log_posteriors) == 1
    reached = "100%" if alone else chance_in_words(posteriors[best])
    densities = (
        "A likelihood is above 1, so all are taken as densities. For a percentage, write 90%."
    )
    return Report(
        title="Bayes' rule",
        inputs={
            "prior": dict(zip(names, prior, strict=True)),
            "likelihood": likelihoods,
            "repeat": options.repeat,
        },
        values={
            "best": leaders[0],
            "evidence": Exp(revision.log_evidence),
            "log_evidence": revision.log_evidence,
        },
        labels={"best": "the most probable hypothesis", "evidence": "probability of the data"},
        tables={"hypotheses": Rows.of(hypotheses)},
        main_table="hypotheses",
        meaning=f"After the data, {_verdict(leaders)}: the probability of {leaders[0]} goes from "
        f"{percent(prior[best])} to {reached}.",
        notes=[densities] if max(map(max, likelihoods)) > 1 else [],
        steps=lambda: _steps(names, prior, len(likelihoods) * options.repeat, revision),
        figures=lambda: [
            Bars("Before the data", "prior probability", names, prior),
            Bars("After the data", "posterior probability", names, posteriors),
        ],
        robustness=lambda: with_other_odds(prior, under),
    )
