"""Leave-one-out scores and their comparison (Vehtari, Gelman and Gabry, 2017)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.sample import Inputs
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling.reweighting import khat_threshold, loo_draws
from bayescli.errors import NoAnswerError

CLEAR = 2.0  # standard errors
_MOST_REFITS, _REFITTED_ROWS = 10, 10_000  # the latter is over all the refits of one model
_MOST_STEPS = 200


@dataclass(frozen=True)
class LeaveOneOut:
    """The log density of each row given the others, or NaN where they cannot predict it.

    Of a row that `counts` several times, one observation is left out. Reweighting fails where
    the `shapes` of the weights' tails pass `shape_limit`. `corrections` are what refits added.
    """

    densities: Array
    counts: Array
    shapes: Array
    shape_limit: float
    refitted: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    corrections: Array | float = 0.0

    @classmethod
    def of(
        cls, posterior: RegressionPosterior, pieces: Iterable[tuple[Inputs, Outcomes]], n: int
    ) -> "LeaveOneOut":
        """From all the `n` observations that were fitted, in pieces."""
        parts, counts = list[tuple[Array, Array]](), []
        for inputs, outcomes in pieces:
            parts += posterior.held_out(inputs, outcomes, n)
            counts.append(outcomes.counts)
        densities, shapes = np.hstack(parts)
        draws = 0 if posterior.chains is None else len(posterior.sample)
        limit = khat_threshold(draws and len(loo_draws(draws, n)))
        return cls(densities, np.concatenate(counts), shapes, limit)

    @property
    def elpd(self) -> float:
        """The score: the expected log predictive density of as many new rows."""
        return float(self.densities @ self.counts)

    @property
    def doubtful(self) -> Indices:
        """The rows that reweighting cannot reach, and that were not refitted."""
        return np.setdiff1d(np.flatnonzero(self.shapes > self.shape_limit), self.refitted)

    def with_refits(
        self, model: Model, fit: Callable[[Model], RegressionPosterior]
    ) -> "LeaveOneOut":
        """With the model fitted again without each of the few most doubtful rows."""
        most = min(_MOST_REFITS, max(_REFITTED_ROWS // len(self.counts), 1))
        worst = self.doubtful[np.argsort(-self.shapes[self.doubtful], kind="stable")[:most]]
        densities = self.densities.copy()
        for row in worst[:, None]:
            try:
                sample = fit(
                    model.weighted(self.counts - (np.arange(len(densities)) == row))
                ).sample
            except NoAnswerError:
                densities[row] = np.nan
                continue
            logs = model.outcomes.take(row).log(*sample.values(model.inputs.take(row)))
            densities[row] = log_sum(logs[:, 0]) - np.log(len(logs))
        corrections = densities - self.densities
        return replace(self, densities=densities, refitted=np.sort(worst), corrections=corrections)


@dataclass(frozen=True)
class ElpdRanking:
    """`densities` is (models, rows), the best first."""

    names: Sequence[str]
    densities: Array
    counts: Array

    @classmethod
    def of(cls, names: Sequence[str], densities: Sequence[Array], counts: Array) -> "ElpdRanking":
        """From models in any order. Ties keep theirs."""
        order = np.argsort([-(rows @ counts) for rows in densities], kind="stable")
        return cls([names[place] for place in order], floats(densities)[order], counts)

    def _error_of_sum(self, values: Array) -> Array:
        n = self.counts.sum()
        gaps = values - (values @ self.counts / n)[:, None]
        return floats(np.sqrt(gaps**2 @ self.counts * n / max(n - 1, 1)))

    @cached_property
    def columns(self) -> dict[str, Array]:
        """Differences are taken row by row, which cancels what is hard for every model."""
        gaps = self.densities - self.densities[0]
        return {
            "loo": self.densities @ self.counts,
            "loo_se": self._error_of_sum(self.densities),
            "loo_diff": gaps @ self.counts,
            "loo_diff_se": self._error_of_sum(gaps),
        }

    @cached_property
    def weights(self) -> Array:
        """Each model's share in the mixture that predicts best."""
        return stacking_weights(self.densities, self.counts)

    @property
    def rivals(self) -> list[str]:
        """The models that the data cannot tell from the best."""
        near = -self.columns["loo_diff"] <= CLEAR * self.columns["loo_diff_se"] + 1e-6
        return [name for name, close in zip(self.names, near, strict=True) if close][1:]


def stacking_weights(log_densities: Array, counts: Array | float = 1.0) -> Array:
    """The mixture of the models (rows of the array) that best predicts the held-out data (columns).

    The score (Yao and others, 2018) is concave, so Newton's method on its optimality conditions
    finds the peak. Following the central path gives equal weights to models that predict alike.
    """
    densities = np.exp(log_densities - log_densities.max(axis=0))
    count, frequencies = len(densities), counts * np.ones(densities.shape[1])
    frequencies /= frequencies.sum()
    weights, slacks = np.full(count, 1 / count), np.ones(count)
    for _ in range(_MOST_STEPS):
        shares = densities / (weights @ densities)
        # The slope of sum(weights) - mean log density, whose least value has weights that sum to 1.
        slope, gap = 1 - shares @ frequencies, weights @ slacks
        if gap < 1e-13 and abs(slope - slacks).max() < 1e-9:
            return floats((weights / weights.sum()).round(6))
        pull = 0.1 * gap / count / weights
        curvature = (shares * frequencies) @ shares.T + np.diag(slacks / weights + 1e-12)
        move = np.linalg.solve(curvature, pull - slope)
        slack_move = pull - slacks * (1 + move / weights)
        step = 1 / max(1, -1.1 * (move / weights).min(), -1.1 * (slack_move / slacks).min())
        weights, slacks = weights + step * move, slacks + step * slack_move
    raise NoAnswerError("The stacking weights did not settle. Compare fewer models at a time.")
