"""Where the wrapper's own columns go, so that a script which counts columns keeps working."""

from collections.abc import Iterable
from itertools import dropwhile

# What commands have gained since `robust` and the columns of `--by` were put at the end.
_LATER = {
    "dispersion",
    "effect_lower",
    "effect_median",
    "effect_upper",
    "odds_ratio",
    "odds_ratio_lower",
    "odds_ratio_upper",
    "p_call_right",
    "population_lower",
    "population_median",
    "population_upper",
    "prediction_lower",
    "prediction_upper",
    "predictive_lower",
    "predictive_mean",
    "predictive_upper",
    "probability_lower",
    "probability_upper",
    "tau_lower",
    "tau_upper",
}


def appended(names: Iterable[str], added: Iterable[str]) -> list[str]:
    """`added` after `names`, but ahead of any at their end that came in a later release."""
    names = list(names)
    earlier = len(list(dropwhile(_LATER.__contains__, reversed(names))))
    return [*names[:earlier], *added, *names[earlier:]]
