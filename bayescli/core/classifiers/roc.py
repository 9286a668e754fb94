"""The ROC curve of a score, its area, and the best threshold."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_probability
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Draws
from bayescli.core.distributions.notation import above_zero
from bayescli.errors import InputError

_SEGMENTS = 200  # for each of the three ways in which a long curve is cut up
_GAMMA_DRAWS = 4_000_000
_LEAST_DRAWS, _MOST_DRAWS, _BLOCK = 4000, 40_000, 500


def _concordant(positives: Array, negatives: Array) -> Array:
    """For each score from the most alarming down, the pairs that its negatives lose."""
    return negatives * (np.cumsum(positives, axis=-1) - positives / 2)


class RocCurve:
    """The curve has a point for each distinct score, from the strictest threshold to the loosest.

    A case is called positive at or beyond the threshold. Whole `weights` are counts of cases. If
    any is fractional, each row is one case with that much importance.
    """

    def __init__(
        self,
        positive: ArrayLike,
        scores: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        higher_is_positive: bool = True,
    ) -> None:
        if not np.isin(positive, (0, 1)).all():
            raise InputError("positive must hold only True and False, or 1 and 0.")
        truth, sign = np.asarray(positive, bool), -1 if higher_is_positive else 1
        weight = np.ones(len(truth)) if weights is None else floats(weights)
        if not truth.shape == np.shape(scores) == weight.shape:
            raise InputError("Give one class, one score and any one weight for each case.")
        if not np.all(np.isfinite(floats(scores) + weight) & (weight >= 0)):
            raise InputError("Scores must be finite, and weights finite and 0 or more.")
        used = weight > 0
        truth, scores, weight = truth[used], floats(scores)[used], weight[used]
        if truth.all() or not truth.any():
            raise InputError(
                f"There is only one class: no case is {'negative' if truth.any() else 'positive'}. "
                "A ROC curve needs both, so check the truth column and --positive."
            )
        keys, places = np.unique(sign * scores, return_inverse=True)
        self.thresholds: Array = sign * keys + 0.0  # adding zero turns -0.0 into 0.0
        self.weights_are_counts = bool(np.all(weight % 1 == 0))

        def by_class(values: Array) -> Array:
            return floats([np.bincount(places, values * side) for side in (truth, ~truth)])

        self._masses = by_class(weight)
        found = np.cumsum(self._masses, axis=1)
        self.positives, self.negatives = map(float, self._masses.sum(axis=1))
        totals = np.where(truth, self.positives, self.negatives)
        self._masses /= floats([[self.positives], [self.negatives]])
        self._variances = by_class(
            weight / totals * (1 if self.weights_are_counts else weight) / totals
        )
        self.auc = min(float(_concordant(*self._masses).sum()), 1.0)
        self.sensitivity: Array = found[0] / found[0, -1]
        self.fpr: Array = found[1] / found[1, -1]
        self.specificity: Array = (found[1, -1] - found[1]) / found[1, -1]

    @property
    def prevalence(self) -> float:
        """The share of positives in the data."""
        return self.positives / (self.positives + self.negatives)

    @np.errstate(invalid="ignore")
    def precision(self, prevalence: float) -> Array:
        """At each threshold, the chance that a positive call is right."""
        require_probability("prevalence", prevalence, ends=True)
        right = prevalence * self.sensitivity
        return right / (right + (1 - prevalence) * self.fpr)

    def cheapest(
        self, cost_fp: float, cost_fn: float, prevalence: float
    ) -> tuple[int | None, float]:
        """The point with the least expected cost for a case, and that cost; the strictest in a tie.

        The point is None if calling nobody positive is cheaper. Equal costs at a prevalence of
        one half give Youden's threshold.
        """
        above_zero("each cost", [cost_fp, cost_fn], or_zero=True)
        require_probability("prevalence", prevalence, ends=True)
        all_missed = cost_fn * prevalence
        costs = all_missed * (1 - self.sensitivity) + cost_fp * (1 - prevalence) * self.fpr
        best = int(np.argmax(costs <= costs.min() * (1 + 1e-12)))
        if costs[best] > all_missed * (1 + 1e-12):
            return None, all_missed
        return best, float(costs[best])

    def auc_posterior(self, rng: np.random.Generator) -> Draws:
        """The Bayesian bootstrap: the area under Dirichlet weights on each class's cases.

        Neighbouring scores are weighted together, which is exact while they are of one class. If
        that leaves too many segments, longer ones keep their observed share of pairs in order.
        """
        starts = self._segments()
        masses, variances = (np.add.reduceat(x, starts, 1) for x in (self._masses, self._variances))
        pairs = masses.prod(axis=0)
        unlike_ties = np.add.reduceat(_concordant(*self._masses), starts) - _concordant(*masses)
        excess = np.divide(unlike_ties, pairs, out=np.zeros_like(pairs), where=pairs > 0)
        scales = np.divide(variances, masses, out=np.ones_like(masses), where=variances > 0)
        count = int(np.clip(_GAMMA_DRAWS / masses.size, _LEAST_DRAWS, _MOST_DRAWS))
        areas = []
        for _ in range(count // _BLOCK):
            drawn = scales * rng.standard_gamma(masses / scales, (_BLOCK, *masses.shape))
            positives, negatives = (drawn / drawn.sum(axis=2, keepdims=True)).transpose(1, 0, 2)
            in_order = _concordant(positives, negatives) + excess * positives * negatives
            areas.append(in_order.sum(axis=1))
        return Draws(np.clip(np.round(areas, 14), 0, 1))

    def _segments(self) -> Indices:
        """Where each run of one class starts; or fewer places, evenly by runs and by each class."""
        kinds = (self._masses[0] > 0) + 2 * (self._masses[1] > 0)
        starts = np.flatnonzero((np.diff(kinds, prepend=0) != 0) | (kinds == 3))
        if len(starts) <= 3 * _SEGMENTS:
            return starts
        levels = np.arange(_SEGMENTS) / _SEGMENTS
        cuts = [np.searchsorted(share, levels) for share in (self.sensitivity, self.fpr)]
        return np.unique(np.concatenate([*cuts, starts[(levels * len(starts)).astype(int)]]))
