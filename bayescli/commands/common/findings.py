"""Each arm's effect on each metric of an experiment, or the reason why there is none."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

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
    arm_estimates,
    in_safe_range,
    near_normal,
)
from bayescli.core.comparison.effects import EstimatePair, MetricEffect, normal_effect
from bayescli.core.comparison.repairs import (
    Repairs,
    block_residuals,
    repair_estimates,
    repair_quantiles,
)
from bayescli.inputs.metrics import Metric
from bayescli.inputs.units import UnitRows, UnitSample
from bayescli.phrases import counted, percent, quoted

FEW_UNITS = 30
_FEW_IDENTICAL = 10
_FEW_BEYOND = 10
_FEW_APART = 5
_DOMINANT_SHARE = 0.5
_OUT_OF_RANGE = "its values are beyond 1e-50 to 1e50 in size. Change their unit."


@dataclass
class Finding:
    """One arm against the baseline on one metric. Pairs hold the baseline first."""

    metric: Metric
    arm: str
    sizes: tuple[int, int]  # the units that have the metric
    repairs: Repairs
    cause: str  # why there is no effect
    effect: MetricEffect | None = None
    caution: str = ""  # why the effect rests on too few units
    adjusted: Adjustment = field(default_factory=Adjustment)
    raw: tuple[float, float] | None = None  # the estimates before any adjustment
    tied: bool = False  # a quantile that ties make certain, of values that vary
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


def _concentrated(arm: str, size: float, what: str) -> str:
    units = "one unit holds" if size < 1.5 else f"about {round(size)} units hold"
    return f"{units} most of the {what} of arm {quoted(arm)}."


def _mean_caution(arm: str, units: InfluentialUnits, others: InfluentialUnits) -> str:
    """Why an arm's mean or ratio rests on too few units, if it does."""
    estimate, name = units.estimate, quoted(arm)
    if estimate.n < (FEW_UNITS if units.largest or others.largest else _FEW_IDENTICAL):
        return _small(arm, estimate.n)
    if estimate.size < FEW_UNITS / 3:
        return _concentrated(arm, estimate.size, "denominator")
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


def quantile_caution(arm: str, quantile: Quantile) -> str:
    """Why an arm's quantile rests on too few units, if it does."""
    if quantile.n < FEW_UNITS:
        return _small(arm, quantile.n)
    if quantile.size < FEW_UNITS / 3:
        return _concentrated(arm, quantile.size, "rows")
    if (beyond := quantile.beyond / quantile.design_effect) < _FEW_BEYOND:
        count = counted(max(1, int(beyond)), "independent value")
        return f"arm {quoted(arm)} has only about {count} beyond this quantile."
    return ""


def _may_need_repair(units: UnitRows) -> bool:
    counted = units.counted
    return counted is not None and units.arrangement.checks.wants_sums(counted)


class MetricMeans:
    """A mean or a ratio in every arm. An effect far from normal also needs the `influential`."""

    def __init__(self, metric: Metric, units: UnitRows) -> None:
        self.metric, self.repairs, self.tally = metric, Repairs(), units.arrangement.checks.tally()
        self.arms: dict[str, PowerSums] = {}
        self.influential: dict[str, InfluentialUnits] = {}
        self._has_negative_denominator = False

    def add(self, sample: UnitSample) -> None:
        """Take more of an arm's units."""
        if sample.arm not in self.arms:
            self.arms[sample.arm] = PowerSums(floats([column[0] for column in sample.columns]))
        self.arms[sample.arm].add(sample.columns, sample.weights)
        self._has_negative_denominator |= self.metric.is_ratio and bool(sample.columns[1].min() < 0)

    def cause(self, arm: str) -> str:
        """Why the arm has no estimate, if it has none."""
        sums, denominator = self.arms.get(arm), quoted(self.metric.denominator or "1")
        if self._has_negative_denominator:
            return f"{denominator} has values below 0, so it cannot divide."
        if sums is None or sums.n < 2:
            return _too_few(arm, sums.n if sums else 0)
        if not (sums.in_range and self.metric.is_ratio):
            return "" if sums.in_range else _OUT_OF_RANGE
        if not sums.can_divide:
            return (
                f"fewer than two units of arm {quoted(arm)} have a {denominator} above 0 to divide "
                "by. Give more rows, or compare the numerator alone."
            )
        return "" if in_safe_range(sums.means[0] / sums.means[1]) else _OUT_OF_RANGE

    @cached_property
    def estimates(self) -> dict[str, ArmEstimate]:
        """Of the arms that have one, once all the units are added."""
        usable = {arm: sums for arm, sums in self.arms.items() if not self.cause(arm)}
        return arm_estimates(usable, self.metric.is_ratio, self.metric.covariate is not None)

    def measure(self, finding: Finding, baseline: str, seed: int) -> None:
        """Fill in the effect, in the normal limit or else by the Bayesian bootstrap."""
        arm, old, new = finding.arm, self.estimates[baseline], self.estimates[finding.arm]
        finding.adjusted, finding.raw = old.adjusted, (old.raw, new.raw)
        if near_normal(old, new):
            variances = old.variance, new.variance, old.adjusted.shared_variance
            finding.effect = normal_effect(EstimatePair(old.value, new.value, *variances))
            return
        a, b = self.influential[baseline], self.influential[arm]
        lone = [units.next_largest for units in (a, b) if units.minority == 1]
        finding.effect = bootstrap_effect(a, b, seed)
        finding.caution = _mean_caution(baseline, a, b) or _mean_caution(arm, b, a)
        finding.outlier = _outlier(baseline, a) or _outlier(arm, b)
        finding.next_largest = max(filter(None, lone), default=None)


def read_means(units: UnitRows, metrics: Sequence[Metric]) -> dict[Metric, MetricMeans]:
    """The first pass, for those of the metrics that are no quantile."""
    found = {metric: MetricMeans(metric, units) for metric in metrics if metric.quantile is None}
    # The file's order can show only drift, for which plain sums do, with no further pass.
    in_file_order = units.arrangement.checks.kind == "file"
    for sample in units.samples(list(found), with_keys=in_file_order):
        found[sample.metric].add(sample)
        if in_file_order and sample.keys is not None:
            found[sample.metric].tally.add(sample.keys, 0, [sample.arm], sample.columns)
    return found


def _residual_cells(units: UnitRows, means: dict[Metric, MetricMeans]) -> dict[Metric, Cells]:
    if units.arrangement.checks.kind == "file":
        return block_residuals({m: (each.tally, each.estimates) for m, each in means.items()})
    for sample in units.samples(list(means), with_keys=True):
        estimate = means[sample.metric].estimates.get(sample.arm)
        if estimate and sample.keys is not None:
            columns = estimate.cell_columns(sample.columns)
            means[sample.metric].tally.add(sample.keys, 0, [sample.arm], columns, sample.weights)
    found = {m: each.tally.cells(list(each.estimates)) for m, each in means.items()}
    return {metric: cells for metric, cells in found.items() if cells}


def _finish_means(units: UnitRows, means: dict[Metric, MetricMeans], baseline: str) -> None:
    """One more pass if any metric needs a repair, and another if any needs draws."""
    means = {m: each for m, each in means.items() if {baseline} < set(each.estimates)}
    if means and _may_need_repair(units):
        for metric, cells in _residual_cells(units, means).items():
            arms, checks = means[metric].estimates, units.arrangement.checks
            place = list(arms).index(baseline)
            means[metric].repairs = repair_estimates(list(arms.values()), cells, place, checks)
    for each in means.values():
        arms = each.estimates
        if not all(near_normal(arms[baseline], arms[arm]) for arm in arms if arm != baseline):
            each.influential = {arm: InfluentialUnits(arms[arm]) for arm in arms}
    drawn = [metric for metric, each in means.items() if each.influential]
    for sample in units.samples(drawn) if drawn else ():
        if influential := means[sample.metric].influential.get(sample.arm):
            influential.add(sample.columns, sample.weights, sample.name_of)


class MetricQuantiles:
    """A quantile in every arm, repaired for the differences from any `baseline`."""

    def __init__(self, metric: Metric, units: UnitRows, baseline: str | None = None) -> None:
        assert metric.quantile is not None
        p, self.repairs = metric.quantile, Repairs()
        samples = units.events(metric, with_keys=_may_need_repair(units))
        self.arms = {
            arm: Quantile(s.columns[0], p, s.units, s.weights) for arm, s in samples.items()
        }
        usable = [arm for arm in self.arms if not self.cause(arm)]
        keys = [each for arm in usable if (each := samples[arm].keys) is not None]
        if baseline in usable and len(keys) > 1:
            arms, place = [self.arms[arm] for arm in usable], usable.index(baseline)
            self.repairs = repair_quantiles(arms, keys, place, units.arrangement.checks)

    def cause(self, arm: str) -> str:
        """Why the arm has no estimate, if it has none."""
        quantile = self.arms.get(arm)
        if quantile is None or quantile.n < 2:
            return _too_few(arm, quantile.n if quantile else 0)
        if not in_safe_range(quantile.largest):
            return _OUT_OF_RANGE
        if quantile.beyond < 1:
            least = math.ceil(round(1 / min(quantile.p, 1 - quantile.p), 6))
            return (
                f"this quantile lies beyond the values of arm {quoted(arm)}. Give at least "
                f"{least:,} of them, or take one nearer the median."
            )
        return ""

    def measure(self, finding: Finding, baseline: str, seed: int) -> None:
        """Fill in the effect."""
        old, new = self.arms[baseline], self.arms[finding.arm]
        finding.effect = quantile_effect(old, new, seed)
        finding.caution = quantile_caution(baseline, old) or quantile_caution(finding.arm, new)
        finding.tied = finding.effect.method == "constant" and (old.varies or new.varies)


def findings_of(
    metrics: Sequence[Metric],
    units: UnitRows,
    means: dict[Metric, MetricMeans],
    baseline: str,
    seed: int,
) -> Iterator[Finding]:
    """Metric by metric, every other arm against the baseline. `means` are from `read_means`."""
    others = [arm for arm in units.sizes if arm != baseline]
    _finish_means(units, means, baseline)
    for metric in metrics:
        measured = means.get(metric) or MetricQuantiles(metric, units, baseline)
        for arm in others:
            old, new = (measured.arms[a].n if a in measured.arms else 0 for a in (baseline, arm))
            cause = measured.cause(baseline) or measured.cause(arm)
            finding = Finding(metric, arm, (old, new), measured.repairs, cause)
            if not cause:
                measured.measure(finding, baseline, seed)
            yield finding
        del measured  # a quantile holds all of its column
