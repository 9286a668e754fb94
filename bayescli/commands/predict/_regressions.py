"""Forecasts from the models of `regress`, `laplace` and `select`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.commands.predict._decisions import DECISION_OPTIONS, decider
from bayescli.commands.predict._forecast import Added, Doubts, Forecast
from bayescli.core.arrays import Array, Mask
from bayescli.core.predictors import GlmPredictor, LinearPredictor, Prediction
from bayescli.figures import Band, Bars, Chart, Figure, Forest, Series
from bayescli.inputs.saved_models import SavedRegression
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch
from bayescli.options.prediction import Predict
from bayescli.phrases import between, counted, number, percent, quoted

MOST_DRAWN = 30
_AMOUNTS = ("prediction", "prediction_sd", "prediction_lower", "prediction_upper", "fit_sd")
_WORKING_CELLS = 2**16  # rows times components, each of which may have a hundred nodes
_LARGEST_WHOLE = 1e15
_TOO_LARGE = "Some predictions are beyond float range, so their cells are empty. Check the units."


def row_labels(batch: Batch) -> list[str]:
    """Labels for the rows that a picture has room for."""
    return [f"row {row}" for row in batch.rows[:MOST_DRAWN]]


class _Regression(Forecast):
    caution = "Extrapolation beyond the training data, where the intervals may be too narrow"

    def __init__(self, model: SavedRegression) -> None:
        self._model, self._response = model, model.designs[0].response_name
        self.title = f"Predictions of {self._response} from a {model.kind} model"
        self.title = self.title.replace("poisson model", "Poisson model")
        self.numbers, self.labels = model.number_columns, model.label_columns
        self.width = len(model.predictor.centre)

    def _matrix(self, batch: Batch) -> tuple[Array, dict[str, Mask], Mask]:
        """The model matrix, the rows with each fault, and the rows with none."""
        matrices, found = zip(*(d.matrix_for(batch) for d in self._model.designs), strict=True)
        if exposure := self._model.exposure:
            lacking = ~(batch.numbers[exposure] > 0)
            found += ({f"no exposure above 0 in {quoted(exposure)}": lacking},)
        faults: dict[str, Mask] = {}
        sound = np.ones(batch.size, bool)
        for reason, rows in (fault for reasons in found for fault in reasons.items()):
            faults[reason] = faults.get(reason, False) | (rows & sound)
            sound &= ~rows
        return np.hstack(matrices) if matrices[1:] else matrices[0], faults, sound

    def doubts(self, batch: Batch) -> Doubts:
        _, faults, sound = self._matrix(batch)
        cautions = {}
        for name, (low, high) in self._model.ranges.items():
            outside = (batch.numbers[name] < low) | (batch.numbers[name] > high)
            cautions[f"{quoted(name)} not {between(low, high)}"] = outside & sound
        return Doubts(faults, cautions)

    def _where_sound(
        self, batch: Batch, count: int, predict: Callable[[Array, Any], list[Array]]
    ) -> Array:
        """`count` rows of results from `predict(matrix, exposures)`, NaN where there is a fault."""
        matrix, _, sound = self._matrix(batch)
        exposure = batch.numbers.get(self._model.exposure or "", np.ones(batch.size))
        results = np.full((count, batch.size), np.nan)
        step = max(1, _WORKING_CELLS // len(self._model.predictor.weights))
        for start in range(0, batch.size, step):
            part = slice(start, start + step)
            rows = part if sound[part].all() else start + np.flatnonzero(sound[part])
            results[:, rows] = predict(matrix[rows], exposure[rows])
        if not np.isfinite(results[0, sound]).all() and _TOO_LARGE not in self.notes:
            self.notes.append(_TOO_LARGE)
        return results

    def _posterior_step(self) -> str:
        predictor = self._model.predictor
        form = "a normal approximation" if isinstance(predictor, GlmPredictor) else "exact"
        if len(predictor.parts) > 1:
            form = f"an average of {counted(len(predictor.parts), 'model')}, by their probability"
        elif (count := len(predictor.weights)) > 1:
            draws = not predictor.parts[0].axes.size
            form = counted(count, "draw") if draws else f"a mixture of {count:,} components"
        return (
            f"Posterior: the file holds the posterior of the coefficients ({form}). The prior and "
            "the likelihood of the training rows are already in it."
        )

    def _curve(self, batch: Batch, added: Added, y_label: str) -> list[Figure]:
        """The predictions along the model's only column, if it has just one."""
        if self.labels or len(self.numbers) != 1 or np.ptp(batch.numbers[self.numbers[0]]) == 0:
            return []
        x, order = np.unique(batch.numbers[self.numbers[0]], return_index=True)
        ends = [added[key][order].astype(float) for key in _AMOUNTS[2:4] if key in added]
        bands = [Band("predictive interval", x, *ends)] if ends else []
        series = [Series(self.added[0], x, added[self.added[0]][order])]
        return [Chart(self.title, self.numbers[0], y_label, series, bands)]


class Amounts(_Regression):
    """A new measurement or count, with its interval."""

    added = _AMOUNTS

    def __init__(self, model: SavedRegression, options: Predict) -> None:
        super().__init__(model)
        options.forbid(*DECISION_OPTIONS, when=f"with a {model.kind} model, which has no classes")
        self._options, self.inputs = options, asked_about(options)
        predictor = model.predictor
        if isinstance(predictor, LinearPredictor) and predictor.df <= 2 and predictor.noise.any():
            self.notes.append("The model had too few rows for a finite sd. Its intervals hold.")

    def _five(self, matrix: Array, exposure: Array) -> list[Array]:
        predictor, level, kind = self._model.predictor, self._options.level, self._options.interval
        new: Prediction = (
            predictor.predict(matrix, level, kind)
            if isinstance(predictor, LinearPredictor)
            else predictor.counts(matrix, exposure, level, kind)
        )
        return [new.mean, new.sd, new.lower, new.upper, new.fit_sd]

    def predict(self, batch: Batch) -> Added:
        added: Added = dict(zip(_AMOUNTS, self._where_sound(batch, 5, self._five), strict=True))
        for key in _AMOUNTS[2:4] if self._model.kind == "poisson" else ():
            gaps = np.isnan(added[key])
            if (added[key][~gaps] <= _LARGEST_WHOLE).all():
                whole = np.nan_to_num(added[key]).astype(np.int64)
                added[key] = np.where(gaps, np.array(None), whole) if gaps.any() else whole
        return added

    def meaning(self, row: int, first: dict[str, Any]) -> str:
        ends = between(first["prediction_lower"], first["prediction_upper"])
        return (
            f"For row {row}, {self._response} is expected to be {number(first['prediction'])}, and "
            f"with {percent(self._options.level, 6)} probability lies {ends}."
        )

    def steps(self, row: int, first: dict[str, Any]) -> list[str]:
        mean, sd, lower, upper, fit_sd = (first[key] for key in _AMOUNTS)
        expected, noise, rule = "x'b", "the noise about the line", "has the stated probability"
        if self._model.kind == "poisson":
            expected, noise = "exposure * exp(x'b)", "the Poisson count's own variance, its mean"
            rule = "has at least the stated probability, as counts are whole"
        return [
            self._posterior_step(),
            f"Mean: for row {row} with columns x, the expected {self._response} is {expected}. "
            f"Over the posterior of b, its mean is {number(mean)} and fit_sd {number(fit_sd)}.",
            f"New observation: add to that variance {noise}, which gives sd {number(sd)}.",
            f"Interval: the {interval_name(self._options)} lies {between(lower, upper)}. It comes "
            f"from the predictive distribution's own quantiles, and {rule}. It is for one new "
            "observation; an interval for the mean would be narrower.",
        ]

    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        mean, _, lower, upper, _ = (added[key][:MOST_DRAWN].astype(float) for key in _AMOUNTS)
        forest = Forest(self.title, self._response, row_labels(batch), mean, lower, upper)
        return self._curve(batch, added, self._response) or [forest]


class Chances(_Regression):
    """The probability of the positive class, and a decision."""

    added = ("probability", "decision")
    caution = "Extrapolation beyond the training data, where the model may not hold"

    def __init__(
        self, model: SavedRegression, predictor: GlmPredictor, options: Predict, sources: Sources
    ) -> None:
        super().__init__(model)
        self._predictor, self._positive = predictor, model.classes[1]
        self._decider = decider(options, sources, model.classes, self._positive)
        self.inputs = {"positive": self._positive} | self._decider.inputs

    def predict(self, batch: Batch) -> Added:
        [p] = self._where_sound(batch, 1, lambda matrix, _: [self._predictor.probability(matrix)])
        return {"probability": p, "decision": self._decider.decisions(np.column_stack([1 - p, p]))}

    def meaning(self, row: int, first: dict[str, Any]) -> str:
        chance, decision = percent(first["probability"]), quoted(str(first["decision"]))
        return (
            f"For row {row}, {self._response} is {quoted(self._positive)} with probability "
            f"{chance}, and the decision is {decision}."
        )

    def steps(self, row: int, first: dict[str, Any]) -> list[str]:
        p = first["probability"]
        link = "Phi(x'b)" if self._model.kind == "probit" else "1 / (1 + exp(-x'b))"
        return [
            self._posterior_step(),
            f"Likelihood: with columns x and coefficients b, {quoted(self._positive)} has the "
            f"probability {link}.",
            f"Average: over the posterior of b, that is {number(p)} for row {row}. Putting in the "
            "best b alone, as R's predict does, ignores the doubt about b and gives a probability "
            "further from one half.",
            self._decider.step([1 - p, p], str(first["decision"])),
        ]

    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        label = f"probability of {self._positive}"
        bars = Bars(self.title, label, row_labels(batch), added["probability"][:MOST_DRAWN])
        return self._curve(batch, added, label) or [bars]


def regression_forecast(model: SavedRegression, options: Predict, sources: Sources) -> Forecast:
    """The forecast that suits the model's family."""
    if isinstance(model.predictor, GlmPredictor) and model.classes:
        return Chances(model, model.predictor, options, sources)
    return Amounts(model, options)
