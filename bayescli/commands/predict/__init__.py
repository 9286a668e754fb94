"""`bayescli predict`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescli.commands.predict._amounts import Amounts
from bayescli.commands.predict._chances import Chances, Ranks
from bayescli.commands.predict._classes import Classes
from bayescli.commands.predict._first_pass import FirstPass
from bayescli.commands.predict._models import PredictiveModel
from bayescli.commands.predict._predicting import Added, Predicting
from bayescli.commands.predict._regressions import Regression
from bayescli.figures import Bars, Figure
from bayescli.inputs.formulas.rows import pieces
from bayescli.inputs.saved_models import SavedRegression, read_model
from bayescli.inputs.saved_models.classifier import SavedClassifier
from bayescli.inputs.saved_models.envelope import SavedModel
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch, Table
from bayescli.options.prediction import Predict
from bayescli.phrases import file_name
from bayescli.progress import progress
from bayescli.report import Columns, Doubt, Report, Rows, input_names

_NOTHING = "No row could be predicted."
_FEW_CLASSES, _FOR_PEOPLE = 3, ("best", "probability", "decision")


class _NewRows:
    """A table as a model reads it, although its headings may differ in case."""

    def __init__(self, table: Table, forecast: Predicting) -> None:
        self._table, self._forecast = table, forecast
        self._numbers, self._labels = (
            {name: table.column(name, "which the model needs") for name in names}
            for names in (forecast.numbers, forecast.labels)
        )
        self._echoed = list(table.columns)
        self._headings = input_names(self._echoed, ["row", *forecast.added])

    def _read(self, raw: Sequence[str]) -> Iterator[Batch]:
        numbers, labels = list(self._numbers.values()), list(self._labels.values())
        raw = raw or ([] if numbers or labels else self._table.columns[:1])
        for batch in self._table.batches(
            numbers=numbers,
            labels=labels,
            raw=raw,
            drop_missing=False,
            dates=self._forecast.reads_dates,
        ):
            yield from pieces(batch, self._forecast.width)

    def _renamed(self, batch: Batch) -> Batch:
        return replace(
            batch,
            numbers={name: batch.numbers[real] for name, real in self._numbers.items()},
            labels={name: batch.labels[real] for name, real in self._labels.items()},
        )

    def batches(self) -> Iterator[Batch]:
        return map(self._renamed, self._read(()))

    def predictions(self, n: int) -> Rows:
        def chunks() -> Iterator[Columns]:
            raw = self._table.raw_for_echo(self._echoed, set(self._numbers.values()))
            with progress("Predicting", n) as advance:
                for batch in self._read(raw):
                    echo = self._table.echo(batch, self._echoed)
                    inputs = {self._headings[name]: cells for name, cells in echo.items()}
                    added = self._forecast.predict(self._renamed(batch))
                    yield {"row": batch.rows, **inputs, **added}
                    advance(batch.size)

        rows = Rows(["row", *self._headings.values(), *self._forecast.added], chunks, shown=20)
        if len(self._forecast.classes) <= _FEW_CLASSES:
            return rows
        return replace(rows, for_people=_likeliest(rows, self._forecast))


def _likeliest(rows: Rows, forecast: Predicting) -> Rows:
    """Only each row's most probable label, since a page has no room for all their columns."""
    classes, keys = forecast.classes, forecast.class_keys
    echoed = rows.names[1 : rows.names.index(keys[0])]
    headings = {"row": "row"} | input_names(echoed, ["row", *_FOR_PEOPLE])

    def chunks() -> Iterator[Columns]:
        for chunk in rows.chunks():
            chances = np.array([chunk[key] for key in keys])
            most = chances.max(axis=0)
            labels = np.where(
                np.isnan(most), None, np.array(classes, object)[chances.argmax(axis=0)]
            )
            added = dict(zip(_FOR_PEOPLE, (labels, most, chunk["decision"]), strict=True))
            yield {heading: chunk[name] for name, heading in headings.items()} | added

    return Rows([*headings.values(), *_FOR_PEOPLE], chunks, rows.shown)


class _Example:
    """The words and pictures, from the first rows that can be predicted."""

    def __init__(self, forecast: Predicting, sample: Batch) -> None:
        self._forecast, self._sample = forecast, sample

    @cached_property
    def _first(self) -> tuple[int, dict[str, Any]]:
        added: Added = self._forecast.predict(self._sample.part(slice(1)))
        return int(self._sample.rows[0]), {key: cells[0] for key, cells in added.items()}

    def meaning(self) -> str:
        return self._forecast.meaning(*self._first)

    def steps(self) -> list[str]:
        return self._forecast.steps(*self._first)

    def figures(self) -> list[Figure]:
        return self._forecast.figures(self._sample, self._forecast.predict(self._sample))


def _forecast(model: SavedModel, options: Predict, sources: Sources) -> Predicting:
    if isinstance(model, SavedClassifier):
        return Classes(model, options, sources)
    held: PredictiveModel
    if isinstance(model, SavedRegression):
        held = Regression(model)
        if model.frame.family.labelled:
            return Ranks(held, options, sources)
    else:
        from bayescli.commands.predict._written import Written

        held = Written(model)
    return Chances(held, options, sources) if held.classes else Amounts(held, options)


def run(options: Predict, sources: Sources) -> Report:
    options.forbid("weight", when="with predict, which answers each row once")
    model, doubts = read_model(sources.text(options.model, "MODEL"), file_name(options.model))
    forecast = _forecast(model, options, sources)
    rows = _NewRows(sources.table(), forecast)
    survey = FirstPass(forecast, rows.batches())
    example = _Example(forecast, survey.sample) if survey.sample else None
    forecast.notes.extend(survey.faults.note("No prediction, so empty cells", survey.n))
    forecast.notes.extend(survey.cautions.note(forecast.caution, survey.n))
    return Report(
        title=forecast.title,
        inputs={"model": options.model, **forecast.inputs},
        values={"n": survey.n, "predicted": survey.n - survey.faults.total},
        labels={"n": "rows", "predicted": "rows with a prediction"},
        tables={"predictions": rows.predictions(survey.n)},
        main_table="predictions",
        choices={"decision": forecast.actions} if forecast.actions else {},
        meaning=example.meaning() if example else _NOTHING,
        doubts=[Doubt(check, f"In the saved fit: {said}") for check, said in doubts.items()],
        notes=forecast.notes,
        steps=example.steps if example else lambda: [_NOTHING],
        figures=example.figures
        if example
        else lambda: [Bars(_NOTHING, "rows", ["read", "predicted"], [survey.n, 0])],
    )
