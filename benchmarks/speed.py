"""Whole-process timings beside the peers, printed as Markdown tables.

    python -m benchmarks.speed [SECTION...]

It writes about 5 GB of temporary tables. A peer in R is left out where it is not installed.
"""

import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from bayescli.cli.help import examples
from bayescli.options.catalog import COMMANDS
from benchmarks import series, tables
from benchmarks.anova import anova
from benchmarks.choices import choices
from benchmarks.costs import costs
from benchmarks.experiments import cost_of_checks, readout
from benchmarks.groups import many_groups
from benchmarks.language import eight_schools, small_models
from benchmarks.measure import in_turn, run
from benchmarks.multilevel import many_rows, multilevel
from benchmarks.terms import extra_zeros, terms

HERE = Path(__file__).resolve().parent
PEERS = shlex.quote(str(HERE / "peers"))
MILLION = 10**6
BETA = "bayescli posterior beta --successes 5 --trials 6"
SLOPE = "-q --get coefficients.x1.mean"
Table = Iterator[tuple[object, ...]]


@dataclass(frozen=True)
class Pair:
    """Two lines that print the same number, to within `tolerance`."""

    work: str
    ours: str
    peer_name: str
    peer: str
    tolerance: float
    r_package: str = ""


def _pairs() -> list[Pair]:
    linear, logistic = tables.regression(MILLION, 20), tables.regression(MILLION, 20, binary=True)
    subsets, small = tables.regression(100, 15), tables.regression(200, 7, binary=True)
    scipy = "python -c 'from scipy.stats import beta; print(beta(6, 2).ppf(0.025))'"
    qbeta = "Rscript -e 'cat(format(qbeta(0.025, 6, 2), digits = 15))'"
    t_test = "Rscript -e 'suppressMessages(library(BayesFactor)); cat(ttest.tstat(3.5, 20)$bf)'"
    return [
        Pair("`posterior beta`", f"{BETA} --get lower", "`scipy.stats.beta`", scipy, 1e-10),
        Pair("`posterior beta`", f"{BETA} --get lower", "base R `qbeta`", qbeta, 1e-10, "base"),
        Pair(
            "`bayes-factor t-test`",
            "bayescli bayes-factor t-test --t 3.5 --n 20 --get log_bf10",
            "R BayesFactor",
            t_test,
            1e-5,
            "BayesFactor",
        ),
        Pair(
            "`regress --prior ridge`, 1,000,000 x 20",
            f"bayescli regress y {linear} --prior ridge {SLOPE}",
            "pandas + BayesianRidge",
            f"python {PEERS}/ridge.py {linear}",
            1e-6,
        ),
        Pair(
            "`regress`, 1,000,000 x 20",
            f"bayescli regress y {linear} {SLOPE}",
            "R data.table + `lm`",
            f"Rscript {PEERS}/lm.R {linear}",
            1e-10,
            "data.table",
        ),
        Pair(
            "`laplace logistic`, 1,000,000 x 20",
            f"bayescli laplace logistic y {logistic} {SLOPE}",
            "pandas + statsmodels",
            f"python {PEERS}/logit.py {logistic}",
            1e-5,
        ),
        Pair(
            "`select`, 15 predictors",
            f"bayescli select y {subsets} -q --get terms.x2.inclusion",
            "R BMS",
            f"Rscript {PEERS}/bms.R {subsets}",
            1e-8,
            "BMS",
        ),
        Pair(
            "`laplace logistic --mcmc`, 200 x 7",
            f"bayescli laplace logistic y {small} --mcmc {SLOPE} --check 'ess_min > 2000'",
            "R rstanarm",
            f"Rscript {PEERS}/rstanarm.R {small}",
            0.05,
            "rstanarm",
        ),
    ]


def _installed(r_package: str) -> bool:
    test = ["Rscript", "-e", f"q(status = !nzchar(system.file(package = '{r_package}')))"]
    return not r_package or bool(shutil.which("Rscript") and not subprocess.call(test))


def peers() -> Table:
    yield "Work", "Peer", "Ours (s)", "Peer (s)", "Times quicker", "Ours (MB)", "Peer (MB)"
    for pair in (pair for pair in _pairs() if _installed(pair.r_package)):
        ours, peer = in_turn([pair.ours, pair.peer], rounds=3)
        if not math.isclose(float(ours.output), float(peer.output), rel_tol=pair.tolerance):
            raise SystemExit(f"{pair.work} gives {ours.output}, but its peer {peer.output}")
        times = ours.seconds, peer.seconds, peer.seconds / ours.seconds
        yield pair.work, pair.peer_name, *times, round(ours.megabytes), round(peer.megabytes)


def floors() -> Table:
    imports = "python -c 'import typer, rich.console, rich.table, scipy.special'"
    yield "Work", "Floor", "Ours (s)", "Floor (s)", "Ratio"
    lines = [("`posterior beta`", BETA, "importing Typer, Rich, `scipy.special`", imports)]
    for command, binary in (("regress --prior ridge", False), ("laplace logistic", True)):
        table = tables.regression(MILLION, 20, binary)
        summing = f"python {PEERS}/polars_sum.py {table}"
        lines.append(
            (f"`{command}`", f"bayescli {command} y {table}", "Polars summing the file", summing)
        )
    for work, line, floor_name, floor_line in lines:
        ours, floor = in_turn([line, floor_line], rounds=7)
        yield work, floor_name, ours.seconds, floor.seconds, ours.seconds / floor.seconds


def commands() -> Table:
    """The first help example of every command, then some large inputs."""
    Path("examples").symlink_to(HERE.parent / "examples")
    lines = {f"`{name}`": examples(name)[0] for name in COMMANDS if name != "completions"}
    arms = " ".join(f"arm{i}={1000 + 7 * i}/20000" for i in range(20))
    groups, rows = (f"--successes k --trials n {tables.counts(n)}" for n in (10_000, 100_000))
    lines |= {
        "`compare proportions`, 20 arms": f"bayescli compare proportions {arms}",
        "`hierarchical beta`, 10,000 groups": f"bayescli hierarchical beta {groups}",
        "`posterior beta --each`, 100,000 rows": f"bayescli posterior beta {rows} --each -o o.csv",
        "`select`, 15 predictors": f"bayescli select y {tables.regression(100, 15)}",
        "`select`, 20 predictors": f"bayescli select y {tables.regression(100, 20)}",
    }
    Path("weighted.csv").write_text("x,y,n\n0,0,4000000\n0,1,1000000\n1,0,2000000\n1,1,3000000\n")
    for command in ("regress", "loo", "select", "bic"):
        line = f"bayescli {command} 'y ~ x' weighted.csv --family logistic --weight n"
        lines[f"`{command} --weight`, 4 rows that sum to 1e7"] = line
    yield "Command", "Seconds", "More than `posterior beta`"
    for name, line in lines.items():
        ours, base = in_turn([f"{line} -q", BETA], rounds=3)
        yield name, ours.seconds, ours.seconds - base.seconds


def growth() -> Table:
    run(f"bayescli regress y {tables.regression(MILLION, 20)} --save model.json")
    jobs = {
        "regress y --prior ridge": lambda rows: tables.regression(rows, 20),
        "posterior normal --column k": tables.counts,
        "compare proportions --group arm --successes k --trials n": tables.counts,
        "predict model.json -o /dev/null": lambda rows: tables.regression(rows, 20),
    }
    yield (
        "Command",
        "From",
        "1 million rows (s)",
        "10 million (s)",
        "1 million (MB)",
        "10 million (MB)",
    )
    for job, table in jobs.items():
        for source, form in (("file", "{}"), ("pipe", "< <(cat {})")):
            lines = [f"bayescli {job} -q {form.format(table(n * MILLION))}" for n in (1, 10)]
            runs = in_turn(lines, rounds=1)
            name = job.split(" -")[0].removesuffix(" y").removesuffix(" model.json")
            yield (
                f"`{name}`",
                source,
                *(r.seconds for r in runs),
                *(round(r.megabytes) for r in runs),
            )
    (wide,) = in_turn(
        [f"bayescli regress y --prior ridge {tables.regression(MILLION, 200)}"], rounds=3
    )
    yield "`regress`, 200 columns", "file", wide.seconds, "", round(wide.megabytes), ""


def forecasters() -> Table:
    """FORECAST_PYTHON names a Python that has statsforecast and Prophet."""
    return series.peers(os.environ["FORECAST_PYTHON"])


def long_series() -> Table:
    return series.growth("")


def _print(table: Table) -> None:
    header = next(table)
    print("", *header, "", sep=" | ")
    print(" |" + " --- |" * len(header))
    for row in table:
        print(
            "", *(f"{c:.2f}" if isinstance(c, float) else c for c in row), "", sep=" | ", flush=True
        )
    print()


def main() -> None:
    every = [peers, multilevel, many_rows, terms, extra_zeros, anova, eight_schools, small_models]
    every += [readout, cost_of_checks, choices, forecasters, long_series]
    sections = {s.__name__: s for s in (*every, costs, many_groups, floors, commands, growth)}
    needs = {"multilevel": ("rstanarm", "lme4", "HSAUR3"), "anova": ("BayesFactor",)}
    needs["extra_zeros"] = ("glmmTMB",)
    if "FORECAST_PYTHON" not in os.environ:
        del sections["forecasters"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or sections:
            if all(map(_installed, needs.get(name, ()))):
                _print(sections[name]())


if __name__ == "__main__":
    main()
