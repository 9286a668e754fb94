"""An experiment's metrics as they are typed: `revenue`, `clicks/sessions` or `p95(latency)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayescli.errors import UsageError
from bayescli.inputs import numbers
from bayescli.inputs.tables import Table
from bayescli.phrases import listed, quoted

_CALL = re.compile(r"(\w[\w.]*)\s*\((.+)\)")
_PERCENTILE = re.compile(r"p([0-9]+(?:\.[0-9]+)?)")
_FORMS = "Write COL for a mean, COL/COL for a ratio of sums, or p95(COL) for a quantile."


@dataclass(frozen=True)
class Metric:
    """A mean; a ratio of sums, over a `denominator` or `per_row`; or a `quantile`."""

    name: str
    column: str
    denominator: str | None = None
    per_row: bool = False
    quantile: float | None = None
    covariate: str | None = None
    minimize: bool = False
    cap: float | None = None
    cap_quantile: float | None = None  # of all the units, which gives the cap once they are read

    @property
    def is_ratio(self) -> bool:
        """Whether there is a sum to divide by."""
        return self.denominator is not None or self.per_row

    @property
    def measured(self) -> list[str]:
        """The columns that a row must have a value in."""
        return [self.column] if self.denominator is None else [self.column, self.denominator]

    @property
    def columns(self) -> list[str]:
        """Those, and any covariate."""
        return self.measured if self.covariate is None else [*self.measured, self.covariate]


def _quantile(function: str, text: str, flag: str) -> float:
    match = _PERCENTILE.fullmatch("p50" if function == "median" else function)
    if not match:
        raise UsageError(f"{flag} {quoted(text)} is not a metric. {_FORMS}")
    if not 1 <= float(match[1]) < 100:
        raise UsageError(
            f"{flag} {quoted(text)} needs a percentile from 1 to below 100, like p95 or p99.9."
        )
    return float(match[1]) / 100


def _parsed(text: str, table: Table, flag: str) -> Metric:
    name = text.strip()
    if table.has(name):
        return Metric(name, table.column(name, flag))
    # A column's own name may hold a slash, so try every place.
    halves = [(name[: m.start()].strip(), name[m.end() :].strip()) for m in re.finditer("/", name)]
    known = [half for half in halves if table.has(half[0])]
    if not known and (call := _CALL.fullmatch(name)):
        quantile = _quantile(call[1].lower(), name, flag)
        return Metric(name, table.column(call[2].strip(), flag), quantile=quantile)
    if not halves:
        return Metric(name, table.column(name, flag))
    over, under = max(known or halves, key=lambda half: table.has(half[1]))
    if under == "1" and not table.has(under):
        return Metric(name, table.column(over, flag), per_row=True)
    return Metric(name, table.column(over, flag), table.column(under, flag))


def read_metrics(
    table: Table,
    typed: Sequence[str],
    minimized: Sequence[str],
    covariates: Sequence[str],
    caps: Sequence[str],
) -> list[Metric]:
    """The metrics of --metric, each once, with what the other options say of them."""
    metrics: dict[Metric, Metric] = {}
    for text in typed:
        metric = _parsed(text, table, "--metric")
        metrics.setdefault(replace(metric, name=""), metric)

    def key_of(text: str, flag: str) -> Metric:
        key = replace(_parsed(text, table, flag), name="")
        if key not in metrics:
            choices = listed((quoted(metric.name) for metric in metrics.values()), "or")
            raise UsageError(
                f"{flag} {quoted(text)} is not among the metrics. Add it with --metric, or choose "
                f"{choices}."
            )
        return key

    for key in (key_of(text, "--minimize") for text in minimized):
        metrics[key] = replace(metrics[key], minimize=True)

    def setting(text: str, flag: str) -> tuple[Metric, str]:
        name, _, value = text.rpartition("=")
        if not name:
            example = f"{typed[0]}={value}"
            raise UsageError(f"{flag} needs its metric too. Write it like {quoted(example)}.")
        return key_of(name, flag), value.strip()

    for key, column in (setting(text, "--covariate") for text in covariates):
        metrics[key] = _adjusted(metrics[key], table.column(column, "--covariate"))
    for key, cap in (setting(text, "--cap") for text in caps):
        metrics[key] = _capped(metrics[key], cap)
    return list(metrics.values())


def _capped(metric: Metric, cap: str) -> Metric:
    name = quoted(metric.name)
    if metric.is_ratio or metric.quantile is not None:
        raise UsageError(f"--cap is for a mean, which {name} is not. Leave it out.")
    if (metric.cap, metric.cap_quantile) != (None, None):
        raise UsageError(f"{name} has two caps. Keep one.")
    if numbers.is_number(cap) and not cap.endswith("%"):
        return replace(metric, cap=numbers.real(cap))
    match = _PERCENTILE.fullmatch(cap.lower())
    if not (match and 50 <= float(match[1]) < 100):
        raise UsageError(
            f"--cap {quoted(cap)} is not a cap. Give a number, or a percentile from p50 up, "
            "like p99 or p99.9."
        )
    return replace(metric, cap_quantile=float(match[1]) / 100)


def _adjusted(metric: Metric, covariate: str) -> Metric:
    name = quoted(metric.name)
    if metric.quantile is not None:
        raise UsageError(f"--covariate cannot adjust the quantile {name}. Leave it out.")
    if metric.covariate not in (None, covariate):
        raise UsageError(f"{name} has two covariates. Keep the one that predicts it better.")
    if covariate in metric.measured:
        raise UsageError(
            f"{name} cannot be adjusted for its own column. Name one from before the experiment."
        )
    return replace(metric, covariate=covariate)
