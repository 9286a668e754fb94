"""What `predict` asks of a saved posterior, be it a regression's or a written model's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from bayescli.commands.predict._predicting import Added, Doubts, Predicting
from bayescli.core.arrays import Array
from bayescli.core.distributions import IntervalKind
from bayescli.figures import Band, Chart, Figure, Series
from bayescli.inputs.tables import Batch

MOST_DRAWN = 30


def row_labels(batch: Batch) -> list[str]:
    """Labels for the rows that a picture has room for."""
    return [f"row {row}" for row in batch.rows[:MOST_DRAWN]]


class PredictiveModel(ABC):
    """Its results have a column for each row of a batch, which is NaN where there is a fault."""

    title: str
    family_name: str
    response: str
    numbers: Sequence[str]
    labels: Sequence[str]
    reads_dates: bool
    width: int
    classes: Sequence[str]
    is_whole: bool
    has_groups: bool
    exposure: str | None = None

    @cached_property
    def notes(self) -> list[str]:
        """Remarks on the whole call, which grow as the rows go by."""
        return []

    def note(self, note: str) -> None:
        """Add a remark, once."""
        if note not in self.notes:
            self.notes.append(note)

    @abstractmethod
    def doubts(self, batch: Batch) -> Doubts:
        """Which rows cannot be predicted, or should be taken with care."""

    @abstractmethod
    def amounts(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        """The fields of a `Prediction`."""

    @abstractmethod
    def chances(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        """The probability of the last of two classes, and the ends of its interval."""

    @abstractmethod
    def steps(self, subject: str) -> list[str]:
        """The posterior, and the likelihood of the `subject`."""


Held = TypeVar("Held", bound=PredictiveModel)


class FromModel(Predicting, Generic[Held]):
    """Predictions of any kind from such a model."""

    caution = "Extrapolation beyond the training data, where the intervals may be too narrow"

    def __init__(self, model: Held) -> None:
        self._model, self._response, self.notes = model, model.response, model.notes
        self.title = f"{model.title} model's predictions of {model.response}"
        self.numbers, self.labels, self.width = model.numbers, model.labels, model.width
        self.reads_dates = model.reads_dates
        if model.has_groups:
            self.caution = "Beyond the training data"

    def doubts(self, batch: Batch) -> Doubts:
        return self._model.doubts(batch)

    def _curve(self, batch: Batch, added: Added, y_label: str, band: str) -> list[Figure]:
        """The predictions along the model's only column, if it has just one."""
        if self.labels or len(self.numbers) != 1 or np.ptp(batch.numbers[self.numbers[0]]) == 0:
            return []
        x, order = np.unique(batch.numbers[self.numbers[0]], return_index=True)
        key = self.added[0]
        ends = [added[f"{key}_{end}"][order].astype(float) for end in ("lower", "upper")]
        series = [Series(key, x, added[key][order])]
        return [Chart(self.title, self.numbers[0], y_label, series, [Band(band, x, *ends)])]
