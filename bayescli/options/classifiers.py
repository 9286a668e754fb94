"""The options of `bayescli confusion` and `bayescli roc`."""

from typing import Literal

from bayescli.inputs import numbers
from bayescli.options._count_rows import CountRows
from bayescli.options.base import REQUIRED, amount, choice, option
from bayescli.options.common import CountsCommand, TableCommand, TwoValued

_PREVALENCE = "The share of positives in use, if not as in the data."


class Confusion(TwoValued, CountRows, CountsCommand):
    """Rate a classifier from its right and wrong calls.

        bayescli confusion --tp 20 --fp 13 --fn 7 --tn 45
        bayescli confusion --tp 44 --fp 13 --fn 7 --tn 45 --prevalence 5%

    Give the four counts, or the columns --truth and --predicted. Each metric comes with its
    observed value and a credible interval under a uniform prior.
    """

    tp: int | None = amount("N", "True positives, or a column.", numbers.count)
    fp: int | None = amount("N", "False positives, or a column.", numbers.count)
    fn: int | None = amount("N", "False negatives, or a column.", numbers.count)
    tn: int | None = amount("N", "True negatives, or a column.", numbers.count)
    truth: str | None = option("COL", "The column of true classes.")
    predicted: str | None = option("COL", "The column of predicted classes.")
    prevalence: float | None = option("P", _PREVALENCE, numbers.open_probability)


class Roc(TwoValued, TableCommand):
    """Rate a score by its ROC curve, and choose a threshold.

        bayescli roc --truth ill --score glucose examples/patients.csv
        bayescli roc --truth status --positive abnormal --score rating \\
          --weight patients --cost-fn 5 examples/ratings.csv

    A case is called positive at or beyond the threshold. The best threshold has the least
    expected cost; without costs it is Youden's, with the most sensitivity + specificity.
    """

    expands_weight = False  # its weights may be fractions, and the curve uses them itself

    truth: str = option("COL", "The column of true classes.", default=REQUIRED)
    score: str = option("COL", "The column of scores.", default=REQUIRED)
    weight: str | None = option("COL", "The number of cases in each row.")
    direction: Literal["higher", "lower"] = choice(
        ("higher", "lower"), "Which scores point to a positive.", "higher"
    )
    cost_fp: float | None = option(
        "X", "Cost of a false positive; 1 if left out.", numbers.positive
    )
    cost_fn: float | None = option(
        "X", "Cost of a false negative; 1 if left out.", numbers.positive
    )
    prevalence: float | None = option("P", _PREVALENCE, numbers.open_probability)
