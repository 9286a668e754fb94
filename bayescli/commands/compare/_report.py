"""The report that the three comparisons have in common."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.other_priors import other_priors, tail_conclusion, under_priors
from bayescli.commands.common.prior_notes import prior_notes
from bayescli.commands.common.summaries import asked_about, interval_name, tail_sentences
from bayescli.commands.compare._study import Study
from bayescli.core.arrays import floats
from bayescli.core.comparison import leads_by_prior
from bayescli.core.distributions import Distribution
from bayescli.figures import Figure, Forest
from bayescli.phrases import between, listed, number, percent, quoted, signed
from bayescli.report import Doubt, Report, Rows, bounds_of

_MOST_CURVES = 8
_MOST_TOLD = 6
_MOST_ANSWERED = 3
_DECISIVE = 0.95
_UNDECIDED = 0.8
_LEFT_TO_MACHINES = ("p_greater", "lift_lower", "lift_upper")
_LABELS = {
    "p_best": "its chance of being best",
    "expected_loss": "what choosing it gives up, on average",
    "baseline": "differences are each arm minus this one",
    "min_n": "size of the smallest arm",
}


def _notes(study: Study) -> list[str]:
    notes = []
    means = floats([posterior.mean for posterior in study.posteriors])
    if np.isnan(means).any():
        short = listed(quoted(study.names[arm]) for arm in np.flatnonzero(np.isnan(means)))
        notes.append(
            f"With only two values, the posterior of {short} has no mean, so no expected loss is "
            "finite. The probabilities and intervals hold. Add a third value."
        )
    sign = -1 if study.options.lower_is_better else 1
    observed = sign * floats(study.observed)
    if not study.data.steps and leads_by_prior(observed, sign * means, study.ranking):
        notes.append(
            f"Arm {quoted(study.headline()['best'])} leads only through the prior: its own data "
            "do not put it ahead. Collect more data, or give a --prior that suits this problem."
        )
    return notes + _prior_notes(study)


def _prior_notes(study: Study) -> list[str]:
    """The first note on a prior of the user's own."""
    prior = study.prior.marginal() if hasattr(study.prior, "marginal") else study.prior
    if "prior" in study.options.given and isinstance(prior, Distribution):
        for arm, name in enumerate(study.names):
            for note in prior_notes(prior, study.posteriors[arm], study.likelihood(arm)):
                return [f"Arm {quoted(name)}: {note}"]
    return []


def _prior_doubts(study: Study) -> list[Doubt]:
    """Whether the lead is decisive under the default prior, but not under one at the usual rate."""
    options, best = study.options, study.ranking.best
    if (
        "prior" in options.given
        or not study.pooled_prior
        or study.ranking.p_best[best] <= _DECISIVE
    ):
        return []
    chance = replace(study, prior=study.pooled_prior).ranking.p_best[best]
    if chance > _UNDECIDED:
        return []
    message = (
        f"An arm has so few events that the default prior decides the lead of "
        f"{quoted(study.names[best])}. Under a prior near the {study.quantity} of all arms, it is "
        f"best with probability {chance_in_words(chance)}."
    )
    return [Doubt("prior", message, {"prior": str(study.pooled_prior)})]


def _for_people(row: dict[str, Any], digits: int) -> dict[str, Any]:
    """The lift with its interval in one column, so that it fits; `p_better` says enough."""
    lift, lower, upper = (row[f"lift{end}"] for end in ("", "_lower", "_upper"))
    shown = {key: cell for key, cell in row.items() if key not in _LEFT_TO_MACHINES}
    if np.isfinite([lift, lower, upper]).all():
        lift, lower, upper = (
            signed(100 * x, max(digits - 1, 1), "%") for x in (lift, lower, upper)
        )
        shown["lift"] = f"{lift} ({lower} to {upper})"
    return shown


def _leader(study: Study) -> str:
    best, p_best, loss = study.headline().values()
    side = "lowest" if study.options.lower_is_better else "highest"
    chance = chance_in_words(p_best)
    sentence = f"{best} has the {side} {study.quantity} with probability {chance}"
    if np.isnan(loss):
        return f"{sentence}."
    cost = f"about {percent(loss)}" if study.logs else number(loss)
    return f"{sentence}, and choosing it gives up {cost} on average."


def _meaning(study: Study, differences: list[dict[str, Any]]) -> str:
    """The answers to --above, --below and --rope come before the leader."""
    options, baseline = study.options, study.names[study.baseline]
    answers = []
    for row in differences[:_MOST_ANSWERED]:
        lift, gap = f"lift of {row['arm']} over {baseline}", f"difference {row['arm']} - {baseline}"
        answers += tail_sentences(lift if options.relative else gap, row, options)
    if answers and differences[_MOST_ANSWERED:]:
        answers.append("The table has the other arms.")
    return " ".join([*answers, _leader(study)])


def _steps(study: Study, differences: list[dict[str, Any]]) -> list[str]:
    ranking = study.ranking
    side = "above" if study.options.lower_is_better else "below"

    def each(values: Any) -> str:
        pairs = zip(study.names, values, strict=True)
        return listed((f"{value} for {name}" for name, value in pairs), most=_MOST_TOLD)

    gaps = (
        f"{row['arm']} is higher with probability {number(row['p_greater'])}, and differs by "
        f"{between(row['lower'], row['upper'])}"
        for row in differences
    )
    ratios = [
        f"{number(row['odds_ratio'])} for {row['arm']}, "
        f"{between(row['odds_ratio_lower'], row['odds_ratio_upper'])}"
        for row in differences
        if "odds_ratio" in row
    ]
    odds = "Odds ratio: an arm's p / (1 - p) over the baseline's has the median "
    return [
        *study.data.steps,
        f"Likelihood: {study.likelihood_step}",
        f"Prior: {study.prior}, for each arm independently.",
        f"Posterior: prior times likelihood gives {each(study.posteriors)}.",
        f"Chance of being best: an arm's density at x, times the chance that all the others lie "
        f"{side} x, integrated over x. That is {each(map(number, ranking.p_best))}.",
        "Expected loss: the distance from the chosen arm to the best one, which is 0 if it is the "
        f"best, averaged over the posterior. That is {each(map(number, ranking.expected_loss))}.",
        f"Differences from {study.names[study.baseline]}: {listed(gaps, most=_MOST_TOLD)} "
        f"({interval_name(study.options)}). These are probabilities given the data, not "
        "p-values or confidence intervals.",
        *([f"{odds}{listed(ratios, most=_MOST_TOLD)}."] if ratios else []),
        f"Conclusion: {_meaning(study, differences)}",
    ]


def _figures(study: Study, arms: Mapping[str, Any]) -> list[Figure]:
    title = f"Posterior {study.quantity} of each arm"
    if len(study.names) > _MOST_CURVES:
        centres = np.where(np.isnan(arms["mean"]), arms["raw"], arms["mean"])
        return [Forest(title, study.quantity, study.names, centres, arms["lower"], arms["upper"])]
    label = f"log of the {study.quantity}" if study.logs else study.quantity
    return [density_chart(title, label, dict(zip(study.names, study.posteriors, strict=True)))]


def _under(prior: Any, given: Study) -> tuple[dict[str, Any], str]:
    study = replace(given, prior=prior)
    values = study.headline()
    side = "over" if values["p_best"] > _DECISIVE else "under"
    verdicts = [f"{values['best']} leads with p_best {side} {percent(_DECISIVE)}"]
    for arm in study.others:
        asked = study.asked(arm)
        verdicts += [f"{words} for {study.names[arm]}" for words in tail_conclusion(asked)]
        values |= asked if len(study.others) == 1 else {}
    return values, listed(verdicts)


def _bounds(least: float, most: float) -> dict[str, tuple[float, float]]:
    """Of the tables, if the arms lie between these and are never negative."""
    lifts = {f"differences.lift{end}": (-1.0, np.inf) for end in ("", "_lower", "_upper")}
    bounds = bounds_of((least, most), "arms.") | bounds_of((-most, most), "differences.")
    return bounds | lifts if least == 0 else {}


def comparison_report(study: Study) -> Report:
    """Rank the arms, and measure each from the baseline."""
    options, data, arms, differences = study.options, study.data, study.arms(), study.differences()
    switches = {name: True for name in ("lower_is_better", "relative") if getattr(options, name)}
    shown = Rows.of_records([_for_people(row, options.digits) for row in differences])
    values = study.headline() | {"baseline": data.baseline.name, "min_n": min(arms["n"])}
    return Report(
        title=f"Comparison of {study.quantity}s",
        inputs={"arms": study.written, "prior": str(study.prior)} | asked_about(options) | switches,
        values=values | data.values,
        labels=_LABELS | data.labels,
        tables={
            "arms": Rows.of(arms),
            "differences": replace(Rows.of_records(differences), for_people=shown),
        },
        main_table="arms",
        meaning=_meaning(study, differences),
        notes=_notes(study),
        doubts=[*data.doubts, *_prior_doubts(study)],
        unordered=data.baseline.unordered,
        bounds=_bounds(*study.posteriors[0].support),
        steps=lambda: _steps(study, differences),
        figures=lambda: _figures(study, arms),
        robustness=lambda: under_priors(
            other_priors(study.prior, study.references), lambda prior: _under(prior, study)
        ),
    )
