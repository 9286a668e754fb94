"""`bayescli hierarchical beta`."""

from functools import partial
from typing import Any

import numpy as np

from bayescli.commands.hierarchical._shared import Fitted, Hierarchy, hierarchy_report, read_groups
from bayescli.core.hierarchical import BetaGroups, Hyper
from bayescli.inputs.arm_columns import binomial_in, refuse_excess
from bayescli.inputs.sources import Sources
from bayescli.options.hierarchical import HierarchicalBeta
from bayescli.phrases import number
from bayescli.report import Cell, Report

_POPULATION = {
    "full": "every population is weighted by its prior times its evidence, on a grid that is "
    "refined until it settles. A typical one",
    "map2": "prior times evidence is maximised over log(a/b) and log(a+b). The peak",
    "ml2": "the evidence alone is maximised (empirical Bayes). The peak",
}


def _fit(groups: BetaGroups, hyper: Hyper, widening: float) -> Fitted:
    power = -2.5 - widening / 4
    fit = groups.fit(hyper, power)
    cause = "the groups vary no more than chance would make them"
    remedy = "--hyper full allows for differences that these data cannot rule out."
    if not groups.any_mixed:
        cause = "no group has both a success and a failure"
        remedy = "That misleads if the groups do differ, so look at the raw column too."
    note = (
        f"The evidence has no finite maximum, since {cause}. Every group gets the pooled posterior "
        f"under a uniform prior. {remedy}"
    )
    values: dict[str, Cell] = {
        "alpha": fit.alpha,
        "beta": fit.beta,
        "population_mean": fit.population_mean,
        "pooled": groups.pooled,
    }
    prior = "none" if hyper == "ml2" else f"(a+b)^{power:g}"
    return Fitted(values, fit.groups, prior, note if fit.all_pooled else None)


def _steps(hyper: Hyper, fitted: Fitted) -> list[str]:
    values: dict[str, Any] = fitted.values
    a, b = values["alpha"], values["beta"]
    steps = [
        "Likelihood: each group's successes are binomial at its own proportion.",
        f"Prior: the proportions come from one beta(a,b). The prior on a and b is {fitted.prior}.",
    ]
    if fitted.pooling_note:
        return [*steps, f"Posterior: {fitted.pooling_note}"]
    return [
        *steps,
        f"Population: {_POPULATION[hyper]} is beta({number(a)},{number(b)}), which has the mean "
        f"{number(values['population_mean'])} and counts as much as {number(a + b)} trials.",
        "Posterior: given a and b, k successes in n trials give beta(a+k,b+n-k)"
        + (", which is averaged over the grid." if hyper == "full" else "."),
    ]


def run(options: HierarchicalBeta, sources: Sources) -> Report:
    table = sources.table()
    columns = (
        table.column(options.successes, "--successes"),
        table.column(options.trials, "--trials"),
    )
    batch, names, places = read_groups(table, columns, options.group)
    successes, trials = (np.bincount(places, counts) for counts in binomial_in(batch, *columns))
    refuse_excess(trials)
    groups = BetaGroups(successes, trials)
    hierarchy = Hierarchy(
        quantity="proportion",
        names=names,
        columns=dict(zip(("successes", "trials"), columns, strict=True)),
        raw=groups.raw,
        sizes={"n": trials.astype(np.int64)},
        fit=partial(_fit, groups),
        labels={"alpha": "the proportions follow beta(alpha,beta)"},
        model_steps=partial(_steps, options.hyper),
        notes=[],
    )
    return hierarchy_report(hierarchy, options)
