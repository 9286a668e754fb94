"""Text into an `Expression`, by recursive descent. Nothing is ever run as code."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import ClassVar

from bayescli.core.language.operations import COMPARISONS
from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import FUNCTIONS, NAME, Expression
from bayescli.phrases import counted, listed, quoted

MAX_NESTING = 32
_TOKEN = re.compile(
    rf"(?P<name>{NAME})|`(?P<quoted>(?:[^`]|``)+)`"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"""|(?P<label>"[^"\n]*"|'[^'\n]*')|(?P<sign>\*\*|[<>=!]=|\S)"""
)
_RUNS_ON = re.compile(r"\w[\w.(]")  # the end of a name that is only the start of a word or a call
_PARTS_OF_DATES = ("weekday", "month", "year")  # a table has a column for each, like `year(d)`
_MAX_OPERATIONS = 200  # in one variable, which keeps every walk over it within Python's stack


@dataclass(frozen=True)
class Token:
    """A `name`, a `quoted` name, a `number`, a `label` with its quotes, a `sign` or the `end`."""

    kind: str
    text: str
    place: int


def _token(match: re.Match[str]) -> Token:
    kind = match.lastgroup or "sign"
    text = match[kind].replace("**", "^") if kind == "sign" else match[kind].replace("``", "`")
    return Token(kind, text, match.start())


def _scan(text: str, names: Iterable[str]) -> Iterator[Token]:
    """Each of `names` is one token whatever signs it holds, and the longest one wins."""
    spellings = {unicodedata.normalize("NFC", name): name for name in names if name}
    longest_first = sorted(spellings, key=len, reverse=True)
    place = 0
    while match := _TOKEN.search(text, place):
        start, place = match.span()
        for name in longest_first:
            end = start + len(name)
            if end >= place and text.startswith(name, start) and not _RUNS_ON.match(text, end - 1):
                yield Token("quoted", spellings[name], start)
                place = end
                break
        else:
            yield _token(match)
    yield Token("end", "", len(text))


class Tokens:
    """Reads a formula from left to right."""

    def __init__(self, text: str, names: Iterable[str] = ()) -> None:
        self._text = unicodedata.normalize("NFC", text)
        self._left = list(_scan(self._text, names))[::-1]
        self._depth = 0

    @property
    def next(self) -> Token:
        """The token that `pop` would return."""
        return self._left[-1]

    def pop(self) -> Token:
        """Move past one token, which must not be the end."""
        return self._left.pop()

    def take(self, *signs: str) -> str | None:
        """Move past the next token if it is one of these signs."""
        return self.pop().text if self.next.kind == "sign" and self.next.text in signs else None

    def take_call(self, *names: str) -> str | None:
        """Move past `name(`, for one of these names."""
        if self.next.kind != "name" or self.next.text not in names or not self.at_call():
            return None
        name = self.pop().text
        self.pop()
        return name

    def at_call(self) -> bool:
        """Whether a name and an opening parenthesis come next."""
        return self.next.kind == "name" and self._left[-2].kind + self._left[-2].text == "sign("

    def expect_end(self, instead: str) -> None:
        """Nothing may be left."""
        if self.next.kind != "end":
            raise self.unexpected(f"{instead} or the end")

    def expect(self, sign: str) -> None:
        """Move past a sign that must come next."""
        if not self.take(sign):
            raise self.unexpected(quoted(sign))

    @contextmanager
    def nested(self) -> Iterator[None]:
        """One level further in."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"it is nested deeper than the limit of {MAX_NESTING}. Flatten it.")
        yield
        self._depth -= 1

    def error(self, problem: str, place: int | None = None) -> UsageError:
        """A refusal that quotes the formula. `place` is that of the fault, if it lies behind."""
        return UsageError(f"Cannot read the formula {quoted(self._text)}: {problem}")

    def unexpected(self, wanted: str) -> UsageError:
        """A refusal of the next token."""
        if self.next.kind == "end":
            return self.error(f"it ends where {wanted} should come. Write it like 'y ~ a + b'.")
        if self.next.text.startswith(("'", '"')):
            return self.error(
                f"text in quotes, as at character {self.next.place + 1}, has no meaning in it. Put "
                "a column's name in `backticks`. To single out a label, name its column alone, "
                "and add --reference, or for the response --positive."
            )
        return self.error(
            f"{wanted} should come at character {self.next.place + 1}, not "
            f"{quoted(self.next.text)}. Write it like 'y ~ a + b', with arithmetic inside I() "
            "and `backticks` around a name with spaces or signs."
        )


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
