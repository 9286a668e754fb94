"""The pictures of a fitted model and of its effects, with those that answer the question first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from bayescli.commands.common.models.effects import EffectEstimates
from bayescli.commands.common.models.fitted import Coefficients, Fitted
from bayescli.commands.common.models.scales import scale_of
from bayescli.commands.common.models.summaries import clearest, estimates, slopes, taken
from bayescli.commands.common.sampled import traces
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal
from bayescli.core.models import predictive
from bayescli.core.models.sample import Sample, TermDraws
from bayescli.core.models.terms.base import Covariates
from bayescli.core.survival import SurvivalCurve
from bayescli.figures import Band, Chart, Figure, Forest, Interval, Means, Series
from bayescli.inputs.formulas.effects import AskedEffect, Setting, column_range
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.readers import TermReader
from bayescli.options.common import Command
from bayescli.options.models import FitCommand
from bayescli.phrases import number, percent

_MOST_POINTS, _CURVE_STEPS, _CURVE_DRAWS = 2000, 201, 2000
_MOST_LINES, _SLICES = 8, (0.1, 0.5, 0.9)
_MOST_BINS, _ROWS_PER_BIN = 30, 15
_MOST_DRAWN, _MOST_FORESTS, _MOST_GROUPS = 40, 3, 500
_MOST_LEVELS, _DRAWS, _STEPS = 4, 500, 60
_LEAST_STEPS, _MOST_STEPS = 21, 101
_ROW_STEPS = 30_000  # rows times points on all the curves, where that leaves enough points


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


def _observed(fitted: Fitted, column: str, within: Setting | None = None) -> Series:
    """The rows against a number, but for censored ones, and those that are not `within` a value.

    Measurements are drawn one by one, so evenly spaced rows are enough.
    """
    family, parts, seen = fitted.frame.family, [], 0
    stride = 1 if family.support.discrete else -(-fitted.n // _MOST_POINTS)
    for _, outcomes, batch in fitted.rows():
        strides = (seen + batch.weights.cumsum() - 1) // stride
        kept = (np.diff(strides, prepend=(seen - 1) // stride) > 0) & ~outcomes.censored
        kept &= within is None or next(within.levels_in(batch))[1]
        cells = np.array([batch.numbers[column], outcomes.y, outcomes.sizes, batch.weights])
        parts.append(cells[:, kept])
        seen += batch.count
    x, y, sizes, counts = np.hstack(parts)
    if family.support.discrete and len(x):
        return _binned(x, y * counts, sizes * counts)
    has_errors = family.takes == "se" and fitted.frame.size is not None and len(x)
    return Series("data", x, y, "points", weights=sizes**-2.0 if has_errors else None)


def _fitted_curve(fitted: Fitted, column: str, options: Command) -> Chart:
    frame, name = fitted.frame, fitted.frame.design.response_name
    ends = column_range(frame, fitted.table, column)
    grid = np.linspace(ends.low, ends.high, _CURVE_STEPS)
    inputs = frame.inputs_along(column, grid)
    along = [x for side in inputs.each for x in (side.fixed.T, *(t.columns for t in side.terms))]
    defined = np.flatnonzero(np.isfinite(np.vstack(along)).all(axis=0))
    grid, inputs, level = grid[defined], inputs.take(defined), percent(options.level, 6)
    source = typical = fitted.best.predictive
    if isinstance(source, Sample):
        source = source.thinned(_CURVE_DRAWS)
        typical = source.typical
    lower, middle, upper = predictive.mean_band(typical, inputs, options.level)
    where = ", typical group" if frame.factors else ""
    if not frame.family.support.discrete:
        bands = []
        series = [
            Series(f"fit{where}", grid, middle, lower=lower, upper=upper),
            _observed(fitted, column),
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
    series = [Series(f"posterior median{where}", grid, middle), _observed(fitted, column)]
    return Chart(f"{name} against {column}", column, measure, series, bands)


def _lines(reader: TermReader, term: TermDraws, along: int, grid: Array) -> dict[str, Covariates]:
    """One for each level, or for a few values of a surface's other number."""
    lines = {}
    for code, level in enumerate(reader.levels[:_MOST_LINES] or [()]):
        codes = np.full(len(grid), code)
        names = [*map("=".join, zip(reader.by, level, strict=True))]
        if len(term.basis.ranges) == 1:
            lines[", ".join(names) or "posterior median"] = Covariates(codes, grid[None])
            continue
        other, (low, high) = reader.numbers[1 - along].written(), term.basis.ranges[1 - along]
        for at in low + (high - low) * np.array([0.5] if level else _SLICES):
            columns = np.array([grid, np.full(len(grid), at)])[:: 1 - 2 * along]
            lines[", ".join([*names, f"{other}={number(at, 3)}"])] = Covariates(codes, columns)
    return lines


def _shapes(fitted: Fitted, options: Command) -> Iterator[Chart]:
    """Each is measured from its own average, which only the intercept could tell from it."""
    frame, sample = fitted.frame, fitted.best.sample.thinned(_CURVE_DRAWS)
    for reader, term in zip(frame.all_readers, sample.terms, strict=True):
        for along, ends in enumerate(term.basis.ranges):
            grid = np.linspace(*ends, _CURVE_STEPS)
            lines = _lines(reader, term, along, grid)
            bands = predictive.term_bands(term, lines.values(), options.level, bool(reader.by))
            series = [
                Series(line, grid, middle, lower=lower, upper=upper)
                for line, lower, middle, upper in zip(lines, *bands, strict=True)
            ]
            name, level = reader.numbers[along].written(), percent(options.level, 6)
            title = f"Along {name}: {reader.prefix}{reader.name} less its mean, with {level} bands"
            scale = f"{reader.prefix[:-1]}, on its link's scale"
            label = f"change in {scale}" if reader.prefix else f"change in the {frame.family.scale}"
            yield Chart(title, name, label, series)


def _along_numbers(fitted: Fitted, options: Command) -> list[Chart]:
    """The data with the fit if one number predicts, and else each gp() on its own."""
    frame = fitted.frame
    smooth = [reader for reader in frame.all_readers if reader.numbers]
    labelled = any(d.label_columns for d in frame.designs) or any(reader.by for reader in smooth)
    drawable = frame.family.ordered and not frame.family.has_baseline
    if len(frame.number_columns) == 1 and drawable and not (labelled or frame.offsets):
        return [_fitted_curve(fitted, frame.number_columns[0], options)]
    return list(_shapes(fitted, options)) if smooth else []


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
    frame, batch = fitted.frame, fitted.all_rows()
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
    batch = fitted.all_rows()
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
        band = predictive.survival_band(sample, inputs.take(rows), counts, grid, options.level)
        series.append(Series(name, grid, band[1], lower=band[0], upper=band[2]))
        seen = outcomes.take(rows)
        curve = SurvivalCurve(seen.y, ~seen.censored, counts, seen.entry)
        series.append(Series(name, curve.times, curve.shares, "steps"))
    title = f"Survival, with {percent(options.level, 6)} bands; the steps are Kaplan-Meier's"
    response = frame.design.response_name
    return Chart(title, response, "share still without the event", series, y_range=(0, 1.02))


def _lines_by_level(fitted: Fitted, options: FitCommand) -> list[Figure]:
    """The data with a curve for each level, if one number and one small factor predict."""
    frame = fitted.frame
    levels = {c: frame.levels_of(c) or () for c in (*frame.design.levels, *frame.curves_by)}
    simple = len(frame.number_columns) == len(frame.label_columns) == len(levels) == 1
    timed = frame.event or frame.family.has_baseline
    if not simple or frame.ranks or timed or frame.design.empty_cells or frame.offsets:
        return []
    [column], [(factor, names)] = frame.number_columns, levels.items()
    if column == factor or not 0 < len(names) <= _MOST_LEVELS:
        return []
    along = Setting(column, (), column_range(frame, fitted.table, column))
    effect = AskedEffect(along, Setting(factor, names))
    return _curves(EffectEstimates(fitted, fitted.best, effect, scale_of(frame), options))


def fit_figures(fitted: Fitted, columns: Coefficients, options: FitCommand) -> list[Figure]:
    """The data with the fit, the coefficients, the groups and a sampler's traces, as they apply."""
    frame, chains = fitted.frame, fitted.posterior.chains
    timed = frame.event is not None or frame.family.has_baseline
    found: list[Figure] = [_survival(fitted, (), options)] if timed else []
    found += [*_lines_by_level(fitted, options), *_along_numbers(fitted, options)]
    if frame.family.takes == "se" and frame.size is not None and not found:
        found.append(_studies(fitted, columns, options))
    has_slopes = any(name.rpartition("~")[2] != "Intercept" for name in columns["term"])
    if has_slopes or not (found or frame.factors or frame.ranks):
        found.append(_coefficients(frame, columns, options))
    return [*found, *_groups(fitted, options), *([] if chains is None else traces(chains))]


def _panels(found: EffectEstimates) -> list[tuple[str, list[str], Array]]:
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


def _title(found: EffectEstimates, ending: str, marks: str) -> str:
    measure, level = found.scale.subject, percent(found.options.level, 6)
    column = found.effect.setting.column
    return f"{measure[0].upper()}{measure[1:]} by {column}{ending}, with {level} {marks}"


def _data(found: EffectEstimates, rescaled: Callable[[Array], Array]) -> list[Series]:
    """The rows as they are, in the colour of their stratum if --within has them in one."""
    effect, fitted = found.effect, found.fitted
    observed, within = partial(_observed, fitted, effect.setting.column), effect.within
    if within is None or (within.extent is not None and not within.extent.distinct):
        every = [observed()]
    else:
        strata = zip(within.values, effect.strata, strict=True)
        every = [replace(observed(replace(within, values=[x])), label=name) for x, name in strata]
    return [replace(points, y=rescaled(floats(points.y))) for points in every]


def _curves(found: EffectEstimates) -> list[Figure]:
    setting = found.effect.setting
    assert setting.extent is not None
    cost = 1 if found.scale.expectation is not None else 100
    steps = cost * _ROW_STEPS // (found.fitted.n * len(found.effect.strata))
    steps = np.clip(steps, _LEAST_STEPS, _MOST_STEPS)
    grid = np.linspace(setting.extent.low, setting.extent.high, steps)
    effect = replace(found.effect, setting=replace(setting, values=grid.tolist()))
    charts: list[Figure] = []
    for ending, names, cells in _panels(replace(found, effect=effect)):
        lines = zip(names or [found.scale.subject], *cells, strict=True)
        series = [Series(name, grid, y, lower=low, upper=high) for name, y, low, high in lines]
        title = _title(found, ending, "bands" if series[1:] else "band")
        if found.scale.of_response is not None and found.fitted.frame.event is None:
            series += _data(found, found.scale.of_response)
        charts.append(Chart(title, setting.column, found.scale.subject, series))
    return charts


def _of_effect(found: EffectEstimates) -> list[Figure]:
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


def effect_figures(effects: Sequence[EffectEstimates]) -> list[Figure]:
    """The main picture of each effect comes before any other. Censored times keep their curves."""
    each = [_of_effect(found) for found in effects]
    if effects and effects[0].fitted.frame.event is not None:
        settings = [s for e in effects for s in (e.effect.setting, e.effect.within) if s]
        curves = _survival(effects[0].fitted, settings, effects[0].options)
        return [curves, *(figure for figures in each for figure in reversed(figures))]
    return [*(figures[0] for figures in each), *(f for figures in each for f in figures[1:])]
