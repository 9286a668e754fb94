"""What the two hierarchies have in common: naming the groups, and reporting on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from bayescli.commands.common.other_priors import estimate_conclusion
from bayescli.commands.common.summaries import (
    asked_about,
    interval_name,
    tail_questions,
    tail_values,
)
from bayescli.core.arrays import Array, Indices
from bayescli.core.hierarchical import (
    BetaGroups,
    BetaHierarchy,
    GroupPosteriors,
    Hyper,
    NormalGroups,
    NormalHierarchy,
)
from bayescli.errors import NoAnswerError
from bayescli.figures import Chart, Figure, Forest, Series
from bayescli.inputs.tables import Batch, Table
from bayescli.options.hierarchical import Hierarchical
from bayescli.phrases import between, counted, listed, number, percent
from bayescli.report import Cell, Doubt, PriorCase, Report, Robustness, Rows, bounds_of

_FEW = 8  # with fewer groups, one fitted population hides much of the uncertainty
_MOST_LABELLED, _MOST_POINTS = 40, 2000
_MOST_SHOWN, _STANDING_OUT = 60, 20  # a longer table is cut to those that stand out

Fit = TypeVar("Fit", BetaHierarchy, NormalHierarchy)


def read_groups(
    table: Table, group: str | None, **columns: Any
) -> tuple[Batch, list[str] | list[int], Indices]:
    """The rows, the groups' names in order of first appearance, and each row's group.

    With no `group`, a row stands for as many groups alike as its weight says.
    """
    if group is None:
        batch = table.read(**columns, weighted=True)
        return batch, batch.rows.tolist(), np.arange(batch.size)
    name = table.column(group, "--group")
    batch = table.read(**columns, labels=[name], weighted=True)
    labels = batch.labels[name]
    first_rows = np.sort(np.unique(labels.codes, return_index=True)[1])
    names = [labels.values[code] for code in labels.codes[first_rows]]
    return batch, names, labels.recode(names)


@dataclass(frozen=True, kw_only=True)
class Population:
    """What one command says about the population that it fitted."""

    values: dict[str, Cell]
    labels: dict[str, str]
    centre: float  # a typical value of the groups
    sentence: str  # up to the clause on the group that moves most
    steps: list[str]
    marks: dict[str, Any]  # further fields of the forest plot
    pooling_note: str  # why every group got the pooled posterior, if it did
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Hierarchy(Generic[Fit]):
    """What one command knows about its groups."""

    quantity: str
    names: list[str] | list[int]
    groups: BetaGroups | NormalGroups  # under --weight, there may be more than their names
    columns: Mapping[str, str]  # the option and the column of each input
    sizes: Mapping[str, Any]  # one column on how much data each group has
    fit: Callable[[Hyper, float], tuple[Fit, str]]  # and its prior in words, at another width
    estimates: tuple[str, ...]  # the fields of a fit that are its point estimates
    population: Callable[[Fit, str], Population]
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a group's value
    null: float | None = None  # the value that means no effect
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _few_groups_notes(count: int, hyper: Hyper) -> list[str]:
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


def _tail_columns(posteriors: GroupPosteriors, options: Hierarchical) -> dict[str, Array]:
    if not (keys := list(tail_questions(options))):
        return {}
    areas = posteriors.each(lambda many: list(map(tail_values(many, options).__getitem__, keys)))
    return dict(zip(keys, areas, strict=True))


def _tail_findings(
    hierarchy: Hierarchy[Fit], tails: Mapping[str, Array], options: Hierarchical
) -> list[str]:
    """For each question, the groups of which it is very probably true."""
    findings = []
    for key, place in tail_questions(options).items():
        order = np.argsort(-tails[key], kind="stable")
        found = [hierarchy.names[i] for i in order if tails[key][i] >= options.level]
        unit = "group" if hierarchy.groups.count == len(hierarchy.names) else "row"
        count = counted(len(found), f"{unit} is", f"{unit}s are") if found else f"no {unit} is"
        finding = f"with at least {percent(options.level, 6)} probability, {count} {place}"
        findings.append(f"{finding}: {listed(found, most=5)}" if found else finding)
    return findings


def _groups_table(groups: Mapping[str, Any], tails: Mapping[str, Array]) -> Rows:
    """People get a long table with the exceptions first: to a question, or else to the rest."""
    order, shown = np.arange(len(groups["mean"])), _MOST_SHOWN
    if len(order) > _MOST_SHOWN:
        distances = (-np.abs(x - np.median(x)) for x in (groups["mean"], *tails.values()))
        order, shown = (
            np.lexsort([np.round(x / (np.ptp(x) or 1), 4) for x in distances]),
            _STANDING_OUT,
        )
    columns = {key: [cells[i] for i in order] for key, cells in groups.items() if key != "pooled"}
    return replace(Rows.of(groups, _MOST_SHOWN), for_people=Rows.of(columns, shown))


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
            fit, prior = hierarchy.fit(method, widening)
        except NoAnswerError:
            continue  # a prior that is improper for these data is no alternative
        means, widths = fit.groups.mean, groups["upper"] - groups["lower"]
        values = {key: getattr(fit, key) for key in hierarchy.estimates}
        values["largest_move"] = np.abs(means - groups["mean"]).max()
        conclusion = estimate_conclusion(means, groups["mean"], widths)
        if (null := hierarchy.null) is not None:
            lower, upper = fit.population.interval(options.level, options.interval)
            holds = "includes" if lower <= null <= upper else "excludes"
            conclusion += f", and the overall interval {holds} {number(null)}"
        if tails := _tail_columns(fit.groups, options):
            conclusion = "; ".join(_tail_findings(hierarchy, tails, options))
        cases.append(PriorCase(name, f"{method}, {prior}", values, conclusion))
    return Robustness(cases)


def hierarchy_report(hierarchy: Hierarchy[Fit], options: Hierarchical) -> Report:
    """Fit the population, and put each group's raw, pooled and shrunken estimates side by side."""
    (fit, prior), count = hierarchy.fit(options.hyper, 0), len(hierarchy.names)
    population: Population = hierarchy.population(fit, prior)
    lower, upper = fit.groups.interval(options.level, options.interval)
    tails = _tail_columns(fit.groups, options)
    groups = {
        "group": hierarchy.names,
        "raw": hierarchy.groups.raw,
        "mean": fit.groups.mean,
        "lower": lower,
        "upper": upper,
        "pooled": np.full(count, hierarchy.groups.pooled),
        **hierarchy.sizes,
        **tails,
    }
    findings: list[str] = _tail_findings(hierarchy, tails, options)
    if not tails and count > _MOST_SHOWN:
        furthest = np.argsort(-np.abs(groups["mean"] - np.median(groups["mean"])), kind="stable")
        findings = [
            f"furthest from the rest are {listed(hierarchy.names[i] for i in furthest[:3])}"
        ]
    sentences = [*findings, f"{population.sentence}; {_most_moved(groups)}"]
    few = _few_groups_notes(hierarchy.groups.count, options.hyper)
    return Report(
        title=f"Hierarchical estimates of {counted(hierarchy.groups.count, hierarchy.quantity)}",
        inputs={**hierarchy.columns, "hyper": options.hyper, "prior": prior} | asked_about(options),
        values={key: getattr(fit, key) for key in hierarchy.estimates}
        | {"pooled": hierarchy.groups.pooled, **population.values},
        labels=population.labels,
        tables={"groups": _groups_table(groups, tails)},
        main_table="groups",
        meaning=" ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences),
        bounds=bounds_of(hierarchy.limits, "groups.", "population_") | {"pooled": hierarchy.limits},
        notes=hierarchy.notes
        + ([population.pooling_note] if fit.all_pooled else few)
        + population.notes,
        doubts=hierarchy.doubts,
        steps=lambda: [
            *population.steps,
            f"Conclusion: groups with less data move further, and {_most_moved(groups)}. The "
            f"{interval_name(options)} is a probability given these data, not a confidence level.",
        ],
        figures=lambda: _figures(hierarchy, groups, population, options.level),
        robustness=lambda: _robustness(hierarchy, groups, options),
    )
