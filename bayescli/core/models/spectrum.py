"""A Gaussian process in one variable, as a sum of waves with independent normal weights.

The covariance a² exp(-d² / 2ℓ²) is the integral of its spectral density times cos(ωd), and the
waves are the nodes of a trapezoid rule for it. This is the Hilbert-space basis (Riutort-Mayol and
others, 2023) with frequencies that crowd towards zero, so that one basis serves every long ℓ.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import LOG_2PI
from bayescli.core.numerics.roots import solve

REACH = 0.5  # how far outside the data the covariance holds, as a share of their range
FIRST_RESOLUTION, FINEST_RESOLUTION = 25.0, 200.0
_CUT_OFF = 5.0  # the highest frequency, in sds of the shortest length's spectral density
_CROWDING, _LOWEST = 14.0, 0.4
_LEAST_LOG_VARIANCE = -40.0  # against a², below which a wave is as good as absent


@dataclass(frozen=True)
class Spectrum:
    """For data from `low` to `high`, and lengths down to their range over `resolution`."""

    low: float
    high: float
    resolution: float = FIRST_RESOLUTION

    @property
    def range(self) -> float:
        """The unit of the frequencies."""
        return self.high - self.low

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

    @property
    def size(self) -> int:
        """The number of waves."""
        return 2 * len(self._nodes[0])

    def waves(self, x: Array) -> Array:
        """The cosines and then the sines, (waves, rows)."""
        phases = self._nodes[0][:, None] * ((x - self.low) / self.range - 0.5)
        return np.vstack([np.cos(phases), np.sin(phases)])

    def log_variances(self, sd: Array, length: Array) -> Array:
        """Of the waves' weights, for parameters shaped (chains, 1)."""
        (frequencies, weights), share = self._nodes, length / self.range
        logs = np.log(share * weights) - ((share * frequencies) ** 2 + LOG_2PI) / 2
        return floats(np.tile(np.maximum(logs, _LEAST_LOG_VARIANCE), 2) + 2 * np.log(sd))
