"""The options of the two classic puzzles of probability."""

from typing import Literal

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.options._count_rows import CountRows
from bayescli.options.base import REQUIRED, amount, choice, option
from bayescli.options.common import Command, CountsCommand, looks_like_distribution
from bayescli.phrases import quoted

_RESULTS = dict.fromkeys(("pos", "positive", "+", "1", "yes", "true"), True)
_RESULTS |= dict.fromkeys(("neg", "negative", "-", "0", "no", "false"), False)


def _probability_or_distribution(text: str) -> float | str:
    return text if looks_like_distribution(text) else numbers.probability(text)


def _result(text: str) -> bool:
    if text.strip().lower() not in _RESULTS:
        raise InputError(f"{quoted(text)} is not a test result. Write them like pos,pos,neg.")
    return _RESULTS[text.strip().lower()]


class DiagnosticTest(CountRows, CountsCommand):
    """Find the chance of disease after a test result.

        bayescli diagnostic-test --prevalence 1% --sensitivity 87.5% \\
          --specificity 97.5% --results pos,pos
        bayescli diagnostic-test --prevalence 1% --tp 44 --fn 7 --fp 13 --tn 45

    Any of the three probabilities may be uncertain, written like 'beta(88,12)'. A study's four
    counts give an uncertain sensitivity and specificity, under uniform priors.
    """

    prevalence: float | str = option(
        "P", "Chance of disease before the test.", _probability_or_distribution, REQUIRED
    )
    sensitivity: float | str | None = option(
        "P", "Chance that a sick person tests positive.", _probability_or_distribution
    )
    specificity: float | str | None = option(
        "P", "Chance that a healthy person tests negative.", _probability_or_distribution
    )
    results: numbers.NamedList[bool] | None = option(
        "LIST", "Results of repeated tests, like pos,pos,neg.", numbers.list_of(_result)
    )
    tp: int | None = amount("N", "Sick and positive in a study.", numbers.count)
    fp: int | None = amount("N", "Healthy but positive.", numbers.count)
    fn: int | None = amount("N", "Sick but negative.", numbers.count)
    tn: int | None = amount("N", "Healthy and negative.", numbers.count)


class MontyHall(Command):
    """Decide whether to switch doors in the game show.

        bayescli monty-hall
        bayescli monty-hall --doors 10 --opened 3 --host random --simulate 10000

    You pick a door, and the host opens others that show no prize. Switching means taking one of
    the other closed doors.
    """

    doors: int = option("N", "Number of doors.", numbers.whole(3), 3)
    opened: int = option("N", "Doors that the host opens.", numbers.count, 1)
    host: Literal["knows", "random"] = choice(
        ("knows", "random"), "Whether the host avoids the prize.", "knows"
    )
    simulate: int | None = option("N", "Also play N games.", numbers.whole(1, numbers.MAX_DRAWS))
