"""The evidence for a prior that shrinks slopes, and the posterior of its hyperparameter."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.linear._maps import Map
from bayescli.core.linear.fit import Fit
from bayescli.core.linear.summary import NOISE, lengths
from bayescli.core.numerics.logs import log_sum
from bayescli.core.numerics.quadrature import Integral, LogFunction, integrate
from bayescli.core.numerics.roots import peak
from bayescli.errors import InputError, NoAnswerError

_GRADED = 1e5  # the ratio of singular values past which the usual SVD loses the small ones
_SURPRISING = 1e-3
_STEP = 0.25  # no two peaks are closer, since each direction switches on over several units
_DEPTH = 36  # the grid ends where the density has fallen by this many factors of e
_MOST_NODES = 2**14
_LIMIT = 600  # on the logarithm, so that the hyperparameter stays within float range


@dataclass(frozen=True)
class SvdRegression:
    """A regression of y on the columns Z = U diag(`values`) `axes`.T, one direction at a time.

    `scores` are U'y, and `residual` is the length of the rest of y. Past `rank`, both `values`
    and `scores` are zero. A thin spectrum of a wide Z has only as many directions as Z has rows.
    """

    values: Array
    axes: Array
    scores: Array
    residual: float
    rank: int

    @classmethod
    def of(
        cls, factor: Array, mapping: Map, response: Array, thin: bool = False
    ) -> "SvdRegression":
        """For Z = `factor` @ `mapping`. The working `factor` decides the rank."""
        if not factor.size:
            zeros = np.zeros(0 if thin else mapping.shape[0])
            axes = np.eye(mapping.shape[0], len(zeros))
            return cls(zeros, axes, zeros, float(lengths(response)), 0)
        with np.errstate(over="ignore", invalid="ignore"):
            matrix, sizes = factor @ mapping, lengths(factor)
        if not abs(matrix).max() < 1e120:
            raise InputError("The prior is too wide for columns of this size. Rescale either.")
        scaled = np.linalg.svd(factor / np.where(sizes > 0, sizes, 1), compute_uv=False)
        left, values, rows = np.linalg.svd(matrix, full_matrices=not thin)
        rank = int((scaled > NOISE * scaled[0]).sum())
        if rank and values[0] > _GRADED * values[rank - 1]:
            left, values, rows = _graded_svd(matrix, thin)
        rank = min(rank, int(np.count_nonzero(values)))
        scores = response @ left[:, :rank]
        residual = float(lengths(response - left[:, :rank] @ scores))
        rest = (0, len(rows) - rank)
        return cls(np.pad(values[:rank], rest), rows.T, np.pad(scores, rest), residual, rank)

    @property
    def solution(self) -> Array:
        """The shortest least-squares coefficients of Z."""
        return floats(self.axes @ (self.scores / np.where(self.values > 0, self.values, 1)))


def _graded_svd(matrix: Array, thin: bool) -> tuple[Array, Array, Array]:
    """Jacobi's method keeps every singular value accurate however rows and columns are scaled."""
    from scipy.linalg.lapack import dgejsv

    rows, columns = matrix.shape
    if thin and rows < columns:
        right, values, left = _graded_svd(matrix.T, thin)
        return left.T, values, right.T
    tall = np.pad(matrix, ((0, max(columns - rows, 0)), (0, 0)))
    values, left, right, work, _, failed = dgejsv(tall, joba=2, jobr=0, jobp=0)
    if failed:
        raise NoAnswerError("The columns could not be decomposed. Rescale them, or use fewer.")
    return left[:rows], values * work[0] / work[1], right.T


@np.errstate(all="ignore")
def log_fit_gain(explained: Array, left: Array, rows: int, sigma: float | None) -> Array:
    """What a log Bayes factor gains when slopes explain part of a sum of squares."""
    if sigma is None:
        return floats(rows / 2 * np.log1p(explained / left))
    return floats(explained / sigma / sigma / 2)


def prior_data_conflict(
    misfit: float, rank: int, residual: float, df: int, sigma: float | None
) -> bool:
    """Whether the coefficients lie much further out than the prior expects.

    Under the prior, `misfit` is σ² χ²(rank), and the sum of squares `residual` is σ² χ²(df).
    With σ unknown, a misfit matters once it doubles the estimate of σ².
    """
    if sigma is not None:
        return bool(rank and special.chdtrc(rank, misfit / sigma / sigma) < _SURPRISING)
    if not (rank and df > 0 and misfit > residual):
        return False
    return bool(special.betainc(df / 2, rank / 2, residual / (misfit + residual)) < _SURPRISING)


def peaks(log_density: LogFunction, low: float, high: float) -> Array:
    """The local maxima strictly between the bounds, highest first."""
    grid = np.arange(low, high + _STEP, _STEP)
    log_densities = log_density(grid)
    maxima = 1 + np.flatnonzero(
        (log_densities[1:-1] > log_densities[:-2]) & (log_densities[1:-1] >= log_densities[2:])
    )
    maxima = maxima[np.argsort(-log_densities[maxima])[:8]]
    found = peak(log_density, grid[maxima - 1], grid[maxima + 1])
    return floats(found[np.argsort(-log_density(found))])


@dataclass(frozen=True)
class HyperPosterior:
    """Of one hyperparameter's logarithm, as an integral and as an even grid that reproduces it."""

    log_density: LogFunction
    integral: Integral
    nodes: Array

    @classmethod
    def of(cls, log_density: LogFunction, low: float, high: float) -> "HyperPosterior":
        """For a density with all its mass between the bounds."""
        low, high = max(low, -_LIMIT), min(high, _LIMIT)
        integral = integrate(log_density, [low, high, *peaks(log_density, low, high)])
        points = np.unique(integral.nodes)
        log_densities = log_density(points)
        inside = np.flatnonzero(log_densities >= log_densities.max() - _DEPTH)
        start, end = points[np.clip([inside[0] - 1, inside[-1] + 1], 0, len(points) - 1)]
        tolerance = 1e-10 + 1e-14 * abs(log_densities.max())
        count = max(32, int((end - start) / (2 * _STEP)))
        while count < _MOST_NODES:
            nodes, step = np.linspace(start, end, count, retstep=True)
            if abs(log_sum(log_density(nodes)) + np.log(step) - integral.log_value) < tolerance:
                return cls(log_density, integral, nodes)
            count += count // 2
        raise NoAnswerError("An integral did not converge. Give --lambda or --sigma a value.")

    @property
    def median(self) -> float:
        """The point with half of the mass below it."""
        return float(self.integral.tail_point(0.5, upper=False))

    def mixture(self, components: Callable[[Array], Fit]) -> Fit:
        """Weigh the fits that `components` gives at the nodes."""
        log_densities = self.log_density(self.nodes)
        return replace(
            components(self.nodes),
            log_weights=log_densities - log_sum(log_densities),
            wider=lambda: self._widened().mixture(components),
        )

    def _widened(self) -> "HyperPosterior":
        count, step = len(self.nodes), self.nodes[1] - self.nodes[0]
        nodes = self.nodes[0] + step * np.arange(-count // 2, count + count // 2)
        return replace(self, nodes=nodes[abs(nodes) <= _LIMIT])
