"""What the questions share: summaries of quantities, their words, and --robustness."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.models import coefficients
from bayescli.commands.common.models.alternatives import alternative_posteriors
from bayescli.commands.common.models.fitted import Fitted
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.averages import Marginals
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.numerics.logs import log
from bayescli.core.sampling.pareto import UNRELIABLE, pareto_khat
from bayescli.figures import Figure
from bayescli.options.models import FitCommand
from bayescli.phrases import digits_to_separate, listed, number, percent
from bayescli.report import PriorCase, Robustness, input_names

Summary: TypeAlias = dict[str, Array]  # term, mean, sd, lower, upper, p_positive, median, p_rope
Rope: TypeAlias = tuple[float, float] | None

_NO_VARIANCE = 0.5  # the shape of a tail beyond which squares have no mean
_MOST_COMPARED, _FEW_VALUES = 3, 50


@dataclass(frozen=True, kw_only=True)
class Answer:
    """To one kind of question. `under` works the `headline` out again from another posterior."""

    tables: dict[str, Summary]
    values: dict[str, float] = field(default_factory=dict)
    headline: Summary
    under: Callable[[RegressionPosterior], Summary]
    sentence: str
    notes: list[str]
    steps: list[str]
    figures: Callable[[], list[Figure]]


def _tail_shape(draws: Draws) -> float:
    """Draws of a few values, such as those of a comparison, have no tail."""
    distances = np.unique(abs(draws.values - draws.median))
    if distances[-1] > 1e140:
        return np.inf
    return pareto_khat(log(distances[1:])) if len(distances) > _FEW_VALUES else 0.0


def summary(
    names: Sequence[str], marginals: Marginals, options: FitCommand, wild: bool = False
) -> Summary:
    """Draws that may be `wild` have no mean or sd where their tails are too heavy for one."""
    parts = [marginals] if isinstance(marginals, Distribution) else marginals
    columns = coefficients.coefficient_columns(names, marginals, options)
    columns["median"] = np.hstack([[], *(part.median for part in parts)])
    if options.rope is not None:
        columns["p_rope"] = np.hstack([[], *(part.mass(*options.rope) for part in parts)])
    for place, part in enumerate(parts):
        if wild and isinstance(part, Draws) and (shape := _tail_shape(part)) > _NO_VARIANCE:
            columns["sd"][place] = np.nan
            columns["mean"][place] = np.nan if shape > UNRELIABLE else columns["mean"][place]
    return columns


def table(columns: Summary, first: str, *keys: str) -> Summary:
    """The names under the heading `first`, and those of the `keys` that exist."""
    return {first: columns["term"]} | {key: columns[key] for key in keys if key in columns}


def stacked(summaries: Sequence[Summary]) -> Summary:
    """The rows of all, in the columns that they share."""
    keys = [key for key in summaries[0] if all(key in own for own in summaries)]
    return {key: np.concatenate([own[key] for own in summaries]) for key in keys}


def estimates(columns: Summary) -> Array:
    """The means, and the median where there is none."""
    return floats(np.where(np.isnan(columns["mean"]), columns["median"], columns["mean"]))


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


def rope_sentence(subjects: Sequence[str], chances: Array, rope: tuple[float, float]) -> str:
    """The answer to --rope, for one quantity or a few."""
    words = ["under 0.01%" if chance < 1e-4 else chance_in_words(chance) for chance in chances]
    lower, upper = (number(end, 15) for end in rope)
    each = listed(f"{word} for {subject}" for word, subject in zip(words, subjects, strict=True))
    return f"The probability of lying between {lower} and {upper} is {each}."


def _side(lower: float, upper: float, rope: Rope) -> str:
    if rope is None:
        return (
            "lies above zero" if lower > 0 else "lies below zero" if upper < 0 else "includes zero"
        )
    if rope[0] <= lower and upper <= rope[1]:
        return "lies inside the rope"
    if lower > rope[1] or upper < rope[0]:
        return f"lies {'above' if lower > rope[1] else 'below'} the rope"
    return f"{_side(lower, upper, None)} and overlaps the rope"


def _conclusion(columns: Mapping[str, Array], rope: Rope) -> str:
    sides: dict[str, list[str]] = {}
    for term, lower, upper in zip(*(columns[k] for k in ("term", "lower", "upper")), strict=True):
        sides.setdefault(
            "is undefined" if np.isnan(lower) else _side(lower, upper, rope), []
        ).append(term)
    found = (f"{side} for {listed(terms, most=6)}" for side, terms in sorted(sides.items()))
    return f"the interval {', and '.join(found)}"


def robustness(answers: Sequence[Answer], fitted: Fitted, rope: Rope) -> Robustness:
    """The quantities that were asked for, under each of the fit's other priors."""
    cases: list[PriorCase] = []
    for case, prior, posterior in alternative_posteriors(fitted):
        columns = stacked(
            [a.headline if posterior is None else a.under(posterior) for a in answers]
        )
        if not cases:
            # One kind of estimate for all the priors, or the rows could not be compared.
            by_median = np.isnan(columns["mean"])
            single = ["lower", "upper", "p_positive", "p_rope"] if len(by_median) == 1 else []
        centres = np.where(by_median, columns["median"], columns["mean"])
        names = input_names(columns["term"][:_MOST_COMPARED], ["case", "prior", *single]).values()
        values = dict(zip(names, centres.tolist(), strict=False))
        values |= {key: columns[key][0] for key in single if key in columns}
        cases.append(PriorCase(case, prior, values, _conclusion(columns, rope)))
    return Robustness(cases)
