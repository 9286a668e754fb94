"""Naive Bayes over labels, words and numbers: features are independent, given the class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import StudentT
from bayescli.core.numerics.logs import log

FOLDS = 10
_MEAN_PRIOR_WEIGHT = 0.01  # the prior on a class's mean is worth this many rows
_LEAST_SPREAD = 1e-3  # the share of a feature's variance that every class is granted
_HELD_CELLS = 2**22  # rows x classes at a time
_CACHED_CELLS = 2**16  # rows x classes x features, few enough to stay in the processor's cache


def _blocks(size: int, step: int) -> list[slice]:
    return [slice(start, start + max(step, 1)) for start in range(0, size, max(step, 1))]


@dataclass(frozen=True)
class Occurrences:
    """Item i is level `codes[i]`, out of `levels`, in row `rows[i]`; a code of -1 is ignored.

    A factor has one item in each row, and a text one for each of its words.
    """

    rows: Indices
    codes: Indices
    levels: int

    def within(self, chosen: Mask) -> "Occurrences":
        """Those in the chosen rows, which are numbered anew."""
        kept = chosen[self.rows]
        return Occurrences(np.cumsum(chosen)[self.rows[kept]] - 1, self.codes[kept], self.levels)

    def sums(self, per_level: Array, size: int) -> Array:
        """For each of `size` rows, the sum of `per_level` over its items."""
        return floats(np.bincount(self.rows, np.append(per_level, 0)[self.codes], size))


@dataclass(frozen=True)
class Features:
    """Some rows: a (rows, features) matrix in which NaN is ignored, and the counted features."""

    numbers: Array
    counted: Sequence[Occurrences]

    def within(self, chosen: Mask) -> "Features":
        """The chosen rows."""
        return Features(self.numbers[chosen], [feature.within(chosen) for feature in self.counted])


@dataclass(frozen=True)
class NaiveBayes:
    """A fitted classifier. The first axis of every array runs over the classes.

    A number has a Student-t density with `df`, `centres` and `scales`; one of scale 0 never varied
    and is ignored. A level has the probability (count + smoothing) / (total + smoothing · levels).
    """

    class_prior: Array
    smoothing: float
    counts: Sequence[Array]
    df: Array
    centres: Array
    scales: Array

    @cached_property
    def level_log_probabilities(self) -> list[Array]:
        """(classes, levels) of each feature. A level that no training row had gets 0."""
        logs = []
        for counts in self.counts:
            seen = counts.any(axis=0)
            totals = counts.sum(axis=1, keepdims=True) + self.smoothing * max(seen.sum(), 1)
            logs.append(np.where(seen, np.log(counts + self.smoothing) - np.log(totals), 0.0))
        return logs

    def log_likelihoods(self, features: Features) -> Array:
        """log p(row | class), as (rows, classes)."""
        size, varied = len(features.numbers), self.scales.all(axis=0)
        logs = np.zeros((size, len(self.df)))
        if varied.any():
            centres, scales = self.centres.T[varied, None], self.scales.T[varied, None]
            densities, numbers = StudentT(self.df, centres, scales), features.numbers.T[varied]
            for rows in _blocks(size, _CACHED_CELLS // centres.size):
                logs[rows] = np.nansum(densities.logpdf(numbers[:, rows, None]), axis=0)
        for feature, per_class in zip(features.counted, self.level_log_probabilities, strict=True):
            logs += np.transpose([feature.sums(per_level, size) for per_level in per_class])
        return logs

    def probabilities(self, features: Features) -> Array:
        """p(class | row), as (rows, classes)."""
        return floats(softmax(self.log_likelihoods(features) + log(self.class_prior), axis=1))


def _predictives(
    numbers: Array, classes: Indices, weights: Array, sizes: Array
) -> tuple[Array, Array, Array]:
    """Each class's Student t, under a normal-inverse-gamma prior that follows the data's units.

    The prior has the overall mean, and one row's worth of the variance within classes, so that a
    feature which is constant in a class still has a spread there.
    """
    shifted = numbers - numbers[0]  # so that a constant feature has a variance of exactly 0
    overall = weights @ shifted / sizes.sum()
    centred, order = shifted - overall, np.argsort(classes, kind="stable")
    means, squares = np.zeros((2, len(sizes), numbers.shape[1]))
    for kind, rows in enumerate(np.split(order, np.bincount(classes).cumsum()[:-1])):
        group = centred[rows]
        means[kind] = weights[rows] @ group / max(sizes[kind], 1)
        squares[kind] = weights[rows] @ (group - means[kind]) ** 2
    all_squares = weights @ centred**2
    prior_variance = (squares.sum(axis=0) + _LEAST_SPREAD * all_squares) / sizes.sum()
    n = sizes[:, None]
    kappa = n + _MEAN_PRIOR_WEIGHT
    variance = (prior_variance + squares + _MEAN_PRIOR_WEIGHT * n / kappa * means**2) / (n + 1)
    return sizes + 1, numbers[0] + overall + n / kappa * means, np.sqrt(variance * (1 + 1 / kappa))


def fit(
    features: Features, classes: Indices, weights: Array, class_prior: Array, smoothing: float
) -> NaiveBayes:
    """Fit complete rows, whose `classes` are places in `class_prior`, and `weights` are counts."""
    kinds = len(class_prior)
    counts = [
        np.bincount(classes[f.rows] * f.levels + f.codes, weights[f.rows], kinds * f.levels)
        for f in features.counted
    ]
    sizes = floats(np.bincount(classes, weights, kinds))
    return NaiveBayes(
        class_prior,
        smoothing,
        [floats(cells).reshape(kinds, -1) for cells in counts],
        *_predictives(features.numbers, classes, weights, sizes),
    )


def _folds(
    features: Features, classes: Indices, weights: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """For each fold, how many of each row's observations it has.

    Each class's are dealt out evenly, in an order set by their content and not their place.
    """
    size = len(classes)
    content = features.numbers @ rng.random(features.numbers.shape[1])
    for feature in features.counted:
        content += feature.sums(rng.random(feature.levels), size)
    order = np.lexsort((content, classes))[rng.permutation(size)]
    order = order[np.argsort(classes[order], kind="stable")]
    last = np.empty(size)
    last[order] = weights[order].cumsum() - 1
    for fold in range(FOLDS):
        yield (last - fold) // FOLDS - (last - weights - fold) // FOLDS


def held_out_confusion(
    model: NaiveBayes,
    features: Features,
    classes: Indices,
    weights: Array,
    rng: np.random.Generator,
) -> Indices:
    """Counts by actual class (down) and most probable one (across), by cross-validation."""
    kinds = len(model.class_prior)
    confusion = np.zeros((kinds, kinds))
    for in_fold in _folds(features, classes, weights, rng):
        used, held, rest = in_fold < weights, np.flatnonzero(in_fold), weights - in_fold
        others = fit(
            features.within(used), classes[used], rest[used], model.class_prior, model.smoothing
        )
        for block in _blocks(len(held), _HELD_CELLS // kinds):
            rows = np.zeros(len(classes), bool)
            rows[held[block]] = True
            guesses = others.probabilities(features.within(rows)).argmax(axis=1)
            np.add.at(confusion, (classes[rows], guesses), in_fold[rows])
    return confusion.astype(np.intp)
