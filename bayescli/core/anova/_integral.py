"""The integral over the log g's, by adaptive importance sampling on quasi-random points.

Each log g is mapped to a normal score through its own conditional density, which takes out the
skew and the heavy tail. What is left is close to a correlated normal, which is then fitted.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import LOG_2PI, log_sum
from bayescli.errors import NoAnswerError

LogDensity = Callable[[Array], Array]

_HIGHEST = math.log(1e12)  # rounding takes over from here, and the prior has next to no mass left
_PERFECT = math.log(1e10)
_BELOW_PRIOR = 30.0  # no log g lies this far below the prior's peak
_SLICE_POINTS, _KNOTS, _SWEEPS = 41, 400, 12
_WIDENING = 1.12  # keeps the weights bounded
_SHIFTS, _FIRST_POINTS, _MOST_POINTS = 16, 128, 2**15
_AIM, _WORST = 0.002, 0.007  # standard errors of the logarithm


@dataclass(frozen=True)
class LogIntegral:
    """A logarithm, and its standard error."""

    log: float
    error: float


@dataclass(frozen=True)
class _MarginalMap:
    """A piecewise linear map from normal scores to one log g."""

    scores: Array
    knots: Array
    mean: float
    sd: float

    def log_slope(self, scores: Array) -> Array:
        pieces = np.searchsorted(self.scores[1:-1], scores)
        return floats(np.log(np.diff(self.knots) / np.diff(self.scores))[pieces])


def _margin(log_f: LogDensity, point: Array, axis: int, sd: float, lowest: float) -> _MarginalMap:
    """From the density along one axis, on a grid that is dense near the point and reaches far."""
    start, end = np.arcsinh((floats([lowest, _HIGHEST]) - point[axis]) / sd)
    nodes, knots = (
        point[axis] + sd * np.sinh(np.linspace(start, end, n)) for n in (_SLICE_POINTS, _KNOTS)
    )
    points = np.tile(point, (len(nodes), 1))
    points[:, axis] = nodes
    logs = log_f(points)
    middles = (knots[1:] + knots[:-1]) / 2
    masses = np.exp(np.interp(middles, nodes, np.maximum(logs - logs.max(), -60))) * np.diff(knots)
    masses /= masses.sum()
    mean = float(masses @ middles)
    sd = math.sqrt(masses @ (middles - mean) ** 2)
    below = np.cumsum(masses)[:-1]
    inner = (below > 1e-10) & (below < 1 - 1e-10) & (masses[:-1] > 1e-14)
    scores = np.concatenate([[-12], special.ndtri(below[inner]), [12]])
    return _MarginalMap(scores, knots[np.concatenate([[True], inner, [True]])], mean, sd)


@dataclass(frozen=True)
class _Proposal:
    """Normal scores with a mean and a Cholesky factor, mapped through the margins."""

    margins: list[_MarginalMap]
    mean: Array
    root: Array

    @property
    def centre(self) -> Array:
        return floats([margin.mean for margin in self.margins])

    @property
    def sds(self) -> Array:
        return floats([margin.sd for margin in self.margins])

    def points(self, normals: Array) -> Array:
        pairs = zip((self.mean + normals @ self.root.T).T, self.margins, strict=True)
        return np.column_stack([np.interp(z, m.scores, m.knots) for z, m in pairs])

    def scores(self, points: Array) -> Array:
        pairs = zip(points.T, self.margins, strict=True)
        return np.column_stack([np.interp(x, m.knots, m.scores) for x, m in pairs])

    def logpdf(self, points: Array) -> Array:
        scores = self.scores(points)
        normals = (scores - self.mean) @ np.linalg.inv(self.root).T
        slopes = sum(m.log_slope(z) for z, m in zip(scores.T, self.margins, strict=True))
        log_volume = np.log(np.diag(self.root)).sum() + slopes
        return floats(-(normals**2 + LOG_2PI).sum(axis=1) / 2 - log_volume)

    def refitted(self, points: Array, weights: Array) -> "_Proposal":
        """The weighted moments, drawn towards the present ones where few points carry weight."""
        scores, effective = self.scores(points), 1 / (weights @ weights)
        trust = effective / (effective + 10 * len(self.mean))
        mean = weights @ scores
        covariance = _WIDENING**2 * ((scores - mean).T * weights) @ (scores - mean)
        root = np.linalg.cholesky(trust * covariance + (1 - trust) * self.root @ self.root.T)
        return replace(self, mean=trust * mean + (1 - trust) * self.mean, root=floats(root))


def _around_a_peak(log_f: LogDensity, peaks: Array, start: Array, order: list[int]) -> _Proposal:
    """Move each log g to its conditional mean in turn."""
    point, sds = start.copy(), np.full(len(peaks), 10.0)
    margins: dict[int, _MarginalMap] = {}
    for _ in range(_SWEEPS):
        before = point.copy(), sds.copy()
        for axis in order:
            margin = _margin(log_f, point, axis, sds[axis], peaks[axis] - _BELOW_PRIOR)
            margins[axis], point[axis], sds[axis] = margin, margin.mean, margin.sd
        if (np.abs(point - before[0]) < 0.3 * sds).all() and (sds > before[1] / 2).all():
            break
    in_order = [margins[axis] for axis in range(len(peaks))]
    return _Proposal(in_order, np.zeros(len(peaks)), _WIDENING * np.eye(len(peaks)))


def _proposals(log_f: LogDensity, peaks: Array) -> list[_Proposal]:
    """One for each peak: a large effect might instead be noise, or belong to another term."""
    order, free = list(range(len(peaks)))[::-1], np.full(len(peaks), _PERFECT)
    found = [_around_a_peak(log_f, peaks, free, order)]
    large = np.flatnonzero(found[0].centre > peaks + 3).tolist()
    # Of two terms that can explain the same effect, the one that moves first gives it up.
    searches = [(free, sorted(order, key=axis.__ne__)) for axis in large]
    for start, its_order in [*searches, (peaks, order)] if large else []:
        other = _around_a_peak(log_f, peaks, start, its_order)
        log_values = log_f(floats([other.centre, found[0].centre]))
        is_new = all((np.abs(other.centre - one.centre) > one.sds).any() for one in found)
        if is_new and log_values[0] > log_values[1] - 15:
            found.append(other)
    return found


def _normals(shifts: Array, start: int, end: int) -> Array:
    """Richtmyer's sequence, once for each random shift, whose scatter then gives the error."""
    primes = [n for n in range(2, 200) if all(n % k for k in range(2, n))][: shifts.shape[1]]
    uniform = (shifts[:, None] + np.arange(start, end)[:, None] * np.sqrt(primes)) % 1
    folded = np.clip(np.abs(2 * uniform - 1), 1e-12, 1 - 1e-12)
    return floats(special.ndtri(folded).reshape(-1, shifts.shape[1]))


def _weighted(log_f: LogDensity, proposals: list[_Proposal], normals: Array) -> tuple[Array, Array]:
    """Each proposal's points, and their log weights against the sum of all the proposals."""
    points = floats([proposal.points(normals) for proposal in proposals])
    flat = points.reshape(-1, normals.shape[1])
    logs = log_f(flat) - log_sum([proposal.logpdf(flat) for proposal in proposals], axis=0)
    return points, logs.reshape(len(proposals), -1)


def _adapted(log_f: LogDensity, proposals: list[_Proposal], shift: Array) -> list[_Proposal]:
    for _ in range(4):
        points, logs = _weighted(log_f, proposals, _normals(shift, 0, 1024))
        if np.exp(logs - log_sum(logs.ravel()))[points.max(axis=-1) > _PERFECT].sum() > 0.01:
            raise NoAnswerError(
                "The factors fit the response all but perfectly, so the Bayes factors are "
                "infinite. Check that the response is a measurement, and that no row is repeated."
            )
        weights = np.exp(logs - log_sum(logs)[:, None])
        proposals = list(map(_Proposal.refitted, proposals, points, weights))
        if (weights**2).sum(axis=1).max() < 2 / weights.shape[1]:
            break
    return proposals


def log_evidence(
    log_likelihood: LogDensity, scales: Array, rng: np.random.Generator
) -> LogIntegral:
    """Average the likelihood over g ~ inverse gamma(1/2, scale²/2) for each of the scales."""
    if not len(scales):
        return LogIntegral(0.0, 0.0)
    peaks = 2 * np.log(scales)

    def log_f(log_g: Array) -> Array:
        log_prior = -(LOG_2PI + log_g - peaks + np.exp(peaks - log_g)).sum(axis=1) / 2
        return floats(log_prior + log_likelihood(log_g))

    proposals = _adapted(log_f, _proposals(log_f, peaks), rng.random((1, len(scales))))
    shifts, totals = rng.random((_SHIFTS, len(scales))), np.full(_SHIFTS, -np.inf)
    start, end = 0, _FIRST_POINTS
    while True:
        logs = log_sum(_weighted(log_f, proposals, _normals(shifts, start, end))[1], axis=0)
        totals = np.logaddexp(totals, log_sum(logs.reshape(_SHIFTS, -1)))
        shares = np.exp(totals - log_sum(totals))
        error = float(shares.std(ddof=1)) * math.sqrt(_SHIFTS)
        if error < (_AIM if end < _MOST_POINTS else _WORST):
            return LogIntegral(float(log_sum(totals)) - math.log(_SHIFTS * end), error)
        if end >= _MOST_POINTS:
            raise NoAnswerError(
                "The integral over the effects' sizes did not converge. Use fewer terms, or check "
                "whether two factors stand for the same thing."
            )
        start, end = end, 2 * end
