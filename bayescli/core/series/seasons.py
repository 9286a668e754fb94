"""Patterns that repeat: as waves for a regression, and as a profile taken from the data."""

from collections.abc import Sequence

import numpy as np

from bayescli.core.arrays import Array, Indices, floats

_MOST_PHASES = 336  # the half hours of a week
_YEARLY_HARMONICS = 12
_SEARCHED, _DECISIVE = 5000, 25.0


def _highest_harmonic(period: float, shorter: Sequence[float]) -> int:
    if period % 1:  # a year of days or weeks
        return min(_YEARLY_HARMONICS, int(period / 2))
    return min(int(period / 2), 84 if shorter else 26)


def harmonics(period: float, shorter: Sequence[float]) -> Indices:
    """The multiples of a season's frequency to use, less those that a `shorter` season has."""
    orders = np.arange(1, _highest_harmonic(period, shorter) + 1)
    for other in shorter:
        orders = orders[orders * other % period != 0]
    return orders


def fourier_terms(steps: Indices, period: float, orders: Indices) -> Array:
    """A row for each step: the cosines of the harmonics, and then their sines."""
    angles = 2 * np.pi * np.outer(steps % period / period, orders)
    return np.hstack([np.cos(angles), np.sin(angles)])


def moving_average(values: Array, width: float) -> Array:
    """The mean of the known values in a window around each step, held level near the ends."""
    size, known = min(round(width), len(values)), ~np.isnan(values)
    sums, counts = (np.append(0, np.cumsum(part)) for part in (np.where(known, values, 0), known))
    first = np.clip(np.arange(len(values)) - size // 2, 0, len(values) - size)
    held = counts[first + size] - counts[first]
    return floats((sums[first + size] - sums[first]) / np.where(held, held, np.nan))


def seasonal_profile(deviations: Array, period: float, length: int) -> Array:
    """The part of `deviations` that repeats, for steps 0 to `length`. It averages zero.

    This is the mean at each phase, with each harmonic shrunk by the noise in it.
    """
    phases = min(round(period), _MOST_PHASES)
    place = np.arange(max(length, len(deviations))) % period * phases / period
    known = np.flatnonzero(~np.isnan(deviations))
    phase, values = np.rint(place[known]).astype(int) % phases, deviations[known]
    counts = np.bincount(phase, minlength=phases)
    means = np.bincount(phase, values - values.mean(), phases) / np.maximum(counts, 1)
    within = np.sum((values - values.mean() - means[phase]) ** 2)
    noise = within / max(len(known) - phases, 1) * np.sum(1 / counts[counts > 0])
    spectrum = np.fft.rfft(means)
    power = np.maximum(np.abs(spectrum) ** 2, np.finfo(float).tiny)
    spectrum *= 1 - np.minimum(2 * noise, power) ** 2 / np.maximum(power**2, np.finfo(float).tiny)
    spectrum[0] = 0
    if period % 1:
        spectrum[2 * _YEARLY_HARMONICS :] = 0
    cycle = np.fft.irfft(spectrum, phases)
    return floats(np.interp(place[:length], np.arange(phases), cycle, period=phases))


def evident_periods(values: Array) -> list[float]:
    """The period, if any, by which a series with no dates plainly repeats.

    It is chosen by BIC for the means of the differences at each phase, which no trend sways.
    """
    differences = np.diff(values[-_SEARCHED:])
    steps = np.flatnonzero(~np.isnan(differences))
    if len(steps) < 12:
        return []
    clipped = np.clip(differences[steps], *np.quantile(differences[steps], [0.02, 0.98]))
    centred = (clipped - clipped.mean()) / (np.abs(clipped).max() or 1)
    total, gains = centred @ centred + 1e-20, {0: _DECISIVE}
    for period in range(2, min(len(steps) // 4, _MOST_PHASES) + 1):
        phase = steps % period
        explained = np.sum(np.bincount(phase, centred) ** 2 / np.maximum(np.bincount(phase), 1))
        unexplained = max(1 - explained / total, 1e-3)
        gains[period] = -len(steps) * np.log(unexplained) - (period - 1) * np.log(len(steps))
    best = max(gains, key=gains.__getitem__)
    return [best] if best else []
