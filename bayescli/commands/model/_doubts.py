"""What is said of a written model whose draws, or whose fit to its rows, cannot be trusted."""

from collections.abc import Iterator

import numpy as np

from bayescli.commands.common.sampled import sampling_doubts
from bayescli.core.language.checks import Misfit, misfit
from bayescli.core.language.model import Observation
from bayescli.core.language.solving import Answer
from bayescli.inputs.language.binding import Bound
from bayescli.inputs.language.parser import Statement
from bayescli.options.model import Model
from bayescli.phrases import number, quoted
from bayescli.report import Doubt


def _is_device(seen: Observation, statement: Statement) -> bool:
    """Whether it only writes a factor of the likelihood, as `1 ~ bernoulli(chance)` does."""
    is_plain = statement.left.operation in ("column", "list")
    is_event = seen.law.parts[0].name in ("bernoulli", "poisson")
    return is_event and not is_plain and bool(np.isin(seen.values, (0, 1)).all())


def _misfit_words(found: Misfit, seen: Observation, statement: Statement) -> str:
    data = (
        quoted(seen.name, 30) if statement.left.columns else f"statement {statement.source.number}"
    )
    family = seen.law.parts[0].name
    if found.outlier is None:
        remedy = ", as negbinomial does" if family == "poisson" else ""
        return (
            f"the values of {data} lie much further from what it expects than its own would. "
            f"Widen a prior that is far from the data, or allow more scatter{remedy}."
        )
    remedy = ", as t does" if family == "normal" else ""
    return (
        f"it would hardly ever give a value of {data} as far out as {number(found.outlier)}. "
        f"Check that value, or allow heavier tails{remedy}."
    )


def doubts(bound: Bound, answer: Answer, options: Model) -> Iterator[Doubt]:
    solution, rng = answer.solution, np.random.default_rng([options.seed, 2])
    if solution.chains:
        yield from sampling_doubts(solution.chains, solution.divergences, solution.trajectories)
    if solution.more_modes:
        yield Doubt(
            "sampling",
            "The posterior has many separate modes, and the search has likely missed some. Tell "
            "them apart by the priors: narrow a range, order a mixture's parts, or fix a sign.",
        )
    for seen, statement in bound.observed.items():
        if not answer.model.unknowns or _is_device(seen, statement):
            continue
        if found := misfit(seen, answer.values, solution.count, rng):
            yield Doubt("shape", f"The model does not fit: {_misfit_words(found, seen, statement)}")
