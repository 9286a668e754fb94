"""The options of `bayescli frequentist`."""

from bayescli.inputs import numbers
from bayescli.options._count_rows import CountRows
from bayescli.options.base import amount, option
from bayescli.options.common import BinomialData, Checked, CountsCommand, NormalData, Sided
from bayescli.options.reading import Timed


class FrequentistMean(Checked, Timed, Sided, NormalData, CountsCommand):
    """Get the confidence interval and p-value for a mean.

        bayescli frequentist mean --mean 1 --sd 2 --n 30
        bayescli frequentist mean --column seconds --null 10 --bootstrap 2000 \\
          examples/timings.csv

    This is a z-test with --sigma, and otherwise a t-test. A one-sided test has a one-sided
    interval. `bayescli posterior normal` takes the same data.
    """

    null: float = option("X", "The mean under the null.", numbers.real, 0.0)
    bootstrap: int | None = option(
        "N", "Add a percentile interval from N resamples.", numbers.whole(2, numbers.MAX_DRAWS)
    )


class FrequentistProportion(Sided, CountRows, BinomialData, CountsCommand):
    """Get the exact interval and p-value for a proportion.

        bayescli frequentist proportion --successes 115 --trials 200

    The interval is Clopper and Pearson's, and is one-sided for a one-sided test.
    `bayescli posterior beta` takes the same data.
    """

    null: float = option("P", "The proportion under the null.", numbers.open_probability, 0.5)


class FrequentistPower(Sided, CountsCommand):
    """Find the power of a z-test, or the sample size it needs.

        bayescli frequentist power --null 0 --true 1 --sigma 2 --n 30
        bayescli frequentist power --null 100 --true 105 --sigma 15 --power 0.8

    Give --n for its power, or --power for the least n that reaches it.
    """

    null: float = option("X", "The mean under the null.", numbers.real, 0.0)
    true: float | None = amount("X", "The true mean.", numbers.real, summed=False)
    sigma: float | None = amount(
        "X", "Population standard deviation.", numbers.positive, summed=False
    )
    n: int | None = amount("N", "Sample size.", numbers.whole(1), summed=False)
    power: float | None = option("P", "The power to reach.", numbers.open_probability)
    alpha: float = option("P", "Significance level.", numbers.open_probability, 0.05)
