"""What a Bayes factor means: the posterior it gives, and Jeffreys' words for it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.errors import InputError

_ROUNDING = 1e-9  # keeps a factor of exactly 1, 3, 10 or 100 in one grade
_LIMITS = np.log([1, 3, 10, 100]) + _ROUNDING
_GRADES = ("weak", "moderate", "strong", "decisive")
_WORDS = np.array(
    [
        *(f"{grade} evidence for the null" for grade in reversed(_GRADES)),
        "no evidence either way",
        *(f"{grade} evidence for the alternative" for grade in _GRADES),
    ]
)


def grade(log_bf10: ArrayLike) -> NDArray[np.intp]:
    """From -4, decisive for the null, through -1 and 1, weak, to 4, decisive against it."""
    logs = floats(log_bf10)
    return np.asarray(np.searchsorted(_LIMITS, np.abs(logs)) * np.sign(logs), np.intp)


def interpretation(log_bf10: ArrayLike) -> NDArray[np.str_]:
    """Weak up to a factor of 3, moderate to 10, strong to 100, then decisive; and for whom."""
    return np.asarray(_WORDS[grade(log_bf10) + len(_GRADES)])


def strength(log_bf: float) -> str:
    """The grade in one word, whichever side it favours."""
    return _GRADES[max(abs(int(grade(log_bf))), 1) - 1]


def log_p_null(log_bf10: ArrayLike, prior_odds: float = 1.0) -> Array:
    """The log posterior probability of the null, given odds of the alternative to the null."""
    if not prior_odds > 0:
        raise InputError(f"prior_odds must be above 0, but is {prior_odds:g}.")
    return floats(special.log_expit(-floats(log_bf10) - np.log(prior_odds)))
