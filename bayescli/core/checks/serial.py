"""Errors that follow their neighbours: a check, and the variance of least squares under AR(1).

The check is Durbin and Watson's, with its exact mean and variance. The repair keeps the estimate,
and averages its exact variance over the restricted posterior of the correlation.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.checks.evidence import (
    MATERIAL_INFLATION,
    Misfit,
    Projection,
    less_projection,
    winsorised,
)
from bayescli.core.distributions import Distribution, Mixture, StudentT

# Each call goes through all the rows in order: columns, residuals, and the rows' relative sds.
Passes: TypeAlias = Callable[[], Iterable[tuple[Array, Array, Array | None]]]

BY_CHANCE = 0.005
_LEAST_RUN = 8
_SEARCHED, _NODES, _FEW_NODES, _NEGLIGIBLE = 41, 33, 7, 9.0


def is_sorted(response: Array, breaks: Mask | None = None) -> bool:
    """Whether it only rises or only falls, but for the steps that `breaks` marks, as between arms.

    The order of such rows was made from the response, and says nothing about time. A few steps
    back are taken for breaks too, between groups that nothing names, if much is undone that way.
    """
    every = np.diff(response)
    steps = every[~breaks] if breaks is not None and 3 * breaks.sum() < len(every) else every
    for sign in (1, -1):
        back = np.count_nonzero(sign * steps < 0)
        undone = 5 * abs(every[sign * every < 0]).sum() > abs(every).sum()
        if not back or (undone and _LEAST_RUN * back <= np.count_nonzero(steps)):
            return True
    return False


def _durbin_watson_z(basis: Array, residuals: Array) -> float:
    """How many sds the lag-1 correlation lies above its mean for independent errors."""
    rows, spare = len(basis), len(basis) - basis.shape[1]
    neighbours = np.zeros_like(basis)
    neighbours[1:] += basis[:-1] / 2
    neighbours[:-1] += basis[1:] / 2
    inner = basis.T @ neighbours
    mean = -np.trace(inner) / spare
    square = ((rows - 1) / 2 - 2 * np.vdot(neighbours, neighbours) + np.vdot(inner, inner)) / spare
    variance = max(2 * (square - mean**2) / (spare + 2), 1e-12)
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    return float((correlation - mean) / np.sqrt(variance))


def serial_misfit(fit: Projection, by_chance: float = BY_CHANCE) -> Misfit | None:
    """The lag-1 correlation of the residuals, if it makes some interval too narrow.

    Exempt sorted rows first, with `is_sorted`.
    """
    if not fit.is_checkable:
        return None
    matrix, basis, residuals = fit.matrix, fit.basis, fit.residuals
    z = _durbin_watson_z(basis, less_projection(winsorised(residuals), basis))
    # Rows seldom alternate, so that takes more evidence.
    if special.ndtr(-abs(z)) > (by_chance if z > 0 else by_chance / 10):
        return None
    correlation = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    columns = np.column_stack([np.ones(len(matrix)), matrix - matrix.mean(axis=0)])
    return Misfit(correlation) if inflates(columns, correlation) else None


def inflates(columns: Array, correlation: float) -> bool:
    """Whether errors so correlated make the variance of some column's slope much larger."""
    squares = np.maximum((columns**2).sum(axis=0), 1e-300)
    shared = (correlation * (columns[1:] * columns[:-1]).sum(axis=0) / squares).max(initial=0)
    return bool(1 + shared > MATERIAL_INFLATION * (1 - shared))


def within_groups(columns: Array, codes: Indices, varying: Array) -> Array:
    """What is left of the columns once each group has its own slopes on the `varying` ones.

    Only that is measured against the errors. The rest is measured against the groups' spread,
    which takes in their drift. A row of zeros parts each group from the next.
    """
    left = np.vstack([varying, columns.T])
    for place in range(len(varying)):
        along = left[place]
        squares = np.maximum(np.bincount(codes, along**2), 1e-300)
        for other in left[place + 1 :]:
            other -= along * (np.bincount(codes, along * other) / squares)[codes]
    left = left[len(varying) :]
    left = left[np.vecdot(left, left) > 1e-12 * np.vecdot(columns.T, columns.T)].T
    return floats(np.insert(left, np.flatnonzero(np.diff(codes)) + 1, 0, axis=0))


class _LaggedProducts:
    """All that the likelihood of AR(1) errors needs of some columns, with the response last."""

    def __init__(self, pieces: Iterable[Array]) -> None:
        self.n, self._squares, self._steps, ends = 0, floats(0), floats(0), floats([])
        for rows in pieces:
            ends = ends if self.n else rows[[0, 0]]  # the first row, and the latest
            steps = np.diff(rows, axis=0, prepend=ends[1:])
            self._squares = self._squares + rows.T @ rows
            self._steps = self._steps + steps.T @ steps
            self.n, ends[1] = self.n + len(rows), rows[-1]
        self._ends, self.width = ends.T @ ends, ends.shape[1] - 1

    def factors(self, correlations: Array) -> Array:
        """For each, the diagonal of the Cholesky factor of the whitened columns' products."""
        rho = correlations[:, None, None]
        products = rho * self._steps + (1 - rho) * ((1 - rho) * self._squares + rho * self._ends)
        products += np.eye(self.width + 1) * 1e-12 * products
        return floats(np.linalg.cholesky(products).diagonal(axis1=1, axis2=2))


def _correlation_posterior(products: _LaggedProducts, df: int) -> tuple[Array, Array, Array]:
    """Nodes, their weights, and the errors' sd at each, under a uniform prior.

    The nodes are even in atanh, and reach a memory several times as long as the series.
    """

    def log_posterior(nodes: Array) -> tuple[Array, Array]:
        factors = products.factors(np.tanh(nodes))
        logs = np.log(factors)
        # The first row's density gives one 1/cosh, and the prior in atanh two.
        density = -3 * np.log(np.cosh(nodes)) - logs[:, :-1].sum(axis=1) - df * logs[:, -1]
        return density - density.max(), factors[:, -1] * np.cosh(nodes) / np.sqrt(df)

    reach = np.arctanh(1 - 0.2 / products.n)
    nodes = np.linspace(-reach, reach, _SEARCHED)
    while True:
        likely = np.flatnonzero(log_posterior(nodes)[0] > -_NEGLIGIBLE)
        low, high = nodes[max(likely[0] - 1, 0)], nodes[min(likely[-1] + 1, _SEARCHED - 1)]
        if len(likely) > _SEARCHED // 4:
            break
        nodes = np.linspace(low, high, _SEARCHED)
    count = _FEW_NODES if high - low < 0.2 else _NODES
    nodes = low + (np.arange(count) + 0.5) * (high - low) / count
    density, noise = log_posterior(nodes)
    return np.tanh(nodes), np.exp(density) / np.exp(density).sum(), noise


def highest_correlation(fit: Projection) -> float:
    """The correlation that the posterior exceeds with a chance of 2.5%."""
    products = _LaggedProducts([np.column_stack([fit.basis, fit.residuals])])
    correlations, weights, _ = _correlation_posterior(products, fit.residual_df)
    return float(correlations[np.searchsorted(np.cumsum(weights), 0.975)])


def _filtered(rows: Array, rho: float, before: Array) -> Array:
    """f[t] = rho f[t-1] + rows[t], by doubling the span that each row has summed."""
    result, span = rows.copy(), 1
    result[0] += rho * before
    while span < len(rows) and abs(rho) ** span > 1e-12:
        result[span:] += rho**span * result[:-span]
        span *= 2
    return result


@dataclass(frozen=True)
class SerialErrors:
    """A mixture over the correlation. In each part, least squares errs by a Student-t with `df`.

    `noise` is the scale of one error, and `covariances` (parts, p, p) are the t's scale matrices.
    """

    correlations: Array
    weights: Array
    noise: Array
    covariances: Array
    df: int

    @property
    def correlation(self) -> float:
        """Its posterior mean."""
        return float(self.weights @ self.correlations)

    def combination(self, contrast: Array, estimate: float) -> Distribution:
        """The posterior of `contrast` times the coefficients, whose least squares is `estimate`."""
        scales = np.sqrt(self.covariances @ contrast @ contrast)
        return Mixture(self.weights, StudentT(self.df, np.full(len(scales), estimate), scales))

    @classmethod
    def of_passes(cls, passes: Passes) -> "SerialErrors":
        """In two passes and flat memory. The columns must be independent, and best centred.

        Any sds need only be in proportion.
        """
        products = _LaggedProducts(
            np.column_stack([matrix, residuals]) / (1 if sds is None else sds[:, None])
            for matrix, residuals, sds in passes()
        )
        width = products.width
        correlations, weights, noise = _correlation_posterior(products, products.n - width)
        gram, middles = np.zeros((width, width)), np.zeros((len(weights), width, width))
        carried = np.zeros((len(weights), width))
        for matrix, _, sds in passes():
            gram += matrix.T @ matrix
            scaled = matrix if sds is None else matrix * sds[:, None]
            for place, rho in enumerate(correlations):
                filtered = _filtered(scaled, rho, carried[place])
                middles[place] += scaled.T @ (filtered - scaled / 2)
                carried[place] = filtered[-1]
        inverse = np.linalg.inv(gram)
        covariances = noise[:, None, None] ** 2 * (inverse @ (middles + middles.mT) @ inverse)
        return cls(correlations, weights, noise, covariances, products.n - width)
