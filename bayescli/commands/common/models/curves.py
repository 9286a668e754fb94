"""Pictures of a fit along a number: the fitted curve, and the shape of each gp()."""

from collections.abc import Iterator

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.core.arrays import Array
from bayescli.core.models import predictive
from bayescli.core.models.sample import Sample, TermDraws
from bayescli.core.models.terms.base import Covariates
from bayescli.figures import Band, Chart, Series
from bayescli.inputs.formulas.effects import Setting, column_range
from bayescli.inputs.formulas.readers import TermReader
from bayescli.options.common import Command
from bayescli.phrases import number, percent

_MOST_POINTS, _STEPS, _DRAWS = 2000, 201, 2000
_MOST_LINES, _SLICES = 8, (0.1, 0.5, 0.9)
_MOST_BINS, _ROWS_PER_BIN = 30, 15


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


def observed(fitted: Fitted, column: str, within: Setting | None = None) -> Series:
    """The rows against a number, but for censored ones, and those that are not `within` a value.

    Measurements are drawn one by one, so evenly spaced rows are enough.
    """
    family, parts, seen = fitted.frame.family, [], 0
    stride = 1 if family.support.discrete else -(-fitted.n // _MOST_POINTS)
    for _, outcomes, batch in fitted.rows():
        kept = (
            np.diff((seen + batch.weights.cumsum() - 1) // stride, prepend=(seen - 1) // stride) > 0
        ) & ~outcomes.censored
        kept &= within is None or next(within.levels_in(batch))[1]
        parts.append(
            np.array([batch.numbers[column], outcomes.y, outcomes.sizes, batch.weights])[:, kept]
        )
        seen += batch.count
    x, y, sizes, counts = np.hstack(parts)
    if family.support.discrete and len(x):
        return _binned(x, y * counts, sizes * counts)
    has_errors = family.takes == "se" and fitted.frame.size is not None and len(x)
    return Series("data", x, y, "points", weights=sizes**-2.0 if has_errors else None)


def _fitted_curve(fitted: Fitted, column: str, options: Command) -> Chart:
    frame, name = fitted.frame, fitted.frame.design.response_name
    ends = column_range(frame, fitted.table, column)
    grid = np.linspace(ends.low, ends.high, _STEPS)
    inputs = frame.inputs_along(column, grid)
    along = [x for side in inputs.each for x in (side.fixed.T, *(t.columns for t in side.terms))]
    defined = np.flatnonzero(np.isfinite(np.vstack(along)).all(axis=0))
    grid, inputs, level = grid[defined], inputs.take(defined), percent(options.level, 6)
    source = typical = fitted.best.predictive
    if isinstance(source, Sample):
        source = source.thinned(_DRAWS)
        typical = source.typical
    lower, middle, upper = predictive.mean_band(typical, inputs, options.level)
    where = ", typical group" if frame.factors else ""
    if not frame.family.support.discrete:
        bands = []
        series = [
            Series(f"fit{where}", grid, middle, lower=lower, upper=upper),
            observed(fitted, column),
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
    series = [Series(f"posterior median{where}", grid, middle), observed(fitted, column)]
    return Chart(f"{name} against {column}", column, measure, series, bands)


def _lines(reader: TermReader, term: TermDraws, along: int, grid: Array) -> dict[str, Covariates]:
    """One for each level, or for a few values of a surface's other number."""
    lines = {}
    for code, level in enumerate(reader.levels[:_MOST_LINES] or [()]):
        codes, names = (
            np.full(len(grid), code),
            [*map("=".join, zip(reader.by, level, strict=True))],
        )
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
    frame, sample = fitted.frame, fitted.best.sample.thinned(_DRAWS)
    for reader, term in zip(frame.all_readers, sample.terms, strict=True):
        for along, ends in enumerate(term.basis.ranges):
            grid = np.linspace(*ends, _STEPS)
            lines = _lines(reader, term, along, grid)
            bands = predictive.term_bands(term, lines.values(), options.level, bool(reader.by))
            series = [
                Series(line, grid, middle, lower=lower, upper=upper)
                for line, lower, middle, upper in zip(lines, *bands, strict=True)
            ]
            name, level = reader.numbers[along].written(), percent(options.level, 6)
            title = f"Along {name}: {reader.prefix}{reader.name} less its mean, with {level} bands"
            label = (
                f"change in {reader.prefix[:-1]}, on its link's scale"
                if reader.prefix
                else f"change in the {frame.family.scale}"
            )
            yield Chart(title, name, label, series)


def curves(fitted: Fitted, options: Command) -> list[Chart]:
    """The data with the fit if one number predicts, and else each gp() on its own."""
    frame = fitted.frame
    smooth = [reader for reader in frame.all_readers if reader.numbers]
    labelled = any(d.label_columns for d in frame.designs) or any(reader.by for reader in smooth)
    drawable = frame.family.ordered and not frame.family.has_baseline
    if len(frame.number_columns) == 1 and drawable and not (labelled or frame.offsets):
        return [_fitted_curve(fitted, frame.number_columns[0], options)]
    return list(_shapes(fitted, options)) if smooth else []
