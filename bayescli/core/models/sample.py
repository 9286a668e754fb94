"""Joint draws of all that a prediction needs, whichever engine made them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.families.base import Family
from bayescli.core.models.terms.base import Covariates, TermBasis

# eta and then the auxiliaries, as a family's methods take them.
Values: TypeAlias = list[Array]
_Change: TypeAlias = Callable[[Any], Any]

_CELLS = 500_000  # draws times rows, at a time


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some rows, as the first linear predictor reads them, and in `further` as the others do.

    `fixed` is the design's working matrix, (rows, columns).
    """

    fixed: Array
    offset: Array
    terms: Sequence[Covariates] = ()
    further: Sequence["Inputs"] = ()

    def __len__(self) -> int:
        return len(self.offset)

    @property
    def each(self) -> list["Inputs"]:
        """For each linear predictor."""
        return [self, *self.further]

    def take(self, rows: slice | Indices | Mask) -> "Inputs":
        """Some of the rows."""
        terms, further = [t.take(rows) for t in self.terms], [f.take(rows) for f in self.further]
        return Inputs(self.fixed[rows], self.offset[rows], terms, further)

    def in_new_levels(self, chosen: Sequence[bool]) -> "Inputs":
        """As if the rows were of new levels, in the `chosen` terms of all the linear predictors."""
        flags = iter(chosen)

        def moved(rows: Inputs) -> Inputs:
            terms = [
                t._replace(codes=np.full(len(self), -1)) if next(flags) else t for t in rows.terms
            ]
            return Inputs(rows.fixed, rows.offset, terms, [moved(each) for each in rows.further])

        return moved(self)


@dataclass(frozen=True, eq=False)
class TermDraws:
    """`effects` is (draws, columns, levels).

    If new levels come from a population, `roots` has a square root of their covariance.
    """

    effects: NDArray[np.floating]
    roots: Array | None = None
    basis: TermBasis = field(default_factory=TermBasis)

    def unseen(self, seed: tuple[int, int]) -> Array:
        """The effects of one new level, (draws, columns). The noise has its exact two moments."""
        if self.roots is None or len(self.roots) == 1:
            return np.zeros(self.effects.shape[:2])
        noise = np.random.default_rng(seed).standard_normal(self.roots.shape[:2])
        noise = (noise - noise.mean(axis=0)) / noise.std(axis=0)
        return floats(self.roots @ noise[:, :, None])[:, :, 0]

    def eta(self, covariates: Covariates, unseen: Array) -> Array:
        """The term's part of the linear predictor, given the effects of a new level."""
        codes, columns = self.basis.expanded(covariates)
        if not self.basis.adds_to_eta:
            return np.zeros((len(self.effects), len(codes)))
        if self.roots is None:  # few levels, and many columns
            eta = np.zeros((len(self.effects), len(codes)))
            for level in range(self.effects.shape[2]):
                rows = slice(None) if self.effects.shape[2] == 1 else codes == level
                eta[:, rows] = self.effects[:, :, level] @ columns[:, rows]
            return eta
        eta = unseen @ (columns * (codes < 0))
        for place, column in enumerate(columns * (codes >= 0) if (codes >= 0).any() else ()):
            eta += self.effects[:, place][:, codes] * column
        return eta

    def variance(self, covariates: Covariates) -> Array:
        """Of the term's part of the linear predictor over its population, (draws, rows)."""
        assert self.roots is not None
        return floats(((self.roots.mT @ self.basis.expanded(covariates).columns) ** 2).sum(axis=1))


@dataclass(frozen=True, eq=False)
class PredictorDraws:
    """Of the linear predictor for the family's value number `place`, of which eta is 0.

    `coefficients`, (draws, columns), are of the columns `fixed - centre`.
    """

    coefficients: Array
    centre: Array
    terms: Sequence[TermDraws] = ()
    place: int = 0

    @cached_property
    def _unseen(self) -> list[Array]:
        return [term.unseen((number, self.place)) for number, term in enumerate(self.terms)]

    def eta(self, inputs: Inputs) -> Array:
        """Shaped (draws, rows). A term's unseen levels count as one, independent of any other's."""
        eta = self.coefficients @ (inputs.fixed - self.centre).T + inputs.offset
        for term, covariates, unseen in zip(self.terms, inputs.terms, self._unseen, strict=True):
            eta += term.eta(covariates, unseen)
        return eta

    def unseen_sd(self, inputs: Inputs) -> Array | None:
        """Of what the rows' new levels add to it. None if there are none."""
        pairs = zip(self.terms, inputs.terms, strict=True)
        new = [(t, read) for t, read in pairs if t.roots is not None and (read.codes < 0).any()]
        return np.sqrt(sum(t.variance(read) * (read.codes < 0) for t, read in new)) if new else None


def family_values(
    family: Family, places: Sequence[int], etas: Sequence[Array], constants: Array
) -> Values:
    """From the linear predictors of the ascending `places`, and (draws, the other auxiliaries)."""
    values = [etas[0], *constants.T[:, :, None]]
    for place, eta in zip(places[1:], etas[1:], strict=True):
        values.insert(place, family.link_of(place).inverse(eta))
    return values


@dataclass(frozen=True, eq=False)
class Sample:
    """`constants` is (draws, the auxiliaries that all rows share)."""

    family: Family
    predictors: Sequence[PredictorDraws]
    constants: Array

    @classmethod
    def plain(
        cls, family: Family, coefficients: Array, centre: Array, *constants: Array
    ) -> "Sample":
        """Of a model with fixed columns alone."""
        columns = floats(constants).reshape(-1, len(coefficients)).T
        return cls(family, [PredictorDraws(coefficients, centre)], columns)

    def __len__(self) -> int:
        return len(self.constants)

    @property
    def terms(self) -> list[TermDraws]:
        """Of all the linear predictors."""
        return [term for predictor in self.predictors for term in predictor.terms]

    def _mapped(self, of_effects: _Change, of_roots: _Change, constants: Array) -> "Sample":
        """With one change to the draws of coefficients and effects, and another to their roots."""

        def mapped(term: TermDraws) -> TermDraws:
            roots = None if term.roots is None else of_roots(term.roots)
            return TermDraws(of_effects(term.effects), roots, term.basis)

        predictors = [
            replace(p, coefficients=of_effects(p.coefficients), terms=[*map(mapped, p.terms)])
            for p in self.predictors
        ]
        return Sample(self.family, predictors, constants)

    @property
    def middle(self) -> "Sample":
        """One draw in the middle of all."""
        median: _Change = partial(np.median, axis=0, keepdims=True)
        return self._mapped(partial(np.mean, axis=0, keepdims=True), median, median(self.constants))

    @cached_property
    def typical(self) -> "Sample":
        """In which a new level has no effects of its own."""
        return self._mapped(np.asarray, np.zeros_like, self.constants)

    def spaced(self, most: int) -> Indices:
        """The places of at most so many draws, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(np.intp)

    def thinned(self, most: int) -> "Sample":
        """The `spaced` draws."""
        if len(self) <= most:
            return self
        kept = itemgetter(self.spaced(most))
        return self._mapped(kept, kept, kept(self.constants))

    def eta(self, inputs: Inputs) -> Array:
        """The first linear predictor, (draws, rows)."""
        return self.predictors[0].eta(inputs)

    def etas(self, inputs: Inputs) -> list[Array]:
        """All the linear predictors."""
        return [p.eta(rows) for p, rows in zip(self.predictors, inputs.each, strict=True)]

    def values_at(self, etas: Sequence[Array], inputs: Inputs) -> Values:
        """The family's values in these rows, given their linear predictors."""
        places = [predictor.place for predictor in self.predictors]
        values = family_values(self.family, places, etas, self.constants)
        for term, read in zip(self.predictors[0].terms, inputs.terms, strict=True):
            values += term.basis.family_values(term.effects, read)
        return values

    def values(self, inputs: Inputs) -> Values:
        """The family's values in these rows."""
        return self.values_at(self.etas(inputs), inputs)

    def slices(self, count: int) -> Iterator[slice]:
        """So many rows, a few at a time."""
        step = max(1, _CELLS // len(self))
        return (slice(start, start + step) for start in range(0, count, step))

    def pieces(self, inputs: Inputs) -> Iterator[tuple[slice, Values]]:
        """`values` for a few rows at a time, with their places."""
        return ((rows, self.values(inputs.take(rows))) for rows in self.slices(len(inputs)))
