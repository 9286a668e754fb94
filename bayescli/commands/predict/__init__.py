"""`bayescli predict`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayescli.commands.predict._answers import Amounts, Answer, Chances, Classes, Shares
from bayescli.commands.predict._models import (
    Classifier,
    PredictiveModel,
    Reasons,
    Regression,
    any_of,
)
from bayescli.core.arrays import Mask
from bayescli.figures import Bars
from bayescli.inputs.formulas.rows import pieces
from bayescli.inputs.saved_models import SavedRegression, read_model
from bayescli.inputs.saved_models.classifier import SavedClassifier
from bayescli.inputs.saved_models.envelope import SavedModel
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch, Table
from bayescli.options.prediction import Predict
from bayescli.phrases import counted, file_name, listed
from bayescli.progress import progress
from bayescli.report import Columns, Doubt, Report, Rows, input_names

_NOTHING = "No row could be predicted."
_SAMPLE_ROWS = 500


class _Tally:
    """How many rows have any of some reasons, how many have each, and where each first occurs."""

    def __init__(self) -> None:
        self.total, self._counts, self._firsts = 0, Counter[str](), dict[str, int]()

    def add(self, batch: Batch, reasons: Reasons) -> Mask:
        """Count a batch, and return its rows that have some reason."""
        for reason, rows in reasons.items():
            if rows.any():
                self._counts[reason] += int(rows.sum())
                self._firsts.setdefault(reason, int(batch.rows[rows.argmax()]))
        marked = any_of(reasons, batch.size)
        self.total += int(marked.sum())
        return marked

    def notes(self, opening: str, n: int) -> list[str]:
        """`opening: 3 of 10 rows, ...`, if there are any."""
        each = (
            f"{count:,} with {reason} ({'first: ' * (count > 1)}row {self._firsts[reason]})"
            for reason, count in self._counts.most_common()
        )
        note = f"{opening}, in {self.total:,} of {counted(n, 'row')}: {listed(each, most=5)}."
        return [note] if self.total else []


def _batches(
    table: Table, model: PredictiveModel, echoed: Sequence[str] = ()
) -> Iterator[tuple[Batch, Batch]]:
    """Rows as read, and under the model's names, which may differ from the headings in case."""
    numbers, labels = (
        {name: table.column(name, "which the model needs") for name in names}
        for names in (model.numbers, model.labels)
    )
    raw = table.raw_for_echo(echoed, set(numbers.values())) if echoed else []
    for whole in table.batches(
        numbers=list(numbers.values()),
        labels=list(labels.values()),
        raw=raw or ([] if numbers or labels else table.columns[:1]),
        drop_missing=False,
        dates=model.reads_dates,
    ):
        for batch in pieces(whole, model.width):
            renamed = replace(
                batch,
                numbers={name: batch.numbers[real] for name, real in numbers.items()},
                labels={name: batch.labels[real] for name, real in labels.items()},
            )
            yield batch, renamed


def _screened(table: Table, model: PredictiveModel) -> tuple[int, int, Batch | None]:
    """A first pass, so that bad input is refused before any row is printed.

    It gives the number of rows, the number that can be predicted, and a sample of those.
    """
    n, faults, cautions, sample = 0, _Tally(), _Tally(), None
    for _, batch in _batches(table, model):
        ruled_out, risky = model.screen(batch)
        n, sound = n + batch.size, ~faults.add(batch, ruled_out)
        cautions.add(batch, {reason: rows & sound for reason, rows in risky.items()})
        if sample is None and sound.any():
            sample = batch.part(np.flatnonzero(sound)[:_SAMPLE_ROWS])
    model.notes.extend(faults.notes("No prediction, so empty cells", n))
    model.notes.extend(cautions.notes(model.caution, n))
    return n, n - faults.total, sample


def _predictions(table: Table, answer: Answer, n: int) -> Rows:
    echoed = list(table.columns)
    headings = input_names(echoed, ["row", *answer.keys])

    def chunks() -> Iterator[Columns]:
        with progress("Predicting", n) as advance:
            for batch, renamed in _batches(table, answer.model, echoed):
                echo = {headings[name]: cells for name, cells in table.echo(batch, echoed).items()}
                yield {"row": batch.rows, **echo, **answer.predict(renamed)}
                advance(batch.size)

    rows = Rows(["row", *headings.values(), *answer.keys], chunks, shown=20)
    return replace(rows, for_people=answer.for_people(rows))


def _answer(saved: SavedModel, options: Predict, sources: Sources) -> Answer:
    if isinstance(saved, SavedClassifier):
        return Classes(Classifier(saved), options, sources)
    if isinstance(saved, SavedRegression):
        model: PredictiveModel = Regression(saved)
    else:
        from bayescli.commands.predict._written import Written

        model = Written(saved)
    if not model.classes:
        return Amounts(model, options)
    return (Shares if model.labelled else Chances)(model, options, sources)


def run(options: Predict, sources: Sources) -> Report:
    options.forbid("weight", when="with predict, which answers each row once")
    saved, doubts = read_model(sources.text(options.model, "MODEL"), file_name(options.model))
    answer, table = _answer(saved, options, sources), sources.table()
    n, predicted, sample = _screened(table, answer.model)
    meaning, steps = _NOTHING, [_NOTHING]
    if sample:
        first = answer.predict(sample.part(slice(1))).values()
        meaning, steps = answer.words(int(sample.rows[0]), *(cells[0] for cells in first))
    nothing = Bars(_NOTHING, "rows", ["read", "predicted"], [n, 0])
    return Report(
        title=answer.model.title,
        inputs={"model": options.model, **answer.inputs},
        values={"n": n, "predicted": predicted},
        labels={"n": "rows", "predicted": "rows with a prediction"},
        tables={"predictions": _predictions(table, answer, n)},
        main_table="predictions",
        choices={"decision": answer.actions} if answer.actions else {},
        meaning=meaning,
        doubts=[Doubt(check, f"In the saved fit: {said}") for check, said in doubts.items()],
        notes=answer.model.notes,
        steps=lambda: steps,
        figures=lambda: [answer.figure(sample) if sample else nothing],
    )
