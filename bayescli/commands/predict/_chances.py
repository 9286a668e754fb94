"""Forecasts of a class or a rank, from a posterior."""

from typing import Any

import numpy as np

from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.commands.predict._decisions import decider
from bayescli.commands.predict._models import MOST_DRAWN, FromModel, PredictiveModel, row_labels
from bayescli.commands.predict._predicting import Added
from bayescli.commands.predict._regressions import Regression
from bayescli.figures import Bars, Figure, Forest
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch
from bayescli.options.prediction import Predict
from bayescli.phrases import between, listed, number, percent, quoted

_CAUTION = "Extrapolation beyond the training data, where the model may not hold"


class Chances(FromModel[PredictiveModel]):
    """The probability of the positive class with its interval, and a decision."""

    added = ("probability", "decision", "probability_lower", "probability_upper")
    caution = _CAUTION

    def __init__(self, model: PredictiveModel, options: Predict, sources: Sources) -> None:
        super().__init__(model)
        self._options, self._positive = options, model.classes[1]
        self._decider = decider(options, sources, model.classes, self._positive)
        self.actions = self._decider.actions
        self.inputs = {"positive": self._positive} | self._decider.inputs | asked_about(options)

    def predict(self, batch: Batch) -> Added:
        p, lower, upper = self._model.chances(batch, self._options.level, self._options.interval)
        decisions = self._decider.decisions(np.column_stack([1 - p, p]))
        return dict(zip(self.added, (p, decisions, lower, upper), strict=True))

    def meaning(self, row: int, first: dict[str, Any]) -> str:
        chance, decision = percent(first["probability"]), quoted(str(first["decision"]))
        return (
            f"For row {row}, {self._response} is {quoted(self._positive)} with probability "
            f"{chance}, and the decision is {decision}."
        )

    def steps(self, row: int, first: dict[str, Any]) -> list[str]:
        p, ends = (
            first["probability"],
            between(first["probability_lower"], first["probability_upper"]),
        )
        return [
            *self._model.steps(quoted(self._positive)),
            f"Average: over the posterior, that is {number(p)} for row {row}, with its "
            f"{interval_name(self._options)} {ends}. Putting in the best coefficients alone, as "
            "R's predict does, ignores the doubt about them and gives a probability further from "
            "one half.",
            self._decider.step([1 - p, p], str(first["decision"])),
        ]

    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        label = f"probability of {self._positive}"
        p, _, lower, upper = (added[key][:MOST_DRAWN] for key in self.added)
        forest = Forest(self.title, label, row_labels(batch), p, lower, upper)
        return self._curve(batch, added, label, "credible interval") or [forest]


class Ranks(FromModel[Regression]):
    """The probability of each of several labels, and a decision."""

    caution = _CAUTION

    def __init__(self, model: Regression, options: Predict, sources: Sources) -> None:
        super().__init__(model)
        self._decider = decider(options, sources, model.classes)
        self.classes, self.actions = model.classes, self._decider.actions
        self.added, self.inputs = [*self.class_keys, "decision"], self._decider.inputs

    def predict(self, batch: Batch) -> Added:
        shares = self._model.shares(batch)
        return dict(zip(self.added, [*shares, self._decider.decisions(shares.T)], strict=True))

    def meaning(self, row: int, first: dict[str, Any]) -> str:
        chance, label = max(zip(map(first.get, self.class_keys), self._model.classes, strict=True))
        return (
            f"For row {row}, the most probable {self._response} is {quoted(label)}, at "
            f"{percent(chance or 0)}, and the decision is {quoted(first['decision'])}."
        )

    def steps(self, row: int, first: dict[str, Any]) -> list[str]:
        chances = [first[key] for key in self.class_keys]
        pairs = zip(chances, self._model.classes, strict=True)
        each = listed((f"{number(p)} for {quoted(label)}" for p, label in pairs), most=8)
        return [
            *self._model.steps(self._response),
            f"Average: over the posterior, row {row} has the probabilities {each}.",
            self._decider.step(chances, first["decision"]),
        ]

    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        shares = [added[key].mean() for key in self.class_keys]
        label = f"probability, averaged over {batch.size:,} rows"
        return [Bars(self.title, label, self._model.classes, shares)]
