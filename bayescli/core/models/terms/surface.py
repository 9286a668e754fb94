"""`gp(x,y)`: a Gaussian process in two variables, with a length for each.

Its basis is the Hilbert-space one of Solin and Särkkä (2020): products of sines on a box around the
data, up to an ellipse of frequencies.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.models.precision import Precision
from bayescli.core.models.terms.axis import Span
from bayescli.core.models.terms.base import Covariates, Declaration, FormulaTerm, TermBasis
from bayescli.core.models.terms.curve import (
    LEAST_LOG_VARIANCE,
    length_parameter,
    require_longer,
    weights_prior,
)
from bayescli.core.numerics.logs import LOG_2PI
from bayescli.errors import InputError

_REACH = 0.1  # how far outside the data it predicts, as a share of their range
_CUT_OFF = 3.5  # the highest frequency, in sds of the shortest length's spectral density
_MARGIN, _LEAST_MARGIN, _MOST_MARGIN = 1.6, 0.25, 2.5  # the first is in lengths, the rest in ranges
_FIRST_RESOLUTION, _FINEST_RESOLUTION, _MOST_WAVES = 6.0, 40.0, 700
_MOST_LEVELS = 10


@dataclass(frozen=True)
class Sines(TermBasis):
    """For each variable: the fields of its `Span`, the box's width in ranges, and a resolution."""

    axes: Sequence[Any]
    widths: Sequence[float]
    resolutions: Sequence[float]

    def __post_init__(self) -> None:
        sound = all(1 < width <= 1 + 2 * _MOST_MARGIN for width in self.widths)
        sound &= all(0.5 <= each <= _FINEST_RESOLUTION for each in self.resolutions)
        if not (sound and len(self.scales) == len(self.widths) == len(self.resolutions) == 2):
            raise ValueError

    @cached_property
    def scales(self) -> list[Span]:
        """The axes themselves."""
        return [Span(*fields) for fields in self.axes]

    @cached_property
    def frequencies(self) -> Array:
        """Of each wave along each axis, in radians for one range: (2, waves)."""
        highest = _CUT_OFF * floats(self.resolutions)
        steps = np.pi / floats(self.widths)
        lines = (np.arange(step, top, step) for step, top in zip(steps, highest, strict=True))
        grid = floats(np.meshgrid(*lines)).reshape(2, -1)
        return grid[:, ((grid / highest[:, None]) ** 2).sum(axis=0) <= 1]

    def log_variances(self, sd: Array, lengths: Array) -> Array:
        """Of the waves' weights, for an sd (chains, 1) and lengths (chains, 2)."""
        shares = lengths / [axis.range for axis in self.scales]
        logs = np.log(2 * shares / self.widths).sum(axis=1, keepdims=True) + LOG_2PI
        logs = logs - shares**2 @ self.frequencies**2 / 2
        return floats(np.maximum(logs, LEAST_LOG_VARIANCE) + 2 * np.log(sd))

    def _positions(self, covariates: Covariates) -> Array:
        pairs = zip(self.scales, covariates.columns, strict=True)
        return floats([axis.position(x) for axis, x in pairs])

    def expanded(self, covariates: Covariates) -> Covariates:
        positions = self._positions(covariates) + floats(self.widths)[:, None] / 2
        first, second = np.sin(self.frequencies[:, :, None] * positions[:, None])
        return Covariates(covariates.codes, first * second)

    def outside(self, covariates: Covariates) -> Mask:
        return np.asarray((abs(self._positions(covariates)) > 0.5 + _REACH).any(axis=0))

    @property
    def ranges(self) -> Sequence[tuple[float, float]]:
        return [(axis.low, axis.high) for axis in self.scales]


@dataclass(frozen=True, eq=False, kw_only=True)
class Surface(FormulaTerm):
    """The box and the waves follow the lengths that the data make plausible."""

    forms = ("gp(x,y)",)
    basis_type = Sines

    basis: Sines
    read: Covariates

    @classmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        name, [columns] = declared.prefix + declared.name, declared.columns
        if declared.levels > _MOST_LEVELS or columns[0] == columns[1]:
            raise InputError(
                f"{name} needs two different columns, and at most {_MOST_LEVELS} levels after by=."
            )
        axes, extents = zip(*(Span.of(name, x) for x in read.columns), strict=True)
        lengths = map(length_parameter, (f"length({c}|{name})" for c in columns), extents)
        basis = Sines(list(map(astuple, axes)), [2.2, 2.2], [_FIRST_RESOLUTION] * 2)
        return cls(
            declared=declared,
            basis=basis,
            read=read,
            columns=basis.expanded(read).columns,
            blocks=(Block((Parameter.sd(f"sd({name})", scale), *lengths)),),
            codes=read.codes if declared.levels > 1 else None,
            levels=declared.levels,
        )

    def take(self, rows: Indices) -> Self:
        return replace(super().take(rows), read=self.read.take(rows))

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        values, log_prior = self.blocks[0].evaluate(theta)
        log_variances = self.basis.log_variances(values[:, :1], values[:, 1:])
        precision, at_zero = weights_prior(log_variances, self.levels)
        return precision, log_prior + at_zero

    @property
    def _ranges(self) -> Array:
        return floats([axis.range for axis in self.basis.scales])

    def _suiting(self, lengths: Array, least: Array) -> Self:
        """With a box for these `lengths`, from which a search starts, and waves for the `least`."""
        margins = np.clip(_MARGIN * lengths / self._ranges, _LEAST_MARGIN, _MOST_MARGIN)
        resolutions = np.clip(self._ranges / least, 2, _FINEST_RESOLUTION)
        basis = Sines(self.basis.axes, (1 + 2 * margins).tolist(), resolutions.tolist())
        excess = max(basis.frequencies.shape[1] / _MOST_WAVES, 1) ** 0.5
        basis = replace(basis, resolutions=(resolutions / excess).tolist())
        sd, *old = self.blocks[0].parameters
        started = (
            replace(p, start=length) if p.lower < length < p.upper else p
            for p, length in zip(old, lengths, strict=True)
        )
        columns = basis.expanded(self.read).columns
        return replace(self, basis=basis, columns=columns, blocks=(Block((sd, *started)),))

    def rivals(self, scores: Array, weights: Array) -> Iterator[Self]:
        """Bumps too narrow to see leave like residuals in the cells of a fine grid."""
        side = int(np.clip(np.sqrt(len(scores) / 4), 4, 40))
        pairs = zip(self.basis.scales, self.read.columns, strict=True)
        first, second = (((axis.position(x) + 0.5) * side).round() for axis, x in pairs)
        cells = (self.row_levels * (side + 1) + first) * (side + 1) + second
        bins = np.unique(cells, return_inverse=True)[1]
        crossed = np.bincount(bins, scores) ** 2 - np.bincount(bins, scores**2)
        products = floats(crossed) / np.bincount(bins, weights)
        if products.sum() > 3 * np.sqrt(products @ products):
            yield self._suiting(self._ranges / 14, self._ranges / 18)

    def refined(self, mode: Array, least: Array) -> Self | None:
        shortest = self._ranges / self.basis.resolutions
        better = self._suiting(mode[1:], np.maximum(0.9 * least[1:], shortest / 2))
        finer = floats(better.basis.resolutions) > 1.25 * floats(self.basis.resolutions)
        wider = floats(better.basis.widths) > 1.25 * floats(self.basis.widths)
        return better if finer.any() or wider.any() else None

    def require_resolved(self, draws: Mapping[str, Array]) -> None:
        shortest = self._ranges / self.basis.resolutions / 2
        for name, limit in zip(self.blocks[0].names[1:], shortest, strict=True):
            require_longer(name, draws[name], limit)

    def explanation(self, target: str) -> str:
        return (
            f"Curve: {self.name} adds to {target} a smooth surface. Its values have the sd "
            f"sd({self.name}), and the correlation exp(-d^2 / 2), where the distance d counts each "
            "column in units of its own length."
        )

    def summary(self, medians: Mapping[str, str], target: str) -> str:
        sd, *lengths = (medians[name] for name in self.blocks[0].names)
        along = map(" in ".join, zip(lengths, self.declared.columns[0], strict=True))
        return (
            f"{self.name} moves the {target} with an sd of {sd}, over stretches of about "
            f"{' and '.join(along)}"
        )
