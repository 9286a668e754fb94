"""The options of `bayescli hierarchical`."""

from typing import Literal

from bayescli.options.base import REQUIRED, choice, option
from bayescli.options.common import TableCommand


class Hierarchical(TableCommand):
    """What both hierarchies take."""

    group: str | None = option("COL", "The groups' names; row numbers if left out.")
    hyper: Literal["full", "map2", "ml2"] = choice(
        ("full", "map2", "ml2"), "Average over populations, or fit one.", "full"
    )


class HierarchicalBeta(Hierarchical):
    """Estimate many proportions, shrunk towards each other.

        bayescli hierarchical beta --successes deaths --trials at_risk \\
          --group city examples/cities.csv

    The groups' proportions come from one beta distribution, which is learnt from them all. full
    averages over that distribution, map2 takes its most probable value, and ml2 (empirical Bayes)
    maximises the evidence. Rows with the same name are added up.
    """

    successes: str = option("COL", "The column of successes.", default=REQUIRED)
    trials: str = option("COL", "The column of trials.", default=REQUIRED)


class HierarchicalNormal(Hierarchical):
    """Combine estimates that have known standard errors.

        bayescli hierarchical normal --estimate effect --se se --group clinic \\
          examples/clinics.csv

    A random-effects meta-analysis: the true effects are normal with standard deviation tau. full
    averages over the mean and tau, map2 takes their most probable values, and ml2 (empirical
    Bayes) maximises the evidence. Rows with the same name are combined by their precision.
    """

    estimate: str = option("COL", "The column of estimates.", default=REQUIRED)
    se: str = option("COL", "The column of their standard errors.", default=REQUIRED)
