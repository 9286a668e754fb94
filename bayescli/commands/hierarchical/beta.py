"""`bayescli hierarchical beta`."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayescli.commands.common.doubts import dispersion_doubts
from bayescli.commands.common.summaries import interval_name, tail_questions
from bayescli.commands.hierarchical._shared import (
    Hierarchy,
    Population,
    hierarchy_report,
    read_groups,
)
from bayescli.core.arrays import Array, floats
from bayescli.core.hierarchical import BetaGroups, BetaHierarchy, Hyper
from bayescli.errors import UsageError
from bayescli.inputs.arm_columns import binomial_in, refuse_excess
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.options.hierarchical import HierarchicalBeta
from bayescli.phrases import between, number, percent
from bayescli.report import Doubt, Report

_FAR = 2
_UNMIXED = (
    "No group has both a success and a failure, so nothing shows how the groups vary. They are "
    "taken to vary widely: a + b is 1."
)
_POPULATION = {
    "full": "every population is weighted by its prior times its evidence, on a grid that is "
    "refined until it settles. A typical one",
    "map2": "prior times evidence is maximised over log(a/b) and log(a+b). The peak",
    "ml2": "the evidence alone is maximised (empirical Bayes). The peak",
}


def _fit(
    groups: BetaGroups, unmixed: bool, hyper: Hyper, widening: float
) -> tuple[BetaHierarchy, str]:
    if unmixed:  # a gate must answer on the day when every test passes; the usual prior cannot
        return groups.fit_with_size(2.0**-widening), f"a+b = {2.0**-widening:g}"
    power = -2.5 - widening / 4
    return groups.fit(hyper, power), "none" if hyper == "ml2" else f"(a+b)^{power:g}"


def _pooling_note(groups: BetaGroups) -> str:
    cause = "the groups vary no more than chance would make them"
    remedy = "--hyper full allows for differences that these data cannot rule out."
    if not groups.any_mixed:
        cause = "no group has both a success and a failure"
        remedy = "That misleads if the groups do differ, so look at the raw column too."
    return (
        f"The evidence has no finite maximum, since {cause}. Every group gets the pooled posterior "
        f"under a uniform prior. {remedy}"
    )


def _steps(groups: BetaGroups, hyper: Hyper, fit: BetaHierarchy, prior: str) -> list[str]:
    a, b = fit.alpha, fit.beta
    steps = [
        "Likelihood: each group's successes are binomial at its own proportion.",
        f"Prior: the proportions come from one beta(a,b). The prior on a and b is {prior}.",
    ]
    if fit.all_pooled:
        return [*steps, f"Posterior: {_pooling_note(groups)}"]
    return [
        *steps,
        f"Population: {_POPULATION[hyper]} is beta({number(a)},{number(b)}), which has the mean "
        f"{number(fit.population_mean)} and counts as much as {number(a + b)} trials.",
        "Posterior: given a and b, k successes in n trials give beta(a+k,b+n-k)"
        + (", which is averaged over the grid." if hyper == "full" else "."),
    ]


def _beyond(value: float, typical: Array) -> bool:
    """Whether a proportion is far above all these, or as far below them when seen from 1."""
    return bool(value > _FAR * typical.max() or 1 - value > _FAR * (1 - typical.min()))


def _population(
    groups: BetaGroups, options: HierarchicalBeta, fit: BetaHierarchy, prior: str
) -> Population:
    mean, posterior = fit.population_mean, fit.population
    median = float(posterior.median)
    lower, upper = posterior.interval(options.level, options.interval)
    population = Population(
        values={"population_median": median, "population_lower": lower, "population_upper": upper},
        labels={
            "alpha": "the proportions follow beta(alpha,beta)",
            "pooled": "all groups taken as one",
            "population_median": "posterior median of the population's mean",
            "population_lower": interval_name(options),
        },
        centre=median,
        sentence=f"With {percent(options.level, 6)} probability, the population's mean lies "
        f"{between(lower, upper)}. Each estimate is pulled towards {number(median)}",
        steps=_steps(groups, options.hyper, fit, prior),
        pooling_note=_pooling_note(groups),
        marks={"reference": median, "reference_label": "population_median"},
    )
    estimates = fit.groups.mean[~np.isnan(groups.raw)]
    if _beyond(median, estimates):
        population = replace(
            population,
            centre=groups.pooled,
            sentence=f"The groups' estimates lie {between(min(estimates), max(estimates))}"
            ", but these data say little about the population",
            marks={"reference": groups.pooled, "reference_label": "pooled"},
        )
        remedy = "Nor is population_median. Quote the groups' own estimates, or add more groups."
    elif _beyond(mean, estimates) or _beyond(mean, floats(median)):
        remedy = f"Quote population_median ({number(median)}) with its interval."
    else:
        return population
    note = (
        "With so few groups, and rates so near 0 or 1, the prior still allows a population in "
        f"which some are very different. So population_mean ({number(mean)}), with alpha and beta, "
        f"is not typical of these groups, whose pooled rate is {number(groups.pooled)}. {remedy}"
    )
    labels = population.labels | {"population_mean": "not typical of these groups; see the note"}
    return replace(population, labels=labels, notes=[note])


def _counts(
    options: HierarchicalBeta, table: Table
) -> tuple[dict[str, str], list[str] | list[int], BetaGroups, list[Doubt]]:
    """The inputs, the groups' names and counts, and any doubt about adding up their rows."""
    if options.column is not None:
        options.forbid("successes", "trials", when="with --column")
        if options.group is None:
            raise options.missing("group", remedy="With --column, name each row's group.")
        column = table.column(options.column, "--column")
        if column == table.column(options.group, "--group"):
            raise UsageError("--group names the same column as --column. Name the groups' column.")
        positive = table.positive_label(column, options.positive)
        batch, names, places = read_groups(table, options.group, binary={column: positive})
        inputs = {"column": column, "positive": positive}
        successes = np.bincount(places, batch.numbers[column] * batch.weights)
        return inputs, names, BetaGroups(successes, np.bincount(places, batch.weights)), []
    options.forbid("positive", when="without --column")
    inputs = {
        key: table.column(getattr(options, key), f"--{key}") for key in ("successes", "trials")
    }
    batch, names, places = read_groups(table, options.group, numbers=list(inputs.values()))
    counts = binomial_in(batch, *inputs.values())
    successes, trials = (np.bincount(places, n * batch.weights) for n in counts)
    refuse_excess(trials)
    if options.group is None:
        return inputs, names, BetaGroups(*counts, batch.counts), []
    doubts = dispersion_doubts(*counts, places, inputs["successes"], options.group)
    return inputs, names, BetaGroups(successes, trials), doubts


def run(options: HierarchicalBeta, sources: Sources) -> Report:
    if options.column is None and None in (options.successes, options.trials):
        raise options.missing("successes", "trials", remedy="Give both, or --column COL.")
    for name in ("above", "below"):
        if (bound := getattr(options, name)) is not None and not 0 < bound < 1:
            raise UsageError(f"--{name} must be a proportion between 0 and 1, like 0.02 or 2%.")
    columns, names, groups, doubts = _counts(options, sources.table())
    unmixed = bool(tail_questions(options)) and options.hyper == "full" and not groups.any_mixed
    hierarchy = Hierarchy(
        quantity="proportion",
        names=names,
        columns=columns,
        groups=groups,
        sizes={"n": groups.trials.astype(np.int64)},
        fit=partial(_fit, groups, unmixed),
        estimates=("alpha", "beta", "population_mean"),
        limits=(0, 1),
        doubts=doubts,
        notes=[_UNMIXED] if unmixed else [],
        population=partial(_population, groups, options),
    )
    report = hierarchy_report(hierarchy, options)
    if "positive" in columns:
        report.values["positive"] = report.inputs.pop("positive")
    return report
