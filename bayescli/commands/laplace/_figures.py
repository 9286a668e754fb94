"""The pictures of a fit."""

from collections.abc import Mapping

import numpy as np

from bayescli.commands.common.coefficients import forest
from bayescli.commands.common.sampled import traces
from bayescli.commands.laplace._analysis import Analysis
from bayescli.core.arrays import Array
from bayescli.core.distributions import Normal
from bayescli.figures import Band, Chart, Figure, Series
from bayescli.phrases import percent

_SCALES = {"logistic": "log odds", "probit": "z-score", "poisson": "log rate"}
_GRID = 200
_MOST_BINS, _ROWS_PER_BIN = 30, 15


def _observed(x: Array, y: Array, sizes: Array) -> Series:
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


def _predictor_values(analysis: Analysis, column: str) -> Array:
    size = analysis.size
    batches = analysis.design.read(analysis.table, [] if size is None else [size])
    return np.concatenate(
        [b.numbers[column][slice(None) if size is None else b.numbers[size] > 0] for b in batches]
    )


def _curve(analysis: Analysis, column: str) -> Chart:
    design, outcomes, level = analysis.design, analysis.fit.data.outcomes, analysis.options.level
    x = _predictor_values(analysis, column)
    grid = np.linspace(x.min(), x.max(), _GRID)
    locations, scales = analysis.predictor.project(design.matrix_along(column, grid))
    areas = np.array([1 - level, 1, 1 + level]) / 2
    if analysis.sample is None:
        etas = Normal(locations, scales).quantile(areas).T
    else:
        etas = np.quantile(locations, areas, axis=1)
    lower, middle, upper = outcomes.response(etas)
    per = "" if analysis.size is None else f" per unit of {analysis.size}"
    measure = design.response_name + per
    if design.positive is not None:
        measure = f"P({design.response_name} = {design.positive})"
    return Chart(
        f"{design.response_name} against {column}",
        column,
        measure,
        [Series("posterior median", grid, middle), _observed(x, outcomes.y, outcomes.sizes)],
        [Band(f"{percent(level, 6)} credible band", grid, lower, upper)],
    )


def figures(analysis: Analysis, columns: Mapping[str, Array]) -> list[Figure]:
    """The fitted curve if there is one numeric predictor, the forest, and a sampler's traces."""
    design, found = analysis.design, list[Figure]()
    if len(design.number_columns) == 1 and not design.label_columns:
        found.append(_curve(analysis, design.number_columns[0]))
    found.append(forest(columns, analysis.options, f"change in the {_SCALES[analysis.family]}"))
    return found if analysis.sample is None else [*found, *traces(analysis.sample.chains)]
