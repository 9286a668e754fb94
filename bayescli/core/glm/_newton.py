"""Newton's method for the mode of a generalised linear model's posterior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.glm.data import GlmData

_MOST_STEPS = 200
_MOST_HALVINGS = 80
_SETTLED = 1e-6  # the largest change of any row's linear predictor in a last step
_NEAR = 1e-6  # a gain in log density too small to check against rounding
_WARM_UP_ROWS = 30_000
_FEW_COLUMNS = 22
_POOR_PIVOT = 1e-5  # below this, a cross-product has lost digits that QR keeps


def _trusted_root(matrix: Array) -> Array | None:
    try:
        root = np.linalg.cholesky(matrix, upper=True)
    except np.linalg.LinAlgError:
        return None
    return floats(root) if np.all(np.diag(root) ** 2 > _POOR_PIVOT * np.diag(matrix)) else None


def _weighted_products(z: Array, weights: Array) -> Array:
    """BLAS's general product is twice as quick for few columns, and its symmetric one for many."""
    if len(z) <= _FEW_COLUMNS:
        return (z * weights) @ z.T
    weighted = z * np.sqrt(weights)
    return floats(weighted @ weighted.T)


@dataclass(frozen=True)
class Point:
    """The log posterior and its derivatives at `working`. `penalty` is the prior's root."""

    data: GlmData
    penalty: Array
    working: Array
    loglik: float
    score: Array  # of the likelihood alone, as is `information`
    information: Array

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def at(cls, data: GlmData, penalty: Array, working: Array) -> "Point":
        """One pass over the rows."""
        loglik, score, information = 0.0, np.zeros_like(working), np.zeros((len(working),) * 2)
        for (z, outcomes), eta in data.predictors(working):
            slope, curvature = outcomes.derivatives(eta)
            loglik += float(outcomes.log(eta).sum())
            score += z @ slope
            information += _weighted_products(z, curvature)
        return cls(data, penalty, working, loglik, score, information)

    @property
    def height(self) -> float:
        """The log posterior, without the prior's constant."""
        return self.loglik - float(((self.penalty @ self.working) ** 2).sum()) / 2

    @cached_property
    def root(self) -> Array:
        """The upper triangular R whose R'R is minus the Hessian."""
        root = _trusted_root(self.information + self.penalty.T @ self.penalty)
        if root is None:
            root = np.vstack([self.penalty, np.zeros_like(self.information)])
            for (z, outcomes), eta in self.data.predictors(self.working):
                weighted = z * np.sqrt(outcomes.derivatives(eta)[1])
                root = floats(np.linalg.qr(np.vstack([root, weighted.T]), mode="r"))
        return root

    @cached_property
    def spread(self) -> Array:
        """The inverse of `root`: its product with its transpose is the covariance."""
        if not np.all(np.abs(np.diag(self.root)) > 1e-150):
            return np.full_like(self.root, np.nan)
        return floats(np.linalg.inv(self.root))

    @cached_property
    def _standard_step(self) -> Array:
        return (self.score - self.penalty.T @ (self.penalty @ self.working)) @ self.spread

    @property
    def step(self) -> Array:
        """The way to the peak of the local quadratic."""
        return self.spread @ self._standard_step

    @property
    def gain(self) -> float:
        """How much higher that peak is."""
        return float(self._standard_step @ self._standard_step) / 2

    @cached_property
    def reach(self) -> float:
        """The most that `step` changes any row's linear predictor."""
        return max(float(np.abs(change).max()) for _, change in self.data.predictors(self.step))

    def advanced(self) -> "Point | None":
        """The next point, by a step halved until it climbs. None if none does."""
        step = self.step
        if not np.isfinite(step).all():
            return None
        rounding = _NEAR + 1e-12 * abs(self.height)
        for _ in range(_MOST_HALVINGS):
            trial = Point.at(self.data, self.penalty, self.working + step)
            if trial.height >= self.height - rounding and np.isfinite(trial.information).all():
                return trial
            step = step / 2
        return None


def climb(point: Point, least_gain: float = 0.0) -> tuple[Point, bool]:
    """The last point reached, and whether it is the mode. Gives up below `least_gain`."""
    before = np.inf
    for _ in range(_MOST_STEPS):
        if point.gain < _NEAR:
            at_rounding = point.gain >= before and point.reach < 1e3 * _SETTLED
            if point.reach < _SETTLED or at_rounding:
                return point, True
        following = None if point.gain < least_gain else point.advanced()
        if following is None:
            break
        point, before = following, point.gain
    return point, False


def first_point(data: GlmData, penalty: Array) -> Point:
    """Where to start: at the overall rate, or for many rows at the fit of a subsample."""
    start = np.zeros(len(data.names))
    if data.intercept:
        total = sum(float(block.outcomes.y.sum()) for block in data.blocks)
        size = sum(float(block.outcomes.sizes.sum()) for block in data.blocks)
        start[0] = data.family.link((total + 0.5) / (size + 1))
    # A fit to an eighth of the rows is near enough for three passes over all of them to settle.
    stride = min(8, data.n // max(_WARM_UP_ROWS, 100 * len(start)), len(data.blocks))
    if stride >= 3:
        # The slight ridge keeps a level that is rare in the subsample from running away.
        ridge = np.vstack([penalty / np.sqrt(stride), np.eye(len(start)) / 3])
        part = replace(data, blocks=data.blocks[stride // 2 :: stride])
        rough, _ = climb(first_point(part, ridge), least_gain=0.1)
        point = Point.at(data, penalty, rough.working)
        if point.gain < data.n / 100:
            return point
    return Point.at(data, penalty, start)
