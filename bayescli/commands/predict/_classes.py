"""Forecasts from the models of `classify`."""

from typing import Any

import numpy as np

from bayescli.commands.predict._decisions import decider
from bayescli.commands.predict._predicting import Added, Doubts, Predicting
from bayescli.figures import Bars, Figure
from bayescli.inputs.saved_models.classifier import SavedClassifier
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch
from bayescli.options.prediction import Predict
from bayescli.phrases import listed, number, percent, quoted


class Classes(Predicting):
    """The probability of each class, and a decision."""

    caution = "Features that were ignored, being missing or never seen in training"

    def __init__(self, saved: SavedClassifier, options: Predict, sources: Sources) -> None:
        self._saved, self._decider = saved, decider(options, sources, saved.classes)
        self.classes, self.actions = saved.classes, self._decider.actions
        self.title = f"Predictions of {saved.response} from a naive Bayes model"
        self.numbers, self.labels = saved.features.number_columns, saved.features.label_columns
        self.added, self.inputs = [*self.class_keys, "decision"], self._decider.inputs
        self.width = len(saved.features.numeric) + len(saved.features.levels) + len(self.class_keys)

    def doubts(self, batch: Batch) -> Doubts:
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
        return Doubts(cautions=cautions)

    def predict(self, batch: Batch) -> Added:
        probabilities = self._saved.model.probabilities(self._saved.features.of(batch))
        added: Added = dict(zip(self.class_keys, probabilities.T, strict=True))
        return added | {"decision": self._decider.decisions(probabilities)}

    def meaning(self, row: int, first: dict[str, Any]) -> str:
        top = max(self.class_keys, key=first.__getitem__)
        return (
            f"For row {row}, the most probable class is {quoted(top[2:])}, at "
            f"{percent(first[top])}, and the decision is {quoted(first['decision'])}."
        )

    def steps(self, row: int, first: dict[str, Any]) -> list[str]:
        chances = [first[key] for key in self.class_keys]

        def by_class(values: Any) -> str:
            pairs = zip(self._saved.classes, values, strict=True)
            return listed(
                (f"{number(value)} for {quoted(label)}" for label, value in pairs), most=8
            )

        return [
            f"Prior: {by_class(self._saved.model.class_prior)}.",
            f"Posterior: for row {row}, multiply by the likelihood of each feature in each class, "
            f"and scale to a sum of 1. That gives {by_class(chances)}.",
            self._decider.step(chances, first["decision"]),
        ]

    def figures(self, batch: Batch, added: Added) -> list[Figure]:
        decided = [int((added["decision"] == action).sum()) for action in self._decider.actions]
        return [Bars(f"Decisions for {batch.size:,} rows", "rows", self._decider.actions, decided)]
