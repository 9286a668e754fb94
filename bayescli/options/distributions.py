"""The options of the commands that describe, make and sample a distribution."""

from bayescli.inputs import numbers
from bayescli.options.base import argument, one_of, option
from bayescli.options.common import RESULT, Command, TableCommand, Tails, looks_like_distribution

FAMILIES = ("beta", "normal", "gamma", "lognormal", "t", "uniform")


class CredibleInterval(Tails, TableCommand):
    """Summarise a distribution, or a column of draws.

        bayescli credible-interval 'gamma(3,2)' --level 90% --interval hdi
        bayescli credible-interval --column price examples/houses.csv

    The families are beta(a,b), normal(mean,sd), gamma(shape,rate), t(df,loc,scale),
    lognormal(mu,sd) and uniform(lo,hi). A mixture is written '0.5*beta(20,20)+0.5*beta(30,10)',
    and @FILE is the posterior of an earlier JSON result.
    """

    distribution: str | None = argument(
        "DIST", "The distribution.", default=None, accepts=looks_like_distribution
    )
    column: str | None = option("COL", "A column of draws.")


class Elicit(Command):
    """Turn a belief into a prior distribution.

        bayescli elicit beta --between 0.1,0.3 --level 0.9
        bayescli elicit gamma --mean 4 --sd 1.5 --get distribution

    With --between, the distribution holds --level of its mass there, and equal tails outside.
    """

    family: str = argument(
        "FAMILY", f"One of {', '.join(FAMILIES)}.", one_of(FAMILIES), choices=FAMILIES
    )
    between: tuple[float, float] | None = option(
        "A,B", "The range that you believe holds the value.", numbers.bounds
    )
    mean: float | None = option("X", "Your expected value.", numbers.real)
    sd: float | None = option("X", "The standard deviation of your belief.", numbers.positive)
    df: float = option("X", "Degrees of freedom for the family t.", numbers.positive, 3.0)


class SampleCommand(Command):
    """Draw random values from a distribution.

        bayescli sample 'beta(8,6)' --draws 5

    The output is CSV with one column, value. The same call gives the same draws, and different
    distributions give independent ones unless they share a --seed.
    """

    default_format = "csv"

    distribution: str = argument("DIST", "The distribution.")
    draws: int = option("N", "How many values.", numbers.whole(1, numbers.MAX_DRAWS), 1000)
    seed: int | None = option(  # type: ignore[assignment]
        "N", "Seed; if left out, one made from the distribution.", numbers.count, section=RESULT
    )
