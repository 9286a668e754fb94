"""A bend that the model misses: whether powers of a column's ranks would improve the fit."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.checks.evidence import (
    DECISIVE,
    Misfit,
    Projection,
    f_chance,
    less_projection,
    orthonormal,
)

_OF_NOISE = 0.2  # the least sd of a bend that matters, as a share of the noise's
_ON_LINK = 0.3  # or in log odds or log rates, whose single rows may be nearly all noise
_OF_SIGNAL = 0.05  # as a share of the sd of the fit itself
_ROBUST_CHANCE = 0.01


def rank_powers(x: Array) -> Array:
    """A few powers of the ranks, which no far value can dominate. Two values have none."""
    ordered = np.sort(x)
    degree = min(int(np.count_nonzero(np.diff(ordered))), 2 + len(x) // 20, 4)
    ranks = (ordered.searchsorted(x) + ordered.searchsorted(x, "right")) / len(x) - 1
    return floats(np.vander(ranks, degree + 1)[:, :-1] if degree > 1 else np.zeros((len(x), 0)))


def _new_directions(fit: Projection, columns: Array) -> Array:
    """An orthonormal basis of what the weighted `columns` add to the fit's own."""
    left = less_projection(columns, fit.basis)
    return orthonormal(left[:, np.vecdot(left.T, left.T) > 1e-12 * np.vecdot(columns.T, columns.T)])


def _chance(fit: Projection, directions: Array) -> float:
    along = directions.T @ fit.residuals
    return f_chance(float(along @ along), fit.square, len(along), fit.residual_df)


def _robust_chance(fit: Projection, directions: Array) -> float:
    """By the HC3 sandwich, so that a few noisy rows do not pass for a bend."""
    along = directions.T @ fit.residuals
    spare = np.maximum(1 - fit.leverages - np.vecdot(directions, directions), 1e-6)
    parts = directions * ((fit.residuals - directions @ along) / spare)[:, None]
    sandwich = parts.T @ parts + 1e-20 * (along @ along) * np.eye(len(along))
    wald = along @ np.linalg.solve(sandwich, along) / len(along)
    return float(special.fdtrc(len(along), fit.residual_df - len(along), wald))


def survives_whitening(fit: Projection, x: Array, rho: float) -> bool:
    """Whether a bend is still decisive if neighbouring rows have this correlation."""
    columns = np.column_stack([fit.basis, fit.weighted(rank_powers(x)), fit.residuals])
    columns, width = columns[1:] - rho * columns[:-1], fit.basis.shape[1]
    white = Projection.of(columns[:, :width], columns[:, -1])
    return _chance(white, _new_directions(white, columns[:, width:-1])) < DECISIVE


def curve_misfit(fit: Projection, numbers: Sequence[Array], signal: float = 0.0) -> Misfit | None:
    """The clearest bend along one of the `numbers`, with its sd as a share of the noise's.

    `signal` is the sd of the fitted values on the scale of the residuals, beside which a bend
    may be negligible.
    """
    if not (fit.is_checkable and numbers):
        return None
    directions = [_new_directions(fit, fit.weighted(rank_powers(x))) for x in numbers]
    chances = [_chance(fit, each) for each in directions]
    column = int(np.argmin(chances))
    if chances[column] * len(numbers) > DECISIVE:
        return None
    explained = float(np.sum((directions[column].T @ fit.residuals) ** 2))
    size = np.sqrt(explained / max(fit.square - explained, 1e-12 * explained))
    on_link = 0.0 if fit.roots is None else np.sqrt(explained / (fit.roots @ fit.roots))
    large = size > _OF_NOISE or on_link > _ON_LINK
    visible = np.sqrt(explained / len(fit.basis)) > _OF_SIGNAL * signal
    if large and visible and _robust_chance(fit, directions[column]) < _ROBUST_CHANCE:
        return Misfit(float(size), column)
    return None


def sufficient_degree(fit: Projection, x: Array) -> int | None:
    """2 or 3, if a polynomial of that degree leaves no sign of the bend along x."""
    scaled = (x - x.mean()) / x.std()
    for degree in (2, 3):
        richer = fit.including(np.vander(scaled, degree + 1)[:, :-2])
        left = _new_directions(richer, fit.weighted(rank_powers(x)))
        if not richer.is_checkable or _chance(richer, left) > 5 * DECISIVE:
            return degree
    return None


def curvature_basis(x: Array) -> Array:
    """Enough columns to take up any gentle bend along x."""
    return np.hstack([rank_powers(x), np.vander((x - x.mean()) / x.std(), 4)[:, :-2]])
