"""The options of `bayescli hierarchical`."""

from typing import Literal

from bayescli.options.base import REQUIRED, choice, option
from bayescli.options.common import Checked, TableCommand, Tails, TwoValued


class Hierarchical(Checked, Tails, TableCommand):
    """What both hierarchies take."""

    group: str | None = option("COL", "The groups' names; row numbers if left out.")
    hyper: Literal["full", "map2", "ml2"] = choice(
        ("full", "map2", "ml2"), "Average over populations, or fit one.", "full"
    )


class HierarchicalBeta(TwoValued, Hierarchical):
    """Estimate many proportions, shrunk towards each other.

        bayescli hierarchical beta --successes deaths --trials at_risk \\
          --group city examples/cities.csv

    The groups' proportions come from one beta distribution, which is learnt from them all. full
    averages over that distribution, map2 takes its most probable value, and ml2 (empirical Bayes)
    maximises the evidence. Rows with the same name are added up. For a row per trial, give its
    outcome as --column, with --group. --above, --below and --rope ask about each group, so
    --above 2% --check 'groups.*.p_above < 0.95' is a gate on flaky tests.
    """

    successes: str | None = option("COL", "The column of successes.")
    trials: str | None = option("COL", "The column of trials.")
    column: str | None = option("COL", "A column with one outcome in each row.")


class HierarchicalNormal(Hierarchical):
    """Combine estimates that have known standard errors.

        bayescli hierarchical normal --estimate effect --se se --group clinic \\
          examples/clinics.csv

    A random-effects meta-analysis: the true effects are normal with standard deviation tau. full
    averages over the mean and tau, map2 takes their most probable values, and ml2 (empirical
    Bayes) maximises the evidence. Rows with the same name are combined by their precision.
    The prior on tau is flat; with few groups, give a --tau-prior such as 'halfnormal(0.5)'.
    """

    estimate: str = option("COL", "The column of estimates.", default=REQUIRED)
    se: str = option("COL", "The column of their standard errors.", default=REQUIRED)
    tau_prior: str = option("DIST", "The prior on tau, cut off below 0.", default="flat")
