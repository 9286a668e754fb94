import math

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from bayescli.core.distributions import Dirichlet
from bayescli.core.evidence.counts import (
    contingency_log_bf,
    counts_log_evidence,
    dominance_prior,
    site_log_bfs,
)
from bayescli.errors import InputError


def log_sequence(counts, a):
    a = mp.mpf(a)
    return sum(mp.log(mp.rf(a, k)) for k in counts) - mp.log(mp.rf(a * len(counts), sum(counts)))


@mp.workdps(50)
def two_sided(cells, a=1):
    pooled = [sum(column) for column in zip(*cells, strict=True)]
    return sum(log_sequence(row, a) for row in cells) - log_sequence(pooled, a)


@mp.workdps(50)
def first_is_greater(cells):
    """P(p1 > p2) under uniform priors is a finite sum of positive terms."""
    (a, b), (c, d) = [[k + 1 for k in row] for row in cells]
    terms = (
        mp.beta(c + i, b + d) / ((b + i) * mp.beta(1 + i, b) * mp.beta(c, d)) for i in range(a)
    )
    return float(two_sided(cells) + mp.log(2 * sum(terms)))


@pytest.mark.parametrize("a", [1, 0.25])
@pytest.mark.parametrize(
    "cells",
    [
        [[9, 4, 20], [3, 12, 8]],
        [[0, 0], [0, 0]],
        [[5, 0], [0, 0], [1, 7]],
        [[1, 2], [10**15, 10**15]],
        [[10**15, 10**15], [10**15 - 10**7, 10**15]],
        [[10**12, 0], [0, 10**12]],
    ],
)
def test_two_sided_against_high_precision(cells, a):
    assert contingency_log_bf(cells, a) == pytest.approx(
        float(two_sided(cells, a)), rel=1e-10, abs=1e-8
    )


@pytest.mark.parametrize(
    "cells",
    [
        [[10, 20], [30, 40]],
        [[0, 0], [0, 0]],
        [[30, 1], [2, 25]],
        [[3, 10**15], [10**15, 3]],
        [[5, 10**12], [40, 2]],
        [[2, 40], [10**14, 10**14]],
    ],
)
def test_one_sided_against_a_finite_sum(cells):
    expected = pytest.approx(first_is_greater(cells), abs=1e-7)
    assert contingency_log_bf(cells, alternative="greater") == expected
    assert contingency_log_bf(cells[::-1], alternative="less") == expected


@pytest.mark.parametrize("a", [1 / 16, 1, 16])
@pytest.mark.parametrize("row", [[0, 0], [0, 9], [10**15, 10**15], [10**15, 2]])
def test_equal_rows_favour_neither_side(row, a):
    expected = pytest.approx(contingency_log_bf([row, row], a), abs=1e-6)
    assert contingency_log_bf([row, row], a, "less") == expected


def test_refusals():
    with pytest.raises(InputError, match="2 rows"):
        contingency_log_bf([[1, 2]])
    with pytest.raises(InputError, match="2 x 2"):
        contingency_log_bf([[1, 2, 3], [4, 5, 6]], alternative="less")


def test_evidence_of_a_mixture_against_scipy():
    counts, prior = [7, 0, 2, 1], dominance_prior(4)
    parts = [stats.dirichlet_multinomial.pmf(counts, part.alphas, 10) for part in prior.components]
    assert counts_log_evidence(counts, prior) == pytest.approx(math.log(np.mean(parts)), rel=1e-12)


def test_sites_agree_with_the_plain_formula():
    counts = np.random.default_rng(3).integers(0, 3000, (50, 4)) // [1, 100, 1000, 3000]
    counts[0] = 0
    prior, null = dominance_prior(4), Dirichlet([1, 2, 3, 0.5])
    expected = counts_log_evidence(counts, prior) - counts_log_evidence(counts, null)
    assert site_log_bfs(counts, prior, null) == pytest.approx(expected, abs=1e-9)
