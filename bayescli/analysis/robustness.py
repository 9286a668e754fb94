"""`--robustness`: the answer under other priors, and whether its conclusion survives."""

from dataclasses import replace

from bayescli.analysis.column_order import appended
from bayescli.errors import UsageError
from bayescli.options.common import Command
from bayescli.phrases import listed
from bayescli.report import Report, Rows


def with_robustness(report: Report, options: Command) -> Report:
    """Add the table `robustness`, the value `robust` and a sentence."""
    if report.robustness is None:
        raise UsageError("--robustness varies the prior, but this call has none. Leave it out.")
    robustness = report.robustness()
    used, *others = robustness.cases
    dissent: dict[str, list[str]] = {}
    for case in others:
        if case.conclusion != used.conclusion:
            dissent.setdefault(case.conclusion, []).append(case.name)
    if dissent:
        changes = "; ".join(f"with the {listed(n, 'or')} prior, {c}" for c, n in dissent.items())
        verdict = f"The conclusion depends on the prior: as given, {used.conclusion}; {changes}."
    else:
        verdict = f"The conclusion survives all {len(others) + 1} priors: {used.conclusion}."
    rows = [{"case": case.name, "prior": case.prior, **case.values} for case in robustness.cases]
    values = report.values | {"robust": not (dissent or report.standing_doubts)}
    return replace(
        report,
        values={key: values[key] for key in appended(report.values, ["robust"], options)},
        tables=report.tables | {"robustness": Rows.of_records(rows)},
        meaning=report.meaning if report.standing_doubts else f"{report.meaning} {verdict}",
        figures=lambda: [*(usual := report.figures())[:1], *robustness.figures, *usual[1:]],
    )
