"""Text into a `Formula`, by recursive descent. Nothing is ever run as code."""

from bayescli.errors import UsageError
from bayescli.inputs.formulas.arithmetic import Arithmetic
from bayescli.inputs.formulas.expressions import Expression
from bayescli.inputs.formulas.syntax import MAX_COLUMNS, Formula, Group, Kind, Variable
from bayescli.inputs.formulas.tokens import Tokens
from bayescli.inputs.numbers import MAX_DEGREE
from bayescli.phrases import quoted

_BASES: dict[str, tuple[Kind, str, int, int]] = {
    "poly": ("poly", "degree", 1, MAX_DEGREE),
    "bs": ("bs", "df", 3, MAX_COLUMNS),
}
_LABELS: dict[str, Kind] = {"factor": "factor", "text": "text"}


def parse_formula(text: str) -> Formula:
    """Read `y ~ a + b`. Without `~`, the text is the response and the right side is `.`."""
    tokens = Tokens(text)
    if "~" not in text and text.strip():
        try:
            response = parse_variable(text)
        except UsageError:
            response = Variable("number", Expression("column", word=text.strip()))
        return Formula(text, response, Group("."))
    response = _variable(tokens)
    right: Group | Variable = Group(".")
    if tokens.next.kind != "end":
        tokens.expect("~")
        right = _sum(tokens)
    _require_end(tokens)
    return Formula(text, response, right)


def parse_variable(text: str) -> Variable:
    """Read one variable, such as `log(x)`."""
    tokens = Tokens(text)
    variable = _variable(tokens)
    _require_end(tokens)
    return variable


def _require_end(tokens: Tokens) -> None:
    if tokens.next.kind != "end":
        raise tokens.unexpected("'+' or the end")


def _sum(tokens: Tokens) -> Group:
    parts: list[Group | Variable] = []
    sign = tokens.take("+", "-") or "+"
    while sign:
        crossed = [_interaction(tokens)]
        while tokens.take("*"):
            crossed.append(_interaction(tokens))
        part = Group("*", tuple(crossed)) if crossed[1:] else crossed[0]
        parts.append(Group("-", (part,)) if sign == "-" else part)
        sign = tokens.take("+", "-") or ""
    return Group("+", tuple(parts))


def _interaction(tokens: Tokens) -> Group | Variable:
    parts = [_crossing(tokens)]
    while tokens.take(":"):
        parts.append(_crossing(tokens))
    return Group(":", tuple(parts)) if parts[1:] else parts[0]


def _crossing(tokens: Tokens) -> Group | Variable:
    part = _item(tokens)
    if not tokens.take("^"):
        return part
    return Group("^", (part,), _whole(tokens, "the order after ^", 1, MAX_DEGREE))


def _item(tokens: Tokens) -> Group | Variable:
    if tokens.take("."):
        return Group(".")
    if tokens.next.kind == "number" and tokens.next.text in ("0", "1"):
        return Group("0" if tokens.pop().text == "0" else "1")
    if not tokens.take("("):
        return _variable(tokens)
    with tokens.nested():
        inner = _sum(tokens)
    tokens.expect(")")
    return inner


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
        if tokens.next.kind not in ("name", "quoted") or tokens.at_call():
            raise tokens.unexpected("a column's name")
        variable = Variable(_LABELS[name], Expression("column", word=tokens.pop().text))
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
