"""Simulates a fitted series onward, one step at a time."""

from collections.abc import Callable, Iterator
from itertools import repeat

import numpy as np
from scipy.special import betainc, gammainc, gammaincc, ndtr

from bayescli.core.arrays import Array, floats
from bayescli.core.series.fitting import SeriesFit
from bayescli.core.series.models import coefficient_means
from bayescli.core.series.smoothing import SmoothingState

_MODELS = 40
_BLOCK = 32

# For a bound, each path's chance of lying strictly above it, or else strictly below.
Tail = Callable[[float, bool], Array]


class Paths:
    """About `number` draws of the future. Arrays are (models, paths of each).

    For an `alert` spikes and shifts do not recur, or past outages would excuse the next.
    """

    def __init__(self, fit: SeriesFit, number: int, rng: np.random.Generator, alert: bool) -> None:
        self._fit, self._rng, self._pairs = fit, rng, number // _MODELS // 2
        models, solved = fit.models, fit.average.solved
        chosen, self._scales = fit.average.resampled(_MODELS)
        factors = solved.factors[chosen, self._scales]
        chi_square = rng.chisquare(fit.noise.freedom, (_MODELS, self._pairs)) / fit.noise.freedom
        self._sd = np.tile(factors[:, -1, -1:] / np.sqrt(models.freedom * chi_square), 2)
        deviations = np.linalg.inv(factors[:, :-1, :-1]).mT @ self._normal(factors.shape[1] - 1)
        self._coefficients = coefficient_means(factors)[..., None] + deviations * self._sd[:, None]

        # A path's state is the response's, less each regressor's times its coefficient.
        states = solved.states[chosen[:, None], :, models.places[self._scales]].mT
        layers = states[..., -1:] - states[..., :-1] @ self._coefficients
        variances, axes = np.linalg.eigh(solved.covariances[chosen])
        roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
        layers[:, :3] += roots @ self._normal(3) * self._sd[:, None]
        rates, step = models.rates(solved.points[chosen]), len(models.values)
        layers = layers.swapaxes(0, 1).copy()
        self._state = SmoothingState(rates, models.moving_periods, layers, step)
        self._past, self._alert = models.values[models.known], alert
        spikes, shifts = fit.residuals[models.spikes], fit.residuals[models.shifts]
        self._spikes = self._recurring(spikes, len(spikes))
        self._shifts = self._recurring(np.append(shifts, -shifts), len(shifts))
        if models.spikes[-1]:  # it may be the start of a shift, the more so if errors persist
            lasts = rng.random(self._sd.shape) < np.clip(self._state.gains[0], 0.1, 0.6)
            self._state.level += lasts * spikes[-1] * np.median(self._sd, axis=1)[:, None]

    def _normal(self, *middle: int) -> Array:
        """Antithetic pairs, which steady the median."""
        half = self._rng.standard_normal((_MODELS, *middle, self._pairs))
        return np.concatenate([half, -half], axis=-1)

    def _recurring(self, sizes: Array, count: int) -> Iterator[Array | float]:
        """Anomalies like the `count` past ones, at an uncertain rate. One alone does not recur."""
        rng, shape = self._rng, self._sd.shape
        if count < 2 or self._alert:
            yield from repeat(0.0)
        rates = rng.gamma(count - 1, 1 / len(self._past), shape)
        while True:
            strikes, jumps = rng.random(shape) < rates, np.zeros(shape)
            jumps[strikes] = rng.choice(sizes, strikes.sum()) * rng.lognormal(0, 0.2, strikes.sum())
            yield jumps * self._sd

    def _regressed(self, ahead: int) -> Iterator[Array]:
        """What the waves and the controls add at each step."""
        models, first = self._fit.models, self._state.step
        for start in range(first, first + ahead, _BLOCK):
            steps = np.arange(start, min(start + _BLOCK, first + ahead))
            shared = models.shared_columns(steps)
            total = shared @ self._coefficients[:, : shared.shape[1]]
            if models.controls.shape[1]:
                controls = models.scaled_controls[:, steps][self._scales]
                total += controls @ self._coefficients[:, shared.shape[1] :]
            yield from total.swapaxes(0, 1)

    def _unscaled(self, scaled: Array) -> Array:
        scales = self._fit.models.scales
        ends = np.searchsorted(self._scales, range(len(scales) + 1))
        parts = (scale.inverse(scaled[ends[i] : ends[i + 1]]) for i, scale in enumerate(scales))
        return np.concatenate([*parts])

    def _amounts(self, mean: Array) -> tuple[Array, Array, Tail]:
        """Values, their errors on the model's scale, and their tail."""
        fit, noise = self._fit, self._fit.noise
        variance = noise.variances[self._state.step % len(noise.variances)] * (noise.tail - 2)
        mixed = np.sqrt(variance / self._rng.chisquare(noise.tail, (_MODELS, self._pairs)))
        sd = self._sd * np.concatenate([mixed, mixed], axis=1)
        errors, centre = sd * self._normal(), mean + next(self._spikes)

        def tail(bound: float, above: bool) -> Array:
            cuts = floats([scale.forward(floats(bound)) for scale in fit.models.scales])
            return floats(ndtr((centre - cuts[self._scales, None]) / (sd if above else -sd)))

        return self._unscaled(centre + errors), errors, tail

    def _counts(self, mean: Array) -> tuple[Array, Array, Tail]:
        # Half an event in the whole history keeps a rate of zero from being certain.
        mean, odds = np.maximum(mean, 0.5 / len(self._past)), np.maximum(self._sd**2 - 1, 1e-6)
        values = floats(self._rng.poisson(self._rng.gamma(mean / odds, odds)))

        def tail(bound: float, above: bool) -> Array:
            if above:
                return floats(betainc(bound + 0.5, mean / odds, odds / (1 + odds)))
            return floats(betainc(mean / odds, bound + 0.5, 1 / (1 + odds)))

        return values, values - mean, tail

    def _intermittent(self, mean: Array) -> tuple[Array, Array, Tail]:
        """Zeros, mixed with gamma amounts that have the mean and variance of the past ones."""
        amounts = self._past[self._past > 0]
        usual = amounts.mean()
        shape = (len(amounts) + 1) / (np.sum((amounts / usual - 1) ** 2) + 1)
        share = np.maximum(self._unscaled(mean) / usual, 0.5 / len(self._past))
        chance, scale = np.minimum(share, 1), np.maximum(share, 1) * usual / shape
        values = (self._rng.random(mean.shape) < chance) * self._rng.gamma(shape, scale)

        def tail(bound: float, above: bool) -> Array:
            beyond = chance * (gammaincc if above else gammainc)(shape, bound / scale)
            return floats(beyond if above else beyond + 1 - chance)

        return values, (values - share * usual) / self._fit.models.scales[0].unit, tail

    def _closed(self, mean: Array) -> tuple[Array, Array, Tail]:
        zeros = np.zeros(mean.shape)
        return zeros, zeros, lambda bound, above: zeros + (not above)

    def follow(self, ahead: int) -> Iterator[tuple[Array, Tail]]:
        """Each step's values, and the tail of its noise, which goes far below one path in all."""
        fit, state = self._fit, self._state
        noise = {"amounts": self._amounts, "counts": self._counts}.get(fit.kind, self._intermittent)
        for step, regressed in enumerate(self._regressed(ahead), state.step):
            state.level += next(self._shifts)
            draw = self._closed if fit.closed[step % len(fit.closed)] else noise
            values, errors, tail = draw(state.expected() + regressed)
            state.correct(errors)
            values = np.maximum(values, 0) if fit.never_negative else values
            yield (np.rint(values) + 0.0 if fit.whole else values).ravel(), tail  # 0, and not -0
