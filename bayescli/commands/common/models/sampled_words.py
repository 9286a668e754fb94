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
from bayescli.core.models.posterior import SampledPosterior
from bayescli.inputs.formulas.frame import Frame
from bayescli.options.common import Command
from bayescli.phrases import counted, listed, number, percent


def _target(model: Model, owner: int, first: str) -> str:
    """What a linear predictor is called."""
    place = model.predictors[owner].place
    return f"linear predictor of {model.family.auxiliaries[place - 1].name}" if place else first


def remark(model: Model, parameters: Mapping[str, Array]) -> str:
    """What the other terms add to the sentence on the coefficients."""
    if model.prior_only:
        return "That is the prior alone: the response was used only for its units."
    medians = {
        n: number(m, 3) for n, m in zip(parameters["name"], parameters["median"], strict=True)
    }
    clauses = [
        term.summary(medians, _target(model, owner, model.family.scale))
        for owner, predictor in enumerate(model.predictors)
        for term in predictor.terms
    ]
    return f"By the posterior medians, {'; '.join(clauses)}." if clauses else ""


def _term_steps(frame: Frame, model: Model) -> list[str]:
    steps = []
    for owner, (side, predictor) in enumerate(zip(frame.sides, model.predictors, strict=True)):
        target = _target(model, owner, "")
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
        each += [listed(priors, most=8)] if priors else []
    each += [text for block in model.blocks if any(block.names) for text in block.described]
    # A distribution writes itself with all its digits, which the data's own sds fill.
    text = re.sub(r"\d+\.\d{7,}", lambda digits: number(float(digits[0])), "; ".join(each))
    cuts = " The cuts' priors hold at the columns' means." * model.family.absorbs_intercept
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
        f"move them on the true posterior. Metropolis moves the {others} in turn."
    )


def _share_steps(frame: Frame, posterior: SampledPosterior) -> list[str]:
    """The intraclass correlation, where all the variation is in intercepts and normal noise."""
    names, draws = posterior.draws
    columns = dict(zip(names, draws.T, strict=True))
    plain = all(factor.column_names == ["Intercept"] for factor in frame.factors)
    if not (frame.factors and plain and not frame.further and list(names[-1:]) == ["sigma"]):
        return []
    variances = {f.name: columns[f"sd(Intercept|{f.name})"] ** 2 for f in frame.factors}
    total = sum(variances.values()) + draws[:, -1] ** 2
    shares = (
        f"{percent(np.median(own / total))} lies between levels of {name}"
        for name, own in variances.items()
    )
    return [f"Shares: of the variance that the coefficients leave, {listed(shares)}."]


def steps(
    frame: Frame, model: Model, posterior: SampledPosterior, columns: Coefficients, options: Command
) -> list[str]:
    """Likelihood, terms, prior, method, check, reading and conclusion."""
    ending = f"Conclusion: each coefficient has its {interval_name(options)}, and "
    return [
        likelihood_step(frame, model.outcomes),
        *_term_steps(frame, model),
        _prior_step(model),
        _method_step(model),
        sampler_step(posterior.mixed),
        *_share_steps(frame, posterior),
        *(
            [reading_step(frame, columns), f"{ending}{conclusion(columns)}."]
            if model.fixed.size
            else []
        ),
    ]
