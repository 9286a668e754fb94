"""The columns of a design, each with a coefficient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Gamma, Normal, StudentT
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.models.precision import BlockDiagonal, Precision
from bayescli.core.models.terms.base import Term
from bayescli.core.scales import column_scales
from bayescli.errors import InputError


class DesignColumns(Protocol):
    """What a model needs to know of a design."""

    @property
    def column_names(self) -> Sequence[str]:
        """Of the coefficients."""

    @property
    def to_reported(self) -> Array:
        """Takes the working columns' coefficients to those that are reported."""

    @property
    def has_intercept(self) -> bool:
        """Then it is the first column."""

    @property
    def constant_columns(self) -> Sequence[int]:
        """Those that add up to 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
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
    # If the family absorbs the intercept: what the centring takes from it, for each coefficient.
    intercept_shift: Array | None = None

    @classmethod
    def weak(
        cls, matrix: Array, design: DesignColumns, prefix: str, repeats: Array, units: Units
    ) -> "Fixed":
        """From a design's working matrix, (rows, columns), with the default prior.

        That is on the working columns, which are products and powers of centred numbers. The
        `constant_columns` add up to 1, as in `y ~ 0 + g`, and so have an intercept's prior.
        """
        intercept, to_reported = design.has_intercept, design.to_reported
        means, sds = column_scales(matrix.T, repeats)
        centre = means * intercept
        centre[:intercept] = 0
        to_raw = to_reported - to_reported[:, :1] * centre
        per_unit = np.diag(to_reported)
        priors = [Normal(0, units.slope_sd * units.scale * scale) for scale in per_unit / sds]
        for place in [0] if intercept else design.constant_columns:
            priors[place] = Normal(units.centre, units.intercept_sd * units.scale)
        return cls(
            columns=np.ascontiguousarray((matrix - centre).T),
            names=[prefix + name for name in design.column_names],
            centre=centre,
            to_raw=to_raw,
            measures=np.diag(per_unit),
            priors=tuple(priors),
            locations=floats([prior.loc for prior in priors]),
        )

    @cached_property
    def has_intercept(self) -> bool:
        """Whether the first column is all ones."""
        return bool(self.size and (self.columns[0] == 1).all())

    def with_columns(self, kept: Sequence[int] | Indices) -> "Fixed":
        """As if the other coefficients were zero."""
        kept = np.asarray(kept, np.intp)
        both = np.ix_(kept, kept)
        return Fixed(
            columns=self.columns[kept],
            names=[self.names[place] for place in kept],
            centre=self.centre[kept],
            to_raw=self.to_raw[both],
            measures=self.measures[both],
            priors=tuple(self.priors[place] for place in kept),
            locations=self.locations[kept],
        )

    def without_intercept(self) -> "Fixed":
        """For a family whose auxiliaries play that part. The slopes stay centred."""
        return replace(self.with_columns(range(1, self.size)), intercept_shift=self.to_raw[0, 1:])

    def flat(self) -> "Fixed":
        """With a flat prior on every coefficient."""
        return replace(self, blocks=(), priors=(None,) * len(self.names))

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        measures, chosen, locations = self.measures.copy(), list(self.priors), self.locations.copy()
        for place, name in enumerate(self.names):
            if (prior := priors.get(name)) is None:
                continue
            if not isinstance(prior, Normal | StudentT) or not prior.scale > 0:
                raise InputError(
                    f"The coefficient {name} takes a normal or a t prior, not {prior}. "
                    "For other shapes, write the model out with bayescli model."
                )
            measures[place], chosen[place], locations[place] = self.to_raw[place], prior, prior.loc
        heavy = (prior for prior in chosen if isinstance(prior, StudentT))
        mixing = tuple(Parameter("", Gamma(prior.df / 2, prior.df / 2), 1.0) for prior in heavy)
        return replace(
            self,
            blocks=(Block(mixing),),
            measures=measures,
            priors=tuple(chosen),
            locations=locations,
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

    def distances(self, coefficients: Array) -> Array:
        """From each prior's centre, in its scales, for one point or a stack of them."""
        return (coefficients - self.origin) @ self.standardising.T

    @cached_property
    def _heavy(self) -> list[int]:
        return [place for place, prior in enumerate(self.priors) if isinstance(prior, StudentT)]

    @cached_property
    def _normal_precision(self) -> Precision:
        return BlockDiagonal((self.standardising.T @ self.standardising)[None])

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        root = self.standardising
        if not self._heavy:
            return self._normal_precision, np.zeros(len(theta))
        mixing, log_prior = self.blocks[0].evaluate(theta)
        weights = np.ones((len(theta), len(root)))
        weights[:, self._heavy] = mixing
        precision = BlockDiagonal((root.T * weights[:, None]) @ root)
        return precision, log_prior + np.log(mixing).sum(axis=1) / 2
