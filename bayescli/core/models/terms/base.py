"""What every term of a linear predictor is: effects whose prior is normal, given its parameters.

The effects are an array (chains, columns, levels). Row i gets the sum over the columns of its value
times the effect of its level.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import Distribution
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.parameters import Block
from bayescli.core.models.precision import Precision

_FEW_COLUMNS = 4  # of a term with levels, beyond which a sparse product is the quicker


class Covariates(NamedTuple):
    """What a term reads of some rows: numbers, (columns, rows), and levels, -1 if new."""

    codes: Indices
    columns: Array

    def take(self, rows: slice | Indices | Mask) -> "Covariates":
        """Some of the rows."""
        return Covariates(self.codes[rows], self.columns[:, rows])


@dataclass(frozen=True)
class TermBasis:
    """How any rows meet a term's effects; here, as they are. Its fields are saved as JSON.

    The constructor of a subclass raises ValueError for fields that make no sense.
    """

    adds_to_eta: ClassVar[bool] = True

    def family_values(self, effects: NDArray[np.floating], covariates: Covariates) -> list[Any]:
        """What the term hands to the family, after its auxiliaries."""
        return []

    def expanded(self, covariates: Covariates) -> Covariates:
        """The columns that the effects multiply, and the levels that they belong to."""
        return covariates

    def outside(self, covariates: Covariates) -> Mask:
        """The rows that the basis does not reach."""
        return np.zeros(len(covariates.codes), bool)

    @property
    def ranges(self) -> Sequence[tuple[float, float]]:
        """Of the numbers along which the term can be drawn, if any."""
        return ()

    def for_new_rows(self) -> "TermBasis | None":
        """Another basis, if new rows never meet the fitted effects, so that none need be saved."""
        return None


class ErrorCorrelation(NamedTuple):
    """Of normal errors: each row, given some earlier ones, has an independent innovation.

    Rows of one of the `patterns` share the weights that take their neighbours' errors to that
    innovation, standardised. A row that lacks one names any row of its series, whose weight is 0.
    """

    neighbours: Indices  # (1 + lags, rows), with each row itself first
    patterns: Indices  # one for each row
    weights: Callable[[Array], Array]  # from θ to (chains, patterns, 1 + lags)


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(ABC):
    """For the fitted rows. `columns` is (columns, rows), and row i is of the level `codes[i]`.

    `blocks` hold the parameters of the effects' prior, whose coordinates are called θ.
    """

    columns: Array
    blocks: tuple[Block, ...] = ()
    codes: Indices | None = None
    levels: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns and of levels."""
        return len(self.columns), self.levels

    @property
    def size(self) -> int:
        """The number of effects."""
        return len(self.columns) * self.levels

    @property
    def row_levels(self) -> Indices:
        """The `codes`, or zeros."""
        return np.zeros(self.columns.shape[1], np.intp) if self.codes is None else self.codes

    @abstractmethod
    def prior(self, theta: Array) -> tuple[Precision, Array]:
        """The precision of the effects, and the log prior density of θ and no effects."""

    @property
    def errors(self) -> ErrorCorrelation | None:
        """If the term correlates the errors of a normal likelihood."""
        return None

    def take(self, rows: Indices) -> Self:
        """For some of the rows."""
        codes = None if self.codes is None else self.codes[rows]
        return replace(self, columns=self.columns[:, rows], codes=codes)

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        """With those of the priors that name something in this term."""
        return replace(self, blocks=tuple(block.under(priors) for block in self.blocks))

    def widened(self, factor: float) -> Self:
        """With priors `factor` times as wide."""
        return replace(self, blocks=tuple(block.widened(factor) for block in self.blocks))

    @cached_property
    def sparse(self) -> Any:
        """The term as a sparse matrix, (effects, rows)."""
        from scipy import sparse

        count, rows = self.columns.shape
        effects = (np.arange(count) * self.levels + self.row_levels[:, None]).ravel()
        cells = self.columns.T.ravel(), effects, np.arange(rows + 1) * count
        return sparse.csc_array(cells, (self.size, rows))

    @cached_property
    def _ones(self) -> list[bool]:
        return [bool((column == 1).all()) for column in self.columns]

    def times(self, effects: Array) -> Array:
        """This term's part of the linear predictor, (chains, rows)."""
        if self.codes is None:
            return effects[:, :, 0] @ self.columns
        if len(self.columns) > _FEW_COLUMNS:
            return floats(self.sparse.T @ effects.reshape(len(effects), -1).T).T
        parts = [effects[:, a].take(self.codes, 1, mode="clip") for a in range(len(self.columns))]
        for part, column, ones in zip(parts, self.columns, self._ones, strict=True):
            if not ones:
                part *= column
        return floats(sum(parts[1:], parts[0]))

    def transposed(self, values: Array) -> Array:
        """The transpose of `times`: from (chains, rows) to the shape of effects."""
        if self.codes is None:
            return (values @ self.columns.T)[:, :, None]
        if len(self.columns) > _FEW_COLUMNS:
            return floats(self.sparse @ values.T).T.reshape(len(values), *self.shape)
        sums = np.empty((len(values), *self.shape))
        for place, column in enumerate(self.columns):
            for chain, row in enumerate(values if self._ones[place] else values * column):
                sums[chain, place] = np.bincount(self.codes, row, self.levels)
        return sums

    def products(self, weights: Array) -> Array:
        """A'WA, which joins no two levels: (columns, columns, levels)."""
        return self.transposed(self.columns * weights)

    def cross_products(self, other: "Term", weights: Array) -> Array:
        """A'WB with a different term, with each one's effects in a line."""
        if other.codes is None:
            return self.transposed(other.columns * weights).reshape(other.size, self.size).T
        if self.codes is None:
            return other.cross_products(self, weights).T
        return floats(((self.sparse * weights) @ other.sparse.T).toarray())


@dataclass(frozen=True)
class Declaration:
    """A term as a formula has it. Its parameters' names take the `prefix`, like `zeros~`.

    `columns` names what it reads, in sets that are independent of each other. `levels` counts its
    groups, and is 1 if it has none. `distributional` says that the family has further formulas.
    """

    kind: "type[FormulaTerm]"
    name: str
    columns: Sequence[Sequence[str]]
    levels: int = 1
    order: int = 1
    prefix: str = ""
    distributional: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class FormulaTerm(Term):
    """Any term but the fixed columns: how it is read, built, refined, described and saved."""

    forms: ClassVar[Sequence[str]] = ()  # how it is written
    most_order: ClassVar[int] = 0  # of a whole number that it takes, as in ar(2)
    takes_groups: ClassVar[bool] = False  # and nothing else, as in strata(g)
    reads_time: ClassVar[bool] = False  # then the rows' times are its last column
    reach: ClassVar[float] = np.inf  # how far outside the data it predicts, in their ranges
    basis_type: ClassVar[type[TermBasis]] = TermBasis

    declared: Declaration
    basis: TermBasis = TermBasis()

    @classmethod
    @abstractmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        """With the default priors, for a linear predictor of this `scale`."""

    @property
    def name(self) -> str:
        """Like `gp(x)`."""
        return self.declared.prefix + self.declared.name

    def population(self, theta: Array) -> Array | None:
        """If new levels come from a population: a square root of their effects' covariance."""
        return None

    def drawn_afterwards(self, rows: Outcomes, etas: Iterable[tuple[slice, Array]]) -> Array | None:
        """Effects that the likelihood integrates out, given draws of eta a few rows at a time."""
        return None

    def remedy(self, rows: Outcomes) -> str:
        """For chains that do not mix, if this term is the likely cause."""
        return ""

    @abstractmethod
    def explanation(self, target: str) -> str:
        """A worked step. `target` is what the linear predictor is called."""

    @abstractmethod
    def summary(self, medians: Mapping[str, str], target: str) -> str:
        """A clause on what was found, from the parameters' medians as text."""
