"""Each arm's effect on each metric of an experiment, or the reason why there is none."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bayescli.core.arrays import floats
from bayescli.core.comparison._bootstrap import (
    Quantile,
    Residuals,
    bootstrap_effect,
    quantile_effect,
)
from bayescli.core.comparison._effects import Effect, Pair, normal_effect
from bayescli.core.comparison._unit_means import (
    Adjustment,
    Estimate,
    PowerSums,
    estimates,
    is_moderate,
    near_normal,
)
from bayescli.inputs._metrics import Metric
from bayescli.inputs._units import UnitRows
from bayescli.phrases import counted, percent, quoted

_FEW_UNITS = 30
_FEW_IDENTICAL = 10
_FEW_BEYOND = 10
_FEW_CONTRIBUTORS = 5
_DOMINANT_SHARE = 0.5
_OUT_OF_RANGE = "its values are beyond 1e-50 to 1e50 in size. Change their unit."


@dataclass(frozen=True)
class Finding:
    """One arm against the baseline on one metric. Pairs hold the baseline first."""

    metric: Metric
    arm: str
    sizes: tuple[int, int]  # the units that have the metric
    effect: Effect | None = None
    cause: str = ""  # why there is no effect
    caution: str = ""  # why the effect rests on too few units
    adjusted: Adjustment = field(default_factory=Adjustment)
    raw: tuple[float, float] | None = None  # the estimates before any adjustment
    tied: bool = False  # a quantile that ties make certain, of values that vary

    @property
    def name(self) -> str:
        """`revenue[B]`."""
        return f"{self.metric.name}[{self.arm}]"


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
    total, squares = sums.n * sums.means[1], sums.scatter[1, 1] + sums.n * sums.means[1] ** 2
    if total <= 0 or total**2 <= squares * (1 + 1e-9):
        return (
            f"fewer than two units of arm {quoted(arm)} have a {quoted(metric.denominator or '1')} "
            "above 0 to divide by. Give more rows, or compare the numerator alone."
        )
    return "" if is_moderate(sums.means[0] / sums.means[1]) else _OUT_OF_RANGE


def _thin(arm: str, own: Residuals, other: Residuals) -> str:
    """Why an arm's mean or ratio rests on too few units, if it does."""
    estimate, name = own.estimate, quoted(arm)
    if estimate.n < (_FEW_UNITS if own.largest or other.largest else _FEW_IDENTICAL):
        return _small(arm, estimate.n)
    single_event = own.largest <= 1 and own.largest_share > (1 - 1 / estimate.n) * (1 - 1e-12)
    if single_event and not estimate.is_ratio:
        return f"all units of arm {name} but one ({own.largest_name}) have the same value."
    if own.largest_share > _DOMINANT_SHARE:
        return (
            f"one unit ({own.largest_name}) makes up {percent(own.largest_share, 2)} of the "
            f"variance of arm {name}. Check it. If you cap the values, cap every arm alike."
        )
    if estimate.size < _FEW_UNITS / 3:
        return _held(arm, estimate.size, "denominator")
    if other.largest and not own.largest:
        return f"every unit of arm {name} has the same value, though the other arm's units vary."
    if 0 < estimate.contributors < _FEW_CONTRIBUTORS:
        count = counted(round(estimate.contributors), "unit")
        return f"the variance of arm {name} comes from about {count} of its {estimate.n:,}."
    return ""


class Means:
    """All the means and ratios, from one pass; and a second for those that need the bootstrap."""

    def __init__(self, units: UnitRows, metrics: Sequence[Metric]) -> None:
        self._units, self._metrics = units, metrics
        self._sums: dict[Metric, dict[str, PowerSums]] = {metric: {} for metric in metrics}
        self._negative: set[Metric] = set()
        for sample in units.samples(metrics):
            arms, columns = self._sums[sample.metric], sample.columns
            if sample.arm not in arms:
                arms[sample.arm] = PowerSums(floats([column[0] for column in columns]))
            arms[sample.arm].add(columns)
            if sample.metric.is_ratio and columns[1].min() < 0:
                self._negative.add(sample.metric)

    def _cause(self, metric: Metric, arm: str) -> str:
        if metric in self._negative:
            return f"{quoted(metric.denominator or '')} has values below 0, so it cannot divide."
        return _unusable(metric, arm, self._sums[metric].get(arm))

    def _residuals(
        self, found: Mapping[Metric, Mapping[str, Estimate]], baseline: str
    ) -> dict[Metric, dict[str, Residuals]]:
        gathered = {
            metric: {arm: Residuals(estimate) for arm, estimate in arms.items()}
            for metric, arms in found.items()
            if baseline in arms
            and not all(near_normal(arms[baseline], arms[arm]) for arm in arms if arm != baseline)
        }
        for sample in self._units.samples(list(gathered)) if gathered else ():
            if residuals := gathered[sample.metric].get(sample.arm):
                residuals.add(sample.columns, sample.name_of)
        return gathered

    def findings(self, baseline: str, others: Sequence[str], seed: int) -> Iterator[Finding]:
        """Every other arm against the baseline."""
        found, adjustments = {}, {}
        for metric, sums in self._sums.items():
            usable = {arm: each for arm, each in sums.items() if not self._cause(metric, arm)}
            adjusts = metric.covariate is not None and len(usable) > 1
            found[metric], adjustments[metric] = estimates(usable, metric.is_ratio, adjusts)
        residuals = self._residuals(found, baseline)
        for metric, sums in self._sums.items():
            for arm in others:
                first, second = (sums[a].n if a in sums else 0 for a in (baseline, arm))
                if cause := self._cause(metric, baseline) or self._cause(metric, arm):
                    yield Finding(metric, arm, (first, second), cause=cause)
                    continue
                old, new, adjusted = (
                    found[metric][baseline],
                    found[metric][arm],
                    adjustments[metric],
                )
                if near_normal(old, new):
                    variances = old.variance, new.variance, adjusted.shared_variance
                    effect, caution = normal_effect(Pair(old.value, new.value, *variances)), ""
                else:
                    a, b = residuals[metric][baseline], residuals[metric][arm]
                    effect = bootstrap_effect(a, b, adjusted, seed)
                    caution = _thin(baseline, a, b) or _thin(arm, b, a)
                raw = old.raw, new.raw
                yield Finding(metric, arm, (first, second), effect, "", caution, adjusted, raw)


def _beyond_reach(arm: str, quantile: Quantile | None, p: float) -> str:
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


def _thin_tail(arm: str, quantile: Quantile) -> str:
    if quantile.n < _FEW_UNITS:
        return _small(arm, quantile.n)
    if quantile.size < _FEW_UNITS / 3:
        return _held(arm, quantile.size, "rows")
    if (beyond := quantile.beyond / quantile.design_effect) < _FEW_BEYOND:
        count = counted(max(1, int(beyond)), "independent value")
        return f"arm {quoted(arm)} has only about {count} beyond this quantile."
    return ""


def quantile_findings(
    units: UnitRows, metric: Metric, p: float, baseline: str, others: Sequence[str], seed: int
) -> Iterator[Finding]:
    """Every other arm against the baseline, on the quantile `p`."""
    arms = {arm: Quantile(values, p, of) for arm, (values, of) in units.events(metric).items()}
    for arm in others:
        first, second = (arms[name].n if name in arms else 0 for name in (baseline, arm))
        causes = (_beyond_reach(name, arms.get(name), p) for name in (baseline, arm))
        if cause := next(filter(None, causes), ""):
            yield Finding(metric, arm, (first, second), cause=cause)
        else:
            effect = quantile_effect(arms[baseline], arms[arm], seed)
            caution = _thin_tail(baseline, arms[baseline]) or _thin_tail(arm, arms[arm])
            tied = effect.method == "constant" and (arms[baseline].varies or arms[arm].varies)
            yield Finding(metric, arm, (first, second), effect, caution=caution, tied=tied)
