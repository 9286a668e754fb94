"""The answers to --above, --below and --rope, in words."""

from collections.abc import Mapping
from typing import Any

from bayescli.options.common import Tails
from bayescli.phrases import listed, number, percent


def asked_chances(values: Mapping[str, Any], options: Tails, relative: bool = False) -> str:
    """`above 2% with probability 91%`, for each question that was asked; else nothing."""
    written = percent if relative else number
    places = {}
    if options.above is not None:
        places["p_above"] = f"above {written(options.above, 10)}"
    if options.below is not None:
        places["p_below"] = f"below {written(options.below, 10)}"
    if options.rope is not None:
        places["p_rope"] = f"between {listed(written(end, 10) for end in options.rope)}"
    return listed(f"{at} with probability {percent(values[key])}" for key, at in places.items())
