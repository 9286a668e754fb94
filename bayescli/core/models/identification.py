"""Whether the likelihood alone has one finite peak: collinear columns, and separation.

That depends only on the columns, and on which way each row's likelihood rises for ever. So a
logistic model with the same columns and sides can stand in for any family.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.linear.rank import independent_columns
from bayescli.core.models.engines._newton import Iterate, chunks, converged, first_iterate, iterated
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.logistic import Logistic
from bayescli.core.models.model import Model
from bayescli.core.models.priors import IndependentPrior
from bayescli.errors import NoAnswerError, UsageError

_CLEARLY_INDEPENDENT = 1e-9  # the least eigenvalue of a correlation matrix that proves full rank
_TIE = 1e-8  # a smaller overlap of the classes, against the range of a direction, is a tie
_ROWS_PER_ROUND = 200
_MOST_NAMED = 20
_MOST_ROWS = 20_000  # for a family whose rows have no sides, where only collinearity is sought


def _named(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _well_conditioned(information: Array) -> bool:
    scale = np.sqrt(np.diag(information))
    if not np.all(scale > 0):
        return False
    least = np.linalg.eigvalsh(information / scale / scale[:, None])[0]
    return bool(least > _CLEARLY_INDEPENDENT)


def _independent(model: Model) -> tuple[list[int], list[int]]:
    """Columns that earlier ones do not explain, and the slopes that take part in a dependence."""
    root = np.zeros((0, model.fixed.size))
    for columns, _, _ in chunks(model, np.zeros(model.fixed.size)):
        root = floats(np.linalg.qr(np.vstack([root, columns.T]), mode="r"))
    lengths = np.linalg.norm(root, axis=0)
    units = root / np.where(lengths > 0, lengths, 1)
    kept = independent_columns(units)
    repeats = sorted(set(range(len(lengths))) - set(kept))
    weights = np.linalg.lstsq(units[:, kept], units[:, repeats])[0]
    used = np.abs(weights).max(axis=1, initial=0) > 1e-6
    used[: model.fixed.has_intercept] = False
    return kept, sorted([*repeats, *np.array(kept, dtype=int)[used].tolist()])


def without_repeats(model: Model) -> Model:
    """With only the columns that those before them do not explain."""
    return model.with_columns(_independent(model)[0])


def collinearity(near: Iterate) -> str | None:
    """If columns are constant or take part in a dependence, the start of a sentence on them."""
    if _well_conditioned(near.information):
        return None
    names = [near.model.fixed.names[column] for column in _independent(near.model)[1]]
    if len(names) == 1:
        return f"The column {names[0]} is constant, and so collinear"
    return f"The columns {_named(names)} are collinear" if names else None


def _proves_overlap(point: Iterate) -> bool:
    """Whether a Newton step proves that the likelihood's peak is finite.

    The rows' scores, as the step predicts them, sum to zero against every column. If none has
    changed sign, then by Gordan's theorem no direction can improve all the rows at once.
    """
    least_curvature = np.diag(point.information).min()
    if least_curvature < 1e-6 or not _well_conditioned(point.information):
        return False
    if point.largest_change <= 0.01:
        return True
    for columns, outcomes, eta in chunks(point.model, point.coefficients):
        score, curvature = outcomes.derivatives(eta)
        if np.any(outcomes.separation_signs * (curvature * (point.step @ columns) - score / 2) > 0):
            return False
    return True


class _SeparationProgramme:
    """A linear programme for a direction that helps some rows and harms none (Konis, 2007).

    Rows join it only once a trial direction harms them, so it stays small for any number.
    """

    def __init__(self, model: Model) -> None:
        self._columns, self._sides = model.fixed.columns, model.outcomes.separation_signs
        self._sizes = np.maximum(self._columns.max(axis=1), -self._columns.min(axis=1))
        self._help = self._columns @ self._sides / self._sizes
        self._rows = np.zeros((0, model.fixed.size))

    def _violated(self, direction: Array) -> Array:
        """The rows that it makes worst, each as `row @ direction >= 0`."""
        eta = direction / self._sizes @ self._columns
        sides = np.where(self._sides == 0, -np.sign(eta), self._sides)
        violated = np.flatnonzero(sides * eta < -_TIE * np.abs(eta).max())
        worst = violated[np.argsort((sides * eta)[violated])[:_ROWS_PER_ROUND]]
        return floats((self._columns[:, worst] * sides[worst]).T / self._sizes)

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
            if not len(violated := self._violated(best.x)):
                return floats(best.x)
            self._rows = np.vstack([self._rows, violated])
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


def _separating(model: Model) -> str | None:
    programme, fixed = _SeparationProgramme(model), [0] * model.fixed.has_intercept
    others, found = list(range(len(fixed), model.fixed.size)), list[int]()
    counts = model.family.takes == "exposure"
    while len(found) <= _MOST_NAMED and (needed := programme.fewest(fixed, others)) is not None:
        if not needed:
            return "Every count is zero" if counts else "Every row has the same outcome"
        found += needed
        others = [column for column in others if column not in needed]
    if not (names := _named([model.fixed.names[column] for column in sorted(found)])):
        return None
    if counts:
        return f"Rows with only zero counts are separated from the rest by {names}"
    return f"The outcomes are separated, wholly or in part, by {names}"


def separation(near: Iterate) -> str | None:
    """If the likelihood rises for ever along some columns, the start of a sentence on them."""
    model = near.model.flat()
    point: Iterate | None = replace(near, model=model)
    if not _well_conditioned(near.information):
        model = without_repeats(model)
        point = Iterate.at(model, np.zeros(model.fixed.size))
    for _ in range(10):
        if point is None:
            break
        if _proves_overlap(point):
            return None
        point = point.advanced()
    return _separating(model)


def near_maximum_likelihood(model: Model) -> Iterate:
    """Of a model with flat priors. Raises NoAnswerError, naming the columns, if it has none."""
    if model.n < model.fixed.size:
        raise NoAnswerError(
            f"A flat prior cannot fit {model.fixed.size} coefficients to {model.n} rows. "
            "Use a normal prior, or fewer terms."
        )
    point = first_iterate(model)
    if cause := collinearity(point):
        raise NoAnswerError(
            f"{cause}: under a flat prior there is no single best fit. "
            "Drop one term, or use a normal prior."
        )
    point, _ = iterated(point, least_gain=1e-9)
    if cause := separation(point):
        raise NoAnswerError(
            f"{cause}, so under a flat prior the best fit is infinite (separation). "
            "Use a normal prior, or merge or drop terms."
        )
    return point


def _logistic_surrogate(model: Model, columns: Sequence[int]) -> Model:
    fixed, sides, counts = model.fixed, model.outcomes.separation_signs, model.outcomes.weights
    x, names = fixed.columns[columns].T, [fixed.names[column] for column in columns]
    if model.family.absorbs_intercept:
        x, names = np.insert(x, 0, 1.0, axis=1), ["the cuts", *names]
    if not sides.any() and len(x) > _MOST_ROWS:
        # Their triangular factor has the same dependences as the rows themselves.
        x, counts = floats(np.linalg.qr(x, mode="r")), None
    rows = Outcomes(Logistic(), sides[: len(x)] + 1, np.full(len(x), 2.0), counts)
    return Model.plain(rows, x, names)


def surrogate_mode(model: Model) -> Iterate | None:
    """The mode of a model whose columns are collinear or separating just where this one's are."""
    with suppress(NoAnswerError):
        logistic = _logistic_surrogate(model, range(model.fixed.size))
        return converged(first_iterate(IndependentPrior().on(logistic)))
    return None


def require_proper(model: Model) -> None:
    """Refuse flat priors on coefficients that the rows leave open."""
    flat = [column for column, prior in enumerate(model.fixed.priors) if prior is None]
    if flat and model.prior_only:
        raise UsageError("--prior-only has nothing to draw from a flat prior. Use --prior weak.")
    if flat:
        near_maximum_likelihood(_logistic_surrogate(model, flat))
    flat_noise = any(parameter.prior is None for parameter in model.constants.parameters)
    if flat_noise and model.n <= model.fixed.size:
        raise NoAnswerError(
            "No rows are left over to estimate the noise from, so the posterior is improper. "
            "Add rows, use fewer terms, or give --prior weak."
        )
