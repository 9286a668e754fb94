"""Which columns each term makes. Factors are coded as R's treatment contrasts."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from bayescli.core.linear.rank import independent_columns
from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.expansion import ExpandedFormula
from bayescli.inputs.formulas.syntax import MAX_COLUMNS, Variable, too_many_columns
from bayescli.phrases import quoted

Levels = Mapping[str, Sequence[str]]
Cells = Mapping[tuple[str, ...], Sequence[tuple[str, ...]]]  # factors, and some of their labels


@dataclass(frozen=True)
class Column:
    """A product of `powers` of numbers, and of `picks`: one level or spline of a variable."""

    powers: frozenset[tuple[Expression, int]] = frozenset()
    picks: frozenset[tuple[Variable, int]] = frozenset()
    name: str = field(default="Intercept", compare=False)


@dataclass(frozen=True)
class CodedTerm:
    """A term, the places of its columns, and the names of the lower-order terms it requires."""

    name: str
    columns: tuple[int, ...]
    requires: tuple[str, ...]


def bases(model: ExpandedFormula) -> list[Expression]:
    """The numbers whose powers make up the model's columns."""
    numeric = (v for v in model.variables if v.kind in ("number", "poly"))
    return list(dict.fromkeys(base for v in numeric for base in v.expression.powers()))


def _choices(variable: Variable, levels: Levels, full: bool) -> list[Column]:
    """The columns of one variable on its own."""
    if variable.kind == "number":
        return [Column(frozenset(variable.expression.powers().items()), name=variable.name)]
    if variable.kind == "poly":
        bases = variable.expression.powers().items()
        return [
            Column(
                frozenset((base, power * degree) for base, power in bases),
                name=variable.expression.power_label(degree),
            )
            for degree in range(1, variable.size + 1)
        ]
    factor = variable.kind == "factor"
    labels = levels[variable.expression.word] if factor else range(1, variable.size + 1)
    return [
        Column(picks=frozenset([(variable, place)]), name=f"{variable.name}[{label}]")
        for place, label in enumerate(labels)
        if place or full or not factor
    ]


def _product(parts: Sequence[Column]) -> Column:
    powers = sum((Counter(dict(part.powers)) for part in parts), Counter[Expression]())
    picks = frozenset(pick for part in parts for pick in part.picks)
    return Column(frozenset(powers.items()), picks, ":".join(part.name for part in parts))


def _coded_terms(model: ExpandedFormula, levels: Levels) -> Iterator[list[Column]]:
    """A factor loses its first level where the rest of its term is already in the model."""
    earlier: list[set[Variable]] = []
    has_constant = model.has_intercept

    def covered(rest: set[Variable]) -> bool:
        return any(rest <= term for term in earlier) if rest else has_constant

    for term in model.terms:
        full = {v for v in term if v.kind == "factor" and not covered(set(term) - {v})}
        choices = [_choices(variable, levels, variable in full) for variable in term]
        if math.prod(map(len, choices)) > MAX_COLUMNS:
            raise too_many_columns()
        columns = [_product(parts[::-1]) for parts in product(*choices[::-1])]
        rest = set(term) - full
        if len(full) > 1 and (rest in earlier if rest else has_constant):
            # The cells add up to a column that is there already. R's lm drops the last.
            last = {(v, len(levels[v.expression.word]) - 1) for v in full}
            columns = [column for column in columns if not last <= column.picks]
        has_constant = has_constant or not rest
        earlier.append(set(term))
        yield columns


def factors_of(term: Sequence[Variable]) -> tuple[str, ...]:
    """The names of a term's factors."""
    return tuple(variable.name for variable in term if variable.kind == "factor")


def _estimable(
    columns: Sequence[Column],
    earlier: Sequence[Column],
    term: Sequence[Variable],
    levels: Levels,
    empty: Sequence[tuple[str, ...]],
) -> list[Column]:
    """A term's columns, less those that its `empty` cells make combinations of earlier ones."""
    names, factors = factors_of(term), {v for v in term if v.kind == "factor"}
    filled = set(product(*(levels[name] for name in names))) - set(empty)
    labels = dict(zip(names, np.array(sorted(filled), object).T, strict=True))
    alike: dict[object, list[Column]] = {}
    for column in dict.fromkeys([*earlier, *columns]):
        rest = frozenset(pick for pick in column.picks if pick[0] not in factors)
        alike.setdefault((column.powers, rest), []).append(column)
    kept: set[Column] = set()
    for group in (group for group in alike.values() if group[-1] in columns):
        matrix = np.ones((len(filled), len(group)))
        for place, column in enumerate(group):
            for v, level in (pick for pick in column.picks if pick[0] in factors):
                matrix[:, place] *= labels[v.name] == levels[v.name][level]
        kept.update(group[place] for place in independent_columns(matrix))
    return [column for column in columns if column in kept]


def _term_names(model: ExpandedFormula) -> list[str]:
    uses = Counter(variable.name for variable in model.variables)
    return [
        ":".join(v.name if uses[v.name] == 1 else v.written() for v in term) for term in model.terms
    ]


def code(
    model: ExpandedFormula, levels: Levels, empty_cells: Cells
) -> tuple[tuple[Column, ...], tuple[CodedTerm, ...]]:
    """The columns and the terms of a model.

    A column that two terms share, as in `x + poly(x,2)`, belongs to the first, which the second
    then requires.
    """
    owners: dict[Column, str | None] = {Column(): None} if model.has_intercept else {}
    terms: list[CodedTerm] = []
    kept: dict[str, set[Variable]] = {}
    coded = _coded_terms(model, levels)
    for name, term, columns in zip(_term_names(model), model.terms, coded, strict=True):
        if empty := empty_cells.get(factors_of(term)):
            columns[:] = _estimable(columns, list(owners), term, levels, empty)
        lower = [other for other, inside in kept.items() if inside < set(term)] if term[1:] else []
        shared = [owners.get(column) for column in columns]
        start = len(owners)
        owners |= {column: name for column in columns if column not in owners}
        if len(owners) > MAX_COLUMNS + model.has_intercept:
            raise too_many_columns()
        if len(owners) > start:
            requires = tuple(dict.fromkeys([*lower, *filter(None, shared)]))
            terms.append(CodedTerm(name, tuple(range(start, len(owners))), requires))
            kept[name] = set(term)
    for name, uses in Counter(column.name for column in owners).items():
        if uses > 1:
            raise UsageError(f"Two coefficients would be named {quoted(name)}. Rename a column.")
    return tuple(owners), tuple(terms)
