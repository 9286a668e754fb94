"""Leave-one-out totals, outliers and the worst-fitted rows, gathered in flat memory."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array
from bayescli.core.moments import Moments
from bayescli.core.sampling.reweighting import RowChecks

COLUMNS = ("row", "fitted", "residual", "leverage", "loo_pit")
WORST, _PLOTTED = 20, 2000
_BY_CHANCE = 0.01  # that any row at all lies so far out


class CheckedPart(NamedTuple):
    """Some rows' numbers and checks, and how many observations each stands for."""

    rows: NDArray[np.integer]
    checks: RowChecks
    weights: Array


def _tail(pit: Array) -> Array:
    return np.nan_to_num(np.minimum(pit, 1 - pit), nan=0.5)


@dataclass
class RowTotals:
    """Totals over the rows. `worst` and `plotted` hold a few, with COLUMNS and the density."""

    loo: Moments = field(default_factory=Moments)
    undefined: int = 0
    doubtful: int = 0
    outliers: set[int] = field(default_factory=set)
    worst: Array = field(default_factory=lambda: np.zeros((len(COLUMNS) + 1, 0)))
    plotted: list[Array] = field(default_factory=list)

    def add(self, checked: CheckedPart, n: int) -> None:
        """Take some of the `n` observations."""
        rows, part, weights = checked
        defined = np.isfinite(part.log_density)
        cells = np.vstack([rows, *(getattr(part, key) for key in COLUMNS[1:]), part.log_density])
        stride = -(-n * len(rows) // (_PLOTTED * int(weights.sum())))
        self.plotted.append(cells[:, -(self.loo.n + self.undefined) % stride :: stride].copy())
        self.loo = self.loo.including(part.log_density[defined], weights[defined])
        self.undefined += int(weights @ ~defined)
        self.doubtful += int(weights @ part.doubtful)
        self.outliers.update(rows[2 * n * _tail(part.loo_pit) < _BY_CHANCE].tolist())
        cells = np.hstack([self.worst, cells])
        tails = _tail(cells[4])
        if len(tails) > WORST:
            cells = cells[:, tails <= np.partition(tails, WORST)[WORST]]
        self.worst = cells[:, np.lexsort([cells[5], _tail(cells[4])])[:WORST]]

    @property
    def elpd(self) -> tuple[float, float]:
        """The sum of the rows' log densities, and its standard error."""
        return self.loo.n * self.loo.mean, math.sqrt(self.loo.n) * self.loo.sd
