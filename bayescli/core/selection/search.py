"""A search over subsets by MCMC, for when there are too many to visit."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling import Run, diagnose
from bayescli.core.sampling.chains import MOST_RHAT
from bayescli.core.selection.collinearity import Collinearity
from bayescli.core.selection.conjugate import Conjugate
from bayescli.core.selection.results import (
    CoefficientMoments,
    RunningAverage,
    Search,
    SubsetPosterior,
    ranked,
)
from bayescli.core.selection.space import ModelSpace
from bayescli.core.selection.subsets import Subsets
from bayescli.errors import NoAnswerError

_WARM_UP_SHARE = 0.25
_MOST_REMEMBERED = 500_000
_LEAST_RECAPTURED = 100
_JITTER = 1e-3


class _ModelWeights:
    """Log weights, remembered since a chain proposes the same models again and again."""

    def __init__(self, subsets: Subsets, dependence: Collinearity, space: ModelSpace) -> None:
        self.subsets, self.dependence, self.space = subsets, dependence, space
        self.known: dict[int, float] = {}
        self._log_priors: list[float] = space.log_priors.tolist()
        self._rule, self._tableau = Conjugate.of(subsets, dependence), None
        if self._rule:
            from bayescli.core.selection._tableau import Tableau  # which loads scipy.linalg

            starts = [start - space.fixed for start in space.starts]
            self._tableau = Tableau(self._rule, [range(*ends) for ends in pairwise(starts)])

    def _slopes(self, model: int) -> Indices:
        return self.space.columns(model)[self.space.fixed :] - self.space.fixed

    def _log_evidence(self, model: int, start: int) -> float:
        if self._rule and self._tableau:
            quick = self._tableau.log_evidence(model, start)
            return self._rule.log_evidence(self._slopes(model)) if quick is None else quick
        if not self.dependence.allows(self._slopes(model)):
            return -math.inf
        return self.subsets.fit(self.space.columns(model)).log_evidence

    def __call__(self, model: int, start: int) -> float:
        """The log weight of a model that a chain at `start` proposes."""
        weight = self.known.get(model)
        if weight is None:
            if not self.space.allows(model):
                return -math.inf
            weight = self._log_evidence(model, start) + self._log_priors[model.bit_count()]
            if len(self.known) >= _MOST_REMEMBERED:
                self.known = self.best(_MOST_REMEMBERED // 2)
            self.known[model] = weight
        return weight

    def moments(self, visits: Counter[int]) -> CoefficientMoments:
        """Of the coefficients, over models weighed by how often they were drawn."""
        rule, space = self._rule, self.space
        average = RunningAverage(space.starts[-1] - (space.fixed if rule else 0))
        for model, count in visits.items():
            columns = self._slopes(model) if rule else space.columns(model)
            part = rule.slope_moments(columns) if rule else self.subsets.fit(columns).moments
            average.add(part, columns, math.log(count))
        return rule.moments(*average.moments) if rule else average.moments

    def best(self, count: int) -> dict[int, float]:
        models = sorted(self.known, key=self.known.__getitem__, reverse=True)[:count]
        return {model: self.known[model] for model in models if self.known[model] > -math.inf}


@dataclass
class _Chain:
    posterior: _ModelWeights
    swap_partners: list[int]
    rng: np.random.Generator
    model: int = 0
    log_weight: float = math.nan

    def start_at_random(self, share: float) -> None:
        """Start from a random model with about this share of the terms."""
        for term in np.flatnonzero(self.rng.random(len(self.swap_partners)) < share).tolist():
            if self.posterior(self.model | 1 << term, self.model) > -math.inf:
                self.model |= 1 << term

    def sweep(self) -> Array:
        """Draw each term given the others, and try swaps. Return each term's log odds as drawn."""
        count, posterior = len(self.swap_partners), self.posterior
        model, log_odds = self.model, []
        weight = posterior(model, model)
        for term, threshold in enumerate(self.rng.logistic(size=count).tolist()):
            flipped, present = model ^ 1 << term, model >> term & 1
            other = posterior(flipped, model)
            log_odds.append(weight - other if present else other - weight)
            if (log_odds[-1] > threshold) != present:
                model, weight = flipped, other
        # Terms that stand in for each other rarely change places one step at a time.
        firsts, others = self.rng.integers(count, size=(2, count)).tolist()
        for place, slack in enumerate(self.rng.exponential(size=count).tolist()):
            first = firsts[place]
            pair = 1 << first | 1 << (self.swap_partners[first] if place % 3 else others[place])
            swap = (model & pair).bit_count() == 1 < pair.bit_count()
            if swap and (other := posterior(model ^ pair, model)) + slack > weight:
                model, weight = model ^ pair, other
        self.model, self.log_weight = model, weight
        return floats(log_odds)


def _swap_partners(dependence: Collinearity, space: ModelSpace) -> list[int]:
    """For each term, the other one that is most like it."""
    starts = np.array(space.starts[:-1]) - space.fixed
    likeness = np.abs(dependence.correlations)
    for axis in (0, 1):
        likeness = np.maximum.reduceat(likeness, starts, axis=axis)
    np.fill_diagonal(likeness, -1)
    return list(likeness.argmax(axis=1).tolist())


def _checked(drawn: Mask, chances: Array, log_weights: Array, rng: np.random.Generator) -> Search:
    """From each term's chance (chains, draws, terms) and the models' weights (chains, draws)."""
    # Without jitter, ranks would count 1e-30 against 1e-20 as a disagreement between chains.
    traces = np.dstack([chances, log_weights])
    checks = diagnose(traces + rng.normal(0, _JITTER, traces.shape))
    if not checks.rhat_max <= MOST_RHAT:
        raise NoAnswerError(
            f"The search over models did not converge: R-hat is {checks.rhat_max:.3f}, above "
            f"{MOST_RHAT}. Use more --draws, --model-prior beta-binomial, or fewer terms."
        )
    mcse = np.minimum(checks.mcse[:-1], chances.std(axis=(0, 1)))
    return Search(drawn, checks.rhat_max, checks.ess_min, mcse)


def _log_total(early: dict[int, float], visits: Counter[int]) -> float:
    """The weight of all models, from the share of draws among those known before the draws."""
    recaptured = sum(count for model, count in visits.items() if model in early)
    if recaptured < min(_LEAST_RECAPTURED, visits.total() / 2):
        return math.nan
    return float(log_sum(list(early.values()))) - math.log(recaptured / visits.total())


def _warmed_up(posterior: _ModelWeights, run: Run, sweeps: int) -> list[_Chain]:
    """Chains that started from models of different sizes."""
    swap_partners = _swap_partners(posterior.dependence, posterior.space)
    fullest = min(1, posterior.subsets.n / 2 / posterior.space.starts[-1])
    streams = np.random.default_rng(run.seed).spawn(run.chains)
    chains = [_Chain(posterior, swap_partners, stream) for stream in streams]
    for place, chain in enumerate(chains):
        chain.start_at_random(fullest * place / run.chains)
        for _ in range(sweeps):
            chain.sweep()
            run.advance(1 / run.chains / (sweeps + run.length))
    return chains


def search_subsets(
    subsets: Subsets, dependence: Collinearity, space: ModelSpace, keep: int, run: Run
) -> SubsetPosterior:
    """Average over the models that Gibbs sampling draws, each after one sweep over all the terms.

    Probabilities of single models are NaN where the posterior is spread too thinly to estimate
    them. Raises NoAnswerError if the chains disagree.
    """
    run.require_feasible(len(space))
    posterior = _ModelWeights(subsets, dependence, space)
    warm_up = math.ceil(_WARM_UP_SHARE * run.length)
    chains = _warmed_up(posterior, run, warm_up)
    early, visits = posterior.best(_MOST_REMEMBERED), Counter[int]()
    shape = run.chains, run.length, len(space)
    drawn, chances, log_weights = np.empty(shape, bool), np.empty(shape), np.empty(shape[:2])
    for at in np.ndindex(shape[:2]):
        chain = chains[at[0]]
        chances[at] = special.expit(chain.sweep())
        drawn[at], log_weights[at] = space.terms(chain.model), chain.log_weight
        visits[chain.model] += 1
        run.advance(1 / run.chains / (warm_up + run.length))
    search = _checked(drawn, chances, log_weights, chains[0].rng)
    tried = posterior.best(_MOST_REMEMBERED)
    logs = floats(list(tried.values()))
    log_total = float(np.maximum(_log_total(early, visits), log_sum(logs)))
    best = ranked(list(tried)[: 2 * keep], logs, log_total, keep)
    shares = {model: count / log_weights.size for model, count in visits.most_common(keep)}
    return SubsetPosterior(
        chances.mean(axis=(0, 1)), posterior.moments(visits), best, shares, len(tried), search
    )
