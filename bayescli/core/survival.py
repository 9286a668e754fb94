"""Survival with no shape assumed: the Bayesian bootstrap for censored times (Lo 1993).

With no prior, the chance of outlasting each time of an event is an independent beta, and the
posterior mean is Kaplan and Meier's curve. Alone, that is certain that nothing happens where
nothing was seen. So intervals add one unseen subject, who with even odds outlasts everybody or has
the event at the very time asked about. That is the mid-p beta product of Fay and Brittain (2016).
"""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, evenly_spaced, floats
from bayescli.core.numerics.roots import solve

_MOST_PIECES = 200


def _beta_with_moments(log_mean: Array, log_ratio: Array) -> tuple[Array, Array]:
    """The shapes for a mean and for the ratio E[x²] / E[x]². With no variance, the second is 0."""
    mean, rest = np.exp(log_mean), -np.expm1(log_mean)
    size = (
        np.divide(rest, mean * np.expm1(log_ratio), out=np.full_like(mean, 2), where=rest > 0) - 1
    )
    return mean * size, rest * size


class SurvivalCurve:
    """One group's times, each ended by the event or censored, and watched only after any `entry`.

    Each step starts at one of `times`, the first at 0. A subject censored at a time outlasts it.
    """

    def __init__(
        self, times: Array, happened: Mask, weights: Array | None = None, entry: Array | None = None
    ) -> None:
        weights = np.ones(len(times)) if weights is None else weights
        self.count, self.events = int(weights.sum()), int(weights @ happened)
        self.times, places = np.unique(np.append(0.0, times), return_inverse=True)
        net = np.bincount(places[1:], weights)  # those who leave after each time, less newcomers
        if entry is not None:
            net -= np.bincount(self._steps(entry), weights, len(net))
        self.deaths = floats(np.bincount(places[1:], weights * happened))
        self.at_risk = floats(np.cumsum(net[::-1])[::-1])
        self.shares = floats(np.cumprod(1 - self.deaths / np.where(self.deaths, self.at_risk, 1)))
        self._remaining = self.at_risk - net

    def _steps(self, at: Array) -> Indices:
        return np.searchsorted(self.times, at, "right") - 1

    def _log_moments(self, unseen: float) -> tuple[Array, Array]:
        """At each step, E[x] and E[x²] / E[x]², if so many `unseen` subjects outlast everybody."""
        total, lasting = self.at_risk + unseen, self.at_risk - self.deaths + unseen
        ratios = self.deaths / (lasting * (total + 1))
        return np.cumsum(np.log1p(-self.deaths / total)), np.cumsum(np.log1p(ratios))

    @property
    def known_until(self) -> float:
        """The last time seen, unless nobody outlasted it."""
        return float(self.times[-1]) if self.shares[-1] else np.inf

    @property
    def median(self) -> float:
        """The middle of the times at which the curve is one half; NaN if it stays above."""
        reached, passed = (self.times[self.shares < 0.5 + gap] for gap in (1e-9, -1e-9))
        if not len(reached):
            return np.nan
        return float((reached[0] + (passed if len(passed) else reached)[0]) / 2)

    def mean(self, at: Array) -> Array:
        """Kaplan and Meier's share that outlasts each time; NaN after `known_until`."""
        return np.where(at <= self.known_until, self.shares[self._steps(at)], np.nan)

    def interval(self, at: Array, level: float) -> tuple[Array, Array]:
        """Equal-tailed, with each product of betas as the one beta that has its two moments."""
        steps = self._steps(at)
        exactly = self.times[steps] == at
        known = np.where(exactly, (self.at_risk - self.deaths)[steps], self._remaining[steps])
        log_mean, log_ratio = (logs[steps] for logs in self._log_moments(1))
        lasts = _beta_with_moments(log_mean, log_ratio)
        some = np.maximum(known, 1)
        fails = _beta_with_moments(
            log_mean - np.log1p(1 / some), log_ratio + np.log1p(1 / (some * (some + 2)))
        )
        areas = floats([[1 - level], [1 + level]]) / 2

        def excess(x: Array) -> Array:
            if_lasts = np.where(lasts[1] > 0, special.betainc(*lasts, x), 0)
            if_fails = np.where(known > 0, special.betainc(*fails, x), 1)
            return floats((if_lasts + if_fails) / 2 - areas)

        ends = solve(excess, np.zeros((2, len(at))), np.ones((2, len(at))), near_zero=1e-10)
        lower, upper = np.where(at <= self.known_until, ends, np.nan)
        return lower, upper

    def _widths(self, until: float) -> Array:
        return floats(np.diff(np.minimum(np.append(self.times, np.inf), until)))

    def restricted_mean(self, until: float) -> float:
        """The area under the curve: the mean time without the event, counting up to `until`."""
        return float(self._widths(until) @ self.shares)

    def restricted_mean_draws(
        self, until: float, count: int, rng: np.random.Generator, unseen: float = 1.0
    ) -> Array:
        """Its posterior. A long curve is drawn in pieces, each with the shape of its mean."""
        moments = self._log_moments(unseen)
        areas = (self._widths(until) * np.exp(moments[0]))[self.times < until]
        starts = evenly_spaced(len(areas), _MOST_PIECES)
        log_means, log_ratios = (logs[starts] for logs in moments)
        a, b = _beta_with_moments(np.diff(log_means, prepend=0), np.diff(log_ratios, prepend=0))
        factors = np.ones((count, len(starts)))
        factors[:, b > 0] = rng.beta(a[b > 0], b[b > 0], (count, np.count_nonzero(b > 0)))
        curves = np.cumprod(factors, axis=1)
        # beta(known, unseen) is exp(-gamma(unseen) / known): exactly for one subject, else nearly.
        shocks = rng.gamma(unseen, size=(count // 2, 1))
        known = self._remaining[starts]
        curves[: count // 2] *= np.where(known > 0, np.exp(-shocks / np.maximum(known, 1)), 0)
        means = curves @ (np.add.reduceat(areas, starts) / np.exp(log_means))
        return floats(rng.permutation(means))
