"""The report on a distribution that needs no data."""

from typing import Any

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.prior_notes import mode_notes
from bayescli.commands.common.summaries import (
    asked_about,
    components_table,
    interval_name,
    interval_step,
    intervals_table,
    region_sentence,
    summary_labels,
    summary_values,
)
from bayescli.core.distributions import Distribution, Draws
from bayescli.options.common import Command
from bayescli.phrases import number
from bayescli.report import Report


def describe(
    distribution: Distribution, title: str, inputs: dict[str, Any], origin: str, options: Command
) -> Report:
    """Its summary, picture and steps. `origin` is the step that says where it comes from."""
    values = summary_values(distribution, options)
    pieces = distribution.pieces(options.level, options.interval)
    centre = (
        f"Centre: the mean is {number(values['mean'])}, the median {number(values['median'])} "
        f"and the mode {number(values['mode'])}; the standard deviation is {number(values['sd'])}."
    )
    curves = {"density": distribution}
    return Report(
        title=title,
        inputs=inputs | asked_about(options),
        values=dict(values),
        labels=summary_labels(options) | {"mode": "most probable value"},
        tables={"intervals": intervals_table(distribution, pieces)}
        | components_table(distribution),
        meaning=region_sentence("value", pieces, options.level),
        notes=[] if isinstance(distribution, Draws) else mode_notes(distribution, values),
        steps=lambda: [origin, centre, interval_step(pieces, options)],
        figures=lambda: [density_chart(title, "value", curves, {}, pieces, interval_name(options))],
    )
