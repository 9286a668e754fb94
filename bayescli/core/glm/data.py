"""The rows of a generalised linear model, held once, in blocks that fit the processor's cache."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.glm.families import FAMILIES
from bayescli.core.models.families.base import Family, Outcomes
from bayescli.errors import InputError

_BLOCK_CELLS = 2**15
_LEAST_ROWS = 2048


class Block(NamedTuple):
    """Some rows: `z` is columns x rows, in working units."""

    z: Array
    outcomes: Outcomes


def _checked(family: str, x: Array, y: Array, size: Array | None) -> Outcomes:
    if family not in FAMILIES:
        raise InputError(f"family must be one of {', '.join(FAMILIES)}, but is {family}.")
    outcomes = Outcomes(FAMILIES[family], y, size)
    if x.ndim != 2 or y.shape != x.shape[:1] or outcomes.sizes.shape != y.shape:
        raise InputError("x must be rows x columns, with one y and one size for each row.")
    most = outcomes.sizes if outcomes.family.takes == "trials" else np.finfo(float).max
    if not np.all((y >= 0) & (y <= most) & (y == np.floor(y)) & (outcomes.sizes > 0)):
        raise InputError("y must be whole counts, at most the trials, and sizes must be above 0.")
    return outcomes


@dataclass(frozen=True)
class GlmData:
    """Predictors and outcomes. Build it with `of` or `of_batches`.

    Fits run in working units, (x - centres) / scales, where the arithmetic is safe. With
    `intercept`, column 0 is all ones. `basis`, if any, maps the coefficients of x to those to
    report, for when x holds powers taken about a centre in place of the raw ones.
    """

    blocks: Sequence[Block]
    names: Sequence[str]
    intercept: bool
    centres: Array
    scales: Array
    basis: Array | None = None

    @classmethod
    def of(
        cls,
        family: str,
        x: ArrayLike,
        y: ArrayLike,
        size: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
    ) -> "GlmData":
        """From `x`, rows x columns, whose first column is the intercept if it is all ones.

        `size` holds each row's trials, or for "poisson" its exposure.
        """
        x = floats(x)
        batch = x, floats(y), None if size is None else floats(size)
        names = names or [f"x{column}" for column in range(x.shape[-1])]
        return cls.of_batches(family, [batch], names, intercept=bool(np.all(x[..., :1] == 1)))

    @classmethod
    def of_batches(
        cls,
        family: str,
        batches: Iterable[tuple[Array, Array, Array | None]],
        names: Sequence[str],
        *,
        intercept: bool,
        basis: Array | None = None,
    ) -> "GlmData":
        """From batches of (x, y, size), each of which is copied and can then be dropped."""
        step = max(_LEAST_ROWS, _BLOCK_CELLS // max(1, len(names)))
        blocks = []
        for x, y, size in batches:
            outcomes = _checked(family, x, y.copy(), size)
            cells = np.empty(x.size)  # one large array gets huge pages, and so far fewer faults
            for start in range(0, len(y), step):
                rows = slice(start, start + step)
                z = cells.reshape(x.shape)[rows].reshape(x.shape[1], -1)
                z[:] = x[rows].T
                blocks.append(Block(z, outcomes.take(rows)))
        if not blocks or not names:
            raise InputError("A model needs at least one row and one column.")
        return cls(blocks, names, intercept, *_standardise(blocks, names, intercept), basis)

    @cached_property
    def n(self) -> int:
        """The number of rows."""
        return sum(len(block.outcomes.y) for block in self.blocks)

    @property
    def family(self) -> Family:
        """The kind of outcome."""
        return self.blocks[0].outcomes.family

    @cached_property
    def outcomes(self) -> Outcomes:
        """The outcomes of all the rows."""
        return _joined([block.outcomes for block in self.blocks])

    @cached_property
    def to_raw(self) -> Array:
        """The matrix that turns working coefficients into those in the data's own units."""
        matrix = np.diag(1 / self.scales)
        matrix[0] -= self.centres / self.scales
        return matrix if self.basis is None else self.basis @ matrix

    def predictors(self, working: Array) -> Iterator[tuple[Block, Array]]:
        """Each block, with its linear predictor for one vector of coefficients or a stack."""
        return ((block, working @ block.z) for block in self.blocks)

    def loglik(self, working: Array) -> Array:
        """The log-likelihood of one vector of working coefficients, or of each in a stack."""
        return floats(sum(b.outcomes.log(eta).sum(axis=-1) for b, eta in self.predictors(working)))

    def subset(self, columns: Sequence[int]) -> "GlmData":
        """The model with only these columns, in ascending order. Keep the intercept, if any."""
        kept = list(columns)
        if self.intercept and kept[:1] != [0]:
            raise InputError("A subset must keep column 0, the intercept.")
        return GlmData(
            [Block(block.z[kept], block.outcomes) for block in self.blocks],
            [self.names[column] for column in kept],
            self.intercept,
            self.centres[kept],
            self.scales[kept],
            None if self.basis is None else self.basis[np.ix_(kept, kept)],
        )

    def take(self, rows: Indices) -> "GlmData":
        """These rows, in ascending order, as one block in the same working units."""
        starts = np.cumsum([0, *(len(block.outcomes.y) for block in self.blocks)])
        cuts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        picks = [(b, cut - start) for b, cut, start in zip(self.blocks, cuts, starts, strict=False)]
        z = np.hstack([block.z[:, own] for block, own in picks])
        outcomes = _joined([block.outcomes.take(own) for block, own in picks])
        return replace(self, blocks=[Block(z, outcomes)])


def _joined(parts: Sequence[Outcomes]) -> Outcomes:
    size = None if parts[0].size is None else np.concatenate([part.sizes for part in parts])
    return Outcomes(parts[0].family, np.concatenate([part.y for part in parts]), size)


@np.errstate(all="ignore")
def _standardise(blocks: list[Block], names: Sequence[str], intercept: bool) -> tuple[Array, Array]:
    """Centre and scale in place, with a row counted once for each trial. Returns both."""
    n = sum(block.outcomes.repeats.sum() for block in blocks)
    # Sums about the first row leave a constant column at exactly zero.
    first, reach = blocks[0].z[:, :1].copy(), np.abs(blocks[0].z).max(axis=1)
    unit = np.where(reach > 0, reach, 1)  # keeps squares of 1e-200 or 1e200 in range
    sums, squares = np.zeros((2, len(names)))
    for block in blocks:
        distances = block.z - first
        distances *= 1 / unit[:, None]
        counted = distances if block.outcomes.size is None else distances * block.outcomes.repeats
        sums += counted.sum(axis=1)
        squares += np.vecdot(counted, distances)
    centres = (first[:, 0] + unit * sums / n) * intercept
    centres[0] = 0
    sds = unit * np.sqrt(np.maximum(squares - sums**2 / n, 0) / max(1, n - 1))
    if not np.isfinite(sds).all():
        name = names[int(np.argmin(np.isfinite(sds)))]
        raise InputError(f"{name} has values that are not finite, or too large. Rescale it.")
    scales = np.where(sds > 1e-12 * unit, sds, unit)  # less is the rounding of a constant
    for z, _ in blocks:
        z -= centres[:, None]
        z *= 1 / scales[:, None]
    return centres, scales
