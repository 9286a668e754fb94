"""The tables of a written model: its parameters, its draws, and both under other priors."""

from collections.abc import Callable, Iterator

import numpy as np

from bayescli.commands.common.other_priors import WIDTH_FACTOR, WIDTHS, estimate_conclusion
from bayescli.commands.common.sampled import table_of_draws
from bayescli.commands.common.summaries import parameter_columns
from bayescli.core.arrays import Array
from bayescli.core.language.graph import ancestry, inputs_of
from bayescli.core.language.model import Quantity, WrittenModel
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.errors import InputError, NoAnswerError, UsageError
from bayescli.options.model import ModelCommand
from bayescli.report import PriorCase, Robustness, Rows, bounds_of, input_names

_MOST_COMPARED = 3


@np.errstate(over="ignore", invalid="ignore")
def parameters(posterior: WrittenPosterior, options: ModelCommand) -> dict[str, Array]:
    """`name mean sd median lower upper`, and `mcse` if the draws come from chains."""
    columns = parameter_columns(posterior.names, posterior.marginals, options)
    for order, key in enumerate(("mean", "sd"), 1):
        columns[key][np.isinf(columns[key]) | (posterior.moments < order)] = np.nan
    if posterior.chains:
        columns["mcse"] = np.where(np.isnan(columns["sd"]), np.nan, posterior.mcse)
    return columns


def table(posterior: WrittenPosterior, columns: dict[str, Array]) -> Rows:
    """Single numbers come before those with levels, which may be many."""
    has_levels = [bool(each.levels) for each in posterior.model.reported for _ in each.names]
    order = np.argsort(has_levels, kind="stable")
    return Rows.of({key: cells[order] for key, cells in columns.items()})


def bounds(model: WrittenModel) -> dict[str, tuple[float, float]]:
    """For `--check`: the support of each single unknown, where no other moves it."""
    found: dict[str, tuple[float, float]] = {}
    for unknown in model.unknowns:
        low, high = ends = unknown.law.support
        if not unknown.levels and all(end.is_constant for end in ends):
            found |= bounds_of((low.value.min(), high.value.max()), f"parameters.{unknown.name}.")
    return found


def headline(model: WrittenModel) -> list[Quantity]:
    """The single numbers, by likely interest: what is derived from the rest comes first."""
    single = [each for each in model.reported if not each.levels and inputs_of([each.node])]
    steps = set(ancestry(model.arguments))
    ends = [each for each in single if each not in model.unknowns and each.node not in steps]
    rest = [each for each in single if each not in ends]
    return ends[::-1] + (rest if model.observations else rest[::-1])


def is_yes_or_no(posterior: WrittenPosterior, name: str) -> bool:
    """Whether a quantity is only ever 0 or 1, so that its mean is a probability."""
    return bool(np.isin(posterior.pooled[:, posterior.names.index(name)], (0, 1)).all())


def draws(posterior: WrittenPosterior, options: ModelCommand) -> Rows:
    """For --draws-file. Independent draws count as one chain, and are --draws in number."""
    chains = posterior.chains
    kept = posterior.pooled if chains else posterior.pooled[: options.draws]
    length = chains.values.shape[1] if chains else len(kept)
    return table_of_draws(posterior.names, kept, length, len(posterior.names))


def other_priors(
    posterior: WrittenPosterior,
    columns: dict[str, Array],
    solve: Callable[[WrittenModel], WrittenPosterior],
    options: ModelCommand,
) -> Callable[[], Robustness]:
    """The model again, with every prior that is typed in numbers at half and twice its width."""
    model = posterior.model

    def cases() -> Iterator[PriorCase]:
        # Medians are compared; but for a yes or no, its probability.
        is_chance = np.array([is_yes_or_no(posterior, name) for name in posterior.names], bool)
        widths = np.where(is_chance, 1.0, columns["upper"] - columns["lower"])
        shown = [each.name for each in headline(model)][:_MOST_COMPARED] or posterior.names[:1]
        headings = input_names(shown, ["case", "prior", "log_evidence"])
        given = np.where(is_chance, columns["mean"], columns["median"])
        for name, factor in {"as given": 1, **WIDTHS}.items():
            prior = "as typed" if factor == 1 else f"widths times {factor:g}"
            try:
                other = posterior if factor == 1 else solve(model.widened(factor))
                found = parameters(other, options)
            except (InputError, NoAnswerError):
                yield PriorCase(name, prior, {}, "there is no answer")
                continue
            estimates = np.where(is_chance, found["mean"], found["median"])
            values = {headings[key]: estimates[posterior.names.index(key)] for key in shown}
            if options.evidence:
                values["log_evidence"] = other.log_evidence
            yield PriorCase(name, prior, values, estimate_conclusion(estimates, given, widths))

    def robustness() -> Robustness:
        wider = model.widened(WIDTH_FACTOR)
        if all(a.law == b.law for a, b in zip(model.unknowns, wider.unknowns, strict=True)):
            raise UsageError(
                "--robustness varies the priors that are typed in numbers, but this call has none. "
                "Leave it out, or replace a flat prior."
            )
        return Robustness(list(cases()))

    return robustness
