"""Newton's method for a model with fixed columns alone, and a family without auxiliaries."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.errors import NoAnswerError

_CHUNK = 4096  # rows, so that their columns stay in the processor's cache
_MOST_STEPS = 200
_MOST_HALVINGS = 80
_SETTLED = 1e-6  # the largest change of any row's linear predictor in a last step
_NEAR = 1e-6  # a gain in log density too small to check against rounding
_WARM_UP_ROWS = 30_000
_POOR_PIVOT = 1e-5  # below this, a cross-product has lost digits that QR keeps


def _split(outcomes: Outcomes) -> list[tuple[slice, Outcomes]]:
    places = (slice(start, start + _CHUNK) for start in range(0, len(outcomes.y), _CHUNK))
    return [(rows, outcomes.take(rows)) for rows in places]


def chunks(model: Model, coefficients: Array) -> Iterator[tuple[Array, Outcomes, Array]]:
    """The columns, outcomes and eta of a few rows at a time, for one point or a stack of them."""
    for rows, outcomes in model.outcomes.cached(_split):
        columns = model.fixed.columns[:, rows]
        yield columns, outcomes, coefficients @ columns + model.inputs.offset[rows]


def _counted(values: Array, outcomes: Outcomes) -> Array:
    return values if outcomes.weights is None else values * outcomes.weights


def _safe_cholesky(matrix: Array) -> Array | None:
    try:
        root = np.linalg.cholesky(matrix, upper=True)
    except np.linalg.LinAlgError:
        return None
    return floats(root) if np.all(np.diag(root) ** 2 > _POOR_PIVOT * np.diag(matrix)) else None


@dataclass(frozen=True, eq=False)
class Iterate:
    """The log-likelihood, its gradient and the observed information at some `coefficients`."""

    model: Model
    coefficients: Array
    loglik: float
    score: Array
    information: Array

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def at(cls, model: Model, coefficients: Array) -> "Iterate":
        """One pass over the rows."""
        width = len(coefficients)
        loglik, score, information = 0.0, np.zeros(width), np.zeros((width, width))
        for columns, outcomes, eta in chunks(model, coefficients):
            slope, curvature = outcomes.derivatives(eta)
            loglik += float(_counted(outcomes.log(eta), outcomes).sum())
            score += columns @ _counted(slope, outcomes)
            weighted = columns * np.sqrt(_counted(curvature, outcomes))
            information += weighted @ weighted.T
        return cls(model, coefficients, loglik, score, information)

    @property
    def log_density(self) -> float:
        """Of the posterior, without the prior's constant."""
        return self.loglik - float((self.model.fixed.distances(self.coefficients) ** 2).sum()) / 2

    @cached_property
    def precision_root(self) -> Array:
        """The upper triangular R whose R'R is minus the Hessian."""
        prior = self.model.fixed.standardising
        root = _safe_cholesky(self.information + prior.T @ prior)
        if root is None:
            root = prior
            for columns, outcomes, eta in chunks(self.model, self.coefficients):
                weighted = columns * np.sqrt(_counted(outcomes.derivatives(eta)[1], outcomes))
                root = floats(np.linalg.qr(np.vstack([root, weighted.T]), mode="r"))
        return root

    @cached_property
    def covariance_root(self) -> Array:
        """The inverse of R: its product with its transpose is the covariance."""
        if not np.all(np.abs(np.diag(self.precision_root)) > 1e-150):
            return np.full_like(self.precision_root, np.nan)
        return floats(np.linalg.inv(self.precision_root))

    @cached_property
    def _standard_step(self) -> Array:
        fixed = self.model.fixed
        gradient = self.score - fixed.distances(self.coefficients) @ fixed.standardising
        return gradient @ self.covariance_root

    @property
    def step(self) -> Array:
        """The way to the peak of the local quadratic."""
        return self.covariance_root @ self._standard_step

    @property
    def gain(self) -> float:
        """How much higher that peak is: half the square of Newton's decrement."""
        return float(self._standard_step @ self._standard_step) / 2

    @cached_property
    def largest_change(self) -> float:
        """The most that `step` changes any row's linear predictor."""
        return float(np.abs(self.step @ self.model.fixed.columns).max())

    def advanced(self) -> "Iterate | None":
        """The next one, by a step halved until it climbs. None if none does."""
        step = self.step
        if not np.isfinite(step).all():
            return None
        floor = self.log_density - _NEAR - 1e-12 * abs(self.log_density)
        for _ in range(_MOST_HALVINGS):
            trial = Iterate.at(self.model, self.coefficients + step)
            if trial.log_density >= floor and np.isfinite(trial.information).all():
                return trial
            step = step / 2
        return None


def iterated(point: Iterate, least_gain: float = 0.0) -> tuple[Iterate, bool]:
    """The last point reached, and whether it is the mode. Gives up below `least_gain`."""
    before = np.inf
    for _ in range(_MOST_STEPS):
        if point.gain < _NEAR:
            at_rounding = point.gain >= before and point.largest_change < 1e3 * _SETTLED
            if point.largest_change < _SETTLED or at_rounding:
                return point, True
        following = None if point.gain < least_gain else point.advanced()
        if following is None:
            break
        point, before = following, point.gain
    return point, False


def converged(point: Iterate) -> Iterate:
    """Within one slight step of the mode. Raises NoAnswerError if that is not reached."""
    point, is_mode = iterated(point)
    if not is_mode:
        raise NoAnswerError(
            "The search for the posterior's mode did not converge. Use a narrower prior, "
            "rescale the predictors, or drop those that nearly repeat others."
        )
    return point


def first_iterate(model: Model) -> Iterate:
    """At the overall rate, or for many rows at the fit of a subsample."""
    fixed, count = model.fixed, len(model.inputs)
    # A fit to an eighth of the rows is near enough for three passes over all of them to settle.
    stride = min(8, count // max(_WARM_UP_ROWS, 100 * fixed.size))
    if stride >= 3:
        rows = np.flatnonzero(np.arange(count) // (_CHUNK // 8) % stride == 0)
        columns, offset = fixed.columns.take(rows, axis=1), model.inputs.offset[rows]
        part = Model.plain(model.outcomes.take(rows), columns.T, offset=offset)
        # The slight ridge keeps a level that is rare in the subsample from running away.
        ridge = np.diag(np.sqrt(np.vecdot(columns, columns) / count) / 3)
        root = np.linalg.qr(np.vstack([fixed.standardising / stride**0.5, ridge]), mode="r")
        part = part.under_normal(floats(root), fixed.origin)
        rough, _ = iterated(first_iterate(part), least_gain=0.1)
        point = Iterate.at(model, rough.coefficients)
        if point.gain < model.n / 100:
            return point
    return Iterate.at(model, model.predictors[0].start)
