"""The pictures of a fitted model and of its effects, with those that answer the question first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from bayescli.commands.common.models.curves import curves, observed
from bayescli.commands.common.models.effects import Estimated
from bayescli.commands.common.models.fitted import Coefficients, Fitted
from bayescli.commands.common.models.scales import scale_of
from bayescli.commands.common.models.summaries import clearest, estimates, slopes, taken
from bayescli.commands.common.sampled import traces
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal
from bayescli.core.models.predictive import survival_band
from bayescli.core.survival import SurvivalCurve
from bayescli.figures import Chart, Figure, Forest, Interval, Means, Series
from bayescli.inputs.formulas.effects import AskedEffect, Setting, column_range
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables.batch import joined
from bayescli.options.common import Command
from bayescli.options.models import FitCommand
from bayescli.phrases import percent

_MOST_DRAWN, _MOST_FORESTS, _MOST_GROUPS = 40, 3, 500
_MOST_LEVELS, _DRAWS, _STEPS = 4, 500, 60
_LEAST_STEPS, _MOST_STEPS = 21, 101
_ROW_STEPS = 30_000  # rows times points on all the curves, where that leaves enough points


def _forest(rows: Coefficients, title: str, label: str, options: Command, null: str = "") -> Forest:
    return Forest(
        f"{title}, with {percent(options.level, 6)} intervals",
        label,
        list(rows["term"]),
        estimates(rows),
        rows["lower"],
        rows["upper"],
        reference=0.0,
        reference_label=null,
    )


def _coefficients(frame: Frame, columns: Coefficients, options: Command) -> Forest:
    """The intercepts, on a scale of their own, are left out."""
    rows, plain = slopes(columns), frame.family.scale == "mean" or frame.further
    title = "Coefficients" if len(rows["term"]) <= _MOST_DRAWN else "The clearest coefficients"
    label = "coefficient" if plain else f"change in the {frame.family.scale}"
    return _forest(taken(rows, clearest(rows, _MOST_DRAWN)), title, label, options)


def _groups(fitted: Fitted, options: Command) -> Iterator[Forest]:
    """The table `groups` has a chunk for each column of each factor."""
    named = [(f, column) for f in fitted.frame.all_factors for column in f.column_names]
    chunks = fitted.tables["groups"].chunks() if named else ()
    for (factor, column), chunk in islice(zip(named, chunks, strict=True), _MOST_FORESTS):
        rows = {key: np.asarray(chunk[key], float) for key in ("mean", "lower", "upper")}
        rows["term"] = np.array([":".join(level) for level in factor.levels], object)
        shown = np.argsort(-rows["mean"])[:: -(-len(factor.levels) // _MOST_GROUPS)]
        title = f"{factor.prefix}{column} by {factor.name}"
        yield _forest(taken(rows, shown), title, "distance from the common value", options)


def _studies(fitted: Fitted, columns: Coefficients, options: Command) -> Forest:
    """Estimates with known errors, sized by their precision, over the mean if there is just one."""
    frame, batch = fitted.frame, joined(list(fitted.frame.read(fitted.table)))
    outcomes, names = frame.training(batch)[1], [f"row {row}" for row in batch.rows.tolist()]
    for labels in batch.labels.values():
        if len(np.unique(labels.codes)) == batch.size:
            names = list(map(str, labels.texts()))
    lower, upper = Normal(outcomes.y, outcomes.sizes).interval(options.level)
    rows = {"term": np.array(names, object), "mean": outcomes.y, "lower": lower, "upper": upper}
    forest, pooled = _forest(rows, "Estimates", frame.design.response_name, options), None
    if list(columns["term"]) == ["Intercept"]:
        pooled = Interval("mean", *(columns[key][0] for key in ("mean", "lower", "upper")))
    return replace(forest, pooled=pooled, weights=outcomes.counts * outcomes.sizes**-2.0)


def _survival(fitted: Fitted, settings: Sequence[Setting], options: Command) -> Chart:
    """By the first of the `settings`, or else of the factors, that has few levels.

    The model is averaged over each level's rows.
    """
    frame = fitted.frame
    levels = {column: frame.levels_of(column) or () for column in frame.label_columns}
    batch = joined(list(frame.read(fitted.table)))
    inputs, outcomes = frame.training(batch)
    groups = {"all rows": np.arange(batch.size)}
    for setting in (*settings, *(Setting(*each) for each in levels.items())):
        found = zip(setting.names, setting.levels_in(batch), strict=False)
        rows_of = {
            f"{setting.column}={n}": np.flatnonzero(members)
            for n, (_, members) in found
            if members.any()
        }
        if 1 < len(rows_of) <= _MOST_LEVELS:
            groups = rows_of
            break
    sample, series = fitted.best.sample.thinned(_DRAWS), []
    grid = np.linspace(0, outcomes.y.max(), _STEPS)
    for name, rows in groups.items():
        counts = outcomes.counts[rows]
        lower, middle, upper = survival_band(sample, inputs.take(rows), counts, grid, options.level)
        series.append(Series(name, grid, middle, lower=lower, upper=upper))
        seen = outcomes.take(rows)
        curve = SurvivalCurve(seen.y, ~seen.censored, counts, seen.entry)
        series.append(Series(name, curve.times, curve.shares, "steps"))
    title = f"Survival, with {percent(options.level, 6)} bands; the steps are Kaplan-Meier's"
    response = frame.design.response_name
    return Chart(title, response, "share still without the event", series, y_range=(0, 1.02))


def _lines_by_level(fitted: Fitted, options: FitCommand) -> list[Figure]:
    """The data with a curve for each level, if one number and one small factor predict."""
    frame = fitted.frame
    levels = {
        column: frame.levels_of(column) or () for column in (*frame.design.levels, *frame.curves_by)
    }
    simple = len(frame.number_columns) == len(frame.label_columns) == len(levels) == 1
    timed = frame.event or frame.family.has_baseline
    if not simple or frame.ranks or timed or frame.design.empty_cells or frame.offsets:
        return []
    [column], [(factor, names)] = frame.number_columns, levels.items()
    if column == factor or not 0 < len(names) <= _MOST_LEVELS:
        return []
    along = Setting(column, (), column_range(frame, fitted.table, column))
    effect = AskedEffect(along, Setting(factor, names))
    return _curves(Estimated(fitted, fitted.best, effect, scale_of(frame), options))


def fit_figures(fitted: Fitted, columns: Coefficients, options: FitCommand) -> list[Figure]:
    """The data with the fit, the coefficients, the groups and a sampler's traces, as they apply."""
    frame, chains = fitted.frame, fitted.posterior.chains
    timed = frame.event is not None or frame.family.has_baseline
    found: list[Figure] = [_survival(fitted, (), options)] if timed else []
    found += [*_lines_by_level(fitted, options), *curves(fitted, options)]
    if frame.family.takes == "se" and frame.size is not None and not found:
        found.append(_studies(fitted, columns, options))
    has_slopes = any(name.rpartition("~")[2] != "Intercept" for name in columns["term"])
    if has_slopes or not (found or frame.factors or frame.ranks):
        found.append(_coefficients(frame, columns, options))
    return [*found, *_groups(fitted, options), *([] if chains is None else traces(chains))]


def _panels(found: Estimated) -> list[tuple[str, list[str], Array]]:
    """A title's ending, the series' names, and (estimate, lower, upper) by (series, values)."""
    columns, strata = found.summary("means"), len(found.effect.strata)
    categories = len(found.scale.categories)
    cells = np.reshape(
        [estimates(columns), columns["lower"], columns["upper"]], (3, strata, -1, categories)
    )
    if categories == 1:
        return [("", found.effect.strata if found.effect.within else [], cells[..., 0])]
    endings = [f" at {name}" if name else "" for name in found.effect.strata]
    return [(endings[at], [*found.scale.categories], cells[:, at].mT) for at in range(strata)]


def _title(found: Estimated, ending: str, marks: str) -> str:
    measure, level = found.scale.subject, percent(found.options.level, 6)
    column = found.effect.setting.column
    return f"{measure[0].upper()}{measure[1:]} by {column}{ending}, with {level} {marks}"


def _data(found: Estimated, rescaled: Callable[[Array], Array]) -> list[Series]:
    """The rows as they are, in the colour of their stratum if --within has them in one."""
    effect, fitted = found.effect, found.fitted
    within = effect.within
    if within is None or (within.extent is not None and not within.extent.distinct):
        every = [observed(fitted, effect.setting.column)]
    else:
        every = [
            replace(
                observed(fitted, effect.setting.column, replace(within, values=[value])), label=name
            )
            for value, name in zip(within.values, effect.strata, strict=True)
        ]
    return [replace(points, y=rescaled(floats(points.y))) for points in every]


def _curves(found: Estimated) -> list[Figure]:
    setting = found.effect.setting
    assert setting.extent is not None
    cost = 1 if found.scale.expectation is not None else 100
    steps = cost * _ROW_STEPS // (found.fitted.n * len(found.effect.strata))
    grid = np.linspace(
        setting.extent.low, setting.extent.high, np.clip(steps, _LEAST_STEPS, _MOST_STEPS)
    )
    along = replace(
        found, effect=replace(found.effect, setting=replace(setting, values=grid.tolist()))
    )
    charts: list[Figure] = []
    for ending, names, cells in _panels(along):
        series = [
            Series(name, grid, middle, lower=lower, upper=upper)
            for name, middle, lower, upper in zip(
                names or [found.scale.subject], *cells, strict=True
            )
        ]
        title = _title(found, ending, "bands" if series[1:] else "band")
        if found.scale.of_response is not None and found.fitted.frame.event is None:
            series += _data(found, found.scale.of_response)
        charts.append(Chart(title, setting.column, found.scale.subject, series))
    return charts


def _of_effect(found: Estimated) -> list[Figure]:
    """For levels, the contrasts follow the means, whose overlap would mislead."""
    setting, rows = found.effect.setting, found.headline
    if found.effect.is_slope:
        label = f"change in the {found.scale.stated} for each unit of {setting.column}"
        return [*_curves(found), _forest(rows, "Slopes", label, found.options)]
    figures: list[Figure] = []
    for ending, names, (middle, lower, upper) in _panels(found):
        words = _title(found, ending, "intervals"), setting.column, found.scale.subject
        figures.append(Means(*words, setting.names, middle, lower, upper, names))
    if found.is_comparison and len(rows["term"]) <= _MOST_DRAWN:
        label = f"difference in the {found.scale.stated}"
        figures.insert(1, _forest(rows, "Contrasts", label, found.options, "no difference"))
    return figures


def effect_figures(effects: Sequence[Estimated]) -> list[Figure]:
    """The main picture of each effect comes before any other. Censored times keep their curves."""
    each = [_of_effect(found) for found in effects]
    if effects and effects[0].fitted.frame.event is not None:
        settings = [s for e in effects for s in (e.effect.setting, e.effect.within) if s]
        curves = _survival(effects[0].fitted, settings, effects[0].options)
        return [curves, *(figure for figures in each for figure in reversed(figures))]
    return [*(figures[0] for figures in each), *(f for figures in each for f in figures[1:])]
