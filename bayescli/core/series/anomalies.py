"""Finds spikes and shifts of level in a model's errors, after Chen and Liu (1993)."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Mask

MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Anomaly:
    """One outlying value, or a lasting `shift`. `size` is in standard deviations of the noise."""

    step: int
    size: float
    shift: bool


def find_anomalies(errors: Array, response: Array, known: Mask, least_sd: float) -> list[Anomaly]:
    """The clear ones, largest first. `response` is how errors follow from a spike of size 1."""
    count, errors = int(known.sum()), errors - np.median(errors[known]) * known
    sizes = np.sort(np.abs(errors[known]))
    # The second estimate holds where most errors are tiny, as when a value seldom moves.
    sd = max(MAD_TO_SD * sizes[count // 2], sizes[int(0.85 * count)] / 1.44, least_sd)
    threshold = 4.3 + 25 / count
    patterns = np.stack([response, np.cumsum(response)])
    length = 2 * len(errors)
    spectra = np.fft.rfft(patterns, length).conj()
    energy = np.fft.irfft(np.fft.rfft(patterns**2, length).conj() * np.fft.rfft(known, length))
    energy = np.maximum(energy[:, : len(errors)], 1)
    allowed = np.stack([known, known])
    allowed[1, [0, -1]] = False  # at either end, a shift is the same as a spike
    found: list[Anomaly] = []
    while len(found) < count // 10:
        sums = np.fft.irfft(spectra * np.fft.rfft(errors, length))[:, : len(errors)]
        scores = allowed * np.abs(sums) / np.sqrt(energy) / sd
        kind, step = np.unravel_index(scores.argmax(), scores.shape)
        # A sum of many small errors is no anomaly: the smoothing is there to follow those.
        if scores[kind, step] < max(threshold, abs(found[0].size) / 30 if found else 0):
            break
        size = sums[kind, step] / energy[kind, step]
        errors[step:] -= size * patterns[kind, : len(errors) - step] * known[step:]
        allowed[:, step] = False
        if abs(size) > 2 * sd:
            found.append(Anomaly(int(step), float(size / sd), bool(kind)))
    return found
