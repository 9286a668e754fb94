"""Survival curves: the model's, with its band, beside Kaplan and Meier's."""

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.core.checks.shape import kaplan_meier
from bayescli.core.models.sample import Inputs
from bayescli.figures import Chart, Series
from bayescli.options.common import Command
from bayescli.phrases import percent

_MOST_LEVELS, _MOST_ROWS, _DRAWS, _STEPS = 4, 300, 500, 60


def survival_chart(fitted: Fitted, options: Command) -> Chart:
    """For each level of the first factor with few. The model is averaged over that level's rows."""
    frame, levels = fitted.frame, fitted.frame.design.levels
    column = next((name for name in levels if len(levels[name]) <= _MOST_LEVELS), None)
    parts = list(fitted.rows())
    inputs = Inputs.joined([inputs for inputs, _, _ in parts])
    times = np.concatenate([outcomes.y for _, outcomes, _ in parts])
    censored = np.concatenate([outcomes.censored for _, outcomes, _ in parts])
    names, codes = ["all rows"], np.zeros(len(times), np.intp)
    if column is not None:
        names = [f"{column}={level}" for level in levels[column]]
        codes = np.concatenate([b.labels[column].recode(levels[column]) for _, _, b in parts])
    sample, series = fitted.best.sample.thinned(_DRAWS), []
    grid = np.linspace(0, times.max(), _STEPS)
    areas = np.array([1 - options.level, 1, 1 + options.level]) / 2
    for code, name in enumerate(names):
        rows = np.flatnonzero(codes == code)
        values = sample.values(inputs.take(rows[:: -(-len(rows) // _MOST_ROWS)]))
        lasting = [1 - sample.family.cdf(time, *values).mean(axis=1) for time in grid]
        lower, middle, upper = np.quantile(lasting, areas, axis=1)
        series.append(Series(name, grid, middle, lower=lower, upper=upper))
        series.append(Series(name, *kaplan_meier(times[rows], censored[rows]), "steps"))
    title = f"Survival, with {percent(options.level, 6)} bands; the steps are Kaplan-Meier's"
    response = frame.design.response_name
    return Chart(title, response, "share still without the event", series, y_range=(0, 1.02))
