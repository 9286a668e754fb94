"""What every command with a sampler reports about its draws."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.sampling import Chains, Run
from bayescli.figures import Chart, Series
from bayescli.phrases import counted, number
from bayescli.progress import progress
from bayescli.report import Cell, Columns, Doubt, Rows, input_names

SAMPLER_LABELS = {
    "rhat_max": "near 1 when the chains agree",
    "ess_min": "fewest effectively independent draws",
    "divergences": "moves of the sampler that broke down",
}
FEW_EFFECTIVE = 400
_TOO_FEW_EFFECTIVE, _TOO_MANY_DIVERGENT = 100, 0.005
_UNEASY_RHAT = 1.01
_TRACED, _TRACED_CHAINS, _TRACE_POINTS = 2, 4, 250
_ROWS_AT_ONCE = 10_000


class _Sizes(Protocol):
    @property
    def draws(self) -> int: ...
    @property
    def chains(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def given(self) -> frozenset[str]: ...


@contextmanager
def watched_run(options: _Sizes, chains: int | None = None) -> Iterator[Run]:
    """The run that the options ask for, with a progress bar while it lasts.

    `chains` is the number that suits the model, which --chains overrides.
    """
    if chains is None or "chains" in options.given:
        chains = options.chains
    elif "draws" in options.given:
        chains = min(chains, max(options.chains, options.draws // 250))
    with progress("Sampling", 1.0) as advance:
        yield Run(options.draws, chains, options.seed, advance, "draws" not in options.given)


def sampler_inputs(options: _Sizes, chains: Chains) -> dict[str, int]:
    """The size of the run that gave these chains, and its seed."""
    return {"draws": chains.count, "chains": len(chains.values), "seed": options.seed}


def sampler_values(chains: Chains) -> dict[str, Cell]:
    """`rhat_max` and `ess_min`."""
    return {"rhat_max": chains.convergence.rhat_max, "ess_min": round(chains.convergence.ess_min)}


def _too_few(chains: Chains) -> bool:
    least = FEW_EFFECTIVE if chains.stopped_short else _TOO_FEW_EFFECTIVE
    return not chains.convergence.ess_min >= min(least, chains.count / 4)


def sampling_doubts(chains: Chains, divergences: int = 0, moves: int = 0) -> list[Doubt]:
    """Chains that mix so slowly, or diverge so often, that they may miss part of the posterior."""
    doubts, convergence = [], chains.convergence
    if _too_few(chains):
        message = (
            f"The chains mix slowly: their {chains.count:,} draws are worth only "
            f"{round(convergence.ess_min):,} independent ones, with R-hat up to "
            f"{convergence.rhat_max:.3f}. Narrower priors or a simpler model may also help."
        )
        doubts.append(Doubt("sampling", message, {"draws": str(max(4 * chains.count, 4000))}))
    if divergences > _TOO_MANY_DIVERGENT * moves > 0:
        message = (
            f"{divergences:,} of the sampler's {counted(moves, 'move')} diverged, so the draws may "
            "miss a narrow part of the posterior. Use priors that keep each scale away from 0."
        )
        doubts.append(Doubt("sampling", message))
    return doubts


def sampler_notes(chains: Chains, divergences: int = 0, moves: int = 0) -> Iterator[str]:
    """On draws that are few but raise no doubt, and on moves that broke down."""
    rhat, ess = chains.convergence.rhat_max, chains.convergence.ess_min
    smooth = ess >= FEW_EFFECTIVE and (rhat <= _UNEASY_RHAT or ess > chains.count / 4)
    if chains.stopped_short and not _too_few(chains):
        yield (
            f"Sampling stopped at its limit of effort, as the chains mix slowly: the draws are "
            f"worth {round(ess):,} independent ones, with R-hat up to {rhat:.3f}. For smoother "
            f"intervals, ask for --draws {4 * chains.count}, or simplify the model."
        )
    elif not (smooth or _too_few(chains)):
        yield (
            f"The draws are worth only {round(ess):,} independent ones, with R-hat up to "
            f"{rhat:.3f}, so the ends of the intervals are rough. Raise --draws."
        )
    if divergences:
        yield (
            f"{divergences:,} of the sampler's {counted(moves, 'move')} diverged: the posterior "
            "has a steep edge, near which the draws may be too few. Compare another --seed, or use "
            "a narrower prior."
        )


def sampler_step(chains: Chains) -> str:
    """For --explain: what was kept, and how it was checked."""
    thinned = f", one from every {chains.thinning} moves" if chains.thinning > 1 else ""
    return (
        f"Check: {counted(len(chains.values), 'chain')} gave {counted(chains.count, 'draw')} after "
        f"a warm-up{thinned}. The rank-normalised split R-hat is at most "
        f"{number(chains.convergence.rhat_max)}, and the draws are worth at least "
        f"{round(chains.convergence.ess_min):,} independent ones. mcse is the error that sampling "
        "leaves in a mean."
    )


def traces(chains: Chains) -> list[Chart]:
    """The paths of the quantities that mixed worst."""
    length = chains.values.shape[1]
    shown = np.arange(0, length, -(-length // _TRACE_POINTS))
    return [
        Chart(
            f"Trace of {chains.names[place]}",
            "draw",
            chains.names[place],
            [
                Series(f"chain {chain}", shown + 1.0, values[shown, place])
                for chain, values in enumerate(chains.values[:_TRACED_CHAINS], 1)
            ],
            technical=True,
        )
        for place in np.argsort(chains.convergence.ess_bulk)[:_TRACED]
    ]


def table_of_draws(quantities: Sequence[str], draws: Array, length: int, width: int) -> Rows:
    """For --draws-file: `chain`, `draw`, the `width` coefficients, and any other quantities.

    The draws come chain after chain, with `length` in each.
    """
    others = quantities[width:]
    names = [*input_names(quantities[:width], ["chain", "draw", *others]).values(), *others]

    def chunks() -> Iterator[Columns]:
        for start in range(0, len(draws), _ROWS_AT_ONCE):
            values = draws[start : start + _ROWS_AT_ONCE]
            chain, draw = np.divmod(start + np.arange(len(values)), length)
            yield {"chain": chain + 1, "draw": draw + 1, **dict(zip(names, values.T, strict=True))}

    return Rows(["chain", "draw", *names], chunks)
