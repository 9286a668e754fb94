"""How much each benchmark of a suite changed between two sessions, in log time.

Two kinds of drift widen the intervals. Runs follow their neighbours, as an AR(1) whose correlation
is learnt from the whole suite. And a session has an offset that its own runs cannot show, whose
size is read from how far the unchanged benchmarks moved.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve

MOST_BLOCKS = 30
SUMMARY_RUNS = 3  # the independent runs that a summary counts as, since it hides their drift
_CORRELATIONS = np.tanh(np.linspace(0, 1.8, 13))
_LEAST_SD = 5e-4  # Go prints four digits, so runs can tie without being equal
_IQR_IN_SDS, _RUNS_FOR_IQR = 1.349, 20
_INTERRUPTED_MADS, _INTERRUPTED = 9.0, 0.1  # above the median in logs: six normal sds, and 10%
_CHANGED_SHARES, _CHANGE_SCALE = (0.05, 0.3), 0.15
_MOST_DRIFT = 0.03  # and three run-to-run sds; beyond that, scattered changes are taken as real


def _winsorised(logs: Array) -> Array:
    """Up to a third of the runs, if far slower than the rest, count as the slowest of those."""
    median = np.median(logs)
    kept = logs - median <= max(_INTERRUPTED_MADS * np.median(abs(logs - median)), _INTERRUPTED)
    return np.minimum(logs, logs[kept].max()) if kept.sum() >= max(len(logs) * 2 / 3, 4) else logs


@dataclass(frozen=True)
class Timings:
    """One benchmark in one session: its typical time, and its noise on the log scale.

    `blocks` are the log times in their order, long series reduced to medians of consecutive runs.
    """

    count: int
    typical: float = np.nan
    sd: float = np.nan
    blocks: Array | None = None

    @classmethod
    def of_runs(cls, times: Sequence[float] | Array) -> "Timings":
        """From positive times, in the order they were taken."""
        logs = np.log(times)
        if len(logs) < 2:
            return cls(len(logs), float(times[0]) if len(times) else np.nan)
        if len(logs) > MOST_BLOCKS:
            count = min(MOST_BLOCKS, len(logs) // 2)
            logs = floats([np.median(block) for block in np.array_split(logs, count)])
        logs = _winsorised(logs)
        return cls(len(times), float(np.exp(logs.mean())), float(logs.std(ddof=1)), logs)

    @classmethod
    def of_summary(cls, count: int, typical: float, sd: float, iqr: float | None) -> "Timings":
        """Among many runs a few interrupted ones inflate the sd, so the quartiles stand for it."""
        if iqr and count >= _RUNS_FOR_IQR:
            sd = iqr / _IQR_IN_SDS
        return cls(count, typical, sd / typical)


@dataclass(frozen=True)
class LogRatios:
    """Log ratios of new to old times, with intervals that hold for all the benchmarks at once."""

    log_ratio: Array
    half_width: Array
    correlation: float  # of neighbouring runs; NaN if no file has raw timings
    shift: float  # what the suite's unchanged benchmarks have in common
    drift: float  # the typical sd allowed for a change that the machine alone makes


def _mean_variance(timings: Timings) -> tuple[Array, Array, float]:
    """For each correlation, the log evidence and the mean's variance; and that variance's df."""
    rho = _CORRELATIONS
    if timings.blocks is None:
        variance = max(timings.sd, _LEAST_SD) ** 2 / min(timings.count, SUMMARY_RUNS)
        return np.zeros_like(rho), np.full_like(rho, variance), min(timings.count, MOST_BLOCKS) - 1
    y, n = timings.blocks - timings.blocks.mean(), len(timings.blocks)
    # The Prais-Winsten transform, with the mean integrated out.
    innovations = y[1:] - rho[:, None] * y[:-1]
    precision = 1 - rho**2 + (n - 1) * (1 - rho) ** 2
    projection = (1 - rho**2) * y[0] + (1 - rho) * innovations.sum(axis=1)
    squares = (1 - rho**2) * y[0] ** 2 + (innovations**2).sum(axis=1) - projection**2 / precision
    squares = np.maximum(squares, (n - 1) * _LEAST_SD**2)
    evidence = (np.log((1 - rho**2) / precision) - (n - 1) * np.log(squares)) / 2
    lags = np.arange(1, n)
    inflation = 1 + 2 * rho[:, None] ** lags @ (1 - lags / n)
    return evidence, squares / (n - 1) / (1 - rho**2) * inflation / n, n - 1


def _correlation_weights(evidence: Array) -> Array:
    """Each benchmark's posterior, where atanh(rho) is normal about a centre that they share."""
    z = np.arctanh(_CORRELATIONS)
    kernel = special.softmax(-(((z[:, None] - z) / 0.25) ** 2) / 2, axis=1)
    likelihood = special.softmax(evidence, axis=1)
    by_centre = likelihood @ kernel.T
    centres = special.softmax(np.log(by_centre).sum(axis=0) + np.log1p(-(_CORRELATIONS**2)))
    return floats(likelihood * ((centres / by_centre) @ kernel))


def _session_drift(changes: Array, variances: Array, run_sd: float) -> tuple[float, float]:
    """The most probable centre and sd of the unchanged benchmarks, in a spike-and-slab mixture."""
    shifts = np.append(0, np.quantile(changes, np.linspace(0.1, 0.9, 17)))
    sds = np.append(0, np.geomspace(0.02, 1, 25)) * (_MOST_DRIFT + 3 * run_sd)
    total = variances + sds[:, None] ** 2
    scores, log_prior = [], -np.log1p((sds / (_MOST_DRIFT + run_sd)) ** 2)
    for shift in shifts:
        spike = np.exp(-((changes - shift) ** 2) / (2 * total)) / np.sqrt(2 * np.pi * total)
        slab = 1 / (np.pi * _CHANGE_SCALE * (1 + ((changes - shift) / _CHANGE_SCALE) ** 2))
        fits = [np.log((1 - p) * spike + p * slab).sum(axis=1) for p in _CHANGED_SHARES]
        scores.append(np.logaddexp(*fits) + log_prior - np.log1p((shift / _CHANGE_SCALE) ** 2))
    best_shift, best_sd = np.unravel_index(np.argmax(scores), (len(shifts), len(sds)))
    return float(shifts[best_shift]), float(sds[best_sd])


def changes(
    pairs: Sequence[tuple[Timings, Timings]], level: float = 0.95, drift_factor: float = 1.0
) -> LogRatios:
    """Compare old with new timings, of two runs or more each. `drift_factor` scales the drift."""
    log_ratio = np.log([new.typical / old.typical for old, new in pairs])
    parts = [_mean_variance(side) for pair in pairs for side in pair]
    evidence, variance, df = (
        floats(part).reshape(len(pairs), 2, -1) for part in zip(*parts, strict=True)
    )
    weights, noise = _correlation_weights(evidence.sum(axis=1)), variance.sum(axis=1)
    run_sds = floats([max(old.sd, new.sd) for old, new in pairs])
    # Judged against independent runs, so that drift which is only possible hides none that is seen.
    shift, scatter = _session_drift(log_ratio, noise[:, 0], float(np.sqrt(np.mean(run_sds**2))))
    seen = max(scatter**2 + np.median(noise[:, 0] - (weights * noise).sum(axis=1)), 0)
    # A shift of the whole suite may be real, so it is excused only as far as the noise goes.
    excused = np.minimum(abs(shift), np.maximum(max(scatter, np.median(run_sds)), run_sds))
    drift = drift_factor * np.sqrt(seen + excused[:, None] ** 2)
    total = noise + drift**2
    welch_df = total**2 / ((variance**2 / df).sum(axis=1) + drift**4 / (len(pairs) + 10))
    tail = (1 - level) / 2 / len(pairs)

    def excess(width: Array) -> Array:
        outside = special.stdtr(welch_df, -width[:, None] / np.sqrt(total))
        return floats(np.log(tail) - np.log((weights * outside).sum(axis=1) + 1e-300))

    widest = (-special.stdtrit(welch_df, tail) * np.sqrt(total)).max(axis=1)
    half_width = solve(excess, np.zeros(len(pairs)), widest, near_zero=1e-9)
    has_runs = any(side.blocks is not None for pair in pairs for side in pair)
    correlation = float((weights @ _CORRELATIONS).mean()) if has_runs else np.nan
    return LogRatios(log_ratio, half_width, correlation, shift, float(np.median(drift)))
