"""Text into an `Expression`, by recursive descent. Nothing is ever run as code."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import ClassVar

from bayescli.core.language.operations import COMPARISONS
from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import FUNCTIONS, Expression
from bayescli.inputs.arithmetic.tokens import Tokens
from bayescli.phrases import counted, listed, quoted

_PARTS_OF_DATES = ("weekday", "month", "year")  # a table has a column for each, like `year(d)`
_MAX_OPERATIONS = 200  # in one variable, which keeps every walk over it within Python's stack


class Arithmetic(Tokens):
    """What stands inside a function, where signs mean what they usually do. A test is 0 or 1."""

    _LEAF = "a column"

    def _joined(self, operation: str, *parts: Expression) -> Expression:
        count = 1 + sum(part.operations for part in parts)
        if count > _MAX_OPERATIONS:
            raise self.error(
                f"one term is past the limit of {_MAX_OPERATIONS} operations. "
                "Work it out as a column first."
            )
        return Expression(operation, parts, place=parts[0].place if parts else 0, operations=count)

    def _chain(self, part: Callable[[], Expression], *signs: str) -> Expression:
        result = part()
        while sign := self.take(*signs):
            result = self._joined(sign, result, part())
        return result

    def whole(self) -> Expression:
        """All that can stand between parentheses. `a < b < c` holds when both of its tests do."""
        left, tests = self.sum(), []
        while sign := self.take(*COMPARISONS):
            tests.append(self._joined(sign, left, right := self.sum()))
            left = right
        return reduce(partial(self._joined, "*"), tests) if tests else left

    def sum(self) -> Expression:
        with self.nested():
            return self._chain(lambda: self._chain(self._signed, "*", "/"), "+", "-")

    def _signed(self) -> Expression:
        if self.take("-"):
            with self.nested():
                return self._joined("negative", self._signed())
        base = self.atom()
        if not self.take("^"):
            return base
        with self.nested():
            return self._joined("^", base, self._signed())

    def atom(self) -> Expression:
        if self.take("(") or self.take_call("I"):
            inner = self.whole()
            self.expect(")")
            return inner
        if self.at_call():
            return self._call()
        place = self.next.place
        if self.next.kind in ("name", "quoted"):
            return Expression("column", word=self.pop().text, place=place)
        if self.next.kind != "number" or math.isinf(float(self.next.text)):
            raise self.unexpected(f"{self._LEAF} or a finite number")
        word = repr(float(self.pop().text)).removesuffix(".0")
        return Expression("number", word=word, place=place)

    def _call(self) -> Expression:
        if part := self.take_call(*_PARTS_OF_DATES):
            date = self.atom()
            if not date.is_column:
                raise self.error(f"{part}() takes a column of dates.")
            self.expect(")")
            return replace(date, word=f"{part}({date.word})")
        if not (name := self.take_call(*FUNCTIONS, "round", "scale")):
            raise self.error(
                f"{quoted(self.next.text + '()')} is not a function here. Use I(), "
                f"{', '.join(f'{name}()' for name in FUNCTIONS)}, round() or scale(); or, as a "
                "term of its own, factor(), poly() or bs()."
            )
        parts = [self.whole()]
        if name == "scale" and self.take(","):
            parts.append(self.sum())
            self.expect(",")
            parts.append(self.sum())
        self.expect(")")
        return self._joined(name, *parts)


class Calculation(Arithmetic):
    """Arithmetic with further functions."""

    _LEAF = "a name"
    # Each function with its arguments, as a message shows them.
    CALLS: ClassVar[dict[str, str]] = {
        **dict.fromkeys((*FUNCTIONS, "logistic", "phi"), "x"),
        "min": "a,b",
        "max": "a,b",
        "if": "test,a,b",
    }

    def _unknown_call(self, name: str) -> str:
        known = listed((f"{name}()" for name in self.CALLS), "or")
        return f"{quoted(name + '()')} is not a function. Use {known}."

    def _call(self) -> Expression:
        """Case is free, since books print `Normal` and `Phi`."""
        place, typed = self.next.place, self.next.text
        if (name := typed.lower()) not in self.CALLS:
            raise self.error(self._unknown_call(typed), place)
        self.take_call(typed)
        parts = []
        if not self.take(")"):
            parts.append(self.whole())
            while self.take(","):
                parts.append(self.whole())
            self.expect(")")
        if name in ("min", "max") and len(parts) > 2:
            return reduce(partial(self._joined, name), parts)
        if len(parts) != len(re.findall(r"\w+", self.CALLS[name])):
            raise self.error(
                f"{name} is written {name}({self.CALLS[name]}), but has "
                f"{counted(len(parts), 'argument')}.",
                place,
            )
        return replace(self._joined(name, *parts), place=place)


class _OnNames(Calculation):
    def __init__(self, text: str, names: Sequence[str], backticked: Sequence[str]) -> None:
        super().__init__(text, names)
        self._names = [*names, *backticked]
        self._known = f"The names are {listed(map(quoted, self._names), most=30)}."

    def error(self, problem: str, place: int | None = None) -> UsageError:
        return UsageError(f"Cannot read {quoted(self._text)}: {problem}")

    def unexpected(self, wanted: str) -> UsageError:
        if self.next.kind == "end":
            return self.error(f"it ends where {wanted} should come.")
        found = quoted(self.next.text)
        return self.error(f"{wanted} should come at character {self.next.place + 1}, not {found}.")

    def _unknown_call(self, name: str) -> str:
        return f"{super()._unknown_call(name)} {self._known}"

    def parsed(self) -> Expression:
        expression = self.whole()
        if unknown := [name for name in expression.columns if name not in self._names]:
            raise self.error(f"{quoted(unknown[0])} is not known. {self._known}")
        if self.next.kind != "end":
            raise UsageError(f"{self.unexpected('an operator or the end')} {self._known}")
        return expression


def parse_arithmetic(text: str, names: Sequence[str], backticked: Sequence[str] = ()) -> Expression:
    """A `Calculation` whose columns are among `names`, which may hold signs: `sd(Intercept|g)`.

    The longest name wins, so with both `x` and `x^2` the square of the first is `(x)^2`.
    Further names are known only if they are `backticked`.
    """
    return _OnNames(text, names, backticked).parsed()
