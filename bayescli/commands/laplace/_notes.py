"""Notes on fits that should not be taken at face value."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from bayescli.commands.common.doubts import Refit, prior_doubt
from bayescli.commands.common.models.prior_notes import identification_note
from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.commands.common.sampled import divergence_notes, sampler_notes
from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.checks.prior import prior_pull
from bayescli.core.glm import LaplaceFit
from bayescli.core.glm.checks import data_share, prior_surprise
from bayescli.core.models.engines.laplace import (
    POOR,
    Departure,
    LaplacePosterior,
    RefinedPosterior,
)
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import NoAnswerError
from bayescli.options.catalog import name_of
from bayescli.options.common import Command
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import between, listed, number
from bayescli.report import Changes, Doubt

MOST_KHAT = 0.7
_MOST_SURPRISE = 3.5
_LEAST_DATA_SHARE = 0.25
# In sds: a smaller error that turns a conclusion matters, if the true end is clear of zero.
_TURNING, _CLEAR = 0.25, 0.1


@dataclass(frozen=True)
class Verdict:
    """On an approximation that proved poor: a note, and the posterior itself if it was sampled."""

    note: str = ""
    faithful: RefinedPosterior | None = None


def _matter(ends: Array, true_ends: Array, sd: Array) -> Mask:
    """For each coefficient, from (lower and upper, coefficients)."""
    errors = abs(true_ends - ends) / sd
    turned = (ends * true_ends < 0) & (errors > _TURNING) & (abs(true_ends) > _CLEAR * sd)
    found: Mask = np.logical_or(*((errors > POOR) | turned))
    return found


def judged(normal: LaplacePosterior, options: Command) -> Verdict:
    """Sample the posterior where a quick estimate says that the normal's intervals are off."""
    departure, sd = Departure(normal.fit), normal.fit.sd
    ends = floats(normal.marginals.interval(options.level))
    if not _matter(ends, ends + departure.errors * sd, sd).any():
        return Verdict()
    faithful = None
    with suppress(NoAnswerError):
        faithful = departure.sampled(options.seed)
    if faithful is None:
        return Verdict("The posterior is too skewed for these normal intervals. Use --mcmc.")
    true_ends = floats(
        [own.interval(options.level, options.interval) for own in faithful.marginals]
    ).T
    places = np.flatnonzero(_matter(ends, true_ends, sd)).tolist()
    if not places:
        return Verdict()
    each = (f"{normal.names[place]} {between(*true_ends[:, place])}" for place in places)
    return Verdict(
        "The events are too few for the normal approximation in the table. The posterior itself "
        f"has {listed(each, most=6)}, and any effects follow it. Use --mcmc for its whole table.",
        faithful,
    )


def _prior_note(fit: LaplaceFit, sampled: bool) -> str | None:
    """The first way in which the prior decides the answer, if there is one."""
    if note := identification_note(fit, sampled):
        return note
    if prior_surprise(fit) > _MOST_SURPRISE:
        return (
            f"The prior is at odds with the data, which pull a coefficient "
            f"{number(prior_surprise(fit), 2)} prior sds from zero. See --robustness."
        )
    return PRIOR_OUTWEIGHS if data_share(fit) < _LEAST_DATA_SHARE else None


def notes(
    fit: LaplaceFit, posterior: RegressionPosterior, verdict: Verdict, khat: float
) -> list[str]:
    """All that apply; none for an ordinary fit."""
    sampled = isinstance(posterior, RefinedPosterior)
    found = [None if fit.prior is None else _prior_note(fit, sampled), verdict.note]
    if isinstance(posterior, RefinedPosterior):
        found += sampler_notes(posterior.mixed)
        found += divergence_notes(posterior.divergences, posterior.moves)
    if khat > MOST_KHAT and not (sampled and fit.prior is None):
        cost = "log_evidence is rough." if sampled else "these figures may be off. Use --mcmc."
        found.append(
            f"khat is {number(khat, 3)}, above {MOST_KHAT}: the posterior is far from normal, so "
            + cost
        )
    return [note for note in found if note]


def doubts(fit: LaplaceFit, verdict: Verdict, options: LaplaceOptions) -> list[Doubt]:
    """Of the approximation, and of a prior that was left at its default."""
    message = "The posterior is too far from normal for the intervals in the table."
    found = [Doubt("sampling", message, {"mcmc": True})] if verdict.note else []
    if options.given & {"prior", "prior_sd", "intercept_sd", "prior_cov"}:
        return found
    root = fit.peak.penalty @ fit.spread
    if pull := prior_pull(fit.peak.penalty @ fit.working, root @ root.T):
        wider: Changes = {"prior": "flat"}
        if identification_note(fit, sampled=True):
            wider = {"prior_sd": number(4 * options.prior_sd)}
        remedy = Refit(options.formula, {**wider, "mcmc": True}, name_of(options))
        found.insert(0, prior_doubt(pull, fit.data.names[pull.column or 0], remedy))
    return found
