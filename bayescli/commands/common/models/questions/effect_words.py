"""The sentence and the worked steps of an effect."""

import numpy as np

from bayescli.commands.common.models.questions.answers import (
    estimates,
    rope_sentence,
    with_interval,
)
from bayescli.commands.common.models.questions.estimated import Estimated
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.inputs import numbers
from bayescli.phrases import counted, digits_to_separate, listed, number, percent

_MOST_STATED = 3


def _stated(own: Estimated) -> list[int]:
    """The rows of the headline against the reference, or the clearest of many."""
    columns, pairs = own.headline, own.pairs or [(0, 0)]
    places = np.flatnonzero([earlier == 0 for _ in own.effect.strata for earlier, _ in pairs])
    with np.errstate(all="ignore"):
        clarity = abs(columns["median"] / (columns["upper"] - columns["lower"]))[places]
    return sorted(places[np.argsort(-clarity, kind="stable")[:_MOST_STATED]].tolist())


def _clause(own: Estimated, place: int) -> str:
    columns, setting, options = own.headline, own.effect.setting, own.options
    stratum, pair = divmod(place, len(own.pairs) or 1)
    values = np.array([estimates(columns)[place], columns["lower"][place], columns["upper"][place]])
    where = f" at {own.effect.strata[stratum]}" if own.effect.within else ""
    if not own.effect.is_slope and not own.pairs:
        return with_interval(values, options, where.strip())
    if not own.effect.is_slope:
        name = setting.names[own.pairs[pair][1]]
        where = f" with {f'{setting.column} = {name}' if numbers.is_number(name) else name}{where}"
    digits = digits_to_separate(*values[1:])
    size, lower, upper = (number(abs(value), digits) for value in values)
    ends = f"{lower} to {upper}" if values[1] >= 0 else f"{upper} to {lower}"
    if values[1] < 0 < values[2]:
        ends = f"{lower} lower to {upper} higher"
    way = "lower" if values[0] < 0 else "higher"
    return f"{size} {way}{where} ({percent(options.level, 6)} interval {ends})"


def _adjustment(own: Estimated) -> str:
    frame, effect = own.fitted.frame, own.effect
    named = {effect.setting.column, effect.within and effect.within.column}
    columns = dict.fromkeys([*frame.number_columns, *frame.label_columns])
    others = [column for column in columns if column not in named]
    return f", adjusted for {listed(others, most=5)}" if others else ""


def _population(own: Estimated) -> str:
    factors = own.fitted.frame.all_factors
    if integrated := [factor.name for factor in factors if own.effect.integrates(factor)]:
        return f", over the population of {listed(dict.fromkeys(integrated))}"
    levels = (f"{counted(len(factor.levels), 'level')} of {factor.name}" for factor in factors)
    return f", over these {listed(levels)}" if own.effect.these_groups else ""


def sentence(own: Estimated) -> str:
    """The main effect in the data's words, and the answer to --rope."""
    setting, places, columns = own.effect.setting, _stated(own), own.headline
    subject = own.scale.stated
    if own.effect.is_slope:
        opening = f"For each unit more of {setting.column}, the {subject} is on average"
    elif own.pairs:
        opening = f"Against {setting.column} = {setting.names[0]}, the {subject} is"
    else:
        opening = f"With {setting.column} = {setting.names[0]}, the {subject} is"
    clauses = listed(_clause(own, place) for place in places)
    sentences = [f"{opening} {clauses}{_adjustment(own)}{_population(own)}."]
    if len(places) < len(own.effect.strata) * max(own.shape[1] - 1, 1):
        sentences.append("Those are the clearest; the table has the rest.")
    if np.isnan(columns["mean"][places]).any():
        sentences.append("The median stands in for a mean that the tails do not allow.")
    if (rope := own.options.rope) is not None:
        sentences.append(rope_sentence([*columns["term"][places]], columns["p_rope"][places], rope))
    return " ".join(sentences)


def steps(own: Estimated) -> list[str]:
    """What is averaged, by which method, and one contrast worked out."""
    frame, effect, scale = own.fitted.frame, own.effect, own.scale
    column, rows = effect.setting.column, counted(own.fitted.n, "row")
    subject = scale.subject
    what = f"set {column} to each of {listed(effect.setting.names, most=6)} in all {rows}, and "
    what += f"average the {subject}"
    if effect.is_slope:
        what = (
            f"in each of the {rows}, take the derivative in {column} of the {subject}, and average"
        )
    kept = ["its other columns"]
    integrated = [factor.name for factor in frame.all_factors if effect.integrates(factor)]
    kept += ["its own group effects"] if len(integrated) < len(frame.all_factors) else []
    kept += ["its offset"] if frame.offsets else []
    parts = [f"Effect: {what}. A row keeps {listed(kept)}.", scale.step]
    if integrated:
        names = listed(dict.fromkeys(integrated))
        parts.append(f"The effects of {names} are integrated out, as for new levels.")
    if effect.within is not None:
        parts.append(f"This is repeated with every row at {listed(effect.strata, most=6)}.")
    if scale.expectation is None and isinstance(own.posterior, ExactPosterior):
        parts.append("The average is linear in the coefficients, so its posterior is exact.")
    else:
        parts.append("Doing so for each draw of the posterior gives the interval.")
    found = [" ".join(filter(None, parts))]
    if own.pairs and not np.isnan(own.means["mean"]).any():
        first, second = own.means["mean"].reshape(own.shape)[0, :2, -1]
        found.append(
            f"Contrast: {own.headline['term'][0]} is {number(second)} - {number(first)} = "
            f"{number(second - first)}. Its interval is that of the difference itself, since the "
            "two means share coefficients and so err together."
        )
    return found
