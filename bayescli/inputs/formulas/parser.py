"""Text into a `Formula`, by recursive descent. Nothing is ever run as code."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, TypeAlias

from bayescli.core.models.terms.functions import FUNCTIONS, term_kind, usage
from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.arithmetic.parser import Arithmetic
from bayescli.inputs.formulas.from_r import translated
from bayescli.inputs.formulas.syntax import (
    MAX_COLUMNS,
    Call,
    Formula,
    FormulaNode,
    GroupTerm,
    Kind,
    Variable,
)
from bayescli.inputs.numbers import MAX_DEGREE
from bayescli.phrases import listed, quoted

_BASES: dict[str, tuple[Kind, str, int, int]] = {
    "poly": ("poly", "degree", 1, MAX_DEGREE),
    "bs": ("bs", "df", 3, MAX_COLUMNS),
}
_LABELS: dict[str, Kind] = {"factor": "factor", "text": "text"}


# The terms that are not columns with a coefficient each: groups, a call or an offset.
_Further: TypeAlias = list[GroupTerm] | Call | Expression
_Item: TypeAlias = FormulaNode | Variable | _Further


def parse_formula(text: str) -> Formula:
    """Read `y ~ a + b`. Without `~`, the text is the response and the right side is `.`."""
    tokens = Arithmetic(text)
    if "~" not in text and text.strip():
        try:
            response = parse_variable(text)
        except UsageError:
            response = Variable("number", Expression("column", word=text.strip()))
        return Formula(text, response, FormulaNode("."))
    if foreign := translated(text):
        raise UsageError(
            f"{foreign.idiom} is R's way to write this. `bayescli regress` gives the way here."
        )
    response = _variable(tokens)
    first, others = _right_side(tokens, text, response), []
    while tokens.take(";") and tokens.next.kind != "end":
        if tokens.next.kind != "name":
            raise tokens.unexpected("a parameter, as in '; sigma ~ x',")
        parameter = tokens.pop().text
        others.append(replace(_right_side(tokens, text, response), parameter=parameter))
    tokens.expect_end("'+'")
    return replace(first, further=tuple(others))


def _right_side(tokens: Arithmetic, text: str, response: Variable) -> Formula:
    tokens.expect("~")
    items = list(_summands(tokens))
    return Formula(
        text,
        response,
        FormulaNode("+", tuple(item for item in items if isinstance(item, FormulaNode | Variable))),
        tuple(group for item in items if isinstance(item, list) for group in item),
        tuple(item for item in items if isinstance(item, Call)),
        tuple(item for item in items if isinstance(item, Expression)),
    )


def parse_call(text: str) -> Call:
    """Read one term like `gp(x)`."""
    tokens = Arithmetic(text)
    if (function := tokens.take_call(*FUNCTIONS)) is None:
        raise tokens.unexpected("a term like gp(x)")
    return _call(tokens, function)


def parse_variable(text: str) -> Variable:
    """Read one variable, such as `log(x)`."""
    tokens = Arithmetic(text)
    variable = _variable(tokens)
    tokens.expect_end("'+'")
    return variable


def parse_column(text: str) -> Expression:
    """Read a column or arithmetic on columns, such as `a + b`."""
    tokens = Arithmetic(text)
    expression = tokens.whole()
    tokens.expect_end("'+'")
    return expression


def _fixed(tokens: Arithmetic, items: Iterable[_Item]) -> tuple[FormulaNode | Variable, ...]:
    """Only the outermost sum may hold groups, curves and offsets."""
    fixed = []
    for item in items:
        if not isinstance(item, FormulaNode | Variable):
            raise tokens.error(
                "(1|g), gp(), ar() and offset() can only be added, not subtracted, multiplied or "
                "put in parentheses. Write it like 'y ~ x + (x|g)'."
            )
        fixed.append(item)
    return tuple(fixed)


def _summands(tokens: Arithmetic) -> Iterator[_Item]:
    sign: str | None = tokens.take("+", "-") or "+"
    while sign:
        item = _product(tokens, "*")
        yield FormulaNode("-", _fixed(tokens, [item])) if sign == "-" else item
        sign = tokens.take("+", "-")


def _product(tokens: Arithmetic, sign: Literal["*", ":"]) -> _Item:
    """`:` binds more tightly than `*`."""
    items: list[_Item] = []
    while not items or tokens.take(sign):
        items.append(_product(tokens, ":") if sign == "*" else _item(tokens))
        if sign == ":" and tokens.take("^"):
            base = _fixed(tokens, items[-1:])
            items[-1] = FormulaNode("^", base, _whole(tokens, "the order after ^", 1, MAX_DEGREE))
    return FormulaNode(sign, _fixed(tokens, items)) if items[1:] else items[0]


def _item(tokens: Arithmetic) -> _Item:
    if tokens.take("."):
        return FormulaNode(".")
    if tokens.next.kind == "number" and tokens.next.text in ("0", "1"):
        return FormulaNode("0" if tokens.pop().text == "0" else "1")
    if name := tokens.take_call(*FUNCTIONS):
        return _call(tokens, name)
    if tokens.take_call("offset"):
        item: _Item = (offset := tokens.sum())
        if not offset.columns or tokens.take(","):
            raise tokens.error("offset() takes one column, or arithmetic on columns.")
    elif tokens.take("("):
        with tokens.nested():
            item = inner = FormulaNode("+", _fixed(tokens, _summands(tokens)))
        if tokens.take("|"):
            correlated = not tokens.take("|")
            item = [GroupTerm(inner, by, correlated) for by in _groupings(tokens)]
    else:
        return _variable(tokens)
    tokens.expect(")")
    return item


def _call(tokens: Arithmetic, function: str) -> Call:
    """What follows `function(`: columns or a whole number, and then any `|g` or `,by=g`."""
    wrong = tokens.error(f"{function}() is written like {listed(usage(function), 'or')}.")
    numbers, order, groupings = [], 1, [tuple[str, ...]()]
    plain = term_kind(function, 0)
    if plain and plain.takes_groups:
        return Call(function, order=0, by=_listed_groups(tokens))
    if plain and plain.most_order and tokens.next.kind == "number":
        order = _whole(tokens, f"the order of {function}()", 1, plain.most_order)
    elif tokens.next.text not in (")", "|"):
        numbers.append(tokens.sum())
    while tokens.take(","):
        numbers.append(tokens.sum())
        if tokens.take("="):
            if numbers.pop().written() != "by":
                raise wrong
            groupings = _groupings(tokens)
    if tokens.take("|"):
        groupings = _groupings(tokens)
    if (
        groupings[1:]
        or not all(n.columns for n in numbers)
        or not term_kind(function, len(numbers))
    ):
        raise wrong
    tokens.expect(")")
    return Call(function, tuple(numbers), order, groupings[0])


def _listed_groups(tokens: Arithmetic) -> tuple[str, ...]:
    """`a,b)` or `a:b)`."""
    columns: list[str] = []
    while not tokens.take(")"):
        columns += _groupings(tokens)[-1]
        if tokens.next.text != ")":
            tokens.expect(",")
    return tuple(columns)


def _groupings(tokens: Arithmetic) -> list[tuple[str, ...]]:
    """`a/b` stands for `a` and `a:b`."""
    groupings: list[tuple[str, ...]] = []
    columns: list[str] = []
    sign: str | None = "/"
    while sign:
        variable = _variable(tokens)
        if variable.column is None or variable.kind not in ("number", "factor"):
            raise tokens.error(f"{variable.name} cannot name groups. Put a column after the |.")
        columns.append(variable.column)
        sign = tokens.take("/", ":")
        if sign != ":":
            groupings.append(tuple(columns))
    return groupings


def _whole(tokens: Arithmetic, what: str, least: int, most: int) -> int:
    if tokens.next.kind != "number":
        raise tokens.unexpected(what)
    typed = tokens.pop().text
    if not (float(typed).is_integer() and least <= float(typed) <= most):
        raise tokens.error(
            f"{what} must be a whole number from {least} to the limit of {most:,}, "
            f"but is {quoted(typed)}."
        )
    return int(float(typed))


def _variable(tokens: Arithmetic) -> Variable:
    if tokens.next.kind not in ("name", "quoted"):
        raise tokens.unexpected("a column's name")
    if name := tokens.take_call(*_LABELS):
        variable = Variable(_LABELS[name], tokens.atom())
        if variable.column is None:
            raise tokens.error(f"{name}() takes a column's name.")
        tokens.expect(")")
    elif name := tokens.take_call(*_BASES):
        variable = _basis(tokens, *_BASES[name])
    else:
        variable = Variable("number", tokens.atom())
    if not variable.expression.columns:
        raise tokens.error(f"{quoted(variable.name)} uses no column. Leave it out.")
    degree = max(variable.expression.powers().values())
    if degree * (variable.size if variable.kind == "poly" else 1) > MAX_DEGREE:
        raise tokens.error(f"a power is past the limit of degree {MAX_DEGREE}. Lower it.")
    return variable


def _basis(tokens: Arithmetic, kind: Kind, keyword: str, least: int, most: int) -> Variable:
    inner = tokens.sum()
    if not tokens.take(","):
        raise tokens.error(f"{kind}() needs a column and its {keyword}, as in {kind}(x, 4).")
    if tokens.next.text == keyword:
        tokens.pop()
        tokens.expect("=")
    size = _whole(tokens, f"the {keyword} of {kind}()", least, most)
    tokens.expect(")")
    return Variable(kind, inner, size)
