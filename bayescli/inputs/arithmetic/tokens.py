"""The words and signs of a formula, and a cursor over them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import NAME
from bayescli.phrases import quoted

MAX_NESTING = 32
_TOKEN = re.compile(
    rf"(?P<name>{NAME})|`(?P<quoted>(?:[^`]|``)+)`"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"""|(?P<label>"[^"\n]*"|'[^'\n]*')|(?P<sign>\*\*|[<>=!]=|\S)"""
)
_RUNS_ON = re.compile(r"\w[\w.(]")  # the end of a name that is only the start of a word or a call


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
