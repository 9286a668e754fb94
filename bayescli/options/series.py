"""The options of `bayescli forecast`, `impact` and `changes`."""

from bayescli.inputs import numbers
from bayescli.options.base import REQUIRED, choice, option, switch
from bayescli.options.common import Checked, TableCommand
from bayescli.options.reading import Timed


class SeriesCommand(Timed, TableCommand):
    """A command that reads one value for each time."""

    column: str | None = option("COL", "The column of values.")
    period: int | None = option(
        "N", "Steps in a season, if not as the dates say; 1 for none.", numbers.whole(1, 10**6)
    )
    every: str | None = choice(
        ("hour", "day", "week", "month"), "Add up the rows of each; without --column, count them."
    )


class Forecast(SeriesCommand):
    """Forecast a series, or ask whether today is unusual.

        bayescli forecast --column signups --ahead 14 examples/signups.csv
        bayescli forecast --column signups --holdout 1 examples/signups.csv \\
          --check 'p_tail_min > 0.001'

    Rows may come in any order, and a missing time is unknown, not zero. The step and the seasons
    come from the dates. Exponential smoothing models are averaged by their evidence, so there is
    nothing to tune.
    """

    ahead: int | None = option(
        "N", "Steps to forecast; one season, or 10, if left out.", numbers.whole(1)
    )
    holdout: int | None = option(
        "N", "Forecast the last N rows from the rest, and compare.", numbers.whole(1)
    )
    above: float | None = option("X", "Give each step's chance of lying above X.", numbers.real)
    below: float | None = option("X", "Give each step's chance of lying below X.", numbers.real)


class Impact(Checked, SeriesCommand):
    """Estimate what a launch or other event did to a series.

        bayescli impact --column signups --at 2024-05-06 --control visits \\
          examples/signups.csv

    The values from --at on are compared with a forecast from those before. Controls are series
    that the event did not touch; those that do not help are shrunk away. The analysis is also
    tried on earlier stretches, where it should find nothing.
    """

    at: str = option(
        "TIME", "The first time affected; with no times, its row number.", default=REQUIRED
    )
    control: tuple[str, ...] = option("COL", "A series that was not affected.", repeatable=True)
    widen: bool = switch("Widen the intervals to suit the errors on earlier stretches.")


class Changes(SeriesCommand):
    """Find when a series changed, and by how much.

        bayescli changes --column ms --label commit examples/builds.csv

    A change is a lasting one, of the level, the slope or the noise. Spikes, drift, seasons and a
    steady trend are not changes. Those that are more probable than not are listed.
    """

    label: str | None = option("COL", "A name for each row, such as its commit.")
