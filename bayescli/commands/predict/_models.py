"""What `predict` asks of a saved model, and the answers of a regression and of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions import IntervalKind
from bayescli.core.models import predictive
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.sample import Inputs, Sample
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.frame import each_once
from bayescli.inputs.saved_models import SavedRegression
from bayescli.inputs.saved_models.classifier import SavedClassifier
from bayescli.inputs.tables import Batch
from bayescli.phrases import between, counted, listed, number, quoted

Reasons: TypeAlias = dict[str, Mask]  # a batch's rows, under words like `a missing value in 'x'`

HEAVY_TAILS = "The model's tails may be too heavy for a finite sd. Its intervals hold."
_WORKING_CELLS = 2**16  # rows times components, each of which may have a hundred nodes
_SKEWED = 1.0  # an sd of the linear predictor at which a normal approximation fails
_TOO_LARGE = "Some predictions are beyond float range, so their cells are empty. Check the units."
_LONG_RUN = (
    "Under ar(), these predictions are for times far from the data, where the last rows no longer "
    "tell. For the next few steps of a series, use bayescli forecast."
)
_UNCHECKED = (
    "This file holds an unchecked normal approximation, and some rows rest on so few events that "
    "their predictions may be far off. Fit and save the model again, which now stores draws if "
    "they are needed."
)


def any_of(reasons: Reasons, size: int) -> Mask:
    """Which of `size` rows have some reason."""
    return np.asarray(np.any([np.zeros(size, bool), *reasons.values()], axis=0))


def for_each_label(values: Sequence[float] | Array, labels: Sequence[str]) -> str:
    """`0.3 for 'a' and 0.7 for 'b'`."""
    pairs = zip(values, labels, strict=True)
    return listed((f"{number(value)} for {quoted(label)}" for value, label in pairs), most=8)


class PredictiveModel(ABC):
    """A saved model. Its batches have the columns `numbers` and `labels`, under its own names."""

    title: str
    family_name: str
    response: str
    numbers: Sequence[str]
    labels: Sequence[str]
    classes: Sequence[str]
    width = 1  # the cells that one row takes while it is worked on
    reads_dates = False  # among its numbers, as days
    labelled = False  # whether each class has a probability, and not just the positive one
    is_whole = has_groups = False
    exposure: str | None = None

    @cached_property
    def notes(self) -> list[str]:
        """Remarks on the whole call, which grow as the rows go by."""
        return []

    def note(self, note: str) -> None:
        """Add a remark, once."""
        if note not in self.notes:
            self.notes.append(note)

    @property
    def caution(self) -> str:
        """Opens the note on the rows to take with care."""
        if self.has_groups:
            return "Beyond the training data"
        risk = "the model may not hold" if self.classes else "the intervals may be too narrow"
        return f"Extrapolation beyond the training data, where {risk}"

    @abstractmethod
    def screen(self, batch: Batch) -> tuple[Reasons, Reasons]:
        """The rows that cannot be predicted, and those that should be taken with care."""

    @abstractmethod
    def predict(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        """A column for each row, which is NaN if the row cannot be predicted.

        It has the fields of a `Prediction` if there are no classes, each class's probability if
        they are `labelled`, and else the last one's probability and the ends of its interval.
        """

    @abstractmethod
    def steps(self, subject: str) -> list[str]:
        """What the file holds, and how that bears on the `subject`."""


class Classifier(PredictiveModel):
    """A model of `classify`."""

    response, labelled = "class", True
    caution = "Features that were ignored, being missing or never seen in training"

    def __init__(self, saved: SavedClassifier) -> None:
        self._saved, self.classes, features = saved, saved.classes, saved.features
        self.title = f"Predictions of {saved.response} from a naive Bayes model"
        self.numbers, self.labels = features.number_columns, features.label_columns
        self.width = len(features.numeric) + len(features.levels) + len(self.classes)

    def screen(self, batch: Batch) -> tuple[Reasons, Reasons]:
        known, features = self._saved.features, self._saved.features.of(batch)
        cautions = {
            f"no number for {quoted(variable.name)}": np.isnan(values)
            for variable, values in zip(known.numeric, features.numbers.T, strict=True)
        }
        for variable, found in zip(known.levels, features.counted, strict=True):
            column, unit = variable.expression.word, "word" if variable.kind == "text" else "level"
            unseen = np.bincount(found.rows[found.codes < 0], minlength=batch.size) > 0
            cautions[f"an unseen {unit} in {quoted(column)}"] = unseen
            cautions[f"a missing value in {quoted(column)}"] = batch.labels[column].codes < 0
        return {}, cautions

    def predict(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        return self._saved.model.probabilities(self._saved.features.of(batch)).T

    def steps(self, subject: str) -> list[str]:
        return [f"Prior: {for_each_label(self._saved.model.class_prior, self.classes)}."]


class Regression(PredictiveModel):
    """A model of `regress`, `laplace` or `select`."""

    def __init__(self, model: SavedRegression) -> None:
        frame, source = model.frame, model.predictive
        self._model, self._source, self._family = model, source, frame.family
        self.response, self.family_name = frame.design.response_name, frame.family.name
        self.title = f"{frame.family.title} model's predictions of {self.response}"
        self.classes, self.labelled = model.classes, frame.family.labelled
        self.is_whole, self.has_groups = frame.family.support.discrete, bool(frame.all_factors)
        self.exposure, self.labels = model.exposure, model.label_columns
        self.numbers = each_once(model.number_columns, [model.exposure] if model.exposure else [])
        designs = (*frame.designs, *model.other_designs)
        self.width = sum(len(design.column_names) for design in designs)
        self.reads_dates = any(design.reads_dates for design in designs)
        if isinstance(source, CoefficientMixture) and source.df <= 2 and np.any(source.noise):
            self.note("The model had too few rows for a finite sd. Its intervals hold.")
        if self._family.takes == "se" and not self._family.auxiliaries:
            self.note("The intervals are for the true value, before any sampling error.")

    def _inputs(self, batch: Batch) -> tuple[Inputs, Reasons, Mask]:
        """The rows as the model reads them, those with each fault, and those with none."""
        inputs, faults = self._model.inputs_for(batch)
        if exposure := self.exposure:
            lacking = {f"no exposure above 0 in {quoted(exposure)}": ~(batch.numbers[exposure] > 0)}
            faults = first_faults([faults, lacking], batch.size)
        return inputs, faults, ~any_of(faults, batch.size)

    def _is_rough(self, matrix: Array, sound: Mask) -> bool:
        """Whether an unchecked normal approximation is too wide to be right at some of the rows."""
        model, source = self._model, self._source
        if isinstance(source, Sample) or model.checked or source.noise is not None:
            return False
        rows = matrix[sound] - source.centre
        normal = (part for part in source.parts if part.axes.size)
        return any((part.project(rows)[1] > _SKEWED).any() for part in normal)

    def screen(self, batch: Batch) -> tuple[Reasons, Reasons]:
        inputs, faults, sound = self._inputs(batch)
        cautions = {}
        for name, (low, high) in self._model.ranges.items():
            outside = (batch.numbers[name] < low) | (batch.numbers[name] > high)
            cautions[f"{quoted(name)} not {between(low, high)}"] = outside
        for side, rows in zip(self._model.frame.sides, inputs.each, strict=True):
            for factor, (codes, _) in zip(side.factors, rows.terms, strict=False):
                reason = f"a new level of {quoted(factor.name)}, drawn from the population"
                cautions[reason] = codes < 0
        if any(call.kind.reads_time for call in self._model.frame.calls):
            self.note(_LONG_RUN)
        if self._is_rough(inputs.fixed, sound):
            self.note(_UNCHECKED)
        return faults, cautions

    def predict(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        inputs, _, sound = self._inputs(batch)
        exposure, source = batch.numbers.get(self.exposure or ""), self._source
        count = len(self.classes) if self.labelled else 3 if self.classes else 5
        results = np.full((count, batch.size), np.nan)
        parts = len(source) // 4 if isinstance(source, Sample) else len(source.weights)
        step = max(1, _WORKING_CELLS // max(parts, 1))
        for start in range(0, batch.size, step):
            part = slice(start, start + step)
            if not sound[part].any():
                continue
            rows = part if sound[part].all() else start + np.flatnonzero(sound[part])
            some = inputs.take(rows)
            if self.labelled:
                assert isinstance(source, Sample)
                results[:, rows] = self._family.shares(*source.values(some)).mean(axis=1)
            elif self.classes:
                results[:, rows] = predictive.chances(source, some, level, kind)
            else:
                sizes = None if exposure is None else exposure[rows]
                results[:, rows] = new = predictive.amounts(source, some, sizes, level, kind)
                if isinstance(source, Sample) and np.isinf(new.sd).all():
                    self.note(HEAVY_TAILS)
        if not np.isfinite(results[0, sound]).all():
            self.note(_TOO_LARGE)
        return results

    def steps(self, subject: str) -> list[str]:
        source, held = self._source, "the coefficients"
        form = "exact" if self._family.auxiliaries else "a normal approximation"
        if isinstance(source, Sample):
            form, held = counted(len(source), "draw"), "the coefficients and all other effects"
        elif len(source.parts) > 1:
            form = f"an average of {counted(len(source.parts), 'model')}, by their probability"
        elif (count := len(source.weights)) > 1:
            draws = not source.parts[0].axes.size
            form = counted(count, "draw") if draws else f"a mixture of {count:,} components"
        return [
            f"Posterior: the file holds the posterior of {held} ({form}). The prior and "
            "the likelihood of the training rows are already in it.",
            f"Likelihood: {subject} is {self._family.likelihood}, where eta is the sum of each "
            "coefficient times its column, with any effects of groups and curves.",
        ]
