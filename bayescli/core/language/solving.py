"""Choosing the method for a model, and the marginals of all that it reports."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import Node, Values, evaluate, inputs_of
from bayescli.core.language.marginals import SampledMarginal
from bayescli.core.language.model import Observation, Quantity, Unknown, WrittenModel
from bayescli.core.language.panels import UnresolvedError
from bayescli.core.language.propriety import require_proper
from bayescli.core.language.quadrature import integrate_model, suits_quadrature
from bayescli.core.language.solution import Solution
from bayescli.core.language.states import States, enumerate_states
from bayescli.core.posterior import Posterior
from bayescli.core.sampling import Chains, Run, diagnose
from bayescli.errors import BayesError, NoAnswerError

_CHEAP_DRAWS, _CHEAP_CELLS = 200_000, 5_000_000
_PRIOR_DRAWS = 400_000
_FURTHER = 4  # how much further a sum goes when it was cut too short


@dataclass(frozen=True)
class WrittenPosterior(Posterior):
    """A solved model, with draws of all its unknowns in `values`."""

    model: WrittenModel
    states: States
    solution: Solution
    values: Values
    names: list[str]
    divergences: int = 0

    @property
    def chains(self) -> Chains | None:
        return self.solution.chains

    @property
    def draws(self) -> tuple[list[str], Array]:
        return self.names, self.pooled

    def spaced(self, most: int) -> Indices:
        """The places of some evenly spaced draws."""
        count = self.solution.count
        return np.arange(min(most, count)) * count // min(most, count)

    def conditional(self, seen: Observation, chosen: Indices) -> RowDistributions:
        """The distribution of some data at each of the `chosen` draws."""
        given = {node: self.values[node][chosen] for node in inputs_of(seen.law.nodes)}
        return RowDistributions(seen.law, given, (len(chosen), len(seen.values)))

    @cached_property
    def pooled(self) -> Array:
        """A column of draws for each of `names`."""
        reported, count = self.model.reported, self.solution.count
        columns = [np.empty((count, 0))]
        found = evaluate([quantity.node for quantity in reported], self.values)
        for quantity, values in zip(reported, found, strict=True):
            if not np.isfinite(values).all():
                raise NoAnswerError(
                    f"{quantity.name} is undefined or beyond float range in "
                    f"{100 * np.mean(~np.isfinite(values)):.3g}% of the draws, as after a division "
                    "by 0 or the log of a negative number. Keep what it is made of in range, by "
                    "the priors or with max() or if()."
                )
            columns.append(np.broadcast_to(values[:, 0], (count, len(quantity.names))))
        return np.hstack(columns)

    @cached_property
    @np.errstate(all="ignore")
    def mcse(self) -> Array:
        """The error that the chains leave in each mean."""
        chains = self.solution.chains
        assert chains
        errors = dict(zip(chains.names, chains.convergence.mcse, strict=True))
        for name, column in zip(self.names, self.pooled.T, strict=True):
            if name not in errors:
                errors[name] = diagnose(
                    np.resize(column, (*chains.values.shape[:2], 1))
                ).mcse.item()
        return floats([errors[name] for name in self.names])

    @cached_property
    def marginals(self) -> list[Distribution]:
        solution = self.solution
        effective = solution.chains.convergence.ess_min if solution.chains else solution.count
        bounded = {
            name
            for unknown in self.model.unknowns
            if all(end.is_constant and np.isfinite(end.value).all() for end in unknown.law.support)
            for name in unknown.names
        }
        return [
            solution.exact.get(name) or SampledMarginal(column, effective, name in bounded)
            for name, column in zip(self.names, self.pooled.T, strict=True)
        ]


def suitable_chains(model: WrittenModel) -> int:
    """Many chains cost little more than one while the arrays are small.

    With many unknowns, fewer and longer chains bring the worst of their R-hats down sooner.
    """
    rows = sum(len(seen.compressed[0]) for seen in model.observations)
    size = rows + 12 * sum(unknown.node.width for unknown in model.fitted)
    return 16 if size <= 500 else 8 if size <= 1500 else 4


def _cheap_count(model: WrittenModel, run: Run) -> int:
    """How many independent draws to make. Few will do if every marginal is exact."""
    has_fixed_ends = all(end.is_constant for each in model.fitted for end in each.law.support)
    if not run.until_enough or (has_fixed_ends and len(model.fitted) == len(model.reported)):
        return run.draws
    width = sum(len(quantity.names) for quantity in model.reported)
    return int(np.clip(_CHEAP_CELLS / max(width, 1), run.draws, _CHEAP_DRAWS))


def _simulated(model: WrittenModel, count: int) -> Solution:
    exact = {
        name: prior
        for unknown in model.unknowns
        if unknown.node not in model.cuts and (prior := unknown.law.distribution())
        for name in unknown.names
    }
    return Solution("simulation", {}, count, exact)


def _fit(
    model: WrittenModel, states: States, run: Run, *, laplace: bool, evidence: bool
) -> Solution:
    rng, count = np.random.default_rng([run.seed, 0]), _cheap_count(model, run)
    require_proper(model, states, rng)
    # The optimiser is slow to import, and quadrature needs none.
    if laplace:
        from bayescli.core.language.approximation import approximate_model

        return approximate_model(model, states, count, rng)
    if not model.observations:
        return _simulated(model, count)
    if suits_quadrature(model, states):
        try:
            return integrate_model(model, states, count, rng)
        except UnresolvedError:
            pass
    from bayescli.core.language.sampled import sample_model

    return sample_model(model, states, run, rng, evidence=evidence)


def _cut_short(states: States, solution: Solution) -> dict[Node, float]:
    """A further end for each endless sum that still has mass near where it was cut."""
    further = {}
    for unknown in states.unknowns:
        if end := states.cut_at.get(unknown.node):
            marginal = solution.exact.get(unknown.name) or Atoms(
                solution.values[unknown.node].ravel()
            )
            if marginal.sf(0.8 * end) > 1e-7:
                further[unknown.node] = _FURTHER * end
    return further


def solve_model(
    model: WrittenModel, run: Run, *, laplace: bool = False, evidence: bool = False
) -> WrittenPosterior:
    """By simulation with no data, by quadrature where that is sure, and else by sampling."""
    names = [name for quantity in model.reported for name in quantity.names]
    run.require_feasible(len(names))
    cut_at: dict[Node, float] = {}
    while True:
        states = enumerate_states(model, cut_at)
        solution = _fit(model, states, run, laplace=laplace, evidence=evidence)
        if not (further := _cut_short(states, solution)):
            break
        cut_at |= further
    values = model.simulate(solution.values, solution.count, np.random.default_rng([run.seed, 1]))
    return WrittenPosterior(model, states, solution, values, names, solution.divergences)


def prior_marginal(model: WrittenModel, quantity: Quantity, seed: int) -> Distribution | None:
    """Of one quantity. None if it is improper, or cannot be drawn."""
    is_uncut = quantity.node not in model.cuts
    if isinstance(quantity, Unknown) and is_uncut and (prior := quantity.law.distribution()):
        return prior
    needed = {unknown.node for unknown in model.behind(inputs_of([quantity.node]))}
    others = {each.node: np.zeros((1, 1, 1)) for each in model.unknowns if each.node not in needed}
    with suppress(BayesError):
        count = max(_PRIOR_DRAWS // sum(node.width for node in needed), 1000)
        values = model.simulate(others, count, np.random.default_rng(seed))
        return SampledMarginal(evaluate([quantity.node], values)[0].ravel(), count)
    return None
