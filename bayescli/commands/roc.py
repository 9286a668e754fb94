"""`bayescli roc`."""

from typing import Any

import numpy as np

from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.core.classifiers.roc import RocCurve
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.sources import Sources
from bayescli.options.classifiers import Roc
from bayescli.phrases import between, number, percent
from bayescli.report import Report, Rows

_MOST_DRAWN = 2000


def _read(options: Roc, sources: Sources) -> tuple[RocCurve, dict[str, Any], str]:
    """The curve, the columns that it came from, and the positive label."""
    table = sources.table()
    typed = {"truth": options.truth, "score": options.score, "weight": options.weight}
    columns = {key: table.column(name, f"--{key}") for key, name in typed.items() if name}
    truth, *numbers = columns.values()
    positive = table.positive_label(truth, options.positive)
    batch = table.read(numbers=numbers, binary={truth: positive})
    weights = None
    if "weight" in columns:
        weights = batch.numbers[columns["weight"]]
        batch.require((weights >= 0) & (weights <= 1e15), columns["weight"], "from 0 to 1e15")
    scores, higher = batch.numbers[columns["score"]], options.direction == "higher"
    return (
        RocCurve(batch.numbers[truth], scores, weights, higher_is_positive=higher),
        columns,
        positive,
    )


def _costs(options: Roc) -> dict[str, float]:
    if options.cost_fp is None and options.cost_fn is None:
        return {}
    return {"cost_fp": options.cost_fp or 1.0, "cost_fn": options.cost_fn or 1.0}


def _best(roc: RocCurve, costs: dict[str, float], prevalence: float) -> dict[str, Any]:
    if costs:
        point, cost = roc.cheapest(costs["cost_fp"], costs["cost_fn"], prevalence)
    else:
        point, cost = roc.cheapest(1, 1, 0.5)
    values = {"best_threshold": None, "sensitivity": 0.0, "specificity": 1.0}
    if point is not None:
        columns = (roc.thresholds, roc.sensitivity, roc.specificity)
        values = {key: column[point] for key, column in zip(values, columns, strict=True)}
    return values | ({"expected_cost": cost} if costs else {})


def _notes(roc: RocCurve, values: dict[str, Any], options: Roc) -> list[str]:
    other = "lower" if options.direction == "higher" else "higher"
    notes = {
        f"The AUC is below 0.5: positives tend to have {other} scores. Nothing was flipped. If "
        f"that is how the score works, add --direction {other}.": roc.auc < 0.5 - 1e-12,
        "No threshold costs less than calling every case negative, so there is no best one.": (
            values["best_threshold"] is None
        ),
        "The interval has no width, since the bootstrap only reweights the cases that it has, and "
        "they are perfectly separated or all tied. New cases need not be.": (
            values["auc_lower"] == values["auc_upper"]
        ),
        "Some weights are not whole numbers, so the interval takes each row as one weighted case, "
        "not as a count of cases.": not roc.weights_are_counts,
    }
    return [note for note, applies in notes.items() if applies]


def _steps(roc: RocCurve, values: dict[str, Any], options: Roc) -> list[str]:
    rule = "the most sensitivity + specificity (Youden's rule)"
    if "expected_cost" in values:
        rule = (
            "the least cost_fn p (1-sensitivity) + cost_fp (1-p) (1-specificity) at the prevalence "
            f"p, which is {number(values['expected_cost'])} for each case"
        )
    threshold = values["best_threshold"]
    choice = "calling nobody positive" if threshold is None else number(threshold, 10)
    return [
        f"Curve: the {number(roc.positives)} positives and {number(roc.negatives)} negatives have "
        f"{len(roc.thresholds):,} distinct scores. Each is a threshold: that score or a "
        f"{options.direction} one is called positive.",
        f"Area: in {percent(roc.auc, 4)} of all pairs of a positive and a negative, the positive "
        f"scores {options.direction}. A tie counts half, as in the trapezoid rule.",
        "Prior and posterior: the Bayesian bootstrap assumes no shape for the scores. It draws "
        "Dirichlet(1,...,1) weights for the cases of each class, and works out the area each time. "
        f"The {interval_name(options)} lies {between(values['auc_lower'], values['auc_upper'])}.",
        f"Conclusion: {choice} gives {rule}. Chosen on these cases, it will do a little worse on "
        "new ones.",
    ]


def _figures(roc: RocCurve, values: dict[str, Any]) -> list[Figure]:
    # Even steps along the curve, so that a steep stretch is not skipped.
    length = roc.sensitivity + roc.fpr
    drawn = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _MOST_DRAWN)))
    series = [
        Series(f"AUC {number(roc.auc)}", [0, *roc.fpr[drawn]], [0, *roc.sensitivity[drawn]]),
        Series("chance", [0, 1], [0, 1], "guide"),
    ]
    if values["best_threshold"] is not None:
        label = f"threshold {number(values['best_threshold'])}"
        series.append(Series(label, [1 - values["specificity"]], [values["sensitivity"]], "points"))
    return [Chart("ROC curve", "1 - specificity", "sensitivity", series, y_range=(0, 1.02))]


def run(options: Roc, sources: Sources) -> Report:
    roc, columns, positive = _read(options, sources)
    costs, prevalence = _costs(options), options.prevalence or roc.prevalence
    draws = roc.auc_posterior(np.random.default_rng(options.seed))
    lower, upper = draws.interval(options.level, options.interval)
    values: dict[str, Any] = {"auc": roc.auc, "auc_lower": lower, "auc_upper": upper} | _best(
        roc, costs, prevalence
    )
    sizes = {"positives": roc.positives, "negatives": roc.negatives}
    values |= {key: int(size) if roc.weights_are_counts else size for key, size in sizes.items()}
    curve = {
        "threshold": roc.thresholds,
        "sensitivity": roc.sensitivity,
        "specificity": roc.specificity,
        "precision": roc.precision(prevalence),
    }
    asked = {"direction": options.direction, "prevalence": prevalence, **costs}
    return Report(
        title="ROC curve",
        inputs=columns | asked | asked_about(options),
        values=values | {"positive": positive},
        labels={
            "auc_lower": interval_name(options),
            "best_threshold": "least expected cost" if costs else "by Youden's rule",
            "sensitivity": "at that threshold",
        },
        tables={"curve": Rows.of(curve, shown=12)},
        main_table="curve",
        meaning=f"A random positive scores {options.direction} than a random negative "
        f"{percent(roc.auc)} of the time, counting ties as half.",
        notes=_notes(roc, values, options),
        steps=lambda: _steps(roc, values, options),
        figures=lambda: _figures(roc, values),
    )
