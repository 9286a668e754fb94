"""The options of `bayescli regress`."""

from typing import Literal

from bayescli.options.base import choice
from bayescli.options.common import TableCommand
from bayescli.options.models import PRIOR, FitTables, LinearPriors, OneFormula, Sampling, Saving

PriorName = Literal["flat", "ridge", "lasso", "g", "normal"]


class Regress(Sampling, LinearPriors, FitTables, Saving, OneFormula, TableCommand):
    """Fit a linear regression.

        bayescli regress 'price ~ area + age + district' examples/houses.csv
        bayescli regress price examples/houses.csv --prior ridge
        bayescli regress 'height ~ bs(day,5)' examples/growth.csv --plot

    The flat prior equals least squares. Ridge and lasso shrink the slopes of standardized
    columns, g is Zellner's prior, and normal takes your own means and sds in raw units.

    Formulas take + - : * . and 0, log(), sqrt(), exp(), I(x^2), factor(x), poly(x,k) and
    bs(x,df), with `backticks` around odd names.
    """

    prior: PriorName = choice(
        ("flat", "ridge", "lasso", "g", "normal"),
        "Prior on the coefficients.",
        "flat",
        section=PRIOR,
    )
