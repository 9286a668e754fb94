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
    tail_questions,
    tail_sentences,
)
from bayescli.core.distributions import Distribution, Draws
from bayescli.options.common import Command
from bayescli.phrases import number, percent
from bayescli.report import Report, bounds_of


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
    answers = tail_sentences("value", values, options)
    if isinstance(distribution, Draws):
        # A share of the draws, since none of a few is no proof of a tiny probability.
        asked = tail_questions(options).items()
        answers = [f"{percent(values[key])} of the draws are {place}." for key, place in asked]
    return Report(
        title=title,
        inputs=inputs | asked_about(options),
        values=dict(values),
        labels=summary_labels(options) | {"mode": "most probable value"},
        tables={"intervals": intervals_table(distribution, pieces)}
        | components_table(distribution),
        meaning=" ".join([*answers, region_sentence("value", pieces, options.level)]),
        bounds={} if isinstance(distribution, Draws) else bounds_of(distribution.support),
        notes=[] if isinstance(distribution, Draws) else mode_notes(distribution, values),
        steps=lambda: [origin, centre, interval_step(pieces, options)],
        figures=lambda: [density_chart(title, "value", curves, {}, pieces, interval_name(options))],
    )
