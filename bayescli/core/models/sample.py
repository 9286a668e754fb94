"""Joint draws of all that a prediction needs, whichever engine made them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.families.base import Family
from bayescli.core.models.spectrum import Spectrum

_CELLS = 500_000  # draws times rows, at a time


@dataclass(frozen=True)
class Inputs:
    """Some rows, as a linear predictor reads them.

    `fixed` is the design's working matrix. Each of `groups` has the rows' codes, with -1 for a
    level that the fit never saw, and their columns as (columns, rows). `curves` has each gp's x.
    """

    fixed: Array
    offset: Array
    groups: Sequence[tuple[Indices, Array]] = ()
    curves: Sequence[Array] = ()

    def take(self, rows: slice | Indices | Mask) -> "Inputs":
        """Some of the rows."""
        groups = [(codes[rows], columns[:, rows]) for codes, columns in self.groups]
        return Inputs(self.fixed[rows], self.offset[rows], groups, [x[rows] for x in self.curves])

    @classmethod
    def joined(cls, parts: Sequence["Inputs"]) -> "Inputs":
        """The rows of all."""
        groups = [
            (np.concatenate([codes for codes, _ in own]), np.hstack([values for _, values in own]))
            for own in zip(*(part.groups for part in parts), strict=True)
        ]
        curves = [np.concatenate(own) for own in zip(*(p.curves for p in parts), strict=True)]
        fixed, offset = np.vstack([p.fixed for p in parts]), np.hstack([p.offset for p in parts])
        return cls(fixed, offset, groups, curves)


@dataclass(frozen=True)
class GroupDraws:
    """`effects` is (draws, columns, levels), and `roots` has a square root of their covariance."""

    effects: NDArray[np.float32]
    roots: Array

    @cached_property
    def unseen(self) -> Array:
        """The effects of one new level, (draws, columns). The noise has its exact two moments."""
        noise = np.random.default_rng(0).standard_normal(self.roots.shape[:2])
        noise = (noise - noise.mean(axis=0)) / noise.std(axis=0)
        return floats(self.roots @ noise[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class Sample:
    """Each array has a row for each draw. `coefficients` are of the columns `fixed - centre`."""

    family: type[Family]
    coefficients: Array
    centre: Array
    further: Array
    groups: Sequence[GroupDraws] = ()
    curves: Sequence[tuple[Spectrum, Array]] = ()

    def __len__(self) -> int:
        return len(self.coefficients)

    @property
    def parameters(self) -> list[Array]:
        """The family's further parameters, shaped as its methods take them beside `eta`."""
        return list(self.further.T[:, :, None])

    @property
    def middle(self) -> "Sample":
        """One draw in the middle of all. It is for a model without groups."""
        curves = [(spectrum, weights.mean(axis=0)[None]) for spectrum, weights in self.curves]
        coefficients, further = self.coefficients.mean(axis=0), np.median(self.further, axis=0)
        return Sample(self.family, coefficients[None], self.centre, further[None], (), curves)

    def thinned(self, most: int) -> "Sample":
        """At most so many draws, evenly spaced."""
        if len(self) <= most:
            return self
        kept = np.linspace(0, len(self) - 1, most).round().astype(np.intp)
        return replace(
            self,
            coefficients=self.coefficients[kept],
            further=self.further[kept],
            groups=[GroupDraws(group.effects[kept], group.roots[kept]) for group in self.groups],
            curves=[(spectrum, weights[kept]) for spectrum, weights in self.curves],
        )

    def eta(self, inputs: Inputs) -> Array:
        """The linear predictor, (draws, rows). All unseen levels count as one new one."""
        eta = self.coefficients @ (inputs.fixed - self.centre).T + inputs.offset
        for group, (codes, columns) in zip(self.groups, inputs.groups, strict=True):
            for place, column in enumerate(columns):
                known = group.effects[:, place][:, codes]
                eta += np.where(codes < 0, group.unseen[:, place, None], known) * column
        for (spectrum, weights), x in zip(self.curves, inputs.curves, strict=True):
            eta += weights @ spectrum.waves(x)
        return eta

    def pieces(self, inputs: Inputs) -> Iterator[tuple[slice, Array]]:
        """`eta` for a few rows at a time, with their places."""
        step = max(1, _CELLS // len(self))
        for start in range(0, len(inputs.offset), step):
            rows = slice(start, start + step)
            yield rows, self.eta(inputs.take(rows))
