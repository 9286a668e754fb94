"""The key, the note and the doubt for counts that vary more than their model allows."""

import math
from dataclasses import replace

from bayescli.core._dispersion import Dispersion
from bayescli.phrases import number
from bayescli.report import Report

UNEQUAL_PROPORTIONS = "Use `bayescli hierarchical beta`, which lets each row have its own rate."
UNEQUAL_RATES = (
    "Use `bayescli regress 'COUNT ~ 1' --family negative-binomial`, with any --exposure, which "
    "allows for that."
)
UNEQUAL_ACCURACY = "The test works better in some rows than in others: see them with --each."


def _label(dispersion: Dispersion) -> str:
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
        labels=report.labels | {"dispersion": _label(dispersion)},
    )


def with_dispersion(report: Report, dispersion: Dispersion | None, remedy: str) -> Report:
    """Add the key `dispersion`; and where it matters, a doubt and a note that ends in `remedy`."""
    report = with_dispersion_key(report, dispersion)
    if dispersion is None or not dispersion.matters:
        return report
    # In place, since a streamed table may still add to this list.
    report.notes.append(
        f"The rows are overdispersed: they vary {number(dispersion.inflation, 3)} times as much as "
        f"the model allows, so intervals may be {number(math.sqrt(dispersion.inflation), 2)} times "
        f"too narrow, and the evidence overstated. {remedy}"
    )
    doubt = "But the rows vary more than the model allows, so this overstates the certainty."
    return replace(report, doubt=f"{report.doubt} {doubt}".strip())
