"""The options of `bayescli bayes-rule`."""

from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options.base import REQUIRED, option
from bayescli.options.common import Command


class BayesRule(Command):
    """Update the probabilities of a few hypotheses.

        bayescli bayes-rule --prior fair=0.95,trick=0.05 --likelihood 0.5,1 \\
          --repeat 5
        bayescli bayes-rule --prior a=1/3,b=2/3 --likelihood 0.9,0.2 \\
          --likelihood b=0.5,a=0.1

    A likelihood is the probability, or the density, of one observation under each hypothesis.
    Observations are taken to be independent under every hypothesis.
    """

    prior: NamedList[float] = option(
        "LIST",
        "The probability of each hypothesis.",
        numbers.list_of(numbers.probability),
        REQUIRED,
    )
    likelihood: tuple[NamedList[float], ...] = option(
        "LIST",
        "How well each hypothesis predicts an observation.",
        numbers.list_of(numbers.non_negative),
        REQUIRED,
        repeatable=True,
    )
    repeat: int = option("N", "All the observations were seen N times.", numbers.whole(1), 1)
