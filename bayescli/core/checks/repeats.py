"""Whether the rows that share a name can be pooled, as independent looks at one true value."""

import numpy as np

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, Indices
from bayescli.core.checks.evidence import DECISIVE, Misfit, Projection
from bayescli.core.checks.serial import is_sorted, serial_misfit


def count_dispersion(successes: Array, trials: Array, codes: Indices) -> Dispersion:
    """Of binomial rows about their own group's share."""
    shares = (np.bincount(codes, successes) / np.maximum(np.bincount(codes, trials), 1))[codes]
    rows = (np.bincount(codes, trials > 0)[codes] > 1) & (shares > 0) & (shares < 1)
    groups = int(np.count_nonzero(np.bincount(codes[rows])))
    return Dispersion.of_rows(successes[rows], (shares * trials)[rows], trials[rows], groups)


def estimate_dispersion(estimates: Array, errors: Array, codes: Indices) -> Dispersion:
    """Cochran's Q, within the groups."""
    weights = (errors.min() / errors) ** 2 + 1e-300
    means = np.bincount(codes, weights * estimates) / np.bincount(codes, weights)
    scores = (estimates - means[codes]) / errors
    return Dispersion.of_chi_square(float(scores @ scores), len(codes) - len(means))


def serial_within(values: Array, codes: Indices) -> Misfit | None:
    """Whether each row follows the last one of its group. Groups count alike, however noisy."""
    order = np.argsort(codes, kind="stable")
    values, codes, counts = values[order], codes[order], np.bincount(codes)
    if is_sorted(values, np.diff(codes) > 0):
        return None
    residuals = values - (np.bincount(codes, values) / counts)[codes]
    sds = np.sqrt(np.bincount(codes, residuals**2) / counts)[codes]
    scores = np.divide(residuals, sds, out=np.zeros(len(sds)), where=sds > 0)
    return serial_misfit(Projection.about_mean(scores), DECISIVE)
