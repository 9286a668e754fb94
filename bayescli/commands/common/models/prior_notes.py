"""Notes on a prior for coefficients that decides too much, or that the data contradict."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bayescli.core.arrays import Array
from bayescli.core.glm import LaplaceFit
from bayescli.core.glm.identification import (
    collinear_columns,
    collinearity_cause,
    separating_columns,
    separation_cause,
)
from bayescli.phrases import number

_MOST_SEARCHED = 300  # columns; with more, a search for separation would outlast the fit
_BY_CHANCE, _EACH_BY_CHANCE = 0.05, 0.01
_LEAST_LEARNT = 0.05  # of a prior's variance; with less, the posterior's mean is mostly noise


def identification_note(fit: LaplaceFit | None, sampled: bool) -> str | None:
    """The first way in which the rows alone leave the coefficients open, if there is one."""
    if fit is None:
        return None
    data = fit.data
    if len(data.names) > data.n:
        return (
            f"There are more coefficients ({len(data.names):,}) than rows ({data.n:,}), so the "
            "prior decides much of the answer. See --robustness."
        )
    if len(data.names) <= _MOST_SEARCHED and (columns := separating_columns(fit.peak)):
        return (
            f"{separation_cause(data, columns)}, so only the prior keeps the fit finite. "
            f"See --robustness{'' if sampled else ', and use --mcmc, as the posterior is skewed'}."
        )
    if columns := collinear_columns(fit.peak):
        return f"{collinearity_cause(columns)}: only the prior settles the answer. Drop one term."
    return None


def conflict_note(names: Sequence[str], means: Array, variances: Array) -> str | None:
    """From each coefficient's posterior, in units where its prior is standard normal.

    Before the data, the posterior's mean has the variance that they will remove. A mean that is
    improbable by that measure shows a conflict, even when the prior has held it back.
    """
    surprise = np.nan_to_num(abs(means) / np.sqrt(np.maximum(1 - variances, _LEAST_LEARNT)))
    worst = int(np.argmax(surprise))
    if not 2 * special.ndtr(-surprise[worst]) < min(_BY_CHANCE / len(names), _EACH_BY_CHANCE):
        return None
    return (
        f"The prior is at odds with the data, which pull {names[worst]} "
        f"{number(surprise[worst], 2)} sds from where it was expected. Check the prior's units, "
        "and see --robustness."
    )
