"""Each arm's effect on each metric of an experiment, or the reason why there is none."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from bayescli.core.comparison.bootstrap import (
    InfluentialUnits,
    Quantile,
    quantile_effect,
)
from bayescli.core.comparison.cells import Cells
from bayescli.core.comparison.delta_method import (
    Adjustment,
    is_moderate,
)
from bayescli.core.comparison.effects import MetricEffect
from bayescli.core.comparison.metric import MetricArms
from bayescli.core.comparison.repairs import (
    Repairs,
    repair_quantiles,
    stretch_residuals,
)
from bayescli.inputs.metrics import Metric
from bayescli.inputs.units import UnitRows
from bayescli.phrases import counted, percent, quoted

FEW_UNITS = 30
_FEW_IDENTICAL = 10
_FEW_BEYOND = 10
_FEW_APART = 5
_DOMINANT_SHARE = 0.5
_OUT_OF_RANGE = "its values are beyond 1e-50 to 1e50 in size. Change their unit."


@dataclass(frozen=True)
class Finding:
    """One arm against the baseline on one metric. Pairs hold the baseline first."""

    metric: Metric
    arm: str
    sizes: tuple[int, int]  # the units that have the metric
    effect: MetricEffect | None = None
    cause: str = ""  # why there is no effect
    caution: str = ""  # why the effect rests on too few units
    adjusted: Adjustment = field(default_factory=Adjustment)
    raw: tuple[float, float] | None = None  # the estimates before any adjustment
    tied: bool = False  # a quantile that ties make certain, of values that vary
    repairs: Repairs = field(default_factory=Repairs)
    outlier: str = ""  # a remark on a unit that makes up most of a variance
    next_largest: float | None = None  # the largest value but for a lone outlier
    log_bf: float | None = None  # if the verdict is sequential
    p_best: tuple[float, float] | None = None  # among three arms or more

    @property
    def name(self) -> str:
        """`revenue[B]`."""
        return f"{self.metric.name}[{self.arm}]"

    def verdict(self, level: float) -> str | None:
        """None without an effect."""
        effect = self.effect
        return effect.verdict(self.metric.minimize, level, self.log_bf) if effect else None


def _too_few(arm: str, n: int) -> str:
    return (
        f"arm {quoted(arm)} has {'only one unit' if n else 'no unit'} with a value, so its spread "
        "is unknown. Give more rows."
    )


def _small(arm: str, n: int) -> str:
    return f"arm {quoted(arm)} has only {counted(n, 'unit')}, which may not show how units vary."


def _held(arm: str, size: float, what: str) -> str:
    units = "one unit holds" if size < 1.5 else f"about {round(size)} units hold"
    return f"{units} most of the {what} of arm {quoted(arm)}."


def _thin(arm: str, units: InfluentialUnits, others: InfluentialUnits) -> str:
    """Why an arm's mean or ratio rests on too few units, if it does."""
    estimate, name = units.estimate, quoted(arm)
    if estimate.n < (FEW_UNITS if units.largest or others.largest else _FEW_IDENTICAL):
        return _small(arm, estimate.n)
    if estimate.size < FEW_UNITS / 3:
        return _held(arm, estimate.size, "denominator")
    if others.largest and not units.largest:
        return f"every unit of arm {name} has the same value, though the other arm's units vary."
    if units.largest and units.minority < _FEW_APART:
        apart = "one unit" if units.minority < 2 else f"{units.minority} units"
        return (
            f"the variance of arm {name} comes from {apart} of its {estimate.n:,} (the furthest "
            f"out is {units.largest_name})."
        )
    return ""


def _outlier(arm: str, units: InfluentialUnits) -> str:
    if units.largest_share <= _DOMINANT_SHARE:
        return ""
    return (
        f"One unit ({units.largest_name}) makes up {percent(units.largest_share, 2)} of the "
        f"variance of arm {quoted(arm)}, which the interval allows for."
        f"{'' if units.estimate.is_ratio else ' --cap would narrow it.'}"
    )


class MetricMeans:
    """Feeds the units to each mean and ratio: one pass, and others for any repair or draws."""

    def __init__(self, units: UnitRows, metrics: Sequence[Metric]) -> None:
        self._units = units
        self.arms = {m: MetricArms(m.is_ratio, m.covariate is not None) for m in metrics}
        # The file's order can show only drift, for which plain sums do, with no further pass.
        self._in_file_order = units.arrangement.checks.kind == "file"
        self._stretches = {metric: units.arrangement.tally() for metric in metrics}
        for sample in units.samples(metrics, with_keys=self._in_file_order):
            self.arms[sample.metric].add(sample.arm, sample.columns, sample.weights)
            if self._in_file_order and sample.keys is not None:
                self._stretches[sample.metric].add(sample.keys, 0, [sample.arm], sample.columns)

    def cause(self, metric: Metric, arm: str) -> str:
        """Why the arm has no estimate of the metric, if it has none."""
        arms, denominator = self.arms[metric], quoted(metric.denominator or "1")
        return {
            None: "",
            "negative": f"{denominator} has values below 0, so it cannot divide.",
            "few": _too_few(arm, arms.size(arm)),
            "range": _OUT_OF_RANGE,
            "denominator": f"fewer than two units of arm {quoted(arm)} have a {denominator} "
            "above 0 to divide by. Give more rows, or compare the numerator alone.",
        }[arms.fault(arm)]

    def _cells(self, baseline: str) -> dict[Metric, Cells]:
        """Of the metrics that may need a repair."""
        estimates = {metric: arms.estimates for metric, arms in self.arms.items()}
        metrics = [m for m, arms in estimates.items() if baseline in arms and len(arms) > 1]
        if not (metrics and _may_need_repair(self._units)):
            return {}
        if self._in_file_order:
            return stretch_residuals({m: (self._stretches[m], estimates[m]) for m in metrics})
        tallies = {metric: self._units.arrangement.tally() for metric in metrics}
        for sample in self._units.samples(metrics, with_keys=True):
            estimate = estimates[sample.metric].get(sample.arm)
            if estimate and sample.keys is not None:
                columns = estimate.cell_columns(sample.columns)
                tallies[sample.metric].add(sample.keys, 0, [sample.arm], columns, sample.weights)
        found = {m: tally.cells(list(estimates[m])) for m, tally in tallies.items()}
        return {metric: cells for metric, cells in found.items() if cells}

    def _finding(self, metric: Metric, baseline: str, arm: str, seed: int) -> Finding:
        arms = self.arms[metric]
        finding = Finding(metric, arm, (arms.size(baseline), arms.size(arm)), repairs=arms.repairs)
        if cause := self.cause(metric, baseline) or self.cause(metric, arm):
            return replace(finding, cause=cause)
        effect, is_drawn = arms.effect(baseline, arm, seed)
        raw = arms.estimates[baseline].raw, arms.estimates[arm].raw
        finding = replace(finding, effect=effect, adjusted=arms.adjusted, raw=raw)
        if not is_drawn:
            return finding
        a, b = arms.influential[baseline], arms.influential[arm]
        lone = [units.next_largest for units in (a, b) if units.minority == 1]
        return replace(
            finding,
            caution=_thin(baseline, a, b) or _thin(arm, b, a),
            outlier=_outlier(baseline, a) or _outlier(arm, b),
            next_largest=max(filter(None, lone), default=None),
        )

    def findings(self, baseline: str, others: Sequence[str], seed: int) -> Iterator[Finding]:
        """Every other arm against the baseline."""
        for metric, cells in self._cells(baseline).items():
            self.arms[metric].repair(cells, baseline, self._units.arrangement.checks)
        drawn = [metric for metric, arms in self.arms.items() if arms.start_bootstrap(baseline)]
        for sample in self._units.samples(drawn) if drawn else ():
            if units := self.arms[sample.metric].influential.get(sample.arm):
                units.add(sample.columns, sample.weights, sample.name_of)
        for metric, arm in product(self.arms, others):
            yield self._finding(metric, baseline, arm, seed)


def _may_need_repair(units: UnitRows) -> bool:
    counted = units.counted
    return counted is not None and units.arrangement.checks.wants_sums(counted)


def beyond_reach(arm: str, quantile: Quantile | None, p: float) -> str:
    if quantile is None or quantile.n < 2:
        return _too_few(arm, quantile.n if quantile else 0)
    if not is_moderate(quantile.largest):
        return _OUT_OF_RANGE
    if quantile.beyond < 1:
        return (
            f"this quantile lies beyond the values of arm {quoted(arm)}. Give at least "
            f"{math.ceil(round(1 / min(p, 1 - p), 6)):,} of them, or take one nearer the median."
        )
    return ""


def thin_tail(arm: str, quantile: Quantile) -> str:
    if quantile.n < FEW_UNITS:
        return _small(arm, quantile.n)
    if quantile.size < FEW_UNITS / 3:
        return _held(arm, quantile.size, "rows")
    if (beyond := quantile.beyond / quantile.design_effect) < _FEW_BEYOND:
        count = counted(max(1, int(beyond)), "independent value")
        return f"arm {quoted(arm)} has only about {count} beyond this quantile."
    return ""


def quantile_findings(
    units: UnitRows, metric: Metric, p: float, baseline: str, others: Sequence[str], seed: int
) -> Iterator[Finding]:
    """Every other arm against the baseline, on the quantile `p`."""
    samples = units.events(metric, with_keys=_may_need_repair(units))
    arms = {arm: Quantile(s.columns[0], p, s.units, s.weights) for arm, s in samples.items()}
    usable = [arm for arm in arms if not beyond_reach(arm, arms[arm], p)]
    keys = [each for arm in usable if (each := samples[arm].keys) is not None]
    repairs = Repairs()
    if baseline in usable and len(keys) > 1:
        repairs = repair_quantiles(
            [arms[arm] for arm in usable],
            keys,
            units.arrangement.tally(),
            usable.index(baseline),
            units.arrangement.checks,
        )
    for arm in others:
        first, second = (arms[name].n if name in arms else 0 for name in (baseline, arm))
        causes = (beyond_reach(name, arms.get(name), p) for name in (baseline, arm))
        if cause := next(filter(None, causes), ""):
            yield Finding(metric, arm, (first, second), cause=cause)
        else:
            effect = quantile_effect(arms[baseline], arms[arm], seed)
            caution = thin_tail(baseline, arms[baseline]) or thin_tail(arm, arms[arm])
            tied = effect.method == "constant" and (arms[baseline].varies or arms[arm].varies)
            yield Finding(
                metric, arm, (first, second), effect, caution=caution, tied=tied, repairs=repairs
            )
