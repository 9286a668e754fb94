"""What a posterior predicts for new rows: amounts, chances and decisions.

It is held as a `Sample`, or as a mixture of normals where that keeps a closed form exact.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, even_sample, floats
from bayescli.core.distributions import Distribution, IntervalKind
from bayescli.core.distributions.count_mixtures import CountMixture
from bayescli.core.models.families.base import Family, Outcomes
from bayescli.core.models.mixture import CoefficientMixture, Prediction
from bayescli.core.models.sample import Inputs, Sample, TermDraws, Values
from bayescli.core.models.terms.base import Covariates
from bayescli.core.numerics.logs import log_sum
from bayescli.core.numerics.roots import solve

Source: TypeAlias = Sample | CoefficientMixture

_SHARES_BELOW = np.linspace(0.002, 0.998, 51)
_TIE = 1e-12
_MOST_AVERAGED = 300


@dataclass(frozen=True)
class _Responses(Distribution):
    """For each row, a new response, averaged over the draws of the family's `values`."""

    family: Family
    values: Values

    @property
    def support(self) -> tuple[float, float]:
        return self.family.support.lower, self.family.support.upper

    @property
    def mean(self) -> Array:
        return floats(self.family.mean(*self.values).mean(axis=0))

    @property
    def variance(self) -> Array:
        within = self.family.variance(*self.values).mean(axis=0)
        return floats(within + self.family.mean(*self.values).var(axis=0))

    @property
    def mode(self) -> Array:
        return np.full(self.values[0].shape[1], np.nan)

    @cached_property
    def replicates(self) -> Array:
        """One response for each draw, in order."""
        return np.sort(self.family.draw(np.random.default_rng(0), *self.values), axis=0)

    def logpdf(self, x: ArrayLike) -> Array:
        lower, upper = np.clip(self.support, -1e300, 1e300)
        inside = np.clip(floats(x), lower + 1e-300, np.nextafter(upper, 0))
        logs = log_sum(Outcomes(self.family, inside).log(*self.values), axis=0)
        at_atoms = self.family.support.at_atoms(floats(x))
        return np.where(at_atoms, np.inf, logs - np.log(len(self.values[0])))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        below = self.family.cdf(floats(x), *self.values).mean(axis=0)
        return floats(1 - below if upper else below)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        """One replicate for each draw gives a tight bracket, which the support backs up."""
        below = np.broadcast_to(
            1 - floats(area) if upper else floats(area), self.values[0].shape[1:]
        )
        ordered, count = self.replicates, len(self.replicates)
        slack = 4 * np.sqrt(count * below * (1 - below)) + 2
        places = np.clip(count * below + [-slack, slack], 0, count - 1).astype(np.intp)
        low, high = np.take_along_axis(ordered, places, axis=0)
        scale = np.maximum(np.minimum(below, 1 - below), 1e-9)
        point = solve(lambda x: (self.cdf(x) - below) / scale, low, high, near_zero=1e-6)
        for atom in self.family.support.atoms:
            held = (self.cdf(np.nextafter(atom, -np.inf)) <= below) & (below <= self.cdf(atom))
            point, low, high = np.where(
                held, floats([atom, -np.inf, np.inf])[:, None], [point, low, high]
            )
        if (missed := (point == low) | (point == high)).any():
            low, high = np.where(missed, floats(self.support)[:, None], point)
            point = solve(lambda x: (self.cdf(x) - below) / scale, low, high, near_zero=1e-6)
        return point


@dataclass(frozen=True)
class _SampledCounts(CountMixture):
    responses: _Responses

    def __len__(self) -> int:
        return int(self.responses.values[0].shape[1])

    def _cdf(self, count: Array, rows: Indices) -> Array:
        values = (v if v.shape[1] == 1 else v[:, rows] for v in self.responses.values)
        return floats(self.responses.family.cdf(count, *values).mean(axis=0))

    def _guess(self, area: Array) -> Array:
        ordered = self.responses.replicates
        places = (area.clip(0, 1) * (len(ordered) - 1)).astype(np.intp)
        return floats(ordered[places, np.arange(len(self))])


@np.errstate(all="ignore")
def new_responses(family: Family, values: Values, level: float, kind: IntervalKind) -> Prediction:
    """One in each row, averaged over the draws of the family's `values`."""
    new, means = _Responses(family, values), family.mean(*values)
    ends = (_SampledCounts(new) if family.support.discrete else new).interval(level, kind)
    return Prediction(means.mean(axis=0), new.sd, *ends, means.std(axis=0))


@np.errstate(all="ignore")
def amounts(
    source: Source, inputs: Inputs, exposure: Array | None, level: float, kind: IntervalKind
) -> Prediction:
    """A new measurement or count at each row. With known errors, its value without them."""
    family, log_exposure = source.family, 0.0 if exposure is None else np.log(exposure)
    if isinstance(source, CoefficientMixture):
        return source.predict(inputs.fixed, level, kind, inputs.offset + log_exposure)
    eta, *auxiliary = source.values(inputs)
    if family.takes == "se" and not auxiliary:
        means = family.mean(eta)
        fit_sd = means.std(axis=0)
        ends = interval_from(partial(_mean_quantiles, source, inputs), level, kind)
        return Prediction(means.mean(axis=0), fit_sd, *ends, fit_sd)
    return new_responses(family, [eta + log_exposure, *auxiliary], level, kind)


def _mean_quantiles(source: Source, inputs: Inputs, areas: Array) -> Array:
    """Of the expected response, for one trial or unit of exposure: (areas, rows)."""
    if isinstance(source, CoefficientMixture):
        return source.mean_quantiles(inputs.fixed, areas, inputs.offset)
    return floats(np.quantile(source.family.mean(*source.values(inputs)), areas, axis=0))


def _band_areas(level: float) -> Array:
    return floats([1 - level, 1, 1 + level]) / 2


def mean_band(source: Source, inputs: Inputs, level: float) -> Array:
    """The lower end, the median and the upper end of the expected response: (3, rows)."""
    return _mean_quantiles(source, inputs, _band_areas(level))


def survival_band(
    sample: Sample, inputs: Inputs, counts: Array, times: Array, level: float
) -> Array:
    """The same for the chance of lasting past each time, averaged over an even sample of rows."""
    values = sample.values(inputs.take(even_sample(counts, _MOST_AVERAGED)))
    lasting = [1 - sample.family.cdf(time, *values).mean(axis=1) for time in times]
    return floats(np.quantile(lasting, _band_areas(level), axis=1))


def term_bands(term: TermDraws, lines: Iterable[Covariates], level: float, apart: bool) -> Array:
    """The same for one term along some lines, less their mean, or if `apart` less each one's."""
    drawn = np.array([term.eta(line, term.unseen((0, 0))) for line in lines])
    drawn -= drawn.mean(axis=2 if apart else (0, 2), keepdims=True)
    return floats(np.quantile(drawn, _band_areas(level), axis=1))


def interval_from(
    quantiles: Callable[[Array], Array], level: float, kind: IntervalKind
) -> tuple[Array, Array]:
    """For each row, from a function that gives its quantiles as (areas, rows)."""
    below = (1 - level) * (_SHARES_BELOW if kind == "hdi" else floats([0.5]))
    lower, upper = np.split(quantiles(np.append(below, below + level)), 2)
    best, rows = np.argmin(upper - lower, axis=0), np.arange(lower.shape[1])
    return lower[best, rows], upper[best, rows]


def chances(source: Source, inputs: Inputs, level: float, kind: IntervalKind) -> list[Array]:
    """The probability of a success at each row, and the ends of its interval."""
    if isinstance(source, CoefficientMixture):
        mean = source.probability(inputs.fixed, inputs.offset)
    else:
        mean = source.family.mean(*source.values(inputs)).mean(axis=0)
    return [mean, *interval_from(partial(_mean_quantiles, source, inputs), level, kind)]


def cheapest_actions(probabilities: Array, losses: Array) -> Indices:
    """For each row of class probabilities, the row of `losses` with the least expected loss.

    A tie, to within rounding, goes to the first action. A row of NaN gives -1.
    """
    expected, size = probabilities @ losses.T, probabilities @ np.abs(losses.T)
    as_good = expected - _TIE * size <= expected.min(axis=1, keepdims=True)
    return np.where(as_good.any(axis=1), as_good.argmax(axis=1), -1)
