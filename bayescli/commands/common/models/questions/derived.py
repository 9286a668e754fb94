"""`--derive`: any function of the coefficients and parameters."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.questions.answers import (
    Answer,
    Summary,
    heavy_tail_notes,
    rope_sentence,
    stacked,
    summary,
    table,
    with_interval,
)
from bayescli.commands.common.summaries import interval_name
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.language.operations import COMPARISONS
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import UsageError
from bayescli.figures import Bars, Figure
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.arithmetic.parser import parse_arithmetic
from bayescli.options.models import FitCommand
from bayescli.phrases import counted, listed, percent, quoted

_NAMED = re.compile(r"\s*([^\W\d][\w. ]*?)\s*=(?!=)(.*)", re.DOTALL)
_UNBOUNDED = ("+", "-", "*", "/", "^", "negative", "exp", "abs")  # they pass a pole on
_MOST_STATED = 3


def asked_expressions(texts: Sequence[str], names: Sequence[str]) -> dict[str, Expression]:
    """A quantity without a name is called by its own text."""
    found: dict[str, Expression] = {}
    for text in texts:
        match = _NAMED.fullmatch(text)
        name, rest = match.groups() if match else (text.strip(), text)
        if name in found:
            raise UsageError(f"--derive: {quoted(name)} is given twice. Rename one.")
        try:
            found[name] = parse_arithmetic(rest.strip(), names)
        except UsageError as error:
            raise UsageError(f"--derive: {error}") from error
    return found


def _is_linear(expression: Expression) -> bool:
    if expression.is_column or not expression.columns:
        return True
    varying = [bool(part.columns) for part in expression.parts]
    scaled = {"*": not all(varying), "/": not varying[-1]}.get(expression.operation, False)
    plain = scaled or expression.operation in ("+", "-", "negative")
    return plain and all(map(_is_linear, expression.parts))


def _pole(expression: Expression, anywhere: Mapping[str, Array]) -> Expression | None:
    """A divisor that can pass through zero. However rarely it does, the quotient has no mean."""
    if expression.operation not in _UNBOUNDED:
        return None
    first, last = expression.parts[0], expression.parts[-1]
    inverted = expression.operation == "^" and not last.columns and last.evaluate({}) <= -1
    if inverted or expression.operation == "/":
        divisor = first if inverted else last
        values = divisor.evaluate(anywhere)
        if (values > 0).any() and (values < 0).any():
            return divisor
    return next(filter(None, (_pole(part, anywhere) for part in expression.parts)), None)


def _anywhere(draws: Mapping[str, Array], coefficients: Sequence[str]) -> dict[str, Array]:
    """Coefficients have no bounds, so these go far beyond their draws, on both sides of zero."""
    rng, found = np.random.default_rng(0), dict(draws)
    for name in filter(coefficients.__contains__, draws):
        own = draws[name]
        reach = (abs(own.mean()) + own.std()) * (own.std() > 0)
        found[name] = own + reach * rng.standard_cauchy(len(own))
    return found


def _exact(expression: Expression, posterior: RegressionPosterior) -> Distribution | None:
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


def _drawn(
    expression: Expression, posterior: RegressionPosterior
) -> tuple[Array, dict[str, Array]]:
    """Its value in each draw, and the draws that it reads. Another prior may lack a parameter."""
    names, values = posterior.draws
    read = {
        name: values[:, list(names).index(name)] if name in names else floats(np.nan)
        for name in expression.columns
    }
    return floats(np.broadcast_to(expression.evaluate(read), len(values))), read


def _summary(
    name: str, expression: Expression, posterior: RegressionPosterior, options: FitCommand
) -> tuple[Summary, list[str]]:
    """With the reason for any empty cell."""
    if (exact := _exact(expression, posterior)) is not None:
        columns = summary([name], exact, options)
        return columns, heavy_tail_notes(columns["term"], columns)
    values, draws = _drawn(expression, posterior)
    columns = summary([name], [Draws(np.nan_to_num(values))], options, wild=True)
    if undefined := np.isnan(values).mean():
        note = (
            f"{name} is undefined or too large in {percent(undefined)} of the posterior, so it has "
            "no summary. Look for a logarithm or root of a negative number, or a division by zero."
        )
        return {key: own if key == "term" else own * np.nan for key, own in columns.items()}, [note]
    if divisor := _pole(expression, _anywhere(draws, posterior.names)):
        note = (
            f"{name} has no finite mean or sd, as it divides by {divisor.written()}, which the "
            "posterior allows to be zero. Its median, interval and probabilities hold."
        )
        return columns | {"mean": floats([np.nan]), "sd": floats([np.nan])}, [note]
    return columns, heavy_tail_notes(columns["term"], columns)


def _is_test(expression: Expression) -> bool:
    """A comparison, or a product of them."""
    if expression.operation == "*":
        return all(map(_is_test, expression.parts))
    return expression.operation in COMPARISONS


def _sentence(columns: Summary, expressions: Sequence[Expression], options: FitCommand) -> str:
    clauses, measured = [], []
    for place, expression in enumerate(expressions[:_MOST_STATED]):
        name = columns["term"][place]
        values = [columns[key][place] for key in ("median", "lower", "upper")]
        if np.isnan(values[0]):
            clauses.append(f"{name} is undefined")
        elif _is_test(expression):
            clauses.append(f"{name} has the probability {percent(columns['p_positive'][place])}")
        else:
            clauses.append(f"{name} has the median {with_interval(values, options)}")
            measured.append(place)
    sentence = f"In the posterior, {listed(clauses)}."
    if options.rope is None or not measured:
        return sentence
    rope = rope_sentence([*columns["term"][measured]], columns["p_rope"][measured], options.rope)
    return f"{sentence} {rope}"


def _figures(
    expressions: Mapping[str, Expression], columns: Summary, fitted: Fitted, options: FitCommand
) -> list[Figure]:
    """A density for each that has one, since their units differ, and bars for the comparisons."""
    found: list[Figure] = []
    tests = np.array([_is_test(expression) for expression in expressions.values()])
    for place, (name, expression) in enumerate(expressions.items()):
        ends = columns["lower"][place], columns["upper"][place]
        if ends[0] < ends[1] and not tests[place]:
            curves = {"posterior": Draws(_drawn(expression, fitted.best)[0])}
            title, label = f"The posterior of {name}", interval_name(options)
            found.append(density_chart(title, name, curves, None, [ends], label))
    if tests.any():
        names, chances = [*columns["term"][tests]], columns["p_positive"][tests]
        found.append(Bars("Posterior probabilities", "probability", names, chances))
    return found


def derived_answer(fitted: Fitted, options: FitCommand) -> Answer:
    """The table `derived`."""
    names, draws = fitted.best.draws
    expressions = asked_expressions(options.derive, names)

    def under(posterior: RegressionPosterior) -> Summary:
        return stacked([_summary(*each, posterior, options)[0] for each in expressions.items()])

    found = [_summary(*each, fitted.best, options) for each in expressions.items()]
    columns = stacked([own for own, _ in found])
    keys = ("mean", "sd", "median", "lower", "upper", "p_positive", "p_rope")
    exact = (
        " A linear one is exact, and needs none." if isinstance(fitted.best, ExactPosterior) else ""
    )
    step = (
        f"Derived: work out {listed(e.written() for e in expressions.values())} in each of "
        f"{counted(len(draws), 'draw')}, which keeps the ties between the coefficients.{exact}"
    )
    return Answer(
        tables={"derived": table(columns, "name", *keys)},
        headline=columns,
        under=under,
        sentence=_sentence(columns, [*expressions.values()], options),
        notes=[note for _, notes in found for note in notes],
        steps=[step],
        figures=lambda: _figures(expressions, columns, fitted, options),
    )
