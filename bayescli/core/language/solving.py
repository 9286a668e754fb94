"""Choosing the method for a model."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayescli.core.distributions import Distribution
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.language.graph import Node, evaluate, inputs_of
from bayescli.core.language.marginals import empirical
from bayescli.core.language.model import Quantity, Unknown, WrittenModel
from bayescli.core.language.panels import UnresolvedError
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.language.propriety import require_proper
from bayescli.core.language.quadrature import integrate_model, suits_quadrature
from bayescli.core.sampling import Run
from bayescli.errors import BayesError

_CHEAP_DRAWS, _CHEAP_CELLS = 200_000, 5_000_000
_PRIOR_DRAWS = 400_000
_FURTHER = 4  # how much further a sum goes when it was cut too short


def suitable_chains(model: WrittenModel) -> int:
    """Many chains cost little more than one while the arrays are small.

    With many unknowns, fewer and longer chains bring the worst of their R-hats down sooner.
    """
    rows = sum(len(seen.compressed.values) for seen in model.observations)
    size = rows + 12 * sum(unknown.node.width for unknown in model.fitted)
    return 16 if size <= 500 else 8 if size <= 1500 else 4


def _cheap_count(model: WrittenModel, run: Run) -> int:
    """How many independent draws to make. Few will do if every marginal is exact."""
    has_fixed_ends = all(end.is_constant for each in model.fitted for end in each.law.support)
    if not run.until_enough or (has_fixed_ends and len(model.fitted) == len(model.reported)):
        return run.draws
    return int(np.clip(_CHEAP_CELLS / max(len(model.names), 1), run.draws, _CHEAP_DRAWS))


def _simulated(model: WrittenModel, count: int) -> WrittenPosterior:
    exact = {
        name: prior
        for unknown in model.unknowns
        if unknown.node not in model.truncations and (prior := unknown.law.distribution())
        for name in unknown.names
    }
    return WrittenPosterior(model, "simulation", {}, count, exact)


def _fit(model: WrittenModel, run: Run, *, laplace: bool, evidence: bool) -> WrittenPosterior:
    rng, count = np.random.default_rng([run.seed, 0]), _cheap_count(model, run)
    require_proper(model, rng)
    # The optimiser is slow to import, and quadrature needs none.
    if laplace:
        from bayescli.core.language.approximation import approximate_model

        return approximate_model(model, count, rng)
    if not model.observations:
        return _simulated(model, count)
    if suits_quadrature(model):
        try:
            return integrate_model(model, count, rng)
        except UnresolvedError:
            pass
    from bayescli.core.language.sampled import sample_model

    return sample_model(model, run, rng, evidence=evidence)


def _extended_limits(posterior: WrittenPosterior) -> dict[Node, float]:
    """A further end for each endless sum that still has mass near where it was cut."""
    further, states = {}, posterior.model.states
    for unknown in states.unknowns:
        if end := states.cut_at.get(unknown.node):
            drawn = posterior.values[unknown.node].ravel()
            if (posterior.exact.get(unknown.name) or Atoms(drawn)).sf(0.8 * end) > 1e-7:
                further[unknown.node] = _FURTHER * end
    return further


def solve_model(
    model: WrittenModel, run: Run, *, laplace: bool = False, evidence: bool = False
) -> WrittenPosterior:
    """By simulation with no data, by quadrature where that is sure, and else by sampling."""
    run.require_feasible(len(model.names))
    while further := _extended_limits(
        found := _fit(model, run, laplace=laplace, evidence=evidence)
    ):
        model = replace(model, cut_at=model.cut_at | further)
    rng = np.random.default_rng([run.seed, 1])
    return replace(found, values=model.simulate(found.values, found.count, rng))


def prior_marginal(model: WrittenModel, quantity: Quantity, seed: int) -> Distribution | None:
    """Of one quantity. None if it is improper, or cannot be drawn."""
    is_uncut = quantity.node not in model.truncations
    if isinstance(quantity, Unknown) and is_uncut and (prior := quantity.law.distribution()):
        return prior
    needed = {unknown.node for unknown in model.ancestors(inputs_of([quantity.node]))}
    others = {each.node: np.zeros((1, 1, 1)) for each in model.unknowns if each.node not in needed}
    with suppress(BayesError):
        count = max(_PRIOR_DRAWS // sum(node.width for node in needed), 1000)
        values = model.simulate(others, count, np.random.default_rng(seed))
        return empirical(evaluate([quantity.node], values)[0].ravel())
    return None
