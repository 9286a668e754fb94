"""A model's columns, and the matrices that rows of a table make of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, _gaps, _surely_below
from bayescli.core.double_double import DoubleDouble
from bayescli.core.linear.summary import Basis
from bayescli.core.splines import spline_basis
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.coding import Cells, CodedTerm, Column, Levels, code
from bayescli.inputs.formulas.expansion import ExpandedFormula
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.formulas.syntax import Variable
from bayescli.inputs.formulas.working import Extent, WorkingBasis, as_map, as_matrix
from bayescli.inputs.tables import Batch
from bayescli.phrases import quoted

EMPTY_CELL = "an empty cell of"  # the start of a fault
_LARGEST = 1e140  # sums of squares of such values stay within float range


def first_faults(found: Sequence[Mapping[str, Mask]], size: int) -> dict[str, Mask]:
    """Several sets of faults as one, with each row under the first reason that it has."""
    faults: dict[str, Mask] = {}
    faulty = np.zeros(size, bool)
    for reason, rows in (fault for reasons in found for fault in reasons.items()):
        if (rows & ~faulty).any():
            faults[reason] = faults.get(reason, False) | (rows & ~faulty)
            faulty |= rows
    return faults


def _moderate(values: Array, batch: Batch) -> Array:
    if not _surely_below(values, _LARGEST) and (large := ~(abs(values) < _LARGEST)).any():
        row = np.nonzero(large)[0][0]
        raise InputError(
            f"{batch.where(int(row))}: a value is too large to fit a model to. "
            "Correct it, or rescale its column."
        )
    return values


@dataclass(frozen=True, eq=False)
class Design:
    """Turns rows into matrices in a well-conditioned *working basis*.

    The working columns W span the same space as the typed columns X, with numbers centred and
    scaled: W = X @ to_reported and X = W @ to_working. Fit, save and predict with W, and report
    `to_reported @ coefficients`. An intercept is the first column of both, and is all ones.
    """

    model: ExpandedFormula
    levels: Levels
    knots: Mapping[Variable, Sequence[float]]
    extents: Mapping[Expression, Extent]
    positive: str | None = None  # the label that counts as 1 in a two-valued response
    for_subsets: bool = False
    complete: tuple[str, ...] = ()  # further columns in which a training row must have a value
    empty_cells: Cells = field(default_factory=dict)  # of interactions: no row says what they hold
    reads_dates: bool = False  # whether some of the model's numbers are dates, as days since 1970
    _coded: tuple[tuple[Column, ...], tuple[CodedTerm, ...]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_coded", code(self.model, self.levels, self.empty_cells))

    @cached_property
    def _working(self) -> WorkingBasis:
        columns = self._coded[0]
        usable: list[Collection[int]] = [range(len(columns))] * len(columns)
        if self.for_subsets:
            places = {term.name: term.columns for term in self.terms}
            for term in self.terms:
                allowed = {*range(self.has_intercept), *term.columns}
                allowed.update(*(places[name] for name in term.requires))
                usable[term.columns[0] : term.columns[-1] + 1] = [allowed] * len(term.columns)
        return WorkingBasis(columns, usable, self.levels, self.extents)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The names of the coefficients, `Intercept` first if there is one."""
        return tuple(column.name for column in self._coded[0])

    @property
    def terms(self) -> tuple[CodedTerm, ...]:
        """The terms in the order of their columns. The intercept is not one."""
        return self._coded[1]

    @cached_property
    def nested_terms(self) -> list[CodedTerm]:
        """The terms, each also requiring those without which its columns are not as centred."""
        if self.for_subsets:
            return list(self.terms)
        owners = {place: term.name for term in self.terms for place in term.columns}
        terms = []
        for term in self.terms:
            lower = set[int]().union(*map(self._working.lower_columns, term.columns))
            names = [owners[place] for place in sorted(lower - {*term.columns}) if place in owners]
            terms.append(replace(term, requires=tuple(dict.fromkeys([*term.requires, *names]))))
        return terms

    def in_nested_order(self) -> Design:
        """With every one of `nested_terms` after those that it requires."""
        places = {term.name: place for place, term in enumerate(self.terms)}
        if all(places[name] < places[t.name] for t in self.nested_terms for name in t.requires):
            return self
        terms = sorted(self.model.terms, key=lambda term: sum(v.degree for v in term))
        return replace(self, model=replace(self.model, terms=tuple(terms)))

    @property
    def constant_columns(self) -> list[int]:
        """Those that add up to 1 in every row: the intercept, or all the levels of a factor."""
        return self._working.constant_columns if self.column_names else []

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.model.has_intercept

    @property
    def response_name(self) -> str:
        """`y` or `log(y)`."""
        return self.model.response.name

    @property
    def number_columns(self) -> tuple[str, ...]:
        """The table's columns that the predictors read as numbers."""
        return self.model.columns(labels=False)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The table's columns that the predictors read as labels."""
        return self.model.columns(labels=True)

    @cached_property
    def to_reported(self) -> Array:
        """The matrix that takes working coefficients to those of the typed columns."""
        return as_matrix(self._working.combinations)

    @cached_property
    def to_working(self) -> Array:
        """The inverse of `to_reported`, worked out exactly."""
        return as_matrix(self._working.inverse)

    @property
    def basis(self) -> Basis:
        """The two bases, as the fits in `bayescli.core.linear` take them."""
        # A column that is constant has no reach, and is exactly zero once centred.
        offsets = [
            sum(abs(p.centre) / p.scale for p in powers if self.extents[p.base].reach)
            for powers in self._working.powers
        ]
        rounding = np.finfo(float).eps / 2 * np.array(offsets)
        maps = as_map(self._working.combinations), as_map(self._working.inverse)
        return Basis(self.column_names, self.has_intercept, *maps, rounding)

    def exactly_reported(self, working: DoubleDouble) -> Array:
        """`to_reported @ working` with one rounding, for sums that cancel."""
        totals = [Fraction()] * len(self.column_names)
        for high, low, column in zip(
            working.high, working.low, self._working.combinations, strict=True
        ):
            for place, weight in column.items():
                totals[place] += weight * (Fraction(high) + Fraction(low))
        return np.array(totals, float)

    def training_matrix(self, batch: Batch) -> Array:
        """The working matrix of rows that lack no value."""
        return _moderate(self._matrix(batch.size, *self._training_inputs(batch)), batch)

    def training_response(self, batch: Batch) -> Array:
        """Their response."""
        return _moderate(defined_values(self.model.response.expression, batch), batch)

    def exact_columns(self, batch: Batch) -> list[DoubleDouble]:
        """The working columns of training rows, with centring and powers in twice the precision."""
        return list(self._columns(batch.size, *self._training_inputs(batch), DoubleDouble.of))

    def matrix_for(self, batch: Batch) -> tuple[Array, dict[str, Mask]]:
        """The working matrix of new rows, read with `drop_missing=False`, and their faults.

        A row that cannot be predicted is NaN, and is marked under one reason, such as `a missing
        value in 'x'`.
        """
        numbers = {name: batch.numbers[name] for name in self.number_columns}
        labels = {name: batch.labels[name] for name in self.label_columns}
        codes = {name: column.recode(self.levels[name]) for name, column in labels.items()}
        gaps = _gaps(numbers)
        gaps |= {name: column.codes < 0 for name, column in labels.items()}
        faults = {f"a missing value in {quoted(name)}": gap for name, gap in gaps.items()}
        faults |= {f"an unseen level of {quoted(name)}": at < 0 for name, at in codes.items()}
        for names, cells in self.empty_cells.items():
            shape = [len(self.levels[name]) for name in names]
            cell = np.ravel_multi_index([codes[name] for name in names], shape, mode="clip")
            empty = [[self.levels[n].index(c[i]) for c in cells] for i, n in enumerate(names)]
            gap = np.isin(cell, np.ravel_multi_index(empty, shape))
            faults[f"{EMPTY_CELL} {':'.join(names)}"] = gap
        values = {base: base.evaluate(numbers) for base in self._bases}
        faults |= {f"an undefined {b.as_variable()}": gap for b, gap in _gaps(values).items()}
        matrix = self._matrix(batch.size, values, codes)
        if not _surely_below(matrix, _LARGEST):
            faults["a value too large to use"] = ~(abs(matrix).max(axis=1) < _LARGEST)
        reasons = first_faults([faults], batch.size)
        for rows in reasons.values():
            matrix[rows] = np.nan
        return matrix, reasons

    def matrix_along(self, column: str, grid: Array) -> Array:
        """The working matrix at these values of the only column that the predictors read."""
        values = {base: base.evaluate({column: grid}) for base in self._bases}
        return self._matrix(len(grid), values, {})

    @cached_property
    def _bases(self) -> list[Expression]:
        return [*self.extents, *(variable.expression for variable in self.knots)]

    def _training_inputs(self, batch: Batch) -> tuple[dict[Expression, Array], dict[str, Indices]]:
        values = {base: defined_values(base, batch) for base in self._bases}
        return values, {name: batch.labels[name].recode(self.levels[name]) for name in self.levels}

    def _columns(
        self,
        size: int,
        values: Mapping[Expression, Array],
        codes: Mapping[str, Indices],
        lift: Callable[[Array], Any],
    ) -> Iterator[Any]:
        """Each working column, in the kind of number that `lift` makes."""
        splines = {v: spline_basis(values[v.expression], k) for v, k in self.knots.items()}
        for column, powers in zip(self._coded[0], self._working.powers, strict=True):
            parts = [
                lift(splines[v][:, at] if v.kind == "bs" else 1.0 * (codes[v.name] == at))
                for v, at in sorted(column.picks, key=lambda pick: pick[0].name)
            ]
            for power in powers:
                centred = lift(values[power.base]) - power.centre
                centred *= 1 / power.scale
                parts += [centred] * power.power
            result = parts.pop() if parts else lift(np.ones(size))
            for part in parts:
                result = result * part
            yield result

    @np.errstate(over="ignore", invalid="ignore")
    def _matrix(
        self, size: int, values: Mapping[Expression, Array], codes: Mapping[str, Indices]
    ) -> Array:
        matrix = np.empty((size, len(self.column_names)), order="F")
        for place, column in enumerate(self._columns(size, values, codes, np.asarray)):
            matrix[:, place] = column
        return matrix
