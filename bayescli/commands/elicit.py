"""`bayescli elicit`."""

from dataclasses import replace
from typing import Any

from bayescli.commands.common.described import describe
from bayescli.core.elicitation import from_interval, from_moments
from bayescli.inputs.sources import Sources
from bayescli.options.distributions import Elicit
from bayescli.phrases import number, percent
from bayescli.report import Report


def run(options: Elicit, sources: Sources) -> Report:
    if options.family != "t":
        options.forbid("df", when="outside the family t")
    belief: dict[str, Any]
    if options.between is not None:
        options.forbid("mean", "sd", when="with --between")
        lower, upper = options.between
        prior = from_interval(options.family, lower, upper, options.level, options.df)
        belief, tail = {"between": options.between}, percent((1 - options.level) / 2, 6)
        matched = (
            f"{tail} of its mass below {number(lower, 10)} and {tail} above {number(upper, 10)}"
        )
    elif options.mean is None or options.sd is None:
        raise options.missing("mean", "sd", remedy="Give --mean and --sd, or --between A,B.")
    else:
        prior = from_moments(options.family, options.mean, options.sd, options.df)
        belief = {"mean": options.mean, "sd": options.sd}
        matched = f"mean {number(options.mean, 10)} and sd {number(options.sd, 10)}"
    origin = f"Two conditions fix two parameters: the {options.family} with {matched} is {prior}."
    report = describe(
        prior, "A prior from a belief", {"family": options.family, **belief}, origin, options
    )
    return replace(
        report,
        values={"distribution": str(prior), **report.values},
        meaning=f"This prior has {matched}; pass it on with --get distribution.",
        notes=[],
    )
