"""`--derive`: any function of the coefficients, the parameters and the effects."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.models.effects import Estimated
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.summaries import (
    Reply,
    Summary,
    heavy_tail_notes,
    rope_sentence,
    stacked,
    summary,
    table,
    taken,
    with_interval,
)
from bayescli.commands.common.summaries import interval_name
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Draws
from bayescli.core.models.contrasts import Combinations
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import UsageError
from bayescli.figures import Bars, Figure
from bayescli.inputs.arithmetic.derived import exact_posterior, is_test, vanishing_divisor
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.arithmetic.parser import parse_arithmetic
from bayescli.inputs.numbers import is_number
from bayescli.options.models import FitCommand
from bayescli.phrases import counted, listed, percent, quoted

_NAMED = re.compile(r"\s*([^\W\d][\w. ]*?)\s*=(?!=)(.*)", re.DOTALL)
_NAMED_TABLES = ("means", "contrasts", "slopes", "interactions")


def asked_expressions(
    texts: Sequence[str], names: Sequence[str], effects: Iterable[Mapping[str, Combinations]]
) -> dict[str, Expression]:
    """A quantity without a name is called by its own text.

    A row of the `effects` that could be read as arithmetic, like `20 - 10`, needs backticks.
    """
    rows = [row for each in effects for t in _NAMED_TABLES if t in each for row in each[t].names]
    numeric = [row for row in rows if all(map(is_number, row.split(" - ")))]
    names = [*names, *(row for row in rows if row not in numeric)]
    found: dict[str, Expression] = {}
    for text in texts:
        match = _NAMED.fullmatch(text)
        name, rest = match.groups() if match else (text.strip(), text)
        if name in found:
            raise UsageError(f"--derive: {quoted(name)} is given twice. Rename one.")
        try:
            found[name] = parse_arithmetic(rest.strip(), names, numeric)
        except UsageError as error:
            raise UsageError(f"--derive: {error}") from error
    return found


def drawn(
    expression: Expression, posterior: RegressionPosterior, effects: Sequence[Estimated]
) -> tuple[Array, dict[str, Array]]:
    """Its value in each draw, and the draws that it reads. Another prior may lack a parameter.

    A name that both have is the coefficient's, as is that of a number with its average slope.
    """
    (names, values), read = posterior.draws, {}
    wanted = set(expression.columns) - set(names)
    for found in effects:
        for rows in (rows for name, rows in found.combinations.items() if name in _NAMED_TABLES):
            for name in wanted & set(rows.names):
                read[name] = found.averages.drawn(rows.weights[[rows.names.index(name)]])[0]
    if read:
        kept = posterior.sample.spaced(min(map(len, read.values())))
        read = {name: x[kept] if len(x) > len(kept) else x for name, x in read.items()}
        values = posterior.sample_values[kept]
    for name in set(expression.columns) - set(read):
        read[name] = values[:, list(names).index(name)] if name in names else floats(np.nan)
    read = {name: read[name] for name in expression.columns}
    return floats(np.broadcast_to(expression.evaluate(read), len(values))), read


def _summary(
    name: str,
    expression: Expression,
    posterior: RegressionPosterior,
    effects: Sequence[Estimated],
    options: FitCommand,
) -> tuple[Summary, list[str]]:
    """With the reason for any empty cell."""
    if (exact := exact_posterior(expression, posterior)) is not None:
        columns = summary([name], exact, options)
        return columns, heavy_tail_notes(columns["term"], columns)
    values, draws = drawn(expression, posterior, effects)
    columns = summary([name], [Draws(np.nan_to_num(values))], options, wild=True)
    if undefined := np.isnan(values).mean():
        note = (
            f"{name} is undefined or too large in {percent(undefined)} of the posterior, so it has "
            "no summary. Look for a logarithm or root of a negative number, or a division by zero."
        )
        return {
            key: cells if key == "term" else cells * np.nan for key, cells in columns.items()
        }, [note]
    means = {n for e in effects if not e.effect.is_slope for n in e.combinations["means"].names}
    parameters = set(posterior.draws[0]) - set(posterior.names)
    if divisor := vanishing_divisor(expression, draws, [*draws.keys() - means - parameters]):
        note = (
            f"{name} has no finite mean or sd, as it divides by {divisor.written()}, which the "
            "posterior allows to be zero. Its median, interval and probabilities hold."
        )
        return columns | {"mean": floats([np.nan]), "sd": floats([np.nan])}, [note]
    return columns, heavy_tail_notes(columns["term"], columns)


def _sentence(columns: Summary, expressions: Sequence[Expression], options: FitCommand) -> str:
    clauses, measured = [], []
    for place, expression in enumerate(expressions):
        name = columns["term"][place]
        values = [columns[key][place] for key in ("median", "lower", "upper")]
        if np.isnan(values[0]):
            clauses.append(f"{name} is undefined")
        elif is_test(expression):
            clauses.append(f"{name} has the probability {percent(columns['p_positive'][place])}")
        else:
            clauses.append(f"{name} has the median {with_interval(values, options)}")
            measured.append(place)
    sentence = f"In the posterior, {listed(clauses)}."
    if options.rope is None or not measured:
        return sentence
    return f"{sentence} {rope_sentence(taken(columns, measured), options.rope)}"


def derived_figures(
    columns: Summary, fitted: Fitted, effects: Sequence[Estimated], options: FitCommand
) -> list[Figure]:
    """A density for each that has one, since their units differ, and bars for the comparisons."""
    expressions = _expressions(fitted, effects, options)
    found: list[Figure] = []
    tests = np.array([is_test(expression) for expression in expressions.values()])
    for place, (name, expression) in enumerate(expressions.items()):
        ends = columns["lower"][place], columns["upper"][place]
        if ends[0] < ends[1] and not tests[place]:
            curves = {"posterior": Draws(drawn(expression, fitted.best, effects)[0])}
            title, label = f"The posterior of {name}", interval_name(options)
            found.append(density_chart(title, name, curves, None, [ends], label))
    if tests.any():
        names, chances = [*columns["term"][tests]], columns["p_positive"][tests]
        found.append(Bars("Posterior probabilities", "probability", names, chances))
    return found


def _expressions(
    fitted: Fitted, effects: Sequence[Estimated], options: FitCommand
) -> dict[str, Expression]:
    tables = [found.combinations for found in effects]
    return asked_expressions(options.derive, fitted.best.draws[0], tables)


def derived_reply(fitted: Fitted, effects: Sequence[Estimated], options: FitCommand) -> Reply:
    """The table `derived`."""
    expressions = _expressions(fitted, effects, options)
    counts = [
        len(drawn(expression, fitted.best, effects)[0]) for expression in expressions.values()
    ]
    is_exact = all(
        exact_posterior(expression, fitted.best) is not None for expression in expressions.values()
    )

    def under(posterior: RegressionPosterior) -> Summary:
        others = [replace(found, posterior=posterior) for found in effects]
        return stacked(
            [_summary(*each, posterior, others, options)[0] for each in expressions.items()]
        )

    found = [_summary(*each, fitted.best, effects, options) for each in expressions.items()]
    columns = stacked([cells for cells, _ in found])
    keys = ("mean", "sd", "median", "lower", "upper", "p_positive", "p_rope")
    exact = (
        " A linear one is exact, and needs none." if isinstance(fitted.best, ExactPosterior) else ""
    )
    step = (
        f"Derived: work out {listed(e.written() for e in expressions.values())} in each of "
        f"{counted(min(counts), 'draw')}, which keeps the ties between the coefficients.{exact}"
    )
    return Reply(
        tables={"derived": table(columns, "name", *keys)},
        headline=columns,
        under=under,
        sentence=_sentence(columns, [*expressions.values()], options),
        notes=[note for _, notes in found for note in notes],
        steps=[step],
        draws=0 if is_exact else min(counts),
    )
