"""Survival with no shape assumed: the Bayesian bootstrap for censored times (Lo 1993).

With no prior, the chance of outlasting each time of an event is an independent beta, and the
posterior mean is Kaplan and Meier's curve. Alone, that is certain that nothing happens where
nothing was seen. So intervals add one unseen subject, who with even odds outlasts everybody or has
the event at the very time asked about. That is the mid-p beta product of Fay and Brittain (2016).
"""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Mask, floats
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
    """One group's times, each ended by the event or censored. `unseen` weighs the prior's subject.

    Each step starts at one of `times`, the first at 0. A subject censored at a time outlasts it.
    """

    def __init__(
        self, times: Array, happened: Mask, weights: Array | None = None, unseen: float = 1.0
    ) -> None:
        weights = np.ones(len(times)) if weights is None else weights
        self.count, self.events, self._unseen = int(weights.sum()), int(weights @ happened), unseen
        self.times, places = np.unique(np.append(0.0, times), return_inverse=True)
        ended = np.bincount(places[1:], weights, len(self.times))
        self.deaths = floats(np.bincount(places[1:], weights * happened, len(self.times)))
        self.at_risk = floats(np.cumsum(ended[::-1])[::-1])
        self.shares = np.cumprod(1 - self.deaths / self.at_risk)
        self._remaining = self.at_risk - ended
        total, lasting = self.at_risk + unseen, self.at_risk - self.deaths + unseen
        self._log_means = np.cumsum(np.log1p(-self.deaths / total))
        self._log_ratios = np.cumsum(np.log1p(self.deaths / (lasting * (total + 1))))

    @property
    def known_until(self) -> float:
        """The last time seen, unless nobody outlasted it."""
        return float(self.times[-1]) if self.shares[-1] else np.inf

    @property
    def median(self) -> float:
        """The middle of the times at which the curve is one half; NaN if it stays above."""
        reached, passed = (self.times[self.shares < 0.5 + gap] for gap in (1e-9, -1e-9))
        return (
            float((reached[0] + (passed if len(passed) else reached)[0]) / 2)
            if len(reached)
            else np.nan
        )

    def mean(self, at: Array) -> Array:
        """Kaplan and Meier's share that outlasts each time; NaN after `known_until`."""
        steps = np.searchsorted(self.times, at, "right") - 1
        return np.where(at <= self.known_until, self.shares[steps], np.nan)

    def interval(self, at: Array, level: float) -> tuple[Array, Array]:
        """Equal-tailed, with each product of betas as the one beta that has its two moments."""
        steps = np.searchsorted(self.times, at, "right") - 1
        exactly = self.times[steps] == at
        known = np.where(exactly, (self.at_risk - self.deaths)[steps], self._remaining[steps])
        log_mean, log_ratio, unseen = self._log_means[steps], self._log_ratios[steps], self._unseen
        lasts = _beta_with_moments(log_mean, log_ratio)
        some = np.maximum(known, 1)
        fails = _beta_with_moments(
            log_mean - np.log1p(unseen / some),
            log_ratio + np.log1p(unseen / (some * (some + unseen + 1))),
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

    def restricted_mean_draws(self, until: float, count: int, rng: np.random.Generator) -> Array:
        """Its posterior. A long curve is drawn in pieces, each with the shape of its mean."""
        areas = (self._widths(until) * np.exp(self._log_means))[self.times < until]
        starts = np.unique(np.linspace(0, len(areas) - 1, _MOST_PIECES).astype(int))
        log_means = self._log_means[starts]
        a, b = _beta_with_moments(
            np.diff(log_means, prepend=0), np.diff(self._log_ratios[starts], prepend=0)
        )
        factors = np.ones((count, len(starts)))
        factors[:, b > 0] = rng.beta(a[b > 0], b[b > 0], (count, np.count_nonzero(b > 0)))
        curves = np.cumprod(factors, axis=1)
        # beta(known, unseen) is exp(-gamma(unseen) / known): exactly for one subject, else nearly.
        shocks = rng.gamma(self._unseen, size=(count // 2, 1))
        known = self._remaining[starts]
        curves[: count // 2] *= np.where(known > 0, np.exp(-shocks / np.maximum(known, 1)), 0)
        means = curves @ (np.add.reduceat(areas, starts) / np.exp(log_means))
        return floats(rng.permutation(means))
