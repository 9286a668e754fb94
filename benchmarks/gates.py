"""The error rates of `compare benchmarks` on synthetic suites: `python -m benchmarks.gates`."""

import numpy as np
from scipy.signal import lfilter

from bayescli.core.timings import Timings, changes

# The sd of a run, the correlation of neighbours, the sd of a benchmark's offset in a session, and
# the share of runs that are interrupted, and so take from 1.2 to 3 times as long.
NOISES = {
    "quiet": (0.01, 0.0, 0.0, 0.0),
    "noisy": (0.05, 0.0, 0.0, 0.0),
    "runs that drift": (0.04, 0.8, 0.0, 0.0),
    "sessions that differ": (0.01, 0.0, 0.02, 0.0),
    "interrupted runs": (0.01, 0.0, 0.0, 0.05),
}


def gate_fails(
    rng: np.random.Generator,
    noise: tuple[float, float, float, float],
    slowdown: float = 0.0,
    runs: int = 10,
    raw: bool = True,
) -> bool:
    """Whether any of 30 benchmarks is called slower, when only the first may be."""
    sd, correlation, offset, interrupted = noise
    shocks = rng.normal(0, sd * np.sqrt(1 - correlation**2), (30, 2, runs + 50))
    logs = lfilter([1], [1, -correlation], shocks)[..., 50:] + rng.normal(0, offset, (30, 2, 1))
    logs += (rng.random(logs.shape) < interrupted) * np.log(rng.uniform(1.2, 3, logs.shape))
    logs[0, 1] += np.log1p(slowdown)

    def timings(times: np.ndarray) -> Timings:
        if raw:
            return Timings.of_runs(times)
        return Timings.of_summary(runs, times.mean(), times.std(ddof=1), None)

    fit = changes([(timings(old), timings(new)) for old, new in np.exp(logs)])
    return bool(np.any(np.expm1(fit.log_ratio - fit.half_width) > 0.02))


def main() -> None:
    rng = np.random.default_rng(0)
    print("| Timings | Unchanged | Unchanged, summaries | 10% slower | 10% slower, summaries |")
    for name, noise in NOISES.items():
        shares = (
            np.mean([gate_fails(rng, noise, slowdown, raw=raw) for _ in range(300)])
            for slowdown in (0, 0.1)
            for raw in (True, False)
        )
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
