"""What a posterior predicts for new rows: amounts, chances and ranks.

It is held as a `Sample`, or as a mixture of normals where that keeps a closed form exact.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, IntervalKind, Normal, StudentT
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Family
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.numerics.logs import log_sum
from bayescli.core.numerics.roots import solve
from bayescli.core.predictors import GlmPredictor, LinearPredictor, Prediction
from bayescli.core.predictors.bells import BellMixture
from bayescli.core.predictors.counts import CountMixture

Source: TypeAlias = Sample | LinearPredictor | GlmPredictor

_SHARES_BELOW = np.linspace(0.002, 0.998, 51)


def family_of(source: Source) -> type[Family]:
    """The family of its response."""
    if isinstance(source, Sample):
        return source.family
    return FAMILIES[source.family if isinstance(source, GlmPredictor) else "gaussian"]


@dataclass(frozen=True)
class _Measurements(Distribution):
    """For each row, a new measurement, averaged over the draws of `eta`, (draws, rows)."""

    sample: Sample
    eta: Array

    @property
    def _anyone(self) -> Family:
        return self.sample.family(np.ones(self.eta.shape[1]))

    @property
    def support(self) -> tuple[float, float]:
        return -np.inf if self._anyone.allows(floats(-1.0)) else 0.0, np.inf

    @property
    def mean(self) -> Array:
        return floats(self._anyone.mean(self.eta, *self.sample.parameters).mean(axis=0))

    @property
    def variance(self) -> Array:
        arguments = self.eta, *self.sample.parameters
        within = self._anyone.variance(*arguments).mean(axis=0)
        return floats(within + self._anyone.mean(*arguments).var(axis=0))

    @property
    def mode(self) -> Array:
        return np.full(self.eta.shape[1], np.nan)

    def logpdf(self, x: ArrayLike) -> Array:
        inside = np.clip(floats(x), self.support[0] + 1e-300, 1e300)
        logs = self.sample.family(np.maximum(inside, -1e300)).log(self.eta, *self.sample.parameters)
        return floats(log_sum(logs, axis=0) - np.log(len(logs)))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        below = self._anyone.cdf(floats(x), self.eta, *self.sample.parameters).mean(axis=0)
        return floats(1 - below if upper else below)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        """One replicate for each draw gives a tight bracket, which the support backs up."""
        below = np.broadcast_to(1 - floats(area) if upper else floats(area), self.eta.shape[1:])
        rng, count = np.random.default_rng(0), len(self.eta)
        ordered = np.sort(self._anyone.draw(rng, self.eta, *self.sample.parameters), axis=0)
        slack = 4 * np.sqrt(count * below * (1 - below)) + 2
        places = np.clip(count * below + [-slack, slack], 0, count - 1).astype(np.intp)
        low, high = np.take_along_axis(ordered, places, axis=0)
        scale = np.maximum(np.minimum(below, 1 - below), 1e-9)
        point = solve(lambda x: (self.cdf(x) - below) / scale, low, high, near_zero=1e-6)
        if (missed := (point == low) | (point == high)).any():
            low, high = np.where(missed, floats(self.support)[:, None], point)
            point = solve(lambda x: (self.cdf(x) - below) / scale, low, high, near_zero=1e-6)
        return point


@dataclass(frozen=True)
class _Counts(CountMixture):
    """With a family's own cdf, at points: `locations` has the log of each draw's expected count."""

    sample: Sample

    def _cdf(self, count: Array) -> Array:
        anyone = self.sample.family(count)
        return floats(anyone.cdf(count, self.locations.T, *self.sample.parameters).mean(axis=0))


@np.errstate(all="ignore")
def amounts(
    source: Source, inputs: Inputs, exposure: Array | None, level: float, kind: IntervalKind
) -> Prediction:
    """A new measurement or count at each row. With known errors, its value without them."""
    if isinstance(source, LinearPredictor):
        return source.predict(inputs.fixed, level, kind)
    if isinstance(source, GlmPredictor):
        return source.counts(inputs.fixed, 1.0 if exposure is None else exposure, level, kind)
    eta = source.eta(inputs) + (0.0 if exposure is None else np.log(exposure))
    anyone = source.family(np.ones(eta.shape[1]))
    means = anyone.mean(eta, *source.parameters)
    mean, fit_sd = means.mean(axis=0), means.std(axis=0)
    if source.family.takes == "se" and not source.parameters:
        return Prediction(mean, fit_sd, *_ends(source, inputs, level, kind), fit_sd)
    new: _Counts | _Measurements = _Measurements(source, eta)
    sd = _Measurements(source, eta).sd
    if source.family.kind == "count":
        new = _Counts(np.full(len(eta), 1 / len(eta)), eta.T, 0 * eta.T, source)
    return Prediction(mean, sd, *new.interval(level, kind), fit_sd)


def _mean_quantiles(source: Source, inputs: Inputs, areas: Array) -> Array:
    """Of the expected response, for one trial or unit of exposure: (areas, rows)."""
    if isinstance(source, Sample):
        anyone = source.family(np.ones(len(inputs.offset)))
        means = anyone.mean(source.eta(inputs), *source.parameters)
        return floats(np.quantile(means, areas, axis=0))
    locations, scales = source.project(inputs.fixed)
    heavy = isinstance(source, LinearPredictor) and np.isfinite(source.df)
    bell = StudentT(getattr(source, "df", 1)) if heavy else Normal(0, 1)
    if len(source.weights) == 1:
        etas = locations[:, 0] + scales[:, 0] * bell.quantile(areas)[:, None]
    elif not scales.any():
        etas = np.quantile(locations, areas, 1, method="inverted_cdf", weights=source.weights)
    else:
        mixture = BellMixture(source.weights, locations, scales, bell)
        etas = floats([mixture.quantile(np.full(len(locations), area)) for area in areas])
    return family_of(source).response(etas)


def mean_band(source: Source, inputs: Inputs, level: float) -> Array:
    """The lower end, the median and the upper end of the expected response: (3, rows)."""
    return _mean_quantiles(source, inputs, np.array([1 - level, 1, 1 + level]) / 2)


def _ends(source: Source, inputs: Inputs, level: float, kind: IntervalKind) -> tuple[Array, Array]:
    below = (1 - level) * (_SHARES_BELOW if kind == "hdi" else floats([0.5]))
    lower, upper = np.split(_mean_quantiles(source, inputs, np.append(below, below + level)), 2)
    best, rows = np.argmin(upper - lower, axis=0), np.arange(lower.shape[1])
    return lower[best, rows], upper[best, rows]


def chances(source: Source, inputs: Inputs, level: float, kind: IntervalKind) -> list[Array]:
    """The probability of a success at each row, and the ends of its interval."""
    if isinstance(source, GlmPredictor):
        mean = source.probability(inputs.fixed)
    else:
        assert isinstance(source, Sample)
        mean = source.family.response(source.eta(inputs)).mean(axis=0)
    return [mean, *_ends(source, inputs, level, kind)]


def rank_shares(sample: Sample, eta: Array) -> Array:
    """The probability of each rank, (ranks, draws, rows)."""
    anyone = sample.family(np.ones(eta.shape[1]))
    places = np.arange(-1.0, len(sample.parameters) + 1)
    return np.diff([anyone.cdf(place, eta, *sample.parameters) for place in places], axis=0)
