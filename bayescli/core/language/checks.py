"""Whether data are like those that the fitted model would give: a posterior predictive check."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.language.graph import Values, constant, evaluate, inputs_of, placeholder
from bayescli.core.language.model import Observation
from bayescli.core.language.sums import possible
from bayescli.errors import InputError

_MOST_REPLICATES, _LEAST_REPLICATES, _CELLS = 400, 10, 300_000
_RARE = 0.005
# A long table shows every small flaw, so a misfit must also be large, in units of log density.
_PER_ROW, _WORST_ROW = 0.25, 8.0


@dataclass(frozen=True)
class Misfit:
    """Data that scatter more widely than the model allows, or with one `outlier` that does."""

    outlier: float | None


def misfit(
    seen: Observation, values: Values, count: int, rng: np.random.Generator
) -> Misfit | None:
    """Compares the log densities of the rows with those of replicates, draw by draw."""
    if seen.count > len(seen.values):
        seen = seen.part(seen.evenly_spaced(max(len(seen.values), 5000)))
    rows = len(seen.values)
    replicates = int(np.clip(_CELLS / rows, _LEAST_REPLICATES, _MOST_REPLICATES))
    chosen = rng.integers(count, size=replicates)
    given = {node: values[node][chosen] for node in inputs_of(seen.law.nodes)}
    simulated = placeholder(rows)
    try:
        given[simulated] = seen.law.draw(given, replicates, rows, rng)
    except InputError:
        return None  # a continuous stand-in for a count has a density, but no draws
    nodes = [seen.law.log_density(x) for x in (constant(seen.values), simulated)]
    real, replicated = (
        np.broadcast_to(possible(logs)[:, 0], (replicates, rows)) for logs in evaluate(nodes, given)
    )
    with np.errstate(invalid="ignore"):
        overall = np.nan_to_num((replicated - real).mean(axis=1))
        worst = np.nan_to_num(replicated.min(axis=1) - real.min(axis=1))
    if np.mean(overall <= 0) < _RARE and np.median(overall) > _PER_ROW:
        return Misfit(None)
    if np.mean(worst <= 0) < _RARE and np.median(worst) > _WORST_ROW:
        return Misfit(float(seen.values[np.median(real, axis=0).argmin()]))
    return None
