"""How far a posterior departs from its Laplace approximation, and draws for when it does."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import IntervalKind
from bayescli.core.models.engines._newton import chunks
from bayescli.core.models.engines.laplace import LaplacePosterior
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.sampling.chains import Run
from bayescli.core.sampling.reweighting import pareto_khat
from bayescli.errors import NoAnswerError

_ROWS = 1000
_LEAST_DRAWS, _MOST_DRAWS, _BUDGET = 4000, 40_000, 4 * 10**6  # for khat; draws times rows
_DRAWS_AT_ONCE = 50
_DELTA = 1e-4
_REACH = 2.0  # in sds: about where an interval ends
_POOR, _MISLEADING = 0.45, 1.0  # errors in an interval's end, in sds
# In sds: a smaller error that turns a conclusion matters, if the true end is clear of zero.
_TURNING, _CLEAR = 0.25, 0.1
_QUADRATIC = 0.01  # a variance of eta below which a row's likelihood is as good as normal
_MOST_SAMPLED = 300  # columns
_DF = 5  # of a proposal whose tails outlast those of any normal prior
_PROPOSALS_AT_ONCE, _PROPOSALS_PER_DRAW = 500, 20


def _influential(normal: LaplacePosterior) -> tuple[Indices, Array]:
    """All the rows, or a sample that favours those furthest from a quadratic, with its weights."""
    if (count := len(normal.model.inputs)) <= _ROWS:
        return np.arange(count), np.ones(count)
    sizes = np.concatenate([rows.leverage * np.sqrt(rows.variance) for rows in normal.quadratics()])
    sizes *= normal.model.outcomes.counts
    expected = _ROWS * sizes / sizes.sum()
    marks = np.searchsorted(np.cumsum(expected), np.arange(_ROWS) + 0.5)
    chosen, hits = np.unique(marks, return_counts=True)
    return chosen, np.where(expected[chosen] < 1, hits / expected[chosen], 1)


def _matter(ends: Array, true_ends: Array, sd: Array, most: float = _POOR) -> Mask:
    """For each coefficient, from (lower and upper, coefficients)."""
    errors = abs(true_ends - ends) / sd
    turned = (np.sign(ends) * true_ends < 0) & (errors > _TURNING) & (abs(true_ends) > _CLEAR * sd)
    found: Mask = np.logical_or(*((errors > most) | turned))
    return found


class Correction(NamedTuple):
    """The posterior itself, if it could be sampled, and its `ends` where the normal's were off."""

    corrected: SampledPosterior | None
    ends: dict[str, Array]
    misleading: bool = True  # whether the normal's were far off, or turned a conclusion


class LaplaceCheck:
    """With many rows, the most influential keep their own likelihood and the rest their
    quadratics, so that the cost does not grow with the data.
    """

    def __init__(self, normal: LaplacePosterior) -> None:
        self._normal = normal
        chosen, stands_for = _influential(normal)
        self._model = normal.model.take(chosen)
        [self._rows] = normal.quadratics(self._model)
        self._weights = stands_for * self._model.outcomes.counts
        # Such rows, if they stand for many, would add the noise of their sample and nothing else.
        noisy = (stands_for > 1) & (self._rows.variance < _QUADRATIC)
        self._skew_weights = np.where(noisy, 0.0, self._weights)

    def _beyond_quadratics(self, shifts: Iterable[Array], weights: Array) -> list[Array]:
        """What the log-likelihood gains beyond its quadratic, for each stack of shifts in eta."""
        rows, (score, curvature) = self._rows, self._rows.derivatives
        at_mode, slopes, bends = rows.outcomes.log(rows.eta), weights * score, weights * curvature
        return [
            (rows.outcomes.log(rows.eta + s) - at_mode) @ weights - s @ slopes + s**2 @ bends / 2
            for s in shifts
        ]

    @np.errstate(over="ignore", invalid="ignore")
    def log_ratios(self, seed: int = 1) -> Array:
        """log(posterior / approximation) at draws from the latter, up to a constant.

        The normal prior cancels, leaving what the log-likelihoods have beyond their quadratics.
        """
        rows, rng = self._rows, np.random.default_rng(seed)
        shape = _DRAWS_AT_ONCE, len(rows.directions)
        count = min(max(_BUDGET // len(rows.eta), _LEAST_DRAWS), _MOST_DRAWS)
        shifts = (rng.standard_normal(shape) @ rows.directions for _ in range(count // shape[0]))
        return np.hstack(self._beyond_quadratics(shifts, self._weights))

    def khat(self, seed: int = 1) -> float:
        """The Pareto tail index of those ratios."""
        return pareto_khat(self.log_ratios(seed))

    @cached_property
    @np.errstate(all="ignore")
    def errors(self) -> Array:
        """Roughly how far the ends of each interval are off, in sds: (lower and upper, columns).

        One part is what the density lacks at the end itself, and the other is the drift of the
        mean that the other coefficients' skew brings (Tierney and Kadane, 1986).
        """
        rows, weights, normal = self._rows, self._skew_weights, self._normal
        along = (normal.reported_root / normal.marginals.scale[:, None]) @ rows.directions
        below, above = self._beyond_quadratics([-_REACH * along, _REACH * along], weights)
        third = (rows.derivatives[1] - rows.outcomes.derivatives(rows.eta + _DELTA)[1]) / _DELTA
        drift = (along * (rows.variance - along**2 / 3)) @ (third * weights) / 2
        return np.nan_to_num(drift + np.array([-below, above]) / _REACH, nan=np.inf)

    @cached_property
    def _reduced(self) -> Model:
        """The influential rows, under a prior that has taken in the quadratics of the others."""
        normal, rows, weights = self._normal, self._rows, self._skew_weights
        if len(weights) == len(normal.model.inputs):
            return normal.model
        score, curvature = rows.derivatives
        information = (rows.directions * weights * curvature) @ rows.directions.T
        values, vectors = np.linalg.eigh(np.eye(len(information)) - information)
        values = np.maximum(values, 1e-6)  # a sample can seem to hold more than the whole
        pull = vectors @ ((rows.directions @ (weights * score)) @ vectors / values)
        whitening = (vectors * np.sqrt(values)).T @ normal.last.precision_root
        mean = normal.mode - normal.root @ pull
        return self._model.under_normal(whitening, mean).weighted(weights)

    def _sampled(self, seed: int) -> SampledPosterior | None:
        """None for too many columns. Raises NoAnswerError unless the chains mix."""
        from bayescli.core.models.engines import sampled

        if self._model.fixed.size > _MOST_SAMPLED:
            return None
        return sampled.fit(
            self._reduced, Run(chains=16 if len(self._weights) < 300 else 8, seed=seed)
        )

    def corrected(self, level: float, kind: IntervalKind, seed: int) -> Correction | None:
        """None if the normal's intervals will do."""
        marginals, corrected = self._normal.marginals, None
        ends, sd = floats(marginals.interval(level)), marginals.scale
        if not _matter(ends, ends + self.errors * sd, sd).any():
            return None
        with suppress(NoAnswerError):
            corrected = self._sampled(seed)
        if corrected is None:
            return Correction(None, {})
        true_ends = floats([marginal.interval(level, kind) for marginal in corrected.marginals])
        places = np.flatnonzero(_matter(ends, true_ends.T, sd)).tolist()
        misleading = bool(_matter(ends, true_ends.T, sd, _MISLEADING).any())
        named = {corrected.names[place]: true_ends[place] for place in places}
        return Correction(corrected, named, misleading) if places else None

    @np.errstate(over="ignore", invalid="ignore")
    def _resampled(self, count: int, rng: np.random.Generator) -> Array | None:
        """By importance resampling (Rubin, 1988); None if the weights are worth fewer draws."""
        normal, model = self._normal, self._reduced
        rounds, width = -(-count * _PROPOSALS_PER_DRAW // _PROPOSALS_AT_ONCE), model.fixed.size
        shape = rounds * _PROPOSALS_AT_ONCE, width
        t = rng.standard_normal(shape) * np.sqrt(_DF / rng.chisquare(_DF, (shape[0], 1)))
        points = normal.mode + t @ normal.root.T
        parts = (part for some in np.split(points, rounds) for part in chunks(model, some))
        logs = np.concatenate([rows.log(eta) @ rows.counts for _, rows, eta in parts])
        logs -= (model.fixed.distances(points) ** 2).sum(axis=1) / 2
        logs += (_DF + width) / 2 * np.log1p(np.vecdot(t, t) / _DF)
        weights = special.softmax(np.where(np.isnan(logs), -np.inf, logs))
        if not count * (weights @ weights) <= 1:
            return None
        marks = (rng.random() + np.arange(count)) / count  # systematic, so that few draws repeat
        return floats(points[np.searchsorted(np.cumsum(weights)[:-1], marks, side="right")])

    def draws_if_poor(self, count: int, rng: np.random.Generator) -> Array | None:
        """`count` draws of the coefficients, or None if the approximation will do.

        Each of many models needs only a few, for which a chain's warm-up would take far too long.
        """
        if abs(self.errors).max(initial=0) <= _POOR:
            return None
        if (points := self._resampled(count, rng)) is not None:
            return points
        if (corrected := self._sampled(int(rng.integers(2**32)))) is None:
            raise NoAnswerError(
                "The normal approximation is too poor to predict from, and the columns are "
                "too many to sample. Merge rare levels, or save one model with `bayescli laplace "
                "--mcmc`."
            )
        return corrected.sample.thinned(count).predictors[0].coefficients
