"""A written model's replicates, and its leave-one-out, which drops a row from every statement.

A row that has a level to itself, as a study in a meta-analysis does, decides that level's unknown,
so no reweighting can take it out. With the unknown integrated out, reweighting works again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import inputs_of, levels_reached
from bayescli.core.language.model import Unknown, WrittenModel
from bayescli.core.language.observations import Observation, in_rows
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.models.replicates import ReplicateStatistics, replicate_count, replicated_rows
from bayescli.core.numerics.logs import log, log_sum
from bayescli.core.sampling.reweighting import RowChecks, loo_draws, reweighted_checks

_CELLS = 500_000  # draws times rows, at once
_SCORES = np.linspace(-4.5, 4.5, 19)  # of the nodes, over the prior and again over the peak
_STEP = 1e-3


def _row_level_effect(model: WrittenModel, seen: Observation) -> Unknown | None:
    """One that has a level for each of these rows, and on which nothing else depends."""
    others = [law for law in model.laws if law is not seen.law]
    shared = inputs_of(node for law in others for node in law.nodes) | model.truncations.keys()
    for unknown in model.fitted:
        law = unknown.law
        if unknown.node not in shared and law.parts[0].family.named and not law.is_mixture:
            levels = levels_reached([unknown.node], seen.law.nodes, len(seen.values))
            if unknown.levels and levels is not None and len(np.unique(levels)) == seen.count:
                return unknown
    return None


@np.errstate(all="ignore")
def _integrated(
    posterior: WrittenPosterior, chosen: Indices, part: Observation, lone: Unknown
) -> tuple[Array, Array]:
    """The log-likelihoods and mid-cdfs, by the trapezoid rule over the prior's normal scores."""
    y, fits = part.values, posterior.conditional(part, chosen)
    levels = levels_reached([lone.node], part.law.nodes, len(y))
    assert levels is not None
    drawn = fits.given[lone.node]
    given = {node: posterior.values[node][chosen] for node in inputs_of(lone.law.nodes)}
    (prior,) = RowDistributions(in_rows(lone.law, levels), given, fits.shape).components
    assert isinstance(prior, Distribution)

    def at(scores: Array) -> RowDistributions:
        moved = drawn.copy()
        moved[:, 0, levels] = prior.quantile(special.ndtr(scores))
        return replace(fits, given=fits.given | {lone.node: moved})

    # Each draw is near its own peak, which may be far narrower than the prior.
    start = special.ndtri(prior.cdf(drawn[:, 0, levels])).clip(-7, 7)
    low, middle, high = (at(start + step).log_density(y) for step in (-_STEP, 0, _STEP))
    sds = (1 + np.nan_to_num(abs(2 * middle - low - high)) / _STEP**2) ** -0.5
    near = (start + 1.6 * sds * _SCORES[:, None, None]).clip(-8, 8)
    nodes = np.sort([*near, *np.broadcast_to(_SCORES[:, None, None], near.shape)], axis=0)
    weights = special.softmax(log(np.gradient(nodes, axis=0)) - nodes**2 / 2, axis=0)
    logs, cdfs = zip(*((f.log_density(y), f.mid_cdf(y)) for f in map(at, nodes)), strict=True)
    return log_sum(log(weights) + logs, axis=0), floats((weights * cdfs).sum(axis=0))


def row_checks(
    posterior: WrittenPosterior, places: Mapping[Observation, Indices]
) -> Iterator[tuple[Indices, RowChecks, Array]]:
    """A few rows at a time, with their checks and weights. `places` are each statement's rows.

    A row's fit is that of the last statement that has it.
    """
    every, count = np.unique(np.concatenate([*places.values()])), posterior.count
    lone = {seen: _row_level_effect(posterior.model, seen) for seen in places}
    cost = len(every) * (2 * len(_SCORES) if any(lone.values()) else 1)
    chosen = loo_draws(count, cost)
    for rows in np.array_split(every, min(1 + cost * len(chosen) // _CELLS, len(every))):
        y, fitted, leverage, reweighted, weights = np.zeros((5, len(rows)))
        loglik, cdf = np.zeros((2, len(chosen), len(rows)))
        for seen, observed in places.items():
            if not len(within := np.arange(*observed.searchsorted([rows[0], rows[-1] + 1]))):
                continue
            at, part = rows.searchsorted(observed[within]), seen.part(within)
            fits = posterior.conditional(part, chosen)
            y[at], fitted[at], leverage[at] = part.values, fits.mean.mean(axis=0), fits.leverage
            if unknown := lone[seen]:
                logs, cdf[:, at] = _integrated(posterior, chosen, part, unknown)
            else:
                logs, cdf[:, at] = fits.log_density(part.values), fits.mid_cdf(part.values)
                reweighted[at] = leverage[at]
            loglik[:, at] += logs
            weights[at] = seen.weights[within]
        checks = reweighted_checks(y, fitted, reweighted, loglik, cdf)
        yield rows, replace(checks, leverage=leverage), weights


@np.errstate(all="ignore")
def replicated(posterior: WrittenPosterior, seen: Observation, seed: int) -> ReplicateStatistics:
    """The statistics of a statement's values, and of data sets drawn in their place."""
    rows = replicated_rows(seen.weights)
    chosen = posterior.spaced(replicate_count(len(rows), posterior.count))
    has_zeros = seen.law.is_whole and seen.law.name != "bernoulli"
    statistics = ReplicateStatistics(len(chosen), len(rows), seed, has_zeros)
    for some in np.array_split(rows, 1 + len(rows) * len(chosen) // _CELLS):
        drawn = posterior.conditional(seen.part(some), chosen).draw(statistics.rng)
        statistics.include(np.vstack([seen.values[some], drawn]))
    return statistics
