"""Whether the likelihood alone has one finite peak: collinear columns, and separation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.glm._newton import Point
from bayescli.core.glm.data import GlmData
from bayescli.core.linear.rank import independent_columns
from bayescli.errors import NoAnswerError

_CLEARLY_INDEPENDENT = 1e-9  # the least eigenvalue of a correlation matrix that proves full rank
_TIE = 1e-8  # a smaller overlap of the classes, against the spread of a direction, is a tie
_ROWS_PER_ROUND = 200
_MOST_NAMED = 20


def _named(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _well_conditioned(information: Array) -> bool:
    scale = np.sqrt(np.diag(information))
    if not np.all(scale > 0):
        return False
    least = np.linalg.eigvalsh(information / scale / scale[:, None])[0]
    return bool(least > _CLEARLY_INDEPENDENT)


def _independent(data: GlmData) -> tuple[list[int], list[int]]:
    """Columns that earlier ones do not explain, and all that take part in a dependence."""
    root = np.zeros((0, len(data.names)))
    for block in data.blocks:
        root = floats(np.linalg.qr(np.vstack([root, block.z.T]), mode="r"))
    lengths = np.linalg.norm(root, axis=0)
    units = root / np.where(lengths > 0, lengths, 1)
    kept = independent_columns(units)
    repeats = sorted(set(range(len(lengths))) - set(kept))
    weights = np.linalg.lstsq(units[:, kept], units[:, repeats])[0]
    used = np.abs(weights).max(axis=1, initial=0) > 1e-6
    return kept, sorted([*repeats, *np.array(kept, dtype=int)[used].tolist()])


def collinear_columns(near: Point) -> list[str]:
    """The columns that are constant or that take part in a linear dependence."""
    if _well_conditioned(near.information):
        return []
    return [near.data.names[column] for column in _independent(near.data)[1]]


def collinearity_cause(columns: Sequence[str]) -> str:
    """What those columns do, as the start of a sentence."""
    if len(columns) == 1:
        return f"The column {columns[0]} is constant, and so collinear"
    return f"The columns {_named(columns)} are collinear"


def require_full_rank(point: Point) -> None:
    """Raise NoAnswerError, naming the columns, if some are combinations of others."""
    data = point.data
    if data.n < len(data.names):
        raise NoAnswerError(
            f"A flat prior cannot fit {len(data.names)} coefficients to {data.n} rows. "
            "Use a normal prior, or fewer terms."
        )
    if columns := collinear_columns(point):
        raise NoAnswerError(
            f"{collinearity_cause(columns)}: under a flat prior there is no single best fit. "
            "Drop one term, or use a normal prior."
        )


def _proves_overlap(point: Point) -> bool:
    """Whether a Newton step proves that the likelihood's peak is finite.

    The rows' scores, as the step predicts them, sum to zero against every column. If none has
    changed sign, then by Gordan's theorem no direction can improve all the rows at once.
    """
    least_curvature = np.diag(point.information).min()
    if least_curvature < 1e-6 or not _well_conditioned(point.information):
        return False
    for (z, outcomes), change in point.data.predictors(point.step):
        if np.abs(change).max() > 0.01:
            score, curvature = outcomes.derivatives(point.working @ z)
            if np.any(outcomes.sides * (curvature * change - score / 2) > 0):
                return False
    return True


def _constraints(data: GlmData, direction: Array) -> Array:
    """The rows that a direction makes worse, worst first, each as `row @ direction >= 0`."""
    margins = [(block, direction @ block.z) for block in data.blocks]
    tie = _TIE * max(float(np.abs(eta).max()) for _, eta in margins)
    found = []
    for (z, outcomes), eta in margins:
        sides = np.where(outcomes.sides == 0, -np.sign(eta), outcomes.sides)
        worst = np.argsort(sides * eta)[:_ROWS_PER_ROUND]
        worst = worst[(sides * eta)[worst] < -tie]
        found.append((z[:, worst] * sides[worst]).T)
    rows = np.concatenate(found)
    return rows[np.argsort(rows @ direction)[:_ROWS_PER_ROUND]]


class _Search:
    """A linear programme for a direction that helps some rows and harms none.

    Rows join it only once a trial direction harms them, so it stays small for any number.
    """

    def __init__(self, data: GlmData) -> None:
        self._data = data
        self._help = floats(sum(block.z @ block.outcomes.sides for block in data.blocks))
        self._rows = np.zeros((0, len(data.names)))

    def direction(self, columns: Sequence[int]) -> Array | None:
        """Such a direction that uses only these columns, if there is one."""
        from scipy.optimize import linprog

        bounds = np.zeros((len(self._help), 2))
        bounds[list(columns)] = -1, 1
        exact = {"primal_feasibility_tolerance": 1e-10}
        for _ in range(1000):
            limits = np.zeros(len(self._rows))
            best = linprog(-self._help, -self._rows, limits, bounds=bounds, options=exact)
            if not best.success or -best.fun < 1e-7:
                return None
            harmed = _constraints(self._data, best.x)
            if not len(harmed):
                return floats(best.x)
            self._rows = np.vstack([self._rows, harmed])
        return None

    def fewest(self, fixed: list[int], columns: list[int]) -> list[int] | None:
        """Some of `columns` that separate along with `fixed`, none of which can be spared."""
        direction = self.direction(fixed + columns)
        if direction is None:
            return None
        needed = sorted((c for c in columns if direction[c]), key=lambda c: abs(direction[c]))
        chunk = len(needed)
        while chunk:
            for spared in [needed[i : i + chunk] for i in range(0, len(needed), chunk)]:
                rest = [column for column in needed if column not in spared]
                if self.direction(fixed + rest) is not None:
                    needed = rest
            chunk //= 2
        return needed


def _separating(data: GlmData) -> list[str]:
    search, fixed = _Search(data), [0] * data.intercept
    others, found = list(range(len(fixed), len(data.names))), list[int]()
    while len(found) <= _MOST_NAMED and (needed := search.fewest(fixed, others)) is not None:
        if not needed:
            return [data.names[0]]
        found += needed
        others = [column for column in others if column not in needed]
    return [data.names[column] for column in sorted(found)]


def separating_columns(near: Point) -> list[str]:
    """The columns along which the likelihood rises for ever, judged from near its peak."""
    data = near.data
    point: Point | None = replace(near, penalty=near.penalty[:0])
    if not _well_conditioned(near.information):
        data = data.subset(_independent(data)[0])
        point = Point.at(data, np.zeros((0, len(data.names))), np.zeros(len(data.names)))
    for _ in range(10):
        if point is None:
            break
        if _proves_overlap(point):
            return []
        point = point.advanced()
    return _separating(data)


def separation_cause(data: GlmData, columns: Sequence[str]) -> str:
    """What the separating columns do, as the start of a sentence."""
    counts = data.family.takes == "exposure"
    if data.intercept and list(columns) == list(data.names[:1]):
        return "Every count is zero" if counts else "Every row has the same outcome"
    if counts:
        return f"Rows with only zero counts are separated from the rest by {_named(columns)}"
    return f"The outcomes are separated, wholly or in part, by {_named(columns)}"


def require_finite_mode(point: Point) -> None:
    """Raise NoAnswerError, naming the columns, if the likelihood has no finite peak."""
    if columns := separating_columns(point):
        raise NoAnswerError(
            f"{separation_cause(point.data, columns)}, so under a flat prior the best fit is "
            "infinite (separation). Use a normal prior, or merge or drop terms."
        )
