"""A written model's file: its statements, and draws of all that a new row's response needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from bayescli.core.arrays import Mask, floats
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import evaluate, placeholder
from bayescli.core.language.model import Quantity
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.formulas.expansion import holds_text
from bayescli.inputs.formulas.frame import each_once
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.new_rows import (
    NewRowBuilder,
    extends_to,
    needed_parts,
    number_columns,
)
from bayescli.inputs.language.parser import parse_model
from bayescli.inputs.language.reading import label_test
from bayescli.inputs.language.scopes import RowScope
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


class SavedWritten:
    """The `response`, with `count` draws of the quantities that it needs, from a file.

    A new row must have its `number_columns` and `label_columns`. `classes` are the two labels of
    each column of yes and no, the positive one last. A wrong entry raises an InputError.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        def each(key: str, read: Callable[[object, str], T]) -> dict[str, T]:
            return {name: read(data[key], name) for name in entry(data, key, dict)}

        statements = parse_model(entry(data, "model", str))
        self.symbols = symbols = SymbolTable(statements, _SavedHeadings(texts(data, "columns")))
        observed = {statement.source.number: statement for statement in symbols.observed}
        self.response = observed[entry(data, "response", int, observed.__contains__)]
        self.count = entry(data, "draws", int, lambda count: count > 1)
        self._quantities, self._draws = {}, {}
        for name, held in entry(data, "quantities", dict).items():
            levels = tuple(texts(held, "levels"))
            self._quantities[name] = Quantity(name, levels, node := placeholder(len(levels) or 1))
            self._draws[node] = unpacked(held, "draws", self.count, 1, node.width)
        self._summaries = each("summaries", lambda held, name: float(array(held, name)))
        self.classes, self._labels = each("classes", texts), each("labels", texts)
        if any(len(pair) != 2 for pair in self.classes.values()):
            raise wrong("classes")
        parts = list(needed_parts(symbols, self.response, set(self._quantities)))
        self._require_complete(parts)
        self._ranges = each("ranges", lambda held, name: array(held, name, 2))
        self.reads_dates = entry(data, "reads_dates", bool)
        # Each quantity with levels, and a column that it is looked up by.
        self.lookups = sorted({(p.word, c) for p in parts if (c := symbols.index_column(p))})
        numbers = number_columns(symbols, parts)
        self.number_columns = [column for column in numbers if column not in self.classes]
        yes_or_no = [column for column in numbers if column in self.classes]
        self.label_columns = each_once([*self._labels], [c for _, c in self.lookups], yes_or_no)

    def _require_complete(self, parts: list[Expression]) -> None:
        """It must have draws of all that it needs, and the labels of all that it compares."""
        targets, tests = self.symbols.targets, filter(None, map(label_test, parts))
        used = (targets[p.word] for p in parts if p.word in targets and p.operation != "label")
        drawn = {each.left.word for each in used if each.is_random or each.left.parts}
        compared = {self.symbols.columns.get(name.word) for name, _ in tests}
        if not (drawn <= self._quantities.keys() and compared == self._labels.keys()):
            raise wrong("quantities")

    def conditional(self, batch: Batch) -> RowDistributions:
        """Of `numeric` rows that lack nothing. One with a new level must come alone."""
        builder = NewRowBuilder(self.symbols, batch, self._labels)
        builder.quantities, builder.summaries = self._quantities, dict(self._summaries)
        scope = RowScope(batch, np.arange(batch.size))
        law = builder.law(self.response.right, self.response.source, scope)
        given, rng = dict(self._draws), np.random.default_rng(0)
        for node, prior in builder.fresh.items():
            given[node] = prior.draw(given, self.count, 1, rng)
        return RowDistributions(law, given, (self.count, batch.size))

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
        numbers = self.numeric(batch).numbers
        missing = {c: np.isnan(batch.numbers[c]) for c in self.number_columns}
        missing |= {c: batch.labels[c].codes < 0 for c in self.label_columns}
        unseen = [(c, np.isnan(numbers[c])) for c in self.classes if c in numbers]
        unseen += [(c, batch.labels[c].recode(known) < 0) for c, known in self._labels.items()]
        unseen += [
            (column, batch.labels[column].recode(self._quantities[name].levels) < 0)
            for name, column in self.lookups
            if not extends_to(self.symbols, name, column)
        ]
        found = [{f"a missing value in {quoted(c)}": rows for c, rows in missing.items()}]
        found += [{f"a level of {quoted(c)} that the model never saw": rows} for c, rows in unseen]
        return first_faults(found, batch.size)

    def extrapolated(self, batch: Batch) -> dict[str, Mask]:
        """The rows that lie beyond the fitted ones, by reason."""
        found = {}
        for column in filter(self._ranges.__contains__, self.number_columns):
            (low, high), x = self._ranges[column], batch.numbers[column]
            found[f"{quoted(column)} not {between(low, high)}"] = (x < low) | (x > high)
        return found

    def new_levels(self, batch: Batch) -> dict[str, Mask]:
        """The rows with a level that was not fitted, by its column."""
        found: dict[str, Mask] = {}
        for name, column in self.lookups:
            is_new = batch.labels[column].recode(self._quantities[name].levels) < 0
            reason = f"a new level of {quoted(column)}, drawn from its prior"
            found[reason] = found.get(reason, False) | is_new
        return found
