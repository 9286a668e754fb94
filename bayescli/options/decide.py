"""The options of `bayescli decide`."""

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options.base import REQUIRED, argument, option, switch
from bayescli.options.common import Command, TableCommand
from bayescli.phrases import quoted

_LOSS_NUMBERS = {"squared": (0,), "absolute": (0,), "zero-one": (0, 1), "linear": (2,)}


def _loss(text: str) -> tuple[str, tuple[float, ...]]:
    name, colon, rest = text.strip().lower().partition(":")
    if rest.count(",") + bool(colon) not in _LOSS_NUMBERS.get(name, ()):
        raise InputError(
            f"{quoted(text)} is not a loss. Use squared, absolute, zero-one, zero-one:EPS or "
            "linear:UNDER,OVER."
        )
    values = tuple(map(numbers.non_negative, rest.split(","))) if colon else ()
    if name == "linear" and not all(values):
        raise InputError(f"needs both UNDER and OVER above 0, but is {quoted(text)}.")
    if any(value and not 1e-100 <= value <= 1e100 for value in values):
        raise InputError(f"needs numbers from 1e-100 to 1e100, but is {quoted(text)}.")
    return name, values


class DecideTable(TableCommand):
    """Choose the action with the least expected loss.

        bayescli decide table --probabilities sick=0.2,well=0.8 examples/losses.csv

    FILE has a row for each action, named in its first column, and a column of losses for each
    state. Probabilities are matched to the states by name, or else by place.
    """

    probabilities: NamedList[float] = option(
        "LIST", "The probability of each state.", numbers.list_of(numbers.probability), REQUIRED
    )
    utility: bool = switch("The table holds gains, so more is better.")


class DecideRules(DecideTable):
    """Find what to do after a test, and what the test is worth.

        bayescli decide rules --probabilities sick=0.2,well=0.8 \\
          --likelihood-file examples/outcomes.csv examples/losses.csv

    FILE is the loss table, as for decide table. The likelihood file has a row for each outcome
    of the test and a column for each state, and each column adds up to 1.
    """

    likelihood_file: str = option(
        "FILE", "The chance of each outcome in each state.", default=REQUIRED
    )


class DecideEstimate(Command):
    """Reduce a distribution to the best single estimate.

        bayescli decide estimate 'beta(20,6)' --loss linear:3,1
        bayescli decide estimate 'gamma(3,2)' --loss zero-one:0.1

    The loss is squared (the mean), absolute (the median), zero-one (the mode), zero-one:EPS (1
    unless within EPS) or linear:UNDER,OVER (a cost for each unit too low and too high).
    """

    dist: str = argument("DIST", "A distribution, or @FILE for an earlier posterior.")
    loss: tuple[str, tuple[float, ...]] = option("LOSS", "The cost of an error.", _loss, REQUIRED)
