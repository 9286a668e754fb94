"""Models with groups, beside rstanarm at its defaults on two cores and beside lme4."""

import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import in_turn, run

PEER = str(Path(__file__).resolve().parent / "peers" / "multilevel.R")


@dataclass(frozen=True)
class Job:
    """A data set of an R package. Both sides print the coefficient `term`."""

    package: str
    data: str
    formula: str
    term: str
    its_family: str
    options: str = ""
    its_formula: str = ""


JOBS = [
    Job("lme4", "sleepstudy", "Reaction ~ Days + (Days|Subject)", "Days", "gaussian"),
    Job(
        "lme4",
        "cbpp",
        "incidence ~ factor(period) + (1|herd)",
        "Intercept",
        "binomial",
        "--family logistic --trials size",
        "cbind(incidence, size - incidence) ~ factor(period) + (1|herd)",
    ),
    Job(
        "MASS",
        "epil",
        "y ~ trt + lbase + lage + V4 + (1|subject)",
        "lbase",
        "poisson",
        "--family poisson",
    ),
    Job(
        "HSAUR3",
        "toenail",
        "outcome ~ treatment + time + (1|patientID)",
        "time",
        "binomial",
        "--family logistic --positive 'none or mild'",
    ),
    Job(
        "lme4",
        "VerbAgg",
        "r2 ~ Anger + Gender + btype + situ + (1|id) + (1|item)",
        "Anger",
        "glmer",
        "--family logistic --positive Y",
    ),
    Job("lme4", "InstEval", "y ~ service + (1|s) + (1|d)", "service", "lmer"),
]


def multilevel() -> Iterator[tuple[object, ...]]:
    """Ours is the median of three runs, and the peer runs once. It needs the R packages."""
    yield "Data", "Peer", "Ours (s)", "Peer (s)", "Times quicker", "`ess_min`", "Ours (MB)"
    for job in JOBS:
        table = f"{job.data}.csv"
        export = f"data({job.data}, package='{job.package}'); write.csv({job.data}, '{table}')"
        subprocess.run(["Rscript", "-e", export], check=True)
        asked = f"--get coefficients.{job.term}.mean --get coefficients.{job.term}.sd --get ess_min"
        line = f"bayescli regress '{job.formula}' {table} {job.options} -q {asked}"
        [ours] = in_turn([line], rounds=3)
        term = job.term.replace("Intercept", "(Intercept)")
        peer = run(
            shlex.join(
                ["Rscript", PEER, job.its_family, job.its_formula or job.formula, table, term]
            )
        )
        mean, sd, ess = map(float, ours.output.split())
        if abs(mean - float(peer.output)) > sd / 3 or ess < 1000:
            raise SystemExit(f"{job.data} gives {mean} at ESS {ess}, but its peer {peer.output}")
        name = job.its_family if job.its_family.endswith("lmer") else "rstanarm"
        times = ours.seconds, peer.seconds, peer.seconds / ours.seconds
        yield job.data, name, *times, round(ess), round(ours.megabytes)


def many_rows() -> Iterator[tuple[object, ...]]:
    """`y ~ x + (1|g)`, with ten rows for each group on average."""
    yield "Rows", "Groups", "Seconds", "MB"
    for rows in (250_000, 500_000, 1_000_000, 2_000_000):
        rng, groups = np.random.default_rng(1), rows // 10
        g, x = rng.integers(groups, size=rows), rng.normal(size=rows)
        y = 2 * x + rng.normal(0, 0.7, groups)[g] + rng.normal(size=rows)
        pl.DataFrame({"y": y, "x": x, "g": g}).write_csv("grouped.csv", float_precision=3)
        ours = run("bayescli regress 'y ~ x + (1|g)' grouped.csv -q --check 'ess_min >= 1000'")
        yield f"{rows:,}", f"{groups:,}", ours.seconds, round(ours.megabytes)
