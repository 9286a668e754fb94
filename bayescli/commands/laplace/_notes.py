"""Notes on fits that should not be taken at face value."""

import math

from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.commands.common.sampled import sampler_notes
from bayescli.commands.laplace._analysis import Analysis
from bayescli.core.glm import LaplaceFit, SampledFit
from bayescli.core.glm.checks import data_share, dispersion, prior_surprise
from bayescli.core.glm.identification import (
    collinear_columns,
    collinearity_cause,
    separating_columns,
    separation_cause,
)
from bayescli.phrases import counted, number

MOST_KHAT = 0.7
_MOST_SEARCHED = 300  # columns; with more, a search for separation would outlast the fit
_MOST_SURPRISE = 3.5
_LEAST_DATA_SHARE = 0.25
_MOST_DISPERSION, _BY_CHANCE = 1.3, 0.001


def _prior_note(fit: LaplaceFit, sampled: bool) -> str | None:
    """The first way in which the prior decides the answer, if there is one."""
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
    if prior_surprise(fit) > _MOST_SURPRISE:
        return (
            f"The prior is at odds with the data, which pull a coefficient "
            f"{number(prior_surprise(fit), 2)} prior sds from zero. See --robustness."
        )
    if data_share(fit) < _LEAST_DATA_SHARE:
        return PRIOR_OUTWEIGHS
    return None


def _dispersion_note(fit: LaplaceFit) -> str | None:
    ratio, chance = dispersion(fit)
    if not (ratio > _MOST_DISPERSION and chance < _BY_CHANCE):
        return None
    return (
        f"The counts are overdispersed: they vary {number(ratio, 3)} times as much as the model "
        f"allows, so the intervals are about {number(math.sqrt(ratio), 2)} times too narrow. "
        "Look for a missing predictor, or for events that come in clusters."
    )


def _sampler_notes(sample: SampledFit) -> list[str]:
    found = sampler_notes(sample.chains)
    if sample.divergences:
        found.append(
            f"{sample.divergences:,} of the sampler's {counted(sample.transitions, 'move')} "
            "diverged: the posterior has a steep edge, near which the draws may be too few. "
            "Compare another --seed, or use a narrower prior."
        )
    return found


def notes(analysis: Analysis, khat: float) -> list[str]:
    """All that apply; none for an ordinary fit."""
    fit, sample = analysis.fit, analysis.sample
    found = [
        None if fit.prior is None else _prior_note(fit, sample is not None),
        _dispersion_note(fit) if analysis.design.positive is None else None,
    ]
    if sample is not None:
        found += _sampler_notes(sample)
    if khat > MOST_KHAT and (sample is None or fit.prior is not None):
        found.append(
            f"khat is {number(khat, 3)}, above {MOST_KHAT}: the posterior is far from normal, so "
            + (
                "these figures may be off. Use --mcmc."
                if sample is None
                else "log_evidence is rough."
            )
        )
    return [note for note in found if note is not None]
