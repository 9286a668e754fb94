"""Choices among a few actions, in a few states, with or without an observation first.

`losses` has a row for each action and `likelihoods` a row for each outcome. Both have a column
for each state. For utilities, pass their negatives.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.bayes_rule import normalised
from bayescli.errors import InputError

MAX_RULES = 10_000
_ROUNDING = 1e-13  # sums that differ by this share of their terms' size are tied


@dataclass(frozen=True)
class Choice:
    """The expected loss of each action, and the places of the best: several if they tie."""

    expected_losses: Array
    best: tuple[int, ...]
    evpi: float  # what knowing the state would save

    @property
    def expected_loss(self) -> float:
        """That of the best action."""
        return float(self.expected_losses[self.best[0]])


@dataclass(frozen=True)
class Policy:
    """The best choice after each outcome, and before any. An impossible outcome changes nothing."""

    before: Choice
    after: tuple[Choice, ...]
    outcome_probabilities: Array
    posteriors: Array  # outcomes by states
    bayes_risk: float
    evsi: float  # what seeing the outcome saves


@dataclass(frozen=True)
class Rules:
    """Every rule, the best first. Rule i takes the action `actions[i, x]` after outcome x."""

    actions: Indices
    risks: Array  # rules by states
    bayes_risks: Array
    admissible: Mask


def _by_state(table: ArrayLike, states: int, name: str) -> Array:
    table = floats(table)
    if table.ndim != 2 or table.shape[1] != states or not np.isfinite(table).all():
        raise InputError(f"{name} needs a column of finite numbers for each of {states} states.")
    return table


def _prepared(probabilities: ArrayLike, losses: ArrayLike) -> tuple[Array, Array]:
    prior = floats(normalised(floats(probabilities).tolist(), "The states' probabilities"))
    return prior, _by_state(losses, len(prior), "The loss table")


def _outcome_chances(likelihoods: ArrayLike, states: int) -> Array:
    columns = _by_state(likelihoods, states, "The likelihood table").T.tolist()
    return floats([normalised(column, "Each state's likelihoods") for column in columns]).T


def choose(probabilities: ArrayLike, losses: ArrayLike) -> Choice:
    """The action with the least Σ probability · loss."""
    prior, losses = _prepared(probabilities, losses)
    expected, slack = losses @ prior, _ROUNDING * (np.abs(losses) @ prior)
    best = np.flatnonzero(expected - slack <= (expected + slack).min()).tolist()
    return Choice(expected, tuple(best), float((losses[best[0]] - losses.min(axis=0)) @ prior))


def best_policy(probabilities: ArrayLike, losses: ArrayLike, likelihoods: ArrayLike) -> Policy:
    """The rule with the least Bayes risk, found outcome by outcome from the posterior."""
    prior, losses = _prepared(probabilities, losses)
    joint = _outcome_chances(likelihoods, len(prior)) * prior
    chances = joint.sum(axis=1)
    posteriors = floats([row / row.sum() if row.any() else prior for row in joint])
    before, after = choose(prior, losses), tuple(choose(row, losses) for row in posteriors)
    usual = before.best[0]
    savings = [0 if usual in c.best else c.expected_losses[usual] - c.expected_loss for c in after]
    risk = chances @ [choice.expected_loss for choice in after]
    return Policy(before, after, chances, posteriors, float(risk), float(chances @ savings))


def _undominated(risks: Array, slack: Array) -> Mask:
    """Whether no other rule is as good in every state, and better in one."""
    low, high = (risks - slack).T.copy(), (risks + slack).T.copy()
    standing = np.ones(len(risks), bool)
    # Good rules go first and knock most others out; whatever a beaten rule beats is beaten too.
    for rule in np.argsort(risks.sum(axis=1)):
        if standing[rule]:
            as_good = (low[:, rule, None] <= high).all(axis=0)
            standing &= ~(as_good & (high[:, rule, None] < low).any(axis=0))
    return standing


def all_rules(probabilities: ArrayLike, losses: ArrayLike, likelihoods: ArrayLike) -> Rules:
    """The frequentist risk, Bayes risk and admissibility of every rule that does not randomise."""
    prior, losses = _prepared(probabilities, losses)
    chances = _outcome_chances(likelihoods, len(prior))
    choices, outcomes = len(losses), len(chances)
    if choices**outcomes > MAX_RULES:
        raise InputError(f"{choices}^{outcomes} rules are past the limit of {MAX_RULES:,}.")
    place_values = choices ** np.arange(outcomes)[::-1]
    actions = np.arange(choices**outcomes)[:, None] // place_values % choices
    terms = losses[actions] * chances
    risks, slack = terms.sum(axis=1), _ROUNDING * np.abs(terms).sum(axis=1)
    order = np.argsort(risks @ prior, kind="stable")
    admissible = _undominated(risks, slack)
    return Rules(actions[order], risks[order], risks[order] @ prior, admissible[order])
