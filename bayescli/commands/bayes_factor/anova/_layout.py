"""A formula and a table as a response, factors and groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from bayescli.core.anova._design import AnovaDesign, crossed, lies_within
from bayescli.core.arrays import Array, Indices
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas import Formula, Variable, expand
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.formulas.syntax import FormulaNode, GroupTerm
from bayescli.inputs.tables import Batch, Labels, Table
from bayescli.phrases import counted, listed, quoted

Term = tuple[str, ...]  # the columns that it crosses

_MANY_LEVELS = 10  # more than this are seldom the conditions of an experiment
_MOST_GROUP_TERMS = 10


def written(term: Term) -> str:
    """As in a formula, with backticks around odd names."""
    return ":".join(Variable("number", Expression("column", word=c)).written() for c in term)


@dataclass(frozen=True)
class Layout:
    """The rows in use. Every label of every column occurs."""

    response: str
    y: Array
    columns: dict[str, Labels]
    terms: list[Term]
    groups: list[Term]
    batch: Batch

    @property
    def factors(self) -> list[str]:
        return [term[0] for term in self.terms if len(term) == 1]

    def codes(self, term: Sequence[str]) -> Indices:
        """Each row's combination of these columns."""
        return crossed([self.columns[column].codes for column in term])

    def design(self, *further: Term) -> AnovaDesign:
        """With the formula's group terms, and any further ones."""
        terms = [[self.columns[column].codes for column in term] for term in self.terms]
        groups = [self.codes(group) for group in (*self.groups, *further)]
        return AnovaDesign(self.y, terms, groups, self.batch.counts)

    def formula(self, terms: Sequence[int], *further: Term) -> str:
        """One model, as it would be typed."""
        parts = [written(self.terms[place]) for place in terms]
        parts += [f"(1|{written(group)})" for group in (*self.groups, *further)]
        return f"{self.response} ~ {' + '.join(parts) or '1'}"


def _group(term: GroupTerm, table: Table) -> Term:
    by = tuple(dict.fromkeys(table.column(name, "in the formula") for name in term.by))
    if term.varying.parts != (FormulaNode("1"),):
        subject = written(by)
        raise UsageError(
            f"An ANOVA's group terms are written (1|{subject}). For an effect of a factor a that "
            f"differs between them, add (1|{subject}:a); for slopes, use `bayescli regress`."
        )
    return by


def _column(variable: Variable) -> str:
    if variable.column is None or variable.kind not in ("number", "factor"):
        raise UsageError(
            f"An ANOVA takes factors, but {variable.name} is not one. For curves and covariates, "
            "use `bayescli regress` or `bayescli select`."
        )
    return variable.column


def _require_parts(terms: list[Term]) -> None:
    present = set(map(frozenset, terms))
    for term in terms:
        parts = combinations(term, len(term) - 1) if len(term) > 1 else ()
        if lacking := [written(part) for part in parts if frozenset(part) not in present]:
            raise UsageError(
                f"The interaction {written(term)} needs {listed(lacking)} beside it. "
                f"Write {' * '.join(written((column,)) for column in term)}."
            )


def _check_factor(variable: Variable, labels: Labels, table: Table) -> None:
    name, count = written((_column(variable),)), len(labels.values)
    if count < 2:
        raise InputError(
            f"{name} is {quoted(labels.values[0])} in every row, so it has nothing to compare. "
            "Leave it out."
        )
    if variable.kind == "number" and count > _MANY_LEVELS:
        raise InputError(
            f"{name} holds {count:,} different numbers. If they are subjects, write (1|{name}); "
            f"if they are conditions, factor({name}); for a slope, use `bayescli regress`."
        )
    if count > _MANY_LEVELS:
        table.notes.append(
            f"{name} has {count:,} levels, and is tested like any other factor. If they are "
            f"subjects, write (1|{name}) instead."
        )
    if variable.kind == "number" and count > 2:
        table.notes.append(
            f"The numbers in {name} count as {count} levels in no order. Write factor({name}) to "
            "say so; for a trend, use `bayescli regress`."
        )


def _check_groups(layout: Layout) -> None:
    earlier = {written(term): layout.codes(term) for term in layout.terms}
    n = layout.batch.count
    for group in layout.groups:
        codes, name = layout.codes(group), f"(1|{written(group)})"
        if codes.max() + 1 in (1, n):
            raise InputError(
                f"{name} has {counted(codes.max() + 1, 'level')} in {n:,} rows, so it "
                "cannot be told from the mean or the noise. Leave it out: it is for subjects who "
                "have several rows each."
            )
        for other, its in earlier.items():
            if lies_within(codes, its) and lies_within(its, codes):
                raise InputError(f"{name} splits the rows just as {other} does. Leave one out.")
        earlier[name] = codes


def read_layout(formula: Formula, table: Table) -> Layout:
    """Read the complete rows, and refuse what an ANOVA cannot mean."""
    if formula.calls or formula.offsets or formula.further:
        raise UsageError("An ANOVA takes factors. For other terms, use `bayescli regress`.")
    groups = [_group(term, table) for term in formula.group_terms]
    if len(groups) > _MOST_GROUP_TERMS:
        raise UsageError(f"The limit is {_MOST_GROUP_TERMS} group terms. Use fewer.")
    grouping = [column for group in groups for column in group]
    model = expand(formula.fixed, table, exclude=grouping, dates=False)
    if not (model.terms and model.has_intercept):
        raise UsageError("An ANOVA needs a factor, and keeps its mean. Write it like 'y ~ a * b'.")
    terms = list(dict.fromkeys(tuple(dict.fromkeys(map(_column, term))) for term in model.terms))
    _require_parts(terms)
    response = model.response
    labelled = list(dict.fromkeys([*map(_column, model.variables), *grouping]))
    if response.kind != "number" or set(response.expression.columns) & set(labelled):
        raise UsageError(
            f"The response, {response.name}, must be a measurement that is on the left side alone. "
            "For two columns of labels, use `bayescli bayes-factor contingency`."
        )
    batch = table.read(numbers=response.expression.columns, labels=labelled, weighted=True)
    y = batch.in_range(response.expression.columns[0], defined_values(response.expression, batch))
    columns = {name: batch.labels[name].in_use() for name in labelled}
    for variable in model.variables:
        _check_factor(variable, columns[_column(variable)], table)
    layout = Layout(response.written(), y, columns, terms, groups, batch)
    _check_groups(layout)
    return layout
