import math

import numpy as np
import pytest

from bayescli.core.distributions import Beta, Mixture, Normal
from bayescli.core.evidence.counts import coin_evidence
from bayescli.core.evidence.verdict import interpretation, log_p_null
from bayescli.errors import InputError
from tests import references

SIDES = ["two-sided", "greater", "less"]


def test_textbook_coin():
    result = coin_evidence(115, 200, Beta(1, 1))
    assert np.exp(result.log_null) == pytest.approx(math.comb(200, 115) / 2**200, rel=1e-12)
    assert np.exp(result.log_null) == pytest.approx(0.005956, abs=5e-7)
    assert np.exp(result.log_alternative) == pytest.approx(1 / 201, rel=1e-12)
    assert np.exp(-result.log_bf10) == pytest.approx(1.2, abs=0.005)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("a", "b"), [(1, 1), (1e-3, 1e-3), (30, 2), (1e9, 1)])
@pytest.mark.parametrize(
    ("k", "n", "null"),
    [
        (0, 0, 0.5),
        (0, 7, 0.01),
        (115, 200, 0.5),
        (900, 1000, 0.3),
        (3, 10**9, 1e-7),
        (6 * 10**14, 10**15, 0.5),
        (10**15, 10**15, 0.9),
    ],
)
def test_against_high_precision(k, n, null, a, b, side):
    got = coin_evidence(k, n, Beta(a, b), null, side).log_bf10
    assert got == pytest.approx(
        references.coin_log_bf(k, n, [(1, a, b)], null, side), rel=1e-10, abs=1e-8
    )


@pytest.mark.parametrize("side", SIDES)
def test_a_mixture_is_cut_as_a_whole(side):
    prior = Mixture([0.5, 0.5], [Beta(20, 20), Beta(30, 10)])
    heads, flips = [20, 0, 9000], [30, 500, 10000]
    expected = [
        references.coin_log_bf(k, n, [(0.5, 20, 20), (0.5, 30, 10)], 0.5, side)
        for k, n in zip(heads, flips, strict=True)
    ]
    result = coin_evidence(heads, flips, prior, 0.5, side)
    assert result.log_bf10 == pytest.approx(expected, rel=1e-10)
    assert result.log_alternative - result.log_null == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("side", SIDES)
def test_the_alternative_is_a_distribution_over_counts(side):
    logs = coin_evidence(np.arange(301), 300, Beta(2, 5), 0.4, side).log_alternative
    assert np.exp(logs).sum() == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Beta(1, 1), 1.0), "null"),
        ((Normal(0, 1),), "beta"),
        ((Beta(1, 1), 0.5, "up"), "two-sided"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        coin_evidence(1, 2, *arguments)


def test_jeffreys_scale_names_the_side():
    grades = {
        1.01: "weak",
        3: "weak",
        3.01: "moderate",
        10: "moderate",
        100: "strong",
        101: "decisive",
    }
    for factor, word in grades.items():
        assert interpretation(math.log(factor)) == f"{word} evidence for the alternative"
        assert interpretation(-math.log(factor)) == f"{word} evidence for the null"
    assert interpretation(1e-15) == "no evidence either way"


def test_posterior_of_the_null():
    assert np.exp(log_p_null(math.log(6), prior_odds=0.5)) == pytest.approx(0.25)
    assert log_p_null(5000.0) == -5000
