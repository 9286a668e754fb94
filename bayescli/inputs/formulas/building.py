"""Frames from formulas, a table, and what the options say of the response."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayescli.core.language.operations import COMPARISONS
from bayescli.core.models.families.base import Family
from bayescli.core.models.families.zeros import ZEROS, WithZeros, can_have_zeros
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.events import read_event
from bayescli.inputs.formulas.coding import bases
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.expansion import ExpandedFormula, expand, holds_text, resolved
from bayescli.inputs.formulas.frame import Frame, RightSide, each_once
from bayescli.inputs.formulas.parser import parse_column
from bayescli.inputs.formulas.readers import EACH_ROW, CallReader, Factor
from bayescli.inputs.formulas.survey import Survey
from bayescli.inputs.formulas.syntax import Call, Formula
from bayescli.inputs.numbers import is_number
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import counted, listed, quoted

MAX_RANKS = 50
MAX_VARYING = 12  # columns, for one grouping factor


@dataclass(frozen=True)
class Response:
    """A family, and as typed: the column that it takes, the positive label, and ordered labels.

    `censored` stands in for a column of events, with the opposite coding. `entry` is the
    column of times from which the rows were followed.
    """

    family: Family
    size: str | None = None
    positive: str | None = None
    levels: Sequence[str] = ()
    censored: str | None = None
    entry: str | None = None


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
    drafts = [_ResolvedFormula(formula, response, table) for formula, response in models]
    used = tuple(each_once(*(draft.columns for draft in drafts)))
    trials = next((d.size for d in drafts if d.response.family.takes == "trials"), None)
    survey = Survey([model for draft in drafts for model in draft.models], table, used, trials)
    dated = any(table.is_date(column) for draft in drafts for column in draft.numbers)
    unordered = {d.outcome.name: d.labels for d in drafts if not d.response.family.ordered}
    for draft in drafts:
        draft.find_labels(used)
    for column, level in (references or {}).items():
        _put_first(survey.levels | unordered, table.column(column, "--reference"), level)

    def design(typed: ExpandedFormula, positive: str | None, is_fixed: bool) -> Design:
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

    return [draft.frame(design) for draft in drafts]


class _ResolvedSide:
    """One formula under the table's own names. `models` are its fixed terms, and any varying."""

    def __init__(self, formula: Formula, table: Table, size_columns: Sequence[str]) -> None:
        self.formula = formula
        self.keys = [
            ()
            if term.by == (EACH_ROW,) and not table.has(EACH_ROW)
            else _grouping_columns(term.by, table)
            for term in formula.group_terms
        ]
        self.calls = tuple(dict.fromkeys(_resolved_call(call, table) for call in formula.calls))
        series = [call.written() for call in self.calls if call.order and not call.numbers]
        if len(series) > 1:
            raise UsageError(f"A formula can have one series, but has {listed(series)}. Keep one.")
        self.offsets = tuple(_numeric(offset, "offset", table) for offset in formula.offsets)
        self.by = each_once(*self.keys, *(call.by for call in self.calls))
        self.expressions = [*(x for call in self.calls for x in call.numbers), *self.offsets]
        self.taken = each_once(self.by, size_columns, *(x.columns for x in self.expressions))
        varying = [Formula(formula.text, formula.response, t.varying) for t in formula.group_terms]
        bare = any(call.numbers for call in self.calls)
        self.models = [expand(formula.fixed, table, self.taken, may_be_empty=bare)]
        self.models += [expand(part, table, self.taken) for part in varying]

    def side(self, designs: Sequence[Design], parameter: str) -> RightSide:
        """From a design for each of the `models`."""
        prefix = parameter and f"{parameter}~"
        return RightSide(
            design=designs[0],
            factors=_factors(self.formula, self.keys, designs[1:], prefix),
            calls=tuple(CallReader(by=call.by, call=call, prefix=prefix) for call in self.calls),
            offsets=self.offsets,
            parameter=parameter,
        )


class _ResolvedFormula:
    """A formula with its further ones, and its response, under the table's own names."""

    def __init__(self, formula: Formula, response: Response, table: Table) -> None:
        self.response, self._table = response, table
        family, self.event = response.family, None
        self.size: Expression | None = None
        if family.takes == "event":
            self.event = read_event(table, response.size, response.censored, response.positive)
            self.size = Expression("column", word=self.event.column) if self.event else None
        elif response.size is not None:
            self.size = _size(response.size, f"--{family.takes}", table)
        two_valued, sized = family.takes == "trials" and not self.size, self.size is not None
        self.family, further = _modelled(family.given_size() if sized else family, formula, sized)
        size_columns = self.size.columns if self.size else ()
        self.entry = None if response.entry is None else table.column(response.entry, "--entry")
        size_columns += (self.entry,) if self.entry else ()
        formulas = [_with_strata(each, family) for each in (formula, *further)]
        self.sides = [_ResolvedSide(each, table, size_columns) for each in formulas]
        self.models = [model for side in self.sides for model in side.models]
        self.outcome = outcome = self.models[0].response
        if family.absorbs_intercept and not self.models[0].has_intercept:
            other = "a baseline" if family.has_baseline else "cuts"
            raise UsageError(f"This model has {other} in place of an intercept. Leave out the 0.")
        if family.has_baseline:
            _refuse_without_hazard_ratios(self.sides[0])
        for model in self.models:
            _refuse_unusable(model, table, two_valued or family.labelled)
        # Successes may be worked out from their trials, and trials from the successes.
        shared = family.takes == "trials" and outcome.expression != self.size
        beside = each_once(*(side.by for side in self.sides), () if shared else size_columns)
        if set(outcome.expression.columns) & set(beside):
            raise UsageError(
                f"{quoted(outcome.name)} is the response, and cannot also name the groups or "
                "stand beside itself. Choose another column."
            )
        self.positive, self.labels = None, list[str]()
        if two_valued:
            column = outcome.column
            _refuse_shares(column, formula, table)
            self.positive = table.positive_label(column, response.positive) if column else "1"
        variables = [outcome, *(v for model in self.models for v in model.variables)]
        numeric = [v.expression for v in variables if v.kind != "factor"]
        numeric += [x for side in self.sides for x in side.expressions]
        self.numbers = each_once(*(x.columns for x in numeric))
        taken = (side.taken for side in self.sides)
        self.columns = each_once(*(variable.expression.columns for variable in variables), *taken)

    def find_labels(self, complete: Sequence[str]) -> None:
        """Those of the response, if the family models labels."""
        if self.family.labelled:
            self.labels += _labels(self.models[0], self.response, self._table, complete)

    def frame(self, design: Callable[[ExpandedFormula, str | None, bool], Design]) -> Frame:
        """`design` takes a model, the positive label, and whether the terms are fixed ones."""
        family, sides = replace(self.family, labels=tuple(self.labels)), []
        for draft in self.sides:
            designs = [design(m, self.positive, m is draft.models[0]) for m in draft.models]
            names = family.location_names or [draft.formula.parameter]
            sides += [draft.side(designs, name) for name in names]
        return Frame(
            **vars(replace(sides[0], parameter="")),
            family=family,
            further=tuple(sides[1:]),
            size_expression=self.size,
            event=self.event,
            entry=self.entry,
        )


def _with_strata(formula: Formula, family: Family) -> Formula:
    """A family with a baseline has one term `strata`, over all the columns that any names."""
    typed = [call for call in formula.calls if call.function == "strata"]
    if not family.has_baseline:
        if typed:
            raise UsageError(
                f"{typed[0].written()} gives each level its own baseline hazard, which only "
                "--family cox has. Use that, or put the column in the formula as it is."
            )
        return formula
    strata = Call("strata", order=0, by=tuple(each_once(*(call.by for call in typed))))
    return replace(formula, calls=(*(call for call in formula.calls if call not in typed), strata))


def _refuse_without_hazard_ratios(side: _ResolvedSide) -> None:
    terms, strata = side.models[0].terms, side.calls[-1]
    if not (terms or side.keys or side.calls[1:]):
        raise UsageError(
            "A Cox model compares hazards, and this formula has no term to compare them by. Add "
            "one, or get the curves alone from `bayescli survival`."
        )
    for variable, *others in terms:
        if not others and variable.column in strata.by:
            raise UsageError(
                f"{strata.written()} takes up all the effect of {variable.name}, and leaves it no "
                f"coefficient. Keep one of the two, or end the formula with - {variable.written()}."
            )


def _modelled(family: Family, formula: Formula, sized: bool) -> tuple[Family, list[Formula]]:
    """The family with any extra zeros, and the further formulas in the order of its parameters."""
    typed = [each.parameter for each in formula.further]
    zeros = can_have_zeros(family) and (sized or family.takes != "trials")
    names = [each.name for each in family.auxiliaries if each.link] + [ZEROS] * zeros
    for name in typed:
        if name not in names:
            choice = f"Write one for {listed(names, 'or')}" if names else "Leave it out"
            raise UsageError(
                f"This {family.name} model has no {quoted(name)} that a further formula could "
                f"model. {choice}, or choose another --family."
            )
        if typed.count(name) > 1:
            raise UsageError(f"{name} has two formulas. Put all its terms in one.")
    further = sorted(formula.further, key=lambda each: names.index(each.parameter))
    return WithZeros(base=family) if ZEROS in typed else family, further


def _grouping_columns(names: Sequence[str], table: Table) -> tuple[str, ...]:
    return tuple(dict.fromkeys(table.column(name, "in the formula") for name in names))


def _resolved_call(call: Call, table: Table) -> Call:
    numbers = tuple(_numeric(x, call.function, table) for x in call.numbers)
    return replace(call, numbers=numbers, by=_grouping_columns(call.by, table))


def _size(typed: str, flag: str, table: Table) -> Expression:
    """Trials and standard errors may be any arithmetic. An exposure is read again by `predict`."""
    is_name = not (set(typed) & set("(+-*/^") or is_number(typed))
    if flag == "--exposure" or table.has(typed) or is_name:
        return Expression("column", word=table.column(typed, flag))
    return resolved(parse_column(typed), table, flag)


def _refuse_shares(column: str | None, formula: Formula, table: Table) -> None:
    """Shares of a known number of trials are the successes, once they are multiplied out."""
    if column is None or table.kind(column) != "number":
        return
    batch = next(table.batches(numbers=[column], drop_missing=False, weighted=True))
    values = batch.numbers[column]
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
        for names, empty in estimable.empty_cells.items()
        for cell in empty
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


def _refuse_unusable(model: ExpandedFormula, table: Table, labelled: bool) -> None:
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


def _without_constant_factors(
    model: ExpandedFormula, levels: dict[str, list[str]], table: Table
) -> ExpandedFormula:
    constant = [v for v in model.variables if v.kind == "factor" and len(levels[v.name]) < 2]
    for factor in constant:
        fault = f"has only the value {quoted(levels[factor.name][0])} in the rows used"
        if factor not in model.implied or len(constant) == len(model.variables):
            raise InputError(f"Column {quoted(factor.name)} {fault}. Take it out of the formula.")
        add_note(table.notes, f"Left out of the model: {quoted(factor.name)}, which {fault}.")
    return replace(model, terms=tuple(t for t in model.terms if set(t).isdisjoint(constant)))


def _labels(
    model: ExpandedFormula, response: Response, table: Table, complete: Sequence[str]
) -> list[str]:
    family, levels = response.family, response.levels
    if (column := model.response.column) is None:
        raise UsageError(f"{model.response.name} has two values. Use --family logistic.")
    found = levels or table.levels(column, complete=complete, most=MAX_RANKS)
    if len(found) > MAX_RANKS:
        raise UsageError(
            f"{quoted(column)} has more than the limit of {MAX_RANKS} levels. "
            "Merge some, or choose a family for measurements."
        )
    if len(found) < 2:
        raise InputError(f"{quoted(column)} has only one level. Check that it is the response.")
    if family.ordered and not (
        levels or table.kind(column) == "number" or table.is_ordered(column)
    ):
        raise UsageError(
            f"The labels of {quoted(column)} have no order of their own. Give "
            f"{listed(map(quoted, found))} in your order, as --levels LOWEST,...,HIGHEST."
            f"{table.codes_hint(column)}"
        )
    return list(found)


def _factors(
    formula: Formula, keys: Sequence[tuple[str, ...]], designs: Sequence[Design], prefix: str
) -> tuple[Factor, ...]:
    """Terms over the same groups share a factor."""
    factors: dict[frozenset[str], Factor] = {}
    for term, by, design in zip(formula.group_terms, keys, designs, strict=True):
        old = factors.get(frozenset(by), Factor(by=by, prefix=prefix))
        factor = replace(
            old, designs=(*old.designs, design), correlated=(*old.correlated, term.correlated)
        )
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
