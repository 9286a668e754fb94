"""Text into a `Formula`, by recursive descent. Nothing is ever run as code."""

from dataclasses import dataclass, field, replace

from bayescli.core.models.terms.functions import FUNCTIONS, term_kind, usage
from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.arithmetic.parser import Arithmetic
from bayescli.inputs.arithmetic.tokens import Tokens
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


@dataclass
class _Further:
    """The terms that are not columns with a coefficient each."""

    groups: list[GroupTerm] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    offsets: list[Expression] = field(default_factory=list)


def parse_formula(text: str) -> Formula:
    """Read `y ~ a + b`. Without `~`, the text is the response and the right side is `.`."""
    tokens = Tokens(text)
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
    _require_end(tokens)
    return replace(first, further=tuple(others))


def _right_side(tokens: Tokens, text: str, response: Variable) -> Formula:
    tokens.expect("~")
    further = _Further()
    right = _sum(tokens, further)
    return Formula(
        text, response, right, tuple(further.groups), tuple(further.calls), tuple(further.offsets)
    )


def parse_call(text: str) -> Call:
    """Read one term like `gp(x)`."""
    tokens = Tokens(text)
    if (function := tokens.take_call(*FUNCTIONS)) is None:
        raise tokens.unexpected("a term like gp(x)")
    return _call(tokens, function)


def parse_variable(text: str) -> Variable:
    """Read one variable, such as `log(x)`."""
    tokens = Tokens(text)
    variable = _variable(tokens)
    _require_end(tokens)
    return variable


def parse_column(text: str) -> Expression:
    """Read a column or arithmetic on columns, such as `a + b`."""
    tokens = Tokens(text)
    expression = Arithmetic(tokens).whole()
    _require_end(tokens)
    return expression


def _require_end(tokens: Tokens) -> None:
    if tokens.next.kind != "end":
        raise tokens.unexpected("'+' or the end")


def _sum(tokens: Tokens, further: _Further | None = None) -> FormulaNode:
    """Only the outermost sum has `further`, and so may hold groups, curves and offsets."""
    parts: list[FormulaNode | Variable] = []
    sign = tokens.take("+", "-") or "+"
    while sign:
        first = _item(tokens, further if sign == "+" else None)
        if first is not None:
            crossed = [_interaction(tokens, first)]
            while tokens.take("*"):
                crossed.append(_interaction(tokens, _fixed_item(tokens)))
            part = FormulaNode("*", tuple(crossed)) if crossed[1:] else crossed[0]
            parts.append(FormulaNode("-", (part,)) if sign == "-" else part)
        elif tokens.take("*", ":", "^"):
            raise _misplaced(tokens)
        sign = tokens.take("+", "-") or ""
    return FormulaNode("+", tuple(parts))


def _interaction(tokens: Tokens, first: FormulaNode | Variable) -> FormulaNode | Variable:
    parts = [_crossing(tokens, first)]
    while tokens.take(":"):
        parts.append(_crossing(tokens, _fixed_item(tokens)))
    return FormulaNode(":", tuple(parts)) if parts[1:] else parts[0]


def _crossing(tokens: Tokens, part: FormulaNode | Variable) -> FormulaNode | Variable:
    if not tokens.take("^"):
        return part
    return FormulaNode("^", (part,), _whole(tokens, "the order after ^", 1, MAX_DEGREE))


def _misplaced(tokens: Tokens) -> UsageError:
    return tokens.error(
        "(1|g), gp(), ar() and offset() can only be added, not subtracted, multiplied or put in "
        "parentheses. Write it like 'y ~ x + (x|g)'."
    )


def _fixed_item(tokens: Tokens) -> FormulaNode | Variable:
    item = _item(tokens, None)
    assert item is not None
    return item


def _item(tokens: Tokens, further: _Further | None) -> FormulaNode | Variable | None:
    """None if the item went into `further`."""
    if tokens.take("."):
        return FormulaNode(".")
    if tokens.next.kind == "number" and tokens.next.text in ("0", "1"):
        return FormulaNode("0" if tokens.pop().text == "0" else "1")
    if name := tokens.take_call(*FUNCTIONS, "offset"):
        if further is None:
            raise _misplaced(tokens)
        if name != "offset":
            further.calls.append(_call(tokens, name))
            return None
        expression = Arithmetic(tokens).sum()
        if not expression.columns or tokens.take(","):
            raise tokens.error(f"{name}() takes one column, or arithmetic on columns.")
        further.offsets.append(expression)
        tokens.expect(")")
        return None
    if not tokens.take("("):
        return _variable(tokens)
    with tokens.nested():
        inner = _sum(tokens)
    if bar := tokens.take("|"):
        if further is None:
            raise _misplaced(tokens)
        correlated = not tokens.take("|")
        further.groups += [GroupTerm(inner, by, correlated) for by in _groupings(tokens)]
    tokens.expect(")")
    return None if bar else inner


def _call(tokens: Tokens, function: str) -> Call:
    """What follows `function(`: columns or a whole number, and then any `|g` or `,by=g`."""
    wrong = tokens.error(f"{function}() is written like {listed(usage(function), 'or')}.")
    numbers, order, groupings = [], 1, [tuple[str, ...]()]
    plain = term_kind(function, 0)
    if plain and plain.takes_groups:
        return Call(function, order=0, by=_listed_groups(tokens))
    if plain and plain.most_order and tokens.next.kind == "number":
        order = _whole(tokens, f"the order of {function}()", 1, plain.most_order)
    elif tokens.next.text not in (")", "|"):
        numbers.append(Arithmetic(tokens).sum())
    while tokens.take(","):
        numbers.append(Arithmetic(tokens).sum())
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


def _listed_groups(tokens: Tokens) -> tuple[str, ...]:
    """`a,b)` or `a:b)`."""
    columns: list[str] = []
    while not tokens.take(")"):
        columns += _groupings(tokens)[-1]
        if tokens.next.text != ")":
            tokens.expect(",")
    return tuple(columns)


def _groupings(tokens: Tokens) -> list[tuple[str, ...]]:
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


def _whole(tokens: Tokens, what: str, least: int, most: int) -> int:
    if tokens.next.kind != "number":
        raise tokens.unexpected(what)
    typed = tokens.pop().text
    if not (float(typed).is_integer() and least <= float(typed) <= most):
        raise tokens.error(
            f"{what} must be a whole number from {least} to the limit of {most:,}, "
            f"but is {quoted(typed)}."
        )
    return int(float(typed))


def _variable(tokens: Tokens) -> Variable:
    if tokens.next.kind not in ("name", "quoted"):
        raise tokens.unexpected("a column's name")
    if name := tokens.take_call(*_LABELS):
        variable = Variable(_LABELS[name], Arithmetic(tokens).atom())
        if variable.column is None:
            raise tokens.error(f"{name}() takes a column's name.")
        tokens.expect(")")
    elif name := tokens.take_call(*_BASES):
        variable = _basis(tokens, *_BASES[name])
    else:
        variable = Variable("number", Arithmetic(tokens).atom())
    if not variable.expression.columns:
        raise tokens.error(f"{quoted(variable.name)} uses no column. Leave it out.")
    degree = max(variable.expression.powers().values())
    if degree * (variable.size if variable.kind == "poly" else 1) > MAX_DEGREE:
        raise tokens.error(f"a power is past the limit of degree {MAX_DEGREE}. Lower it.")
    return variable


def _basis(tokens: Tokens, kind: Kind, keyword: str, least: int, most: int) -> Variable:
    inner = Arithmetic(tokens).sum()
    if not tokens.take(","):
        raise tokens.error(f"{kind}() needs a column and its {keyword}, as in {kind}(x, 4).")
    if tokens.next.text == keyword:
        tokens.pop()
        tokens.expect("=")
    size = _whole(tokens, f"the {keyword} of {kind}()", least, most)
    tokens.expect(")")
    return Variable(kind, inner, size)
