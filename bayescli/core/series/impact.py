"""The impact of an event: what followed it, less a forecast from what came before."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtri

from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions.base import IntervalKind
from bayescli.core.series.fitting import SeriesFit
from bayescli.core.series.forecast import PathSummary, forecast

_MOST_TRIALS = 6
_LEAST_HISTORY = 12
_DECISIVE = 0.01


@dataclass(frozen=True)
class Placebo:
    """The same analysis on the steps from `start` up to `end`, before the event.

    `score` is the actual total's place among the forecast ones, as a standard normal deviate.
    """

    start: int
    end: int
    effect: float
    score: float

    @property
    def finds_effect(self) -> bool:
        """Whether the 95% interval leaves out zero."""
        return bool(abs(self.score) > ndtri(0.975))


def _tied(draws: Array | float, value: float) -> Mask:
    return np.asarray(np.isclose(draws, value, rtol=1e-11, atol=0))


def _share_below(draws: Array, value: float) -> float:
    """Ties count half, and half a draw on each side keeps the share from 0 and 1."""
    ties = _tied(draws, value)
    return float((np.sum((draws < value) & ~ties) + ties.sum() / 2 + 0.5) / (len(draws) + 1))


def effect_of(
    actual: Array, future: PathSummary, level: float, kind: IntervalKind
) -> dict[str, float]:
    """The actual total against the forecast ones. A lift needs a positive one to divide by."""
    total = float(np.nansum(actual))
    expected, least, most = future.total(level, kind)
    bases = {"lift": expected, "lift_lower": most, "lift_upper": least}
    # An exact series is forecast to within rounding, which is no effect.
    effects = {"effect": expected, "lower": most, "upper": least}
    return {
        "actual": total,
        "expected": expected,
        **{key: 0.0 if _tied(x, total) else total - x for key, x in effects.items()},
        **{key: total / x - 1 if min(x, expected) > 0 else np.nan for key, x in bases.items()},
        "p_positive": _share_below(future.totals, total),
    }


def _score(draws: Array, value: float) -> float:
    """Beyond the draws' 1% points, the score grows in a straight line from the median."""
    score = float(ndtri(_share_below(draws, value)))
    middle, edge = np.quantile(draws, [0.5, 0.99 if score > 0 else 0.01])
    if abs(score) <= ndtri(0.99) or edge == middle:
        return score
    return float(ndtri(0.99) * (value - middle) / abs(edge - middle))


def placebo_trials(
    fit: SeriesFit, past: Array, length: int, rng: np.random.Generator
) -> list[Placebo]:
    """Trials on stretches of `past` that do not overlap, the latest first.

    Each is as long as the real one, if three such fit after a third of the history.
    """
    models = fit.models
    fitted = np.flatnonzero(models.known)
    cycle = round(models.periods[0]) if models.periods else 0
    least = max(_LEAST_HISTORY, 2 * cycle, len(fitted) // 3)
    if least + 3 > len(fitted):
        return []
    first, last = int(fitted[least]), len(models.values)
    length, trials = min(length, (last - first) // 3), []
    lacks_control = np.isnan(models.controls[:last]).any(axis=1)
    values = np.where(lacks_control | models.spikes, np.nan, past[fit.start :])
    for start in range(last - length, first - 1, -length)[:_MOST_TRIALS]:
        actual = values[start : start + length]
        if not np.isnan(actual).all():
            totals = forecast(fit.until(start), length, rng, counted=actual).totals
            total, begin = float(np.nansum(actual)), fit.start + start
            effect = total - float(np.median(totals))
            trials.append(Placebo(begin, begin + length, effect, _score(totals, total)))
    return trials


def trials_fail(trials: Sequence[Placebo]) -> bool:
    """Whether the trials found more effects than chance would, or a glaring one."""
    found = sum(trial.finds_effect for trial in trials)
    too_many = found > 0 and bdtrc(found - 1, len(trials), 0.05) < _DECISIVE
    return too_many or any(abs(trial.score) > 4.5 for trial in trials)


def widening(trials: Sequence[Placebo]) -> float:
    """The factor by which intervals must grow to suit the errors of the trials."""
    return max(1.0, float(np.sqrt(np.mean([t.score**2 for t in trials] or [1]))))
