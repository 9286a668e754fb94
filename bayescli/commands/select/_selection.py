"""The outcome of weighing models, whether they were listed or are all the subsets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bayescli.core.arrays import Array
from bayescli.core.selection import CoefficientMoments, SavedAverage, Search
from bayescli.inputs.formulas import Design


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`models` are the most probable of `count`, in order. `coefficients` are averaged over all.

    `details` fits the listed models, and gives their log evidence and their leave-one-out score.
    `log_null` is the log evidence of the model without terms. `terms` are for pictures and words.
    """

    method: Literal["listed", "enumeration", "mcmc"]
    count: int
    models: Sequence[str]
    probabilities: Array
    log_null: float
    details: Callable[[], tuple[Array, Array]]
    coefficients: Sequence[str]
    inclusion: Array
    moments: CoefficientMoments
    terms: dict[str, float]
    designs: Sequence[Design]
    predictor: Callable[[], SavedAverage]
    search: Search | None = None
    notes: list[str] = field(default_factory=list)
