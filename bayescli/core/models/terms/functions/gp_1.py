"""`gp(x)`: a Gaussian process in one variable, as a sum of waves with independent normal weights.

The covariance a² exp(-d² / 2ℓ²) is the integral of its spectral density times cos(ωd), and the
waves are the nodes of a trapezoid rule for it. This is the Hilbert-space basis (Riutort-Mayol and
others, 2023) with frequencies that crowd towards zero, so that one basis serves every long ℓ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.precision import Diagonal, Precision
from bayescli.core.models.terms.base import Covariates, Declaration, TermBasis
from bayescli.core.models.terms.gaussian_process import GaussianProcess, Span
from bayescli.core.numerics.logs import LOG_2PI
from bayescli.core.numerics.roots import solve
from bayescli.errors import InputError

REACH = 0.5  # how far outside the data the covariance holds, as a share of their range
FIRST_RESOLUTION, FINEST_RESOLUTION = 25.0, 200.0
_LEAST_LOG_VARIANCE = -40.0  # against a², below which a wave is as good as absent
_COARSEST_RESOLUTION = 10.0  # at which the default prior seldom goes below half the shortest
_CUT_OFF = 5.0  # the highest frequency, in sds of the shortest length's spectral density
_CROWDING, _LOWEST = 14.0, 0.4
_SURE_CORRELATION = 4.0  # in standard errors
_MOST_LEVELS = 50


@dataclass(frozen=True)
class Spectrum(Span, TermBasis):
    """Waves for lengths down to the range over `resolution`."""

    resolution: float = FIRST_RESOLUTION

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.resolution <= FINEST_RESOLUTION:
            raise ValueError

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        """Frequencies and their weights. The rule's period at ω is the reach and a few lengths."""

        def steps(frequency: Array) -> Array:
            phase = (1 + REACH) * frequency + _CROWDING * np.arcsinh(frequency / _LOWEST)
            return phase / (2 * np.pi)

        highest = np.array(_CUT_OFF * self.resolution)
        middles = np.arange(0.5, float(steps(highest)))
        frequencies = solve(lambda frequency: steps(frequency) - middles, 0.0, highest)
        return frequencies, 4 * np.pi / (1 + REACH + _CROWDING / np.hypot(frequencies, _LOWEST))

    def waves(self, x: Array) -> Array:
        """The cosines and then the sines, (waves, rows)."""
        phases = self._nodes[0][:, None] * self.position(x)
        return np.vstack([np.cos(phases), np.sin(phases)])

    def log_variances(self, sd: Array, length: Array) -> Array:
        """Of the waves' weights, for parameters shaped (chains, 1)."""
        (frequencies, weights), share = self._nodes, length / self.range
        logs = np.log(share * weights) - ((share * frequencies) ** 2 + LOG_2PI) / 2
        return floats(np.tile(np.maximum(logs, _LEAST_LOG_VARIANCE), 2) + 2 * np.log(sd))

    def expanded(self, covariates: Covariates) -> Covariates:
        return Covariates(covariates.codes, self.waves(covariates.columns[0]))

    def outside(self, covariates: Covariates) -> Mask:
        return abs(self.position(covariates.columns[0])) > 0.5 + REACH

    @property
    def ranges(self) -> Sequence[tuple[float, float]]:
        return [(self.low, self.high)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve(GaussianProcess):
    """The waves follow the shortest length that the data make plausible."""

    forms = "gp(x)", "gp(x,by=g)"
    basis_type, reach = Spectrum, REACH

    basis: Spectrum

    @classmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        [x], name = read.columns, declared.prefix + declared.name
        if declared.levels > _MOST_LEVELS:
            raise InputError(
                f"{name} would have {declared.levels:,} curves, past the limit of {_MOST_LEVELS}. "
                "Give all one curve, and the groups their own slopes, as in gp(x) + (x|g)."
            )
        spectrum, extent = Spectrum.of(name, x)
        return cls._on(declared, read, spectrum, scale, {f"length({name})": extent})

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        values, log_prior = self.blocks[0].evaluate(theta)
        log_variances = self.basis.log_variances(values[:, :1], values[:, 1:])
        at_zero = -self.levels * log_variances.sum(axis=1) / 2
        return Diagonal(np.exp(-log_variances)), log_prior + at_zero

    def _resolving(self, resolution: float, length: float) -> Self:
        """With waves for another `resolution`, and a search that starts at this `length`."""
        spectrum = replace(self.basis, resolution=min(resolution, FINEST_RESOLUTION))
        return self._with(spectrum, [length])

    def restarts(self, scores: Array, weights: Array) -> Iterator[Self]:
        """A season too quick to see leaves neighbours in x with like residuals."""
        cells = ((self.basis.position(*self.read.columns) + 0.5) * 4 * FINEST_RESOLUTION).round()
        _, bins = np.unique(cells + 5 * FINEST_RESOLUTION * self.row_levels, return_inverse=True)
        means = np.bincount(bins, scores) / np.sqrt(np.bincount(bins, weights))
        products = means[1:] * means[:-1]
        if products.sum() > _SURE_CORRELATION * np.sqrt(products @ products):
            for resolution in (3 * FIRST_RESOLUTION, FINEST_RESOLUTION):
                if resolution > self.basis.resolution:
                    yield self._resolving(resolution, 1.5 * self.basis.range / resolution)

    def refined(self, mode: Array, least: Array) -> Self | None:
        resolution, needed = self.basis.resolution, self.basis.range / least[1]
        if 1.25 * (enough := max(needed, _COARSEST_RESOLUTION)) < resolution == FIRST_RESOLUTION:
            return self._resolving(enough, mode[1])
        if 0.8 * needed < resolution or resolution >= FINEST_RESOLUTION:
            return None
        return self._resolving(min(1.2 * needed, 2 * resolution), mode[1])

    def _limits(self) -> tuple[Array, float]:
        return floats([self.basis.range / self.basis.resolution / 2]), 0.05

    def explanation(self, target: str) -> str:
        name, each = self.name, f" for each of its {self.levels} levels" * (self.levels > 1)
        return (
            f"Curve: {name} adds to {target} a smooth function{each}. Its values have the sd "
            f"sd({name}), and at a distance d the correlation exp(-d^2 / (2 length({name})^2))."
            + " A gap in the data longer than all the rest counts as only that long."
            * bool(self.basis.skipped)
        )
