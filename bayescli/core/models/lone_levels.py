"""Rows that have a group to themselves, as the studies of a meta-analysis do.

Such a row decides its group's effect, so no reweighting can take it out. With that effect
integrated out of its likelihood, reweighting works again.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.models.families.base import Family
from bayescli.core.models.sample import Inputs, Sample

_NODES, _NEWTON_STEPS = 11, 3
_WIDENING = 2.0


def lone_rows(inputs: Inputs) -> list[Mask]:
    """For each grouping factor, from all the fitted rows."""
    return [np.bincount(codes)[codes] == 1 for codes, _ in inputs.groups]


def _own_effects(sample: Sample, inputs: Inputs, lone: list[Mask]) -> tuple[Array, Array]:
    """The part of eta that is each row's alone, and its variance in the population."""
    own, variance = np.zeros((2, len(sample), len(inputs.offset)))
    for group, (codes, columns), alone in zip(sample.groups, inputs.groups, lone, strict=True):
        own += (group.effects[:, :, codes] * columns).sum(axis=1) * alone
        variance += ((group.roots.mT @ columns) ** 2).sum(axis=1) * alone
    return own, variance


def redrawn_eta(sample: Sample, inputs: Inputs, lone: list[Mask]) -> tuple[Array, Array]:
    """eta with each row's own effects drawn anew from the population, and the draws' weights.

    They are drawn too widely, so that they reach the tails in which an outlier is judged.
    """
    own, variance = _own_effects(sample, inputs, lone)
    strata = (np.random.default_rng(0).permutation(len(sample)) + 0.5) / len(sample)
    z = special.ndtri(strata)[:, None]
    eta = sample.eta(inputs) - own + _WIDENING * z * np.sqrt(variance)
    return eta, np.exp((1 - _WIDENING**2) * z**2 / 2)


@np.errstate(all="ignore")
def integrated_log(sample: Sample, inputs: Inputs, outcomes: Family, lone: list[Mask]) -> Array:
    """Each row's log-likelihood at each draw, averaged over the effects that are its alone."""
    own, variance = _own_effects(sample, inputs, lone)
    rest, sd, further = sample.eta(inputs) - own, np.sqrt(variance), sample.parameters
    # Adaptive Gauss-Hermite, in units of the effects' prior. The draw starts near the peak.
    peak = np.where(sd > 0, own / sd, 0)
    for _ in range(_NEWTON_STEPS):
        slope, curvature = outcomes.derivatives(rest + sd * peak, *further)
        width = (1 + variance * curvature) ** -0.5
        peak += width * np.clip(width * (sd * slope - peak), -3, 3)
    total = np.full_like(rest, -np.inf)
    nodes, weights = hermegauss(_NODES)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        z = peak + width * node
        term = outcomes.log(rest + sd * z, *further) + (node**2 - z**2) / 2
        total = np.logaddexp(total, term + np.log(weight))
    return floats(total + np.log(width))
