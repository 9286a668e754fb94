"""The true posterior of a generalised linear model, by Hamiltonian Monte Carlo."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.glm.data import GlmData
from bayescli.core.glm.fit import LaplaceFit
from bayescli.core.sampling.chains import Chains, Run, mixed_chains
from bayescli.core.sampling.hmc import Hamiltonian


@dataclass(frozen=True)
class SampledFit:
    """`chains` is in the data's own units, and `working` holds its pooled draws in working ones.

    `divergences` of the `transitions` since the warm-up broke down, and were rejected.
    """

    chains: Chains
    working: Array
    divergences: int
    transitions: int


@dataclass(frozen=True)
class _Posterior:
    data: GlmData
    penalty: Array

    def log_density(self, points: Array) -> Array:
        return floats(self.data.loglik(points) - ((points @ self.penalty.T) ** 2).sum(axis=1) / 2)

    def gradient(self, points: Array) -> Array:
        total = -(points @ self.penalty.T) @ self.penalty
        for (z, outcomes), eta in self.data.predictors(points):
            total += outcomes.derivatives(eta)[0] @ z.T
        return total


def sample_posterior(fit: LaplaceFit, run: Run) -> SampledFit:
    """Sample the posterior that `fit` approximates. Raises NoAnswerError unless the chains mix."""
    data = fit.data
    run.require_feasible(len(data.names))
    target, rng = _Posterior(data, fit.peak.penalty), np.random.default_rng(run.seed)
    # The warm-up learns from the chains together, so it has four even if fewer are kept.
    sampler = Hamiltonian(target, fit.working, fit.spread, max(4, run.chains), rng)
    states = (state[: run.chains] for state in sampler.states())
    chains, kept = mixed_chains(
        states, run, data.names, lambda values: values @ data.to_raw.T, hoped_share=0.55
    )
    working = kept.reshape(-1, len(data.names))[: run.draws]
    return SampledFit(chains, working, sampler.divergences, sampler.transitions)
