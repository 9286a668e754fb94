"""What `predict` asks of every kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from bayescli.core.arrays import Mask
from bayescli.figures import Figure
from bayescli.inputs.tables import Batch

Added = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Doubts:
    """Rows of a batch, by reason. Those with `faults` get no prediction.

    A fault reads like `a missing value in 'x'`, and a caution like `'x' is below 3`.
    """

    faults: dict[str, Mask] = field(default_factory=dict)
    cautions: dict[str, Mask] = field(default_factory=dict)


class Predicting(ABC):
    """A saved model with the options of this call. Its batches use the model's column names."""

    title: str
    caution: str  # opens the note on the rows that have `Doubts.cautions`
    numbers: Sequence[str]
    labels: Sequence[str]
    reads_dates = False  # among its numbers, as days
    added: Sequence[str]
    classes: Sequence[str] = ()  # the labels whose probabilities are added
    actions: Sequence[str] = ()  # what the column `decision` can hold
    inputs: dict[str, Any]
    width: int  # the cells that one row takes while it is worked on

    @cached_property
    def class_keys(self) -> list[str]:
        """The column of each class's probability."""
        return [f"p_{label}" for label in self.classes]

    @cached_property
    def notes(self) -> list[str]:
        """Remarks on the whole call, to which `predict` may add as the rows go by."""
        return []

    @abstractmethod
    def doubts(self, batch: Batch) -> Doubts:
        """Which rows cannot be predicted, or should be taken with care."""

    @abstractmethod
    def predict(self, batch: Batch) -> Added:
        """The `added` columns, with NaN or None in rows that have a fault."""

    @abstractmethod
    def meaning(self, row: int, first: dict[str, Any]) -> str:
        """A sentence on one row, whose added cells are `first`."""

    @abstractmethod
    def steps(self, row: int, first: dict[str, Any]) -> list[str]:
        """How that row's prediction came about."""

    @abstractmethod
    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        """Pictures of some rows that were all predicted."""
