"""The key, the note and the doubt for counts that vary more than their model allows."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bayescli.core._dispersion import Dispersion
from bayescli.options.base import Options
from bayescli.phrases import number
from bayescli.report import Doubt, Report


def dispersion_label(dispersion: Dispersion) -> str:
    """A few words for the key."""
    if math.isnan(dispersion.ratio):
        return "these rows cannot show extra spread"
    if dispersion.matters:
        return "too high: rows vary more than the model allows"
    return "Pearson's ratio; no clear excess over 1"


def with_dispersion_key(report: Report, dispersion: Dispersion | None) -> Report:
    """Add the key `dispersion`, unless the data did not come as rows of counts."""
    if dispersion is None:
        return report
    return replace(
        report,
        values=report.values | {"dispersion": dispersion.ratio},
        labels=report.labels | {"dispersion": dispersion_label(dispersion)},
    )


def with_dispersion_note(report: Report, dispersion: Dispersion | None) -> Report:
    """Add the key, and for a model that stays as it is, a note on what that costs."""
    if dispersion is not None and dispersion.matters:
        # In place, since a streamed table may still add to this list.
        report.notes.append(
            "As the rows are overdispersed, the intervals are about "
            f"{number(math.sqrt(dispersion.inflation), 2)} times too narrow."
        )
    return with_dispersion_key(report, dispersion)


def dispersion_finding(dispersion: Dispersion) -> str:
    """The message of the doubt."""
    times = number(dispersion.inflation, 3)
    return f"The rows are overdispersed: they vary {times} times as much as the model allows."


def _one_rate_doubt(message: str, options: Options, column: str | None) -> Doubt:
    """The remedy lets each row have its own rate, or for a test's accuracy shows the rows."""
    from bayescli.commands.common.doubts import Refit, in_formula

    typed = {name: texts[-1] for name, texts in options.typed.items() if texts}
    columns = options.amount_columns
    if successes := columns.get("successes") or columns.get("heads"):
        remedy = Refit.plain(f"{in_formula(successes)} ~ 1", "beta-binomial").setting(
            trials=typed.get("trials") or typed["flips"], derive="proportion=logistic(Intercept)"
        )
    elif counts := column or columns.get("events"):
        per = "" if column or "exposure" in columns else f"/{typed['exposure']}"
        remedy = Refit.plain(f"{in_formula(counts)} ~ 1", "negative-binomial").setting(
            exposure=columns.get("exposure"), derive=f"rate=exp(Intercept){per}"
        )
    else:
        return Doubt("dispersion", message, {"each": True, "by": None, "cumulative": None})
    return remedy.doubt("dispersion", message)


def with_one_rate_checked(
    report: Report,
    dispersion: Dispersion | None,
    options: Options,
    column: str | None = None,
    others: Sequence[Doubt] = (),
) -> Report:
    """For a command that adds up amounts, or a `column` of counts: the key, a note and doubts."""
    report = replace(report, doubts=[*report.doubts, *others])
    if dispersion is not None and dispersion.matters:
        doubt = _one_rate_doubt(dispersion_finding(dispersion), options, column)
        report = replace(report, doubts=[*report.doubts, doubt])
    return with_dispersion_note(report, dispersion)
