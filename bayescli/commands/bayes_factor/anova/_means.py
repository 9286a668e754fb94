"""The observed means, which show the direction that a Bayes factor leaves out."""

import numpy as np

from bayescli.commands.bayes_factor.anova._layout import Layout
from bayescli.core.arrays import Array
from bayescli.core.distributions import StudentT
from bayescli.figures import Means
from bayescli.phrases import percent


def _cell_means(layout: Layout, level: float) -> tuple[list[tuple[str, ...]], dict[str, Array]]:
    """The labels of each cell that has rows, with its mean and own t interval.

    A subject's rows in a cell are averaged first, and count once.
    """
    cells, y, weights = layout.codes(layout.factors), layout.y, layout.batch.weights
    first = np.unique(cells, return_index=True)[1]
    factors = [layout.columns[name] for name in layout.factors]
    labels = [tuple(factor.values[factor.codes[row]] for factor in factors) for row in first]
    if layout.groups:
        units = layout.codes([*layout.factors, *layout.groups[0]])
        y = np.bincount(units, weights * y) / np.bincount(units, weights)
        cells, weights = cells[np.unique(units, return_index=True)[1]], np.ones(len(y))
    sizes = np.bincount(cells, weights)
    means, df = np.bincount(cells, weights * y) / sizes, np.maximum(sizes - 1, 1)
    errors = np.sqrt(np.bincount(cells, weights * (y - means[cells]) ** 2) / df / sizes)
    reach = np.where(sizes > 1, errors * StudentT(df).interval(level)[1], np.nan)
    return labels, {"mean": means, "lower": means - reach, "upper": means + reach}


def means_figure(layout: Layout, level: float) -> Means:
    """By the first factor, side by side for the combinations of the others."""
    labels, columns = _cell_means(layout, level)
    first, *others = layout.factors
    levels, rests = layout.columns[first].values, list(dict.fromkeys(cell[1:] for cell in labels))
    parts = np.full((3, len(rests), len(levels)), np.nan)
    for place, cell in enumerate(labels):
        ends = [columns[key][place] for key in ("mean", "lower", "upper")]
        parts[:, rests.index(cell[1:]), levels.index(cell[0])] = ends
    within = [", ".join(map("{}={}".format, others, rest)) for rest in rests if rest]
    title = f"Observed means, each with its own {percent(level, 6)} interval"
    return Means(title, first, layout.response, levels, parts[0], parts[1], parts[2], within)
