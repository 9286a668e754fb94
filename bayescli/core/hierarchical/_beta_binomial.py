"""The beta-binomial evidence over s = log(a + b) and mu = the log odds of a / (a + b)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.conjugate import log_beta_binomial
from bayescli.core.numerics.logs import log_rising, log_sum
from bayescli.core.numerics.shortest import Marginal
from bayescli.core.numerics.trapezoid import marginal_of, sinc_area

_MANY_CASES = 1000  # from here on the population's mean is sharply known
_MOST_CELLS = 200_000
_POOLED_BEYOND = 1e5  # once a + b is this many times all the trials, nothing changes any more
_STRETCH = 3.0


def _sum_log_rising(a: Array, counts: Array, repeats: Array) -> Array:
    """Σ log[Γ(a + count) / Γ(a)] for each a; the plain difference is quicker while it is exact."""
    sums, small = np.empty(len(a)), a < 1e6
    plain = special.gammaln(a[small, None] + counts) - special.gammaln(a[small, None])
    sums[small], sums[~small] = plain @ repeats, log_rising(a[~small, None], counts) @ repeats
    return sums


@dataclass(frozen=True)
class Slices:
    """For each s, a row of nodes in mu, with weights that add up to 1.

    The nodes are `step` apart in t, where mu = best + sd · 3 sinh(t / 3).
    """

    best: Array
    sd: Array
    step: float
    mu: Array
    weights: Array
    log_totals: Array

    def mean_marginal(self, shares: Array) -> Marginal:
        """The posterior of the population's mean, if the slices have these shares of the mass."""
        nodes = np.arange(self.mu.shape[1]) - self.mu.shape[1] // 2

        def area(at: Array) -> Array:
            t = _STRETCH * np.arcsinh((at[..., None] - self.best) / self.sd / _STRETCH)
            return sinc_area(t[..., None] / self.step - nodes, self.weights) @ shares

        return marginal_of(area, (self.mu.min(), self.mu.max()), special.expit)


class BetaBinomialEvidence:
    """log P(all counts | s, mu), less a constant."""

    def __init__(self, successes: Array, trials: Array, alike: Array) -> None:
        self.cases, self.case_of = np.unique(
            np.stack([successes, trials]), axis=1, return_inverse=True
        )
        self._repeats = floats(np.bincount(self.case_of, alike))
        tallies = (
            np.unique(n, return_inverse=True) for n in (successes, trials - successes, trials)
        )
        self._tallies = [(counts, floats(np.bincount(places, alike))) for counts, places in tallies]
        # Log-gammas are quick but lose digits to large counts, which matters less for a sharp peak.
        self.many_cases = len(self._repeats) > _MANY_CASES
        size = float(np.sqrt(alike @ trials**2))
        self._huge = size > (2e9 if self.many_cases else 1e7)
        self.noise = 1e-6 if self._huge else max(1e-6, 1e-13 * size)
        self.greatest_s = float(np.log(_POOLED_BEYOND * (alike @ trials)))

    def __call__(self, s: Array, mu: Array, with_prior: bool = True) -> Array:
        """For each s, at a row of mu. The prior is uniform on the population's mean."""
        size = np.exp(s)[:, None]
        a, b = ((size * special.expit(side * mu)).ravel() for side in (1, -1))
        blocks = np.array_split(np.arange(len(a)), 1 + len(a) * len(self._repeats) // _MOST_CELLS)
        logs = np.concatenate([self._terms(a[i], b[i]) for i in blocks]).reshape(mu.shape)
        if not self._huge:
            logs -= _sum_log_rising(size[:, 0], *self._tallies[2])[:, None]
        return logs + (special.log_expit(mu) + special.log_expit(-mu) if with_prior else 0.0)

    def _terms(self, a: Array, b: Array) -> Array:
        if self._huge:
            successes, trials = self.cases
            return log_beta_binomial(successes, trials, a[:, None], b[:, None]) @ self._repeats
        return _sum_log_rising(a, *self._tallies[0]) + _sum_log_rising(b, *self._tallies[1])

    def _first_guess(self, s: Array) -> tuple[Array, Array]:
        """The centre and the sd of mu, from each group's effective number of trials."""
        successes, trials = self.cases
        size = np.exp(s)[:, None]
        weights = self._repeats * (size + 1) / (size + np.maximum(trials, 1))
        hits, misses = weights @ successes + 0.5, weights @ (trials - successes) + 0.5
        return np.log(hits / misses), np.sqrt(1 / hits + 1 / misses)

    def conditional_modes(self, s: Array, precision: float, with_prior: bool = True) -> Array:
        """For each s: the best mu, the sd of mu about it, and the log density there.

        It climbs by parabolas through points `precision` sds apart, until a step is shorter.
        """
        (mu, sd), log_density = self._first_guess(s), np.zeros(len(s))
        active, stride = np.arange(len(s)), np.full(len(s), 1.0)
        for _ in range(60):
            gap = precision * sd[active]
            points = mu[active, None] + gap[:, None] * floats([-1, 0, 1])
            before, middle, after = self(s[active], points, with_prior).T
            slope, curvature = (after - before) / 2, 2 * middle - before - after
            shift = np.where(
                curvature > 0, slope / np.maximum(curvature, 1e-300), np.sign(slope) * 1e300
            )
            step = np.clip(shift, -stride[active] / gap, stride[active] / gap)
            mu[active] += step * gap
            log_density[active] = middle + np.where(np.abs(step) < 1, slope * step / 2, 0)
            change = np.clip(precision / np.sqrt(np.maximum(curvature, 1e-300)), 0.1, 3)
            sd[active] = np.minimum(sd[active] * change, 3)
            active = active[(np.abs(step) > 1) | (np.abs(np.log(change)) > 0.5)]
            if not len(active):
                break  # a row that never settles is all rounding noise, and has no mass
        return floats([mu, sd, log_density])

    def slices(self, s: Array, step: float, reach: float) -> Slices:
        """The integral over mu for each s, out to `reach` sds."""
        best, sd, _ = self.conditional_modes(s, 0.7)
        half = int(_STRETCH * np.arcsinh(reach / _STRETCH) / step) + 1
        t = np.arange(-half, half + 1) * step / _STRETCH
        mu = np.clip(best[:, None] + sd[:, None] * _STRETCH * np.sinh(t), -300, 300)
        logs = self(s, mu) + np.log(np.cosh(t))
        totals = log_sum(logs)
        weights = np.exp(logs - totals[:, None])
        return Slices(best, sd, step, mu, weights, totals + np.log(sd * step))
