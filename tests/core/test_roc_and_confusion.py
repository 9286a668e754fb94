"""ROC curves and confusion tables against scikit-learn and simulation."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from bayescli.core.classifiers.confusion import METRICS, ConfusionMatrix
from bayescli.core.classifiers.roc import RocCurve
from bayescli.errors import InputError


def scored(size, decimals, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.3
    return truth, rng.normal(truth, 1).round(decimals), rng


@pytest.mark.parametrize("sign", [1, -1])
def test_the_curve_is_scikit_learn_s_with_ties_and_weights(sign):
    truth, scores, rng = scored(300, 1)
    weights = rng.random(300)
    roc = RocCurve(truth, sign * scores, weights, higher_is_positive=sign > 0)
    fpr, tpr, cuts = metrics.roc_curve(
        truth, scores, sample_weight=weights, drop_intermediate=False
    )
    assert roc.auc == pytest.approx(metrics.auc(fpr, tpr), rel=1e-12)
    assert np.array([roc.specificity, roc.sensitivity, sign * roc.thresholds]) == pytest.approx(
        np.array([1 - fpr, tpr, cuts])[:, 1:]
    )
    precision = metrics.precision_recall_curve(truth, scores, sample_weight=weights)[0]
    assert roc.precision(roc.prevalence) == pytest.approx(precision[-2::-1])


def test_the_cheapest_threshold_is_found_by_counting():
    truth, scores, _ = scored(200, 1)
    roc = RocCurve(truth, scores)
    costs = [np.mean((scores >= t) * ~truth + 3.3 * (scores < t) * truth) for t in roc.thresholds]
    assert roc.cheapest(1, 3.3, roc.prevalence) == (np.argmin(costs), pytest.approx(min(costs)))
    assert RocCurve([0, 1], [2, 1]).cheapest(5, 1, 0.5) == (None, 0.5)


def test_one_positive_among_negatives_has_a_beta_bootstrap():
    draws = RocCurve([0, 1, 0], [1, 2, 3], [7, 1, 3]).auc_posterior(np.random.default_rng(1))
    assert draws.interval() == pytest.approx(stats.beta(7, 3).interval(0.95), abs=0.006)


@pytest.mark.parametrize(("size", "decimals", "weighted"), [(60, 0, 0), (60, 3, 1), (4000, 9, 0)])
def test_the_bootstrap_matches_weighting_every_row(size, decimals, weighted):
    truth, scores, rng = scored(size, decimals)
    weights = rng.random(size) / 1000 if weighted else np.ones(size)
    plain = [RocCurve(truth, scores, weights * rng.exponential(size=size)).auc for _ in range(1500)]
    roc = RocCurve(truth, scores, weights)
    draws = roc.auc_posterior(rng)
    assert draws.sd == pytest.approx(np.std(plain), rel=0.06)
    assert draws.mean == pytest.approx(roc.auc, abs=draws.sd / 15)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="only one class"):
        RocCurve([1, 1, 0], [1, 2, 3], [1, 1, 0])


def test_estimates_are_scikit_learn_s():
    truth, scores, _ = scored(200, 3)
    called = scores > 0.4
    tn, fp, fn, tp = metrics.confusion_matrix(truth, called).ravel()
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, called)
    expected = [*recall[::-1], *precision[::-1], np.mean(truth == called), *(1 - recall), f1[1]]
    for prevalence in (None, truth.mean()):
        found = ConfusionMatrix(tp, fp, fn, tn, prevalence).estimates()
        assert [found[name] for name in METRICS] == pytest.approx(expected)


@pytest.mark.parametrize("counts", [(20, 13, 7, 45), (9, 0, 0, 30)])
@pytest.mark.parametrize("prevalence", [1e-6, 0.05, 0.999])
def test_intervals_at_a_prevalence_match_a_dense_grid(counts, prevalence):
    tp, fp, fn, tn = counts
    levels = (np.arange(1000) + 0.5) / 1000
    found = stats.beta(tp + 1, fn + 1).ppf(levels)[:, None] * prevalence
    alarms = stats.beta(fp + 1, tn + 1).ppf(levels) * (1 - prevalence)
    missed, cleared = prevalence - found, 1 - prevalence - alarms
    grids = {
        "precision": found / (found + alarms),
        "npv": cleared / (cleared + missed),
        "accuracy": found + cleared,
        "f1": 2 * found / (2 * found + alarms + missed),
    }
    for name, grid in grids.items():
        ends = ConfusionMatrix(*counts, prevalence).interval(name)
        assert [np.mean(grid < end) for end in ends] == pytest.approx([0.025, 0.975], abs=6e-4)


@pytest.mark.parametrize("kind", ["eti", "hdi"])
def test_f1_intervals_cover_under_the_prior(kind):
    rng = np.random.default_rng(4)
    shares = rng.dirichlet(np.ones(4), 3000)
    lower, upper = ConfusionMatrix(*rng.multinomial(40, shares).T).interval("f1", 0.95, kind)
    truth = 2 * shares[:, 0] / (shares[:, 0] + shares[:, :3].sum(axis=1))
    assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.012)
