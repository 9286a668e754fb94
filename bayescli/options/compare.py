"""The options of `bayescli compare` and `bayescli plan`."""

from collections.abc import Callable
from typing import Any

from bayescli.errors import InputError
from bayescli.inputs import arms, numbers
from bayescli.inputs.arms import Arm
from bayescli.options.base import Options, argument, option, switch
from bayescli.options.common import Checked, TableCommand, Tails, TwoValued
from bayescli.options.reading import Timed


def _typed_arms(form: str, parse: Callable[[str], Any]) -> Any:
    return argument(
        "ARM",
        f"{form}, for each arm.",
        parse,
        (),
        repeatable=True,
        accepts=arms.looks_like_arm,
        excludes=("by", "cumulative"),
    )


def _threshold(text: str) -> float:
    value = numbers.probability(text)
    if not 0.5 < value < 1:
        raise InputError(f"must be above 0.5 and below 1, but is {text}.")
    return value


class ArmColumn(Options):
    """The column of arms, and the arm that the others are measured from."""

    group: str | None = option("COL", "The column that names each row's arm.")
    baseline: str | None = option(
        "ARM", "The arm to measure from; else one named like a control, or the first."
    )


class Arranged(Timed, Checked, TableCommand):
    """What tells of the rows' arrangement, for the checks of a comparison."""

    strata: tuple[str, ...] = option(
        "COL", "Compare within each value of a column, then pool.", repeatable=True
    )


class Arms(ArmColumn, Arranged):
    """Where the arms are, if they are not typed."""

    column: str | None = option("COL", "A column with one observation in each row.")


class ProportionArms(TwoValued, Arms):
    """Arms of successes in trials."""

    arms: tuple[Arm[tuple[float, ...]], ...] = _typed_arms(
        "NAME=SUCCESSES/TRIALS", arms.proportion_arm
    )
    successes: str | None = option("COL", "A column of successes, added up by arm.")
    trials: str | None = option("COL", "A column of trials, added up by arm.")


class Compare(Tails, Arms):
    """What the three comparisons share."""

    lower_is_better: bool = switch("The best arm is the lowest one.")
    relative: bool = switch("--above, --below and --rope are lifts, not differences.")


class CompareProportions(ProportionArms, Compare):
    """Find the arm with the best proportion, and by how much.

        bayescli compare proportions A=90/100 B=2/2
        bayescli compare proportions --group arm --successes signups \\
          --trials visitors --relative --above 5% examples/visits.csv

    Gives each arm's chance of being best and the expected loss of choosing it, and each arm's
    difference, lift and odds ratio from the baseline. --above, --below and --rope ask about the
    difference.
    """

    prior: str = option("DIST", "Belief about each arm before the data.", default="uniform")


class CompareRates(Compare):
    """Find the arm with the best rate of events.

        bayescli compare rates A=20/100 B=31/120
        bayescli compare rates --group region --events claims --exposure years \\
          --lower-is-better examples/claims.csv

    With --column, each row is a count in an exposure of 1. --above, --below and --rope ask about
    each arm's difference from the baseline.
    """

    arms: tuple[Arm[tuple[float, ...]], ...] = _typed_arms("NAME=EVENTS/EXPOSURE", arms.rate_arm)
    events: str | None = option("COL", "A column of events, added up by arm.")
    exposure: str | None = option("COL", "A column of exposures, added up by arm.")
    prior: str = option("DIST", "Belief about each arm before the data.", default="jeffreys")


class CompareMeans(Compare):
    """Find the arm with the best mean, such as a timing.

        bayescli compare means A=10.2,1.5,30 B=11.1,2.4,25
        bayescli compare means --group build --column seconds --log \\
          --lower-is-better examples/timings.csv

    An arm may also be a file of measurements, as in old=@old.txt new=@new.txt, or rows of
    summaries with --mean, --sd and --n. Each arm has its own variance. The prior is proportional
    to 1/variance, or nig(mean,kappa,shape,scale). --above, --below and --rope ask about each arm's
    difference from the baseline.
    """

    arms: tuple[Arm[tuple[float, ...] | str], ...] = _typed_arms(
        "NAME=MEAN,SD,N or NAME=@FILE", arms.mean_arm
    )
    mean: str | None = option("COL", "A column of means, for rows of summaries.")
    sd: str | None = option("COL", "Their sample standard deviations.")
    n: str | None = option("COL", "Their sizes. Rows of one arm are pooled.")
    log: bool = switch("Compare geometric means, as suits timings.")
    prior: str = option("DIST", "Belief about each arm before the data.", default="jeffreys")


class Planned(Options):
    """What a plan aims for."""

    threshold: float = option("P", "The probability that settles the test.", _threshold, 0.95)
    power: float = option("P", "The wanted chance of settling it.", numbers.open_probability, 0.8)


class PlanProportions(ProportionArms, Planned):
    """Find how many more trials will settle an A/B test.

        bayescli plan proportions A=100/1000 B=110/1000
        bayescli plan proportions A=100/1000 B=110/1000 --lift 5% --power 0.9

    The test is settled once one of the two arms is best with probability --threshold. Future data
    follow the posterior; with --lift, the baseline's rate is its posterior mean and the other
    arm's is that much higher.
    """

    lift: float | None = option("X", "Assume this true lift over the baseline.", numbers.real)
    prior: str = option("DIST", "Belief about each arm before the data.", default="uniform")
