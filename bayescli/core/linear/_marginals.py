"""The marginals of thousands of coefficients, each a mixture over a hyperparameter's grid."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Mixture, Normal, StudentT
from bayescli.core.distributions.location_scale_mixture import LocationScaleMixture

BLOCK_CELLS = 2**15  # coefficients x components, few enough to stay in the processor's cache


class ManyMarginals(Mixture):
    """Finds quantiles to nine digits in a few passes, where a search to the last takes dozens."""

    def __init__(
        self, weights: Array, components: Normal | StudentT, mixtures: LocationScaleMixture
    ) -> None:
        super().__init__(weights, components)
        self._mixtures = mixtures

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        mixtures, sign = self._mixtures, -1 if upper else 1
        count, components = mixtures.locations.shape
        if np.shape(area) not in ((), (count,)):
            return super().tail_point(area, upper)
        areas, step = np.broadcast_to(floats(area), count), max(1, BLOCK_CELLS // components)
        points = [
            LocationScaleMixture(
                mixtures.weights,
                sign * mixtures.locations[rows],
                mixtures.scales[rows],
                mixtures.kernel,
            ).quantile(areas[rows])
            for rows in (slice(start, start + step) for start in range(0, count, step))
        ]
        return floats(sign * np.concatenate(points) + 0.0)
