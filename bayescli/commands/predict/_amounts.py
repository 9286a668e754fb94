"""Forecasts of a measurement or a count."""

from typing import Any

import numpy as np

from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.commands.predict._decisions import DECISION_OPTIONS
from bayescli.commands.predict._models import MOST_DRAWN, FromModel, PredictiveModel, row_labels
from bayescli.commands.predict._predicting import Added
from bayescli.core._counts import LARGEST_COUNT
from bayescli.figures import Figure, Forest
from bayescli.inputs.tables import Batch
from bayescli.options.prediction import Predict
from bayescli.phrases import between, number, percent


class Amounts(FromModel[PredictiveModel]):
    """A new measurement or count, with its interval."""

    added = ("prediction", "prediction_sd", "prediction_lower", "prediction_upper", "fit_sd")

    def __init__(self, model: PredictiveModel, options: Predict) -> None:
        super().__init__(model)
        when = f"with a {model.family_name} model, which has no classes"
        options.forbid(*DECISION_OPTIONS, when=when)
        self._options, self.inputs = options, asked_about(options)

    def predict(self, batch: Batch) -> Added:
        columns = self._model.amounts(batch, self._options.level, self._options.interval)
        added: Added = dict(zip(self.added, columns, strict=True))
        for key in self.added[2:4] if self._model.is_whole else ():
            gaps = np.isnan(added[key])
            if (added[key][~gaps] <= LARGEST_COUNT).all():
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
        mean, sd, lower, upper, fit_sd = (first[key] for key in self.added)
        rule = "has the stated probability"
        if self._model.is_whole:
            rule = "has at least the stated probability, as counts are whole"
        exposed = f", for its {self._model.exposure}" if self._model.exposure else ""
        return [
            *self._model.steps(self._response),
            f"Mean: over the posterior, the expected {self._response} of row {row}{exposed} has "
            f"the mean {number(mean)} and the sd {number(fit_sd)}, which is fit_sd.",
            f"New observation: add to that variance the row's own, which gives sd {number(sd)}.",
            f"Interval: the {interval_name(self._options)} lies {between(lower, upper)}. It comes "
            f"from the predictive distribution's own quantiles, and {rule}. It is for one new "
            "observation; an interval for the mean would be narrower.",
        ]

    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        mean, _, lower, upper, _ = (added[key][:MOST_DRAWN].astype(float) for key in self.added)
        forest = Forest(self.title, self._response, row_labels(batch), mean, lower, upper)
        return self._curve(batch, added, self._response, "predictive interval") or [forest]
