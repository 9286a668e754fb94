"""What the two hierarchies have in common: naming the groups, and reporting on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.commands.common.other_priors import estimate_conclusion
from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.core.arrays import Array, Indices
from bayescli.core.hierarchical import Hyper, Shrunken
from bayescli.errors import NoAnswerError
from bayescli.figures import Chart, Figure, Forest, Series
from bayescli.inputs.tables import Batch, Table
from bayescli.options.hierarchical import Hierarchical
from bayescli.phrases import between, counted, number
from bayescli.report import Cell, PriorCase, Report, Robustness, Rows

_FEW = 8  # with fewer groups, one fitted population hides much of the uncertainty
_MOST_LABELLED, _MOST_POINTS = 40, 2000


def read_groups(
    table: Table, columns: tuple[str, str], group: str | None
) -> tuple[Batch, list[str] | list[int], Indices]:
    """The rows, the groups' names in order of first appearance, and each row's group."""
    if group is None:
        batch = table.read(numbers=columns)
        return batch, batch.rows.tolist(), np.arange(batch.size)
    name = table.column(group, "--group")
    batch = table.read(numbers=columns, labels=[name])
    labels = batch.labels[name]
    first_rows = np.sort(np.unique(labels.codes, return_index=True)[1])
    names = [labels.values[code] for code in labels.codes[first_rows]]
    return batch, names, labels.recode(names)


@dataclass(frozen=True)
class Fitted:
    """One fit: its flat values, its groups, and the prior on the population in words."""

    values: dict[str, Cell]
    groups: Shrunken
    prior: str
    pooling_note: str | None  # why every group got the pooled posterior, if it did


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    """What one command knows about its groups."""

    quantity: str
    names: list[str] | list[int]
    columns: Mapping[str, str]  # the option and the column of each input
    raw: Array
    sizes: Mapping[str, Any]  # one column on how much data each group has
    fit: Callable[[Hyper, float], Fitted]  # given a level, and a change in the prior's width
    labels: dict[str, str]
    model_steps: Callable[[Fitted], list[str]]
    notes: list[str]


def _notes(hierarchy: Hierarchy, fitted: Fitted, hyper: Hyper) -> list[str]:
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


def _figures(hierarchy: Hierarchy, groups: Mapping[str, Any], centre: float) -> list[Figure]:
    title, quantity = "Shrinkage towards the population", hierarchy.quantity
    if len(hierarchy.names) <= _MOST_LABELLED:
        mean, lower, upper, raw = (groups[key] for key in ("mean", "lower", "upper", "raw"))
        return [
            Forest(
                title, quantity, list(map(str, hierarchy.names)), mean, lower, upper, raw, centre
            )
        ]
    shown = np.flatnonzero(~np.isnan(groups["raw"]))[:: 1 + len(hierarchy.names) // _MOST_POINTS]
    raw, mean = groups["raw"][shown], groups["mean"][shown]
    span = [raw.min(), raw.max()]
    series = [
        Series("groups", raw, mean, "points"),
        Series("no pooling", span, span, "guide"),
        Series("population mean", span, [centre, centre], "guide"),
    ]
    return [Chart(title, f"raw {quantity}", f"shrunken {quantity}", series)]


def _robustness(hierarchy: Hierarchy, groups: Mapping[str, Any], hyper: Hyper) -> Robustness:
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
        means, widths = fitted.groups.mean, groups["upper"] - groups["lower"]
        values = {key: value for key, value in fitted.values.items() if key != "pooled"}
        values["largest_move"] = np.abs(means - groups["mean"]).max()
        conclusion = estimate_conclusion(means, groups["mean"], widths)
        cases.append(PriorCase(name, f"{method}, {fitted.prior}", values, conclusion))
    return Robustness(cases)


def hierarchy_report(hierarchy: Hierarchy, options: Hierarchical) -> Report:
    """Fit the population, and put each group's raw, pooled and shrunken estimates side by side."""
    fitted, count = hierarchy.fit(options.hyper, 0), len(hierarchy.names)
    lower, upper = fitted.groups.interval(options.level, options.interval)
    values: dict[str, Any] = fitted.values
    groups = {
        "group": hierarchy.names,
        "raw": hierarchy.raw,
        "mean": fitted.groups.mean,
        "lower": lower,
        "upper": upper,
        "pooled": np.full(count, values["pooled"]),
        **hierarchy.sizes,
    }
    centre = values["population_mean"]
    meaning = f"Each estimate is pulled towards {number(centre)}; {_most_moved(groups)}."
    return Report(
        title=f"Hierarchical estimates of {counted(count, hierarchy.quantity)}",
        inputs={**hierarchy.columns, "hyper": options.hyper, "prior": fitted.prior}
        | asked_about(options),
        values=values,
        labels=hierarchy.labels | {"pooled": "all groups taken as one"},
        tables={"groups": Rows.of(groups, shown=60)},
        main_table="groups",
        meaning=meaning,
        notes=hierarchy.notes + _notes(hierarchy, fitted, options.hyper),
        steps=lambda: [
            *hierarchy.model_steps(fitted),
            f"Conclusion: groups with less data move further, and {_most_moved(groups)}. The "
            f"{interval_name(options)} is a probability given these data, not a confidence level.",
        ],
        figures=lambda: _figures(hierarchy, groups, centre),
        robustness=lambda: _robustness(hierarchy, groups, options.hyper),
    )
