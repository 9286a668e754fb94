"""The marginals of thousands of coefficients, each a mixture over a hyperparameter's grid."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Mixture, Normal, StudentT
from bayescli.core.distributions.bells import BellMixture

BLOCK_CELLS = 2**15  # coefficients x components, few enough to stay in the processor's cache


class ManyMarginals(Mixture):
    """Finds quantiles to nine digits in a few passes, where a search to the last takes dozens."""

    def __init__(self, weights: Array, components: Normal | StudentT, bells: BellMixture) -> None:
        super().__init__(weights, components)
        self._bells = bells

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        bells, sign = self._bells, -1 if upper else 1
        count, components = bells.locations.shape
        if np.shape(area) not in ((), (count,)):
            return super().tail_point(area, upper)
        areas, step = np.broadcast_to(floats(area), count), max(1, BLOCK_CELLS // components)
        points = [
            BellMixture(
                bells.weights, sign * bells.locations[rows], bells.scales[rows], bells.bell
            ).quantile(areas[rows])
            for rows in (slice(start, start + step) for start in range(0, count, step))
        ]
        return floats(sign * np.concatenate(points) + 0.0)
