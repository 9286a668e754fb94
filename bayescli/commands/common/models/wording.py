"""Worked steps that read the same for every family."""

import numpy as np

from bayescli.commands.common.models.fitted import Coefficients
from bayescli.core.models.families.base import Family
from bayescli.inputs.formulas.frame import Frame
from bayescli.phrases import counted, from_log, number


def likelihood_step(frame: Frame, outcomes: Family) -> str:
    """The distribution of a row, and what the data hold."""
    design, total = frame.design, outcomes.y.sum()
    subject = design.response_name
    if outcomes.kind == "class":
        subject = "each trial" if frame.size else f"{subject} = {design.positive}"
    rest = {
        "class": f" The data have {int(total):,} in {counted(outcomes.sizes.sum(), 'trial')}.",
        "count": f" The data have {counted(total, 'event')}.",
    }.get(outcomes.kind, "")
    if frame.size is not None:
        rest += {
            "exposure": f" Each row's mean is multiplied by its {frame.size}.",
            "se": f" Each row's sd is known to be its {frame.size}.",
            "event": f" The {counted(outcomes.censored.sum(), 'row')} without the event count by "
            "the chance of lasting longer.",
        }.get(str(outcomes.takes), "")
    return (
        f"Likelihood: in each of {counted(len(outcomes.y), 'row')}, {subject} is "
        f"{outcomes.likelihood}, where eta is the sum of each coefficient times its column.{rest}"
    )


def reading_step(frame: Frame, columns: Coefficients) -> str:
    """What the clearest coefficient means."""
    family, first = frame.family, int(columns["term"][0] == "Intercept")
    if first == len(columns["term"]):
        value = family.response(columns["mean"])[0]
        kind = "probability" if family.kind == "class" else family.multiplied or "mean"
        return f"Reading: the intercept stands for a {kind} of {number(value)}."
    place = first + int(np.argmax(abs(columns["mean"] / columns["sd"])[first:]))
    term, mean = columns["term"][place], columns["mean"][place]
    effect = f"adds {number(mean)} to the {family.scale}"
    if family.multiplied:
        effect = f"multiplies the {family.multiplied} by exp({number(mean)}) = {from_log(mean)}"
    held = "the other columns and the group" if frame.factors else "the other columns"
    return f"Reading: one more unit of {term}, with {held} held still, {effect}."
