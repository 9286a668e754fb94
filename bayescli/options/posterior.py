"""The options of `bayescli posterior`."""

from typing import Literal

from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options._count_rows import CountRows
from bayescli.options.base import REQUIRED, amount, choice, option, switch
from bayescli.options.common import (
    BinomialData,
    Checked,
    CountsCommand,
    NormalData,
    TableCommand,
    Tails,
)
from bayescli.options.reading import Timed

MAX_PREDICTED = 10**6


class PoissonData(CountRows):
    """Events in an exposure, typed or from a column."""

    events: int | None = amount("N", "Number of events, or a column.", numbers.count)
    exposure: float | None = amount(
        "X", "Time, area or other exposure, or a column.", numbers.non_negative
    )
    column: str | None = option("COL", "A column with one observation in each row.")
    durations: bool = switch("The column holds waiting times, not counts.")


class PosteriorBeta(Tails, CountRows, BinomialData, CountsCommand):
    """Estimate a proportion from successes and trials.

        bayescli posterior beta --successes 5 --trials 6 --prior 'beta(3,5)'
        bayescli posterior beta --successes 30 --trials 50 --above 0.5 --predict 5

    The prior may be uniform, jeffreys, a beta distribution, a mixture of those, or @FILE for the
    posterior of an earlier JSON result.
    """

    prior: str = option("DIST", "Belief before the data.", default="uniform")
    predict: int | None = option(
        "M", "Predict the successes in M more trials.", numbers.whole(1, MAX_PREDICTED)
    )


class PosteriorNormal(Checked, Timed, Tails, NormalData, CountsCommand):
    """Estimate a mean from measurements.

        bayescli posterior normal --mean 10 --sd 2 --n 30
        bayescli posterior normal --mean -1.5 --n 30 --sigma 3 --prior 'normal(1,2)'

    With a known --sigma, the prior is flat or normal. Otherwise it is proportional to
    1/variance, or nig(mean,kappa,shape,scale). Mixtures are allowed.
    """

    prior: str = option("DIST", "Belief before the data.", default="jeffreys")


class PosteriorGamma(Tails, PoissonData, CountsCommand):
    """Estimate a rate from counts of events or from waiting times.

        bayescli posterior gamma --events 20 --exposure 12.5 --prior 'gamma(2,1)'
        bayescli posterior gamma --events 3 --exposure 10 --predict 2

    A column of counts has an exposure of 1 in each row. The prior may be jeffreys, uniform,
    gamma(shape,rate), a mixture of gammas, or @FILE.
    """

    prior: str = option("DIST", "Belief before the data.", default="jeffreys")
    predict: float | None = option("X", "Predict the events in this exposure.", numbers.positive)


class PosteriorDirichlet(TableCommand):
    """Estimate the shares of several categories.

        bayescli posterior dirichlet --counts red=20,green=3,blue=0

    The categories of a column are taken in sorted order, which is also the order of a
    dirichlet prior's numbers.
    """

    counts: NamedList[int] | None = option(
        "LIST", "The count of each category.", numbers.list_of(numbers.count)
    )
    column: str | None = option("COL", "A column of labels to count.")
    prior: str = option("DIST", "Belief before the data.", default="uniform")


class PosteriorGrid(Timed, Tails, PoissonData, NormalData, BinomialData, CountsCommand):
    """Estimate a proportion, rate or mean under any prior.

        bayescli posterior grid --family binomial --successes 20 --trials 30 \\
          --prior 'normal(0.5,0.1)'

    The data are given as for posterior beta, gamma or normal. The prior is cut to the
    parameter's range, and the posterior is integrated numerically.
    """

    family: Literal["binomial", "poisson", "normal"] = choice(
        ("binomial", "poisson", "normal"), "The kind of data.", REQUIRED
    )
    prior: str = option("DIST", "Belief before the data.", default=REQUIRED)
