"""Frames from formulas, a table, and what the options say of the response."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bayescli.core.models.families.base import Family
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.events import read_event
from bayescli.inputs.formulas.building import build_designs
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.frame import Factor, Frame
from bayescli.inputs.formulas.syntax import Formula
from bayescli.inputs.tables import Table
from bayescli.phrases import listed, quoted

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


def _numeric(expression: Expression, function: str, table: Table) -> Expression:
    resolved = expression.renamed(lambda name: table.column(name, "in the formula"))
    for column in resolved.columns:
        if table.kind(column) == "label":
            raise UsageError(
                f"{function}() needs numbers, but column {quoted(column)} holds text. "
                f"Use it as a factor, or as groups: (1|{column})."
            )
    return resolved


def _ranks(design: Design, levels: Sequence[str], table: Table) -> tuple[str, ...]:
    column = design.model.response.expression.word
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


def build_frame(
    formula: Formula,
    response: Response,
    table: Table,
    references: Mapping[str, str] | None = None,
    complete: Sequence[str] = (),
) -> Frame:
    """Its groups have no levels yet. Rows must also have values in the columns `complete`."""
    family = response.family
    if family.takes == "event":
        event = read_event(table, response.size, response.censored, response.positive)
        size = None if event is None else event.column
    else:
        event, size = None, response.size and table.column(response.size, f"--{family.takes}")
    keys = [
        tuple(dict.fromkeys(table.column(name, "in the formula") for name in term.by))
        for term in formula.group_terms
    ]
    curves = tuple(dict.fromkeys(_numeric(curve, "gp", table) for curve in formula.curves))
    offsets = tuple(_numeric(offset, "offset", table) for offset in formula.offsets)
    taken = [name for names in (*keys, *(e.columns for e in curves + offsets)) for name in names]
    varying = [Formula(formula.text, formula.response, t.varying) for t in formula.group_terms]
    design, *others = build_designs(
        [formula.fixed, *varying],
        table,
        exclude=[*taken, *filter(None, [size])],
        binary_response=family.kind == "class" and size is None,
        positive=response.positive,
        ranked_response=family.kind == "rank",
        references=references,
        complete=complete,
    )
    if set(design.model.response.expression.columns) & {*(n for key in keys for n in key), size}:
        raise UsageError(
            f"{quoted(design.response_name)} is the response, and cannot also name the groups or "
            "stand beside itself. Choose another column."
        )
    return Frame(
        design,
        family,
        _factors(formula, keys, others),
        curves,
        offsets,
        size,
        event,
        _ranks(design, response.levels, table) if family.kind == "rank" else (),
    )
