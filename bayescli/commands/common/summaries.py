"""The values, tables and words that describe a distribution of one quantity."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, JointMixture, Mixture
from bayescli.options.common import Command, Tails
from bayescli.phrases import between, listed, number, percent
from bayescli.report import Rows

_TYPED_DIGITS = 15  # enough to repeat a number as it was typed


def interval_name(options: Command) -> str:
    """`95% equal-tailed interval`."""
    kind = "equal-tailed" if options.interval == "eti" else "highest-density"
    return f"{percent(options.level, 6)} {kind} interval"


def tail_values(distribution: Distribution, options: Tails) -> dict[str, Array]:
    """`p_below`, `p_above` and `p_rope`, where they were asked for."""
    values = {}
    if options.below is not None:
        values["p_below"] = distribution.cdf(options.below)
    if options.above is not None:
        values["p_above"] = distribution.sf(options.above)
    if options.rope is not None:
        values["p_rope"] = distribution.mass(*options.rope)
    return values


def summary_values(distribution: Distribution, options: Command) -> dict[str, Array]:
    """The centre, spread and interval, and any tail areas that were asked for. Vectorised."""
    lower, upper = distribution.interval(options.level, options.interval)
    values = {
        key: getattr(distribution, key) for key in ("mean", "sd", "variance", "median", "mode")
    }
    values |= {"lower": lower, "upper": upper}
    return values | (tail_values(distribution, options) if isinstance(options, Tails) else {})


def summary_labels(options: Command) -> dict[str, str]:
    """A few words for the keys of `summary_values`."""
    labels = {"mode": "most probable value (MAP)", "lower": interval_name(options)}
    return labels | {key: f"probability {place}" for key, place in tail_questions(options).items()}


def asked_about(options: Command) -> dict[str, Any]:
    """The inputs that shape a summary."""
    asked: dict[str, Any] = {"level": options.level, "interval": options.interval}
    if isinstance(options, Tails):
        tails = {"below": options.below, "above": options.above, "rope": options.rope}
        asked |= {name: value for name, value in tails.items() if value is not None}
    return asked


def intervals_table(distribution: Distribution, pieces: list[tuple[float, float]]) -> Rows:
    """The pieces of a credible region. A single one repeats the flat values, so is not shown."""
    lower, upper = np.transpose(pieces)
    columns = {"piece": range(1, len(pieces) + 1), "lower": lower, "upper": upper}
    return Rows.of(columns | {"mass": distribution.mass(lower, upper)}, 200 if pieces[1:] else 0)


def components_table(distribution: object) -> dict[str, Rows]:
    """The table `components` for a mixture, and no table otherwise."""
    if not isinstance(distribution, Mixture | JointMixture):
        return {}
    parts = list(map(str, distribution.components))
    places = range(1, len(parts) + 1)
    return {
        "components": Rows.of(
            {"component": places, "weight": distribution.weights, "posterior": parts}
        )
    }


def region_sentence(quantity: str, pieces: list[tuple[float, float]], level: float) -> str:
    """`With 95% probability, the proportion lies between 0.3 and 0.8.`"""
    stretches = listed((between(*piece) for piece in pieces), "or")
    return f"With {percent(level, 6)} probability, the {quantity} lies {stretches}."


def tail_questions(options: Command) -> dict[str, str]:
    """For each of `p_above`, `p_below` and `p_rope` that was asked for, words like `above 0.5`."""
    asked: dict[str, str] = {}
    if not isinstance(options, Tails):
        return asked
    for side, bound in (("above", options.above), ("below", options.below)):
        if bound is not None:
            asked[f"p_{side}"] = f"{side} {number(bound, _TYPED_DIGITS)}"
    if options.rope is not None:
        lower, upper = (number(end, _TYPED_DIGITS) for end in options.rope)
        asked["p_rope"] = f"between {lower} and {upper}"
    return asked


def tail_sentences(quantity: str, values: Mapping[str, Array], options: Command) -> list[str]:
    """The answer to each of `--above`, `--below` and `--rope`."""
    sentences = []
    for key, place in tail_questions(options).items():
        chance = "under 0.01%" if values[key] < 1e-4 else chance_in_words(float(values[key]))
        sentences.append(f"The probability that the {quantity} is {place} is {chance}.")
    return sentences


def interval_step(pieces: list[tuple[float, float]], options: Command) -> str:
    """How the interval was found, and how it differs from a confidence interval."""
    stretches = listed(between(*piece) for piece in pieces)
    rule = f"leaves {percent((1 - options.level) / 2, 6)} in each tail"
    if options.interval == "hdi":
        rule = "is the shortest region with that much probability"
    return (
        f"Interval: the {interval_name(options)} {rule}, and lies {stretches}. A credible interval "
        "is a probability for the quantity, given these data. A confidence interval instead "
        "promises how often its method covers the truth over repeated samples."
    )


def parameter_columns(
    names: Sequence[str], marginals: Iterable[Distribution], options: Command
) -> dict[str, Array]:
    """`name mean sd median lower upper`."""
    rows = [
        (d.mean, d.sd, d.median, *d.interval(options.level, options.interval)) for d in marginals
    ]
    keys, numbers = ("mean", "sd", "median", "lower", "upper"), floats(rows).reshape(-1, 5).T
    return {"name": np.array(names, object), **dict(zip(keys, numbers, strict=True))}
