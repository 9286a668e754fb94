"""Posteriors after a change of variable that stretches their range over the whole line.

On such an axis no density is unbounded, and a proportion keeps its digits near 1 as near 0.
`u` is always a position on the axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.distributions import Beta, Distribution, Gamma, Mixture, StudentT
from bayescli.core.numerics.logs import log, log_beta_kernel, log_gamma_kernel, log_sum
from bayescli.core.numerics.quadrature import integrate
from bayescli.core.numerics.tails import log_beta_tail, log_gamma_tail, log_t_tail
from bayescli.errors import InputError, NoAnswerError

_FLOOR = -1000.0  # a smaller logarithm cannot show in any float, so its noise need not be chased
_POWER_LAW = 300.0  # this far out on the axis, a beta or gamma tail is a pure power
_DISTANCES = np.append([0, 2, 5, 12], 40 * 16.0 ** np.arange(17))  # in spreads from the centre


class Axis(ABC):
    """An increasing map from positions to values."""

    unit: float = 1.0

    @abstractmethod
    def log_slope(self, u: Array) -> Array:
        """log d(value)/du, with the value counted in `unit`."""

    @abstractmethod
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        """The position of value · (1 + lift) + offset; infinite if that is out of range."""

    @abstractmethod
    def difference(self, u: float, base: float) -> float:
        """One value minus another."""

    @abstractmethod
    def lift(self, u: float, base: float) -> float:
        """One value divided by another, minus 1."""


class LogOdds(Axis):
    """For proportions."""

    def log_slope(self, u: Array) -> Array:
        return floats(special.log_expit(u) + special.log_expit(-u))

    @np.errstate(all="ignore")
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        slope = 1 + lift
        if not offset:
            log_x = np.minimum(special.log_expit(u) + np.log1p(max(lift, -1)), 0)
            return floats(log_x - np.log(np.abs(np.expm1(log_x)))) if lift else u
        # Both the value and its complement are built from whichever of the two is small.
        small = slope * special.expit(-np.abs(u))
        x = np.where(u > 0, (slope + offset) - small, small + offset)
        rest = np.where(u > 0, small - (lift + offset), (1 - offset) - small)
        return floats(np.log(np.maximum(x, 0)) - np.log(np.maximum(rest, 0)))

    def difference(self, u: float, base: float) -> float:
        side = -1 if u + base > 0 else 1
        return float(side * (special.expit(side * u) - special.expit(side * base)))

    @np.errstate(over="ignore")
    def lift(self, u: float, base: float) -> float:
        return float(np.expm1(special.log_expit(u) - special.log_expit(base)))


@dataclass(frozen=True)
class Logarithmic(Axis):
    """For positive quantities: value = unit · exp(u)."""

    unit: float

    def log_slope(self, u: Array) -> Array:
        return u

    @np.errstate(all="ignore")
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        u = u + np.log1p(max(lift, -1))
        log_offset = np.log(abs(offset)) - np.log(self.unit)
        if offset >= 0:
            return floats(np.logaddexp(u, log_offset))
        return floats(u + np.log1p(-np.minimum(np.exp(log_offset - u), 1)))

    @np.errstate(all="ignore")
    def difference(self, u: float, base: float) -> float:
        gap = -np.expm1(-abs(u - base)) * np.exp(max(u, base))
        return float(np.copysign(self.unit * gap, u - base))

    @np.errstate(over="ignore")
    def lift(self, u: float, base: float) -> float:
        return float(np.expm1(u - base))


@dataclass(frozen=True)
class LinearAxis(Axis):
    """For means: value = origin + unit · u."""

    origin: float
    unit: float

    def log_slope(self, u: Array) -> Array:
        return np.zeros_like(u)

    @np.errstate(over="ignore", invalid="ignore")
    def moved(self, u: Array, lift: float, offset: float) -> Array:
        return u * (1 + lift) + (lift * self.origin + offset) / self.unit

    def difference(self, u: float, base: float) -> float:
        return (u - base) * self.unit

    def lift(self, u: float, base: float) -> float:
        return (u - base) / (base + self.origin / self.unit)


def log_complement(logs: Array) -> Array:
    """log(1 - p) from log p."""
    with np.errstate(divide="ignore"):
        logs = np.minimum(logs, 0)
        return np.where(logs < -1, np.log1p(-np.exp(logs)), np.log(-np.expm1(logs)))


def _either(upper: Mask, log_tail: Callable[..., Array], *arguments: Array) -> Array:
    """A lower or an upper tail for each element, without working out both."""
    logs = np.empty(upper.shape)
    for side, chosen in ((False, ~upper), (True, upper)):
        if chosen.any():
            logs[chosen] = log_tail(*(a[chosen] for a in np.broadcast_arrays(*arguments)), side)
    return logs


class Transformed(ABC):
    """One posterior on an axis. Parameters are columns, with a row for each mixture component."""

    weights: Array
    centres: Array
    spreads: Array

    @abstractmethod
    def _log_densities(self, u: Array) -> Array: ...

    @abstractmethod
    def _outer_tails(self, u: Array) -> tuple[Array, Mask]:
        """The log area beyond u on its far side from the centre, and where that side is above."""

    def _mixed(self, logs: Array) -> Array:
        return logs[0] if len(logs) == 1 else log_sum(logs + log(self.weights), axis=0)

    def log_density(self, u: Array) -> Array:
        """The log density of the position."""
        return self._mixed(self._log_densities(u))

    def log_tails(self, u: Array) -> tuple[Array, Array]:
        """The log areas below and above u. One near 1 keeps the digits of its complement."""
        outer, above = self._outer_tails(u)
        inner = log_complement(outer)
        lower = self._mixed(np.where(above, inner, outer))
        upper = self._mixed(np.where(above, outer, inner))
        large = log_complement(np.minimum(lower, upper))
        return np.where(lower < upper, lower, large), np.where(lower < upper, large, upper)

    @cached_property
    def centre(self) -> float:
        """Roughly the middle of the mass."""
        return float((self.weights * self.centres).sum())

    @cached_property
    def spread(self) -> float:
        """Roughly the standard deviation."""
        distances = np.hypot(self.spreads, self.centres - self.centre)
        return float(np.hypot.reduce(np.sqrt(self.weights) * distances, axis=None))

    @cached_property
    def edges(self) -> Array:
        """Panel edges out to where the density vanishes, rounded so that like arms share them."""
        grain = 2 ** np.floor(np.log2(self.spreads * np.maximum(_DISTANCES, 2) / 2))
        found = []
        for side in (-1, 1):
            u = np.round((self.centres + side * self.spreads * _DISTANCES) / grain) * grain
            alive = self._log_densities(u) > _FLOOR
            found.append(u[np.cumsum(~alive, axis=1) <= 1])
        return np.unique(np.concatenate(found))


class _LogOddsBeta(Transformed):
    def __init__(self, weights: Array, a: Array, b: Array) -> None:
        self.weights, self._a, self._b = weights, a, b
        self.centres = np.log((a + 0.25) / (b + 0.25))
        self.spreads = np.sqrt(1 / (a + 0.25) + 1 / (b + 0.25))

    def _tail_decay(self, u: Array, near: Array) -> Array:
        return np.where(u < 0, self._a, self._b) * np.abs(u - near)

    def _log_densities(self, u: Array) -> Array:
        near = np.clip(u, -_POWER_LAW, _POWER_LAW)
        kernel = log_beta_kernel(self._a, self._b, special.expit(near), special.expit(-near))
        return kernel - self._tail_decay(u, near)

    def _outer_tails(self, u: Array) -> tuple[Array, Mask]:
        near, mirrored = np.clip(u, -_POWER_LAW, _POWER_LAW), u > 0
        above = u > np.log(self._a / self._b)
        a, b = np.where(mirrored, self._b, self._a), np.where(mirrored, self._a, self._b)
        logs = _either(above != mirrored, log_beta_tail, a, b, special.expit(-np.abs(near)))
        return logs - self._tail_decay(u, near), above


class _LogGamma(Transformed):
    def __init__(self, weights: Array, shape: Array, rate: Array) -> None:
        self.weights, self._shape, self._rate = weights, shape, rate
        self.centres, self.spreads = np.log((shape + 0.25) / rate), (shape + 0.25) ** -0.5

    @np.errstate(over="ignore")
    def _scaled(self, u: Array) -> tuple[Array, Array]:
        """The value times the rate, and the fall in the logarithms beyond where that is kept."""
        near = np.clip(u, self.centres - _POWER_LAW, self.centres + _POWER_LAW)
        return np.minimum(self._rate * np.exp(near), 1e300), self._shape * np.abs(u - near)

    def _log_densities(self, u: Array) -> Array:
        x, fall = self._scaled(u)
        return log_gamma_kernel(self._shape, x) - fall

    def _outer_tails(self, u: Array) -> tuple[Array, Mask]:
        x, fall = self._scaled(u)
        above = x > self._shape
        return _either(above, log_gamma_tail, self._shape, x) - fall, above


class _Student(Transformed):
    def __init__(self, weights: Array, df: Array, loc: Array, scale: Array) -> None:
        if np.any(scale > 1e150):
            raise NoAnswerError(
                "One arm's standard error is over 1e150 times another's, which is too far to "
                "integrate. Check the standard deviations."
            )
        if np.any(scale <= 1e-11 * np.abs(loc)):
            raise NoAnswerError(
                "The arms are more than 1e11 standard errors apart, which is too far to "
                "integrate. Check the standard deviations."
            )
        self.weights, self.centres, self.spreads = weights, loc, scale
        self._t = StudentT(df, loc, scale)

    def _log_densities(self, u: Array) -> Array:
        return self._t.logpdf(u)

    @np.errstate(over="ignore")
    def _outer_tails(self, u: Array) -> tuple[Array, Mask]:
        distance = np.abs(u - self.centres) / self.spreads
        return log_t_tail(self._t.df, distance, upper=True), u > self.centres


def _columns(posterior: Distribution, family: type, *names: str) -> list[Array]:
    """The weights and the named parameters of a distribution, or of a mixture's components."""
    mixed = posterior if isinstance(posterior, Mixture) else Mixture([1.0], [posterior])
    if not all(isinstance(part, family) for part in mixed.components):
        raise InputError("Arms must be all beta, all gamma or all Student t, or mixtures of those.")
    columns: list[Any] = [
        mixed.weights,
        *([getattr(p, name) for p in mixed.components] for name in names),
    ]
    return [floats(column).reshape(-1, 1)[mixed.weights > 0] for column in columns]


def on_one_axis(
    posteriors: Sequence[Distribution], logs: bool = False
) -> tuple[Axis, list[Transformed]]:
    """An axis that is finest at the narrowest posterior, and every posterior on it.

    With `logs`, Student t posteriors are of the logarithms of the quantities.
    """
    first: Any = posteriors[0]
    first = first.components[0] if isinstance(first, Mixture) else first
    if isinstance(first, Beta):
        return LogOdds(), [_LogOddsBeta(*_columns(p, Beta, "a", "b")) for p in posteriors]
    if isinstance(first, Gamma):
        with np.errstate(all="ignore"):
            means = np.log10([p.mean for p in posteriors])
        if not (np.abs(means).max() < 305 and np.ptp(means) < 250):
            raise NoAnswerError(
                "The rates are beyond float range, or over 1e250 times apart. Check the exposures."
            )
        unit = float(min(posteriors, key=lambda p: float(p.sd / p.mean)).mean)
        gammas = (_columns(p, Gamma, "shape", "rate") for p in posteriors)
        return Logarithmic(unit), [_LogGamma(w, shape, rate * unit) for w, shape, rate in gammas]
    ts = [_columns(p, StudentT, "df", "loc", "scale") for p in posteriors]
    unit, origin = min((float(scale[0, 0]), float(loc[0, 0])) for _, _, loc, scale in ts)
    axis = Logarithmic(float(np.exp(origin))) if logs else LinearAxis(origin, unit)
    unit = 1.0 if logs else unit
    return axis, [_Student(w, df, (loc - origin) / unit, scale / unit) for w, df, loc, scale in ts]


def resolution(arms: Sequence[Transformed]) -> float:
    """The spacing of floats, counted in spreads of the narrowest arm."""
    finest = max(float(((1 + np.abs(arm.centres)) / arm.spreads).max()) for arm in arms)
    return finest * float(np.finfo(float).eps)


def tail_noise(arms: Sequence[Transformed]) -> float:
    """The relative error that the spacing of floats puts in the arms' tail areas."""
    return min(200 * resolution(arms), 1e-5)


def integrals(log_f: Callable[[Array], Array], edges: Array, arms: Sequence[Transformed]) -> Array:
    """∫ exp(log_f) along the axis, as closely as the arms' tail areas can be known."""
    tolerance = 1e-8 + tail_noise(arms)
    found = integrate(lambda u: np.logaddexp(log_f(u), _FLOOR), edges, tolerance=tolerance)
    return np.exp(found.log_value)
