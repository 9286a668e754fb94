"""Pictures of a written model: each quantity before and after the data."""

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.sampled import traces
from bayescli.commands.model._results import headline
from bayescli.core.arrays import Array
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.language.model import Quantity
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.language.solving import prior_marginal
from bayescli.figures import Bars, Chart, Figure, Forest, Series
from bayescli.options.model import ModelCommand
from bayescli.phrases import number, percent

_MOST_SINGLE, _MOST_WITH_LEVELS, _MOST_BARS, _MOST_POINTS = 4, 2, 12, 100


def _masses(name: str, curves: dict[str, Atoms]) -> Figure:
    """The first curve sets the range. Many values are averaged in runs, which evens out draws."""
    first = next(iter(curves.values()))
    x = np.unique(np.concatenate([curve.values for curve in curves.values()]))
    if len(x) * len(curves) <= _MOST_BARS:
        labels = [f"{number(value)}, {label}" for label in curves for value in x]
        chances = np.concatenate([curve.pdf(x) for curve in curves.values()])
        return Bars(f"Distribution of {name}", "probability", labels, chances)
    least, most = first.quantile([1e-4, 1 - 1e-4])
    margin = max((most - least) / 4, 1)
    x = x[(x >= least - margin) & (x <= most + margin)]
    runs = np.array_split(x, min(len(x), _MOST_POINTS))
    series = [
        Series(
            label,
            [run.mean() for run in runs],
            [curve.pdf(run).mean() for run in runs],
            "guide" if label == "prior" else "points" if len(x) == len(runs) else "line",
        )
        for label, curve in curves.items()
    ]
    top = 1.05 * max(max(each.y) for each in series)
    return Chart(f"Distribution of {name}", name, "probability", series, y_range=(0, top))


def _single(posterior: WrittenPosterior, quantity: Quantity, options: ModelCommand) -> Figure:
    name, marginal = quantity.name, posterior.marginals[posterior.names.index(quantity.name)]
    has_data = bool(posterior.model.observations)
    prior = prior_marginal(posterior.model, quantity, options.seed) if has_data else None
    label = "posterior" if has_data else "simulated"
    if isinstance(marginal, Atoms):
        before = {"prior": prior} if isinstance(prior, Atoms) else {}
        return _masses(name, {label: marginal, **before})
    return density_chart(
        f"Distribution of {name}",
        name,
        {label: marginal},
        {"prior": prior} if prior and not isinstance(prior, Atoms) else {},
        marginal.pieces(options.level, options.interval),
        f"{percent(options.level, 6)} interval",
    )


def figures(
    posterior: WrittenPosterior, columns: dict[str, Array], options: ModelCommand
) -> list[Figure]:
    """The main quantity comes first, and then the first that has levels."""
    singles = [
        _single(posterior, each, options) for each in headline(posterior.model)[:_MOST_SINGLE]
    ]
    forests: list[Figure] = []
    for quantity in [each for each in posterior.model.reported if each.levels][:_MOST_WITH_LEVELS]:
        rows = np.isin(columns["name"], quantity.names)
        title = f"Medians of {quantity.name}, with {percent(options.level, 6)} intervals"
        median, lower, upper = (columns[key][rows] for key in ("median", "lower", "upper"))
        forests.append(Forest(title, quantity.name, quantity.levels, median, lower, upper))
    trace = traces(posterior.chains)[:1] if posterior.chains else []
    return [*singles[:1], *forests, *singles[1:], *trace]
