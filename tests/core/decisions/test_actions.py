import itertools

import numpy as np
import pytest

from bayescli.core.decisions.actions import all_rules, best_policy, choose
from bayescli.errors import InputError


def test_a_choice_by_hand():
    choice = choose([0.2, 0.8], [[1, 5], [50, 0]])
    assert choice.expected_losses == pytest.approx([4.2, 10])
    assert (choice.best, choice.evpi) == ((0,), pytest.approx(4))


def test_ties_survive_rounding_but_small_differences_count():
    assert choose([0.1, 0.2, 0.7], [[3, 0, 0], [1, 1, 0], [0, 0, 1]]).best == (0, 1)
    assert choose([0.5, 0.5], [[1e15, 0], [1 + 1e-9, 1], [1, 1]]).best == (2,)


@pytest.mark.parametrize("seed", range(6))
def test_rules_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    prior, losses = rng.dirichlet([1, 1, 1]), rng.integers(-3, 4, (3, 3))
    eighths = rng.multinomial(8, [1 / 3] * 3, 3).T
    exact = {
        rule: sum(eighths[x] * losses[action] for x, action in enumerate(rule))
        for rule in itertools.product(range(3), repeat=3)
    }
    rules, policy = all_rules(prior, losses, eighths / 8), best_policy(prior, losses, eighths / 8)
    assert sorted(map(tuple, rules.actions)) == list(exact)
    for rule, risks, admissible in zip(rules.actions, rules.risks, rules.admissible, strict=True):
        own = exact[tuple(rule)]
        assert risks == pytest.approx(own / 8)
        assert admissible != any(
            (other <= own).all() and (other < own).any() for other in exact.values()
        )
    assert policy.bayes_risk == pytest.approx(min(risks @ prior / 8 for risks in exact.values()))
    assert rules.bayes_risks[0] == pytest.approx(policy.bayes_risk)
    assert policy.evsi == pytest.approx(policy.before.expected_loss - policy.bayes_risk)


def test_useless_and_perfect_tests():
    prior, losses = [0.2, 0.8], [[1, 5], [50, 0]]
    assert best_policy(prior, losses, [[0.3, 0.3], [0.7, 0.7]]).evsi == 0
    assert best_policy(prior, losses, np.eye(2)).evsi == pytest.approx(choose(prior, losses).evpi)


def test_refusals():
    with pytest.raises(InputError, match="each of 2 states"):
        choose([0.5, 0.5], [[1, 2, 3]])
    with pytest.raises(InputError, match="add up to 1"):
        best_policy([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.2, 0.8]])
    with pytest.raises(InputError, match="limit"):
        all_rules([0.5, 0.5], np.eye(2), np.full((100, 2), 0.01))
