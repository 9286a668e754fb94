"""What the two hierarchies have in common: naming the groups, and reporting on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from bayescli.commands.common.other_priors import estimate_conclusion
from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.core.arrays import Array, Indices
from bayescli.core.hierarchical import BetaHierarchy, Hyper, NormalHierarchy
from bayescli.errors import NoAnswerError
from bayescli.figures import Chart, Figure, Forest, Series
from bayescli.inputs.tables import Batch, Table
from bayescli.options.hierarchical import Hierarchical
from bayescli.phrases import between, counted, number, percent
from bayescli.report import Cell, PriorCase, Report, Robustness, Rows

_FEW = 8  # with fewer groups, one fitted population hides much of the uncertainty
_MOST_LABELLED, _MOST_POINTS = 40, 2000

Fit = TypeVar("Fit", BetaHierarchy, NormalHierarchy)


def read_groups(
    table: Table, group: str | None, **columns: Any
) -> tuple[Batch, list[str] | list[int], Indices]:
    """The rows, the groups' names in order of first appearance, and each row's group."""
    if group is None:
        batch = table.read(**columns)
        return batch, batch.rows.tolist(), np.arange(batch.size)
    name = table.column(group, "--group")
    batch = table.read(**columns, labels=[name])
    labels = batch.labels[name]
    first_rows = np.sort(np.unique(labels.codes, return_index=True)[1])
    names = [labels.values[code] for code in labels.codes[first_rows]]
    return batch, names, labels.recode(names)


@dataclass(frozen=True)
class Fitted(Generic[Fit]):
    """One fit, its point estimates, and the prior on the population in words."""

    fit: Fit
    values: dict[str, Cell]
    prior: str
    pooling_note: str | None  # why every group got the pooled posterior, if it did


@dataclass(frozen=True, kw_only=True)
class Population:
    """What one command says about the population that it fitted."""

    values: dict[str, Cell]
    labels: dict[str, str]
    centre: float  # a typical value of the groups
    sentence: str  # up to the clause on the group that moves most
    steps: list[str]
    marks: dict[str, Any]  # further fields of the forest plot
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Hierarchy(Generic[Fit]):
    """What one command knows about its groups."""

    quantity: str
    names: list[str] | list[int]
    columns: Mapping[str, str]  # the option and the column of each input
    raw: Array
    sizes: Mapping[str, Any]  # one column on how much data each group has
    fit: Callable[[Hyper, float], Fitted[Fit]]  # given a level, and a change in the prior's width
    population: Callable[[Fitted[Fit]], Population]
    null: float | None = None  # the value that means no effect
    notes: list[str] = field(default_factory=list)


def _notes(hierarchy: Hierarchy[Fit], fitted: Fitted[Fit], hyper: Hyper) -> list[str]:
    count = len(hierarchy.names)
    if fitted.pooling_note:
        return [fitted.pooling_note]
    if count < 3:
        return [f"With {counted(count, 'group')}, the prior sets most of the shrinkage."]
    if hyper != "full" and count < _FEW:
        return [
            f"--hyper {hyper} treats the population as known, so with {count} groups its intervals "
            "can be too narrow. --hyper full allows for that."
        ]
    return []


def _most_moved(groups: Mapping[str, Any]) -> str:
    place = int(np.nanargmax(np.abs(groups["raw"] - groups["mean"])))
    raw, mean, lower, upper = (groups[key][place] for key in ("raw", "mean", "lower", "upper"))
    return (
        f"group {groups['group'][place]} moves most, from {number(raw)} to {number(mean)} "
        f"({between(lower, upper)})"
    )


def _figures(
    hierarchy: Hierarchy[Fit], groups: Mapping[str, Any], population: Population, level: float
) -> list[Figure]:
    quantity, count = hierarchy.quantity, len(hierarchy.names)
    mean, lower, upper, raw = (groups[key] for key in ("mean", "lower", "upper", "raw"))
    title = f"Shrunken estimates, with {percent(level, 6)} intervals"
    labels = list(map(str, hierarchy.names))
    forest = Forest(title, quantity, labels, mean, lower, upper, raw, **population.marks)
    if count <= _MOST_LABELLED:
        return [forest]
    shown = np.flatnonzero(~np.isnan(raw))[:: 1 + count // _MOST_POINTS]
    span = [raw[shown].min(), raw[shown].max()]
    series = [
        Series("groups", raw[shown], mean[shown], "points"),
        Series("no pooling", span, span, "guide"),
        Series("centre", span, [population.centre] * 2, "guide"),
    ]
    title = "Shrinkage towards the population"
    shrinkage = Chart(title, f"raw {quantity}", f"shrunken {quantity}", series)
    if count > _MOST_POINTS:
        return [shrinkage]
    return [replace(forest, raw=None, raw_interval=None), shrinkage]


def _robustness(
    hierarchy: Hierarchy[Fit], groups: Mapping[str, Any], options: Hierarchical
) -> Robustness:
    hyper = options.hyper
    level: Hyper = "full" if hyper == "ml2" else hyper
    trials: dict[str, tuple[Hyper, float]] = {
        "as given": (hyper, 0),
        "narrower": (level, -1),
        "wider": (level, 1),
        "reference": ("map2" if hyper == "full" else "full", 0),
    }
    cases = []
    for name, (method, widening) in trials.items():
        try:
            fitted = hierarchy.fit(method, widening)
        except NoAnswerError:
            continue  # a prior that is improper for these data is no alternative
        means, widths = fitted.fit.groups.mean, groups["upper"] - groups["lower"]
        values = {key: value for key, value in fitted.values.items() if key != "pooled"}
        values["largest_move"] = np.abs(means - groups["mean"]).max()
        conclusion = estimate_conclusion(means, groups["mean"], widths)
        if (null := hierarchy.null) is not None:
            lower, upper = fitted.fit.population.interval(options.level, options.interval)
            holds = "includes" if lower <= null <= upper else "excludes"
            conclusion += f", and the overall interval {holds} {number(null)}"
        cases.append(PriorCase(name, f"{method}, {fitted.prior}", values, conclusion))
    return Robustness(cases)


def hierarchy_report(hierarchy: Hierarchy[Fit], options: Hierarchical) -> Report:
    """Fit the population, and put each group's raw, pooled and shrunken estimates side by side."""
    fitted, count = hierarchy.fit(options.hyper, 0), len(hierarchy.names)
    population: Population = hierarchy.population(fitted)
    lower, upper = fitted.fit.groups.interval(options.level, options.interval)
    groups = {
        "group": hierarchy.names,
        "raw": hierarchy.raw,
        "mean": fitted.fit.groups.mean,
        "lower": lower,
        "upper": upper,
        "pooled": np.full(count, fitted.values["pooled"]),
        **hierarchy.sizes,
    }
    return Report(
        title=f"Hierarchical estimates of {counted(count, hierarchy.quantity)}",
        inputs={**hierarchy.columns, "hyper": options.hyper, "prior": fitted.prior}
        | asked_about(options),
        values=fitted.values | population.values,
        labels=population.labels,
        tables={"groups": Rows.of(groups, shown=60)},
        main_table="groups",
        meaning=f"{population.sentence}; {_most_moved(groups)}.",
        notes=hierarchy.notes + _notes(hierarchy, fitted, options.hyper) + population.notes,
        steps=lambda: [
            *population.steps,
            f"Conclusion: groups with less data move further, and {_most_moved(groups)}. The "
            f"{interval_name(options)} is a probability given these data, not a confidence level.",
        ],
        figures=lambda: _figures(hierarchy, groups, population, options.level),
        robustness=lambda: _robustness(hierarchy, groups, options),
    )
