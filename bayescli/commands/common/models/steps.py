"""The worked steps that read the same for every family, and those of a sampled model."""

import re

import numpy as np

from bayescli.commands.common.models.fitted import Coefficients
from bayescli.commands.common.models.summaries import conclusion_step
from bayescli.commands.common.sampled import sampler_step
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.summaries import variance_shares
from bayescli.inputs.formulas import Design, Variable
from bayescli.inputs.formulas.frame import Frame
from bayescli.options.common import Command
from bayescli.phrases import counted, from_log, listed, number, percent

_MOST_PRIORS = 40


def likelihood_step(frame: Frame, outcomes: Outcomes) -> str:
    """The distribution of a row, and what the data hold."""
    design, total, trials = frame.design, outcomes.counts @ outcomes.y, outcomes.repeats.sum()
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
            "event": f" The {counted(outcomes.counts @ outcomes.censored, 'row')} without the "
            "event count by the chance of lasting longer.",
        }.get(str(outcomes.family.takes), "")
    return (
        f"Likelihood: in each of {counted(outcomes.counts.sum(), 'row')}, {subject} is "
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


def predictor_name(model: Model, owner: int, first: str) -> str:
    """What a linear predictor is called."""
    place = model.predictors[owner].place
    return f"linear predictor of {model.family.auxiliaries[place - 1].name}" if place else first


def _term_steps(frame: Frame, model: Model) -> list[str]:
    steps = []
    for owner, (side, predictor) in enumerate(zip(frame.sides, model.predictors, strict=True)):
        target = predictor_name(model, owner, "")
        if owner and not model.family.location_names:
            link = model.family.auxiliaries[predictor.place - 1].link
            steps.append(
                f"Model: {side.parameter} differs from row to row. Its {link and link.name} is the "
                f"sum of each coefficient named {side.parameter}~... times its column."
            )
        target = f"the {target}" if target else "eta"
        steps += [term.explanation(target) for term in predictor.terms]
        steps += [
            f"Offset: {each.written()} is added to {target} as it is." for each in side.offsets
        ]
    return steps


def _prior_step(model: Model) -> str:
    each = []
    for fixed in (predictor.fixed for predictor in model.predictors):
        priors = []
        for place, (name, prior) in enumerate(zip(fixed.names, fixed.priors, strict=True)):
            centred = not np.array_equal(fixed.measures[place], fixed.to_raw[place])
            where = " at the columns' means" if centred and prior is not None else ""
            priors.append(f"{name} is flat" if prior is None else f"{name}{where} ~ {prior}")
        each += [listed(priors, most=_MOST_PRIORS)] if priors else []
    each += [text for block in model.blocks if any(block.names) for text in block.described]
    # A distribution writes itself with all its digits, which the data's own sds fill.
    text = re.sub(r"\d+\.\d{7,}", lambda digits: number(float(digits[0])), "; ".join(each))
    cuts = " The cuts' priors hold at the columns' means." * (
        model.family.absorbs_intercept and model.family.labelled
    )
    return f"Prior, in the data's own units: {text}.{cuts}"


def _method_step(model: Model) -> str:
    effects = counted(
        sum(term.size for term in model.terms), "coefficient and effect", "coefficients and effects"
    )
    others = counted(len(model.start), "other parameter")
    if model.prior_only:
        return f"Posterior: left out. The {effects} and the {others} are drawn from their priors."
    if model.is_normal:
        return (
            f"Posterior: given the {others}, the {effects} are exactly normal. So Metropolis moves "
            "the former with the latter integrated out, and then these are drawn."
        )
    return (
        f"Posterior: a normal approximation gives the {effects} their units, and Hamiltonian steps "
        "move them on the true posterior."
    ) + f" Metropolis moves the {others} in turn." * bool(len(model.start))


def _share_steps(frame: Frame, posterior: SampledPosterior) -> list[str]:
    """The intraclass correlation, where all the variation is in intercepts and normal noise."""
    names, draws = posterior.draws
    columns = dict(zip(names, draws.T, strict=True))
    plain = all(factor.column_names == ["Intercept"] for factor in frame.factors)
    if not (frame.factors and plain and not frame.further and list(names[-1:]) == ["sigma"]):
        return []
    sds = [*(columns[f"sd(Intercept|{f.name})"] for f in frame.factors), columns["sigma"]]
    shares = (
        f"{percent(share)} lies between levels of {factor.name}"
        for factor, share in zip(frame.factors, variance_shares(sds), strict=False)
    )
    return [f"Shares: of the variance that the coefficients leave, {listed(shares)}."]


def sampled_steps(
    frame: Frame, model: Model, posterior: SampledPosterior, columns: Coefficients, options: Command
) -> list[str]:
    """Likelihood, terms, prior, method, check, reading and conclusion."""
    return [
        likelihood_step(frame, model.outcomes),
        *_term_steps(frame, model),
        _prior_step(model),
        _method_step(model),
        sampler_step(posterior.mixed),
        *_share_steps(frame, posterior),
        *(
            [reading_step(frame, columns), conclusion_step(columns, options)]
            if model.fixed.size
            else []
        ),
    ]
