"""The rates of a two-by-two confusion table, with credible intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_choice, require_interval, require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.comparison import Comparison
from bayescli.core.distributions import Beta, IntervalKind
from bayescli.core.distributions.notation import above_zero
from bayescli.core.numerics.shortest import shortest_interval
from bayescli.errors import InputError

METRICS = ("sensitivity", "specificity", "precision", "npv", "accuracy", "fpr", "fnr", "f1")
_FOLLOW_PREVALENCE = ("precision", "npv", "accuracy", "f1")


def _ratio_parts(tp: Array, fp: Array, fn: Array, tn: Array) -> dict[str, tuple[Array, Array]]:
    """Each metric is first / (first + second)."""
    pairs = [(tp, fn), (tn, fp), (tp, fp), (tn, fn), (tp + tn, fp + fn), (fp, tn), (fn, tp)]
    return dict(zip(METRICS, [*pairs, (2 * tp, fp + fn)], strict=True))


def _f1_interval(overlap: Beta, level: float, kind: IntervalKind) -> tuple[Array, Array]:
    """F1 = 2J / (1 + J), where J = tp / (tp + fp + fn) has a beta posterior."""

    def tail_point(area: Array, upper: bool) -> Array:
        j = overlap.tail_point(area, upper)
        return 2 * j / (1 + j)

    if kind == "hdi":
        return shortest_interval(
            tail_point, lambda f: overlap.logpdf(f / (2 - f)) - 2 * np.log(2 - f), level
        )
    return tail_point(floats((1 - level) / 2), False), tail_point(floats((1 - level) / 2), True)


def _level_lines(p: float) -> dict[str, Callable[[float], tuple[float, float]]]:
    """At prevalence p, a metric exceeds t when sensitivity > fpr · (1 + lift) + offset."""
    odds = (1 - p) / p
    return {
        "precision": lambda t: (odds * t / (1 - t) - 1, 0.0),
        "npv": lambda t: (odds * (1 - t) / t - 1, 1 - odds * (1 - t) / t),
        "accuracy": lambda t: (odds - 1, t / p - odds),
        "f1": lambda t: (odds * t / (2 - t) - 1, t / (2 - t)),
    }


@dataclass(frozen=True)
class ConfusionMatrix:
    """Counts of true and false positives and negatives; arrays give many tables at once.

    A `prevalence` replaces the study's own in precision, npv, accuracy and f1. Each rate has the
    prior beta(`prior`, `prior`).
    """

    tp: ArrayLike
    fp: ArrayLike
    fn: ArrayLike
    tn: ArrayLike
    prevalence: float | None = None
    prior: float = 1.0

    def __post_init__(self) -> None:
        if not (np.all(floats(self._counts) >= 0) and np.all(self.n > 0)):
            raise InputError("The counts must be 0 or more, and not all 0. Give at least one case.")
        above_zero("prior", self.prior)
        if self.prevalence is not None:
            require_probability("prevalence", self.prevalence)

    @property
    def _counts(self) -> list[Array]:
        return [floats(count) for count in (self.tp, self.fp, self.fn, self.tn)]

    @property
    def n(self) -> Array:
        """The number of cases."""
        return floats(sum(self._counts))

    @np.errstate(invalid="ignore")
    def estimates(self) -> dict[str, Array]:
        """The observed value of each of METRICS; NaN where it has no cases."""
        found = {name: a / (a + b) for name, (a, b) in _ratio_parts(*self._counts).items()}
        if self.prevalence is None:
            return found
        rates = (found[name] for name in ("sensitivity", "fpr", "fnr", "specificity"))
        return found | self._in_population(self.prevalence, *rates)

    def posterior(self, metric: str) -> Beta:
        """The posterior of a metric in the study itself; for f1, that of tp / (tp + fp + fn)."""
        require_choice("metric", metric, METRICS)
        first, second = _ratio_parts(*self._counts)[metric]
        if metric == "f1":
            return Beta(first / 2 + self.prior, second + 2 * self.prior)
        return Beta(first + self.prior, second + self.prior)

    def interval(
        self, metric: str, level: float = 0.95, kind: IntervalKind = "eti"
    ) -> tuple[Array, Array]:
        """A credible interval, NaN where the estimate is.

        The metrics that follow a `prevalence` take one table at a time.
        """
        require_interval(level, kind)
        if self.prevalence is not None and metric in _FOLLOW_PREVALENCE:
            ends = floats(self._integrated(metric, self.prevalence, level, kind))
        elif metric == "f1":
            ends = floats(_f1_interval(self.posterior(metric), level, kind))
        else:
            ends = floats(self.posterior(metric).interval(level, kind))
        lower, upper = np.where(np.isnan(self.estimates()[metric]), np.nan, ends)
        return lower, upper

    def p_call_right(self) -> Array:
        """The chance that the next positive call is right, at the `prevalence`."""
        assert self.prevalence is not None
        right = self.prevalence * self.posterior("sensitivity").mean
        wrong = (1 - self.prevalence) * self.posterior("fpr").mean
        unknown = np.isnan(self.estimates()["sensitivity"] + self.estimates()["specificity"])
        return np.where(unknown, np.nan, right / (right + wrong))

    @staticmethod
    def _in_population(
        p: float, sensitivity: Array, fpr: Array, fnr: Array, specificity: Array
    ) -> dict[str, Array]:
        shares = _ratio_parts(p * sensitivity, (1 - p) * fpr, p * fnr, (1 - p) * specificity)
        return {name: shares[name][0] / sum(shares[name]) for name in _FOLLOW_PREVALENCE}

    def _integrated(
        self, metric: str, prevalence: float, level: float, kind: IntervalKind
    ) -> tuple[float, float]:
        def value(sensitivity: float, fpr: float) -> float:
            log_odds = np.clip([sensitivity, fpr, -sensitivity, -fpr], -300, 300)
            return float(self._in_population(prevalence, *special.expit(log_odds))[metric])

        rates = Comparison([self.posterior("sensitivity"), self.posterior("fpr")])
        posterior = rates.contrast(0, 1, value, _level_lines(prevalence)[metric], (0, 1))
        return posterior.interval(level, kind)
