"""`ar(p|g)`: a stationary autoregression in time, within each group.

Under normal noise of unknown sd it is the noise itself, and otherwise a latent series. Its
coordinates are the partial autocorrelations, each uniform (Barndorff-Nielsen and Schou, 1973).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Uniform
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.models.precision import Banded, BlockDiagonal, Precision
from bayescli.core.models.terms.base import (
    Covariates,
    Declaration,
    ErrorCorrelation,
    FormulaTerm,
    TermBasis,
)
from bayescli.errors import InputError

Points: TypeAlias = NDArray[np.complex128]  # a group plus i times a time, which sort as they should

_LONGEST_GAP = 2**20  # in steps


def _durbin_levinson(partials: Array) -> tuple[Array, Array]:
    """The coefficients, and the autocorrelations at the lags from 0 to the order less one."""
    coefficients, correlations = partials[:, :0], np.ones_like(partials)
    variance = np.ones(len(partials))
    for lag, partial in enumerate(partials.T, 1):
        if lag < partials.shape[1]:
            known = np.vecdot(coefficients, correlations[:, lag - 1 : 0 : -1])
            correlations[:, lag] = known + partial * variance
        shorter = coefficients - partial[:, None] * coefficients[:, ::-1]
        coefficients, variance = np.column_stack([shorter, partial]), variance * (1 - partial**2)
    return coefficients, correlations


def autocorrelations(partials: Array, lags: Indices) -> Array:
    """Shaped (chains, lags), by repeated squaring of the companion matrix."""
    coefficients, first = _durbin_levinson(partials)
    if partials.shape[1] == 1:
        return floats(partials**lags)
    power = np.tile(np.eye(partials.shape[1], k=-1), (len(partials), 1, 1))
    power[:, 0] = coefficients
    states = first[:, :, None].repeat(len(lags), axis=2)
    for bit in range(int(lags.max()).bit_length()):
        states = np.where(lags >> bit & 1, power @ states, states)
        power = power @ power
    return states[:, 0]


@dataclass(frozen=True)
class ArCoefficients(Block):
    """Reports the coefficients, while the prior is on the partial autocorrelations."""

    def partials(self, theta: Array) -> tuple[Array, Array]:
        """With their log prior."""
        return super().evaluate(theta)

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        partials, log_prior = self.partials(theta)
        return _durbin_levinson(partials)[0], log_prior

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        if named := [name for name in self.names[:-1] if name in priors]:
            raise InputError(
                f"{named[0]} takes no prior of its own, since the series must stay stationary. "
                f"Only {self.names[-1]} does."
            )
        return super().under(priors)

    @property
    def described(self) -> list[str]:
        earlier = [f"the partial autocorrelation of {name} is uniform" for name in self.names[:-1]]
        return earlier + super().described[-1:]


@dataclass(frozen=True)
class TimePoints(TermBasis):
    """The fitted `points`, in order. A new row has no time, and gets the long-run distribution."""

    points: Points | Sequence[complex] = ()
    latent: bool = True

    def expanded(self, covariates: Covariates) -> Covariates:
        points, keys = np.asarray(self.points), covariates.codes + 1j * covariates.columns[-1]
        codes = np.full(len(keys), -1)
        if len(points):
            places = np.minimum(np.searchsorted(points, keys), len(points) - 1)
            codes = np.where(points[places] == keys, places, -1)
        return Covariates(codes, np.ones((int(self.latent), len(keys))))

    def for_new_rows(self) -> TermBasis:
        return TimePoints((), self.latent)


@dataclass(frozen=True)
class _Lags:
    """For points in order: how far back each of the previous ones lies, in a few patterns.

    Each point depends on as many earlier ones as the order. That is the process itself, except
    just after a gap under an order above 1, where it is Vecchia's (1988) approximation.
    """

    patterns: Indices
    distances: Indices  # (patterns, 1 + order), with -1 before the start of a series

    @classmethod
    def of(cls, points: Points, order: int) -> "_Lags":
        """The step is the usual gap between times, and each gap is rounded to whole steps."""
        gaps, continues = np.diff(points.imag), np.diff(points.real) == 0
        steps = np.clip(
            np.round(gaps / np.quantile(gaps[continues], 0.5, method="lower")), 1, _LONGEST_GAP
        )
        clock, at = np.cumulative_sum(steps, include_initial=True), np.arange(len(points))
        earlier = at[:, None] - np.arange(order + 1)
        known = (earlier >= 0) & (points.real[earlier.clip(0)] == points.real[:, None])
        back = np.where(known, clock[:, None] - clock[earlier.clip(0)], -1).astype(np.intp)
        patterns = np.zeros(len(points), np.intp)
        for line in back.T[1:]:
            keys = patterns * (line.max() + 2) + line + 1
            _, first, patterns = np.unique(keys, return_index=True, return_inverse=True)
        return cls(patterns, back[first])

    @cached_property
    def _apart(self) -> tuple[Indices, Indices, Array]:
        """The distinct lags, each pair's place among them, and 1 for the pairs that both exist."""
        back = self.distances[:, ::-1]
        lags, places = np.unique(abs(back[:, :, None] - back[:, None]), return_inverse=True)
        exist = (back[:, :, None] >= 0) & (back[:, None] >= 0) | np.eye(back.shape[1], dtype=bool)
        return lags, places.reshape(exist.shape), floats(exist)

    def weights(self, partials: Array) -> Array:
        """Take a point and those before it to its innovation: (chains, patterns, 1 + order)."""
        lags, places, exist = self._apart
        lower = np.linalg.cholesky(autocorrelations(partials, lags)[:, places] * exist)
        return floats(np.linalg.inv(lower))[:, :, -1, ::-1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Autoregression(FormulaTerm):
    """`points` has each row's. A latent series has a level for each distinct one, and an sd."""

    forms = "ar()", "ar(2)", "ar(1|g)"
    most_order, reads_time, basis_type = 12, True, TimePoints

    basis: TimePoints
    points: Points

    @classmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        points, prefix, order = read.codes + 1j * read.columns[-1], declared.prefix, declared.order
        distinct, codes = np.unique(points, return_inverse=True)
        latent = type(rows.family) is not Gaussian or declared.distributional
        if not latent and (rows.counts != 1).any():
            raise InputError(f"{declared.name} needs one row for each time. Leave out --weight.")
        if not latent and len(distinct) < len(points):
            raise InputError(
                f"{declared.name} needs one row for each time in a series, but some rows share "
                f"theirs. Name what tells the series apart, as in ar({order}|g), or average them."
            )
        if np.bincount(distinct.real.astype(np.intp)).max() <= order:
            raise InputError(
                f"{declared.name} needs a series of more than {order} times, and none is so long. "
                "Lower the order, or check the columns of time and groups."
            )
        names = (f"{prefix}ar[{lag}]" for lag in range(1, order + 1))
        partials = ArCoefficients(
            tuple(Parameter(n, Uniform(-1, 1), 0.2, -1.0, 1.0) for n in names)
        )
        sd = Block((Parameter.sd(f"sd({prefix}{declared.name})", scale),))
        return cls(
            declared=declared,
            basis=TimePoints(distinct, latent),
            points=points,
            columns=np.ones((int(latent), len(points))),
            blocks=(partials, sd) if latent else (partials,),
            codes=codes if latent else None,
            levels=len(distinct) if latent else 1,
        )

    @property
    def _coefficients(self) -> ArCoefficients:
        assert isinstance(self.blocks[0], ArCoefficients)
        return self.blocks[0]

    @cached_property
    def errors(self) -> ErrorCorrelation | None:
        if self.basis.latent:
            return None
        order, lags, partials = np.argsort(self.points), self._lags, self._coefficients.partials
        ranks = np.argsort(order)
        exist = lags.distances[patterns := lags.patterns[ranks]].T >= 0
        neighbours = order.take(ranks - np.arange(len(exist))[:, None] * exist)
        return ErrorCorrelation(
            neighbours, patterns, lambda theta: lags.weights(partials(theta)[0])
        )

    @cached_property
    def _lags(self) -> _Lags:
        points = np.asarray(self.basis.points) if self.basis.latent else np.sort(self.points)
        return _Lags.of(points, self.declared.order)

    def take(self, rows: Indices) -> Self:
        return replace(super().take(rows), points=self.points[rows])

    def population(self, theta: Array) -> Array | None:
        return self.blocks[1].evaluate(theta[:, -1:])[0][:, :, None] if self.basis.latent else None

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        order = self.declared.order
        partials, log_prior = self._coefficients.partials(theta[:, :order])
        if not self.basis.latent:
            return BlockDiagonal(np.zeros((len(theta), 0, 0))), log_prior
        sd, of_sd = self.blocks[1].evaluate(theta[:, order:])
        weights, patterns = self._lags.weights(partials) / sd[:, :, None], self._lags.patterns
        each, bands = weights[:, patterns], np.zeros((len(theta), self.levels, order + 1))
        for back in range(order + 1):  # an innovation joins all the points that it is made of
            bands[:, : self.levels - back, : back + 1] += (
                each[:, back:, back, None] * each[:, back:, back::-1]
            )
        return Banded(bands), log_prior + of_sd + np.log(weights[..., 0]) @ np.bincount(patterns)

    def remedy(self, rows: Outcomes) -> str:
        way = "Beside it, use --family gaussian, lognormal, poisson or logistic."
        if self.declared.distributional:
            way = "Drop either it or the formula after the ';'."
        confounded = bool(self.basis.latent and rows.family.auxiliaries)
        return f"The family's own noise can hardly be told from {self.name}. {way}" * confounded

    def explanation(self, target: str) -> str:
        order = self.declared.order
        what = f"adds to {target} a series that is" if self.basis.latent else "makes the errors"
        sd = f"sd({self.name})" if self.basis.latent else "sigma"
        before = "ar[1] times the one"
        if order > 1:
            before = f"the sum, for k from 1 to {order}, of ar[k] times the one k steps"
        return (
            f"Model: {self.name} {what} autoregressive. Each value is {before} before it, plus "
            f"new normal noise, and {sd} is their sd in the long run. A gap in time counts as "
            "missing steps."
        )

    def summary(self, medians: Mapping[str, str], target: str) -> str:
        names = self._coefficients.names
        what = (
            f"{self.name}, with an sd of {medians[f'sd({self.name})']}, follows itself"
            if self.basis.latent
            else "the errors follow each other"
        )
        return f"{what} with {', '.join(f'{name} = {medians[name]}' for name in names)}"
