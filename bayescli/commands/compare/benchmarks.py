"""`bayescli compare benchmarks`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.core.timings import MOST_BLOCKS, SUMMARY_RUNS, LogRatios, Timings, changes
from bayescli.errors import NoAnswerError
from bayescli.figures import Forest
from bayescli.inputs.benchmarks import Benchmark, matched, read_suite
from bayescli.inputs.sources import Sources
from bayescli.options.benchmarks import CompareBenchmarks
from bayescli.options.reading import Reading
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import Doubt, PriorCase, Report, Robustness, Rows

_VERDICTS = ("slower", "unclear", "same", "faster")
_COLUMNS = ("name", "old", "new", "change", "lower", "upper", "verdict")
_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))
_NAME_BESIDE_TIMES, _LONGEST_NAME, _MOST_DRAWN = 22, 40, 40

Pairs = Mapping[str, tuple[Timings, Timings]]
Row = dict[str, Any]


def _obstacle(old: Benchmark | None, new: Benchmark | None) -> str:
    """Why a benchmark cannot be compared, if it cannot."""
    if any(side and side.failed for side in (old, new)):
        return "has runs that failed"
    if old is None or new is None:
        return f"is only in the {'old' if old else 'new'} file"
    return "has fewer than two runs" if min(old.timings.count, new.timings.count) < 2 else ""


def _verdict(lower: float, upper: float, tolerance: float) -> str:
    if lower > tolerance:
        return "slower"
    if upper < -tolerance:
        return "faster"
    return "same" if -tolerance <= lower and upper <= tolerance else "unclear"


def _rows(pairs: Pairs, fit: LogRatios, tolerance: float) -> list[Row]:
    with np.errstate(over="ignore"):
        ends = np.expm1(fit.log_ratio + np.outer([0, -1, 1], fit.half_width)).T
    cells = (
        (name, old.typical, new.typical, change, lower, upper, _verdict(lower, upper, tolerance))
        for (name, (old, new)), (change, lower, upper) in zip(pairs.items(), ends, strict=True)
    )
    rows = [dict(zip(_COLUMNS, row, strict=True)) for row in cells]
    return sorted(rows, key=lambda row: (_VERDICTS.index(row["verdict"]), -row["change"]))


def _signed(change: float) -> str:
    if math.isnan(change):
        return "-"
    return ">+999%" if change > 9.99 else f"{change:+.{int(abs(change) < 1)}%}"


def _duration(seconds: float) -> str:
    size, unit = next((pair for pair in _UNITS if seconds >= pair[0]), _UNITS[-1])
    return "-" if math.isnan(seconds) else f"{number(seconds / size, 3)} {unit}"


def _for_people(rows: Sequence[Row], in_seconds: bool) -> Rows:
    """One line for each benchmark. Long names take the place of the times."""
    has_room = max(len(row["name"]) for row in rows) <= _NAME_BESIDE_TIMES
    records = []
    for row in rows:
        name = row["name"]
        shown = {"name": name if len(name) <= _LONGEST_NAME else f"{name[:12]}...{name[-25:]}"}
        if has_room:
            shown |= {k: _duration(row[k]) if in_seconds else row[k] for k in ("old", "new")}
        shown |= {key: _signed(row[key]).rjust(6) for key in ("change", "lower", "upper")}
        records.append(shown | {"verdict": row["verdict"]})
    return Rows.of_records(records)


def _conclusion(rows: Sequence[Row], tolerance: float) -> str:
    slower = [row for row in rows if row["verdict"] == "slower"]
    unclear = [row for row in rows if row["verdict"] == "unclear" and row["upper"] > tolerance]
    limit = f"slower by more than {percent(tolerance)}"
    sentence = f"No benchmark is clearly {limit}."
    if slower:
        named = listed((f"{row['name']} ({_signed(row['change'])})" for row in slower), most=5)
        verb = "are" if slower[1:] else "is"
        sentence = f"{len(slower):,} of {counted(len(rows), 'benchmark')} {verb} {limit}: {named}."
    if unclear:
        worst = max(unclear, key=lambda row: row["upper"])
        sentence += (
            f" The noise could hide such a slowdown in {counted(len(unclear), 'benchmark')}, up to "
            f"{_signed(worst['upper'])} in {worst['name']}."
        )
    return sentence


def _steps(pairs: Pairs, fit: LogRatios, options: CompareBenchmarks) -> list[str]:
    name, (old, new) = next(iter(pairs.items()))
    order = f"a summary hides the order of its runs, so it counts as {SUMMARY_RUNS} at most."
    if not math.isnan(fit.correlation):
        order = (
            "runs follow their neighbours, as an AR(1). Its correlation is learnt from the whole "
            f"suite, at about {number(fit.correlation, 2)}, and averaged over."
        )
    each = 1 - (1 - options.level) / len(pairs)
    return [
        f"Model: times are compared in logs, long series as up to {MOST_BLOCKS} medians of "
        f"consecutive runs. {name} went from {number(old.typical)} to {number(new.typical)}, a log "
        f"ratio of {number(fit.log_ratio[0])}.",
        f"Likelihood: {order}",
        "Prior: most benchmarks are taken to be unchanged. From how far those moved between the "
        f"sessions, drift with an sd of {percent(fit.drift, 2)} is added to every change's noise.",
        f"Many benchmarks: for {counted(len(pairs), 'interval')} to hold together with "
        f"{percent(options.level, 6)} probability, each has {percent(each, 5)}. That of {name} "
        f"reaches {number(fit.half_width[0])} either side of its log ratio.",
        f"Verdict: slower if the whole interval is above {_signed(options.tolerance)}, faster if "
        f"it is below {_signed(-options.tolerance)}, same if it lies between, and else unclear.",
    ]


def _figure(rows: Sequence[Row], options: CompareBenchmarks) -> Forest:
    drawn = rows[:_MOST_DRAWN]
    change, lower, upper = (100 * np.array([r[key] for r in drawn]) for key in _COLUMNS[3:6])
    which = "Changes" if len(drawn) == len(rows) else f"The {len(drawn)} worst changes"
    return Forest(
        f"{which} in time, with joint {percent(options.level, 6)} intervals",
        "change (%)",
        [row["name"] for row in drawn],
        change,
        lower,
        np.minimum(upper, np.maximum(2 * change, 0) + 1000),
        reference=100 * options.tolerance,
        reference_label="tolerance",
    )


def _robustness(pairs: Pairs, options: CompareBenchmarks) -> Robustness:
    cases = []
    for name, factor in {"as given": 1.0, "narrower": 0.5, "wider": 2.0}.items():
        fit = changes(list(pairs.values()), options.level, factor)
        count = sum(row["verdict"] == "slower" for row in _rows(pairs, fit, options.tolerance))
        conclusion = f"{counted(count, 'benchmark is', 'benchmarks are')} slower"
        prior = f"drift of {percent(fit.drift, 2)}"
        cases.append(PriorCase(name, prior, {"n_slower": count}, conclusion))
    return Robustness(cases)


def run(options: CompareBenchmarks, sources: Sources) -> Report:
    sources = replace(sources, settings=options.read_settings())
    old = read_suite(options.old, "the old timings", sources)
    new = read_suite(options.new, "the new timings", sources)
    sides = matched(old, new)
    if old.tool != "table":
        options.forbid(*Reading.specs(), when=f"with {old.tool}'s output, which is not a table")
    obstacles = {name: why for name, both in sides.items() if (why := _obstacle(*both))}
    left_out = listed((f"{quoted(name)} {why}" for name, why in obstacles.items()), most=10)
    repeat = "Each needs several good runs in both files, as from go test -count 10."
    pairs = {
        n: (a.timings, b.timings) for n, (a, b) in sides.items() if a and b and n not in obstacles
    }
    if not pairs:
        raise NoAnswerError(f"No benchmark can be compared: {left_out}. {repeat}")
    fit = changes(list(pairs.values()), options.level)
    compared = _rows(pairs, fit, options.tolerance)
    n_slower = sum(row["verdict"] == "slower" for row in compared)
    skipped = []
    for name in obstacles:
        times = (side.timings.typical if side else math.nan for side in sides[name])
        skipped.append(dict(zip(_COLUMNS, (name, *times, *[math.nan] * 3, "unclear"), strict=True)))
    rows = [*compared[:n_slower], *skipped, *compared[n_slower:]]
    meaning, notes, doubts = _conclusion(compared, options.tolerance), [], []
    if obstacles:
        notes.append(f"Not compared: {left_out}.")
        message = f"{counted(len(obstacles), 'benchmark')} cannot be compared: {left_out}. {repeat}"
        doubts.append(Doubt("few", message, {"accept": [*options.accept, "few"]}))
    if len(pairs) > 4 and abs(shift := math.expm1(fit.shift)) > options.tolerance + fit.drift:
        notes.append(
            f"Most of the suite moved by about {_signed(shift)}, which is taken as real. To rule "
            "out the machine, time the old build again."
        )
    table = replace(Rows.of_records(rows), for_people=_for_people(rows, old.tool != "table"))
    return Report(
        title=f"Changes in {counted(len(rows), 'benchmark')}",
        inputs={"old": old.file, "new": new.file, "tolerance": options.tolerance}
        | {"level": options.level},
        values={"n_slower": n_slower}
        | {f"n_{kind}": sum(r["verdict"] == kind for r in rows) for kind in ("faster", "unclear")}
        | {"drift": fit.drift},
        labels={"drift": "sd of a change that the machine alone makes"},
        choices={"verdict": _VERDICTS},
        tables={"benchmarks": table},
        main_table="benchmarks",
        meaning=meaning,
        notes=notes,
        doubts=doubts,
        steps=lambda: _steps(pairs, fit, options),
        figures=lambda: [_figure(compared, options)],
        robustness=lambda: _robustness(pairs, options),
    )
