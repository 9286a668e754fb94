"""`bayescli hierarchical normal`."""

from functools import partial
from typing import Any

import numpy as np

from bayescli.commands.common.other_priors import WIDTH_FACTOR
from bayescli.commands.common.summaries import interval_name
from bayescli.commands.hierarchical._shared import (
    Hierarchy,
    Population,
    hierarchy_report,
    read_groups,
)
from bayescli.core.checks.repeats import estimate_dispersion
from bayescli.core.distributions import Distribution, Normal
from bayescli.core.hierarchical import Hyper, NormalGroups, NormalHierarchy
from bayescli.errors import UsageError
from bayescli.figures import Interval
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.sources import Sources
from bayescli.options.hierarchical import HierarchicalNormal
from bayescli.phrases import between, counted, number, percent
from bayescli.report import Doubt, Report

_FEW = 5  # under a flat prior on tau, fewer groups leave the overall effect with no variance
_ZERO_REACH = 10  # a zero that is more widths of the plot away would squeeze it to nothing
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


def _fit(
    groups: NormalGroups, tau_prior: Distribution | None, hyper: Hyper, widening: float
) -> tuple[NormalHierarchy, str]:
    if tau_prior is None:
        words = "none" if hyper == "ml2" else f"tau^{widening / 2:g}" if widening else "flat"
        return groups.fit(hyper, widening / 2), words
    tau_prior = tau_prior.widened(WIDTH_FACTOR**widening) if widening else tau_prior
    return groups.fit(hyper, tau_prior=tau_prior), str(tau_prior)


def _steps(hyper: Hyper, fit: NormalHierarchy, prior: str, pooled: float) -> list[str]:
    priors = f"The prior on its mean is flat, and that on tau is {prior}."
    return [
        "Likelihood: each estimate is normal about its group's effect, with its standard error.",
        "Prior: the effects come from one normal distribution with standard deviation tau. "
        + ("Neither its mean nor tau has a prior." if hyper == "ml2" else priors),
        f"Population: {_POPULATION[hyper]} {number(fit.population_mean)} and "
        f"{number(fit.tau)}. Pooling (tau = 0) gives {number(pooled)}.",
        "Posterior: given tau, an estimate moves the share se^2 / (se^2 + tau^2) of the way to the "
        "mean" + (", which is averaged over the grid." if hyper == "full" else "."),
    ]


def _prior_notes(groups: NormalGroups, tau_prior: Distribution | None, hyper: Hyper) -> list[str]:
    count = groups.count
    if tau_prior is None:
        if hyper != "full" or count >= _FEW:
            return []
        return [
            f"With {count} groups, the flat prior on tau leaves the intervals very wide. If you "
            "know how much the effects could differ, say so with --tau-prior 'halfnormal(SD)'."
        ]
    if count < 3 or (by_data := groups.fit().tau_posterior) is None:
        return []
    least, most = by_data.interval()
    expected = tau_prior.tail_point(tau_prior.sf(0.0) * np.array([0.975, 0.025]), True).tolist()
    if least <= expected[1] and expected[0] <= most:
        return []
    return [
        f"The prior on tau is at odds with the data: it expects a value {between(*expected)}, but "
        f"the data point {between(least, most)}. Check its units, and see --robustness."
    ]


def _marks(groups: NormalGroups, overall: Interval, new: Interval, level: float) -> dict[str, Any]:
    lower, upper = Normal(groups.raw, groups.standard_errors).interval(level)
    marks = {"raw_interval": (lower, upper), "pooled": overall, "prediction": new}
    start, end = min(lower.min(), new.lower), max(upper.max(), new.upper)
    if max(start, -end) > _ZERO_REACH * (end - start):
        return marks
    return marks | {"reference": 0.0, "reference_label": "no effect"}


def _population(
    groups: NormalGroups, options: HierarchicalNormal, fit: NormalHierarchy, prior: str
) -> Population:
    asked = options.level, options.interval
    overall, new = (
        Interval(label, fit.population_mean, *map(float, posterior.interval(*asked)))
        for label, posterior in (
            ("pooled, random effects", fit.population),
            ("prediction for a new group", fit.prediction),
        )
    )
    tau = fit.tau_posterior.interval(*asked) if fit.tau_posterior else (None, None)
    of_overall, of_new = between(overall.lower, overall.upper), between(new.lower, new.upper)
    prediction_step = (
        "Prediction: given tau, the mean has the variance 1 / sum of 1 / (se^2 + tau^2), which "
        f"puts it {of_overall}. A new group's true effect adds tau^2 to that, and lies {of_new}."
    )
    return Population(
        values={
            "population_lower": overall.lower,
            "population_upper": overall.upper,
            "tau_lower": tau[0],
            "tau_upper": tau[1],
            "prediction_lower": new.lower,
            "prediction_upper": new.upper,
        },
        labels={
            "population_mean": "the overall effect",
            "tau": "standard deviation of the true effects",
            "pooled": "all groups taken as one, with tau = 0",
            "population_lower": interval_name(options),
            "tau_lower": "" if fit.tau_posterior else "only --hyper full gives an interval",
            "prediction_lower": "for a new group's true effect",
        },
        centre=fit.population_mean,
        sentence=f"With {percent(options.level, 6)} probability, the overall effect lies "
        f"{of_overall}, and a new group's true effect {of_new}. Each estimate is pulled towards "
        f"{number(fit.population_mean)}",
        steps=[*_steps(options.hyper, fit, prior, groups.pooled), prediction_step],
        pooling_note=_POOLED,
        marks=_marks(groups, overall, new, options.level),
    )


def _tau_prior(options: HierarchicalNormal, sources: Sources) -> Distribution | None:
    if options.hyper == "ml2":
        options.forbid("tau_prior", when="with --hyper ml2, which has no prior")
    if options.tau_prior.lower() in ("flat", "uniform"):
        return None
    prior = read_one_parameter(options.tau_prior, "--tau-prior", sources)
    if not prior.sf(0.0) > 0.01:
        raise UsageError(f"--tau-prior: tau is never negative, but {prior} is. Try halfnormal(SD).")
    return prior


def run(options: HierarchicalNormal, sources: Sources) -> Report:
    tau_prior, table = _tau_prior(options, sources), sources.table()
    estimate, se = table.column(options.estimate, "--estimate"), table.column(options.se, "--se")
    batch, names, places = read_groups(table, options.group, numbers=(estimate, se))
    estimates, errors = batch.in_range(estimate), batch.numbers[se]
    batch.require((errors > 1e-150) & (errors < 1e150), se, "above 0 (from 1e-150 to 1e150)")
    if options.group is None:
        groups = NormalGroups(estimates, errors, batch.counts)
    else:
        groups = NormalGroups.combining(estimates, errors / np.sqrt(batch.weights), places)
    repeats = batch.count - groups.count
    combined = (
        f"Rows with the same name ({counted(repeats, 'repeat')}) were combined by their precision, "
        "as estimates of one effect. Leave out --group to make each row a group."
    )
    disagree = estimate_dispersion(estimates, errors, places).matters
    message = "Rows with the same name disagree by more than their standard errors allow."
    hierarchy = Hierarchy(
        quantity="effect",
        names=names,
        columns={"estimate": estimate, "se": se},
        groups=groups,
        sizes={"se": groups.standard_errors},
        fit=partial(_fit, groups, tau_prior),
        estimates=("population_mean", "tau"),
        population=partial(_population, groups, options),
        null=0.0,
        doubts=[Doubt("heterogeneity", message, {"group": None})] if disagree else [],
        notes=([combined] if repeats else []) + _prior_notes(groups, tau_prior, options.hyper),
    )
    return hierarchy_report(hierarchy, options)
