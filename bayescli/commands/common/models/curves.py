"""Pictures of a fit along a number: the fitted curve, and the shape of each gp()."""

from dataclasses import replace

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.core.arrays import Array
from bayescli.core.models import predictive
from bayescli.core.models.sample import Inputs
from bayescli.figures import Band, Chart, Series
from bayescli.options.common import Command
from bayescli.phrases import percent

_MOST_POINTS, _STEPS, _DRAWS = 2000, 201, 2000
_MOST_BINS, _ROWS_PER_BIN = 30, 15


def _observations(fitted: Fitted, column: str) -> tuple[Array, tuple[float, float]]:
    """x, y and the trials or exposure of rows that are not censored, and the range of all x.

    Measurements are drawn one by one, so evenly spaced rows are enough.
    """
    measured = fitted.frame.family.kind == "measurement"
    stride = -(-fitted.n // _MOST_POINTS) if measured else 1
    parts, seen, low, high = [], 0, np.inf, -np.inf
    for _, outcomes, batch in fitted.rows():
        x, kept = batch.numbers[column], (seen + np.arange(batch.size)) % stride == 0
        parts.append(np.array([x, outcomes.y, outcomes.sizes])[:, kept & ~outcomes.censored])
        seen, low, high = seen + batch.size, min(low, x.min()), max(high, x.max())
    return np.hstack(parts), (low, high)


def _binned(x: Array, y: Array, sizes: Array) -> Series:
    """The share or rate at each value of x, or in bins of equal count if there are many."""
    values, bins = np.unique(x, return_inverse=True)
    if len(values) > _MOST_BINS:
        count = int(np.clip(len(x) // _ROWS_PER_BIN, 8, _MOST_BINS))
        cuts = np.quantile(x, np.arange(1, count) / count)
        bins = np.unique(np.searchsorted(cuts, x), return_inverse=True)[1]
    totals = np.bincount(bins, sizes)
    label = "observed" if len(totals) == len(values) else "observed, in bins"
    middles = np.bincount(bins, x * sizes) / totals
    return Series(label, middles, np.bincount(bins, y) / totals, "points")


def _typical(inputs: Inputs) -> Inputs:
    """In a group whose own effects are zero."""
    return replace(inputs, groups=[(codes, 0 * columns) for codes, columns in inputs.groups])


def _fitted_curve(fitted: Fitted, column: str, options: Command) -> Chart:
    frame, name = fitted.frame, fitted.frame.design.response_name
    (x, y, sizes), ends = _observations(fitted, column)
    grid = np.linspace(*ends, _STEPS)
    inputs = frame.inputs_along(column, grid)
    defined = np.flatnonzero(np.isfinite(np.vstack([inputs.fixed.T, *inputs.curves])).all(axis=0))
    grid, inputs, level = grid[defined], inputs.take(defined), percent(options.level, 6)
    source = fitted.best.predictor or fitted.best.sample.thinned(_DRAWS)
    lower, middle, upper = predictive.mean_band(source, _typical(inputs), options.level)
    where = ", typical group" if frame.factors else ""
    if frame.family.kind == "measurement":
        bands = []
        series = [
            Series(f"fit{where}", grid, middle, lower=lower, upper=upper),
            Series("data", x, y, "points"),
        ]
        if frame.family.takes != "se" or frame.size is None:
            new = predictive.amounts(source, inputs, None, options.level, options.interval)
            bands = [Band(f"{level} of new values", grid, new.lower, new.upper)]
        return Chart(f"{name} against {column}", column, name, series, bands)
    bands = [Band(f"{level} credible band", grid, lower, upper)]
    measure = name + ("" if frame.size is None else f" per unit of {frame.size}")
    if frame.design.positive is not None:
        measure = f"P({name} = {frame.design.positive})"
    if frame.ranks:
        measure = f"mean place of {name} among its levels, from 0"
    series = [Series(f"posterior median{where}", grid, middle), _binned(x, y, sizes)]
    return Chart(f"{name} against {column}", column, measure, series, bands)


def _shapes(fitted: Fitted, options: Command) -> list[Chart]:
    """Each is measured from its own average, which only the intercept could tell from it."""
    charts, frame = [], fitted.frame
    sample = fitted.best.sample.thinned(_DRAWS)
    for name, x, (spectrum, weights) in zip(
        frame.curve_names, frame.curves, sample.curves, strict=True
    ):
        grid = np.linspace(spectrum.low, spectrum.high, _STEPS)
        curves = weights @ spectrum.waves(grid)
        areas = np.array([1 - options.level, 1, 1 + options.level]) / 2
        lower, middle, upper = np.quantile(curves - curves.mean(axis=1)[:, None], areas, axis=0)
        band = Band(f"{percent(options.level, 6)} credible band", grid, lower, upper)
        label = f"change in the {frame.family.scale}"
        series = [Series("posterior median", grid, middle)]
        charts.append(Chart(f"{name}, about its average", x.written(), label, series, [band]))
    return charts


def curves(fitted: Fitted, options: Command) -> list[Chart]:
    """The data with the fit if one number predicts, and else each gp() on its own."""
    frame = fitted.frame
    factors = any(design.label_columns for design in frame.designs)
    if len(frame.number_columns) == 1 and not factors and not frame.offsets:
        return [_fitted_curve(fitted, frame.number_columns[0], options)]
    return _shapes(fitted, options) if frame.curves else []
