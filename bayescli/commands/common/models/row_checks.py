"""`--diagnostics` for a regression."""

from collections.abc import Iterator

from bayescli.commands.common.diagnostics import CheckedPart, with_diagnostics
from bayescli.commands.common.models.fitted import Fitted
from bayescli.report import Report


def with_row_checks(report: Report, fitted: Fitted) -> Report:
    """With the advice that suits its family."""

    def parts() -> Iterator[CheckedPart]:
        for inputs, outcomes, batch in fitted.rows():
            start = 0
            for checks in fitted.posterior.row_checks(inputs, outcomes, fitted.n):
                part = batch.part(slice(start, start := start + len(checks.fitted)))
                yield CheckedPart(part.rows, checks, part.weights)

    frame = fitted.frame
    alternative = "" if frame.size and frame.family.takes == "se" else frame.family.alternative
    return with_diagnostics(
        report,
        parts,
        fitted.n,
        "" if fitted.model is None else "; bayescli loo refits the worst few",
        alternative and f"; if there is none, try --family {alternative}",
    )
