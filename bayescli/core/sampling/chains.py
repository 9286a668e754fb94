"""What every sampler shares: the size of a run, and the check that its chains have mixed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.sampling.diagnostics import Convergence, diagnose
from bayescli.errors import NoAnswerError, UsageError

MOST_RHAT = 1.05
MOST_CELLS = 10**8
LEAST_PER_CHAIN = 25
# Transitions for each kept draw, in successive attempts. Most posteriors need only the first.
_THINNINGS = (1, 3, 16)
_FAIR_SHARE = 0.15
_PLENTY = 4000


@dataclass(frozen=True)
class Run:
    """Keep `draws` in all, over `chains`. `advance` is told of each draw, as a share of all."""

    draws: int = 4000
    chains: int = 4
    seed: int = 1
    advance: Callable[[float], None] = lambda share: None

    @property
    def length(self) -> int:
        """The draws in each chain."""
        return -(-self.draws // self.chains)

    def require_feasible(self, columns: int) -> None:
        """Refuse a run that is too short to check, or too large to hold."""
        if self.chains < 1 or self.draws < LEAST_PER_CHAIN * self.chains:
            raise UsageError(
                f"{self.draws:,} draws over {self.chains} chains are too few to check: each chain "
                f"needs {LEAST_PER_CHAIN}. Ask for more draws, or fewer chains."
            )
        if self.draws * columns > MOST_CELLS:
            raise UsageError(
                f"{self.draws:,} draws of {columns:,} quantities are more than the limit of 1e8 "
                f"numbers held in memory. Ask for at most {MOST_CELLS // columns:,} draws."
            )


@dataclass(frozen=True)
class Chains:
    """Draws that have mixed. `values` is shaped (chains, draws in each, quantities)."""

    names: Sequence[str]
    values: Array
    convergence: Convergence
    count: int
    thinning: int

    @property
    def pooled(self) -> Array:
        """The `count` draws that were asked for, chain after chain: (count, quantities)."""
        return self.values.reshape(-1, len(self.names))[: self.count]


def _collect(states: Iterator[Array], run: Run, width: int, thinning: int) -> Array:
    kept = np.empty((run.chains, run.length, width))
    for place, state in enumerate(islice(states, thinning - 1, thinning * run.length, thinning)):
        kept[:, place] = state
        run.advance(1 / run.length)
    return kept


def mixed_chains(
    states: Iterator[Array],
    run: Run,
    names: Sequence[str],
    reported: Callable[[Array], Array] = lambda values: values,
    hoped_share: float = _FAIR_SHARE,
) -> tuple[Chains, Array]:
    """Keep draws from an endless, warmed-up sampler, whose states are (chains, quantities).

    A run whose effective size is under `hoped_share` of its draws becomes more warm-up, and is
    repeated with thinning. Returns the chains of the `reported` quantities, and the states behind
    them. Raises NoAnswerError if R-hat still exceeds 1.05.
    """
    for thinning in _THINNINGS:
        if thinning > 1:
            run.advance(-1.0)
        kept = _collect(states, run, len(names), thinning)
        values = reported(kept)
        convergence = diagnose(values)
        share = hoped_share if thinning == 1 else _FAIR_SHARE
        enough = convergence.ess_min >= min(share * run.draws, _PLENTY)
        if enough and convergence.rhat_max <= MOST_RHAT:
            break
    if not convergence.rhat_max <= MOST_RHAT:
        raise NoAnswerError(
            f"The chains did not converge: R-hat is {convergence.rhat_max:.3f} for "
            f"{names[int(np.argmax(convergence.rhat))]}, above {MOST_RHAT}. Ask for more draws, "
            "use a narrower prior, or simplify the model."
        )
    return Chains(names, values, convergence, run.draws, thinning), kept
