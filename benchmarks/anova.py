"""`bayes-factor anova` beside R's anovaBF at its defaults, as whole processes."""

import itertools
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import in_turn

PEER = shlex.quote(str(Path(__file__).resolve().parent / "peers" / "anova.R"))
# The levels of the factors between subjects and within them, and the subjects in each cell.
DESIGNS = {
    "2 x 3 between, 60 subjects": ((2, 3), (), 10),
    "2 x 2 within, 12 subjects": ((), (2, 2), 12),
    "2 x (2 x 3) mixed, 40 subjects": ((2,), (2, 3), 20),
}


def _write(between: tuple[int, ...], within: tuple[int, ...], size: int) -> list[str]:
    """Write anova.csv, in which the first factor has an effect, and name the factors."""
    rng, factors = np.random.default_rng(1), list("abc"[: len(between + within)])
    lines = [",".join(["y", "id", *factors])]
    for subject, (*cell, _) in enumerate(itertools.product(*map(range, (*between, size)))):
        own = rng.normal() if within else 0
        for condition in itertools.product(*map(range, within)):
            levels = [*cell, *condition]
            y = own + 0.7 * levels[0] + rng.normal()
            lines.append(",".join([f"{y:.4f}", f"s{subject}", *(f"v{k}" for k in levels)]))
    Path("anova.csv").write_text("\n".join(lines) + "\n")
    return factors


def anova() -> Iterator[tuple[object, ...]]:
    """Both print the log Bayes factor of the first factor alone. It needs R's BayesFactor."""
    yield "Design", "Ours (s)", "anovaBF (s)", "Times quicker", "Our error", "Its error"
    for name, (between, within, size) in DESIGNS.items():
        fixed = " * ".join(_write(between, within, size))
        group, its_group = (" + (1|id)", " + id") if within else ("", "")
        asked = f"--get 'models.y ~ a{group}.log_bf10' --get error"
        lines = [
            f"bayescli bayes-factor anova 'y ~ {fixed}{group}' anova.csv -q {asked}",
            f"Rscript {PEER} 'y ~ {fixed}{its_group}' anova.csv",
        ]
        ours, peer = in_turn(lines, rounds=3)
        (log_bf, error), (its_log_bf, its_error) = (
            map(float, run.output.split()) for run in (ours, peer)
        )
        if abs(log_bf - its_log_bf) > 0.02 + 3 * its_error:
            raise SystemExit(f"{name} gives {log_bf}, but anovaBF {its_log_bf}")
        times = ours.seconds, peer.seconds, peer.seconds / ours.seconds
        yield name, *times, f"{error:.1%}", f"{its_error:.1%}"
