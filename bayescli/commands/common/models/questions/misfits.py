"""Which predictive checks fail, and what to try instead."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayescli.commands.common.doubts import Refit
from bayescli.commands.common.models.doubts import Inspected, better_shape, roomier_counts
from bayescli.core.checks.shape import positive_log_likelihoods
from bayescli.core.models.families.base import Location
from bayescli.core.models.replicates import ReplicatedStatistic

_MATERIAL = 0.05  # with very many rows, a smaller gap is beyond chance but changes no answer
# The side on which each statistic lies when the data are wider than the model.
_OUTWARDS = {"sd": 1, "weighted_sd": 1, "min": -1, "max": 1, "zeros": 1}


def misfits(checks: Mapping[str, ReplicatedStatistic]) -> list[str]:
    """The statistics that are both beyond chance and off by enough to matter."""
    failed = []
    for name, check in checks.items():
        unit = checks["sd"].observed if name in ("mean", "min", "max") else check.observed
        if check.side and abs(np.median(check.replicated) - check.observed) > _MATERIAL * unit:
            failed.append(name)
    return failed


def remedy(
    fit: Inspected, checks: Mapping[str, ReplicatedStatistic], failed: Sequence[str], whole: bool
) -> Refit | None:
    """`whole` says that every response is a whole number."""
    frame, least = fit.frame, checks["min"].observed
    wider = [name for name in failed if checks[name].side == _OUTWARDS.get(name)]
    if frame.family.support.discrete:
        return roomier_counts(fit) if wider and frame.family.name != "negative-binomial" else None
    if not isinstance(frame.family, Location):
        return better_shape(fit)
    if frame.size is not None:
        return fit.refit.adding("(1|row)") if wider else None
    floored = least >= 0 and np.median(checks["min"].replicated) < 0 and "min" not in wider
    if floored and frame.design.model.response.column and (whole or least > 0):
        logs = {} if whole else positive_log_likelihoods(np.log(fit.rows.outcomes.y))
        return fit.refit.setting(
            family=max(logs, key=logs.__getitem__, default="negative-binomial")
        )
    return fit.refit.setting(family="student") if wider and frame.family.name != "student" else None
