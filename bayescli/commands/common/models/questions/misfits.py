"""Which predictive checks fail, and what to try instead."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayescli.core.arrays import floats
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import IdentityLink
from bayescli.core.models.replicates import Check
from bayescli.inputs.formulas.frame import Frame
from bayescli.phrases import listed

_MATERIAL = 0.05  # with very many rows, a smaller gap is beyond chance but changes no answer
# The side on which each statistic lies when the data are wider than the model.
_OUTWARDS = {"sd": 1, "weighted_sd": 1, "min": -1, "max": 1, "zeros": 1}


def misfits(checks: Mapping[str, Check]) -> list[str]:
    """The statistics that are both beyond chance and off by enough to matter."""
    failed = []
    for name, check in checks.items():
        unit = checks["sd"].observed if name in ("mean", "min", "max") else check.observed
        if check.side and abs(np.median(check.replicated) - check.observed) > _MATERIAL * unit:
            failed.append(name)
    return failed


def _families(kind: str, least: float) -> str:
    """Those of a kind that allow this least value, and nothing below zero."""
    suited = (
        name
        for name, family in FAMILIES.items()
        if family.kind == kind and family.allows(floats(least)) and not family.allows(floats(-1))
    )
    return listed(suited, "or")


def remedy(frame: Frame, checks: Mapping[str, Check], failed: Sequence[str], whole: bool) -> str:
    """`whole` says that every response is a whole number."""
    family, least = frame.family, checks["min"].observed
    wider = [name for name in failed if checks[name].side == _OUTWARDS.get(name)]
    own_effect = "add (1|ID) in bayescli regress, where the column ID names the row"
    if frame.size is not None and family.takes in ("se", "trials") and wider:
        return f"The rows differ by more than their {frame.size} allows: {own_effect}."
    floored = least >= 0 and np.median(checks["min"].replicated) < 0 and "min" not in wider
    if floored and issubclass(family, IdentityLink) and frame.design.model.response.column:
        kinds = [("count", " for counts")] if whole else []
        kinds += [("measurement", " for amounts" if whole else "")] if least > 0 else []
        tries = [f"--family {_families(kind, least)}{words}" for kind, words in kinds]
        advice = f"Try {', or '.join(tries)}" if tries else "Try sqrt() or log1p() of the response"
        return f"The model makes negative values, and the data have none. {advice}."
    roomier = family.roomier
    if wider and roomier:
        what = "vary more" if family.kind == "count" or "sd" in wider else "have a longer tail"
        return f"The data {what} than it allows. Try bayescli regress with --family {roomier}."
    if "zeros" in wider:
        return "The data have too many zeros. Model whether a row is zero on its own, as yes or no."
    if wider:
        return "Check the extreme rows for errors, and look for a missing predictor."
    if "mean" in failed:
        return "Check that the model has an intercept, and that the prior leaves room for the data."
    advice = "The data are more even or more bounded than it expects. Look for a floor or a ceiling"
    if family.kind == "measurement" and not issubclass(family, IdentityLink):
        return f"{advice}, or compare --family {_families(family.kind, least)} in bayescli loo."
    return f"{advice}, or for a missing predictor."
