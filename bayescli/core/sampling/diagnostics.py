"""Whether chains have mixed: the diagnostics of Vehtari et al. (2021), Bayesian Analysis 16."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats


@dataclass(frozen=True, eq=False)
class Convergence:
    """For each quantity: rank-normalised split R-hat, effective sizes, and the mean's error."""

    rhat: Array
    ess_bulk: Array
    ess_tail: Array
    mcse: Array

    @property
    def rhat_max(self) -> float:
        """The worst R-hat."""
        return float(self.rhat.max())

    @property
    def ess_min(self) -> float:
        """The least effective sample size, bulk or tail."""
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))


def _split(chains: Array) -> Array:
    half = chains.shape[1] // 2
    return np.vstack([chains[:, :half], chains[:, -half:]])


def _normal_scores(chains: Array) -> Array:
    """Ties, which rejected proposals make, share their mean rank."""
    _, places, counts = np.unique(chains.ravel(), return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return floats(special.ndtri((ranks - 3 / 8) / (chains.size + 1 / 4))[places]).reshape(
        chains.shape
    )


def _variances(chains: Array) -> tuple[float, float]:
    """Within the chains, and over all of them."""
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(ddof=1)


def _rhat(chains: Array) -> float:
    within, total = _variances(chains)
    return float(np.sqrt(total / within)) if within > 0 else np.inf


def _ess(chains: Array) -> float:
    """By Geyer's initial monotone sequence of paired autocorrelations."""
    length = chains.shape[1]
    within, total = _variances(chains)
    if total == 0:
        return 1.0  # chains that never move hold one draw
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length)
    covariances = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0))[:length] / length
    rho = 1 - (within - covariances) / total
    rho[0] = 1
    pairs = rho[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    last = rho[2 * end] if pairs[end] >= 0 else max(rho[2 * end], 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return float(chains.size / max(time, 1 / np.log10(chains.size)))


def _one_quantity(chains: Array) -> tuple[float, float, float, float]:
    if not chains.any():  # a coefficient that the model holds at zero
        return 1.0, chains.size, chains.size, 0.0
    halves = _split(chains)
    scores = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves)))
    # Where many draws tie at the top, as a chance that rounds to 1 does, the tail is those.
    cuts = np.minimum(np.quantile(chains, [0.05, 0.95]), np.nextafter(halves.max(), -np.inf))
    tail = min(_ess(floats(halves <= cut)) for cut in cuts)
    unit = float(np.ptp(chains)) or 1.0  # keeps the squares of extreme units in range
    mcse = unit * (chains / unit).std(ddof=1) / np.sqrt(_ess(halves / unit))
    return max(_rhat(scores), _rhat(folded)), _ess(scores), tail, mcse


def diagnose(draws: Array) -> Convergence:
    """Diagnose draws shaped (chains, draws in each, quantities), with 8 or more in a chain."""
    rows = [_one_quantity(draws[:, :, column]) for column in range(draws.shape[2])]
    return Convergence(*floats(rows).T)
