"""`--derive`: any function of the coefficients, the parameters and the effects."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.models.effects import EffectEstimates
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.summaries import (
    heavy_tail_notes,
    rope_sentence,
    stacked,
    summary,
    table,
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
from bayescli.report import Report, Rows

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


class Derived:
    """One quantity under one posterior: its `summary`, with `notes` on any empty cell."""

    def __init__(
        self,
        name: str,
        expression: Expression,
        posterior: RegressionPosterior,
        effects: Sequence[EffectEstimates],
        options: FitCommand,
    ) -> None:
        self.name, self.expression, self._posterior = name, expression, posterior
        self._effects, self.exact = effects, exact_posterior(expression, posterior)
        marginals = self.exact or [Draws(np.nan_to_num(self.values))]
        self.summary = summary([name], marginals, options, wild=not self.exact)
        self.notes = heavy_tail_notes(self.summary["term"], self.summary)
        if not self.exact:
            self._blank_what_is_undefined()

    @cached_property
    def _read(self) -> tuple[dict[str, Array], int]:
        """The draws that it reads, and their number. Another prior may lack a parameter.

        A name that both have is the coefficient's, as is that of a number with its average slope.
        """
        posterior, columns = self._posterior, self.expression.columns
        (names, values), read = posterior.draws, {}
        wanted = set(columns) - set(names)
        for found in self._effects:
            for rows in (rows for t, rows in found.combinations.items() if t in _NAMED_TABLES):
                for name in wanted & set(rows.names):
                    read[name] = found.averages.drawn(rows.weights[[rows.names.index(name)]])[0]
        if read:
            kept = posterior.sample.spaced(min(map(len, read.values())))
            read = {name: x[kept] if len(x) > len(kept) else x for name, x in read.items()}
            values = posterior.sample_values[kept]
        for name in set(columns) - set(read):
            read[name] = values[:, list(names).index(name)] if name in names else floats(np.nan)
        return {name: read[name] for name in columns}, len(values)

    @cached_property
    def values(self) -> Array:
        """Its value in each draw."""
        draws, count = self._read
        return floats(np.broadcast_to(self.expression.evaluate(draws), count))

    def _blank_what_is_undefined(self) -> None:
        name, draws, posterior = self.name, self._read[0], self._posterior
        means = (e.combinations["means"].names for e in self._effects if not e.effect.is_slope)
        others = set(posterior.draws[0]).difference(posterior.names).union(*means)
        if undefined := np.isnan(self.values).mean():
            self.summary |= {key: floats([np.nan]) for key in self.summary if key != "term"}
            self.notes = [
                f"{name} is undefined or too large in {percent(undefined)} of the posterior, so it "
                "has no summary. Look for a logarithm or root of a negative number, or a division "
                "by zero."
            ]
        elif divisor := vanishing_divisor(self.expression, draws, [*draws.keys() - others]):
            self.summary |= {"mean": floats([np.nan]), "sd": floats([np.nan])}
            self.notes = [
                f"{name} has no finite mean or sd, as it divides by {divisor.written()}, which the "
                "posterior allows to be zero. Its median, interval and probabilities hold."
            ]


def derived_quantities(
    fitted: Fitted,
    posterior: RegressionPosterior,
    effects: Sequence[EffectEstimates],
    options: FitCommand,
) -> list[Derived]:
    """Those that were asked for, under the fit's own `posterior` or that of another prior."""
    if not options.derive:
        return []
    tables = [found.combinations for found in effects]
    asked = asked_expressions(options.derive, fitted.best.draws[0], tables)
    return [Derived(*each, posterior, effects, options) for each in asked.items()]


def _sentence(every: list[Derived], options: FitCommand) -> str:
    clauses, measured = [], []
    for found in every:
        name, values = found.name, [found.summary[key][0] for key in ("median", "lower", "upper")]
        if np.isnan(values[0]):
            clauses.append(f"{name} is undefined")
        elif is_test(found.expression):
            clauses.append(f"{name} has the probability {percent(found.summary['p_positive'][0])}")
        else:
            clauses.append(f"{name} has the median {with_interval(values, options)}")
            measured.append(found.summary)
    sentence = f"In the posterior, {listed(clauses)}."
    if options.rope is None or not measured:
        return sentence
    return f"{sentence} {rope_sentence(stacked(measured), options.rope)}"


def derived_figures(every: list[Derived], options: FitCommand) -> Iterator[Figure]:
    """A density for each that has one, since their units differ, and bars for the comparisons."""
    tests = {d.name: d.summary["p_positive"][0] for d in every if is_test(d.expression)}
    for found in every:
        ends = found.summary["lower"][0], found.summary["upper"][0]
        if ends[0] < ends[1] and found.name not in tests:
            title, curves = f"The posterior of {found.name}", {"posterior": Draws(found.values)}
            yield density_chart(title, found.name, curves, None, [ends], interval_name(options))
    if tests:
        yield Bars("Posterior probabilities", "probability", [*tests], [*tests.values()])


def add_derived(
    report: Report, every: list[Derived], fitted: Fitted, options: FitCommand
) -> tuple[list[str], list[str], float]:
    """The table `derived` and its notes. The result is as for `add_effects`."""
    keys = ("mean", "sd", "median", "lower", "upper", "p_positive", "p_rope")
    report.tables["derived"] = Rows.of(table(stacked([d.summary for d in every]), "name", *keys))
    report.notes += [note for found in every for note in found.notes]
    count = min(len(found.values) for found in every)
    step = (
        f"Derived: work out {listed(found.expression.written() for found in every)} in each of "
        f"{counted(count, 'draw')}, which keeps the ties between the coefficients."
    ) + " A linear one is exact, and needs none." * isinstance(fitted.best, ExactPosterior)
    return [_sentence(every, options)], [step], np.inf if all(d.exact for d in every) else count
