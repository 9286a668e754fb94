"""`--diagnostics`: how well each row is fitted, and predicted from all the others."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array
from bayescli.core.moments import Moments
from bayescli.core.sampling.reweighting import RowChecks
from bayescli.figures import Chart, Series
from bayescli.phrases import counted, listed
from bayescli.report import Columns, Report, Rows

_COLUMNS = ("row", "fitted", "residual", "leverage", "loo_pit")
_SHOWN, _PLOTTED = 20, 2000
_BY_CHANCE = 0.01  # that any row at all lies so far out


class CheckedPart(NamedTuple):
    """Some rows' numbers and checks, and how many observations each stands for."""

    rows: NDArray[np.integer]
    checks: RowChecks
    weights: Array


def _tail(pit: Array) -> Array:
    return np.nan_to_num(np.minimum(pit, 1 - pit), nan=0.5)


@dataclass
class _Totals:
    """Totals over the rows. `worst` and `plotted` hold a few, with _COLUMNS and the density."""

    loo: Moments = field(default_factory=Moments)
    undefined: int = 0
    doubtful: int = 0
    outliers: set[int] = field(default_factory=set)
    worst: Array = field(default_factory=lambda: np.zeros((len(_COLUMNS) + 1, 0)))
    plotted: list[Array] = field(default_factory=list)

    def add(self, checked: CheckedPart, n: int) -> None:
        rows, part, weights = checked
        defined = np.isfinite(part.log_density)
        cells = np.vstack([rows, *(getattr(part, key) for key in _COLUMNS[1:]), part.log_density])
        stride = -(-n * len(rows) // (_PLOTTED * int(weights.sum())))
        self.plotted.append(cells[:, -(self.loo.n + self.undefined) % stride :: stride].copy())
        self.loo = self.loo.including(part.log_density[defined], weights[defined])
        self.undefined += int(weights @ ~defined)
        self.doubtful += int(weights @ part.doubtful)
        self.outliers.update(rows[2 * n * _tail(part.loo_pit) < _BY_CHANCE].tolist())
        cells = np.hstack([self.worst, cells])
        tails = _tail(cells[4])
        if len(tails) > _SHOWN:
            cells = cells[:, tails <= np.partition(tails, _SHOWN)[_SHOWN]]
        self.worst = cells[:, np.lexsort([cells[5], _tail(cells[4])])[:_SHOWN]]


def _notes(totals: _Totals, if_unreliable: str, if_outliers: str) -> list[str]:
    notes = []
    if totals.undefined:
        notes.append(
            f"loo is undefined: {counted(totals.undefined, 'row')} cannot be predicted from the "
            "rest, which leave a coefficient or the noise undetermined. See the empty cells of "
            "loo_pit."
        )
    elif totals.doubtful:
        notes.append(
            f"The fit leans so heavily on {counted(totals.doubtful, 'row')} that loo is "
            f"unreliable. See the leverage in the table diagnostics{if_unreliable}."
        )
    if rows := sorted(totals.outliers):
        notes.append(
            f"{'Rows' if rows[1:] else 'Row'} {listed(rows, most=8)} of the data "
            f"{'are outliers' if rows[1:] else 'is an outlier'}, too far from what the other "
            f"rows predict to be chance. Check for a recording error{if_outliers}."
        )
    return notes


def _residual_chart(totals: _Totals) -> Chart:
    _, fitted, residual, *_ = np.hstack([*totals.plotted, totals.worst])
    points = np.unique(np.array([fitted, residual])[:, ~np.isnan(residual)], axis=1)
    series = [Series("rows", points[0], points[1], "points")]
    return Chart("Residuals against the fit", "fitted", "residual", series, reference=0.0)


def with_diagnostics(
    report: Report,
    parts: Callable[[], Iterable[CheckedPart]],
    n: int,
    if_unreliable: str = "",
    if_outliers: str = "",
) -> Report:
    """Add `loo`, `loo_se` and the table `diagnostics`, which is computed again as it is written.

    The `parts` hold `n` observations. The last two arguments are clauses of advice for the notes.
    """
    totals = _Totals()
    for checked in parts():
        totals.add(checked, n)

    def chunks() -> Iterator[Columns]:
        for rows, part, _ in parts():
            yield {"row": rows} | {name: getattr(part, name) for name in _COLUMNS[1:]}

    loo = totals.loo
    keys = {"loo": loo.n * loo.mean, "loo_se": math.sqrt(loo.n) * loo.sd}
    worst = dict(zip(_COLUMNS[1:], totals.worst[1:], strict=False))
    shown = Rows.of({"worst rows": totals.worst[0].astype(int), **worst})
    return replace(
        report,
        values=report.values | (dict.fromkeys(keys) if totals.undefined else keys),
        labels=report.labels
        | {"loo": "leave-one-out log predictive density", "loo_se": "its standard error"},
        tables=report.tables | {"diagnostics": Rows(_COLUMNS, chunks, _SHOWN, shown)},
        notes=report.notes + _notes(totals, if_unreliable, if_outliers),
        figures=lambda: [*(usual := report.figures())[:1], _residual_chart(totals), *usual[1:]],
    )
