"""A linear, logistic, probit or Poisson model as a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.predictors import Coefficients, GlmFamily, GlmPredictor, LinearPredictor
from bayescli.inputs.formulas import Design
from bayescli.inputs.saved_models.fields import array, entry, file_text, texts, wrong
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, POSITIVE_FOR, outcome

REGRESSIONS: dict[str, GlmFamily | None] = {
    "linear": None,
    "logistic": "logistic",
    "probit": "probit",
    "poisson": "poisson",
}
_TWO_CLASSES = ("logistic", "probit")


def _each_once(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


@dataclass(frozen=True)
class SavedRegression:
    """The predictor's columns are the working columns of all the designs, side by side.

    `ranges` are those of the training rows. `classes` are the negative and the positive label.
    """

    designs: Sequence[Design]
    predictor: LinearPredictor | GlmPredictor
    ranges: Mapping[str, Array]
    classes: Sequence[str] = ()
    exposure: str | None = None

    @property
    def kind(self) -> str:
        """One of REGRESSIONS."""
        return self.predictor.family if isinstance(self.predictor, GlmPredictor) else "linear"

    @cached_property
    def number_columns(self) -> list[str]:
        """The columns that prediction reads as numbers."""
        exposure = [self.exposure] if self.exposure else []
        return _each_once([*(design.number_columns for design in self.designs), exposure])

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns that prediction reads as labels."""
        return _each_once(design.label_columns for design in self.designs)

    def text(self) -> str:
        """The whole file."""
        predictor = self.predictor
        entries: dict[str, Any] = {"designs": [design.to_json() for design in self.designs]}
        entries["ranges"] = self.ranges
        if isinstance(predictor, LinearPredictor):
            df = float(predictor.df) if np.isfinite(predictor.df) else None
            entries |= {"df": df, "noise": predictor.noise}
        else:
            entries |= {"classes": self.classes} if self.classes else {"exposure": self.exposure}
        entries |= {"centre": predictor.centre, "parts": list(map(asdict, predictor.parts))}
        return file_text(self.kind, entries)

    @classmethod
    def from_json(cls, kind: str, data: dict[str, Any]) -> "SavedRegression":
        """The inverse of `text`, once parsed. A fault raises an InputError that names it."""
        designs = [Design.from_json(design) for design in entry(data, "designs", list)]
        if not designs:
            raise wrong("designs")
        centre = array(data, "centre", sum(len(design.column_names) for design in designs))
        parts = [_coefficients(part, len(centre)) for part in entry(data, "parts", list)]
        predictor: LinearPredictor | GlmPredictor
        if family := REGRESSIONS[kind]:
            predictor = GlmPredictor(parts, centre, family)
        else:
            df = np.inf if data.get("df", 0) is None else float(array(data, "df"))
            predictor = LinearPredictor(parts, centre, array(data, "noise", -1), df)
        classes = texts(data, "classes") if kind in _TWO_CLASSES else []
        if kind in _TWO_CLASSES and len(classes) != 2:
            raise wrong("classes")
        has_exposure = kind == "poisson" and data.get("exposure", "") is not None
        exposure = entry(data, "exposure", str) if has_exposure else None
        numbers = _each_once(design.number_columns for design in designs)
        ranges = {name: array(entry(data, "ranges", dict), name, 2) for name in numbers}
        return cls(designs, predictor, ranges, classes, exposure)


def _coefficients(part: object, width: int) -> Coefficients:
    weights, columns = array(part, "weights", -1), array(part, "columns", -1)
    if not np.isin(columns, np.arange(width)).all():
        raise wrong("columns")
    means, scales = array(part, "means", -1, -1), array(part, "scales", -1, -1)
    # JSON has no way to give the width of a matrix without rows.
    axes = array(part, "axes", -1, -1) if len(columns) else np.zeros((0, scales.shape[1]))
    return Coefficients(weights, means, axes, scales, columns.astype(np.intp))


def _ranges(designs: Sequence[Design], table: Table) -> dict[str, Array]:
    names = _each_once(design.number_columns for design in designs)
    batches = table.batches(numbers=names, complete=designs[0].complete) if names else ()
    ends = np.array([[(b.numbers[n].min(), b.numbers[n].max()) for n in names] for b in batches])
    return {n: np.array([ends[:, i].min(), ends[:, i].max()]) for i, n in enumerate(names)}


def _classes(design: Design, table: Table) -> list[str]:
    """Counts of successes have no labels, and a label that never occurred is made up."""
    if design.positive is None:
        return ["0", "1"]
    positive = outcome(design.positive)
    labels = table.levels(design.model.response.expression.word, most=MOST_SPELLINGS)
    others = [label for label in labels if outcome(label) != positive]
    others += [negative for negative, label in POSITIVE_FOR.items() if label == positive]
    return [others[0] if others else f"not {design.positive}", design.positive]


def model_text(
    design: Design | Sequence[Design],
    predictor: LinearPredictor | GlmPredictor,
    table: Table,
    *,
    exposure: str | None = None,
) -> str:
    """The file for `--save`. `table` holds the training rows, which are read once more."""
    designs = [design] if isinstance(design, Design) else design
    two_classes = isinstance(predictor, GlmPredictor) and predictor.family in _TWO_CLASSES
    classes = _classes(designs[0], table) if two_classes else ()
    return SavedRegression(designs, predictor, _ranges(designs, table), classes, exposure).text()
