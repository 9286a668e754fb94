"""`bayescli compare paired`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.other_priors import other_priors, tail_conclusion, under_priors
from bayescli.commands.common.repairs import repair_words
from bayescli.commands.common.summaries import (
    asked_about,
    interval_name,
    summary_labels,
    tail_sentences,
    tail_values,
)
from bayescli.core.comparison.means import JEFFREYS, VARIANCE_PRIORS, mean_posterior
from bayescli.core.comparison.paired import PairedDifference
from bayescli.core.comparison.repairs import Repairs
from bayescli.core.distributions import Beta, Dirichlet, Distribution
from bayescli.core.moments import Moments
from bayescli.errors import NoAnswerError
from bayescli.inputs.baseline import controls_among
from bayescli.inputs.pairs import Pairs, read_pairs
from bayescli.inputs.sources import Sources
from bayescli.options.experiments import ComparePaired
from bayescli.phrases import between, counted, listed, number, percent, quoted
from bayescli.report import Doubt, Report

_CONCENTRATIONS = {"as given": 1.0, "jeffreys": 0.5, "narrower": 2.0}
_DECISIVE = 0.95
_OUTCOME_BOUNDS = dict.fromkeys(("difference", "lower", "upper"), (-1, 1)) | dict.fromkeys(
    ("first_mean", "second_mean"), (0, 1)
)
_DOMINANT_SHARE, _ENOUGH_TO_TELL = 0.8, 20


@dataclass(frozen=True)
class _Model:
    """The priors by name, with that in use `as given`, and how one of them gives a posterior."""

    priors: Mapping[str, Any]
    posterior: Callable[[Any], Distribution]
    steps: list[str]


def _outcomes(pairs: Pairs, inflation: float) -> _Model:
    (first, second), higher, lower = pairs.columns, pairs.higher, pairs.lower
    ties = pairs.differences.n - higher - lower
    cells = [count / inflation for count in (higher, lower, ties)]
    won, lost, n = (
        number(count, 10 if inflation == 1 else 4) for count in (*cells[:2], sum(cells))
    )
    return _Model(
        {name: Dirichlet([each] * 4) for name, each in _CONCENTRATIONS.items()},
        lambda prior: PairedDifference(cells[0], cells[1], cells[2], prior.alphas[0]),
        [
            f"Likelihood: each item falls in one of four cells. Only {second} is positive on "
            f"{higher:,}, only {first} on {lower:,}, and they agree on {ties:,}.",
            "Prior: uniform on the shares of the four cells, which adds 1 to each count.",
            f"Posterior: the difference has the mean ({won} - {lost}) / "
            f"({n} + 4). Its sign depends only on the items where the two "
            f"differ: {second}'s share of those is {Beta(cells[0] + 1, cells[1] + 1)}.",
        ],
    )


def _numbers(pairs: Pairs, effective: Moments) -> _Model:
    sample, (first, second) = pairs.differences, pairs.columns
    if pairs.alike:
        raise NoAnswerError(
            f"{quoted(second)} minus {quoted(first)} is {number(sample.mean)} on every item, so "
            "the spread of the difference cannot be learnt. Give more items, or finer values."
        )
    standard_error = effective.sd / np.sqrt(effective.n)
    return _Model(
        other_priors(JEFFREYS, VARIANCE_PRIORS),
        lambda prior: mean_posterior(effective, prior),
        [
            f"Likelihood: the differences, {second} minus {first}, are normal. The {sample.n:,} "
            f"of them have the mean {number(sample.mean)} and the sd {number(sample.sd)}.",
            "Prior: flat on their mean, and proportional to 1/variance.",
            f"Posterior: Student's t with {counted(effective.n - 1, 'degree')} of freedom, centred "
            f"on that mean, whose standard error {number(standard_error)} is the scale.",
        ],
    )


def _answer(
    posterior: Distribution, pairs: Pairs, options: ComparePaired
) -> tuple[dict[str, Any], str]:
    """The chances that were asked for, and the conclusion that they lead to."""
    p = posterior.tail(0, upper=not options.lower_is_better)
    values = {"p_better": p, **tail_values(posterior, options)}
    leader = f"{pairs.columns[int(p > 0.5)]} is" if max(p, 1 - p) > _DECISIVE else "neither is"
    return values, listed([f"{leader} better with probability over 95%", *tail_conclusion(values)])


def _dominance(pairs: Pairs) -> list[Doubt]:
    share, place = pairs.largest_share()
    if pairs.two_valued or pairs.differences.n < _ENOUGH_TO_TELL or share <= _DOMINANT_SHARE:
        return []
    message = (
        f"One item ({place}) makes up {percent(share, 2)} of the variance of the differences, "
        "which are then far from normal. Check it. If the items differ in scale, as timings do, "
        "compare their logarithms."
    )
    return [Doubt("few", message)]


def _order_notes(first: str, second: str) -> list[str]:
    if controls_among([first, second]) != [second]:
        return []
    return [
        f"The difference is {second} minus {first}, in the order of --columns. To measure from "
        f"{second}, put it first."
    ]


def run(options: ComparePaired, sources: Sources) -> Report:
    if options.unit is not None:
        options.forbid("time", when="with --unit")
    pairs = read_pairs(sources, options, options.columns, options.positive, options.unit)
    [sample], repairs = (
        ([pairs.differences], Repairs()) if pairs.alike else pairs.gaps.repaired([""], "")
    )
    repaired, how_repaired = repair_words(repairs)
    if pairs.two_valued:
        model = _outcomes(pairs, repairs.drift.inflation if repairs.drift else 1)
    else:
        model = _numbers(pairs, sample)
    prior, (first, second) = model.priors["as given"], pairs.columns
    posterior = model.posterior(prior)
    lower, upper = map(float, posterior.interval(options.level, options.interval))
    difference = float(posterior.mean) if pairs.two_valued else pairs.differences.mean
    chances, _ = _answer(posterior, pairs, options)
    wins, losses = (pairs.higher, pairs.lower)[:: -1 if options.lower_is_better else 1]
    values: dict[str, Any] = {"n": pairs.differences.n, "difference": difference}
    values |= {"lower": lower, "upper": upper, **chances, "wins": wins, "losses": losses}
    values |= dict(zip(("first_mean", "second_mean"), pairs.means, strict=True))
    meaning = (
        f"{second} is better than {first} with probability {chance_in_words(chances['p_better'])}, "
        f"and differs from it by {number(difference)}, {between(lower, upper)}."
    )
    meaning = " ".join(
        [*tail_sentences(f"difference {second} - {first}", chances, options), meaning]
    )
    inputs: dict[str, Any] = {"columns": [first, second], "prior": str(prior)}
    inputs |= {"positive": pairs.positives} if pairs.positives else {}
    inputs |= {"lower_is_better": True} if options.lower_is_better else {}
    inputs |= {"unit": options.unit} if options.unit else {}
    return Report(
        title="Paired comparison",
        inputs=inputs | asked_about(options),
        values=values,
        labels=summary_labels(options)
        | {
            "n": f"values of {options.unit}" if options.unit else "items with both results",
            "difference": f"{second} minus {first}",
            "wins": f"items where {second} is better",
            "losses": f"items where {first} is better",
            "p_better": f"chance that {second} is better on average",
        },
        meaning=meaning,
        doubts=[*repaired, *_dominance(pairs)],
        notes=_order_notes(first, second),
        bounds=_OUTCOME_BOUNDS if pairs.two_valued else {},
        steps=lambda: [
            *how_repaired,
            *model.steps,
            f"Interval: the {interval_name(options)} lies {between(lower, upper)}.",
            f"Conclusion: {meaning}",
        ],
        figures=lambda: [
            density_chart(
                "Posterior of the difference",
                f"{second} minus {first}",
                {"posterior": posterior},
                shaded=[(lower, upper)],
                shaded_label=interval_name(options),
            )
        ],
        robustness=lambda: under_priors(
            model.priors, lambda prior: _answer(model.posterior(prior), pairs, options)
        ),
    )
