"""The options of `bayescli bayes-factor`."""

import math

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options._count_rows import CountRows
from bayescli.options.base import amount, option
from bayescli.options.common import (
    BinomialData,
    Checked,
    Command,
    CountsCommand,
    Sided,
    TableCommand,
)
from bayescli.options.reading import Timed
from bayescli.phrases import quoted


def _width(text: str) -> float:
    value = numbers.positive(text)
    if not 1e-100 <= value <= 1e100:
        raise InputError(f"must be from 1e-100 to 1e100, but is {text}.")
    return value


def _correlation(text: str) -> float:
    value = numbers.real(text)
    if abs(value) > 1:
        raise InputError(f"must be a correlation from -1 to 1, but is {text}.")
    return value


def _two_columns(text: str) -> tuple[str, str]:
    first, _, second = text.partition(",")
    if not (first and second) or "," in second:
        raise InputError(f"needs the names of two columns, like x,y, but is {quoted(text)}.")
    return first, second


def _cells(text: str) -> list[list[int]]:
    rows = [[numbers.count(n) for n in row.split(",")] for row in text.strip("; ").split(";")]
    if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(
            "needs 2 or more rows of equal length, with 2 or more counts in each, in quotes like "
            f"'10,20;30,40', but is {quoted(text)}."
        )
    return rows


class BayesFactor(Sided, Command):
    """What every Bayes factor takes."""

    prior_odds: float = option(
        "X", "Prior odds of the alternative to the null.", numbers.positive, 1.0
    )


class BayesFactorCoin(BayesFactor, CountRows, BinomialData, CountsCommand):
    """Test whether a coin, or any proportion, is as claimed.

        bayescli bayes-factor coin --heads 115 --flips 200
        bayescli bayes-factor coin --successes 9 --trials 30 --null 1/6 \\
          --prior 'beta(2,4)' --alternative greater

    The null fixes the chance of heads. The alternative gives it a prior: uniform, jeffreys, a
    beta distribution, a mixture of those, or @FILE. The exact p-value is shown too.
    """

    heads: int | None = amount("N", "The same as --successes.", numbers.count, at_most="flips")
    flips: int | None = amount("N", "The same as --trials.", numbers.count)
    null: float = option("P", "The chance under the null.", numbers.open_probability, 0.5)
    prior: str = option("DIST", "The chance under the alternative.", default="uniform")


class BayesFactorTTest(Checked, Timed, BayesFactor, CountsCommand):
    """Test a mean, or the difference between two means.

        bayescli bayes-factor t-test --t 3.5 --n 20
        bayescli bayes-factor t-test --column glucose --group ill --baseline no \\
          --alternative greater examples/patients.csv

    The alternative has a Cauchy prior on the effect size, the difference in standard deviations.
    Two groups share one variance. The difference is the other group minus the baseline, or
    --column minus --paired. With --id, each subject has a row in both groups, and the test is
    paired.
    """

    t: float | None = amount("X", "The t statistic.", numbers.real, summed=False)
    n: int | None = amount(
        "N", "Values, pairs, or the first group.", numbers.whole(1), summed=False
    )
    n2: int | None = amount("N", "Size of the second group.", numbers.whole(1), summed=False)
    column: str | None = option("COL", "A column with one observation in each row.")
    group: str | None = option("COL", "A column with the labels of two groups.")
    baseline: str | None = option("LABEL", "The group that is subtracted.")
    paired: str | None = option("COL", "A column to subtract, row by row.")
    id: str | None = option("COL", "The subjects, which pair the two groups' rows.")
    null: float = option("X", "The mean or difference under the null.", numbers.real, 0.0)
    scale: float = option("X", "Scale of the Cauchy prior.", _width, math.sqrt(0.5))


class BayesFactorCorrelation(Checked, Timed, BayesFactor, CountsCommand):
    """Test whether two measurements are correlated.

        bayescli bayes-factor correlation --r 0.6 --n 20
        bayescli bayes-factor correlation --columns area,price examples/houses.csv

    The alternative stretches a beta(1/kappa,1/kappa) prior from -1 to 1, so a kappa of 1 is
    uniform, and a smaller one expects a weaker correlation. For long rows, give --column,
    --group and --id: each subject's values in the two groups make a pair.
    """

    r: float | None = amount("X", "Pearson's correlation.", _correlation, summed=False)
    n: int | None = amount("N", "Number of pairs.", numbers.count, summed=False)
    columns: tuple[str, str] | None = option("X,Y", "Two columns of numbers.", _two_columns)
    column: str | None = option("COL", "For long rows, the one column of numbers.")
    group: str | None = option("COL", "For long rows, the labels of the two measurements.")
    id: str | None = option("COL", "For long rows, the subjects that pair them.")
    kappa: float = option("X", "Width of the prior.", _width, 1.0)


class BayesFactorContingency(BayesFactor, TableCommand):
    """Test whether two sets of categories are associated.

        bayescli bayes-factor contingency --cells '9,4,20;3,12,8'
        bayescli bayes-factor contingency --columns smoker,ill examples/patients.csv

    The row totals are taken as fixed. With --columns X,Y the labels of X are the rows, and both
    are sorted. In a 2 x 2 table, greater means that the first row has the greater share in the
    first column.
    """

    cells: list[list[int]] | None = option("ROWS", "Counts, with ; between the rows.", _cells)
    columns: tuple[str, str] | None = option("X,Y", "Two columns of labels.", _two_columns)


class BayesFactorCounts(BayesFactor):
    """Compare two accounts of counts, or find conserved DNA.

        bayescli bayes-factor counts --counts 18,1,0,1 --null dirichlet:5,5,5,5 \\
          --prior dirichlet:10,1,1,1
        bayescli bayes-factor counts --counts 40,30,30 --null 1/3,1/3,1/3 \\
          --prior uniform
        bayescli bayes-factor counts --alignment examples/alignment.fasta

    The null is a list of fixed shares, `equal`, or like the alternative a Dirichlet distribution or
    a mixture of those. uniform, the default null, does not mean equal shares: it means that the
    shares are unknown, and could be anything. The default alternative says that any one category
    dominates: the even mixture of dirichlet(10,1,...,1) and its rotations. Bases are in the order
    A, C, G, T.
    """

    counts: NamedList[int] | None = option(
        "LIST", "The count of each category.", numbers.list_of(numbers.count)
    )
    alignment: str | None = option("FASTA", "Aligned DNA or RNA, to test site by site.")
    null: str = option(
        "LIST|DIST", "Fixed shares like 1/2,1/4,1/4, or their prior.", default="uniform"
    )
    prior: str | None = option("DIST", "The shares under the alternative.")
