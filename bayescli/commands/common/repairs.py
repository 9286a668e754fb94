"""What was repaired in a comparison, in words."""

import math

from bayescli.core.comparison.repairs import Repairs
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import Doubt


def repair_words(repairs: Repairs, subject: str = "The rows") -> tuple[list[Doubt], list[str]]:
    """A doubt for each repair that was not asked for or that lost rows, and each one's method."""
    messages, steps, columns = {}, [], [quoted(name) for name in repairs.checks.columns]
    if pooling := repairs.pooling:
        strata = counted(pooling.count, "stratum", "strata")
        how = f"compared within {strata} of {listed(columns)}, then pooled"
        if pooling.left_out:
            how += (
                f", without the {percent(pooling.left_out, 2)} of the data where an arm is absent"
            )
        if not repairs.checks.must_pool:
            messages["strata"] = (
                f"The arms' shares of the rows vary, which biases their totals, so they are {how}. "
                "If the arm can affect a row's stratum, add --accept strata."
            )
        elif pooling.left_out:
            messages["strata"] = f"The arms are {how}."
        steps.append(
            f"Model: the arms are {how}. A stratum has one weight in every arm, which follows the "
            "harmonic mean of their sizes in it."
        )
    if repairs.dispersion:
        messages["dispersion"] = (
            f"The counts are overdispersed: they vary {number(repairs.dispersion, 3)} times as "
            "much as independent ones would, which this allows for."
        )
        steps.append(
            "Model: as in quasi-likelihood, each arm's counts are divided by their dispersion, "
            f"about {number(repairs.dispersion, 3)}, and by a little more since that is estimated."
        )
    if drift := repairs.drift:
        order, unless = "the file's order", " If that order is not time, add --accept serial."
        if columns:
            order, unless = f"the order of {columns[0]}", ""
        finding, source = "differ from stretch to stretch", "how much stretches of rows differ"
        if not math.isnan(drift.correlation):
            finding = f"follow their neighbours (correlation {number(drift.correlation, 2)})"
            source = "an AR(1) model of the rows, averaged over its correlation"
        messages["serial"] = (
            f"{subject} {finding} in {order}, so the intervals are "
            f"{number(math.sqrt(drift.inflation), 2)} times as wide.{unless}"
        )
        steps.append(f"Model: the variance of the estimates comes from {source}.")
    return [Doubt(check, message, repaired=True) for check, message in messages.items()], steps
