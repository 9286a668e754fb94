"""The priors that `--robustness` tries, and what counts as the same estimate."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bayescli.core.conjugate import Improper
from bayescli.core.distributions import Beta
from bayescli.errors import BayesError, NoAnswerError
from bayescli.report import Cell, PriorCase, Robustness

WIDTH_FACTOR = 2.0
WIDTHS = {"narrower": 1 / WIDTH_FACTOR, "wider": WIDTH_FACTOR}
BETA_REFERENCES = {"uniform": Beta(1, 1), "jeffreys": Beta(0.5, 0.5)}
RATE_REFERENCES = {
    "uniform": Improper("uniform"),
    "jeffreys": Improper("jeffreys", -0.5),
    "near-log-uniform": Improper("rate^-0.9", -0.9),
}


def other_priors(prior: Any, references: Mapping[str, Any]) -> dict[str, Any]:
    """The prior in use, at half and at twice its width, and each reference that differs from it."""
    priors = {"as given": prior}
    if not isinstance(prior, Improper):
        priors |= {case: prior.widened(factor) for case, factor in WIDTHS.items()}
    return priors | {name: other for name, other in references.items() if str(other) != str(prior)}


def under_priors(
    priors: Mapping[str, Any],
    answer: Callable[[Any], tuple[Mapping[str, Cell], str]],
    unfit: type[BayesError] = NoAnswerError,
) -> Robustness:
    """Each prior's values and conclusion. One that is `unfit` for the data is no alternative."""
    cases = []
    for name, prior in priors.items():
        with suppress(unfit):
            cases.append(PriorCase(name, str(prior), *answer(prior)))
    return Robustness(cases)


def estimate_conclusion(estimate: Any, given_estimate: Any, given_width: Any) -> str:
    """Estimates agree if none moves by more than an eighth of the given interval's width.

    For a 95% interval that is about half a standard deviation. Arrays are judged as a whole.
    """
    some, every = ("at least one", "every") if np.size(estimate) > 1 else ("the", "the")
    if np.any(abs(estimate - given_estimate) > given_width / 8):
        return f"{some} estimate moves by more than an eighth of its interval"
    return f"{every} estimate stays within an eighth of its interval"


def tail_conclusion(values: Mapping[str, Cell]) -> list[str]:
    """For each tail area that was asked for, which side of 5% and of 95% it is on."""
    words = []
    for key in ("p_below", "p_above", "p_rope"):
        if key in values:
            p: Any = values[key]
            words.append(
                f"{key} is {'under 5%' if p < 0.05 else 'over 95%' if p > 0.95 else 'undecided'}"
            )
    return words
