"""The picture of a linear model with one numeric predictor."""

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.predictors import LinearPredictor
from bayescli.figures import Band, Chart, Series
from bayescli.inputs.formulas import Design
from bayescli.inputs.tables import Table
from bayescli.options.common import Command
from bayescli.phrases import percent

_MOST_POINTS = 2000
_STEPS = 201


def _points(design: Design, table: Table, column: str) -> tuple[Array, float, float]:
    """Evenly spaced rows as (x, y), and the range of x over all rows."""
    kept, stride, seen = np.zeros((0, 2)), 1, 0
    low, high = np.inf, -np.inf
    for _, response, batch in design.batches(table):
        x = batch.numbers[column]
        low, high = min(low, x.min()), max(high, x.max())
        kept = np.vstack([kept, np.column_stack([x, response])[-seen % stride :: stride]])
        seen += batch.size
        while len(kept) > _MOST_POINTS:
            kept, stride = kept[::2], 2 * stride
    return kept, low, high


def fitted_curves(
    design: Design, predictor: LinearPredictor, table: Table, options: Command
) -> list[Chart]:
    """The data, the fitted curve and its predictive band; nothing unless one number predicts."""
    if design.label_columns or len(design.number_columns) != 1:
        return []
    [column] = design.number_columns
    points, low, high = _points(design, table, column)
    grid = np.linspace(low, high, _STEPS)
    matrix = design.matrix_along(column, grid)
    defined = np.isfinite(matrix).all(axis=1)
    grid, band = grid[defined], predictor.predict(matrix[defined], options.level, options.interval)
    return [
        Chart(
            f"{design.response_name} against {column}",
            column,
            design.response_name,
            [Series("fit", grid, band.mean), Series("data", points[:, 0], points[:, 1], "points")],
            [Band(f"{percent(options.level, 6)} of new values", grid, band.lower, band.upper)],
        )
    ]
