"""Text into an `Expression`, by recursive descent. Nothing is ever run as code."""

import math
from collections.abc import Callable

from bayescli.inputs.formulas.expressions import FUNCTIONS, Expression
from bayescli.inputs.formulas.tokens import Tokens
from bayescli.phrases import listed, quoted

_MAX_OPERATIONS = 200  # in one variable, which keeps every walk over it within Python's stack


class Arithmetic:
    """What stands inside a function, where + - * / ^ have their everyday meaning."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._operations = 0

    def _joined(self, operation: str, *parts: Expression) -> Expression:
        self._operations += 1
        if self._operations > _MAX_OPERATIONS:
            raise self._tokens.error(
                f"one term is past the limit of {_MAX_OPERATIONS} operations. "
                "Work it out as a column first."
            )
        return Expression(operation, parts)

    def _chain(self, part: Callable[[], Expression], *signs: str) -> Expression:
        result = part()
        while sign := self._tokens.take(*signs):
            result = self._joined(sign, result, part())
        return result

    def sum(self) -> Expression:
        with self._tokens.nested():
            return self._chain(lambda: self._chain(self._signed, "*", "/"), "+", "-")

    def _signed(self) -> Expression:
        if self._tokens.take("-"):
            with self._tokens.nested():
                return self._joined("negative", self._signed())
        base = self.atom()
        if not self._tokens.take("^"):
            return base
        with self._tokens.nested():
            return self._joined("^", base, self._signed())

    def atom(self) -> Expression:
        tokens = self._tokens
        if opening := tokens.take("(") or tokens.take_call("I", *FUNCTIONS):
            inner = self.sum()
            tokens.expect(")")
            return self._joined(opening, inner) if opening in FUNCTIONS else inner
        if tokens.at_call():
            raise tokens.error(
                f"{quoted(tokens.next.text + '()')} is not a function here. Use I(), "
                f"{listed((f'{name}()' for name in FUNCTIONS), 'or')}; or, as a term of its own, "
                "factor(), poly() or bs()."
            )
        if tokens.next.kind in ("name", "quoted"):
            return Expression("column", word=tokens.pop().text)
        if tokens.next.kind != "number" or math.isinf(float(tokens.next.text)):
            raise tokens.unexpected("a column or a finite number")
        return Expression("number", word=repr(float(tokens.pop().text)).removesuffix(".0"))
