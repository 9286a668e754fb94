"""The terms of a linear predictor. Each has effects whose prior is normal, given its parameters.

A term's effects are an array (chains, columns, levels), and only groups have several levels.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Gamma, LogNormal, Normal, StudentT
from bayescli.core.models.parameters import Block, Covariance, Parameter
from bayescli.core.models.spectrum import Spectrum
from bayescli.errors import InputError

SLOPE_SD, INTERCEPT_SD = 2.5, 10.0  # of the weak prior, in the family's units
FAR = 8.0  # sds of a column from zero, as calendar years are


def weighted_moments(columns: Array, repeats: Array) -> tuple[Array, Array]:
    """The means and the sample covariance of (columns, rows), with rows counted `repeats` times."""
    means = columns @ repeats / repeats.sum()
    means = np.where(np.ptp(columns, axis=1) > 0, means, columns[:, 0])
    centred = columns - means[:, None]
    return means, (centred * repeats) @ centred.T / max(repeats.sum() - 1, 1)


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """`columns` is (columns, rows). `blocks` hold the parameters of the effects' prior."""

    columns: Array
    blocks: tuple[Block, ...]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns and of levels."""
        return len(self.columns), 1

    @property
    def size(self) -> int:
        """The number of effects."""
        return self.shape[0] * self.shape[1]

    def take(self, rows: Indices) -> Self:
        """For some of the rows."""
        return replace(self, columns=self.columns[:, rows])

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        """With those of the priors that name something in this term."""
        return replace(self, blocks=tuple(block.under(priors) for block in self.blocks))

    def widened(self, factor: float) -> Self:
        """With priors `factor` times as wide."""
        return replace(self, blocks=tuple(block.widened(factor) for block in self.blocks))

    def times(self, effects: Array) -> Array:
        """This term's part of the linear predictor, (chains, rows)."""
        return effects[:, :, 0] @ self.columns

    def transposed(self, values: Array) -> Array:
        """The transpose of `times`: from (chains, rows) to the shape of effects."""
        return (values @ self.columns.T)[:, :, None]

    @abstractmethod
    def prior(self, theta: Array) -> tuple[Array, Array]:
        """The precision of one level's effects, and the log prior density of θ and no effects."""


@dataclass(frozen=True, eq=False)
class Fixed(Term):
    """Coefficients of the columns `matrix - centre`, whose values are `origin` plus the effects.

    Each has an independent prior on one row of `measures @ coefficients`; None is flat. A t is a
    normal whose precision is gamma, so that it adds a parameter, which is not reported.
    """

    names: Sequence[str]
    centre: Array
    to_raw: Array
    measures: Array
    priors: tuple[Normal | StudentT | None, ...]
    locations: Array
    intercept_shift: Array  # what the centring takes from a constant in eta, for each coefficient

    @classmethod
    def weak(
        cls,
        matrix: Array,
        names: Sequence[str],
        to_reported: Array,
        repeats: Array,
        units: tuple[float, float],
        intercept: bool,
        constant_columns: Sequence[int] = (),
    ) -> "Fixed":
        """From a design's working matrix, (rows, columns), with the default prior.

        That is on the working columns, which are products and powers of centred numbers. The
        `constant_columns` add up to 1, as in `y ~ 0 + g`, and so have an intercept's prior.
        """
        means, covariance = weighted_moments(matrix.T, repeats)
        centre = means * intercept
        centre[:intercept] = 0
        sds, sizes = np.sqrt(np.diag(covariance)), abs(means)
        sds = np.where(sds > 1e-12 * sizes, sds, np.where(sizes > 0, sizes, 1))
        to_raw = to_reported - np.outer(to_reported[:, 0], centre)
        per_unit = np.diag(to_reported)
        priors = [Normal(0, SLOPE_SD * units[1] * scale) for scale in per_unit / sds]
        for place in [0] if intercept else constant_columns:
            priors[place] = Normal(units[0], INTERCEPT_SD * units[1])
        measures = np.diag(per_unit)
        columns = np.ascontiguousarray((matrix - centre).T)
        locations = floats([prior.loc for prior in priors])
        shift = np.zeros(len(names))
        return cls(columns, (), names, centre, to_raw, measures, tuple(priors), locations, shift)

    def without_intercept(self) -> "Fixed":
        """For a family whose own parameters play that part. The slopes stay centred."""
        return Fixed(
            self.columns[1:],
            (),
            self.names[1:],
            self.centre[1:],
            self.to_raw[1:, 1:],
            self.measures[1:, 1:],
            self.priors[1:],
            self.locations[1:],
            self.to_raw[0, 1:],
        )

    def flat(self) -> "Fixed":
        """With a flat prior on every coefficient."""
        return replace(self, blocks=(), priors=(None,) * len(self.names))

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        measures, own, locations = self.measures.copy(), list(self.priors), self.locations.copy()
        for place, name in enumerate(self.names):
            if (prior := priors.get(name)) is None:
                continue
            if not isinstance(prior, Normal | StudentT) or not prior.scale > 0:
                raise InputError(
                    f"The coefficient {name} takes a normal or a t prior, not {prior}. "
                    "For other shapes, write the model out with bayescli model."
                )
            measures[place], own[place], locations[place] = self.to_raw[place], prior, prior.loc
        heavy = (prior for prior in own if isinstance(prior, StudentT))
        mixing = tuple(Parameter("", Gamma(prior.df / 2, prior.df / 2), 1.0) for prior in heavy)
        return replace(
            self, blocks=(Block(mixing),), measures=measures, priors=tuple(own), locations=locations
        )

    def widened(self, factor: float) -> Self:
        return replace(self, priors=tuple(p and p.widened(factor) for p in self.priors))

    @cached_property
    def origin(self) -> Array:
        """The coefficients at the centre of the prior."""
        return floats(np.linalg.solve(self.measures, self.locations))

    @cached_property
    def standardising(self) -> Array:
        """Takes effects to their distance from each prior's centre, in its scales; 0 if flat."""
        scales = floats([np.inf if prior is None else float(prior.scale) for prior in self.priors])
        return self.measures / scales[:, None]

    @cached_property
    def _heavy(self) -> list[int]:
        return [place for place, prior in enumerate(self.priors) if isinstance(prior, StudentT)]

    def prior(self, theta: Array) -> tuple[Array, Array]:
        root = self.standardising
        if not self._heavy:
            return (root.T @ root)[None], np.zeros(len(theta))
        mixing, log_prior = self.blocks[0].evaluate(theta)
        weights = np.ones((len(theta), len(root)))
        weights[:, self._heavy] = mixing
        return (root.T * weights[:, None]) @ root, log_prior + np.log(mixing).sum(axis=1) / 2


@dataclass(frozen=True, eq=False)
class Grouping(Term):
    """Effects of some columns for each level of one factor. Row i is of the level `codes[i]`."""

    blocks: tuple[Covariance, ...]
    codes: Indices
    levels: int

    @classmethod
    def of(
        cls,
        factor: str,
        codes: Indices,
        levels: int,
        columns: Array,
        names: Sequence[Sequence[str]],
        repeats: Array,
        scale: float,
    ) -> "Grouping":
        """`names` has a list for each set of correlated columns. `scale` is the family's."""
        means, covariance = weighted_moments(columns, repeats)
        sds = np.sqrt(np.diag(covariance))
        sds = np.where(sds > 0, sds, np.where(means != 0, abs(means), 1))
        blocks, start = [], 0
        for own in names:
            spreads = (
                Parameter.sd(f"sd({name}|{factor})", scale / sd)
                for name, sd in zip(own, sds[start:], strict=False)
            )
            correlations = (
                Parameter(f"cor({a},{b}|{factor})", None, 0.0, -1.0, 1.0)
                for a, b in combinations(own, 2)
            )
            uncentring = np.eye(len(own))
            if (columns[start] == 1).all():
                uncentring[0, 1:] = -means[start + 1 : start + len(own)]
            # A prior on intercepts so far from the data would force the slopes to be all alike.
            far = (abs(uncentring[0, 1:]) > FAR * sds[start + 1 : start + len(own)]).any()
            parameters = (*spreads, *correlations)
            blocks.append(
                Covariance(parameters, width=len(own), uncentring=uncentring if far else None)
            )
            start += len(own)
        return cls(columns, tuple(blocks), codes, levels)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns), self.levels

    @cached_property
    def _ones(self) -> list[bool]:
        return [bool((column == 1).all()) for column in self.columns]

    def take(self, rows: Indices) -> Self:
        return replace(self, columns=self.columns[:, rows], codes=self.codes[rows])

    def times(self, effects: Array) -> Array:
        parts = [effects[:, a].take(self.codes, 1, mode="clip") for a in range(len(self.columns))]
        for part, column, ones in zip(parts, self.columns, self._ones, strict=True):
            if not ones:
                part *= column
        return floats(sum(parts[1:], parts[0]))

    def transposed(self, values: Array) -> Array:
        sums = np.empty((len(values), *self.shape))
        for place, column in enumerate(self.columns):
            for chain, row in enumerate(values if self._ones[place] else values * column):
                sums[chain, place] = np.bincount(self.codes, row, self.levels)
        return sums

    def factored(self, theta: Array) -> tuple[Array, Array]:
        """A square root of one level's covariance, and the second result of `prior`."""
        root = np.zeros((len(theta), len(self.columns), len(self.columns)))
        total, column, coordinate = np.zeros(len(theta)), 0, 0
        for block in self.blocks:
            own, count = slice(column, column + block.width), len(block.parameters)
            _, log_prior, root[:, own, own], log_determinant = block.factored(
                theta[:, coordinate : coordinate + count]
            )
            total += log_prior - self.levels * log_determinant
            column, coordinate = own.stop, coordinate + count
        return root, total

    def prior(self, theta: Array) -> tuple[Array, Array]:
        root, total = self.factored(theta)
        if len(self.columns) == 1:
            return root**-2.0, total
        inverse = np.linalg.inv(root)
        return inverse.mT @ inverse, total


@dataclass(frozen=True, eq=False)
class Curve(Term):
    """A Gaussian process in `x`, as the weights of the waves of its `spectrum`."""

    x: Array
    spectrum: Spectrum

    @classmethod
    def of(cls, name: str, x: Array, scale: float) -> "Curve":
        """With the default priors. `name` is like `gp(x)`."""
        low, high = float(x.min()), float(x.max())
        if low == high:
            raise InputError(f"{name} needs a column that varies. Leave it out.")
        typical = (high - low) / 4
        length = Parameter(f"length({name})", LogNormal(np.log(typical), 0.75), typical)
        spectrum = Spectrum(low, high)
        block = Block((Parameter.sd(f"sd({name})", scale), length))
        return cls(spectrum.waves(x), (block,), x, spectrum)

    def resolved(self, resolution: float, length: float) -> "Curve":
        """With waves for a finer `resolution`, and a search that starts at this `length`."""
        spectrum = replace(self.spectrum, resolution=resolution)
        sd, old = self.blocks[0].parameters
        start = length if old.lower < length < old.upper else old.start
        return Curve(
            spectrum.waves(self.x), (Block((sd, replace(old, start=start))),), self.x, spectrum
        )

    def take(self, rows: Indices) -> Self:
        return replace(self, columns=self.columns[:, rows], x=self.x[rows])

    def prior(self, theta: Array) -> tuple[Array, Array]:
        values, log_prior = self.blocks[0].evaluate(theta)
        log_variances = self.spectrum.log_variances(values[:, :1], values[:, 1:])
        precision = np.exp(-log_variances)[:, :, None] * np.eye(len(self.columns))
        return precision, log_prior - log_variances.sum(axis=1) / 2


def cross_products(first: Term, second: Term, weights: Array) -> Array:
    """A'WB for two different terms, with each one's effects in a line."""
    if not isinstance(second, Grouping):
        return first.transposed(second.columns * weights).reshape(second.size, first.size).T
    if not isinstance(first, Grouping):
        return cross_products(second, first, weights).T
    cells, count = first.codes * second.levels + second.codes, first.levels * second.levels
    sums = [
        [np.bincount(cells, weights * a * b, count) for b in second.columns] for a in first.columns
    ]
    shape = (len(first.columns), len(second.columns), first.levels, second.levels)
    return floats(sums).reshape(shape).transpose(0, 2, 1, 3).reshape(first.size, second.size)


def own_products(term: Term, weights: Array) -> Array:
    """A'WA for one term, which joins no two levels: (columns, columns, levels)."""
    return term.transposed(term.columns * weights)
