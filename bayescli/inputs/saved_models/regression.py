"""Version 1: a linear, logistic, probit or Poisson model as a file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, cast, get_args

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.models.predictive import family_of
from bayescli.core.models.sample import Inputs
from bayescli.core.predictors import Coefficients, GlmFamily, GlmPredictor, LinearPredictor
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.frame import each_once
from bayescli.inputs.saved_models.fields import array, entry, file_text, texts, wrong
from bayescli.inputs.tables import Batch

_LINEAR = "linear"
REGRESSIONS = (_LINEAR, *get_args(GlmFamily))


@dataclass(frozen=True)
class SavedRegression:
    """The predictor's columns are the working columns of all the designs, side by side.

    `ranges` are those of the training rows. `classes` are the negative and the positive label.
    A normal approximation is `checked` if it was compared with the posterior before it was saved.
    """

    designs: Sequence[Design]
    predictor: LinearPredictor | GlmPredictor
    ranges: Mapping[str, Array]
    classes: Sequence[str] = ()
    exposure: str | None = None
    checked: bool = True

    @property
    def kind(self) -> str:
        """One of REGRESSIONS."""
        return self.predictor.family if isinstance(self.predictor, GlmPredictor) else _LINEAR

    @cached_property
    def number_columns(self) -> list[str]:
        """The columns that prediction reads as numbers."""
        exposure = [self.exposure] if self.exposure else []
        return each_once(*(design.number_columns for design in self.designs), exposure)

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns that prediction reads as labels."""
        return each_once(*(design.label_columns for design in self.designs))

    def inputs_for(self, batch: Batch) -> tuple[Inputs, dict[str, Mask]]:
        """New rows, and those that each fault rules out."""
        matrices, found = zip(*(design.matrix_for(batch) for design in self.designs), strict=True)
        matrix = np.hstack(matrices) if matrices[1:] else matrices[0]
        return Inputs(matrix, np.zeros(batch.size)), first_faults(found, batch.size)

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
            entries |= {"checked": True} if self.checked else {}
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
        if kind != _LINEAR:
            predictor = GlmPredictor(parts, centre, cast(GlmFamily, kind))
        else:
            df = np.inf if data.get("df", 0) is None else float(array(data, "df"))
            predictor = LinearPredictor(parts, centre, array(data, "noise", -1), df)
        family = family_of(predictor)
        classes = texts(data, "classes") if family.kind == "class" else []
        if family.kind == "class" and len(classes) != 2:
            raise wrong("classes")
        has_exposure = family.takes == "exposure" and data.get("exposure", "") is not None
        exposure = entry(data, "exposure", str) if has_exposure else None
        numbers = each_once(*(design.number_columns for design in designs))
        ranges = {name: array(entry(data, "ranges", dict), name, 2) for name in numbers}
        return cls(designs, predictor, ranges, classes, exposure, data.get("checked") is True)


def _coefficients(part: object, width: int) -> Coefficients:
    weights, columns = array(part, "weights", -1), array(part, "columns", -1)
    if not np.isin(columns, np.arange(width)).all():
        raise wrong("columns")
    means, scales = array(part, "means", -1, -1), array(part, "scales", -1, -1)
    # JSON has no way to give the width of a matrix without rows.
    axes = array(part, "axes", -1, -1) if len(columns) else np.zeros((0, scales.shape[1]))
    return Coefficients(weights, means, axes, scales, columns.astype(np.intp))
