"""`compare benchmarks`: its formats, its intervals, and how often its gate fails."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import linalg, stats

from bayescli.core import timings
from bayescli.core.timings import Timings, changes
from benchmarks.gates import NOISES, gate_fails

GATE = "compare benchmarks old new --check 'n_slower == 0'"


def _go(suite):
    lines = (
        f"Benchmark{n}-8 \t 50\t {t * 1e9:.1f} ns/op\t 64 B/op" for n in suite for t in suite[n]
    )
    return "\n".join(["goos: linux", "pkg: a", *lines, "PASS", "ok  \ta\t1.2s"])


def _go_json(suite):
    # The stream breaks a result's line between the name and the figures.
    pieces = _go(suite).replace("\t 50", "\0\t 50").split("\0")
    return "\n".join(json.dumps({"Action": "output", "Output": piece}) for piece in pieces)


def _summary(times):
    return {"mean": np.mean(times), "stddev": np.std(times, ddof=1), "rounds": len(times)}


def _json(key, entry):
    return lambda suite: json.dumps({key: [entry(n, list(t)) for n, t in suite.items()]})


FORMATS = {
    "go": _go,
    "go -json": _go_json,
    "hyperfine": _json("results", lambda n, t: {"command": n, "times": t, "exit_codes": [0]}),
    "hyperfine summary": _json("results", lambda n, t: {"command": n, **_summary(t)}),
    "hyperfine 2": _json(
        "results",
        lambda n, t: {"name": n, "measurements": [{"time_wall_clock": {"value": x}} for x in t]},
    ),
    "pytest": _json("benchmarks", lambda n, t: {"name": n, "stats": {"data": t}}),
    "pytest summary": _json("benchmarks", lambda n, t: {"name": n, "stats": _summary(t)}),
    "table": lambda suite: "name,time\n" + "".join(f"{n},{t}\n" for n in suite for t in suite[n]),
}


def _write(form, old, new, runs=10):
    rng = np.random.default_rng(1)
    for path, suite in (("old", old), ("new", new)):
        times = {name: 1e-3 * size * rng.lognormal(0, 0.003, runs) for name, size in suite.items()}
        Path(path).write_text(FORMATS[form](times))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_verdicts(cli, form):
    _write(form, {"A": 1, "B": 2, "C": 3}, {"A": 0.8, "B": 2, "C": 3.3})
    result = cli.json("compare benchmarks old new")
    assert result.column("benchmarks", "verdict") == ["slower", "same", "faster"]
    assert result.column("benchmarks", "change") == approx([0.1, 0, -0.2], abs=0.005)
    assert result.column("benchmarks", "old") == approx([3e-3, 2e-3, 1e-3], rel=0.005)
    assert (cli(GATE).code, cli(f"{GATE} --tolerance 15%").code) == (1, 0)


def test_json_lines_may_hold_a_stream_from_go_or_a_table(cli):
    _write("go -json", {"A": 1}, {"A": 1.1})
    for side, time in (("old", 10), ("new", 11)):
        Path(side).rename(f"{side}-go.jsonl")
        runs = (json.dumps({"name": "A", "time": time + run % 3 / 100}) for run in range(10))
        Path(f"{side}-table.jsonl").write_text("\n".join(runs))
    for form in ("go", "table"):
        result = cli.json(f"compare benchmarks old-{form}.jsonl new-{form}.jsonl")
        assert result.column("benchmarks", "change") == approx([0.1], abs=0.005)


@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_slowdown_of_the_whole_suite_is_not_excused_as_drift(cli, count):
    names = [f"N{i}" for i in range(count)]
    _write("go", dict.fromkeys(names, 1), dict.fromkeys(names, 1.1))
    assert cli.json("compare benchmarks old new")["n_slower"] == count


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("BenchmarkNew-8 5 7 ns/op\nBenchmarkNew-8 5 7 ns/op", "is only in the new file"),
        ("--- FAIL: BenchmarkA-8", "has runs that failed"),
    ],
)
def test_a_benchmark_that_cannot_be_compared_stops_the_gate(cli, line, words):
    _write("go", {"A": 1, "B": 1}, {"A": 1, "B": 1})
    Path("new").write_text(f"{Path('new').read_text()}\n{line}\n")
    stopped, accepted = cli(GATE), cli(f"{GATE} --accept few")
    assert (stopped.code, accepted.code) == (3, 0)
    assert words in stopped.err
    assert words in accepted.err


def test_single_runs_give_no_answer(cli):
    _write("go", {"A": 1}, {"A": 1}, runs=1)
    assert "-count 10" in cli.error(GATE, code=3)


def test_go_packages_and_printed_lines_are_told_apart(cli):
    text = "pkg: a\nBenchmarkX-2 \thello\nhello\n 10\t 5 ns/op\nBenchmarkX-2 10 5 ns/op\n"
    for path in ("old", "new"):
        Path(path).write_text(text + "pkg: b\n" + "BenchmarkX-2 10 3 MB/s 9 ns/op\n" * 2)
    result = cli.json("compare benchmarks old new")
    found = {row["name"]: row["new"] for row in result["benchmarks"]}
    assert found == approx({"a.BenchmarkX-2": 5e-9, "b.BenchmarkX-2": 9e-9})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"results": [{"command": "a"}]}', "the key 'mean' is missing"),
        ('{"results": [{"command": "a", "times": [0, 1]}]}', "not above 0"),
        ('{"benchmarks": [', "cannot be read"),
        ('{"benchmarks": []}', "holds no benchmarks"),
        ("name,time\nA,1\nA,2\n", "unit of time is unknown"),
        ("BenchmarkA-4 1 1 ns/op", "No benchmark is in both"),
    ],
)
def test_bad_files_are_refused(cli, text, words):
    _write("go", {"A": 1}, {"A": 1})
    Path("new").write_text(text)
    assert words in cli.error(GATE)


def test_the_variance_of_a_mean_matches_the_dense_formula():
    y = np.random.default_rng(2).normal(0, 0.1, 12)
    evidence, variance, _ = timings._mean_variance(Timings.of_runs(np.exp(y)))
    expected = []
    for rho in timings._CORRELATIONS:
        matrix = linalg.toeplitz(rho ** np.arange(12))
        inverse = linalg.inv(matrix)
        residual = y - inverse.sum(axis=0) @ y / inverse.sum()
        squares = residual @ inverse @ residual
        log = -(np.linalg.slogdet(matrix)[1] + np.log(inverse.sum()) + 11 * np.log(squares)) / 2
        expected.append((log, squares / 11 * matrix.mean()))
    assert np.transpose([evidence, variance]) == approx(np.array(expected))


def test_without_drift_the_intervals_are_welchs_with_bonferronis_level():
    pair = (Timings.of_summary(3, 1, 0.02, None), Timings.of_summary(3, 1, 0.05, None))
    test = stats.ttest_ind_from_stats(0, 0.02, 3, changes([pair] * 4).half_width[0], 0.05, 3, False)
    assert test.pvalue == approx(0.05 / 4)


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_unchanged_suites_seldom_fail(noise):
    rng = np.random.default_rng(3)
    assert np.mean([gate_fails(rng, noise) for _ in range(100)]) < 0.05


def test_a_slowdown_among_quiet_timings_is_caught():
    rng = np.random.default_rng(4)
    assert all(gate_fails(rng, NOISES["quiet"], 0.1, raw=raw) for raw in (True, False) * 15)


def test_interrupted_runs_hide_no_slowdown():
    rng = np.random.default_rng(4)
    assert all(gate_fails(rng, NOISES["interrupted runs"], 0.1) for _ in range(15))
    assert Timings.of_runs([900, 1, 1.02, 1, 1.02]).typical == approx(1.02 ** (3 / 5))
    assert Timings.of_runs([4, 1, 4, 1, 1]).typical == approx(4 ** (2 / 5))


def test_a_large_slowdown_in_a_small_noisy_suite_is_not_taken_for_drift():
    old = [[34, 24, 24, 32, 22, 29, 25, 32, 28, 28], [52, 57, 52, 52, 59, 56, 56, 56, 60, 52]]
    new = [[47, 45, 48, 42, 53, 45, 42, 46, 52, 44], [64, 56, 52, 64, 52, 56, 60, 52, 56, 60]]
    fit = changes([tuple(map(Timings.of_runs, pair)) for pair in zip(old, new, strict=True)])
    assert list(fit.log_ratio - fit.half_width > 0.02) == [True, False]
