"""Priors on tau, each with a scale s on which the posterior is smooth and has no edges."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Mixture
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError

_PROPER_STEP = 0.18  # a light tail falls off steeply in s
_FAR = 1.5 ** np.arange(1, 11)


def _scan(low: float, high: float) -> Array:
    return np.concatenate([low - _FAR[::-1], np.arange(low, high, 0.5), high + _FAR])


@dataclass(frozen=True)
class PowerPrior:
    """tau^power, over s = log tau. Here and below, tau is counted in the groups' own unit."""

    power: float
    widest_step = 0.25

    def tau(self, s: Array) -> Array:
        return floats(np.exp(s))

    def log_density(self, s: Array) -> Array:
        """Of log tau."""
        return (1 + self.power) * s

    def log_slope(self, s: Array) -> Array:
        """Of log tau against s."""
        return np.zeros_like(s)

    def scan(self, top: float) -> Array:
        """Points that reach past the mass, if the data allow no log tau above `top`."""
        return _scan(-8, top)


class ProperPrior:
    """The positive part of a distribution. tau = least + 1 / (exp(-s) + 1 / width)."""

    def __init__(self, prior: Distribution, unit: float) -> None:
        least, most = max(prior.support[0], 0.0), prior.support[1]
        if not (most > 0 and prior.sf(0.0) > 1e-12):
            raise InputError(f"tau is never negative, but {prior} is. Try halfnormal(SD).")
        self._prior, self._unit, self._least = prior, unit, least / unit
        self._inside = np.nextafter(least, most), np.nextafter(most, least)
        self._log_width = float(np.log(most - least) - np.log(unit))
        parts = prior.components if isinstance(prior, Mixture) else [prior]
        quartiles = floats([p.tail_point(p.sf(0.0) * floats([0.75, 0.25]), True) for p in parts])
        excess = log(np.maximum(quartiles - least, 0) / unit)
        self._marks = marks = excess[np.isfinite(excess).all(axis=1)]
        self.widest_step = float(np.diff(marks).min(initial=2 * _PROPER_STEP) / 2) or 1e-16

    def _log_excess(self, s: Array) -> Array:
        return floats(-np.logaddexp(-s, -self._log_width))

    def tau(self, s: Array) -> Array:
        return floats(self._least + np.exp(self._log_excess(s)))

    def log_density(self, s: Array) -> Array:
        tau = self.tau(s)
        return self._prior.logpdf(np.clip(self._unit * tau, *self._inside)) + log(tau)

    def log_slope(self, s: Array) -> Array:
        slope = self._log_excess(s) + special.log_expit(self._log_width - s)
        return floats(slope - log(self.tau(s)))

    def scan(self, top: float) -> Array:
        ends = np.clip(np.append(self._marks, [-8, top]), -250, 250)
        marks = np.clip(self._marks, -250, 250)
        return np.union1d(_scan(ends.min(), ends.max()), marks)
