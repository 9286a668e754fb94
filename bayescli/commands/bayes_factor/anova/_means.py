"""The observed means, which show the direction that a Bayes factor leaves out."""

import numpy as np

from bayescli.commands.bayes_factor.anova._layout import Layout
from bayescli.core.anova._design import cell_means
from bayescli.figures import Means
from bayescli.phrases import percent


def means_figure(layout: Layout, level: float) -> Means:
    """By the first factor, side by side for the combinations of the others."""
    cells, factors = layout.codes(layout.factors), [layout.columns[f] for f in layout.factors]
    rows = np.unique(cells, return_index=True)[1]
    labels = [tuple(factor.values[factor.codes[row]] for factor in factors) for row in rows]
    units = layout.codes([*layout.factors, *layout.groups[0]]) if layout.groups else None
    means = cell_means(layout.y, cells, layout.batch.weights, units, level)
    first, *others = layout.factors
    levels, rests = layout.columns[first].values, list(dict.fromkeys(cell[1:] for cell in labels))
    parts = np.full((3, len(rests), len(levels)), np.nan)
    for place, cell in enumerate(labels):
        parts[:, rests.index(cell[1:]), levels.index(cell[0])] = means[:, place]
    within = [", ".join(map("{}={}".format, others, rest)) for rest in rests if rest]
    title = f"Observed means, each with its own {percent(level, 6)} interval"
    return Means(title, first, layout.response, levels, parts[0], parts[1], parts[2], within)
