"""The options of `bayescli predict`."""

from typing import ClassVar

from bayescli.inputs import numbers
from bayescli.options.base import Options, argument, option
from bayescli.options.common import Checked, TableCommand

DECIDING = "Decisions"


class _ModelFile(Options):
    model: str = argument("MODEL", "A file written by --save, or - for standard input.")


class Predict(Checked, TableCommand, _ModelFile):
    """Predict new rows from a saved model.

        bayescli predict examples/house-prices.json examples/houses.csv
        bayescli predict examples/illness.json examples/patients.csv \\
            --cost-fn 5 --cost-reject 0.4 --format table

    Every input row gives one output row, with empty cells where it cannot be predicted. The
    response need not be among the columns. A model of classes also gives the decision with the
    least expected cost.
    """

    default_format: ClassVar[str] = "csv"
    expands_weight: ClassVar[bool] = False
    knows_labels: ClassVar[bool] = True

    cost_fp: float = option("X", "Cost of a false positive.", numbers.positive, 1, section=DECIDING)
    cost_fn: float = option("X", "Cost of a false negative.", numbers.positive, 1, section=DECIDING)
    cost_reject: float | None = option(
        "X", "Cost of declining to decide.", numbers.non_negative, section=DECIDING
    )
    loss_file: str | None = option(
        "FILE", "Losses: a row for each action, a column for each class.", section=DECIDING
    )
    positive: str | None = option(
        "LABEL", "The positive one of a classify model's two classes.", section=DECIDING
    )
