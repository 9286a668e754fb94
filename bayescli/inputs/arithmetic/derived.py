"""The posterior of an expression in a model's quantities."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import Distribution
from bayescli.core.language.operations import COMPARISONS
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.inputs.arithmetic.expressions import Expression

_UNBOUNDED = ("+", "-", "*", "/", "^", "negative", "exp", "abs")  # they pass a pole on


def _is_linear(expression: Expression) -> bool:
    if expression.is_column or not expression.columns:
        return True
    varying = [bool(part.columns) for part in expression.parts]
    scaled = {"*": not all(varying), "/": not varying[-1]}.get(expression.operation, False)
    plain = scaled or expression.operation in ("+", "-", "negative")
    return plain and all(map(_is_linear, expression.parts))


def _pole(expression: Expression, extremes: Mapping[str, Array]) -> Expression | None:
    """A divisor that can pass through zero. However rarely it does, the quotient has no mean."""
    if expression.operation not in _UNBOUNDED:
        return None
    first, last = expression.parts[0], expression.parts[-1]
    inverted = expression.operation == "^" and not last.columns and last.evaluate({}) <= -1
    if inverted or expression.operation == "/":
        divisor = first if inverted else last
        values = divisor.evaluate(extremes)
        if (values > 0).any() and (values < 0).any():
            return divisor
    return next(filter(None, (_pole(part, extremes) for part in expression.parts)), None)


def vanishing_divisor(
    expression: Expression, draws: Mapping[str, Array], unbounded: Sequence[str]
) -> Expression | None:
    """One that leaves the expression no mean. The `unbounded` quantities can be of any sign."""
    rng, extremes = np.random.default_rng(0), dict(draws)
    for name in filter(unbounded.__contains__, draws):
        drawn = draws[name]
        reach = (abs(drawn.mean()) + drawn.std()) * (drawn.std() > 0)
        extremes[name] = drawn + reach * rng.standard_cauchy(len(drawn))  # on both sides of zero
    return _pole(expression, extremes)


def exact_posterior(expression: Expression, posterior: RegressionPosterior) -> Distribution | None:
    """For a linear function of coefficients that are known in closed form."""
    known, used = list(posterior.names), expression.columns
    if not (used and set(used) <= set(known) and _is_linear(expression)):
        return None
    values = expression.evaluate(dict(zip(used, np.eye(len(used), len(used) + 1), strict=True)))
    weights = np.zeros((1, len(known)))
    weights[0, [known.index(column) for column in used]] = values[:-1] - values[-1]
    if isinstance(posterior, ExactPosterior) and np.isfinite(values).all():
        return posterior.combination(weights, values[-1:], reported=True)
    return None


def is_test(expression: Expression) -> bool:
    """A comparison, or a product of them."""
    if expression.operation == "*":
        return all(map(is_test, expression.parts))
    return expression.operation in COMPARISONS
