"""Summaries of a fit's quantities as columns, and the sentences that read them."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.summaries import interval_name
from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.summaries import undefined_moments
from bayescli.core.posterior import Marginals
from bayescli.options.common import Command
from bayescli.options.models import FitCommand
from bayescli.phrases import digits_to_separate, listed, number, percent
from bayescli.report import PriorCase, Robustness, input_names

Summary: TypeAlias = dict[str, Array]  # term, mean, sd, lower, upper, p_positive, median, p_rope
Rope: TypeAlias = tuple[float, float] | None

_FIRST_FEW = slice(3)
MOST_STATED = 4  # quantities whose numbers a sentence gives; of more, it picks out none


def coefficient_columns(names: Sequence[str], marginals: Marginals, options: Command) -> Summary:
    """`term mean sd lower upper p_positive`.

    `marginals` is one distribution whose parameters run over the coefficients, or one for each.
    """
    parts = [marginals] if isinstance(marginals, Distribution) else marginals
    summaries = [
        (part.mean, part.sd, *part.interval(options.level, options.interval), _above_zero(part))
        for part in parts
    ]
    keys = ("mean", "sd", "lower", "upper", "p_positive")
    cells = np.hstack([np.zeros((5, 0)), *(np.vstack(summary) for summary in summaries)])
    return {"term": np.array(names, object), **dict(zip(keys, cells, strict=True))}


def _above_zero(marginal: Distribution) -> Array:
    """A coefficient that is exactly 0 is not positive."""
    return np.where(marginal.sd == 0, marginal.median > 0, marginal.sf(0.0))


def summary(
    names: Sequence[str], marginals: Marginals, options: FitCommand, wild: bool = False
) -> Summary:
    """Draws that may be `wild` have no mean or sd where their tails are too heavy for one."""
    parts = [marginals] if isinstance(marginals, Distribution) else marginals
    columns = coefficient_columns(names, marginals, options)
    columns["median"] = np.hstack([[], *(part.median for part in parts)])
    if options.rope is not None:
        columns["p_rope"] = np.hstack([[], *(part.mass(*options.rope) for part in parts)])
    for place, part in enumerate(parts):
        for key in undefined_moments(part) if wild and isinstance(part, Draws) else ():
            columns[key][place] = np.nan
    return columns


def table(columns: Summary, first: str, *keys: str) -> Summary:
    """The names under the heading `first`, and those of the `keys` that exist."""
    return {first: columns["term"]} | {key: columns[key] for key in keys if key in columns}


def stacked(summaries: Sequence[Summary]) -> Summary:
    """The rows of all, in the columns that they share."""
    keys = [key for key in summaries[0] if all(key in each_summary for each_summary in summaries)]
    return {key: np.concatenate([each_summary[key] for each_summary in summaries]) for key in keys}


def taken(columns: Mapping[str, Array], rows: Sequence[int] | Indices | Mask | slice) -> Summary:
    """Some of the rows."""
    return {key: values[rows] for key, values in columns.items()}


def slopes(columns: Mapping[str, Array]) -> Summary:
    """All the coefficients but the intercepts, unless there are no others."""
    rows = np.array([name.rpartition("~")[2] != "Intercept" for name in columns["term"]], bool)
    return taken(columns, rows if rows.any() else ~rows)


def clearest(columns: Mapping[str, Array], most: int) -> Indices:
    """The rows furthest from zero for their uncertainty, in the order of the table."""
    with np.errstate(all="ignore"):
        clarity = abs(columns["mean"] / (columns["upper"] - columns["lower"]))
    return np.sort(np.argsort(-clarity, kind="stable")[:most])


def estimates(columns: Mapping[str, Array]) -> Array:
    """The means, and where there is none the median, or else the middle of the interval."""
    middles = columns.get("median", (columns["lower"] + columns["upper"]) / 2)
    return floats(np.where(np.isnan(columns["mean"]), middles, columns["mean"]))


def heavy_tail_notes(names: Array, columns: Summary) -> list[str]:
    """Why cells of `mean` and `sd` are empty."""
    lacking = {"a mean or an sd": np.isnan(columns["mean"])}
    lacking["an sd"] = np.isnan(columns["sd"]) & ~np.isnan(columns["mean"])
    return [
        f"The tails of {listed(names[rows], most=4)} are too heavy to give {moments}. "
        "The intervals and probabilities still hold."
        for moments, rows in lacking.items()
        if rows.any()
    ]


def with_interval(values: Sequence[float] | Array, options: FitCommand, word: str = "") -> str:
    """`8.66 at dose=1 (95% interval 4.284 to 13.04)`, from an estimate and the two ends."""
    digits = digits_to_separate(*values[1:])
    estimate, lower, upper = (number(value, digits) for value in values)
    level = percent(options.level, 6)
    return f"{f'{estimate} {word}'.strip()} ({level} interval {lower} to {upper})"


def rope_sentence(columns: Summary, rope: tuple[float, float]) -> str:
    """The answer to --rope: for each of a few quantities, or its range over many."""
    chances, (lower, upper) = columns["p_rope"], (number(end, 15) for end in rope)
    each = [
        f"{'under 0.01%' if chance < 1e-4 else chance_in_words(chance)} for {name}"
        for name, chance in zip(columns["term"], chances, strict=True)
    ]
    found = f"is {listed(each)}"
    if len(each) > MOST_STATED:
        found = f"runs from {each[chances.argmin()]} to {each[chances.argmax()]}"
    return f"The probability of lying between {lower} and {upper} {found}."


def _side(lower: float, upper: float, rope: Rope) -> str:
    if np.isnan(lower):
        return "is undefined"
    if rope is None:
        return (
            "lies above zero" if lower > 0 else "lies below zero" if upper < 0 else "includes zero"
        )
    if rope[0] <= lower and upper <= rope[1]:
        return "lies inside the rope"
    if lower > rope[1] or upper < rope[0]:
        return f"lies {'above' if lower > rope[1] else 'below'} the rope"
    return f"{_side(lower, upper, None)} and overlaps the rope"


def sides(columns: Mapping[str, Array], rope: Rope = None) -> str:
    """Where each interval lies, like `lies above zero for a; it includes zero for b`."""
    names: dict[str, list[str]] = {}
    for term, lower, upper in zip(*(columns[k] for k in ("term", "lower", "upper")), strict=True):
        names.setdefault(_side(lower, upper, rope), []).append(term)
    clauses = {side: f"{side} for {listed(names[side], most=6)}" for side in sorted(names)}
    clear = [clauses.pop(s) for s in ("lies above zero", "lies below zero") if s in clauses]
    first = ", and ".join(clear).replace(", and lies below", ", and below")
    return "; it ".join(filter(None, [first, *clauses.values()]))


def conclusion_step(columns: Mapping[str, Array], options: Command) -> str:
    """The last of a fit's worked steps."""
    return (
        f"Conclusion: each coefficient has its {interval_name(options)}, and the interval "
        f"{sides(slopes(columns))}."
    )


def robustness(
    fitted: Fitted,
    given: Summary,
    under: Callable[[RegressionPosterior], Summary],
    rows: Indices | slice = _FIRST_FEW,
    keys: Sequence[str] = (),
    rope: Rope = None,
) -> Robustness:
    """Some quantities under each of the fit's priors: estimates for a few `rows`, and `keys`."""
    # One kind of estimate for all the priors, or the rows could not be compared.
    lacking, cases = np.isnan(given["mean"]), []
    names = input_names(given["term"][rows], ["case", "prior", *keys]).values()
    for case, prior, posterior in fitted.under_other_priors():
        columns = given if posterior is None else under(posterior)
        centres = estimates(columns | {"mean": np.where(lacking, np.nan, columns["mean"])})
        values = dict(zip(names, centres[rows].tolist(), strict=True))
        values |= {key: columns[key][0] for key in keys if key in columns}
        cases.append(PriorCase(case, prior, values, f"the interval {sides(columns, rope)}"))
    return Robustness(cases)
