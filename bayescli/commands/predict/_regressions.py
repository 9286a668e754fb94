"""What the forecasts from the models of `regress`, `laplace` and `select` share."""

from collections.abc import Callable, Sequence

import numpy as np

from bayescli.commands.predict._models import PredictiveModel
from bayescli.commands.predict._predicting import Doubts
from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions import IntervalKind
from bayescli.core.models import predictive
from bayescli.core.models.mixture import CoefficientMixture, Prediction
from bayescli.core.models.sample import Inputs, Sample
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.frame import each_once
from bayescli.inputs.saved_models import SavedRegression
from bayescli.inputs.tables import Batch
from bayescli.phrases import between, counted, quoted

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


class Regression(PredictiveModel):
    """A saved regression, whatever it predicts."""

    def __init__(self, model: SavedRegression) -> None:
        frame, source = model.frame, model.predictive
        self._model, self._source, self._family = model, source, frame.family
        self.title, self.family_name = frame.family.title, frame.family.name
        self.response, self.classes = frame.design.response_name, model.classes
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

    def _inputs(self, batch: Batch) -> tuple[Inputs, dict[str, Mask], Mask]:
        """The rows as the model reads them, those with each fault, and those with none."""
        inputs, faults = self._model.inputs_for(batch)
        if exposure := self._model.exposure:
            lacking = {f"no exposure above 0 in {quoted(exposure)}": ~(batch.numbers[exposure] > 0)}
            faults = first_faults([faults, lacking], batch.size)
        return inputs, faults, ~np.logical_or.reduce([np.zeros(batch.size, bool), *faults.values()])

    def _is_rough(self, matrix: Array, sound: Mask) -> bool:
        """Whether an unchecked normal approximation is too wide to be right at some of the rows."""
        model, source = self._model, self._source
        if isinstance(source, Sample) or model.checked or source.noise is not None:
            return False
        rows = matrix[sound] - source.centre
        normal = (part for part in source.parts if part.axes.size)
        return any((part.project(rows)[1] > _SKEWED).any() for part in normal)

    def doubts(self, batch: Batch) -> Doubts:
        inputs, faults, sound = self._inputs(batch)
        cautions = {}
        for name, (low, high) in self._model.ranges.items():
            outside = (batch.numbers[name] < low) | (batch.numbers[name] > high)
            cautions[f"{quoted(name)} not {between(low, high)}"] = outside & sound
        for side, rows in zip(self._model.frame.sides, inputs.each, strict=True):
            for factor, (codes, _) in zip(side.factors, rows.terms, strict=False):
                reason = f"a new level of {quoted(factor.name)}, drawn from the population"
                cautions[reason] = (codes < 0) & sound
        if any(call.kind.reads_time for call in self._model.frame.calls):
            self.note(_LONG_RUN)
        if self._is_rough(inputs.fixed, sound):
            self.note(_UNCHECKED)
        return Doubts(faults, cautions)

    def _where_sound(
        self, batch: Batch, count: int, predict: Callable[[Inputs, Array | None], Sequence[Array]]
    ) -> Array:
        """`count` rows of results from `predict(inputs, exposures)`, NaN where there is a fault."""
        inputs, _, sound = self._inputs(batch)
        exposure, source = batch.numbers.get(self._model.exposure or ""), self._source
        results = np.full((count, batch.size), np.nan)
        parts = len(source) // 4 if isinstance(source, Sample) else len(source.weights)
        step = max(1, _WORKING_CELLS // max(parts, 1))
        for start in range(0, batch.size, step):
            part = slice(start, start + step)
            rows = part if sound[part].all() else start + np.flatnonzero(sound[part])
            if sound[part].any():
                exposures = None if exposure is None else exposure[rows]
                results[:, rows] = predict(inputs.take(rows), exposures)
        if not np.isfinite(results[0, sound]).all():
            self.note(_TOO_LARGE)
        return results

    def amounts(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        def columns(inputs: Inputs, exposure: Array | None) -> Prediction:
            new = predictive.amounts(self._source, inputs, exposure, level, kind)
            if isinstance(self._source, Sample) and np.isinf(new.sd).all():
                self.note("The model's tails may be too heavy for a finite sd. Its intervals hold.")
            return new

        return self._where_sound(batch, 5, columns)

    def chances(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        return self._where_sound(
            batch, 3, lambda inputs, _: predictive.chances(self._source, inputs, level, kind)
        )

    def shares(self, batch: Batch) -> Array:
        """The probability of each of the `classes`, for a family of labels."""

        def columns(inputs: Inputs, _: Array | None) -> list[Array]:
            assert isinstance(self._source, Sample)
            return list(self._family.shares(*self._source.values(inputs)).mean(axis=1))

        return self._where_sound(batch, len(self.classes), columns)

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
