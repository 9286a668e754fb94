"""The least-squares solution, and the refusal of columns that do not determine one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.linear.summary import EPSILON, NOISE, Summary, lengths
from bayescli.errors import NoAnswerError

_MOST_NAMED = 8


@dataclass(frozen=True)
class LeastSquares:
    """Coefficients in both bases, and the length of the residuals, which is 0 for an exact fit.

    `inverse` @ `inverse`.T is the inverse of W'W.
    """

    summary: Summary
    working: Array
    reported: Array
    residual: float
    inverse: Array

    @cached_property
    def unit_errors(self) -> Array:
        """The standard error of each reported coefficient, for noise with an sd of 1."""
        return lengths((self.summary.basis.to_reported @ self.inverse).T)

    @property
    def df(self) -> int:
        """Rows less columns."""
        return self.summary.n - len(self.working)

    @property
    def residual_sd(self) -> float:
        """The classical estimate of the noise; NaN without degrees of freedom."""
        return float(self.residual / np.sqrt(self.df)) if self.df else np.nan

    @property
    def explained(self) -> float:
        """The length of the fitted values: about their mean, if there is an intercept."""
        return float(lengths(self.summary.centred[: len(self.summary.means), -1]))

    @property
    def r_squared(self) -> float:
        """The share of the variation that is explained; NaN if there is none."""
        total = np.hypot(self.explained, self.residual)
        return float((self.explained / total) ** 2) if total else np.nan


def residual_tolerance(summary: Summary, slopes: Array) -> float:
    """The longest residual vector that rounding alone could leave in an exact fit."""
    sizes = lengths(summary.centred)
    computed = 32 * EPSILON * (sizes[-1] + sizes[:-1] @ abs(slopes))
    stored = summary.basis.rounding[summary.slopes] @ abs(slopes)
    stored += EPSILON / 2 * abs(summary.response_mean)
    return float(computed + stored * np.sqrt(summary.n))


def _named(names: list[str]) -> str:
    more = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
    *first, last = [*(f"'{name}'" for name in names[:_MOST_NAMED]), *more]
    return f"{', '.join(first)} and {last}" if first else last


def _collinear(summary: Summary, place: int, weights: Array) -> NoAnswerError:
    """`weights` make column `place` out of the columns before it."""
    names = summary.basis.names
    shares = abs(weights) * lengths(summary.factor[:, :place])
    involved = np.flatnonzero(shares > 1e-6 * shares.max(initial=0))
    others = [names[j] for j in involved.tolist() if j >= summary.has_intercept]
    fault = f"is a linear combination of {_named(others)}" if others else "is constant"
    return NoAnswerError(
        f"The columns are collinear: '{names[place]}' {fault}, so the data cannot tell their "
        "effects apart. Take it out of the formula, or use --prior ridge."
    )


def _inverse(summary: Summary) -> Array:
    """The inverse of the factor, unless a change within rounding error would make it singular."""
    width = len(summary.basis.names)
    factor = summary.factor[:width, :width]
    noise = NOISE * lengths(factor) + np.sqrt(summary.n) * summary.basis.rounding
    sound = int(np.append(abs(np.diag(factor)) <= noise, True).argmax())
    inverse = floats(np.linalg.inv(factor[:sound, :sound]))
    sound = int(np.append(~(noise[:sound] @ abs(inverse) < 1), True).argmax())
    if sound < width:
        raise _collinear(summary, sound, inverse[:sound, :sound] @ factor[:sound, sound])
    return inverse


def least_squares(summary: Summary) -> LeastSquares:
    """Minimise the residuals. See `refined` for the last digits of an ill-conditioned problem."""
    width, slopes = len(summary.basis.names), summary.slopes
    if summary.n < width:
        raise NoAnswerError(
            f"There are more coefficients ({width:,}) than rows ({summary.n:,}), so the data do "
            "not determine them. Use fewer terms, or --prior ridge."
        )
    inverse = _inverse(summary)
    count = len(summary.means)
    working = np.zeros(width)
    working[slopes] = np.linalg.solve(summary.centred[:count, :-1], summary.centred[:count, -1])
    if summary.has_intercept:
        working[0] = summary.response_mean - summary.means @ working[1:]
    residual = float(lengths(summary.centred[count:, -1]))
    exact = residual <= residual_tolerance(summary, working[slopes])
    reported = summary.basis.to_reported @ working
    return LeastSquares(summary, working, reported, 0.0 if exact else residual, inverse)
