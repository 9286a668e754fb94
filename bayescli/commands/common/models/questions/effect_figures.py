"""Pictures of an effect: means with their intervals, or a curve with its band."""

from dataclasses import replace

import numpy as np

from bayescli.commands.common.models.questions.answers import estimates
from bayescli.commands.common.models.questions.estimated import Estimated
from bayescli.core.arrays import Array
from bayescli.figures import Chart, Figure, Forest, Means, Series
from bayescli.phrases import percent

_LEAST_STEPS, _MOST_STEPS = 21, 101
_ROW_STEPS = 30_000  # rows times points on all the curves, where that leaves enough points
_MOST_CONTRASTS = 30


def _panels(own: Estimated) -> list[tuple[str, list[str], Array]]:
    """A title's ending, the series' names, and (estimate, lower, upper) by (series, values)."""
    columns, (strata, _, categories) = own.means, own.shape
    cells = np.reshape([estimates(columns), columns["lower"], columns["upper"]], (3, *own.shape))
    if categories == 1:
        return [("", own.effect.strata if own.effect.within else [], cells[..., 0])]
    endings = [f" at {name}" if name else "" for name in own.effect.strata]
    return [(endings[at], [*own.scale.categories], cells[:, at].mT) for at in range(strata)]


def _title(own: Estimated, ending: str, marks: str) -> str:
    measure, level = own.scale.subject, percent(own.options.level, 6)
    column = own.effect.setting.column
    return f"{measure[0].upper()}{measure[1:]} by {column}{ending}, with {level} {marks}"


def _curves(own: Estimated) -> list[Figure]:
    setting = own.effect.setting
    assert setting.spread is not None
    cost = 1 if own.scale.expectation is not None else 100
    steps = cost * _ROW_STEPS // (own.fitted.n * own.shape[0])
    grid = np.linspace(
        setting.spread.low, setting.spread.high, np.clip(steps, _LEAST_STEPS, _MOST_STEPS)
    )
    along = replace(own, effect=replace(own.effect, setting=replace(setting, values=grid.tolist())))
    charts: list[Figure] = []
    for ending, names, cells in _panels(along):
        series = [
            Series(name, grid, middle, lower=lower, upper=upper)
            for name, middle, lower, upper in zip(names or [own.scale.subject], *cells, strict=True)
        ]
        title = _title(own, ending, "bands" if series[1:] else "band")
        charts.append(Chart(title, setting.column, own.scale.subject, series))
    return charts


def figures(own: Estimated) -> list[Figure]:
    """For levels, the contrasts follow the means, whose overlap would mislead."""
    if own.effect.is_slope:
        return _curves(own)
    setting, columns = own.effect.setting, own.headline
    found: list[Figure] = []
    for ending, names, (middle, lower, upper) in _panels(own):
        words = _title(own, ending, "intervals"), setting.column, own.scale.subject
        found.append(Means(*words, setting.names, middle, lower, upper, names))
    if own.pairs and len(columns["term"]) <= _MOST_CONTRASTS:
        found.append(
            Forest(
                f"Contrasts, with {percent(own.options.level, 6)} intervals",
                f"difference in the {own.scale.stated}",
                [*columns["term"]],
                estimates(columns),
                columns["lower"],
                columns["upper"],
                reference=0.0,
                reference_label="no difference",
            )
        )
    return found
