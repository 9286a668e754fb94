"""`--diagnostics`: how well each row is fitted, and predicted from all the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from bayescli.core.checks.row_totals import COLUMNS, WORST, CheckedPart, RowTotals
from bayescli.figures import Chart, Series
from bayescli.phrases import counted, listed
from bayescli.report import Columns, Report, Rows


def _notes(totals: RowTotals, if_unreliable: str, if_outliers: str) -> list[str]:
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


def _residual_chart(totals: RowTotals) -> Chart:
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
    totals = RowTotals()
    for checked in parts():
        totals.add(checked, n)

    def chunks() -> Iterator[Columns]:
        for rows, part, _ in parts():
            yield {"row": rows} | {name: getattr(part, name) for name in COLUMNS[1:]}

    keys = dict(zip(("loo", "loo_se"), totals.elpd, strict=True))
    worst = dict(zip(COLUMNS[1:], totals.worst[1:], strict=False))
    shown = Rows.of({"worst rows": totals.worst[0].astype(int), **worst})
    return replace(
        report,
        values=report.values | (dict.fromkeys(keys) if totals.undefined else keys),
        labels=report.labels
        | {"loo": "leave-one-out log predictive density", "loo_se": "its standard error"},
        tables=report.tables | {"diagnostics": Rows(COLUMNS, chunks, WORST, shown)},
        notes=report.notes + _notes(totals, if_unreliable, if_outliers),
        figures=lambda: [*(usual := report.figures())[:1], _residual_chart(totals), *usual[1:]],
    )
