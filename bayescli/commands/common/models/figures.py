"""The pictures of a fitted model."""

from itertools import islice

import numpy as np

from bayescli.commands.common.models.coefficients import forest
from bayescli.commands.common.models.curves import curves
from bayescli.commands.common.models.fitted import Coefficients, Fitted
from bayescli.commands.common.models.survival import survival_chart
from bayescli.commands.common.sampled import traces
from bayescli.figures import Figure, Forest
from bayescli.options.common import Command
from bayescli.phrases import percent

_MOST_FORESTS, _MOST_GROUPS = 3, 500


def _group_forests(fitted: Fitted, options: Command) -> list[Forest]:
    """The table `groups` has a chunk for each column of each factor."""
    named = [
        (factor, column) for factor in fitted.frame.all_factors for column in factor.column_names
    ]
    chunks = fitted.tables["groups"].chunks() if named else ()
    forests, share = [], percent(options.level, 6)
    for (factor, column), chunk in islice(zip(named, chunks, strict=True), _MOST_FORESTS):
        mean, lower, upper = (np.asarray(chunk[key], float) for key in ("mean", "lower", "upper"))
        shown = np.argsort(-mean)[:: -(-len(mean) // _MOST_GROUPS)]
        forests.append(
            Forest(
                f"{factor.prefix}{column} by {factor.name}, with {share} intervals",
                "distance from the common value",
                [":".join(factor.levels[level]) for level in shown],
                mean[shown],
                lower[shown],
                upper[shown],
                reference=0.0,
            )
        )
    return forests


def figures(fitted: Fitted, columns: Coefficients, options: Command) -> list[Figure]:
    """Curves, the coefficients, the groups, and a sampler's traces: those that apply."""
    frame, chains = fitted.frame, fitted.posterior.chains
    found: list[Figure] = [] if frame.event is None else [survival_chart(fitted, options)]
    found += curves(fitted, options)
    if len(columns["term"]) > frame.design.has_intercept - frame.family.absorbs_intercept or not (
        found or frame.factors or frame.ranks
    ):
        plain = frame.family.scale == "mean" or frame.further
        label = "coefficient" if plain else f"change in the {frame.family.scale}"
        found.append(forest(columns, options, label))
    return [*found, *_group_forests(fitted, options), *([] if chains is None else traces(chains))]
