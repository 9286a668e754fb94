"""What each kind of comparison knows about its arms, and the numbers that follow from that."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayescli.commands.common.arm_counts import ArmCounts
from bayescli.core.comparison import Comparison, Contrast
from bayescli.core.comparison.arms import pooled_prior
from bayescli.core.distributions import Distribution
from bayescli.errors import NoAnswerError
from bayescli.inputs.baseline import Baseline
from bayescli.options.compare import Compare
from bayescli.phrases import percent, quoted
from bayescli.progress import progress
from bayescli.report import Cell, Doubt, bounds_of


@dataclass(frozen=True, kw_only=True)
class Study:
    """The arms' data, and how a prior turns them into posteriors."""

    quantity: str
    names: list[str]
    baseline: Baseline
    written: list[str]  # each arm's data as it could be typed
    sizes: Sequence[float]
    observed: Sequence[float]  # the estimate without a prior; NaN without data
    prior: Any
    references: Mapping[str, Any]  # other priors to try
    posteriors: Callable[[Any], list[Distribution]]
    likelihood: Callable[[int], Distribution | None]  # an arm's posterior under a flat prior
    likelihood_step: str
    logs: bool = False  # `observed` and the posteriors are of logarithms
    odds: bool = False  # the arms are proportions, and so have odds ratios
    pooled_prior: Distribution | None = None  # to check the default prior against
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    values: dict[str, Cell] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()
    repair_steps: Sequence[str] = ()

    @classmethod
    def of_counts(cls, arms: ArmCounts, binomial: bool, **model: Any) -> "Study":
        """With all that the counts tell."""
        most = 1 if binomial else math.inf
        bounds = bounds_of((0, most), "arms.") | bounds_of((-most, most), "differences.")
        bounds |= {f"differences.lift{end}": (-1, math.inf) for end in ("", "_lower", "_upper")}
        return cls(
            names=list(arms.totals),
            baseline=arms.baseline,
            written=arms.written(),
            sizes=[size for _, size in arms.totals.values()],
            observed=[count / size if size else math.nan for count, size in arms.totals.values()],
            odds=binomial,
            pooled_prior=pooled_prior(list(arms.effective.values()), binomial),
            bounds=bounds,
            values=arms.values,
            doubts=arms.doubts,
            repair_steps=arms.steps,
            **model,
        )


def _asked(contrast: Contrast, options: Compare) -> dict[str, float]:
    asked = {}
    if options.above is not None:
        asked["p_above"] = contrast.tail(options.above, upper=True)
    if options.below is not None:
        asked["p_below"] = contrast.tail(options.below, upper=False)
    if options.rope is not None:
        asked["p_rope"] = contrast.mass(*options.rope)
    return asked


class Outcome:
    """A study under one prior."""

    def __init__(self, study: Study, prior: Any, options: Compare) -> None:
        self.study, self.options = study, options
        self.baseline = study.names.index(study.baseline.name)
        self.posteriors = study.posteriors(prior)
        self._comparison = Comparison(self.posteriors, logs=study.logs)
        self.ranking = self._comparison.ranking(lower_is_better=options.lower_is_better)
        self.others = [arm for arm in range(len(study.names)) if arm != self.baseline]

    def headline(self) -> dict[str, Any]:
        """The best arm, its chance of being best, and the expected loss of choosing it."""
        best = self.ranking.best
        return {
            "best": self.study.names[best],
            "p_best": self.ranking.p_best[best],
            "expected_loss": self.ranking.expected_loss[best],
        }

    @np.errstate(over="ignore")
    def arms(self) -> dict[str, Any]:
        """The columns of the table `arms`."""
        study, level, kind = self.study, self.options.level, self.options.interval
        summaries = [
            (p.median if study.logs else p.mean, *p.interval(level, kind), observed)
            for p, observed in zip(self.posteriors, study.observed, strict=True)
        ]
        columns = np.array(summaries).T
        mean, lower, upper, raw = np.exp(columns) if study.logs else columns
        return {
            "arm": study.names,
            "n": [int(size) if size % 1 == 0 and size < 1e16 else size for size in study.sizes],
            "mean": mean,
            "lower": lower,
            "upper": upper,
            "p_best": self.ranking.p_best,
            "expected_loss": self.ranking.expected_loss,
            "raw": raw,
        }

    def differences(self) -> list[dict[str, Any]]:
        """The rows of the table `differences`."""
        rows = []
        with progress("Comparing arms", len(self.others)) as advance:
            for arm in self.others:
                rows.append(self._difference(arm))
                advance(1)
        return rows

    def asked(self, arm: int) -> dict[str, float]:
        """`p_above`, `p_below` and `p_rope` for one arm, where they were asked for."""
        if not self.options.relative:
            return _asked(self._comparison.difference(arm, self.baseline), self.options)
        lift = self._comparison.lift(arm, self.baseline)
        if lift is None:
            name, negative = self.study.names[self.baseline], self.posteriors[self.baseline].cdf(0)
            raise NoAnswerError(
                f"A lift has no meaning here: the mean of {quoted(name)} is below 0 with "
                f"probability {percent(negative)}. Leave out --relative, or use --log for "
                "positive data."
            )
        return _asked(lift, self.options)

    def _difference(self, arm: int) -> dict[str, Any]:
        asked, level, kind = self.asked(arm), self.options.level, self.options.interval
        difference = self._comparison.difference(arm, self.baseline)
        lift = self._comparison.lift(arm, self.baseline)
        lower, upper = difference.interval(level, kind)
        lift_lower, lift_upper = lift.interval(level, kind) if lift else (math.nan, math.nan)
        return {
            "arm": self.study.names[arm],
            "mean": self._comparison.mean_difference(arm, self.baseline),
            "lower": lower,
            "upper": upper,
            "p_greater": difference.tail(0, upper=True),
            "p_better": difference.tail(0, upper=not self.options.lower_is_better),
            "lift": lift.median if lift else math.nan,
            "lift_lower": lift_lower,
            "lift_upper": lift_upper,
            **asked,
            **(self._odds_ratio(arm) if self.study.odds else {}),
        }

    def _odds_ratio(self, arm: int) -> dict[str, float]:
        ratio = self._comparison.odds_ratio(arm, self.baseline)
        lower, upper = ratio.interval(self.options.level, self.options.interval)
        return {"odds_ratio": ratio.median, "odds_ratio_lower": lower, "odds_ratio_upper": upper}
