"""Notes on the classic mistakes with priors and point estimates."""

import math
from collections.abc import Mapping

from bayescli.core import prior_checks
from bayescli.core.arrays import Array
from bayescli.core.distributions import Distribution, Gamma
from bayescli.phrases import between, number, percent

PRIOR_OUTWEIGHS = "The prior outweighs the data, so the answer mostly repeats it. See --robustness."


def prior_notes(
    prior: Distribution | None, posterior: Distribution, likelihood: Distribution | None
) -> list[str]:
    """At most one note on a proper prior. `likelihood` is the posterior under a flat prior."""
    if isinstance(prior, Gamma) and prior.shape <= 0.01:
        return [
            f"The prior {prior} is not as vague as it looks: {percent(prior.cdf(1e-6))} of it lies "
            "below 0.000001, which dominates when events are few. Consider --prior jeffreys."
        ]
    if prior is None or likelihood is None:
        return []
    if prior_checks.conflicts(prior, likelihood):
        return [
            f"The prior is at odds with the data: it expects a value {between(*prior.interval())}, "
            f"but the data point {between(*likelihood.interval())}. See --robustness."
        ]
    if prior_checks.outweighs(prior, posterior, likelihood):
        return [PRIOR_OUTWEIGHS]
    return []


def mode_notes(distribution: Distribution, values: Mapping[str, Array]) -> list[str]:
    """A note if the mode is far from most of the mass."""
    mode = float(values["mode"])
    if math.isnan(mode) or not prior_checks.mode_misleads(distribution, mode):
        return []
    return [
        f"The distribution is skewed, so its mode ({number(mode)}) misrepresents it. "
        f"Quote the median ({number(values['median'])}) with the interval."
    ]
