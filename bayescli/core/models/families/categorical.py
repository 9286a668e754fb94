"""Labels in no order, by the multinomial logit."""

from collections.abc import Sequence

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Auxiliary, Family, Outcomes
from bayescli.core.models.families.links import COUNTS, IDENTITY


def _log_shares(eta: Array, *others: Array) -> Array:
    """Shaped (labels, draws, rows)."""
    logs = floats(np.broadcast_arrays(0.0, eta, *others))
    logs -= logs.max(axis=0)
    return floats(logs - np.log(np.exp(logs).sum(axis=0)))


class Categorical(Family):
    """Each label after the first has a linear predictor, its log odds against the first."""

    name, title, support = "categorical", "Categorical", COUNTS
    labelled, ordered = True, False
    likelihood = "one of its labels, each with its own odds of exp(eta) against the reference"
    scale, multiplied = "log odds against the reference", "odds against the reference"

    @property
    def location_names(self) -> Sequence[str]:
        return self.labels[1:]

    @property
    def auxiliaries(self) -> Sequence[Auxiliary]:  # type: ignore[override]
        """The linear predictors of the labels after the second."""
        return [Auxiliary(label, IDENTITY) for label in self.labels[2:]]

    def shares(self, eta: Array, *auxiliary: Array) -> Array:
        return floats(np.exp(_log_shares(eta, *auxiliary)))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        places = rows.y.astype(np.intp)[None, None]
        return floats(np.take_along_axis(_log_shares(eta, *auxiliary), places, axis=0)[0])

    def scores(self, rows: Outcomes, places: Sequence[int], *values: Array) -> list[Array]:
        shares = self.shares(*values)
        return [(rows.y == place + 1) - shares[place + 1] for place in places]

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        share = self.shares(eta, *auxiliary)[1]
        return (rows.y == 1) - share, share * (1 - share)

    def separation_signs(self, rows: Outcomes) -> Array:
        return np.where(rows.y == 1, 1.0, -1.0)

    def _moment(self, power: int, *values: Array) -> Array:
        return floats(np.tensordot(np.arange(len(self.labels)) ** power, self.shares(*values), 1))

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        """The expected place among the labels, counted from 0."""
        return self._moment(1, eta, *auxiliary)

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        return self._moment(2, eta, *auxiliary) - self.mean(eta, *auxiliary) ** 2

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        return floats(
            sum(share * (k <= at) for k, share in enumerate(self.shares(eta, *auxiliary)))
        )

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        below = self.shares(eta, *auxiliary)[:-1].cumsum(axis=0)
        return floats((below < rng.random(below.shape[1:])).sum(axis=0))
