"""Tells a model file from anything else, brings it up to today's version, and reads it."""

import json
from typing import TYPE_CHECKING, Any, TypeAlias

from bayescli.errors import InputError, UsageError
from bayescli.inputs.saved_models.classifier import CLASSIFIER, SavedClassifier
from bayescli.inputs.saved_models.fields import (
    FORMAT,
    VERSION,
    WRITTEN,
    WRITTEN_VERSION,
    entry,
    wrong,
)
from bayescli.inputs.saved_models.regression import REGRESSION, REGRESSION_VERSION, SavedRegression
from bayescli.phrases import quoted

if TYPE_CHECKING:
    from bayescli.inputs.saved_models.written import SavedWritten

SavedModel: TypeAlias = "SavedRegression | SavedWritten | SavedClassifier"

_VERSIONS = {CLASSIFIER: VERSION, REGRESSION: REGRESSION_VERSION, WRITTEN: WRITTEN_VERSION}
# The kinds of regression that earlier releases wrote.
_VERSIONS |= {"linear": 1, "logistic": 1, "probit": 1, "poisson": 1, "sampled": 2}
_HOW_TO_SAVE = "Write one with --save MODEL on regress, model, laplace, select or classify."
_NEWER = "Upgrade bayescli, or fit and save the model again."


def _of_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """A mixture of fixed columns, whose kind names its family."""
    designs = entry(data, "designs", list, bool)
    if data["kind"] == "poisson" and "exposure" not in data:
        raise wrong("exposure")
    return {
        "family": "gaussian" if data["kind"] == "linear" else data["kind"],
        "size": data["exposure"] if data["kind"] == "poisson" else None,
        "classes": data.get("classes", []),
        "ranges": data.get("ranges"),
        "formulas": [{"design": designs[0], "offsets": [], "groups": [], "calls": []}],
        "mixture": data | {"designs": designs[1:]},
    }


def _of_version_2(data: dict[str, Any]) -> dict[str, Any]:
    """Draws of one linear predictor, with groups and curves."""
    calls = [
        {
            "term": f"gp({entry(curve, 'of', str)})",
            "levels": [],
            "basis": {key: entry(curve, key, object) for key in ("low", "high", "resolution")},
            "effects": curve.get("weights"),
        }
        for curve in entry(data, "curves", list)
    ]
    return data | {"formulas": [data | {"calls": calls}], "constants": data.get("further")}


def _damaged(name: str, fault: str) -> UsageError:
    fault = fault[0].lower() + fault[1:].removesuffix(".")
    return UsageError(f"The model in {name} is damaged: {fault}. Fit and save it again.")


def _parsed(text: str, name: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if FORMAT in text[:200]:
            raise _damaged(name, "it is cut short, or no longer valid JSON") from error
        raise UsageError(
            f"{name} is not a saved model: it is {'not JSON' if text.strip() else 'empty'}. "
            f"The model comes before the table. {_HOW_TO_SAVE}"
        ) from error
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        is_result = isinstance(data, dict) and "schema_version" in data
        what = "a command's result" if is_result else "JSON of another kind"
        raise UsageError(f"{name} is not a saved model, but {what}. {_HOW_TO_SAVE}")
    return data


def read_model(text: str, name: str) -> tuple[SavedModel, dict[str, str]]:
    """The model in the text of the file `name`, and the message of each check that it failed.

    Anything else raises a UsageError.
    """
    data: dict[str, Any] = {"doubts": {}} | _parsed(text, name)
    version, kind = data.get("version"), data.get("kind")
    newest = _VERSIONS.get(str(kind), REGRESSION_VERSION)
    if type(version) is int and version > newest:
        raise UsageError(
            f"{name} is a model of format version {quoted(str(version))[1:-1]}, from a newer "
            f"bayescli; this one reads version {newest} of its kind. {_NEWER}"
        )
    if isinstance(kind, str) and kind not in _VERSIONS:
        raise UsageError(f"{name} holds an unknown kind of model, {quoted(kind)}. {_NEWER}")
    try:
        kind = entry(data, "kind", str)
        if version != newest:
            raise wrong("version")
        doubts = entry(data, "doubts", dict, lambda held: {*map(type, held.values())} <= {str})
        if kind == CLASSIFIER:
            return SavedClassifier.from_json(data), doubts
        if kind == WRITTEN:
            from bayescli.inputs.saved_models import written

            return written.SavedWritten(data), doubts
        if kind != REGRESSION:
            data = _of_version_1(data) if version == 1 else _of_version_2(data)
        return SavedRegression.from_json(data), doubts
    except InputError as error:
        raise _damaged(name, str(error)) from error
