"""Least squares with the uncertainty that serial or unequal errors leave it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.checks.serial import SerialErrors
from bayescli.core.checks.spread import sandwich
from bayescli.core.linear.fit import Fit, LocationsAndAxes

# Each call gives the working matrix, the response and any repeats of all the rows, in order.
Passes = Callable[[], Iterable[tuple[Array, Array, Array | None]]]

_PARTS = 128
_AS_GOOD_AS_NORMAL = 60.0  # degrees of freedom, past which one t serves for all the axes


def _orthonormal(flat: Fit, matrix: Array) -> Array:
    """Under a flat prior, the fit's own axes make the columns so, over all the rows."""
    return floats((matrix - flat.centre) @ (flat.working.axes * flat.axis_scales[0]))


def _whitened(flat: Fit, passes: Passes) -> Iterator[tuple[Array, Array, Array]]:
    for matrix, response, repeats in passes():
        residuals = response - (matrix - flat.centre) @ flat.working.means[0]
        yield (
            _orthonormal(flat, matrix),
            residuals,
            np.ones(len(matrix)) if repeats is None else repeats,
        )


def _along(flat: Fit, axes: Array, scales: Array, weights: Array, noise: Array, df: float) -> Fit:
    """A mixture whose parts have these `scales`, along `axes` among the orthonormal columns."""
    working, reported = (
        LocationsAndAxes(
            np.repeat(each.means, len(weights), axis=0), (each.axes * flat.axis_scales[0]) @ axes
        )
        for each in (flat.working, flat.reported)
    )
    return replace(
        flat,
        working=working,
        reported=reported,
        axis_scales=scales / noise[:, None],
        noise=noise,
        df=df,
        log_weights=np.log(np.maximum(weights, 1e-300)),
    )


def under_serial_errors(
    flat: Fit, passes: Passes, spread: tuple[Array, Array] | None = None
) -> Fit:
    """`spread`, if the noise is unequal too, has some rows of the matrix and their log sds.

    The parts share the axes of their mean covariance, which is therefore kept exactly.
    """
    slopes = np.zeros(len(flat.centre))
    if spread is not None:
        slopes = np.linalg.lstsq(_orthonormal(flat, spread[0]), spread[1] - spread[1].mean())[0]
    errors = SerialErrors.of_passes(
        lambda: ((x, left, np.exp(x @ slopes)) for x, left, _ in _whitened(flat, passes))
    )
    axes = np.linalg.eigh(np.tensordot(errors.weights, errors.covariances, 1))[1]
    scales = np.sqrt((axes * (errors.covariances @ axes)).sum(axis=1))
    return _along(flat, axes, scales, errors.weights, errors.noise, errors.df)


def under_unequal_spread(flat: Fit, passes: Passes) -> Fit:
    """Each axis has a t of its own, as a mixture of normals over a Latin hypercube of variances."""
    axes, scales, df = sandwich(lambda: _whitened(flat, passes))
    if df.min() > _AS_GOOD_AS_NORMAL:
        return _along(flat, axes, scales[None], np.ones(1), flat.noise, float(df.min()))
    areas = np.tile((np.arange(_PARTS) + 0.5) / _PARTS, (len(df), 1))
    squares = special.chdtri(df, np.random.default_rng(0).permuted(areas, axis=1).T) / df
    weights, noise = np.full(_PARTS, 1 / _PARTS), np.repeat(flat.noise, _PARTS)
    return _along(flat, axes, floats(scales / np.sqrt(squares)), weights, noise, np.inf)


def noise_slopes(flat: Fit, repaired: Fit, matrix: Array, log_sds: Array, serial: bool) -> Array:
    """The coefficients of log sigma, from some rows whose columns span a constant.

    The residuals of `serial` errors understate their size, which the repaired fit knows.
    """
    logs = log_sds - log_sds.mean() + np.log(repaired.sigma) if serial else log_sds
    along = np.linalg.lstsq(_orthonormal(flat, matrix), logs)[0]
    return floats((flat.working.axes * flat.axis_scales[0]) @ along)


def recentred(repaired: Fit, other: Fit) -> Fit:
    """The repaired uncertainty, about the mean that another prior gives."""
    working, reported = (
        LocationsAndAxes(np.tile(other.weights @ theirs.means, (len(kept.means), 1)), kept.axes)
        for kept, theirs in ((repaired.working, other.working), (repaired.reported, other.reported))
    )
    return replace(repaired, working=working, reported=reported)
