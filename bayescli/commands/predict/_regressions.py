"""What the forecasts from the models of `regress`, `laplace` and `select` share."""

from collections.abc import Callable, Sequence

import numpy as np

from bayescli.commands.predict._predicting import Added, Doubts, Predicting
from bayescli.core.arrays import Array, Mask
from bayescli.core.models.sample import Inputs, Sample
from bayescli.figures import Band, Chart, Figure, Series
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.frame import each_once
from bayescli.inputs.saved_models import SavedRegression
from bayescli.inputs.tables import Batch
from bayescli.phrases import between, counted, quoted

MOST_DRAWN = 30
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


def row_labels(batch: Batch) -> list[str]:
    """Labels for the rows that a picture has room for."""
    return [f"row {row}" for row in batch.rows[:MOST_DRAWN]]


class Regression(Predicting):
    """A saved regression, whatever it predicts."""

    caution = "Extrapolation beyond the training data, where the intervals may be too narrow"

    def __init__(self, model: SavedRegression) -> None:
        self._model, self._response = model, model.frame.design.response_name
        self._source, self._family = model.predictive, model.frame.family
        self.title = f"{self._family.title} model's predictions of {self._response}"
        exposure = [model.exposure] if model.exposure else []
        self.numbers, self.labels = each_once(model.number_columns, exposure), model.label_columns
        self.width = sum(len(d.column_names) for d in (*model.frame.designs, *model.other_designs))
        if model.frame.all_factors:
            self.caution = "Beyond the training data"

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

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
            self._note(_LONG_RUN)
        if self._is_rough(inputs.fixed, sound):
            self._note(_UNCHECKED)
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
                own = None if exposure is None else exposure[rows]
                results[:, rows] = predict(inputs.take(rows), own)
        if not np.isfinite(results[0, sound]).all():
            self._note(_TOO_LARGE)
        return results

    def _posterior_step(self) -> str:
        source, held = self._source, "the coefficients"
        form = "exact" if self._family.auxiliaries else "a normal approximation"
        if isinstance(source, Sample):
            form, held = counted(len(source), "draw"), "the coefficients and all other effects"
        elif len(source.parts) > 1:
            form = f"an average of {counted(len(source.parts), 'model')}, by their probability"
        elif (count := len(source.weights)) > 1:
            draws = not source.parts[0].axes.size
            form = counted(count, "draw") if draws else f"a mixture of {count:,} components"
        return (
            f"Posterior: the file holds the posterior of {held} ({form}). The prior and "
            "the likelihood of the training rows are already in it."
        )

    def _likelihood_step(self, subject: str) -> str:
        return (
            f"Likelihood: {subject} is {self._family.likelihood}, where eta is the sum of each "
            "coefficient times its column, with any effects of groups and curves."
        )

    def _curve(self, batch: Batch, added: Added, y_label: str, band: str) -> list[Figure]:
        """The predictions along the model's only column, if it has just one."""
        if self.labels or len(self.numbers) != 1 or np.ptp(batch.numbers[self.numbers[0]]) == 0:
            return []
        x, order = np.unique(batch.numbers[self.numbers[0]], return_index=True)
        key = self.added[0]
        ends = [added[f"{key}_{end}"][order].astype(float) for end in ("lower", "upper")]
        series = [Series(key, x, added[key][order])]
        return [Chart(self.title, self.numbers[0], y_label, series, [Band(band, x, *ends)])]
