"""What is said about a written model: its summary, its notes and its working."""

from collections.abc import Iterator

import numpy as np

from bayescli.commands.common.sampled import sampler_notes, sampler_step
from bayescli.commands.model._results import headline, is_yes_or_no
from bayescli.core.arrays import Array
from bayescli.core.language.model import Quantity, Truncation
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.parser import Statement
from bayescli.options.model import ModelCommand
from bayescli.phrases import between, counted, from_log, listed, number, percent, quoted

_MOST_NAMED = 6
_NOTABLE_CUT = 0.999


def _chance(statement: Statement, posterior: WrittenPosterior, chance: float) -> str:
    """On a quantity that is 0 or 1."""
    name = statement.left.word
    event = f"{name} = 1" if statement.is_random else f"{name} ({statement.right_text})"
    if name in posterior.exact:
        return f"The probability of {event} is {percent(chance)}."
    if chance in (0, 1):
        return (
            f"{event} holds in {'all' if chance else 'none'} of {counted(posterior.count, 'draw')}."
        )
    about = "" if posterior.method == "quadrature" else "about "  # whose draws are evenly spread
    return f"The probability of {event} is {about}{percent(chance)}."


def meaning(
    bound: BoundModel, posterior: WrittenPosterior, columns: dict[str, Array], options: ModelCommand
) -> str:
    """One sentence on the quantity that is most likely the point of the model."""
    model = posterior.model
    if model.observations and not model.unknowns:
        chance = from_log(posterior.log_evidence or 0.0)
        return f"Nothing is unknown, and the data have the probability or density {chance}."
    if not posterior.names:
        return "Nothing is unknown or observed."
    if not model.unknowns:
        return f"Nothing is unknown: {posterior.names[-1]} is {number(columns['median'][-1])}."
    name = next((each.name for each in headline(model)), posterior.names[0])
    row = posterior.names.index(name)
    mean, median, lower, upper = (columns[key][row] for key in ("mean", "median", "lower", "upper"))
    if name in bound.names.targets and is_yes_or_no(posterior, name):
        return _chance(bound.names.targets[name], posterior, mean)
    level = percent(options.level, 6)
    if lower == upper:
        return f"With at least {level} probability, {name} is {number(median)}."
    return (
        f"With {level} probability, {name} lies {between(lower, upper)}; its median is "
        f"{number(median)}."
    )


def _range(cut: Truncation) -> str:
    return "from 0 to 1" if cut.upper <= 1 else "above 0"


def _model_notes(
    bound: BoundModel, posterior: WrittenPosterior, options: ModelCommand
) -> Iterator[str]:
    model = posterior.model
    for unknown in model.unknowns:
        if (cut := model.truncations.get(unknown.node)) and cut.mass < _NOTABLE_CUT:
            yield (
                f"{unknown.name} is used where it must be {_range(cut)}, so its prior is cut to "
                f"that range, which holds {percent(cut.mass)} of it."
            )
    for seen, statement in bound.observed.items():
        if seen.law.is_fixed and model.unknowns and statement.left.is_column:
            yield (
                f"{quoted(seen.name)} is data, so statement {statement.source.number} is no prior "
                "and bears on no unknown. If it was meant as one, give it another name."
            )
        if options.evidence and statement.left.columns and not statement.left.is_column:
            yield (
                f"The evidence is for {seen.name}. Compare it only with that of models that have "
                "the same left side."
            )


def notes(
    bound: BoundModel, posterior: WrittenPosterior, columns: dict[str, Array], options: ModelCommand
) -> Iterator[str]:
    yield from _model_notes(bound, posterior, options)
    if len(heavy := columns["name"][np.isnan(columns["sd"])]):
        yield (
            f"The tails of {listed(heavy, most=_MOST_NAMED)} are so heavy that a mean or an sd "
            "does not exist, or cannot be told. Quote the median and the interval."
        )
    if posterior.modes > 1:
        mixed = any(law.is_mixture for law in posterior.model.laws) or bool(
            posterior.model.states.levels > 1
        )
        advice = (
            "Parts that can swap their labels do that: report 'low = min(a, b)', or order them by "
            "'gap ~ halfnormal(5); b = a + gap'."
            if mixed
            else "Look at --plot."
        )
        yield (
            f"The posterior has at least {posterior.modes} separate modes, so a mean or a median "
            f"may fall between them. {advice}"
        )
    if posterior.chains:
        yield from sampler_notes(posterior.chains)
    if posterior.outside > 0.01:
        yield (
            f"The normal approximation puts {percent(posterior.outside, 2)} of its mass on values "
            "that are out of range. Leave --laplace out, for the posterior itself."
        )


def _named(quantities: list[Quantity]) -> str:
    return listed(
        f"{each.name} ({counted(len(each.levels), 'level')})" if each.levels else each.name
        for each in quantities
    )


def _factor(statement: Statement, count: int) -> str:
    """`normal(y | mu, sd)`, under a product sign if there are several."""
    right, left = statement.right_text, statement.left_text
    left = left if len(left) <= 30 else "the list"
    if statement.right.operation in ("+", "*", "/"):
        density = f"[{right}]({left})"
    else:
        arguments = right[right.index("(") + 1 : right.rindex(")")].strip()
        given = f" | {arguments}" if arguments else ""
        density = f"{statement.right.operation}({left}{given})"
    return f"prod({density}, {count:,} terms)" if count > 1 else density


def _roles(bound: BoundModel, posterior: WrittenPosterior) -> Iterator[str]:
    model = posterior.model
    observed = [
        f"{quoted(seen.name, 30)} ({counted(seen.count, 'value')})" for seen in model.observations
    ]
    yield f"Observed: {listed(observed) or 'nothing'}."
    if unknowns := model.fitted if observed else list(model.unknowns):
        yield f"Unknown: {_named([*unknowns])}."
    if observed and model.predicted:
        yield f"Predicted, as no data depend on them: {_named([*model.predicted])}."
    if defined := [each.source.text for each in bound.names.targets.values() if not each.is_random]:
        yield f"Defined: {'; '.join(defined)}."
    factors = [_factor(bound.names.targets[each.name], len(each.levels)) for each in unknowns]
    factors += [_factor(statement, seen.count) for seen, statement in bound.observed.items()]
    if factors:
        yield f"Joint density: {' * '.join(factors)}."


def _method(posterior: WrittenPosterior) -> Iterator[str]:
    states = posterior.model.states
    drawn = counted(posterior.count, "draw")
    if states.unknowns:
        each = " in each level" if states.levels > 1 else ""
        yield (
            f"Sum: {listed(unknown.name for unknown in states.unknowns)} can take "
            f"{counted(len(states.table), 'value')}{each}, and the density is added up over them."
        )
    if posterior.method == "simulation":
        yield f"Simulation: {drawn} are made, of each unknown after those that it depends on."
    elif posterior.method == "quadrature":
        yield (
            f"Quadrature: the density is worked out at {counted(posterior.evaluations, 'point')}, "
            "closer where it changes faster, and divided by its total."
        )
    elif posterior.method == "laplace":
        yield (
            "Approximation: a normal is centred on the density's highest point, with the inverse "
            "of its curvature there as the covariance."
        )
    else:
        assert posterior.chains
        yield (
            "Sampling: Hamiltonian Monte Carlo starts from the modes that a search from scattered "
            f"points finds, and its draws lie around {counted(posterior.modes, 'mode')}. It works "
            "on scales with no bounds, and learns the posterior's shape as it warms up."
        )
        yield sampler_step(posterior.chains)
    if posterior.exact and (
        rest := [name for name in posterior.names if name not in posterior.exact]
    ):
        yield f"Summaries: those of {listed(rest, most=_MOST_NAMED)} are from {drawn}."


def steps(bound: BoundModel, posterior: WrittenPosterior, options: ModelCommand) -> list[str]:
    found = [*_roles(bound, posterior), *_method(posterior)]
    if options.evidence and (log_evidence := posterior.log_evidence) is not None:
        ways = {"mcmc": " by bridge sampling", "laplace": " as if it were that normal"}
        how = ways.get(posterior.method, "")
        found.append(
            f"Evidence: the joint density, totalled over the unknowns{how}, is "
            f"{from_log(log_evidence)}. The ratio of two models' evidence for the same data is "
            "their Bayes factor."
        )
    return found
