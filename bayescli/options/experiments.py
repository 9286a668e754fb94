"""The options of `bayescli compare metrics`, `compare paired` and `plan metrics`."""

from bayescli.inputs import numbers
from bayescli.inputs.arms import MOST_ARMS
from bayescli.inputs.numbers import NamedList
from bayescli.options.base import REQUIRED, option, switch
from bayescli.options.common import Checked, TableCommand, Tails, TwoValued
from bayescli.options.compare import ArmColumn, Arranged, Planned
from bayescli.options.reading import Timed


class Metrics(TwoValued):
    """What is measured on an experiment's units."""

    metric: tuple[str, ...] = option(
        "METRIC",
        "A mean COL, a ratio of sums COL/COL, or a quantile like p95(COL).",
        default=REQUIRED,
        repeatable=True,
    )
    unit: str | None = option("COL", "Rows are events: add them up for each value of COL.")
    covariate: tuple[str, ...] = option(
        "METRIC=COL", "Adjust for a value from before the experiment.", repeatable=True
    )
    cap: tuple[str, ...] = option(
        "METRIC=X", "Lower larger values to a number, or a quantile like p99.", repeatable=True
    )
    sequential: bool = switch("The verdict stays valid however often one looks.")


class CompareMetrics(Metrics, ArmColumn, Arranged):
    """Read out an experiment: means, ratios and quantiles.

        bayescli compare metrics --group arm --metric revenue \\
          --metric clicks/sessions --metric 'p95(latency)' \\
          --minimize 'p95(latency)' examples/users.csv
        bayescli compare metrics --group arm --metric minutes \\
          --covariate minutes=pre_minutes examples/users.csv

    Each row is one unit, such as a user, and nothing is assumed of the rows' distribution. Gives
    each arm's difference and lift from the baseline on every metric, and checks the split. A
    guardrail is --check 'metrics.latency[B].lift_upper < 2%'. --cumulative implies --sequential.
    """

    group: str = option("COL", "The column that names each row's arm.", default=REQUIRED)
    minimize: tuple[str, ...] = option("METRIC", "Lower is better here.", repeatable=True)
    split: NamedList[float] | None = option(
        "LIST", "The arms' planned shares; equal if left out.", numbers.list_of(numbers.positive)
    )
    lift_prior: str | None = option("DIST", "A sceptical prior on every lift, like normal(0,0.1).")


class ComparePaired(Tails, TwoValued, Timed, Checked, TableCommand):
    """Compare two results on the same items.

        bayescli compare paired --columns old,new examples/answers.csv
        bayescli compare paired --columns pre_minutes,minutes --above 0.5 \\
          examples/users.csv

    Each row is one item, such as a test case, with the results of two models or builds. These are
    right or wrong, or else numbers. The difference is the second minus the first, and --above,
    --below and --rope ask about it.
    """

    columns: str = option("OLD,NEW", "The two columns of results.", default=REQUIRED)
    unit: str | None = option("COL", "Rows repeat items: average them for each value of COL.")
    lower_is_better: bool = switch("The better result is the lower one.")


class PlanMetrics(Metrics, Planned, Checked, TableCommand):
    """Find how many units and days an experiment needs.

        bayescli plan metrics --metric minutes --lift 3% --per-day 200 \\
          examples/users.csv
        bayescli plan metrics --metric minutes --covariate minutes=pre_minutes \\
          --lift 3% --arms 3 examples/users.csv

    The rows are units from before the test. It is settled once `compare metrics` finds an arm with
    this --lift better than the baseline with probability --threshold.
    """

    lift: float = option("X", "The smallest true lift that matters.", numbers.real, REQUIRED)
    arms: int = option("N", "The arms, with the baseline.", numbers.whole(2, MOST_ARMS), 2)
    per_day: float | None = option("N", "New units a day, in all arms together.", numbers.positive)
