"""One effect under one posterior: its means or slopes, and the contrasts between the means."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.questions.answers import Summary, summary
from bayescli.commands.common.models.questions.averaged import Effect, averaged
from bayescli.commands.common.models.questions.scales import Scale
from bayescli.core.arrays import Array, Indices
from bayescli.core.models.averages import Averages
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.options.models import FitCommand

_SURELY_POSITIVE = 5e-4  # the most chance of a divisor below zero, for a ratio to mean something


@dataclass(frozen=True)
class Estimated:
    """Rows run over the strata, then the values or their pairs, and then the categories."""

    fitted: Fitted
    posterior: RegressionPosterior
    effect: Effect
    scale: Scale
    options: FitCommand
    prefixed: bool = False

    @cached_property
    def _averages(self) -> Averages:
        return averaged(self.fitted, self.posterior, self.effect, self.scale)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of strata, values and categories."""
        values = len(self.effect.setting.values) or 1
        return len(self.effect.strata), values, len(self.scale.categories)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Each earlier value with each later one, the reference's pairs first."""
        return list(combinations(range(self.shape[1]), 2))

    def _names(self, middles: list[str]) -> list[str]:
        prefixed = self.prefixed and not self.effect.is_slope
        start = f"{self.effect.setting.column}: " if prefixed else ""
        return [
            " | ".join(filter(None, [": ".join(filter(None, [start + middle, category])), stratum]))
            for stratum in self.effect.strata
            for middle in middles
            for category in self.scale.categories
        ]

    def _summary(self, middles: list[str], weights: Array) -> Summary:
        wild = self.scale.expectation is not None and not self.scale.bounded
        marginals = self._averages.combined(weights) if middles else []
        return summary(self._names(middles), marginals, self.options, wild)

    @cached_property
    def means(self) -> Summary:
        """Or the slopes."""
        setting = self.effect.setting
        return self._summary(setting.names or [setting.column], np.eye(math.prod(self.shape)))

    @cached_property
    def _compared(self) -> tuple[Indices, Indices]:
        """The places among the means of each contrast's later value, and of its earlier one."""
        places = np.arange(math.prod(self.shape)).reshape(self.shape)
        earlier, later = np.array(self.pairs, np.intp).reshape(-1, 2).T
        return places[:, later].ravel(), places[:, earlier].ravel()

    @cached_property
    def contrasts(self) -> Summary:
        """Differences between the means."""
        names, unit = self.effect.setting.names, np.eye(math.prod(self.shape))
        later, earlier = self._compared
        middles = [f"{names[b]} - {names[a]}" for a, b in self.pairs]
        return self._summary(middles, unit[later] - unit[earlier])

    @cached_property
    def ratios(self) -> Summary:
        """The median and the equal-tailed interval, which turn over when the ratio does."""
        (later, earlier), level = self._compared, self.options.level
        known = self.means["p_positive"][earlier] > 1 - _SURELY_POSITIVE
        areas = {"ratio": 0.5, "ratio_lower": (1 - level) / 2, "ratio_upper": (1 + level) / 2}
        ratios = {key: np.full(len(later), np.nan) for key in areas}
        for key, area in areas.items() if known.any() else ():
            ratios[key][known] = self._averages.ratio_quantiles(later[known], earlier[known], area)
        return ratios

    @property
    def headline(self) -> Summary:
        """The contrasts, or else the means or slopes; of the highest category, if there are any."""
        columns, step = self.contrasts if self.pairs else self.means, self.shape[2]
        return {key: values[step - 1 :: step] for key, values in columns.items()}
