"""What curves and surfaces share: their parameters, and a basis that is refined to suit those."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import LogNormal
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.models.terms.base import Covariates, Declaration, FormulaTerm, TermBasis
from bayescli.core.scales import long_gaps
from bayescli.errors import InputError, NoAnswerError


@dataclass(frozen=True)
class Span:
    """Data from `low` to `high`, less some stretches `skipped`, each a start and a length.

    A process forgets itself across a gap as long as all the other data, so a longer one can be cut
    to that length.
    """

    low: float
    high: float
    skipped: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.range < np.inf:
            raise ValueError

    @classmethod
    def of(cls, name: str, x: Array) -> tuple[Self, float]:
        """With the range that is left if the long gaps are taken out altogether."""
        if x.min() == x.max():
            raise InputError(f"{name} needs a column that varies. Leave it out.")
        starts, gaps, bulk = long_gaps(x)
        skipped = zip((starts + bulk / 2).tolist(), (gaps - bulk).tolist(), strict=True)
        return cls(float(x.min()), float(x.max()), tuple(skipped)), bulk

    def _distance(self, x: Array) -> Array:
        """From `low`. Summing what is kept spares the digits that a very far value would take."""
        ends = [end for start, length in sorted(self.skipped) for end in (start, start + length)]
        lows, highs = [self.low, *ends[1::2]], [*ends[::2], np.inf]
        kept = sum(np.clip(x, low, high) - low for low, high in zip(lows, highs, strict=True))
        return floats(kept + np.minimum(x - self.low, 0))

    @cached_property
    def range(self) -> float:
        """Without what is skipped."""
        return float(self._distance(floats(self.high)))

    def position(self, x: Array) -> Array:
        """From -1/2 at `low` to 1/2 at `high`."""
        return self._distance(x) / self.range - 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianProcess(FormulaTerm):
    """Its parameters are an sd, and a length for each column that it has `read`.

    With `by`, each level has a function of its own, and they share those parameters.
    """

    read: Covariates

    @classmethod
    def _on(
        cls,
        declared: Declaration,
        read: Covariates,
        basis: TermBasis,
        scale: float,
        extents: Mapping[str, float],
    ) -> Self:
        """With the default priors. `extents` names each length, with the reach of its data."""
        sd = Parameter.sd(f"sd({declared.prefix}{declared.name})", scale)
        lengths = (Parameter(n, LogNormal(np.log(e / 4), 0.75), e / 4) for n, e in extents.items())
        return cls(
            declared=declared,
            basis=basis,
            read=read,
            columns=basis.expanded(read).columns,
            blocks=(Block((sd, *lengths)),),
            codes=read.codes if declared.levels > 1 else None,
            levels=declared.levels,
        )

    def _with(self, basis: TermBasis, lengths: Array | list[float]) -> Self:
        """With another basis, and a search that starts at these `lengths`."""
        sd, *old = self.blocks[0].parameters
        started = (
            replace(p, start=length) if p.lower < length < p.upper else p
            for p, length in zip(old, lengths, strict=True)
        )
        columns = basis.expanded(self.read).columns
        return replace(self, basis=basis, columns=columns, blocks=(Block((sd, *started)),))

    def take(self, rows: Indices) -> Self:
        return replace(super().take(rows), read=self.read.take(rows))

    @abstractmethod
    def restarts(self, scores: Array, weights: Array) -> Iterator[Self]:
        """Other forms, from which to seek a higher peak, given the rows' scores at this one."""

    @abstractmethod
    def refined(self, mode: Array, least: Array) -> Self | None:
        """With another basis, if that suits the parameters' `least` plausible values better."""

    @abstractmethod
    def _limits(self) -> tuple[Array, float]:
        """The shortest lengths that the basis follows, and the share of draws allowed below."""

    def require_resolved(self, draws: Mapping[str, Array]) -> None:
        """Raise NoAnswerError if the basis was too coarse for the draws of a length."""
        limits, share = self._limits()
        for name, shortest in zip(self.blocks[0].names[1:], limits, strict=True):
            if np.mean(draws[name] < shortest) > share:
                raise NoAnswerError(
                    f"{name} reaches below {shortest:.3g}, which is quicker than the curve can "
                    "follow over so wide a range. Fit a shorter stretch, give a season its own "
                    "sin() and cos(), or keep the length up with --prior."
                )

    def summary(self, medians: Mapping[str, str], target: str) -> str:
        sd, *lengths = (medians[name] for name in self.blocks[0].names)
        if lengths[1:]:
            lengths = [*map(" in ".join, zip(lengths, self.declared.columns[0], strict=True))]
        return (
            f"{self.name} moves the {target} with an sd of {sd}, over stretches of about "
            f"{' and '.join(lengths)}"
        )
