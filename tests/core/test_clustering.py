"""The Dirichlet process sampler against exact enumeration, and its partition against known ones."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats
from sklearn.metrics import mutual_info_score

from bayescli.core.clustering import partition
from bayescli.core.clustering.components import NormalInverseWishart
from bayescli.core.clustering.sampler import PartitionChain


def _partitions(count):
    found = [(0,)]
    for _ in range(count - 1):
        found = [(*labels, next_) for labels in found for next_ in range(max(labels) + 2)]
    return found


def _log_evidence(rows, kappa, scales):
    """As a product of Student t predictions."""
    centre, scale, total = np.zeros(len(scales)), np.diag(scales), 0.0
    for df, row in enumerate(rows, 3):
        total += stats.multivariate_t(centre, scale * (kappa + 1) / (kappa * df), df).logpdf(row)
        scale = scale + kappa / (kappa + 1) * np.outer(row - centre, row - centre)
        centre, kappa = (kappa * centre + row) / (kappa + 1), kappa + 1
    return total


def _distance(chain, exact, sweeps):
    """The total variation between the chain's partitions and the exact posterior."""
    seen = Counter()
    chain.extend(len(chain.rows))
    for _ in range(sweeps):
        chain.split_or_merge()
        chain.sweep()
        order = list(dict.fromkeys(chain.labels))
        seen[tuple(map(order.index, chain.labels))] += 1
    total = sum(exact.values())
    return sum(abs(seen[labels] / sweeps - exact[labels] / total) for labels in exact) / 2


def test_the_sampler_matches_enumeration(monkeypatch):
    monkeypatch.setattr(NormalInverseWishart, "draw_hyperparameters", lambda prior, *_: prior)
    rows = np.array([[-1.2, -0.9], [-1.0, -1.1], [0.1, 0.4], [1.1, 0.8]])
    exact = {}
    for labels in _partitions(4):
        clusters = [rows[np.equal(labels, c)] for c in set(labels)]
        logs = (special.gammaln(len(c)) + _log_evidence(c, 0.5, [0.5, 0.5]) for c in clusters)
        exact[labels] = 0.7 ** len(clusters) * np.exp(sum(logs))
    chain = PartitionChain(rows, np.zeros(2), np.zeros(2), 0.7, np.random.default_rng(1))
    assert _distance(chain, exact, 3000) < 0.05


def test_it_matches_with_a_learnt_prior_and_rounded_values():
    """The exact answer is the share of the prior's own simulations that round to the data."""
    rng, size, recorded = np.random.default_rng(2), 1_000_000, np.array([0.0, 0.0, 1.0])
    kappa, scale = rng.gamma(0.5, size=(2, size))
    sds = np.sqrt(scale / rng.chisquare(3, (3, size)))
    means = rng.normal(0, sds / np.sqrt(kappa))
    exact = {}
    for labels in _partitions(3):
        scores = [(x - means[c]) / sds[c] for x, c in zip(recorded, labels, strict=True)]
        halves = 0.5 / sds[list(labels)]
        chances = special.ndtr(scores + halves) - special.ndtr(scores - halves)
        exact[labels] = special.gamma(np.bincount(labels)).prod() * chances.prod(axis=0).mean()
    chain = PartitionChain(recorded[:, None], np.ones(1), np.zeros(1), 1.0, rng)
    assert _distance(chain, exact, 2500) < 0.05


def test_variation_of_information_matches_scikit_learn():
    first, second = np.random.default_rng(3).integers(4, size=(2, 50))
    entropies = sum(stats.entropy(np.bincount(labels)) for labels in (first, second))
    expected = entropies - 2 * mutual_info_score(first, second)
    assert partition.variation_of_information(first, second) == approx(expected)


@pytest.mark.parametrize("step", [1e-9, 1.0])
def test_one_normal_is_one_cluster_however_it_is_rounded(step):
    rng = np.random.default_rng(4)
    rows = (rng.normal(size=(1500, 2)) / step).round() * step
    assert not partition.best_partition(rows, np.ones(len(rows)), 100, rng).labels.any()


def test_a_far_row_hides_no_near_clusters():
    rng = np.random.default_rng(5)
    rows = np.vstack([rng.normal(0, 1, (90, 2)), rng.normal(7, 1, (60, 2)), [[1e5, 1e5]]])
    assert partition.informative_columns(rows) == [0, 1]
    assert list(partition.best_partition(rows, np.ones(len(rows)), 200, rng).labels) == [0] * 90 + [
        1
    ] * 60 + [2]


def test_probabilities_are_near_those_of_the_true_mixture():
    rng = np.random.default_rng(6)
    x = np.append(rng.normal(0, 1, 600), rng.normal(4, 1, 400))
    fit = partition.best_partition(x[:, None], np.ones(len(x)), 200, rng)
    truth = special.expit(np.abs(4 * x - 8 + np.log(0.4 / 0.6)))
    assert (fit.labels.max(), fit.peaks) == (1, 2)
    assert np.corrcoef(fit.probabilities, truth)[0, 1] > 0.85
    assert np.abs(fit.probabilities - truth).mean() < 0.05


def test_a_skewed_column_makes_several_clusters_but_one_peak():
    rng = np.random.default_rng(7)
    fit = partition.best_partition(rng.lognormal(size=(500, 1)), np.ones(500), 100, rng)
    assert (fit.labels.max() > 0, fit.peaks) == (True, 1)
