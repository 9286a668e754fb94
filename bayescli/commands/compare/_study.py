"""A comparison's arms under one prior, and the numbers that follow."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.commands.common.arm_counts import ArmData, counted_arms, written_counts
from bayescli.core.comparison import Comparison
from bayescli.core.comparison.arms import pooled_prior
from bayescli.core.conjugate import Binomial, Poisson
from bayescli.core.distributions import Distribution
from bayescli.errors import NoAnswerError
from bayescli.inputs.sources import Sources
from bayescli.options.compare import Compare, CompareProportions, CompareRates
from bayescli.phrases import percent, quoted
from bayescli.progress import progress


@dataclass(kw_only=True)
class Study:
    """The arms' data, and how the prior turns them into posteriors."""

    options: Compare
    quantity: str
    data: ArmData[Any]
    written: list[str]  # each arm's data as it could be typed
    sizes: Sequence[float]
    observed: Sequence[float]  # the estimate without a prior; NaN without data
    prior: Any
    references: Mapping[str, Any]  # other priors to try
    posterior: Callable[[int, Any], Distribution]  # of an arm, under a prior
    likelihood: Callable[[int], Distribution | None]  # an arm's posterior under a flat prior
    likelihood_step: str
    logs: bool = False  # `observed` and the posteriors are of logarithms
    pooled_prior: Distribution | None = None  # to check the default prior against

    def __post_init__(self) -> None:
        options, self.names = self.options, list(self.data.observed)
        if (options.above, options.below, options.rope) == (None, None, None):
            options.forbid("relative", when="without --above, --below or --rope")
        self.baseline = self.names.index(self.data.baseline.name)
        self.others = [arm for arm in range(len(self.names)) if arm != self.baseline]
        self.posteriors = [self.posterior(arm, self.prior) for arm in range(len(self.names))]
        self._comparison = Comparison(self.posteriors, logs=self.logs)
        self.ranking = self._comparison.ranking(lower_is_better=options.lower_is_better)

    @classmethod
    def of_counts(
        cls, options: CompareProportions | CompareRates, sources: Sources, **model: Any
    ) -> "Study":
        """With all that the counts tell."""
        data, binomial = counted_arms(options, sources), isinstance(options, CompareProportions)
        arms = [(Binomial if binomial else Poisson)(*counts) for counts in data.effective]
        return cls(
            options=options,
            data=data,
            written=written_counts(data),
            sizes=[size for _, size in data.observed.values()],
            observed=[count / size if size else math.nan for count, size in data.observed.values()],
            posterior=lambda arm, prior: arms[arm].update(prior).posterior,
            likelihood=lambda arm: (
                arms[arm].scaled_likelihood() if data.effective[arm][1] else None
            ),
            pooled_prior=pooled_prior(data.effective, binomial),
            **model,
        )

    def headline(self) -> dict[str, Any]:
        """The best arm, its chance of being best, and the expected loss of choosing it."""
        best = self.ranking.best
        return {
            "best": self.names[best],
            "p_best": self.ranking.p_best[best],
            "expected_loss": self.ranking.expected_loss[best],
        }

    @np.errstate(over="ignore")
    def arms(self) -> dict[str, Any]:
        """The columns of the table `arms`."""
        level, kind = self.options.level, self.options.interval
        summaries = [
            (p.median if self.logs else p.mean, *p.interval(level, kind), observed)
            for p, observed in zip(self.posteriors, self.observed, strict=True)
        ]
        columns = np.array(summaries).T
        mean, lower, upper, raw = np.exp(columns) if self.logs else columns
        return {
            "arm": self.names,
            "n": [int(size) if size % 1 == 0 and size < 1e16 else size for size in self.sizes],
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
        options, comparison, asked = self.options, self._comparison, {}
        measure = comparison.lift if options.relative else comparison.difference
        if (contrast := measure(arm, self.baseline)) is None:
            name, negative = self.names[self.baseline], self.posteriors[self.baseline].cdf(0)
            raise NoAnswerError(
                f"A lift has no meaning here: the mean of {quoted(name)} is below 0 with "
                f"probability {percent(negative)}. Leave out --relative, or use --log for "
                "positive data."
            )
        if options.above is not None:
            asked["p_above"] = contrast.tail(options.above, upper=True)
        if options.below is not None:
            asked["p_below"] = contrast.tail(options.below, upper=False)
        if options.rope is not None:
            asked["p_rope"] = contrast.mass(*options.rope)
        return asked

    def _difference(self, arm: int) -> dict[str, Any]:
        asked, level, kind = self.asked(arm), self.options.level, self.options.interval
        difference = self._comparison.difference(arm, self.baseline)
        lift = self._comparison.lift(arm, self.baseline)
        lower, upper = difference.interval(level, kind)
        lift_lower, lift_upper = lift.interval(level, kind) if lift else (math.nan, math.nan)
        return {
            "arm": self.names[arm],
            "mean": self._comparison.mean_difference(arm, self.baseline),
            "lower": lower,
            "upper": upper,
            "p_greater": difference.tail(0, upper=True),
            "p_better": difference.tail(0, upper=not self.options.lower_is_better),
            "lift": lift.median if lift else math.nan,
            "lift_lower": lift_lower,
            "lift_upper": lift_upper,
            **asked,
            **(self._odds_ratio(arm) if self.quantity == "proportion" else {}),
        }

    def _odds_ratio(self, arm: int) -> dict[str, float]:
        ratio = self._comparison.odds_ratio(arm, self.baseline)
        lower, upper = ratio.interval(self.options.level, self.options.interval)
        return {"odds_ratio": ratio.median, "odds_ratio_lower": lower, "odds_ratio_upper": upper}
