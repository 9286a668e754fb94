"""The options of `bayescli rank`."""

from bayescli.inputs import numbers
from bayescli.options.base import option, switch
from bayescli.options.common import Checked, TableCommand, TwoValued


class Rank(Checked, TwoValued, TableCommand):
    """Rank products, models or players, and say how surely.

        bayescli rank --group product --column stars examples/reviews.csv
        bayescli rank --winner winner --loser loser --tie drawn examples/games.csv

    Give --group with a --column of scores or outcomes, or with --successes and --trials. Add
    --item if all answer the same questions. For games, give --winner and --loser: the strengths are
    then Bradley and Terry's, in log odds that average 0. Every estimate is shrunk towards a
    population that is learnt from them all, so a short perfect record does not come first.
    """

    group: str | None = option("COL", "The column that names what is ranked.")
    column: str | None = option("COL", "A column with one score or outcome in each row.")
    successes: str | None = option("COL", "A column of successes.")
    trials: str | None = option("COL", "A column of trials.")
    item: str | None = option("COL", "The question or judge that a row's score comes from.")
    winner: str | None = option("COL", "The column that names each game's winner.")
    loser: str | None = option("COL", "The column that names its loser.")
    tie: str | None = option("COL", "A column that is 1 or yes where the game was a tie.")
    lower_is_better: bool = switch("The lowest score comes first.")
    draws: int | None = option(
        "N", "Draws to keep; 4,000, or fewer on a large table.", numbers.whole(100, 10**6)
    )
