"""A model's text into statements. Nothing is ever run as code.

Beside the operations of arithmetic, an expression here may be a `list`, a quoted `label`, an
`index` such as `theta[school]`, or a call of a distribution. Every name is a `column` leaf.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import ClassVar

from bayescli.core.language.families import FAMILIES
from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.arithmetic.parser import Calculation
from bayescli.inputs.language.spellings import DIALECTS, is_foreign, rewritten
from bayescli.phrases import listed, quoted

MAX_CHARACTERS = 100_000
MAX_STATEMENTS = 500
SUMMARIES = ("mean", "sd")
_INVERSE_LINKS = {"log": "exp", "logit": "logistic"}  # for `logit(p) = a + b*x`
_SHOWN, _MOST_REWRITTEN = 70, 600  # characters
_PIECE = re.compile(r"""`[^`\n]*`|"[^"\n]*"|'[^'\n]*'|#[^\n]*|[^`"'#;\n]+|.""", re.DOTALL)
_UNFINISHED = tuple(",(+-*/[\\")


@dataclass(frozen=True)
class StatementText:
    """One statement as it was typed, without comments. `line` is 0 if the model has but one."""

    text: str
    number: int
    line: int

    def pointing(self, place: int) -> str:
        """The start of a message about one character."""
        start = max(0, min(place - _SHOWN // 2, len(self.text) - _SHOWN))
        shown = quoted(f"...{self.text[start:]}" if start else self.text, _SHOWN + 3)
        line = f" (line {self.line})" if self.line else ""
        return f"Statement {self.number}{line}, {shown}, character {place + 1}"

    def error(self, problem: str, place: int) -> UsageError:
        return UsageError(f"{self.pointing(place)}: {problem}")


@dataclass(frozen=True, eq=False)
class Statement:
    """`left ~ right` if it `is_random`, and else `left = right`."""

    source: StatementText
    left: Expression
    is_random: bool
    right: Expression
    left_text: str
    right_text: str


class _Grammar(Calculation):
    CALLS: ClassVar[dict[str, str]] = {
        **Calculation.CALLS,
        "lag": "COL,k",
        **dict.fromkeys(SUMMARIES, "COL"),
        **{name: ",".join(family.parameters) for name, family in FAMILIES.items()},
    }

    def __init__(self, source: StatementText) -> None:
        super().__init__(source.text)
        self._source = source

    def error(self, problem: str, place: int | None = None) -> UsageError:
        return self._source.error(problem, self.next.place if place is None else place)

    def unexpected(self, wanted: str) -> UsageError:
        found = (
            "the statement ends" if self.next.kind == "end" else f"{quoted(self.next.text)} does"
        )
        return self.error(
            f"{wanted} should come here, but {found}. Write statements like 'x ~ normal(0, 1)' "
            "and 'y = 2 * x', with a ; between them."
        )

    def _unknown_call(self, name: str) -> str:
        # A longer or shorter name, such as inv_gamma, is another function and no slip of the pen.
        typed = name.lower()[:50]
        alike = [
            call for call in self.CALLS if call[0] == typed[0] and abs(len(call) - len(typed)) < 2
        ]
        if is_foreign(name):
            verdict = "has no equivalent here with these arguments."
        elif close := get_close_matches(typed, alike, 1, 0.8):
            verdict = f"is not known. Did you mean {close[0]}({self.CALLS[close[0]]})?"
        else:
            verdict = "is not known, and has no equivalent here."
        functions = [call for call in self.CALLS if call not in FAMILIES]
        return (
            f"{quoted(name + '()')} {verdict} The distributions are "
            f"{listed(FAMILIES, most=30)}, and the functions {listed(functions, most=30)}."
        )

    def atom(self) -> Expression:
        place = self.next.place
        if self.next.kind == "label":
            return Expression("label", word=self.pop().text[1:-1], place=place)
        if self.take("["):
            items = [self.sum()]
            while self.take(","):
                items.append(self.sum())
            self.expect("]")
            return Expression("list", tuple(items), place=place)
        is_bare = self.next.kind != "sign"
        found = super().atom()
        if is_bare and found.operation == "number" and self.take("%"):
            return replace(found, word=repr(float(found.word) / 100))
        if not (is_bare and found.is_column and self.take("[")):
            return found
        if self.next.kind in ("sign", "end"):
            raise self.unexpected("a column or one of its levels")
        token = self.pop()
        is_label = token.kind in ("label", "number")
        word = token.text[1:-1] if token.kind == "label" else token.text
        self.expect("]")
        inside = Expression("label" if is_label else "column", word=word, place=token.place)
        return Expression("index", (inside,), found.word, place)

    def statement(self) -> Statement:
        left = self.whole()
        if left.operation == "<" and self.next.kind == "end" and "<-" in self._source.text:
            raise self._source.error("write = in place of <-.", self._source.text.index("<-"))
        place = self.next.place
        if left.is_column and self.next.kind == "end" and "." in left.word:
            raise self.error(f"the model comes first, or is read from a file by @{left.word}.")
        if not (sign := self.take("~", "=")):
            raise self.unexpected("'~' or '='")
        right = self.whole()
        self.expect_end("an operator")
        text = self._source.text
        left_text, right_text = text[:place].strip(), text[place + 1 :].strip()
        if sign == "=" and (inverse := _INVERSE_LINKS.get(left.operation)):
            left, right = left.parts[0], Expression(inverse, (right,), place=right.place)
            left_text = left_text[left_text.index("(") + 1 : -1].strip()
            right_text = f"{inverse}({right_text})"
        return Statement(self._source, left, sign == "~", right, left_text, right_text)


def _sources(text: str) -> Iterator[StatementText]:
    """A line goes on if it ends in a comma, an operator, an opening bracket or a backslash."""
    typed, number, line, first_line = "", 0, 1, 1
    has_lines = "\n" in text.strip()
    for piece in [*_PIECE.findall(text), ";"]:
        first_line = first_line if typed.strip() else line
        line += piece == "\n"
        if piece == ";" or (piece == "\n" and not typed.rstrip().endswith(_UNFINISHED)):
            if typed.strip():
                number += 1
                yield StatementText(typed.strip(), number, first_line if has_lines else 0)
            typed = ""
        elif piece == "\n":
            typed = typed.rstrip().removesuffix("\\").rstrip() + " "
        elif not piece.startswith("#"):
            typed += piece.lstrip() if typed.endswith(" ") else piece


def _advice(faulty: StatementText, sources: list[StatementText]) -> str:
    """The model in our spelling, if that mends the faulty statement. A further fault is raised."""
    if (
        len(faulty.text) > _MOST_REWRITTEN
        or (respelled := rewritten(faulty.text, "R")) == faulty.text
    ):
        return ""
    for part in _sources(respelled):
        _Grammar(replace(faulty, text=part.text)).statement()
    is_short = sum(len(source.text) for source in sources) <= _MOST_REWRITTEN
    texts = {
        dialect: quoted(
            "; ".join(
                rewritten(each.text, dialect) for each in (sources if is_short else [faulty])
            ),
            20 * _MOST_REWRITTEN,
        )
        for dialect in DIALECTS
    }
    what = "the model" if is_short else "it"
    if len(set(texts.values())) == 1:
        return f"that is another language's spelling. Write {what} as {texts['R']}."
    ways = (f"If it is from {dialect}, write {what} as {text}." for dialect, text in texts.items())
    return " ".join(["that spelling has two meanings.", *ways])


def parse_model(text: str) -> list[Statement]:
    """The statements, in the order typed."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"The model is past the limit of {MAX_CHARACTERS:,} characters. Put data in a table."
        )
    sources = list(_sources(unicodedata.normalize("NFC", text)))
    if not sources:
        raise UsageError("The model is empty. Write one like 'p ~ beta(1, 1); 6 ~ binomial(9, p)'.")
    if len(sources) > MAX_STATEMENTS:
        raise UsageError(
            f"The model is past the limit of {MAX_STATEMENTS} statements. For many unknowns of one "
            "kind, write one like 'theta[group] ~ normal(mu, tau)'."
        )
    statements = []
    for source in sources:
        try:
            statements.append(_Grammar(source).statement())
        except UsageError as error:
            if advice := _advice(source, sources):
                raise source.error(advice, 0) from error
            raise
    return statements
