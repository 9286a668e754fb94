"""The options of `bayescli survival`."""

from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options.base import REQUIRED, option
from bayescli.options.common import Checked, TableCommand, TwoValued


class Survival(Checked, TwoValued, TableCommand):
    """Find how long things last, with no shape assumed.

        bayescli survival --time months --event left --group plan --at 3,12 \\
          examples/subscribers.csv

    The Bayesian Kaplan-Meier curve, for retention, lifetimes and trials. Each row is one subject,
    followed until the event or until it was last seen. Times may be tied or whole numbers. Groups
    are compared by their restricted mean: the time without the event, up to --until.
    """

    time: str = option("COL", "How long each row was followed.", default=REQUIRED)
    event: str | None = option("COL", "1 where the event happened, or a test like 'status == 2'.")
    censored: str | None = option("COL", "The opposite: 1 where it had not happened yet.")
    group: str | None = option("COL", "The column that names each row's group.")
    baseline: str | None = option(
        "GROUP", "The group to measure from, if not the control or first."
    )
    at: NamedList[float] | None = option(
        "LIST",
        "Give the chance of lasting past these times.",
        numbers.list_of(numbers.non_negative),
    )
    until: float | None = option(
        "T",
        "The restricted mean's end; else the least of the groups' last times.",
        numbers.positive,
    )
