"""One look at the rows: the levels, cells, knots and centres that designs are made from."""

import math
from collections.abc import Sequence
from itertools import islice, product

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.scales import clip_far_values
from bayescli.core.splines import quantile_knots
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.coding import Cells, bases, factors_of
from bayescli.inputs.formulas.expansion import ExpandedFormula
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.formulas.syntax import MAX_COLUMNS, MAX_LEVELS, Variable
from bayescli.inputs.formulas.working import Extent, power_of_two
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.labels import in_order
from bayescli.phrases import quoted

_NO_OVERFLOW = 2.0**-90  # scales the terms of a sum
_MOST_CELLS = 4 * MAX_COLUMNS  # of one interaction; with more, it has too many columns anyway


def _is_plain(term: Sequence[Variable]) -> bool:
    """Whether it is one number to the first power, on whose centre no prior depends."""
    [first, *others] = term
    return not others and first.kind == "number" and first.degree == 1


class _Ranges:
    """The ends and the means of some numbers, over all the batches."""

    def __init__(self, size: int) -> None:
        self._lows, self._highs = np.full(size, np.inf), np.full(size, -np.inf)
        self._sums, self._count = np.zeros(size), 0.0

    def include(self, columns: Array, counts: Array) -> None:
        self._lows = np.minimum(self._lows, columns.min(axis=1))
        self._highs = np.maximum(self._highs, columns.max(axis=1))
        self._sums += (columns * (_NO_OVERFLOW * counts)).sum(axis=1)
        self._count += float(counts.sum())

    def extent(self, place: int) -> Extent:
        """The mean, rounded in binary so that one of zero, or a whole number, is exactly that."""
        low, high, total = (float(each[place]) for each in (self._lows, self._highs, self._sums))
        if low == high:
            return Extent(low, 0.0)
        mean = min(max(total / (self._count or 1) / _NO_OVERFLOW, low), high)
        reach = power_of_two(high / 2 - low / 2)
        return Extent(round(mean / reach * 2**44) / 2**44 * reach, reach)


class Survey:
    """Of the rows that have all the columns `used`. Plain numeric terms need only the first few.

    In a mean, a row counts once for each of its `trials`, and a far value as a near one.
    """

    def __init__(
        self,
        models: Sequence[ExpandedFormula],
        table: Table,
        used: Sequence[str],
        trials: Expression | None,
    ) -> None:
        terms = [term for model in models for term in model.terms]
        variables = [variable for model in models for variable in model.variables]
        distinct = dict.fromkeys(base for model in models for base in bases(model))
        self._bases = {base: place for place, base in enumerate(distinct)}
        self._whole, self._near = _Ranges(len(distinct)), _Ranges(len(distinct))
        self._values = {v.expression: list[Array]() for v in variables if v.kind == "bs"}
        self._weights: list[Array] = []
        self._labels = {v.name: set[str]() for v in variables if v.kind == "factor"}
        crossed = (names for names in map(factors_of, terms) if names[1:])
        self._cells = {names: set[tuple[str, ...]]() for names in crossed}
        numbers = [name for model in models for name in model.columns(labels=False)]
        numbers = list(dict.fromkeys([*numbers, *(trials.columns if trials else ())]))
        batches = table.batches(
            numbers=numbers, labels=list(self._labels), complete=used, dates=True, weighted=True
        )
        for batch in islice(batches, 1 if all(map(_is_plain, terms)) else None):
            # Trials that are not counts are refused later, by their line.
            counts = defined_values(trials, batch).clip(0, 2.0**53) if trials else 1.0
            self._include_numbers(batch, counts * batch.weights)
            self._include_labels(batch)
        self.levels = {name: in_order(seen) for name, seen in self._labels.items()}

    def _include_numbers(self, batch: Batch, counts: Array) -> None:
        columns = np.reshape(
            [defined_values(base, batch) for base in self._bases], (-1, batch.size)
        )
        self._whole.include(columns, counts)
        clip_far_values(columns, counts)
        self._near.include(columns, counts)
        for base, earlier in self._values.items():
            earlier.append(defined_values(base, batch).copy())
        if self._values and batch.weighted:
            self._weights.append(batch.weights)

    def _include_labels(self, batch: Batch) -> None:
        for name, seen in self._labels.items():
            seen.update(batch.labels[name].values)
            if len(seen) > MAX_LEVELS:
                raise UsageError(
                    f"Column {quoted(name)} has more than the limit of {MAX_LEVELS:,} levels in a "
                    "factor. Merge levels, or take it out of the formula."
                )
        for names, filled in self._cells.items():
            columns = [batch.labels[name] for name in names]
            shape = [len(column.values) for column in columns]
            if math.prod(shape) <= _MOST_CELLS:
                counts = np.bincount(np.ravel_multi_index([c.codes for c in columns], shape))
                for codes in zip(*np.unravel_index(np.flatnonzero(counts), shape), strict=True):
                    filled.add(tuple(c.values[k] for c, k in zip(columns, codes, strict=True)))

    def empty_cells(self, model: ExpandedFormula) -> Cells:
        """For each of its interactions of factors, the combinations that no row has."""
        found = {}
        for names in filter(self._cells.__contains__, map(factors_of, model.terms)):
            levels = [self.levels[name] for name in names]
            if len(self._cells[names]) < math.prod(map(len, levels)) <= _MOST_CELLS:
                found[names] = [cell for cell in product(*levels) if cell not in self._cells[names]]
        return found

    def extent(self, base: Expression) -> Extent:
        """A value that is far from its own batch counts as near only if it is far from them all."""
        whole, near = (ranges.extent(self._bases[base]) for ranges in (self._whole, self._near))
        return near if near.reach < whole.reach / 2 else whole

    def knots(self, variable: Variable) -> list[float]:
        """The knots of a spline, boundaries included."""
        values = np.concatenate(self._values[variable.expression])
        if values.min() == values.max():
            raise InputError(f"{variable.name} needs a column that varies. Leave it out.")
        counts = np.concatenate(self._weights) if self._weights else None
        knots: list[float] = quantile_knots(values, variable.size, counts).tolist()
        return knots
