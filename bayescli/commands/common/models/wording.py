"""Worked steps that read the same for every family."""

import numpy as np

from bayescli.commands.common.models.fitted import Coefficients
from bayescli.core.models.families.base import Outcomes
from bayescli.inputs.formulas import Design, Variable
from bayescli.inputs.formulas.frame import Frame
from bayescli.phrases import counted, from_log, listed, number


def likelihood_step(frame: Frame, outcomes: Outcomes) -> str:
    """The distribution of a row, and what the data hold."""
    design, total, trials = frame.design, outcomes.y.sum(), outcomes.sizes.sum()
    subject = design.response_name
    if outcomes.family.takes == "trials":
        subject = "each trial" if frame.size else f"{subject} = {design.positive}"
    rest = {
        "trials": f" The data have {int(total):,} in {counted(trials, 'trial')}.",
        "exposure": f" The data have {counted(total, 'event')}.",
    }.get(str(outcomes.family.takes), "")
    if frame.size is not None:
        rest += {
            "exposure": f" Each row's mean is multiplied by its {frame.size}.",
            "se": f" Each row's sd is known to be its {frame.size}.",
            "event": f" The {counted(outcomes.censored.sum(), 'row')} without the event count by "
            "the chance of lasting longer.",
        }.get(str(outcomes.family.takes), "")
    return (
        f"Likelihood: in each of {counted(len(outcomes.y), 'row')}, {subject} is "
        f"{outcomes.family.likelihood}, where eta is the sum of each coefficient times its "
        f"column.{rest}"
    )


def reading_step(frame: Frame, columns: Coefficients) -> str:
    """What the clearest coefficient means."""
    family, width = frame.family, len(frame.design.column_names)
    columns = {key: values[:width] for key, values in columns.items()}
    first = int(frame.design.has_intercept and not family.absorbs_intercept)
    if first == len(columns["term"]):
        value = family.link.inverse(columns["mean"])[0]
        kind = "probability" if family.takes == "trials" else family.multiplied or "mean"
        return f"Reading: the intercept stands for a {kind} of {number(value)}."
    place = first + int(np.argmax(abs(columns["mean"] / columns["sd"])[first:]))
    term, mean = columns["term"][place], columns["mean"][place]
    effect = f"adds {number(mean)} to the {family.scale}"
    if family.multiplied:
        effect = f"multiplies the {family.multiplied} by exp({number(mean)}) = {from_log(mean)}"
    held = "the other columns and the group" if frame.factors else "the other columns"
    return f"Reading: one more unit of {term}, with {held} held still, {effect}."


def _origin(design: Design, variable: Variable) -> str:
    """Where all of a variable's columns are zero."""
    name = variable.expression.written()
    if variable.kind == "factor":
        return f"{name} = {design.levels[name][0]}"
    return f"{name} = {number(design.knots[variable][0]) if variable.kind == 'bs' else 0}"


def interaction_steps(design: Design) -> list[str]:
    """Where the coefficients of a term hold, if it is part of an interaction."""
    clauses = []
    for term in design.model.terms:
        larger = (other for other in design.model.terms if set(term) < set(other))
        if partners := [v for other in larger for v in other if v not in term]:
            origins = dict.fromkeys(_origin(design, variable) for variable in partners)
            clauses.append(f"{':'.join(v.name for v in term)} only at {listed(origins)}")
    step = (
        "Interaction: a coefficient is not an average effect. It gives the effect of "
        f"{'; of '.join(clauses[:8])}. --effect COL averages over the rows, and --within gives it "
        "at each level."
    )
    return [step] if clauses else []
