"""`bayescli model` as whole processes: beside NumPyro, and beside `posterior beta`.

NUMPYRO_PYTHON names a Python that has NumPyro. Without one, that peer is left out.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import in_turn

PEER = Path(__file__).resolve().parent / "peers" / "eight_schools.py"
# Rubin (1981).
SCHOOLS = "school,y,sigma\nA,28,15\nB,8,10\nC,-3,16\nD,7,11\nE,-1,9\nF,1,11\nG,18,10\nH,12,18\n"
HIERARCHY = (
    "mu ~ normal(0, 5); tau ~ halfcauchy(5); theta[school] ~ normal(mu, tau); "
    "y ~ normal(theta[school], sigma)"
)
SMALL = {
    "Uncertain numbers": "'a ~ between(800, 3000); b ~ normal(12, 2); c = a * b'",
    "One unknown": "'p ~ triangle(0, 0.5, 1); 140 ~ binomial(250, p)'",
    "One whole number": "'n ~ integers(1, 1000); 60 ~ integers(1, n)'",
    "Two unknowns and their ratio": (
        "'a ~ flat(); b ~ flat(); ld50 = -a / b; "
        "[0,1,3,5] ~ binomial(5, logistic(a + b * [-0.86,-0.3,-0.05,0.73]))'"
    ),
    "Two unknowns, from a table": "'m ~ flat(); s ~ halfflat(); y ~ normal(m, s)' schools.csv",
}


def eight_schools() -> Iterator[tuple[object, ...]]:
    """Both print the posterior mean of mu, and ours also its least effective sample size."""
    yield "Program", "Time (s)", "Times ours", "Mean of mu", "ess_min"
    Path("schools.csv").write_text(SCHOOLS)
    python = os.environ.get("NUMPYRO_PYTHON", sys.executable)
    lines = [f"bayescli model '{HIERARCHY}' schools.csv -q --get parameters.mu.mean --get ess_min"]
    if not subprocess.run([python, "-c", "import numpyro"], capture_output=True).returncode:
        lines.append(shlex.join([python, "-W", "ignore", str(PEER), "schools.csv"]))
    runs = in_turn(lines, 3)
    for name, run in zip(("`model`", "NumPyro"), runs, strict=False):
        mean, ess, *_ = *run.output.split(), ""
        ratio = run.seconds / runs[0].seconds
        yield name, f"{run.seconds:.2f}", f"{ratio:.1f}", f"{float(mean):.2f}", ess


def small_models() -> Iterator[tuple[object, ...]]:
    """How much longer each takes than the quickest conjugate answer."""
    yield "Model", "Time (s)", "Over `posterior beta` (s)"
    Path("schools.csv").write_text(SCHOOLS)
    lines = [f"bayescli model {words} -q" for words in SMALL.values()]
    floor, *runs = in_turn(["bayescli posterior beta --successes 5 --trials 6 -q", *lines], 5)
    for name, run in zip(SMALL, runs, strict=True):
        yield name, f"{run.seconds:.2f}", f"{run.seconds - floor.seconds:.2f}"
