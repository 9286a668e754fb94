"""With more columns than rows, most directions keep their prior, and need no axes of their own."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.linear._maps import Map, dense
from bayescli.core.linear.summary import lengths

_BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class Unreached:
    """The rest of an orthonormal basis after the columns `reached`, and a map to coefficients."""

    reached: Array
    mapping: Map

    @property
    def axes(self) -> Array:
        """An axis for each direction: a matrix that is nearly square."""
        whole = np.linalg.qr(self.reached, mode="complete")[0]
        return floats(self.mapping @ whole[:, self.reached.shape[1] :])

    @property
    def sizes(self) -> Array:
        """The length of each row of `axes`, without forming them."""
        count, width = self.mapping.shape
        step, sizes = max(1, _BLOCK_CELLS // width), []
        for start in range(0, count, step):
            rows = self.mapping[start : start + step]
            along = rows @ self.reached
            rest = dense(rows) - along @ self.reached.T
            # Where the rows reach a coefficient almost wholly, rounding is most of what is left.
            is_imprecise = abs(rest).max(axis=1) < abs(along).max(axis=1, initial=0)
            rest[is_imprecise] -= rest[is_imprecise] @ self.reached @ self.reached.T
            sizes.append(lengths(rest.T))
        return np.concatenate(sizes)
