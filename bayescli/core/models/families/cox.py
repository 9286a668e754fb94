"""Times to an event, whose hazards are proportional to a baseline of any shape (Cox, 1972)."""

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Family, Outcomes
from bayescli.core.models.families.links import LOG, Support, exp
from bayescli.core.models.hazards import HazardCurves, RiskSets

_CELLS = 50_000  # draws times rows at a time, so that temporaries stay in the cache


def _curves(auxiliary: tuple[object, ...]) -> HazardCurves:
    [curves] = auxiliary
    assert isinstance(curves, HazardCurves)
    return curves


class _AnchoredLikelihood:
    """The partial likelihood, times a normal factor on the mean eta of each stratum's events.

    The former ignores those means, which the sampler's normal stand-in cannot. The factor makes
    them agree, and is a constant once the effects of the term `strata` are integrated out.
    """

    def __init__(self, rows: Outcomes) -> None:
        self._sets = RiskSets(rows)
        self._strata = np.zeros(len(rows.y), np.intp) if rows.strata is None else rows.strata
        idle = np.bincount(self._strata, self._sets.ended) == 0
        self._anchors = floats(self._sets.ended | idle[self._strata])
        self._weights = rows.counts * self._anchors
        self._totals = np.maximum(np.bincount(self._strata, self._weights), 1)
        self._last = np.zeros(0), np.zeros(0), np.zeros(0)

    def _evaluate(self, eta: Array) -> tuple[Array, Array]:
        total, scores = self._sets.evaluate(eta)
        if len(self._totals) == 1:
            levels = by_row = (eta @ self._weights)[:, None] / self._totals
        else:
            levels = [
                np.bincount(self._strata, each * self._weights) for each in eta
            ] / self._totals
            by_row = levels.take(self._strata, axis=1)
        scores -= by_row * self._anchors
        return total - levels**2 @ self._totals / 2, scores

    def at(self, eta: Array) -> tuple[Array, Array]:
        """The log-likelihood of each draw, and the scores. A sampler asks for these in turn."""
        if not np.array_equal(eta, self._last[0]):
            step = max(_CELLS // eta.shape[1], 1)
            parts = [self._evaluate(eta[at : at + step]) for at in range(0, len(eta), step)]
            totals, scores = map(np.concatenate, zip(*parts, strict=True))
            self._last = eta.copy(), totals, scores
        return self._last[1:]

    def expected_events(self, eta: Array) -> Array:
        """Of each row, which stand in for its curvature."""
        return floats(np.maximum(self._anchors - self._sets.evaluate(eta)[1], 0))


class Cox(Family):
    """The hazard is exp(eta) times the baseline's. Where `size` is 0, the row is right-censored.

    Once a model is fitted, its term `strata` adds the rows' baselines as a second value. Until then
    they are integrated out, and the rows have only a likelihood that they share.
    """

    name, title, takes, link = "cox", "Cox", "event", LOG
    support = Support("a length of time, 0 or more", 0.0, closed_below=True)
    absorbs_intercept = has_baseline = True
    likelihood = "a lifetime whose hazard is a baseline's multiplied by exp(eta)"
    scale, multiplied = "log hazard", "hazard"

    @np.errstate(all="ignore")
    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        if not auxiliary:
            totals = rows.cached(_AnchoredLikelihood).at(eta)[0]
            return np.broadcast_to(totals[:, None] / rows.counts.sum(), eta.shape)
        curves, risk = _curves(auxiliary), exp(eta)
        logs = curves.log_likelihood(rows.y, rows.sizes, risk)
        return logs if rows.entry is None else logs + risk * curves.cumulative(rows.entry)

    def score(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        if auxiliary:
            return super().derivatives(rows, eta, *auxiliary)[0]
        return rows.cached(_AnchoredLikelihood).at(eta)[1].copy()

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        if auxiliary:
            return super().derivatives(rows, eta, *auxiliary)
        return self.score(rows, eta), rows.cached(_AnchoredLikelihood).expected_events(eta)

    def separation_signs(self, rows: Outcomes) -> Array:
        return -floats(rows.censored)

    def restricted_mean(self, until: float, eta: Array, *auxiliary: Array) -> Array:
        return _curves(auxiliary).restricted_mean(until, exp(eta))

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        return self.restricted_mean(np.inf, eta, *auxiliary)

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        return _curves(auxiliary).mean_square(exp(eta)) - self.mean(eta, *auxiliary) ** 2

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        return floats(-np.expm1(-exp(eta) * _curves(auxiliary).cumulative(at)))

    def draw(
        self, rng: np.random.Generator, eta: Array, *auxiliary: Array, entry: Array | None = None
    ) -> Array:
        curves, more = _curves(auxiliary), rng.standard_exponential(eta.shape) * exp(-eta)
        return curves.inverse(more if entry is None else curves.cumulative(entry) + more)
