"""A naive Bayes classifier as a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bayescli.core.arrays import Array
from bayescli.core.naive_bayes import NaiveBayes
from bayescli.inputs.features import FeatureSet
from bayescli.inputs.formulas import Variable
from bayescli.inputs.formulas.parser import parse_variable
from bayescli.inputs.saved_models.fields import array, entry, file_text, texts, wrong

CLASSIFIER = "naive-bayes"


def _sizes(data: object, key: str, *shape: int, zero_allowed: bool = True) -> Array:
    values = array(data, key, *shape)
    if not ((values >= 0 if zero_allowed else values > 0) & (values < 1e200)).all():
        raise wrong(key)
    return values


def _variable(text: str, *kinds: str) -> Variable:
    variable = parse_variable(text)
    if variable.kind not in kinds:
        raise wrong("variable")
    return variable


@dataclass(frozen=True)
class SavedClassifier:
    """The model's arrays follow the order of `classes` and of the `features`."""

    response: str
    classes: Sequence[str]
    features: FeatureSet
    model: NaiveBayes

    def text(self) -> str:
        """The whole file."""
        model = self.model
        counted = [
            {"variable": variable.written(), "levels": levels, "counts": counts.astype(int)}
            for (variable, levels), counts in zip(
                self.features.levels.items(), model.counts, strict=True
            )
        ]
        entries = {"response": self.response, "classes": self.classes}
        priors = {"class_prior": model.class_prior, "smoothing": model.smoothing}
        numeric = {"numeric": [variable.written() for variable in self.features.numeric]}
        densities = {"df": model.df, "centres": model.centres, "scales": model.scales}
        return file_text(
            CLASSIFIER, {**entries, **priors, **numeric, **densities, "counted": counted}
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SavedClassifier":
        """The inverse of `text`, once parsed. A fault raises an InputError that names it."""
        classes, counted = texts(data, "classes"), entry(data, "counted", list)
        numeric = [_variable(text, "number") for text in texts(data, "numeric")]
        levels = {
            _variable(entry(part, "variable", str), "factor", "text"): texts(part, "levels")
            for part in counted
        }
        kinds, prior = len(classes), _sizes(data, "class_prior", len(classes))
        if kinds < 2 or abs(prior.sum() - 1) > 1e-6:
            raise wrong("class_prior")
        if len(levels) < len(counted):
            raise wrong("counted")
        model = NaiveBayes(
            prior,
            float(_sizes(data, "smoothing", zero_allowed=False)),
            [_sizes(part, "counts", kinds, len(part["levels"])) for part in counted],
            _sizes(data, "df", kinds, zero_allowed=False),
            array(data, "centres", kinds, len(numeric)),
            _sizes(data, "scales", kinds, len(numeric)),
        )
        return cls(entry(data, "response", str), classes, FeatureSet(numeric, levels), model)
