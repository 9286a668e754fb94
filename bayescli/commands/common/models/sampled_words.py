"""The sentence and the worked steps of a sampled model."""

import re
from collections.abc import Mapping

import numpy as np

from bayescli.commands.common.models.coefficients import conclusion
from bayescli.commands.common.models.fitted import Coefficients
from bayescli.commands.common.models.wording import likelihood_step, reading_step
from bayescli.commands.common.sampled import sampler_step
from bayescli.commands.common.summaries import interval_name
from bayescli.core.arrays import Array
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import DrawnPosterior
from bayescli.inputs.formulas.frame import Frame
from bayescli.options.common import Command
from bayescli.phrases import counted, listed, number, percent


def remark(frame: Frame, model: Model, parameters: Mapping[str, Array], options: Command) -> str:
    """What the groups and curves add to the sentence on the coefficients."""
    if model.prior_only:
        return "That is the prior alone: the response was used only for its units."
    medians = dict(zip(parameters["name"], parameters["median"], strict=True))
    clauses = [
        f"across the {counted(len(factor.levels), 'level')} of {factor.name}, "
        + listed(
            f"{'the intercept' if column == 'Intercept' else column} has an sd of "
            f"{number(medians[f'sd({column}|{factor.name})'], 3)}"
            for column in factor.column_names
        )
        for factor in frame.factors
    ]
    clauses += [
        f"{name} moves the {frame.family.scale} with an sd of {number(medians[f'sd({name})'], 3)}, "
        f"over stretches of about {number(medians[f'length({name})'], 3)}"
        for name in frame.curve_names
    ]
    return f"By the posterior medians, {'; '.join(clauses)}." if clauses else ""


def _term_steps(frame: Frame) -> list[str]:
    steps = [
        f"Groups: each of the {counted(len(factor.levels), 'level')} of {factor.name} adds its own "
        f"{listed(factor.column_names)} to eta. These are normal about zero with a spread that is "
        "learnt from all the levels, so one with few rows is drawn towards the rest."
        for factor in frame.factors
    ]
    steps += [
        f"Curve: {name} adds to eta a smooth function. Its values have the sd sd({name}), and at a "
        f"distance d the correlation exp(-d^2 / (2 length({name})^2))."
        for name in frame.curve_names
    ]
    return steps + [f"Offset: {each.written()} is added to eta as it is." for each in frame.offsets]


def _prior_step(frame: Frame, model: Model) -> str:
    fixed, each = model.fixed, []
    for place, (name, prior) in enumerate(zip(fixed.names, fixed.priors, strict=True)):
        centred = not np.array_equal(fixed.measures[place], fixed.to_raw[place])
        where = " at the columns' means" if centred and prior is not None else ""
        each.append(f"{name} is flat" if prior is None else f"{name}{where} ~ {prior}")
    each = [listed(each, most=8)] if each else []
    each += [text for block in model.blocks if any(block.names) for text in block.described]
    # A distribution writes itself with all its digits, which the data's own sds fill.
    text = re.sub(r"\d+\.\d{7,}", lambda digits: number(float(digits[0])), "; ".join(each))
    cuts = " The cuts' priors hold at the columns' means." if frame.ranks else ""
    return f"Prior, in the data's own units: {text}.{cuts}"


def _method_step(model: Model) -> str:
    effects = counted(
        sum(term.size for term in model.terms), "coefficient and effect", "coefficients and effects"
    )
    others = counted(len(model.start), "other parameter")
    if model.prior_only:
        return f"Posterior: left out. The {effects} and the {others} are drawn from their priors."
    if model.outcomes.as_normal():
        return (
            f"Posterior: given the {others}, the {effects} are exactly normal. So Metropolis moves "
            "the former with the latter integrated out, and then these are drawn."
        )
    return (
        f"Posterior: a normal approximation gives the {effects} their units, and Hamiltonian steps "
        f"move them on the true posterior. Metropolis moves the {others} in turn."
    )


def _share_steps(frame: Frame, posterior: DrawnPosterior) -> list[str]:
    """The intraclass correlation, where all the variation is in intercepts and normal noise."""
    names, draws = posterior.draws
    columns = dict(zip(names, draws.T, strict=True))
    plain = all(factor.column_names == ["Intercept"] for factor in frame.factors)
    if not (frame.factors and plain and list(names[-1:]) == ["sigma"]):
        return []
    variances = {f.name: columns[f"sd(Intercept|{f.name})"] ** 2 for f in frame.factors}
    total = sum(variances.values()) + draws[:, -1] ** 2
    shares = (
        f"{percent(np.median(own / total))} lies between levels of {name}"
        for name, own in variances.items()
    )
    return [f"Shares: of the variance that the coefficients leave, {listed(shares)}."]


def steps(
    frame: Frame, model: Model, posterior: DrawnPosterior, columns: Coefficients, options: Command
) -> list[str]:
    """Likelihood, terms, prior, method, check, reading and conclusion."""
    ending = f"Conclusion: each coefficient has its {interval_name(options)}, and "
    return [
        likelihood_step(frame, model.outcomes),
        *_term_steps(frame),
        _prior_step(frame, model),
        _method_step(model),
        sampler_step(posterior.mixed),
        *_share_steps(frame, posterior),
        *(
            [reading_step(frame, columns), f"{ending}{conclusion(columns)}."]
            if posterior.names
            else []
        ),
    ]
