"""A search over subsets by MCMC, for when there are too many to visit."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling import Run, diagnose
from bayescli.core.sampling.chains import MOST_RHAT
from bayescli.core.selection.conjugate import Conjugate
from bayescli.core.selection.dependence import Dependence
from bayescli.core.selection.results import Averaged, RunningAverage, Search, ranked
from bayescli.core.selection.space import ModelSpace
from bayescli.core.selection.subsets import Subsets
from bayescli.errors import NoAnswerError

_WARM_UP_SHARE = 0.25
_MOST_REMEMBERED = 500_000
_LEAST_RECAPTURED = 100
_JITTER = 1e-3


@dataclass
class _Posterior:
    """Log weights, remembered since a chain proposes the same models again and again."""

    subsets: Subsets
    dependence: Dependence
    space: ModelSpace
    rule: Conjugate | None
    known: dict[int, float] = field(default_factory=dict)

    def _log_evidence(self, model: int) -> float:
        columns, fixed = self.space.columns(model), self.space.fixed
        if self.rule:
            return self.rule.log_evidence(columns[fixed:] - fixed)
        if not self.dependence.allows(columns[fixed:] - fixed):
            return -math.inf
        return self.subsets.fit(columns).log_evidence

    def __call__(self, model: int) -> float:
        weight = self.known.get(model)
        if weight is None:
            if not self.space.allows(model):
                return -math.inf
            weight = self._log_evidence(model) + float(self.space.log_priors[model.bit_count()])
            if len(self.known) >= _MOST_REMEMBERED:
                self.known = self.best(_MOST_REMEMBERED // 2)
            self.known[model] = weight
        return weight

    def best(self, count: int) -> dict[int, float]:
        models = sorted(self.known, key=self.known.__getitem__, reverse=True)[:count]
        return {model: self.known[model] for model in models if self.known[model] > -math.inf}


@dataclass
class _Chain:
    posterior: _Posterior
    rivals: list[int]
    rng: np.random.Generator
    model: int = 0

    def scatter(self, share: float) -> None:
        """Start from a random model with about this share of the terms."""
        for term in np.flatnonzero(self.rng.random(len(self.rivals)) < share).tolist():
            if self.posterior(self.model | 1 << term) > -math.inf:
                self.model |= 1 << term

    def sweep(self) -> Array:
        """Draw each term given the others, and try swaps. Return each term's log odds as drawn."""
        count, posterior = len(self.rivals), self.posterior
        log_odds = []
        for term, threshold in enumerate(self.rng.logistic(size=count).tolist()):
            with_term, without = self.model | 1 << term, self.model & ~(1 << term)
            log_odds.append(posterior(with_term) - posterior(without))
            self.model = with_term if log_odds[-1] > threshold else without
        # Terms that stand in for each other rarely change places one step at a time.
        firsts, others = self.rng.integers(count, size=(2, count)).tolist()
        for place, slack in enumerate(self.rng.exponential(size=count).tolist()):
            first = firsts[place]
            pair = 1 << first | 1 << (self.rivals[first] if place % 3 else others[place])
            swap = (self.model & pair).bit_count() == 1 < pair.bit_count()
            if swap and posterior(self.model ^ pair) + slack > posterior(self.model):
                self.model ^= pair
        return floats(log_odds)


def _rivals(dependence: Dependence, space: ModelSpace) -> list[int]:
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


def _warmed_up(posterior: _Posterior, run: Run, sweeps: int) -> list[_Chain]:
    """Chains that started from models of different sizes."""
    rivals = _rivals(posterior.dependence, posterior.space)
    fullest = min(1, posterior.subsets.n / 2 / posterior.space.starts[-1])
    streams = np.random.default_rng(run.seed).spawn(run.chains)
    chains = [_Chain(posterior, rivals, stream) for stream in streams]
    for place, chain in enumerate(chains):
        chain.scatter(fullest * place / run.chains)
        for _ in range(sweeps):
            chain.sweep()
            run.advance(1 / run.chains / (sweeps + run.length))
    return chains


def search_subsets(
    subsets: Subsets, dependence: Dependence, space: ModelSpace, keep: int, run: Run
) -> Averaged:
    """Average over the models that Gibbs sampling draws, each after one sweep over all the terms.

    Probabilities of single models are NaN where the posterior is spread too thinly to estimate
    them. Raises NoAnswerError if the chains disagree.
    """
    run.require_feasible(len(space))
    posterior = _Posterior(subsets, dependence, space, Conjugate.of(subsets, dependence))
    warm_up = math.ceil(_WARM_UP_SHARE * run.length)
    chains = _warmed_up(posterior, run, warm_up)
    early, visits = posterior.best(_MOST_REMEMBERED), Counter[int]()
    shape = run.chains, run.length, len(space)
    drawn, chances, log_weights = np.empty(shape, bool), np.empty(shape), np.empty(shape[:2])
    for at in np.ndindex(shape[:2]):
        chain = chains[at[0]]
        chances[at] = special.expit(chain.sweep())
        drawn[at], log_weights[at] = space.terms(chain.model), posterior(chain.model)
        visits[chain.model] += 1
        run.advance(1 / run.chains / (warm_up + run.length))
    search = _checked(drawn, chances, log_weights, chains[0].rng)
    average = RunningAverage(space.starts[-1])
    for model, count in visits.items():
        fit = subsets.fit(space.columns(model))
        average.add(fit.moments, fit.columns, math.log(count))
    tried = posterior.best(_MOST_REMEMBERED)
    logs = floats(list(tried.values()))
    log_total = float(np.maximum(_log_total(early, visits), log_sum(logs)))
    best = ranked(list(tried)[: 2 * keep], logs, log_total, keep)
    shares = {model: count / log_weights.size for model, count in visits.most_common(keep)}
    return Averaged(chances.mean(axis=(0, 1)), average.moments, best, shares, len(tried), search)
