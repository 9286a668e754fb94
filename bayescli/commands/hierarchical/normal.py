"""`bayescli hierarchical normal`."""

from functools import partial
from typing import Any

from bayescli.commands.hierarchical._shared import Fitted, Hierarchy, hierarchy_report, read_groups
from bayescli.core.hierarchical import Hyper, NormalGroups
from bayescli.inputs.sources import Sources
from bayescli.options.hierarchical import HierarchicalNormal
from bayescli.phrases import counted, number
from bayescli.report import Cell, Report

_POPULATION = {
    "full": "the mean is integrated out exactly, and tau on a grid that is refined until it "
    "settles. The posterior mean of the one and the median of the other are",
    "map2": "prior times evidence is maximised over the mean and log tau. The peak is at",
    "ml2": "the evidence alone is maximised (empirical Bayes). The peak is at",
}
_POOLED = (
    "The evidence is highest at tau = 0, since the groups vary no more than their standard errors "
    "would make them. Every group gets the posterior of the pooled mean. --hyper full allows for "
    "differences that these data cannot rule out."
)


def _fit(groups: NormalGroups, hyper: Hyper, widening: float) -> Fitted:
    fit = groups.fit(hyper, widening / 2)
    values: dict[str, Cell] = {
        "population_mean": fit.population_mean,
        "tau": fit.tau,
        "pooled": groups.pooled,
    }
    prior = "none" if hyper == "ml2" else f"tau^{widening / 2:g}" if widening else "flat"
    return Fitted(values, fit.groups, prior, _POOLED if fit.all_pooled else None)


def _steps(hyper: Hyper, fitted: Fitted) -> list[str]:
    values: dict[str, Any] = fitted.values
    return [
        "Likelihood: each estimate is normal about its group's effect, with its standard error.",
        "Prior: the effects come from one normal distribution with standard deviation tau. The "
        f"prior on its mean and on tau is {fitted.prior}.",
        f"Population: {_POPULATION[hyper]} {number(values['population_mean'])} and "
        f"{number(values['tau'])}. Pooling (tau = 0) gives {number(values['pooled'])}.",
        "Posterior: given tau, an estimate moves the share se^2 / (se^2 + tau^2) of the way to the "
        "mean" + (", which is averaged over the grid." if hyper == "full" else "."),
    ]


def run(options: HierarchicalNormal, sources: Sources) -> Report:
    table = sources.table()
    estimate, se = table.column(options.estimate, "--estimate"), table.column(options.se, "--se")
    batch, names, places = read_groups(table, (estimate, se), options.group)
    estimates, errors = batch.moderate(estimate), batch.numbers[se]
    batch.require((errors > 1e-150) & (errors < 1e150), se, "above 0 (from 1e-150 to 1e150)")
    groups, repeats = NormalGroups.combining(estimates, errors, places), batch.size - len(names)
    combined = (
        f"Rows with the same name ({counted(repeats, 'repeat')}) were combined by their precision, "
        "as estimates of one effect. Leave out --group to make each row a group."
    )
    hierarchy = Hierarchy(
        quantity="effect",
        names=names,
        columns={"estimate": estimate, "se": se},
        raw=groups.raw,
        sizes={"se": groups.standard_errors},
        fit=partial(_fit, groups),
        labels={"tau": "standard deviation of the true effects"},
        model_steps=partial(_steps, options.hyper),
        notes=[combined] if repeats else [],
    )
    return hierarchy_report(hierarchy, options)
