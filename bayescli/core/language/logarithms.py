"""Logarithms of graphs that keep far tails, where phi(a) - phi(b) or 1 - w*phi(a) round to 0."""

from typing import NamedTuple

from bayescli.core.language.graph import Node, apply, constant, take


class _Split(NamedTuple):
    """limit + factor · exp(exponent).

    `limit` is the value if each phi(), logistic() and exp() were 0 or 1. Limits cancel exactly,
    which leaves the tails, and their exponent cannot underflow.
    """

    limit: Node
    factor: Node
    exponent: Node


_Scaled = tuple[Node, Node]  # a factor and an exponent
_ZERO = constant(0)


def _added(*terms: _Scaled) -> _Scaled:
    (a, m), *others = [term for term in terms if not term[0].equals(0)] or terms[:1]
    for b, n in others:
        top = apply("top_exponent", a, m, b, n)
        a, m = apply("cancel", apply("times_exp", a, m - top), apply("times_exp", b, n - top)), top
    return a, m


def _times(a: Node, b: Node) -> Node:
    return _ZERO if a.equals(0) or b.equals(0) else a * b


def _without_limit(x: _Split) -> _Scaled:
    return _added((x.limit, _ZERO), x[1:])


def _sum(a: _Split, b: _Split, sign: int) -> _Split:
    tails = _added(a[1:], (b.factor * sign, b.exponent))
    return _Split(apply("cancel", a.limit, b.limit * sign), *tails)


def _product(a: _Split, b: _Split) -> _Split:
    tails = _added(
        (_times(a.limit, b.factor), b.exponent),
        (_times(b.limit, a.factor), a.exponent),
        (_times(a.factor, b.factor), a.exponent + b.exponent),
    )
    return _Split(a.limit * b.limit, *tails)


def _exponential(x: Node) -> _Split:
    limit = apply("step", x + 1)
    return _Split(limit, apply("if", limit, apply("expm1", x), 1), apply("if", limit, 0, x))


def _split(node: Node) -> _Split:
    if "split" not in node.derived:
        node.derived["split"] = _new_split(node) if node.has_tail else (node, _ZERO, _ZERO)
    return _Split(*node.derived["split"])


def _new_split(node: Node) -> _Split:
    match node.form:
        case "logistic" | "phi" as kind, [x]:
            sign = 1 - 2 * (limit := apply("step", x))
            return _Split(limit, sign, apply(f"log_{kind}", sign * x))
        case "exp" | "^" | "square" | "sqrt" as kind, _ if node.positive or kind == "exp":
            return _exponential(log_of(node))
        case "^" | "square" | "sqrt" as kind, [base, *power]:
            factor, exponent = _without_limit(_split(base))
            exponent *= power[0] if power else 2 if kind == "square" else 0.5
            return _Split(_ZERO, apply(kind, factor, *power), exponent)
        case "+" | "-" | "negative" as kind, [*a, b]:
            return _sum(_split(a[0] if a else _ZERO), _split(b), 1 if kind == "+" else -1)
        case "*", [a, b]:
            return _product(_split(a), _split(b))
        case "/", [a, b] if b.has_tail:
            (above, m), (below, n) = (_without_limit(_split(side)) for side in (a, b))
            return _Split(_ZERO, above / below, m - n)
        case "/", [a, b]:
            return _product(_split(a), _split(1 / b))
        case "if", [test, *branches]:
            pairs = zip(*map(_split, branches), strict=True)
            return _Split(*(apply("if", test, *pair) for pair in pairs))
        case "take", [source]:
            return _Split(*(take(x, node.index) if x.width > 1 else x for x in _split(source)))
    return _Split(node, _ZERO, _ZERO)


def log_of(node: Node) -> Node:
    """The logarithm, in a form that neither overflows nor underflows where there is one."""
    if "log" not in node.derived:
        node.derived["log"] = (_logarithm(node),)
    return node.derived["log"][0]


def _logarithm(node: Node) -> Node:
    match node.form:
        case "exp", [exponent]:
            return exponent
        case "logistic" | "phi" as kind, [argument]:
            return apply(f"log_{kind}", argument)
        case "-", [one, share] if one.equals(1):
            return log1m(share)
        case "take", [source] if source.positive:
            return take(log_of(source), node.index)
        case "sqrt", [square]:
            return 0.5 * log_of(square)
        case "square", [base] if base.positive:
            return 2 * log_of(base)
        case "^", [base, power] if base.positive:
            return power * log_of(base)
        case "*" | "/" as kind, [left, right] if left.positive and right.positive:
            return apply("+" if kind == "*" else "-", log_of(left), log_of(right))
        case "if", [test, yes, no] if node.has_tail or (yes.positive and no.positive):
            return apply("if", test, log_of(yes), log_of(no))
    return apply("log_split", *_split(node)) if node.has_tail else apply("log", node)


def log1m(share: Node) -> Node:
    """log(1 - share)."""
    match share.form:
        case "logistic", [odds]:
            return log_of(share) - odds
        case "phi", [argument]:
            return apply("log_phi", -argument)
        case "take", [source] if source.kind == "logistic":
            return take(log1m(source), share.index)
    if share.has_tail:
        return apply("log_split", *_sum(_split(constant(1)), _split(share), -1))
    return apply("log1p", -share)
