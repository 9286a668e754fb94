"""A written model's file: its statements, and draws of all that a new row's response needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.language.graph import evaluate, placeholder
from bayescli.core.language.model import Quantity
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.expansion import holds_text
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.new_rows import (
    FittedStatement,
    extends_to,
    needed_parts,
    number_columns,
)
from bayescli.inputs.language.parser import parse_model
from bayescli.inputs.language.reading import label_test
from bayescli.inputs.saved_models.fields import (
    WRITTEN,
    WRITTEN_VERSION,
    array,
    entry,
    file_text,
    packed,
    texts,
    unpacked,
    wrong,
)
from bayescli.inputs.saved_models.regression import two_classes
from bayescli.inputs.tables import Batch
from bayescli.inputs.tables.two_valued import outcome
from bayescli.phrases import between, quoted

T = TypeVar("T")
_MOST_DRAWS, _LEAST_DRAWS, _CELLS = 2000, 500, 1_000_000


@dataclass(frozen=True)
class _SavedHeadings:
    """Those of the fitted table that the model names."""

    columns: Sequence[str]
    name: str = "the fitted table"

    def has(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.columns)

    def column(self, name: str, flag: str) -> str:
        alike = (column for column in self.columns if column.casefold() == name.casefold())
        return name if name in self.columns else next(alike)


def written_text(bound: BoundModel, posterior: WrittenPosterior) -> str:
    """The whole file, with fewer draws where there are many levels."""
    seen, symbols, table = bound.predicted_response(), bound.names, bound.table
    assert table
    response, batch = bound.observed[seen], bound.scopes[seen].batch
    reported = {quantity.name: quantity for quantity in posterior.model.reported}
    parts = list(needed_parts(symbols, response, set(reported)))
    names = {part.word for part in parts if part.operation in ("column", "index")}
    kept = [quantity for name, quantity in reported.items() if name in names]
    width = sum(len(quantity.names) for quantity in kept)
    chosen = posterior.spaced(int(np.clip(_CELLS / (width + 1), _LEAST_DRAWS, _MOST_DRAWS)))
    given = {node: values[chosen] for node, values in posterior.values.items()}
    quantities = {}
    for each, value in zip(kept, evaluate([each.node for each in kept], given), strict=True):
        draws = np.broadcast_to(value, (len(chosen), 1, each.node.width))
        quantities[each.name] = {"levels": each.levels, "draws": packed(draws)}
    labels: dict[str, list[str]] = {}
    for name, label in filter(None, map(label_test, parts)):
        column = symbols.columns[name.word]
        labels[column] = sorted({*labels.get(column, batch.labels[column].values), label.word})
    yes_or_no = [column for column in batch.numbers if holds_text(table, column)]
    numbers = {c: batch.numbers[c] for c in number_columns(symbols, parts) if c not in yes_or_no}
    indexes = (symbols.index_column(part) for _, part in symbols.parts())
    entries = {
        "model": "\n".join(statement.source.text for statement in symbols.statements),
        "response": response.source.number,
        "columns": sorted({*symbols.columns.values(), *filter(None, indexes)}),
        "reads_dates": any(map(table.is_date, numbers)),
        "ranges": {column: floats([np.nanmin(x), np.nanmax(x)]) for column, x in numbers.items()},
        "classes": {c: two_classes(table, c, table.positive_label(c, None)) for c in yes_or_no},
        "labels": labels,
        "summaries": bound.builder.summaries,
        "draws": len(chosen),
        "quantities": quantities,
    }
    return file_text(WRITTEN, entries, WRITTEN_VERSION)


@dataclass(frozen=True)
class SavedWritten:
    """`classes` are the two labels of each column of yes and no, the positive one last."""

    fitted: FittedStatement
    classes: dict[str, list[str]]
    ranges: dict[str, Array]
    reads_dates: bool

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SavedWritten":
        """Raises InputError if an entry is missing or wrong."""
        statements = parse_model(entry(data, "model", str))
        symbols = SymbolTable(statements, _SavedHeadings(texts(data, "columns")))
        responses = [s for s in symbols.observed if s.source.number == data.get("response")]
        if not responses:
            raise wrong("response")
        count = entry(data, "draws", int, lambda count: count > 1)
        quantities, draws = {}, {}
        for name, held in entry(data, "quantities", dict).items():
            levels = tuple(texts(held, "levels"))
            quantities[name] = Quantity(name, levels, node := placeholder(len(levels) or 1))
            draws[node] = unpacked(held, "draws", count, 1, node.width)

        def each(key: str, read: Callable[[object, str], T]) -> dict[str, T]:
            return {name: read(data[key], name) for name in entry(data, key, dict)}

        summaries = each("summaries", lambda held, name: float(array(held, name)))
        classes, labels = each("classes", texts), each("labels", texts)
        fitted = FittedStatement(symbols, responses[0], quantities, draws, count, summaries, labels)
        if any(len(pair) != 2 for pair in classes.values()):
            raise wrong("classes")
        if not fitted.is_complete:
            raise wrong("quantities")
        ranges = each("ranges", lambda held, name: array(held, name, 2))
        return cls(fitted, classes, ranges, entry(data, "reads_dates", bool))

    @property
    def number_columns(self) -> list[str]:
        """Those that a new row must have."""
        return [column for column in self.fitted.number_columns if column not in self.classes]

    @property
    def label_columns(self) -> list[str]:
        """Those that a new row must have."""
        fitted = self.fitted
        yes_or_no = (column for column in fitted.number_columns if column in self.classes)
        return [*dict.fromkeys([*fitted.labels, *(c for _, c in fitted.lookups), *yes_or_no])]

    def numeric(self, batch: Batch) -> Batch:
        """With yes and no as numbers too. Any other label of theirs is NaN."""
        numbers = dict(batch.numbers)
        for column in self.classes.keys() & batch.labels.keys():
            place = {outcome(label): code for code, label in enumerate(self.classes[column])}
            values = [place.get(outcome(label), np.nan) for label in batch.labels[column].values]
            numbers[column] = floats([*values, np.nan])[batch.labels[column].codes]
        return replace(batch, numbers=numbers)

    def faults(self, batch: Batch) -> dict[str, Mask]:
        """The rows whose cells allow no prediction, by reason."""
        fitted, numbers = self.fitted, self.numeric(batch).numbers
        missing = {c: np.isnan(batch.numbers[c]) for c in self.number_columns}
        missing |= {c: batch.labels[c].codes < 0 for c in self.label_columns}
        unseen = [(c, np.isnan(numbers[c])) for c in self.classes if c in numbers]
        unseen += [(c, batch.labels[c].recode(known) < 0) for c, known in fitted.labels.items()]
        unseen += [
            (column, batch.labels[column].recode(fitted.quantities[name].levels) < 0)
            for name, column in fitted.lookups
            if not extends_to(fitted.symbols, name, column)
        ]
        found = [{f"a missing value in {quoted(c)}": rows for c, rows in missing.items()}]
        found += [{f"a level of {quoted(c)} that the model never saw": rows} for c, rows in unseen]
        return first_faults(found, batch.size)

    def extrapolated(self, batch: Batch) -> dict[str, Mask]:
        """The rows that lie beyond the fitted ones, by reason."""
        found = {}
        for column in filter(self.ranges.__contains__, self.number_columns):
            (low, high), x = self.ranges[column], batch.numbers[column]
            found[f"{quoted(column)} not {between(low, high)}"] = (x < low) | (x > high)
        return found

    def new_levels(self, batch: Batch) -> dict[str, Mask]:
        """The rows with a level that was not fitted, by its column."""
        found: dict[str, Mask] = {}
        for name, column in self.fitted.lookups:
            is_new = batch.labels[column].recode(self.fitted.quantities[name].levels) < 0
            reason = f"a new level of {quoted(column)}, drawn from its prior"
            found[reason] = found.get(reason, False) | is_new
        return found
