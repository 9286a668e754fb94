"""Whether slow drift explains a cut as well as a change does.

A segment's AR(1) noise cannot be both quick and slow, so a random walk under noise would pass for
a run of small changes. Here the noise is the sum of the two, which the cosine transform whitens.
"""

from collections.abc import Sequence

import numpy as np
from scipy.fft import dct
from scipy.special import expit, softmax

from bayescli.core.arrays import Array, floats

_CORRELATIONS = np.array([0, 0.3, 0.6, 0.85])[:, None, None]
_WALKS = np.array([0, 1e-4, 1e-3, 4e-3, 0.015, 0.06, 0.25, 1, 10])[:, None]  # relative variances
_LOG_PRIOR = np.log(np.outer([3, 1, 1, 1], [32, *[1] * 8]))
_PRIOR_SDS = (3, 30)  # of a jump, or of a line's rise, in those of the noise


def _log_evidence(times: Array, values: Array, cut: int) -> Array:
    """Without the cut and with it, for each correlation and walk."""
    count, later = len(values), np.arange(len(values)) >= cut
    ramps = (times - times[0]) / np.ptp(times), later * (times - times[cut]) / np.ptp(times)
    columns = dct(np.stack([ramps[0], later, ramps[1], values]), norm="ortho")[:, 1:]
    cosines = np.cos(np.pi * np.arange(1, count) / count)
    spectra = 1 / (1 + _CORRELATIONS**2 - 2 * _CORRELATIONS * cosines) + _WALKS / (2 - 2 * cosines)
    products = np.tensordot(1 / spectra, columns[:, None] * columns, (2, 2))

    def evidence(*terms: int) -> Array:
        logs, kept = [], np.array([*terms, 3])
        for sd in _PRIOR_SDS:
            prior = np.diag([sd**-2.0] * len(terms) + [1e-9])
            factors = np.linalg.cholesky(products[..., kept[:, None], kept] + prior)
            pivots = np.log(np.einsum("...ii->...i", factors))
            logs.append(-(pivots[..., :-1] + np.log(sd)).sum(-1) - (count - 1) * pivots[..., -1])
        return floats(np.logaddexp(*logs) - np.log(spectra).sum(axis=2) / 2)

    # The noise may be what changed. This is Schwarz's approximation to the evidence for that.
    squares, sizes = np.diff(values) ** 2 + 1e-9, np.array([cut, count - 1 - cut])
    ratios = np.add.reduceat(squares, [0, cut]) / sizes / squares.mean()
    noisier = np.logaddexp(0, -sizes @ np.log(ratios) / 3 - np.log(count) / 2)
    without = np.logaddexp(evidence(), evidence(0))
    shapes = [evidence(1), evidence(0, 1), evidence(2), evidence(0, 2), evidence(0, 1, 2)]
    return np.stack([without, np.logaddexp.reduce(shapes) - np.log(2.5) + noisier])


def chances_given_drift(times: Array, values: Array, ends: Sequence[int], odds: Array) -> Array:
    """The probability of each cut in `ends`, between its neighbours, given its prior `odds`."""
    triples = zip(ends, ends[1:], ends[2:], strict=False)
    logs = np.stack([_log_evidence(times[a:c], values[a:c], b - a) for a, b, c in triples], axis=1)
    without, with_cut = logs[0], logs[1] + np.log(odds)[:, None, None]
    overlap = np.subtract(ends[2:], ends[:-2]).sum() / len(values)
    weights = softmax(_LOG_PRIOR + np.logaddexp(without, with_cut).sum(axis=0) / overlap)
    return floats((weights * expit(with_cut - without)).sum(axis=(1, 2)))
