"""Arithmetic on columns, as in `log(x)` and `I(a / b)`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.language.operations import COMPARISONS, OPERATIONS

NAME = r"(?:[^\W\d]|\.+[^\W\d])[\w.]*"
FUNCTIONS = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "sin", "cos", "logit")
_BINDING = dict.fromkeys(COMPARISONS, 0) | {"+": 1, "-": 1, "*": 2, "/": 2, "negative": 3, "^": 4}
_TIGHTEST = 5


@dataclass(frozen=True)
class Expression:
    """An operation on `parts`, or a leaf: a `column` or a `number`, spelt in `word`.

    Once it has met a table, `scale(x)` has the mean and the sd of x as two more parts.
    """

    operation: str
    parts: tuple["Expression", ...] = ()
    word: str = ""
    place: int = field(default=0, compare=False)  # where it starts in the typed text
    operations: int = field(default=0, compare=False)  # how many were typed, outside any list

    @property
    def is_column(self) -> bool:
        """Whether this is a column as it stands."""
        return self.operation == "column"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that are read, each once."""
        inner = (name for part in self.parts for name in part.columns)
        return (self.word,) if self.is_column else tuple(dict.fromkeys(inner))

    def walk(self) -> Iterator["Expression"]:
        """Itself and all its parts, but not the word between the brackets of an index."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            if part.operation != "index":
                waiting += reversed(part.parts)

    def written(self, quoting: bool = False, binding: int = 0) -> str:
        """As text. With `quoting`, odd names get backticks, so that it parses again."""
        if not self.parts:
            odd = quoting and self.is_column and not re.fullmatch(NAME, self.word)
            return f"`{self.word.replace('`', '``')}`" if odd else self.word
        if self.operation not in _BINDING:
            parts = self.parts[:1] if self.operation == "scale" and not quoting else self.parts
            return f"{self.operation}({','.join(part.written(quoting) for part in parts)})"
        precedence = _BINDING[self.operation]
        power = self.operation == "^"
        right = self.parts[-1].written(quoting, precedence + (not power))
        if self.operation == "negative":
            text = f"-{right}"
        else:
            left = self.parts[0].written(
                quoting, precedence + (power or self.operation in COMPARISONS)
            )
            text = f"{left}{self.operation}{right}"
        return f"({text})" if precedence < binding else text

    def as_variable(self, quoting: bool = False) -> str:
        """As a formula has it. A label, without `quoting`, shortens `I(x^2)` to `x^2`."""
        bare = self.operation not in _BINDING or (self.operation == "^" and not quoting)
        return self.written(quoting) if bare else f"I({self.written(quoting)})"

    def power_label(self, power: int) -> str:
        """`x`, `x^2`, `(x-1)^2`."""
        return self.as_variable() if power == 1 else f"{self.written(binding=_TIGHTEST)}^{power}"

    def powers(self) -> Counter["Expression"]:
        """As a product of whole powers, which can be fitted about their centres."""
        if self.operation == "*" and all(part.columns for part in self.parts):
            return self.parts[0].powers() + self.parts[1].powers()
        if self.operation == "^" and self.parts[1].operation == "number":
            power = float(self.parts[1].word)
            if power.is_integer() and power >= 1:
                return Counter({b: k * int(power) for b, k in self.parts[0].powers().items()})
        return Counter([self])

    def evaluate(self, numbers: Mapping[str, Array]) -> Array:
        """The value in each row: NaN where any step is undefined or beyond float range."""
        if not self.parts:
            return numbers[self.word] if self.is_column else floats(float(self.word))
        inputs = [part.evaluate(numbers) for part in self.parts]
        with np.errstate(all="ignore"):
            if self.operation == "scale":
                result = (inputs[0] - inputs[1]) / inputs[2]
            elif self.operation == "round":
                result = np.round(inputs[0])
            else:
                result = OPERATIONS[self.operation].function(*inputs)
        # NaN^0 and 1^NaN are 1, which would hide a fault further in.
        hidden = self.operation == "^" and np.isnan(inputs[0]) | np.isnan(inputs[1])
        return np.where(np.isfinite(result) & ~np.asarray(hidden), result, np.nan)
