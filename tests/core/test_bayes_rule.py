import math
from fractions import Fraction

import mpmath as mp
import pytest

from bayescli.core.bayes_rule import revise
from bayescli.errors import InputError


def test_against_exact_fractions():
    prior, rows = ["0.2", "0.5", "0.3", "0"], [["0.1", "0.7", "0", "1"], ["2.5", "0.3", "1", "1"]]
    joints = [
        Fraction(p) * (Fraction(a) * Fraction(b)) ** 3 for p, a, b in zip(prior, *rows, strict=True)
    ]
    revision = revise([float(p) for p in prior], [[float(x) for x in row] for row in rows], 3)
    assert revision.posteriors == tuple(float(joint / sum(joints)) for joint in joints)
    assert revision.log_evidence == pytest.approx(math.log(sum(joints)), rel=1e-14)


def test_a_posterior_is_the_next_prior():
    first, second = [0.9, 0.2], [0.3, 0.6]
    in_turn = revise(revise([0.1, 0.9], [first]).posteriors, [second])
    assert in_turn.posteriors == pytest.approx(revise([0.1, 0.9], [first, second]).posteriors)


@mp.workdps(50)
def test_a_quadrillion_repeats():
    revision = revise([0.5, 0.5], [[0.01, 0.01000000000000001]], 10**15)
    odds = (1 + mp.mpf("1e-15")) ** 10**15
    assert revision.posteriors[1] == pytest.approx(float(odds / (1 + odds)), rel=1e-14)


@pytest.mark.parametrize(
    ("prior", "row", "message"),
    [
        ([1, 0], [0, 1], "evidence is zero"),
        ([0.5, 0.4], [1, 1], "add up to 1"),
        ([2, -1], [1, 1], "from 0 to 1"),
        ([0.5, 0.5], [1], "each hypothesis"),
        ([0.5, 0.5], [1, math.nan], "each hypothesis"),
    ],
)
def test_refusals(prior, row, message):
    with pytest.raises(InputError, match=message):
        revise(prior, [row])
