"""What every sampler shares: the size of a run, and the check that its chains have mixed."""

import math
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
ENOUGH_EFFECTIVE = 1000
SETTLED_RHAT = 1.01
_FIRST_LOOK, _MOST_KEPT = 2000, 16_000  # draws, over all chains
# Of the length between looks: one long stay in a tail makes a short run seem far worse.
_LEAST_GROWTH, _MOST_GROWTH = 0.05, 1.5
_REMEDY = "Ask for more draws, use a narrower prior, or simplify the model."


@dataclass(frozen=True)
class Run:
    """Keep `draws` in all, over `chains`. `advance` is told of each draw, as a share of all.

    With `until_enough`, `sample_until` ignores `draws`, and goes on until it has enough.
    """

    draws: int = 4000
    chains: int = 4
    seed: int = 1
    advance: Callable[[float], None] = lambda share: None
    until_enough: bool = False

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


@dataclass(frozen=True, eq=False)
class Chains:
    """Draws that have mixed. `values` is shaped (chains, draws in each, quantities)."""

    names: Sequence[str]
    values: Array
    convergence: Convergence
    count: int
    thinning: int
    stopped_short: bool = False  # at the limit of effort, before the draws were enough

    @property
    def pooled(self) -> Array:
        """The `count` draws that were asked for, chain after chain: (count, quantities)."""
        return self.values.reshape(-1, len(self.names))[: self.count]


def _collect(states: Iterator[Array], run: Run, thinning: int) -> Array:
    kept = []
    for state in islice(states, thinning - 1, thinning * run.length, thinning):
        kept.append(state.copy())
        run.advance(1 / run.length)
    return np.stack(kept, axis=1)


def mixed_chains(
    states: Iterator[Array],
    run: Run,
    names: Sequence[str],
    reported: Callable[[Array], Array] = lambda values: values,
    remedy: str = _REMEDY,
) -> tuple[Chains, Array]:
    """Keep draws from an endless, warmed-up sampler, whose states are (chains, quantities).

    A run whose effective size is under a fair share of its draws becomes more warm-up, and is
    repeated with thinning. Returns the chains of the `reported` quantities, and the states behind
    them. Raises NoAnswerError if R-hat still exceeds 1.05.
    """
    for thinning in _THINNINGS:
        if thinning > 1:
            run.advance(-1.0)
        kept = _collect(states, run, thinning)
        values = reported(kept)
        convergence = diagnose(values)
        enough = convergence.ess_min >= min(_FAIR_SHARE * run.draws, _PLENTY)
        if enough and convergence.rhat_max <= MOST_RHAT:
            break
    _require_mixed(convergence, names, remedy)
    return Chains(names, values, convergence, run.draws, thinning), kept


def _require_mixed(convergence: Convergence, names: Sequence[str], remedy: str) -> None:
    if not convergence.rhat_max <= MOST_RHAT:
        raise NoAnswerError(
            f"The chains did not converge: R-hat is {convergence.rhat_max:.3f} for "
            f"{names[int(np.argmax(convergence.rhat))]}, above {MOST_RHAT}. {remedy}"
        )


def sample_until(
    states: Iterator[Array],
    run: Run,
    names: Sequence[str],
    reported: Callable[[Array], Array] = lambda values: values,
    most_moves: int = 20_000,
    remedy: str = _REMEDY,
) -> tuple[Chains, Array]:
    """As `mixed_chains`, but with `run.until_enough` the draws decide how many are kept.

    It stops at an effective size of 1,000 and an R-hat of 1.01, or short of them after
    `most_moves` in each chain: a count and not a time, so that a rerun gives the same draws.
    """
    if not run.until_enough:
        return mixed_chains(states, run, names, reported, remedy=remedy)
    kept: list[Array] = []
    thinning, done = 1, 0.0
    length = max(-(-_FIRST_LOOK // run.chains), 2 * LEAST_PER_CHAIN)
    while True:
        pace = (1 - done) * 0.6 / (length - len(kept))
        for state in islice(states, thinning - 1, thinning * (length - len(kept)), thinning):
            kept.append(state.copy())
            done += pace
            run.advance(pace)
        stacked = np.stack(kept, axis=1)
        values = reported(stacked)
        convergence = diagnose(values)
        # R-hat's excess over 1 falls, and the effective size grows, in step with the length.
        lack = max(
            ENOUGH_EFFECTIVE / convergence.ess_min, (convergence.rhat_max - 1) / (SETTLED_RHAT - 1)
        )
        if lack <= 1 or length * thinning >= most_moves:
            break
        moves = min(length * thinning * min(lack + _LEAST_GROWTH, _MOST_GROWTH), most_moves)
        while moves / thinning * run.chains > min(_MOST_KEPT, MOST_CELLS / stacked.shape[2]):
            kept, thinning = kept[1::2], 2 * thinning
        length = max(math.ceil(moves / thinning), len(kept) + 1)
    _require_mixed(convergence, names, remedy)
    return Chains(names, values, convergence, run.chains * length, thinning, lack > 1), stacked
