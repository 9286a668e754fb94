"""Frames from formulas, a table, and what the options say of the response."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bayescli.core.language.operations import COMPARISONS
from bayescli.core.models.families.base import Family
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.events import read_event
from bayescli.inputs.formulas.coding import bases
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import Model, expand, holds_text, resolved
from bayescli.inputs.formulas.frame import Factor, Frame, each_once
from bayescli.inputs.formulas.parser import parse_column
from bayescli.inputs.formulas.survey import Survey
from bayescli.inputs.formulas.syntax import Formula
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import counted, listed, quoted

MAX_RANKS = 50
MAX_VARYING = 12  # columns, for one grouping factor


@dataclass(frozen=True)
class Response:
    """A family, and as typed: the column that it takes, the positive label, and ordered labels.

    `censored` stands in for a column of events, with the opposite coding.
    """

    family: type[Family]
    size: str | None = None
    positive: str | None = None
    levels: Sequence[str] = ()
    censored: str | None = None


def build_frames(
    models: Sequence[tuple[Formula, Response]],
    table: Table,
    references: Mapping[str, str] | None = None,
    *,
    for_subsets: bool = False,
    fill_empty_cells: bool = False,
) -> list[Frame]:
    """A frame for each, all on the rows that lack no value that any of them uses.

    Their groups have no levels yet. `references` has, as typed, the first level of some factors.
    With `for_subsets`, the working basis stays valid for every subset of terms that respects
    `Term.requires`. With `fill_empty_cells`, a prior is to say what those of an interaction hold.
    """
    drafts = [_Draft(formula, response, table) for formula, response in models]
    used = tuple(each_once(*(draft.columns for draft in drafts)))
    trials = next((d.size for d in drafts if d.response.family.takes == "trials"), None)
    survey = Survey([model for draft in drafts for model in draft.models], table, used, trials)
    dated = any(table.is_date(column) for draft in drafts for column in draft.numbers)
    for column, level in (references or {}).items():
        _put_first(survey.levels, table.column(column, "--reference"), level)

    def design(typed: Model, positive: str | None, is_fixed: bool) -> Design:
        model = _without_constant_factors(typed, survey.levels, table)
        levels = {name: survey.levels[name] for name in model.columns(labels=True)}
        knots = {v: survey.knots(v) for v in model.variables if v.kind == "bs"}
        extents = {base: survey.extent(base) for base in bases(model)}
        whole = Design(model, levels, knots, extents, positive, for_subsets, used, {}, dated)
        empty = survey.empty_cells(model) if is_fixed and not fill_empty_cells else {}
        if not empty:
            return whole
        estimable = replace(whole, empty_cells=empty)
        add_note(table.notes, _empty_cells_note(whole, estimable))
        return estimable

    return [
        draft.frame([design(m, draft.positive, m is draft.models[0]) for m in draft.models])
        for draft in drafts
    ]


class _Draft:
    """A formula under the table's own names. `models` are its fixed terms, and then any varying."""

    def __init__(self, formula: Formula, response: Response, table: Table) -> None:
        self.formula, self.response, self._table = formula, response, table
        family, self.event = response.family, None
        self.size: Expression | None = None
        if family.takes == "event":
            self.event = read_event(table, response.size, response.censored, response.positive)
            self.size = Expression("column", word=self.event.column) if self.event else None
        elif response.size is not None:
            self.size = _size(response.size, f"--{family.takes}", table)
        self.keys = [
            tuple(dict.fromkeys(table.column(name, "in the formula") for name in term.by))
            for term in formula.group_terms
        ]
        self.curves = tuple(dict.fromkeys(_numeric(x, "gp", table) for x in formula.curves))
        self.offsets = tuple(_numeric(offset, "offset", table) for offset in formula.offsets)
        beside = each_once(*self.keys, self.size.columns if self.size else ())
        taken = each_once(beside, *(each.columns for each in self.curves + self.offsets))
        varying = [Formula(formula.text, formula.response, t.varying) for t in formula.group_terms]
        self.models = [expand(part, table, taken) for part in (formula.fixed, *varying)]
        outcome, two_valued = self.models[0].response, family.kind == "class" and not self.size
        for model in self.models:
            _refuse_unusable(model, table, two_valued or family.kind == "rank")
        # Successes may be worked out from their trials, and trials from the successes.
        shared = family.takes == "trials" and outcome.expression != self.size
        if set(outcome.expression.columns) & set(each_once(*self.keys) if shared else beside):
            raise UsageError(
                f"{quoted(outcome.name)} is the response, and cannot also name the groups or "
                "stand beside itself. Choose another column."
            )
        self.positive = None
        if two_valued:
            column = outcome.column
            _refuse_shares(column, formula, table)
            self.positive = table.positive_label(column, response.positive) if column else "1"
        variables = [outcome, *(v for model in self.models for v in model.variables)]
        numeric = (v.expression for v in variables if v.kind != "factor")
        self.numbers = each_once(*(x.columns for x in (*numeric, *self.curves, *self.offsets)))
        self.columns = each_once(*(variable.expression.columns for variable in variables), taken)

    def frame(self, designs: Sequence[Design]) -> Frame:
        """From a design for each of the `models`."""
        design, family, size = designs[0], self.response.family, self.size
        return Frame(
            design,
            family,
            _factors(self.formula, self.keys, designs[1:]),
            self.curves,
            self.offsets,
            size.written() if size else None,
            self.event,
            _ranks(design, self.response.levels, self._table) if family.kind == "rank" else (),
            size if size and size.parts else None,
        )


def _size(typed: str, flag: str, table: Table) -> Expression:
    """Trials and standard errors may be arithmetic. An exposure is read again, by `predict`."""
    if flag == "--exposure" or table.has(typed) or not set(typed) & set("(+-*/^"):
        return Expression("column", word=table.column(typed, flag))
    size = resolved(parse_column(typed), table, flag)
    if not size.columns:
        raise UsageError(f"{flag} {typed} uses no column. Name one.")
    return size


def _refuse_shares(column: str | None, formula: Formula, table: Table) -> None:
    """Shares of a known number of trials are the successes, once they are multiplied out."""
    if column is None or table.kind(column) != "number":
        return
    values = next(table.batches(numbers=[column], drop_missing=False, weighted=True)).numbers[
        column
    ]
    if not (values < 0).any() and not (values > 1).any() and ((values > 0) & (values < 1)).any():
        size = table.weight or "SIZE"
        instead = f" in place of --weight {shlex.quote(size)}" if table.weight else ""
        successes = Expression("*", tuple(Expression("column", word=c) for c in (column, size)))
        better = f"round({successes.written(True)}) ~{formula.text.partition('~')[2] or ' .'}"
        raise UsageError(
            f"{quoted(column)} holds shares, and not a yes or a no for each row. Write "
            f"{shlex.quote(better)} with --trials {shlex.quote(size)}{instead}."
            + ("" if table.weight else " If the shares have no sizes, use --family beta.")
        )


def _numeric(typed: Expression, function: str, table: Table) -> Expression:
    expression = resolved(typed, table)
    for column in expression.columns:
        if holds_text(table, column):
            raise UsageError(
                f"{function}() needs numbers, but column {quoted(column)} holds text. "
                f"Use it as a factor, or as groups: (1|{column})."
            )
    return expression


def _empty_cells_note(whole: Design, estimable: Design) -> str:
    cells = [
        ", ".join(map("=".join, zip(names, cell, strict=True)))
        for names, own in estimable.empty_cells.items()
        for cell in own
    ]
    lost = [name for name in whole.column_names if name not in estimable.column_names]
    shown = listed((f"({cell})" for cell in cells), "or", most=6)
    note = f"No row has {shown}, so {'those means' if cells[1:] else 'that mean'} cannot be "
    if not lost:
        return note + "estimated."
    return note + (
        f"estimated. The model leaves out {counted(len(lost), 'coefficient')}, "
        f"{listed(lost, most=6)}, and so others may compare different cells than their names say."
    )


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
            if variable.kind != "factor" and holds_text(table, column):
                raise UsageError(
                    f"{variable.name} needs numbers, but column {quoted(column)} holds text. "
                    f"Use the column on its own, as a factor.{table.codes_hint(column)}"
                )
    is_test = response.expression.operation in COMPARISONS
    if response.size or (labelled and response.column is None and not is_test):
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


def _ranks(design: Design, levels: Sequence[str], table: Table) -> tuple[str, ...]:
    if (column := design.model.response.column) is None:
        raise UsageError(f"{design.response_name} has two values. Use --family logistic.")
    if not design.has_intercept:
        raise UsageError("An ordinal model has cuts in place of an intercept. Leave out the 0.")
    found = levels or table.levels(column, complete=design.complete, most=MAX_RANKS)
    if len(found) > MAX_RANKS:
        raise UsageError(
            f"{quoted(column)} has more than the limit of {MAX_RANKS} ordered levels. "
            "Merge some, or choose a family for measurements."
        )
    if len(found) < 2:
        raise InputError(f"{quoted(column)} has only one level. Check that it is the response.")
    if not levels and table.kind(column) != "number":
        raise UsageError(
            f"The labels of {quoted(column)} have no order of their own. Give "
            f"{listed(map(quoted, found))} in your order, as --levels LOWEST,...,HIGHEST."
            f"{table.codes_hint(column)}"
        )
    return tuple(found)


def _factors(
    formula: Formula, keys: Sequence[tuple[str, ...]], designs: Sequence[Design]
) -> tuple[Factor, ...]:
    """Terms over the same groups share a factor."""
    factors: dict[frozenset[str], Factor] = {}
    for term, by, design in zip(formula.group_terms, keys, designs, strict=True):
        old = factors.get(frozenset(by), Factor(by, (), ()))
        factor = Factor(old.by, (*old.designs, design), (*old.correlated, term.correlated))
        factors[frozenset(by)] = factor
        if twice := [name for name, uses in Counter(factor.column_names).items() if uses > 1]:
            raise UsageError(
                f"{listed(twice)} would vary by {factor.name} twice, as every group term has an "
                f"intercept unless it starts with 0. Write one term, like (x|{factor.name})."
            )
        if len(factor.column_names) > MAX_VARYING:
            raise UsageError(
                f"{len(factor.column_names)} columns would vary by {factor.name}, past the limit "
                f"of {MAX_VARYING}. For a factor with many levels, write (1|{factor.name}/FACTOR)."
            )
    return tuple(factors.values())
