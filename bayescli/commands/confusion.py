"""`bayescli confusion`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.other_priors import estimate_conclusion
from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.core.arrays import Array, floats
from bayescli.core.classifiers.confusion import METRICS, ConfusionMatrix
from bayescli.figures import Forest
from bayescli.inputs.sources import Sources
from bayescli.options.classifiers import Confusion
from bayescli.phrases import between, counted, listed, number, percent, quoted
from bayescli.report import Cell, Columns, PriorCase, Report, Robustness, Rows, bounds_of

if TYPE_CHECKING:
    from bayescli.inputs.tables import Table

_CELLS = ("tp", "fp", "fn", "tn")
_RATES = ("sensitivity", "specificity")
_PRIORS = {"as given": 1.0, "narrower": 4.0, "wider": 0.25, "jeffreys": 0.5}
_OVERSTATED = 1.2  # an observed precision that is this many times the chance gets a note
_LABELS = {
    "sensitivity": "positives that are found (recall)",
    "specificity": "negatives that are cleared",
    "precision": "positive calls that are right (PPV)",
    "npv": "negative calls that are right",
    "p_call_right": "chance that the next positive call is right",
}


def _positive_call(table: "Table", truth: str, predicted: str, typed: str | None) -> str:
    """--positive names a true class. Predictions in other words, such as 0 and 1, need none."""
    from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, POSITIVE_FOR

    # If the user calls `no` positive, whether a predicted 1 means that would be a guess.
    if typed is not None and typed.casefold() not in POSITIVE_FOR:
        classes, calls = (
            {label.casefold() for label in table.levels(column, most=MOST_SPELLINGS)}
            for column in (truth, predicted)
        )
        if not (calls <= classes or typed.casefold() in calls):
            call = table.positive_label(predicted, None)
            table.notes.append(
                f"{quoted(call)} in column {quoted(predicted)} is taken to predict "
                f"{quoted(typed)}. If it predicts the other class, name that with --positive."
            )
            return call
    return table.positive_label(predicted, typed)


def _counts(options: Confusion, sources: Sources) -> tuple[list[int], dict[str, Cell]]:
    """tp, fp, fn and tn; and for columns, the flat value `positive`."""
    if options.truth is None and options.predicted is None:
        counts = [getattr(options, cell) for cell in _CELLS]
        if None in counts:
            raise options.missing(*_CELLS, remedy="Give all four, or --truth and --predicted.")
        options.forbid("positive", when="without --truth")
        return counts, {}
    options.forbid(*_CELLS, when="with --truth or --predicted")
    if options.truth is None or options.predicted is None:
        raise options.missing("truth", "predicted", remedy="Name both columns.")
    table = sources.table()
    truth = table.column(options.truth, "--truth")
    predicted = table.column(options.predicted, "--predicted")
    binary = {truth: table.positive_label(truth, options.positive)}
    binary[predicted] = _positive_call(table, truth, predicted, options.positive)
    tally = np.zeros(4, int)
    for batch in table.batches(binary=binary, weighted=True):
        cells = 3 - batch.numbers[truth] - 2 * batch.numbers[predicted]
        tally += np.bincount(cells.astype(int), batch.counts, 4).astype(int)
    return tally.tolist(), {"positive": binary[truth]}


def _values(confusion: ConfusionMatrix, options: Confusion, **positive: Cell) -> dict[str, Any]:
    estimates = confusion.estimates()
    values: dict[str, Any] = {"n": confusion.n.astype(np.int64)}
    for rate in _RATES:
        lower, upper = confusion.interval(rate, options.level, options.interval)
        values |= {rate: estimates[rate], f"{rate}_lower": lower, f"{rate}_upper": upper}
    observed = {name: estimates[name] for name in ("precision", "npv", "accuracy", "f1")}
    # At a given prevalence the observed precision can be far too high.
    next_call = {} if confusion.prevalence is None else {"p_call_right": confusion.p_call_right()}
    return values | observed | positive | next_call


def _metrics(confusion: ConfusionMatrix, options: Confusion) -> dict[str, Any]:
    ends = floats([confusion.interval(name, options.level, options.interval) for name in METRICS])
    estimates = floats(list(confusion.estimates().values()))
    return {"metric": METRICS, "estimate": estimates, "lower": ends[:, 0], "upper": ends[:, 1]}


def _meaning(values: Mapping[str, Array], prevalence: float | None) -> str:
    claims = {
        "sensitivity": "finds {} of the positives",
        "specificity": "clears {} of the negatives",
    }
    if prevalence is None:
        claims["precision"] = "is right in {} of its positive calls"
    known = (claim.format(percent(values[k])) for k, claim in claims.items() if values[k] >= 0)
    sentence = f"The classifier {listed(known)}."
    if prevalence is None or np.isnan(values["p_call_right"]):
        return sentence
    return (
        f"{sentence} At a prevalence of {percent(prevalence)}, the chance that a positive call is "
        f"right is {chance_in_words(float(values['p_call_right']))}."
    )


def _notes(confusion: ConfusionMatrix, values: Mapping[str, Array]) -> list[str]:
    notes = []
    if undefined := [name for name, x in confusion.estimates().items() if np.isnan(x)]:
        notes.append(
            f"A row or a column of the table is empty, which leaves {listed(undefined)} undefined."
        )
    if values["precision"] > _OVERSTATED * values.get("p_call_right", np.inf):
        mistakes = counted(floats(confusion.fp), "false positive")
        notes.append(
            f"The precision of {number(values['precision'])} takes the observed rates as exact, "
            f"though it rests on {mistakes}. Allowing for that, the chance that a positive call is "
            f"right is {number(values['p_call_right'])}."
        )
    return notes


def _steps(confusion: ConfusionMatrix, values: Mapping[str, Array], interval: str) -> list[str]:
    tp, fp, fn, tn = (getattr(confusion, cell) for cell in _CELLS)
    calls = f"tp / (tp + fp) = {number(values['precision'])}, at the study's own prevalence."
    if confusion.prevalence is not None:
        calls = (
            f"at a prevalence p of {number(confusion.prevalence)}, Bayes' rule gives p sensitivity "
            f"/ (p sensitivity + (1-p) (1-specificity)) = {number(values['precision'])}. Its "
            "interval integrates over both posteriors, and their means in place of the observed "
            f"rates give the chance for the next call, {number(values['p_call_right'])}."
        )
    rates = [
        f"{confusion.posterior(rate)} for {rate}, whose {interval} lies "
        f"{between(values[f'{rate}_lower'], values[f'{rate}_upper'])}"
        for rate in _RATES
        if values[rate] >= 0
    ]
    return [
        f"Likelihood: each metric is a binomial proportion. {tp} of {tp + fn} positives were "
        f"found, and {tn} of {tn + fp} negatives were cleared.",
        "Prior: uniform, which is beta(1,1), for each.",
        f"Posterior: {', and '.join(rates)}. These are credible intervals; Clopper-Pearson "
        "confidence intervals are a little wider.",
        f"Precision: {calls}",
        f"Conclusion: {_meaning(values, confusion.prevalence)}",
    ]


def _robustness(confusion: ConfusionMatrix, options: Confusion) -> Robustness:
    def ends(prior: float) -> Array:
        other = replace(confusion, prior=prior)
        return floats([other.interval(rate, options.level, options.interval) for rate in _RATES])

    given, cases = ends(confusion.prior), []
    keys = [f"{rate}_{end}" for rate in _RATES for end in ("lower", "upper")]
    for name, prior in _PRIORS.items():
        found = ends(prior)
        conclusion = estimate_conclusion(found.mean(axis=1), given.mean(axis=1), np.ptp(given, 1))
        values = dict(zip(keys, found.ravel(), strict=True))
        cases.append(PriorCase(name, f"beta({prior:g},{prior:g})", values, conclusion))
    return Robustness(cases)


def run(options: Confusion, sources: Sources) -> Report:
    counts, positive = _counts(options, sources)
    tp, fp, fn, tn = counts
    confusion = ConfusionMatrix(tp, fp, fn, tn, options.prevalence)
    values, metrics = _values(confusion, options, **positive), _metrics(confusion, options)
    prevalence = (tp + fn) / sum(counts) if options.prevalence is None else options.prevalence
    inputs = dict(zip(_CELLS, counts, strict=True)) | {"prevalence": prevalence, "prior": "uniform"}
    title = "Confusion table"
    report = Report(
        title=title,
        inputs=inputs | asked_about(options),
        values=values,
        labels=_LABELS,
        tables={"metrics": Rows.of(metrics)},
        main_table="metrics",
        bounds=bounds_of((0, 1), "metrics."),
        meaning=_meaning(values, options.prevalence),
        notes=_notes(confusion, values),
        steps=lambda: _steps(confusion, values, interval_name(options)),
        figures=lambda: [Forest(title, "proportion", *metrics.values())],
        robustness=lambda: _robustness(confusion, options),
    )
    return with_one_rate_checked(report, options.dispersion, options)


def each(options: Confusion, amounts: Mapping[str, Array], sources: Sources) -> Columns:
    tp, fp, fn, tn = (amounts[cell] for cell in _CELLS)
    return _values(ConfusionMatrix(tp, fp, fn, tn, options.prevalence), options)
