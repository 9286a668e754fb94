"""The words that the classical tests have in common."""

import math
from collections.abc import Mapping
from typing import Any

from bayescli.errors import UsageError
from bayescli.options.common import Command
from bayescli.phrases import between, from_log, number, percent
from bayescli.report import Exp


def refuse_hdi(options: Command) -> None:
    """Only a posterior has a density to be highest."""
    if options.interval == "hdi":
        raise UsageError(
            "--interval hdi is for credible intervals. Leave it out, or use `bayescli posterior`."
        )


def confidence_name(options: Command) -> str:
    """`95% confidence interval`."""
    return f"{percent(options.level, 6)} confidence interval"


def _interval_words(values: Mapping[str, Any]) -> str:
    lower, upper = values["lower"], values["upper"]
    if math.isinf(lower) or math.isinf(upper):
        return f"below {number(upper)}" if math.isinf(lower) else f"above {number(lower)}"
    return between(lower, upper)


def classical_meaning(
    quantity: str, null: float, values: Mapping[str, Any], options: Command
) -> str:
    """What the p-value and the interval say, and no more."""
    p_value = values["p_value"]
    chance = from_log(p_value.log, 3) if isinstance(p_value, Exp) else number(p_value, 3)
    return (
        f"If the {quantity} were {number(null, 10)}, data at least this extreme would have a "
        f"probability of {chance}; the {confidence_name(options)} lies {_interval_words(values)}."
    )


def contrast_step(options: Command, bayesian: str) -> str:
    """How the two schools differ."""
    return (
        f"Conclusion: intervals made this way cover the truth in {percent(options.level, 6)} of "
        "repeated samples. That is not the probability that this one does, and the p-value is not "
        f"the probability of the null. For a credible interval and those, use {bayesian}."
    )
