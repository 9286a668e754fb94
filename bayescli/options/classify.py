"""The options of `bayescli classify`."""

from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options.base import option
from bayescli.options.common import TableCommand
from bayescli.options.models import OneFormula, Saving


class Classify(Saving, OneFormula, TableCommand):
    """Sort rows or texts into classes by naive Bayes.

        bayescli classify 'label ~ text(body)' examples/messages.csv
        bayescli classify ill examples/patients.csv --save ill.json

    Features may be numbers, factors, and text(COL) for the words of a text. The accuracy is
    cross-validated. A saved model classifies new rows with bayescli predict.
    """

    class_prior: NamedList[float] | None = option(
        "LIST",
        "Probability of each class; the observed shares if left out.",
        numbers.list_of(numbers.probability),
    )
    smoothing: float = option(
        "X", "Added to every count of a level or word.", numbers.positive, 1.0
    )
