"""The options of `bayescli bayes-factor anova`."""

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.options.base import Options, argument, option
from bayescli.options.common import Checked, TableCommand
from bayescli.options.reading import Timed


def _scale(text: str) -> float:
    value = numbers.positive(text)
    if not 0.001 <= value <= 100:
        raise InputError(f"must be from 0.001 to 100 standard deviations, but is {text}.")
    return value


class _Factors(Options):
    formula: str = argument("FORMULA", "Like 'y ~ a * b', with + (1|id) for repeated measures.")


class BayesFactorAnova(Checked, Timed, TableCommand, _Factors):
    """Test which factors and interactions move a mean.

        bayescli bayes-factor anova 'price ~ district' examples/houses.csv
        bayescli bayes-factor anova 'time ~ sleep * task + (1|subject)' \\
          examples/reactions.csv

    It takes a row for each measurement, and compares every model that has the main effects of its
    interactions. Terms like (1|subject) are in all of them, the null too. The priors are those of
    Rouder and others (2012), as in R's anovaBF. Numbers on the right side count as labels.
    """

    scale: float = option("X", "Scale of the prior on the factors' effects.", _scale, 0.5)
    group_scale: float = option("X", "Scale of the prior on the effects of (1|id).", _scale, 1.0)
