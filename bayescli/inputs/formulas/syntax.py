"""The parts of a parsed formula."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from bayescli.errors import UsageError
from bayescli.inputs.arithmetic.expressions import Expression

MAX_COLUMNS = 5000
MAX_LEVELS = 1000

Kind: TypeAlias = Literal["number", "factor", "text", "poly", "bs"]


@dataclass(frozen=True)
class Variable:
    """One ingredient of a term. `size` is the degree of a `poly`, or the df of a `bs`."""

    kind: Kind
    expression: Expression
    size: int = 0

    @property
    def column(self) -> str | None:
        """The column's name, if no arithmetic is done on it. Always so for a factor or text."""
        return self.expression.word if self.expression.is_column else None

    @property
    def degree(self) -> int:
        """The highest total power of numbers in its columns."""
        if self.kind not in ("number", "poly"):
            return 0
        return self.expression.powers().total() * (self.size or 1)

    @property
    def name(self) -> str:
        """The name in results: `x`, `x^2`, `group`, `poly(x,3)`."""
        if self.kind in ("number", "factor"):
            return self.expression.as_variable()
        return self.written(quoting=False)

    def written(self, quoting: bool = True) -> str:
        """As text that parses back to this variable."""
        if self.kind == "number":
            return self.expression.as_variable(quoting)
        size = f",{self.size}" if self.size else ""
        return f"{self.kind}({self.expression.written(quoting)}{size})"


@dataclass(frozen=True)
class FormulaNode:
    """Parts joined by an operator of formulas; or, without parts, `.`, `0` or `1`.

    `+` holds a whole sum, in which a part that is subtracted is wrapped in `-`.
    """

    operator: Literal["+", "-", "*", ":", "^", ".", "0", "1"]
    parts: tuple["FormulaNode | Variable", ...] = ()
    order: int = 0  # of `^`


@dataclass(frozen=True)
class GroupTerm:
    """`(varying | by)`. Several columns in `by` stand for their combinations, as in `a:b`."""

    varying: FormulaNode
    by: tuple[str, ...]
    correlated: bool = True


@dataclass(frozen=True)
class Call:
    """A term that is written as a function, like `gp(x,by=g)`, `ar(2|g)` or `strata(g)`.

    The last kind has only groups, and the `order` 0.
    """

    function: str
    numbers: tuple[Expression, ...] = ()
    order: int = 1
    by: tuple[str, ...] = ()

    def written(self, quoting: bool = False) -> str:
        """Its name in results, or with `quoting` as text that parses back to it."""
        by = ":".join(Expression("column", word=name).written(quoting) for name in self.by)
        inside = ",".join(number.written(quoting) for number in self.numbers) or str(self.order)
        if not self.order:
            return f"{self.function}({by})"
        return f"{self.function}({inside}{by and (',by=' if self.numbers else '|') + by})"


@dataclass(frozen=True)
class Formula:
    """A formula as typed, before it meets a table. `right` holds the fixed terms alone.

    Each of `further` came after a `;`, and models the `parameter` that it names.
    """

    text: str
    response: Variable
    right: FormulaNode | Variable
    group_terms: tuple[GroupTerm, ...] = ()
    calls: tuple[Call, ...] = ()
    offsets: tuple[Expression, ...] = ()
    further: tuple["Formula", ...] = ()
    parameter: str = ""

    @property
    def fixed(self) -> "Formula":
        """Without groups, calls, offsets and further formulas."""
        return Formula(self.text, self.response, self.right)

    def __str__(self) -> str:
        return self.text


def too_many_columns() -> UsageError:
    """The refusal of a model past the limit."""
    return UsageError(
        f"The formula makes more than the limit of {MAX_COLUMNS:,} model columns. "
        "Use fewer terms, or interactions of a lower order."
    )
