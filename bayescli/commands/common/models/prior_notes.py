"""Notes on a prior for coefficients that decides too much, or that the data contradict."""

from collections.abc import Sequence

from bayescli.core.arrays import Array
from bayescli.core.checks.prior import prior_conflict
from bayescli.core.glm import LaplaceFit
from bayescli.core.glm.identification import (
    collinear_columns,
    collinearity_cause,
    separating_columns,
    separation_cause,
)
from bayescli.phrases import number

_MOST_SEARCHED = 300  # columns; with more, a search for separation would outlast the fit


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
    """From each coefficient's posterior, in units where its prior is standard normal."""
    if (conflict := prior_conflict(means, variances)) is None:
        return None
    return (
        f"The prior is at odds with the data, which pull {names[conflict.column or 0]} "
        f"{number(conflict.size, 2)} sds from where it was expected. Check the prior's units, "
        "and see --robustness."
    )
