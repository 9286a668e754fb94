"""What was repaired in a comparison, in words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import Doubt

if TYPE_CHECKING:
    from bayescli.core.comparison.drift import Drift
    from bayescli.core.comparison.repairs import Repairs
    from bayescli.core.comparison.strata import Pooling
    from bayescli.inputs.arrangement import Arrangement


def pooling_words(pooling: Pooling, arrangement: Arrangement) -> str:
    """The end of a sentence that begins with `they are`."""
    strata = counted(pooling.count, "stratum", "strata")
    words = f"compared within {strata} of {listed(map(quoted, arrangement.columns))}, then pooled"
    if pooling.left_out:
        words += f", without the {percent(pooling.left_out, 2)} of the data where an arm is absent"
    return words


def _drift_message(drift: Drift, arrangement: Arrangement | None, subject: str) -> str:
    order, unless = "the file's order", " If that order is not time, add --accept serial."
    if arrangement and arrangement.columns:
        order, unless = f"the order of {quoted(arrangement.columns[0])}", ""
    finding = "differ from stretch to stretch"
    if not math.isnan(drift.correlation):
        finding = f"follow their neighbours (correlation {number(drift.correlation, 2)})"
    return (
        f"{subject} {finding} in {order}, so the intervals are "
        f"{number(math.sqrt(drift.inflation), 2)} times as wide.{unless}"
    )


def repair_doubts(repairs: Repairs, arrangement: Arrangement | None, of: str = "") -> list[Doubt]:
    """One for each repair that was not asked for, or that lost rows. `of` names a metric."""
    messages = {}
    if repairs.pooling and arrangement and not arrangement.checks.must_pool:
        messages["strata"] = (
            "The arms' shares of the rows vary, which biases their totals, so they are "
            f"{pooling_words(repairs.pooling, arrangement)}. If the arm can affect a row's "
            "stratum, add --accept strata."
        )
    elif repairs.pooling and arrangement and repairs.pooling.left_out:
        messages["strata"] = f"The arms are {pooling_words(repairs.pooling, arrangement)}."
    if repairs.dispersion:
        messages["dispersion"] = (
            f"The counts are overdispersed: they vary {number(repairs.dispersion, 3)} times as "
            "much as independent ones would, which this allows for."
        )
    if repairs.drift:
        subject = f"The values of {of}" if of else "The rows"
        messages["serial"] = _drift_message(repairs.drift, arrangement, subject)
    return [Doubt(check, message, repaired=True) for check, message in messages.items()]


def repair_steps(repairs: Repairs, arrangement: Arrangement | None) -> list[str]:
    """The method of each repair."""
    steps = []
    if repairs.pooling and arrangement:
        steps.append(
            f"Model: the arms are {pooling_words(repairs.pooling, arrangement)}. A stratum has one "
            "weight in every arm, which follows the harmonic mean of their sizes in it."
        )
    if repairs.dispersion:
        steps.append(
            "Model: as in quasi-likelihood, each arm's counts are divided by their dispersion, "
            f"about {number(repairs.dispersion, 3)}, and by a little more since that is estimated."
        )
    if repairs.drift:
        source = "an AR(1) model of the rows, averaged over its correlation"
        if math.isnan(repairs.drift.correlation):
            source = "how much stretches of rows differ"
        steps.append(f"Model: the variance of the estimates comes from {source}.")
    return steps
