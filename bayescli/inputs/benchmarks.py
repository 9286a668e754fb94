"""A suite's timings, as hyperfine, pytest-benchmark or Go wrote them, or from a table."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayescli.core.timings import Timings
from bayescli.errors import UsageError
from bayescli.inputs.sources import Sources
from bayescli.phrases import file_name, listed, quoted

_TABLES = {".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods"}
_GO_NAME = re.compile(r"(?:--- FAIL: )?(Benchmark(?![a-z])\S*)(.*)")
_GO_RESULT = re.compile(r"\s*\d+\s+(?:\S+\s+\S+\s+)*?(\S+)\s+ns/op(?:\s|$)")
_FORMS = "Give hyperfine's or pytest-benchmark's JSON, Go's text, or a table of name and time."


@dataclass(frozen=True)
class Benchmark:
    """`full_name` has the package or file too. `failed` says that some run ended in an error."""

    name: str
    full_name: str
    timings: Timings
    failed: bool = False


@dataclass(frozen=True)
class Suite:
    """The benchmarks of one file. Times are seconds, except in a table, which has no unit."""

    file: str
    tool: str
    benchmarks: list[Benchmark]


def _positive(times: list[Any], name: str) -> list[float]:
    numbers = list(map(float, times))
    if not all(0 < time < math.inf for time in numbers):
        raise ValueError(f"{quoted(name)} has a time that is not above 0; time more work in a run")
    return numbers


def _hyperfine(result: dict[str, Any]) -> Benchmark:
    name = str(result.get("name") or result["command"])
    if "measurements" in result:  # from version 2
        times = [run["time_wall_clock"]["value"] for run in result["measurements"]]
        codes = [run.get("exit_code", 0) for run in result["measurements"]]
    else:
        times, codes = result.get("times", []), result.get("exit_codes", [])
    if times:
        timings = Timings.of_runs(_positive(times, name))
    else:  # hyperfine's default is ten runs or more, and a single one has no sd
        sd = result.get("stddev")
        count = 1 if sd is None else len(codes) or 10
        [typical] = _positive([result.get("median", result["mean"])], name)
        timings = Timings.of_summary(count, typical, float(sd or 0), None)
    return Benchmark(name, name, timings, any(code != 0 for code in codes))


def _pytest(result: dict[str, Any]) -> Benchmark:
    name, stats = str(result["name"]), result["stats"]
    if stats.get("data"):
        timings = Timings.of_runs(_positive(stats["data"], name))
    else:
        [typical] = _positive([stats.get("median", stats["mean"])], name)
        count, sd = int(stats["rounds"]), float(stats["stddev"])
        timings = Timings.of_summary(count, typical, sd, stats.get("iqr"))
    return Benchmark(name, str(result.get("fullname", name)), timings)


def _go(text: str) -> Iterator[Benchmark]:
    """A benchmark that prints pushes its figures onto a later line than its name."""
    times: dict[tuple[str, str], list[float]] = {}
    failed = set()
    package, name = "", None
    for line in text.splitlines():
        if line.startswith("pkg:"):
            package = line.removeprefix("pkg:").strip()
        elif named := _GO_NAME.match(line):
            name = named[1]
            if "--- FAIL" in line:
                failed.add((package, name))
                times.setdefault((package, name), [])
            line = named[2]
        if name and (result := _GO_RESULT.match(line)):
            times.setdefault((package, name), []).append(float(result[1]) / 1e9)
            name = None
    for (package, name), runs in times.items():
        timings = Timings.of_runs(_positive(runs, name))
        yield Benchmark(name, f"{package}.{name}".lstrip("."), timings, (package, name) in failed)


def _from_tool(text: str) -> tuple[str, list[Benchmark]] | None:
    if not text.lstrip().startswith("{"):
        return ("Go", found) if (found := list(_go(text))) else None
    document, _ = json.JSONDecoder().raw_decode(text.lstrip())
    if "results" in document:
        return "hyperfine", list(map(_hyperfine, json.loads(text)["results"]))
    if "benchmarks" in document:
        return "pytest-benchmark", list(map(_pytest, json.loads(text)["benchmarks"]))
    if "Action" in document:  # go test -json
        events = map(json.loads, text.strip().splitlines())
        return "Go", list(_go("".join(event.get("Output", "") for event in events)))
    return None


def _from_table(path: str, role: str, sources: Sources) -> list[Benchmark]:
    table = sources.other_table(path, role)
    if not (table.has("name") and table.has("time")):
        raise UsageError(f"{file_name(path)} holds no timings that can be read. {_FORMS}")
    name, time = table.column("name", role), table.column("time", role)
    batch = table.read(numbers=[time], labels=[name])
    times, labels = batch.numbers[time], batch.labels[name]
    batch.require(times > 0, time, "above 0")
    ends = np.cumsum(np.bincount(labels.codes, minlength=len(labels.values)))
    runs = np.split(times[np.argsort(labels.codes, kind="stable")], ends[:-1])
    return [Benchmark(n, n, Timings.of_runs(r)) for n, r in zip(labels.values, runs, strict=True)]


def read_suite(path: str, role: str, sources: Sources) -> Suite:
    """The timings in a file. `role` is like `the old timings`."""
    file, found = file_name(path), None
    if not (_TABLES & set(Path(path.lower()).suffixes) or sources.settings.get("input_format")):
        try:
            found = _from_tool(sources.text(path, role))
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
            raise UsageError(f"{file} cannot be read: {cause}. {_FORMS}") from error
        if found is None and not Path(path).is_file():
            raise UsageError(
                f"{file} holds no timings. {_FORMS} A piped table needs --input-format."
            )
    tool, benchmarks = found or ("table", _from_table(path, role, sources))
    if not benchmarks:
        raise UsageError(f"{file} holds no benchmarks. Check that {tool} ran some.")
    if repeated := _repeated([benchmark.full_name for benchmark in benchmarks]):
        raise UsageError(
            f"{file} has several benchmarks called {listed(map(quoted, sorted(repeated)))}. "
            "Give each a name of its own, as hyperfine's -n does."
        )
    return Suite(file, tool, benchmarks)


def _repeated(names: list[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if count > 1}


def matched(old: Suite, new: Suite) -> dict[str, tuple[Benchmark | None, Benchmark | None]]:
    """Each name with its benchmark on both sides. A name that is ambiguous gains its package."""
    if (old.tool == "table") != (new.tool == "table"):
        raise UsageError(
            f"One of {old.file} and {new.file} is a table, whose unit of time is unknown, and the "
            "other is not. Give two files of one kind."
        )
    if old.tool == new.tool == "hyperfine" and len(old.benchmarks) == len(new.benchmarks) == 1:
        [before], [after] = old.benchmarks, new.benchmarks
        name = " -> ".join(dict.fromkeys([before.name, after.name]))
        return {name: (before, after)}
    ambiguous = set().union(*(_repeated([b.name for b in s.benchmarks]) for s in (old, new)))
    olds, news = (
        {b.full_name if b.name in ambiguous else b.name: b for b in suite.benchmarks}
        for suite in (old, new)
    )
    if olds.keys().isdisjoint(news):
        raise UsageError(
            f"No benchmark is in both files: {old.file} has {listed(map(quoted, olds), most=3)}, "
            f"and {new.file} has {listed(map(quoted, news), most=3)}. Give them the same names, "
            "with hyperfine's -n or the same -cpu for Go."
        )
    return {name: (olds.get(name), news.get(name)) for name in olds | news}
