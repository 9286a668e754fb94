"""Notes on a prior for coefficients that decides too much, or that the data contradict."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.core.arrays import Array
from bayescli.core.checks.prior import prior_conflict
from bayescli.core.models.engines._newton import Iterate
from bayescli.core.models.identification import collinearity, separation
from bayescli.core.models.terms.fixed import Fixed
from bayescli.phrases import number

_MOST_SEARCHED = 300  # columns; with more, a search for separation would outlast the fit
_LEAST_DATA_SHARE = 0.25


def identification_note(mode: Iterate | None, sampled: bool = True) -> str | None:
    """The first way in which the rows alone leave the coefficients open, if there is one."""
    if mode is None:
        return None
    width, n = mode.model.fixed.size, mode.model.n
    if width > n:
        return (
            f"There are more coefficients ({width:,}) than rows ({n:,}), so the "
            "prior decides much of the answer. See --robustness."
        )
    if width <= _MOST_SEARCHED and (cause := separation(mode)):
        return (
            f"{cause}, so only the prior keeps the fit finite. "
            f"See --robustness{'' if sampled else ', and use --mcmc, as the posterior is skewed'}."
        )
    if cause := collinearity(mode):
        return f"{cause}: only the prior settles the answer. Drop one term."
    return None


def prior_note(
    fixed: Fixed, mode: Iterate | None, means: Array, variances: Array, sampled: bool = True
) -> str | None:
    """On a prior that decides too much or is contradicted, from the posterior in its units."""
    proper = np.array([prior is not None for prior in fixed.priors], bool)
    names, left = list(compress(fixed.names, proper)), variances[proper]
    if note := identification_note(mode, sampled) or conflict_note(names, means[proper], left):
        return note
    slopes = left[[name != "Intercept" for name in names]]
    all_proper = len(slopes) == fixed.size - ("Intercept" in fixed.names) > 0
    return PRIOR_OUTWEIGHS if all_proper and 1 - slopes.mean() < _LEAST_DATA_SHARE else None


def conflict_note(names: Sequence[str], means: Array, variances: Array) -> str | None:
    """From each coefficient's posterior, in units where its prior is standard normal."""
    if (conflict := prior_conflict(means, variances)) is None:
        return None
    return (
        f"The prior is at odds with the data, which pull {names[conflict.column or 0]} "
        f"{number(conflict.size, 2)} sds from where it was expected. Check the prior's units, "
        "and see --robustness."
    )
