"""`--diagnostics` for fits whose leave-one-out is approximate."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from bayescli.commands.common.coefficients import DIAGNOSTICS, diagnostics_table
from bayescli.core.moments import Moments
from bayescli.core.sampling.reweighting import RowChecks
from bayescli.inputs.tables.source import Integers
from bayescli.phrases import counted
from bayescli.report import Columns, Report

Numbered = tuple[Integers, RowChecks]


def numbered(rows: Integers, checks: Iterable[RowChecks]) -> Iterator[Numbered]:
    """Pair successive checks with their share of the rows' numbers."""
    for part in checks:
        own, rows = np.split(rows, [len(part.fitted)])
        yield own, part


def add_row_checks(report: Report, checks: Callable[[], Iterable[Numbered]]) -> None:
    """Add `loo`, `loo_se` and the table `diagnostics`, which is computed again as it is written."""
    moments, doubtful = Moments(), 0
    for _, part in checks():
        moments = moments.including(part.log_density)
        doubtful += int(part.doubtful.sum())

    def chunks() -> Iterator[Columns]:
        for rows, part in checks():
            yield {"row": rows} | {name: getattr(part, name) for name in DIAGNOSTICS[1:]}

    report.values |= {"loo": moments.n * moments.mean, "loo_se": math.sqrt(moments.n) * moments.sd}
    report.labels |= {"loo": "leave-one-out log predictive density", "loo_se": "its standard error"}
    report.tables["diagnostics"] = diagnostics_table(chunks)
    if doubtful:
        report.notes.append(
            f"The fit leans so heavily on {counted(doubtful, 'row')} that loo is "
            f"{'undefined' if math.isnan(moments.mean) else 'unreliable'}. "
            "See the leverage in the table diagnostics."
        )
