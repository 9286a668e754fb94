"""Designs from formulas and a table: the levels, knots and centres that the rows imply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.splines import quantile_knots
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.coding import bases
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import Model, expand
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.formulas.syntax import MAX_LEVELS, Formula, Variable
from bayescli.inputs.formulas.working import Extent, power_of_two
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.labels import in_order
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import listed, quoted

_NO_OVERFLOW = 2.0**-90  # scales the terms of a sum


def build_designs(
    formulas: Sequence[Formula],
    table: Table,
    *,
    exclude: Sequence[str] = (),
    binary_response: bool = False,
    positive: str | None = None,
    for_subsets: bool = False,
    ranked_response: bool = False,
    references: Mapping[str, str] | None = None,
    complete: Sequence[str] = (),
    trials: str | None = None,
) -> list[Design]:
    """A design for each formula, all on the rows that lack no value that any of them uses.

    Rows must also have the columns in `complete`, and in `exclude`, which `.` leaves out. With
    `for_subsets`, the working basis stays valid for every subset of terms that respects
    `Term.requires`. `references` has, as typed, the first level of some factors. In a column's
    mean, a row counts once for each of its `trials`.
    """
    models = [expand(formula, table, exclude) for formula in formulas]
    for model in models:
        _refuse_unusable(model, table, binary_response or ranked_response)
    positives = [
        table.positive_label(model.response.expression.word, positive) if binary_response else None
        for model in models
    ]
    survey = _Survey(models, table, [*exclude, *complete], trials)
    for column, level in (references or {}).items():
        _put_first(survey.levels, table.column(column, "--reference"), level)
    designs = []
    for typed, label in zip(models, positives, strict=True):
        model = _without_constant_factors(typed, survey.levels, table)
        levels = {name: survey.levels[name] for name in model.columns(labels=True)}
        knots = {v: survey.knots(v) for v in model.variables if v.kind == "bs"}
        extents = {base: survey.extent(base) for base in bases(model)}
        designs.append(Design(model, levels, knots, extents, label, for_subsets, survey.used))
    return designs


def _put_first(levels: dict[str, list[str]], column: str, level: str) -> None:
    if column not in levels:
        raise UsageError(
            f"--reference: {quoted(column)} is not a factor of this model. Name one that is, or "
            f"write factor({column}) in the formula."
        )
    if level not in levels[column]:
        raise InputError(
            f"--reference: {quoted(column)} has no level {quoted(level)} in the rows used. "
            f"Choose {listed(map(quoted, levels[column]), 'or')}."
        )
    levels[column].sort(key=level.__ne__)


def _refuse_unusable(model: Model, table: Table, labelled: bool) -> None:
    response = model.response
    for variable in (response, *model.variables):
        if variable.kind == "text":
            raise UsageError(
                f"{variable.name} counts words, which only `bayescli classify` does. Leave it out."
            )
        for column in variable.expression.columns:
            if variable.kind != "factor" and table.kind(column) == "label":
                raise UsageError(
                    f"{variable.name} needs numbers, but column {quoted(column)} holds text. "
                    f"Use the column on its own, as a factor.{table.codes_hint(column)}"
                )
    if response.size or (labelled and response.column is None):
        raise UsageError(f"{response.name} cannot be the response. Put a column before the ~.")
    if response.kind == "factor" and not labelled:
        raise UsageError(
            f"The response {quoted(response.name)} must be numbers, but holds labels. For two "
            "labels, use `bayescli regress --family logistic` or `bayescli laplace logistic`; for "
            "ordered ones, --family ordinal; for others, `bayescli classify`."
            f"{table.codes_hint(response.name)}"
        )


def _without_constant_factors(model: Model, levels: dict[str, list[str]], table: Table) -> Model:
    constant = [v for v in model.variables if v.kind == "factor" and len(levels[v.name]) < 2]
    for factor in constant:
        fault = f"has only the value {quoted(levels[factor.name][0])} in the rows used"
        if factor not in model.implied or len(constant) == len(model.variables):
            raise InputError(f"Column {quoted(factor.name)} {fault}. Take it out of the formula.")
        add_note(table.notes, f"Left out of the model: {quoted(factor.name)}, which {fault}.")
    return replace(model, terms=tuple(t for t in model.terms if set(t).isdisjoint(constant)))


def _is_plain(term: Sequence[Variable]) -> bool:
    """Whether it is one number to the first power, on whose centre no prior depends."""
    [first, *others] = term
    return not others and first.kind == "number" and first.degree == 1


class _Survey:
    """One look at the rows. Plain numeric terms need only the first of them."""

    def __init__(
        self, models: Sequence[Model], table: Table, exclude: Sequence[str], trials: str | None
    ) -> None:
        variables = [variable for model in models for variable in model.variables]
        sides = [*variables, *(model.response for model in models)]
        used = [*(name for variable in sides for name in variable.expression.columns), *exclude]
        self.used = tuple(dict.fromkeys(used))
        self._ranges = {base: (np.inf, -np.inf) for model in models for base in bases(model)}
        self._sums, self._count = dict.fromkeys(self._ranges, 0.0), 0.0
        self._kept: dict[Expression, list[Array]]
        self._kept = {v.expression: [] for v in variables if v.kind == "bs"}
        self._seen: dict[str, set[str]] = {v.name: set() for v in variables if v.kind == "factor"}
        numbers = dict.fromkeys(name for model in models for name in model.columns(labels=False))
        numbers |= dict.fromkeys(filter(None, [trials]))
        batches = table.batches(numbers=list(numbers), labels=list(self._seen), complete=self.used)
        plain = all(_is_plain(term) for model in models for term in model.terms)
        for batch in islice(batches, 1 if plain else None):
            # Trials that are not counts are refused later, by their line.
            counts = batch.numbers[trials].clip(0, 2.0**53) if trials else np.ones(batch.size)
            self._include(batch, counts)
        self.levels = {name: in_order(seen) for name, seen in self._seen.items()}

    def _include(self, batch: Batch, counts: Array) -> None:
        self._count += float(counts.sum())
        for base, (low, high) in self._ranges.items():
            values = defined_values(base, batch)
            self._ranges[base] = min(low, float(values.min())), max(high, float(values.max()))
            self._sums[base] += float((values * _NO_OVERFLOW * counts).sum())
        for base, kept in self._kept.items():
            kept.append(defined_values(base, batch).copy())
        for name, seen in self._seen.items():
            seen.update(batch.labels[name].values)
            if len(seen) > MAX_LEVELS:
                raise UsageError(
                    f"Column {quoted(name)} has more than the limit of {MAX_LEVELS:,} levels in a "
                    "factor. Merge levels, or take it out of the formula."
                )

    def extent(self, base: Expression) -> Extent:
        """The mean, rounded in binary so that one of zero, or a whole number, is exactly that."""
        low, high = self._ranges[base]
        if low == high:
            return Extent(low, 0.0)
        mean = min(max(self._sums[base] / (self._count or 1) / _NO_OVERFLOW, low), high)
        reach = power_of_two(high / 2 - low / 2)
        return Extent(round(mean / reach * 2**44) / 2**44 * reach, reach)

    def knots(self, variable: Variable) -> list[float]:
        """The knots of a spline, boundaries included."""
        values = np.concatenate(self._kept[variable.expression])
        if values.min() == values.max():
            raise InputError(f"{variable.name} needs a column that varies. Leave it out.")
        knots: list[float] = quantile_knots(values, variable.size).tolist()
        return knots
