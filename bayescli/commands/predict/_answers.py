"""The columns, words and pictures of each kind of prediction: an amount, a chance, or labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.commands.predict._decisions import DECISION_OPTIONS, loss_matrix
from bayescli.commands.predict._models import PredictiveModel, for_each_label
from bayescli.core.arrays import LARGEST_COUNT, Array
from bayescli.figures import Band, Bars, Chart, Figure, Forest, Series
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch
from bayescli.options.prediction import Predict
from bayescli.phrases import between, number, percent, quoted
from bayescli.report import Columns, Rows, input_names

Added: TypeAlias = dict[str, NDArray[Any]]

_MOST_DRAWN = 30
_FEW_CLASSES, _FOR_PEOPLE = 3, ("best", "probability", "decision")


class Answer(ABC):
    """What is added to each row, under the options of this call."""

    keys: Sequence[str]
    inputs: dict[str, Any]
    actions: Sequence[str] = ()  # what the column `decision` can hold

    def __init__(self, model: PredictiveModel, options: Predict) -> None:
        self.model, self._options = model, options

    def predict(self, batch: Batch) -> Added:
        """The column of each key, with NaN or None in rows that cannot be predicted."""
        results = self.model.predict(batch, self._options.level, self._options.interval)
        return dict(zip(self.keys, self._columns(results), strict=True))

    @abstractmethod
    def _columns(self, results: Array) -> Sequence[NDArray[Any]]:
        """From the model's results."""

    @abstractmethod
    def words(self, row: int, *cells: Any) -> tuple[str, list[str]]:
        """A sentence on one row and its added cells, and the steps that led to them."""

    @abstractmethod
    def figure(self, batch: Batch) -> Figure:
        """A picture of some rows that can all be predicted."""

    def for_people(self, rows: Rows) -> Rows | None:
        """A narrower table, if the terminal needs one."""
        return None

    def _intervals(self, batch: Batch, label: str, band: str) -> Figure:
        """The first key along the model's only column, if it has just one, and else by row."""
        model, key, added = self.model, self.keys[0], self.predict(batch)
        cells = np.array([added[key + end] for end in ("", "_lower", "_upper")], float)
        if model.labels or len(model.numbers) != 1 or np.ptp(batch.numbers[model.numbers[0]]) == 0:
            names = [f"row {row}" for row in batch.rows[:_MOST_DRAWN]]
            return Forest(model.title, label, names, *cells[:, :_MOST_DRAWN])
        x, order = np.unique(batch.numbers[model.numbers[0]], return_index=True)
        middle, lower, upper = cells[:, order]
        series, bands = [Series(key, x, middle)], [Band(band, x, lower, upper)]
        return Chart(model.title, model.numbers[0], label, series, bands)


def _as_counts(values: Array) -> NDArray[Any]:
    gaps = np.isnan(values)
    if (values > LARGEST_COUNT).any():
        return values
    whole = np.nan_to_num(values).astype(np.int64)
    return np.where(gaps, np.array(None), whole) if gaps.any() else whole


class Amounts(Answer):
    """A new measurement or count, with its interval."""

    keys = ("prediction", "prediction_sd", "prediction_lower", "prediction_upper", "fit_sd")

    def __init__(self, model: PredictiveModel, options: Predict) -> None:
        super().__init__(model, options)
        when = f"with a {model.family_name} model, which has no classes"
        options.forbid(*DECISION_OPTIONS, when=when)
        self.inputs = asked_about(options)

    def _columns(self, results: Array) -> Sequence[NDArray[Any]]:
        mean, sd, *ends, fit_sd = results
        return [mean, sd, *(map(_as_counts, ends) if self.model.is_whole else ends), fit_sd]

    def words(self, row: int, *cells: Any) -> tuple[str, list[str]]:
        (mean, sd, lower, upper, fit_sd), model = cells, self.model
        rule = "has the stated probability"
        if model.is_whole:
            rule = "has at least the stated probability, as counts are whole"
        exposed = f", for its {model.exposure}" if model.exposure else ""
        sentence = (
            f"For row {row}, {model.response} is expected to be {number(mean)}, and with "
            f"{percent(self._options.level, 6)} probability lies {between(lower, upper)}."
        )
        return sentence, [
            *model.steps(model.response),
            f"Mean: over the posterior, the expected {model.response} of row {row}{exposed} has "
            f"the mean {number(mean)} and the sd {number(fit_sd)}, which is fit_sd.",
            f"New observation: add to that variance the row's own, which gives sd {number(sd)}.",
            f"Interval: the {interval_name(self._options)} lies {between(lower, upper)}. It comes "
            f"from the predictive distribution's own quantiles, and {rule}. It is for one new "
            "observation; an interval for the mean would be narrower.",
        ]

    def figure(self, batch: Batch) -> Figure:
        return self._intervals(batch, self.model.response, "predictive interval")


class Chances(Answer):
    """The probability of the positive class with its interval, and a decision."""

    keys = ("probability", "decision", "probability_lower", "probability_upper")

    def __init__(self, model: PredictiveModel, options: Predict, sources: Sources) -> None:
        super().__init__(model, options)
        self._positive = model.classes[1]
        self._losses = loss_matrix(options, sources, model.classes, self._positive)
        self.actions = self._losses.actions
        self.inputs = {"positive": self._positive} | self._losses.inputs | asked_about(options)

    def _columns(self, results: Array) -> Sequence[NDArray[Any]]:
        p, *ends = results
        return [p, self._losses.decisions(np.column_stack([1 - p, p])), *ends]

    def words(self, row: int, *cells: Any) -> tuple[str, list[str]]:
        p, decision, lower, upper = cells
        sentence = (
            f"For row {row}, {self.model.response} is {quoted(self._positive)} with probability "
            f"{percent(p)}, and the decision is {quoted(str(decision))}."
        )
        return sentence, [
            *self.model.steps(quoted(self._positive)),
            f"Average: over the posterior, that is {number(p)} for row {row}, with its "
            f"{interval_name(self._options)} {between(lower, upper)}. Putting in the best "
            "coefficients alone, as R's predict does, ignores the doubt about them and gives a "
            "probability further from one half.",
            self._losses.step([1 - p, p], str(decision)),
        ]

    def figure(self, batch: Batch) -> Figure:
        return self._intervals(batch, f"probability of {self._positive}", "credible interval")


class Shares(Answer):
    """The probability of each of several labels, and a decision."""

    _METHOD = "Average: over the posterior, row {row} has the probabilities {each}."

    def __init__(self, model: PredictiveModel, options: Predict, sources: Sources) -> None:
        super().__init__(model, options)
        self._losses = loss_matrix(options, sources, model.classes)
        self.actions, self.inputs = self._losses.actions, self._losses.inputs
        self.keys = [*(f"p_{label}" for label in model.classes), "decision"]

    def _columns(self, results: Array) -> Sequence[NDArray[Any]]:
        return [*results, self._losses.decisions(results.T)]

    def words(self, row: int, *cells: Any) -> tuple[str, list[str]]:
        (*chances, decision), model = cells, self.model
        label = model.classes[chances.index(max(chances))]
        sentence = (
            f"For row {row}, the most probable {model.response} is {quoted(label)}, at "
            f"{percent(max(chances))}, and the decision is {quoted(decision)}."
        )
        return sentence, [
            *model.steps(model.response),
            self._METHOD.format(row=row, each=for_each_label(chances, model.classes)),
            self._losses.step(chances, decision),
        ]

    def figure(self, batch: Batch) -> Figure:
        *shares, _ = self.predict(batch).values()
        label = f"probability, averaged over {batch.size:,} rows"
        return Bars(self.model.title, label, self.model.classes, np.mean(shares, axis=1))

    def for_people(self, rows: Rows) -> Rows | None:
        """Only each row's most probable label, since a page has no room for many columns."""
        classes = np.array(self.model.classes, object)
        echoed = rows.names[1 : -len(self.keys)]
        headings = {"row": "row"} | input_names(echoed, ["row", *_FOR_PEOPLE])

        def chunks() -> Iterator[Columns]:
            for chunk in rows.chunks():
                chances = np.array([chunk[key] for key in self.keys[:-1]])
                most = chances.max(axis=0)
                labels = np.where(np.isnan(most), None, classes[chances.argmax(axis=0)])
                added = dict(zip(_FOR_PEOPLE, (labels, most, chunk["decision"]), strict=True))
                yield {heading: chunk[name] for name, heading in headings.items()} | added

        brief = Rows([*headings.values(), *_FOR_PEOPLE], chunks, rows.shown)
        return brief if len(classes) > _FEW_CLASSES else None


class Classes(Shares):
    """The same from a classifier, whose picture is of the decisions."""

    _METHOD = (
        "Posterior: for row {row}, multiply by the likelihood of each feature in each class, and "
        "scale to a sum of 1. That gives {each}."
    )

    def figure(self, batch: Batch) -> Figure:
        decisions = self.predict(batch)["decision"]
        decided = [int((decisions == action).sum()) for action in self.actions]
        return Bars(f"Decisions for {batch.size:,} rows", "rows", self.actions, decided)
