"""The features of a naive Bayes formula: numbers, factors and the words of a text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.naive_bayes import Features, Occurrences
from bayescli.errors import UsageError
from bayescli.inputs.formulas import ExpandedFormula, Variable
from bayescli.inputs.formulas.syntax import MAX_LEVELS
from bayescli.inputs.tables import Batch, Table
from bayescli.phrases import quoted


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case. An accent or a vowel sign stays in its word."""
    text = text.lower()
    marks = [] if text.isascii() else [c for c in set(text) if unicodedata.category(c)[0] == "M"]
    return re.findall(rf"[\w{''.join(sorted(marks))}]+", text)


def _items(variable: Variable, batch: Batch) -> list[list[str]]:
    """The levels that each distinct cell of a column holds, and last those of a missing cell."""
    cells = batch.labels[variable.expression.word].values
    return [*(words(cell) if variable.kind == "text" else [cell] for cell in cells), []]


def _occurrences(variable: Variable, levels: Sequence[str], batch: Batch) -> Occurrences:
    place = {level: code for code, level in enumerate(levels)}
    coded = [[place.get(item, -1) for item in items] for items in _items(variable, batch)]
    cells = batch.labels[variable.expression.word].codes
    rows = np.repeat(np.arange(batch.size), np.array(list(map(len, coded)))[cells])
    codes = np.fromiter((code for cell in cells.tolist() for code in coded[cell]), np.intp)
    return Occurrences(rows, codes, len(levels))


@dataclass(frozen=True)
class FeatureSet:
    """The numeric variables, and the counted ones with the levels or words seen in training."""

    numeric: Sequence[Variable]
    levels: dict[Variable, list[str]]

    @classmethod
    def learn(cls, model: ExpandedFormula, batch: Batch) -> "FeatureSet":
        """The features of the training rows, in an order that the columns' order cannot change."""
        variables = sorted(model.variables, key=Variable.written)
        counted = (variable for variable in variables if variable.kind != "number")
        levels = {
            v: sorted({item for items in _items(v, batch) for item in items}) for v in counted
        }
        return cls([variable for variable in variables if variable.kind == "number"], levels)

    @property
    def number_columns(self) -> list[str]:
        """The columns to read as numbers."""
        return list(dict.fromkeys(name for v in self.numeric for name in v.expression.columns))

    @property
    def label_columns(self) -> list[str]:
        """The columns to read as labels."""
        return list(dict.fromkeys(variable.expression.word for variable in self.levels))

    def numbers(self, batch: Batch) -> Array:
        """The numeric features, NaN where one is missing or undefined."""
        columns = [variable.expression.evaluate(batch.numbers) for variable in self.numeric]
        return np.reshape(columns, (len(columns), batch.size)).T

    def of(self, batch: Batch) -> Features:
        """The features of some rows."""
        counted = [
            _occurrences(variable, levels, batch) for variable, levels in self.levels.items()
        ]
        return Features(self.numbers(batch), counted)


def refuse_unsuitable(model: ExpandedFormula, table: Table) -> None:
    """Naive Bayes takes each feature by itself, and the classes from one plain column."""
    odd = [term for term in model.terms if term[1:] or term[0].kind in ("poly", "bs")]
    if odd or not model.terms or model.response.kind not in ("number", "factor"):
        raise UsageError(
            "classify takes a column of classes and a sum of features, like "
            "'kind ~ size + colour + text(note)', without interactions, poly() or bs()."
        )
    if model.response.column is None:
        raise UsageError(f"The classes must be a column, not {quoted(model.response.name)}.")
    factors = [v.expression.word for v in model.variables if v.kind == "factor"]
    for column in [model.response.column, *factors]:
        if len(table.levels(column, most=MAX_LEVELS)) > MAX_LEVELS:
            raise UsageError(
                f"Column {quoted(column)} has more than the limit of {MAX_LEVELS:,} levels. "
                "For the words of a text, write text(COLUMN); for a number to predict, use regress."
            )
