"""Each arm's effect on each metric of an experiment, or the reason why there is none."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from bayescli.core.arrays import floats
from bayescli.core.comparison.bootstrap import (
    InfluentialUnits,
    Quantile,
    bootstrap_effect,
    quantile_effect,
)
from bayescli.core.comparison.cells import Cells
from bayescli.core.comparison.delta_method import (
    Adjustment,
    ArmEstimate,
    PowerSums,
    estimates,
    is_moderate,
    near_normal,
)
from bayescli.core.comparison.effects import EstimatePair, MetricEffect, normal_effect
from bayescli.core.comparison.repairs import (
    Repairs,
    repair_estimates,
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


def _unusable(metric: Metric, arm: str, sums: PowerSums | None) -> str:
    if sums is None or sums.n < 2:
        return _too_few(arm, sums.n if sums else 0)
    if not sums.in_range:
        return _OUT_OF_RANGE
    if not metric.is_ratio:
        return ""
    if not sums.can_divide:
        return (
            f"fewer than two units of arm {quoted(arm)} have a {quoted(metric.denominator or '1')} "
            "above 0 to divide by. Give more rows, or compare the numerator alone."
        )
    return "" if is_moderate(sums.means[0] / sums.means[1]) else _OUT_OF_RANGE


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
    """All the means and ratios, from one pass; and others for those that need repair or draws."""

    def __init__(self, units: UnitRows, metrics: Sequence[Metric]) -> None:
        self._units = units
        self._sums: dict[Metric, dict[str, PowerSums]] = {metric: {} for metric in metrics}
        self._negative: set[Metric] = set()
        # The file's order can show only drift, for which plain sums do, with no further pass.
        self._in_file_order = units.arrangement.checks.kind == "file"
        self._stretches = {metric: units.arrangement.tally() for metric in metrics}
        for sample in units.samples(metrics, with_keys=self._in_file_order):
            arms, columns = self._sums[sample.metric], sample.columns
            if sample.arm not in arms:
                arms[sample.arm] = PowerSums(floats([column[0] for column in columns]))
            arms[sample.arm].add(columns, sample.weights)
            if self._in_file_order and sample.keys is not None:
                self._stretches[sample.metric].add(sample.keys, 0, [sample.arm], columns)
            if sample.metric.is_ratio and columns[1].min() < 0:
                self._negative.add(sample.metric)
        self.estimates: dict[Metric, dict[str, ArmEstimate]] = {}
        self.adjustments: dict[Metric, Adjustment] = {}
        for metric, sums in self._sums.items():
            usable = {arm: each for arm, each in sums.items() if not self.cause(metric, arm)}
            adjusts = metric.covariate is not None and bool(usable)
            found = estimates(usable, metric.is_ratio, adjusts)
            self.estimates[metric], self.adjustments[metric] = found

    def cause(self, metric: Metric, arm: str) -> str:
        """Why the arm has no estimate of the metric, if it has none."""
        if metric in self._negative:
            return f"{quoted(metric.denominator or '')} has values below 0, so it cannot divide."
        return _unusable(metric, arm, self._sums[metric].get(arm))

    def _cells(self, metrics: Sequence[Metric]) -> dict[Metric, Cells]:
        tallies = {metric: self._units.arrangement.tally() for metric in metrics}
        for sample in self._units.samples(metrics, with_keys=True):
            estimate = self.estimates[sample.metric].get(sample.arm)
            if estimate and sample.keys is not None:
                columns = estimate.cell_columns(sample.columns)
                tallies[sample.metric].add(sample.keys, 0, [sample.arm], columns, sample.weights)
        found = {m: tally.cells(list(self.estimates[m])) for m, tally in tallies.items()}
        return {metric: cells for metric, cells in found.items() if cells}

    def _repair(self, baseline: str) -> dict[Metric, Repairs]:
        metrics = [m for m, arms in self.estimates.items() if baseline in arms and len(arms) > 1]
        if not (metrics and _may_need_repair(self._units)):
            return {}
        if self._in_file_order:
            cells = stretch_residuals({m: (self._stretches[m], self.estimates[m]) for m in metrics})
        else:
            cells = self._cells(metrics)
        repairs, checks = {}, self._units.arrangement.checks
        for metric, of_metric in cells.items():
            arms = self.estimates[metric]
            repaired, repairs[metric] = repair_estimates(
                list(arms.values()), of_metric, list(arms).index(baseline), checks
            )
            self.estimates[metric] = dict(zip(arms, repaired, strict=True))
        return repairs

    def _residuals(self, baseline: str) -> dict[Metric, dict[str, InfluentialUnits]]:
        gathered = {
            metric: {arm: InfluentialUnits(estimate) for arm, estimate in arms.items()}
            for metric, arms in self.estimates.items()
            if baseline in arms
            and not all(near_normal(arms[baseline], arms[arm]) for arm in arms if arm != baseline)
        }
        for sample in self._units.samples(list(gathered)) if gathered else ():
            if residuals := gathered[sample.metric].get(sample.arm):
                residuals.add(sample.columns, sample.weights, sample.name_of)
        return gathered

    def findings(self, baseline: str, others: Sequence[str], seed: int) -> Iterator[Finding]:
        """Every other arm against the baseline."""
        repairs = self._repair(baseline)
        residuals = self._residuals(baseline)
        for (metric, sums), arm in product(self._sums.items(), others):
            first, second = (sums[a].n if a in sums else 0 for a in (baseline, arm))
            finding = Finding(metric, arm, (first, second), repairs=repairs.get(metric, Repairs()))
            if cause := self.cause(metric, baseline) or self.cause(metric, arm):
                yield replace(finding, cause=cause)
                continue
            old, new = self.estimates[metric][baseline], self.estimates[metric][arm]
            adjusted = self.adjustments[metric]
            finding = replace(finding, adjusted=adjusted, raw=(old.raw, new.raw))
            if near_normal(old, new):
                variances = old.variance, new.variance, adjusted.shared_variance
                yield replace(
                    finding, effect=normal_effect(EstimatePair(old.value, new.value, *variances))
                )
                continue
            a, b = residuals[metric][baseline], residuals[metric][arm]
            lone = [units.next_largest for units in (a, b) if units.minority == 1]
            yield replace(
                finding,
                effect=bootstrap_effect(a, b, adjusted, seed),
                caution=_thin(baseline, a, b) or _thin(arm, b, a),
                outlier=_outlier(baseline, a) or _outlier(arm, b),
                next_largest=max(filter(None, lone), default=None),
            )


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
