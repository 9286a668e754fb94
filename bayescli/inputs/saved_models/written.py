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
from bayescli.inputs.language.binding import Bound
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.new_rows import FittedStatement, extends_to, needed_parts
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


@dataclass(frozen=True)
class SavedWritten:
    """`classes` are the two labels of each column of yes and no, the positive one last."""

    fitted: FittedStatement
    classes: dict[str, list[str]]
    ranges: dict[str, Array]
    reads_dates: bool

    @classmethod
    def of(cls, bound: Bound, posterior: WrittenPosterior) -> "SavedWritten":
        """With fewer draws where there are many levels."""
        seen, table = bound.predicted_response(), bound.table
        assert table
        symbols, batch = bound.names, bound.scopes[seen].batch
        reported = {quantity.name: quantity for quantity in posterior.model.reported}
        parts = list(needed_parts(symbols, bound.observed[seen], set(reported)))
        names = {part.word for part in parts if part.operation in ("column", "index")}
        kept = {name: quantity for name, quantity in reported.items() if name in names}
        width = sum(len(quantity.names) for quantity in kept.values())
        chosen = posterior.spaced(int(np.clip(_CELLS / (width + 1), _LEAST_DRAWS, _MOST_DRAWS)))
        nodes = [quantity.node for quantity in kept.values()]
        found = evaluate(nodes, {node: all_[chosen] for node, all_ in posterior.values.items()})
        draws = {
            node: np.broadcast_to(value, (len(chosen), 1, node.width))
            for node, value in zip(nodes, found, strict=True)
        }
        labels: dict[str, list[str]] = {}
        for name, label in filter(None, map(label_test, parts)):
            column = symbols.columns[name.word]
            labels[column] = sorted({*labels.get(column, batch.labels[column].values), label.word})
        yes_or_no = [c for c in batch.numbers if table.kind(c) == "label" and not table.is_date(c)]
        fitted = FittedStatement(
            symbols, bound.observed[seen], kept, draws, len(chosen), bound.builder.summaries, labels
        )
        classes = {
            column: two_classes(table, column, table.positive_label(column, None))
            for column in yes_or_no
        }
        numbers = {c: batch.numbers[c] for c in fitted.number_columns if c not in classes}
        ranges = {column: floats([np.nanmin(x), np.nanmax(x)]) for column, x in numbers.items()}
        return cls(fitted, classes, ranges, any(map(table.is_date, numbers)))

    def text(self) -> str:
        """The whole file."""
        fitted, symbols = self.fitted, self.fitted.symbols
        indexes = (symbols.index_column(part) for _, part in symbols.parts())
        quantities = {
            name: {"levels": quantity.levels, "draws": packed(fitted.draws[quantity.node])}
            for name, quantity in fitted.quantities.items()
        }
        entries = {
            "model": "\n".join(statement.source.text for statement in symbols.statements),
            "response": fitted.response.source.number,
            "columns": sorted({*symbols.columns.values(), *filter(None, indexes)}),
            "reads_dates": self.reads_dates,
            "ranges": self.ranges,
            "classes": self.classes,
            "labels": fitted.labels,
            "summaries": fitted.summaries,
            "draws": fitted.count,
            "quantities": quantities,
        }
        return file_text(WRITTEN, entries, WRITTEN_VERSION)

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
