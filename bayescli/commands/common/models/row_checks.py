"""`--diagnostics`: how well each row is fitted, and predicted from all the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.core.arrays import Array
from bayescli.core.moments import Moments
from bayescli.core.sampling.reweighting import RowChecks
from bayescli.figures import Chart, Series
from bayescli.inputs.tables import Batch
from bayescli.phrases import counted, listed
from bayescli.report import Columns, Report, Rows

_COLUMNS = ("row", "fitted", "residual", "leverage", "loo_pit")
_SHOWN, _PLOTTED = 20, 2000
_BY_CHANCE = 0.01  # that any row at all lies so far out


def checked_rows(fitted: Fitted) -> Iterator[tuple[Batch, RowChecks]]:
    """The checks of all the rows, a few at a time."""
    for inputs, outcomes, batch in fitted.rows():
        start = 0
        for part in fitted.posterior.row_checks(inputs, outcomes, fitted.n):
            yield batch.part(slice(start, start := start + len(part.fitted))), part


def _tail(pit: Array) -> Array:
    return np.nan_to_num(np.minimum(pit, 1 - pit), nan=0.5)


@dataclass
class _Survey:
    """Totals over the rows. `worst` and `plotted` hold a few, with _COLUMNS and the density."""

    loo: Moments = field(default_factory=Moments)
    undefined: int = 0
    doubtful: int = 0
    outliers: set[int] = field(default_factory=set)
    worst: Array = field(default_factory=lambda: np.zeros((len(_COLUMNS) + 1, 0)))
    plotted: list[Array] = field(default_factory=list)

    def add(self, batch: Batch, part: RowChecks, n: int) -> None:
        rows, counts, defined = batch.rows, batch.weights, np.isfinite(part.log_density)
        cells = np.vstack([rows, *(getattr(part, key) for key in _COLUMNS[1:]), part.log_density])
        stride = -(-n * batch.size // (_PLOTTED * batch.count))
        self.plotted.append(cells[:, -(self.loo.n + self.undefined) % stride :: stride].copy())
        self.loo = self.loo.including(part.log_density[defined], counts[defined])
        self.undefined += int(counts @ ~defined)
        self.doubtful += int(counts @ part.doubtful)
        self.outliers.update(rows[2 * n * _tail(part.loo_pit) < _BY_CHANCE].tolist())
        cells = np.hstack([self.worst, cells])
        tails = _tail(cells[4])
        if len(tails) > _SHOWN:
            cells = cells[:, tails <= np.partition(tails, _SHOWN)[_SHOWN]]
        self.worst = cells[:, np.lexsort([cells[5], _tail(cells[4])])[:_SHOWN]]


def _notes(survey: _Survey, fitted: Fitted) -> list[str]:
    notes = []
    if survey.undefined:
        notes.append(
            f"loo is undefined: {counted(survey.undefined, 'row')} cannot be predicted from the "
            "rest, which leave a coefficient or the noise undetermined. See the empty cells of "
            "loo_pit."
        )
    elif survey.doubtful:
        notes.append(
            f"The fit leans so heavily on {counted(survey.doubtful, 'row')} that loo is "
            "unreliable. See the leverage in the table diagnostics"
            + ("." if fitted.model is None else "; bayescli loo refits the worst few.")
        )
    if rows := sorted(survey.outliers):
        frame = fitted.frame
        alternative = "" if frame.size and frame.family.takes == "se" else frame.family.alternative
        notes.append(
            f"{'Rows' if rows[1:] else 'Row'} {listed(rows, most=8)} of the data "
            f"{'are outliers' if rows[1:] else 'is an outlier'}, too far from what the other "
            "rows predict to be chance. Check for a recording error"
            + (f"; if there is none, try --family {alternative}." if alternative else ".")
        )
    return notes


def _residual_chart(survey: _Survey) -> Chart:
    _, fitted, residual, *_ = np.hstack([*survey.plotted, survey.worst])
    points = np.unique(np.array([fitted, residual])[:, ~np.isnan(residual)], axis=1)
    series = [Series("rows", points[0], points[1], "points")]
    return Chart("Residuals against the fit", "fitted", "residual", series, reference=0.0)


def with_row_checks(report: Report, fitted: Fitted) -> Report:
    """Add `loo`, `loo_se` and the table `diagnostics`, which is computed again as it is written."""
    survey = _Survey()
    for batch, part in checked_rows(fitted):
        survey.add(batch, part, fitted.n)

    def chunks() -> Iterator[Columns]:
        for batch, part in checked_rows(fitted):
            yield {"row": batch.rows} | {name: getattr(part, name) for name in _COLUMNS[1:]}

    loo = survey.loo
    totals = {"loo": loo.n * loo.mean, "loo_se": math.sqrt(loo.n) * loo.sd}
    worst = dict(zip(_COLUMNS[1:], survey.worst[1:], strict=False))
    shown = Rows.of({"worst rows": survey.worst[0].astype(int), **worst})
    return replace(
        report,
        values=report.values | (dict.fromkeys(totals) if survey.undefined else totals),
        labels=report.labels
        | {"loo": "leave-one-out log predictive density", "loo_se": "its standard error"},
        tables=report.tables | {"diagnostics": Rows(_COLUMNS, chunks, _SHOWN, shown)},
        notes=report.notes + _notes(survey, fitted),
        figures=lambda: [*(usual := report.figures())[:1], _residual_chart(survey), *usual[1:]],
    )
