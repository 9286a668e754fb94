"""Iterative refinement of least squares, with residuals in twice the precision."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.double_double import DoubleDouble
from bayescli.core.linear.least_squares import LeastSquares, residual_tolerance
from bayescli.core.linear.summary import EPSILON, lengths
from bayescli.errors import NoAnswerError

ExactRows = Callable[[], Iterable[tuple[Sequence[DoubleDouble], Array, Array | None]]]

_DIGITS = 2e-13
_SHARE_OF_SE = 1e-8
_QUICK_CELLS = 10**6
_MOST_PASSES = 12


def _condition(solution: LeastSquares) -> float:
    """How much the factor magnifies rounding errors, once its columns have equal length."""
    scaled = lengths(solution.summary.factor[:, :-1])[:, None] * solution.inverse
    condition = float(lengths(scaled.T).max())
    return condition**2 if solution.summary.squared else condition


def _accurate(solution: LeastSquares, slip: float, errors: Array | float = 0.0) -> bool:
    """Whether an error of length `slip` in the fitted values leaves all the digits wanted.

    A pass over a large table is slow, so there an error far below the standard error will do.
    """
    allowed = _DIGITS * abs(solution.reported)
    if solution.summary.n * len(allowed) > _QUICK_CELLS:
        allowed = np.maximum(allowed, _SHARE_OF_SE * solution.residual_sd * solution.unit_errors)
    return bool((slip * solution.unit_errors + errors <= allowed).all())


def _needs_refining(solution: LeastSquares) -> bool:
    summary, condition = solution.summary, _condition(solution)
    sizes = lengths(summary.centred)
    size = sizes[-1] + sizes[:-1] @ abs(solution.working[summary.slopes])
    slip = EPSILON * (size + condition * (size if summary.squared else solution.residual))
    mapping = EPSILON * abs(summary.basis.to_reported) @ abs(solution.working)
    is_imprecise = (
        EPSILON * size > (_SHARE_OF_SE if summary.squared else _DIGITS) * solution.residual
    )
    return is_imprecise or not _accurate(solution, slip, mapping)


def _residuals(rows: ExactRows, coefficients: DoubleDouble) -> tuple[Array, float]:
    """W'r, and the length of the residuals r."""
    gradient, length = DoubleDouble.of(np.zeros_like(coefficients.high)), 0.0
    for columns, response, counts in rows():
        residuals = DoubleDouble.of(response)
        for place, column in enumerate(columns):
            residuals -= column * coefficients[place]
        counted = residuals if counts is None else residuals * DoubleDouble.of(counts)
        sums = [(column * counted).sum() for column in columns]
        gradient += DoubleDouble(floats([s.high for s in sums]), floats([s.low for s in sums]))
        scaled = residuals.high if counts is None else residuals.high * np.sqrt(counts)
        length = float(np.hypot(length, lengths(scaled)))
    return gradient.high, length


def _zero_within_rounding(solution: LeastSquares) -> LeastSquares:
    """In an exact fit, what only rounding keeps from zero is zero."""
    rounding_error = residual_tolerance(solution.summary, solution.working[solution.summary.slopes])
    if solution.residual > rounding_error:
        return solution
    reported = np.where(
        abs(solution.reported) > rounding_error * solution.unit_errors, solution.reported, 0.0
    )
    return replace(solution, reported=reported, residual=0.0)


def refined(
    solution: LeastSquares, rows: ExactRows, to_reported: Callable[[DoubleDouble], Array]
) -> LeastSquares:
    """The solution to about 13 digits. `rows` is read only if rounding may have cost some.

    `rows` yields working columns, responses and any counts. `to_reported` must round only once.
    """
    if not _needs_refining(solution):
        return solution
    contraction = 8 * EPSILON * _condition(solution)
    floor = 1e-30 * _condition(solution) * float(lengths(solution.summary.factor[:, -1]))
    coefficients = DoubleDouble.of(solution.working)
    for _ in range(_MOST_PASSES):
        gradient, length = _residuals(rows, coefficients)
        correction = gradient @ solution.inverse  # in orthonormal columns
        coefficients += solution.inverse @ correction
        moved = float(lengths(correction))
        residual = length * np.sqrt(max(1 - (moved / length) ** 2, 0)) if length else 0.0
        solution = replace(
            solution,
            working=coefficients.high,
            reported=to_reported(coefficients),
            residual=residual,
        )
        if moved <= floor or _accurate(solution, contraction * moved):
            return _zero_within_rounding(solution)
    raise NoAnswerError(
        "The columns are too nearly collinear for the coefficients to be computed. "
        "Use fewer terms or lower powers, or --prior ridge."
    )
