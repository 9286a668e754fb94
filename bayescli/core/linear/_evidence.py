"""What the priors that shrink slopes have in common."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.linear._maps import Map
from bayescli.core.linear.summary import NOISE, lengths
from bayescli.errors import InputError, NoAnswerError

_GRADED = 1e5  # the ratio of singular values past which the usual SVD loses the small ones
_SURPRISING = 1e-3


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
            return cls(
                zeros, np.eye(mapping.shape[0], len(zeros)), zeros, float(lengths(response)), 0
            )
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


def at_odds(misfit: float, rank: int, residual: float, df: int, sigma: float | None) -> bool:
    """Whether the coefficients lie much further out than the prior expects.

    Under the prior, `misfit` is σ² χ²(rank), and the sum of squares `residual` is σ² χ²(df).
    With σ unknown, a misfit matters once it doubles the estimate of σ².
    """
    if sigma is not None:
        return bool(rank and special.chdtrc(rank, misfit / sigma / sigma) < _SURPRISING)
    if not (rank and df > 0 and misfit > residual):
        return False
    return bool(special.betainc(df / 2, rank / 2, residual / (misfit + residual)) < _SURPRISING)
