"""The options of `bayescli cluster`."""

from bayescli.inputs import numbers
from bayescli.options.base import REQUIRED, option
from bayescli.options.common import Checked, TableCommand


class Cluster(Checked, TableCommand):
    """Find how many kinds of row there are, and which is which.

        bayescli cluster --columns visits,basket examples/shoppers.csv

    A Dirichlet process mixture of normals, each with its own mean and covariance. The columns may
    be in any units, and rounded. The table members gives each row's cluster, and how sure that is:
    print it with --format csv --table members.
    """

    columns: str = option("A,B", "The numeric columns to cluster by.", default=REQUIRED)
    draws: int | None = option(
        "N", "Partitions to keep; 600, or fewer on a large table.", numbers.whole(100, 10**5)
    )
