"""Modes and highest-density regions of a density that may have several peaks."""

import numpy as np

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import _TINY_LEVEL, Distribution, IntervalKind, Piece
from bayescli.core.numerics.roots import peak, solve
from bayescli.core.numerics.shortest import shortest_interval

_HUGE = 1e300  # stands in for an infinite log density, so that differences stay defined
_FLAT = 1e-11  # a smaller change in log density is rounding


def _log_density(distribution: Distribution, x: Array) -> Array:
    return floats(np.clip(distribution.logpdf(x), -_HUGE, _HUGE))


def turning_points(distribution: Distribution) -> Array:
    """The ends of the mass and each peak and trough between, so the density is monotone between."""
    edges = [edge for edge in distribution.support if np.isfinite(edge)]
    marks = np.union1d(distribution.breakpoints(), edges)
    if len(marks) < 2:
        return marks  # all of the mass rounds to one number
    grid = np.unique(np.linspace(marks[:-1], marks[1:], 5))
    steps = np.diff(_log_density(distribution, grid))
    moving = np.flatnonzero(np.abs(steps) > _FLAT)
    directions = np.sign(steps[moving])
    turns = np.flatnonzero(directions[:-1] != directions[1:])
    inner = peak(
        lambda x: directions[turns] * _log_density(distribution, x),
        grid[moving[turns]],
        grid[moving[turns + 1] + 1],
    )
    return np.unique(np.concatenate([grid[[0, -1]], inner]))


def highest_region(distribution: Distribution, level: float) -> list[Piece]:
    """The stretches where the density is above the height that leaves `level` of the mass."""
    require_interval(level, "hdi")
    if level < _TINY_LEVEL and np.isfinite(distribution.logpdf(distribution.mode)):
        lower, upper = distribution._around_mode(level)
        return [(float(lower), float(upper))]
    points = turning_points(distribution)
    starts, ends, log_densities = points[:-1], points[1:], _log_density(distribution, points)
    rising = log_densities[1:] >= log_densities[:-1]
    direction = np.where(rising, 1.0, -1.0)

    def crossings(cutoff: Array) -> Array:
        return solve(lambda x: direction * (_log_density(distribution, x) - cutoff), starts, ends)

    def stretches(cuts: Array) -> tuple[Array, Array]:
        return np.where(rising, cuts, starts), np.where(rising, ends, cuts)

    def mass(cuts: Array) -> Array:
        return floats(distribution.mass(*stretches(cuts)).sum())

    # The cut is no lower than the density that would spread the excluded mass over the range.
    lowest = np.log(1 - level) - np.log(points[-1] - points[0]) - 1
    cutoff = solve(lambda h: level - mass(crossings(h)), lowest, min(log_densities.max() + 1, 745))
    # Where the density is flat at the cut, the mass jumps; take just enough of the flat part.
    inner, outer = crossings(cutoff + 100 * _FLAT), crossings(cutoff - 100 * _FLAT)
    share = solve(lambda t: mass(inner + t * (outer - inner)) - level, 0.0, 1.0)
    return _joined(*stretches(inner + share * (outer - inner)), log_densities > cutoff)


def _joined(lowers: Array, uppers: Array, high: np.typing.NDArray[np.bool_]) -> list[Piece]:
    """Merge stretches that touch. An empty one counts if it is a spike narrower than a float."""
    pieces: list[Piece] = []
    keep = (uppers > lowers) | high[:-1] | high[1:]
    for lower, upper in zip(lowers[keep].tolist(), uppers[keep].tolist(), strict=True):
        if pieces and pieces[-1][1] >= lower:
            lower = pieces.pop()[0]
        pieces.append((lower, upper))
    return pieces


class Multimodal(Distribution):
    """A distribution whose mode and HDI must be searched for. Both need scalar parameters."""

    @property
    def mode(self) -> Array:
        points = turning_points(self)
        return floats(points[np.argmax(self.logpdf(points))])

    def pieces(self, level: float = 0.95, kind: IntervalKind = "eti") -> list[Piece]:
        return highest_region(self, level) if kind == "hdi" else super().pieces(level, kind)

    def _hdi(self, level: float) -> tuple[Array, Array]:
        if self.mean.ndim:
            # Many at once, as for fitted groups or coefficients: take each to have one peak.
            if level < _TINY_LEVEL:
                return shortest_interval(self.tail_point, self.logpdf, level)
            return super()._hdi(level)
        pieces = self.pieces(level, "hdi")
        return floats(pieces[0][0]), floats(pieces[-1][1])
