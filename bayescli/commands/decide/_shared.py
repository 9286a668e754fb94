"""The states, actions and losses that `decide table` and `decide rules` start from."""

from dataclasses import dataclass
from typing import Any

from bayescli.core.arrays import Array
from bayescli.core.bayes_rule import normalised
from bayescli.core.decisions.actions import Choice
from bayescli.errors import InputError, UsageError
from bayescli.inputs.loss_tables import read_labelled
from bayescli.inputs.sources import Sources
from bayescli.options.decide import DecideTable
from bayescli.phrases import listed


@dataclass(frozen=True)
class Problem:
    """`losses` are the table's numbers, or with `utility` their negatives."""

    actions: tuple[str, ...]
    states: tuple[str, ...]
    probabilities: tuple[float, ...]
    losses: Array
    utility: bool

    @property
    def inputs(self) -> dict[str, Any]:
        """What was asked."""
        probabilities = dict(zip(self.states, self.probabilities, strict=True))
        return {"probabilities": probabilities, **({"utility": True} if self.utility else {})}

    @property
    def word(self) -> str:
        """What the table holds."""
        return "utility" if self.utility else "loss"

    def as_typed(self, losses: Any) -> Any:
        """Losses, with the sign that the table has."""
        return 0.0 - losses if self.utility else losses

    def expected(self, losses: Any) -> dict[str, Any]:
        """`expected_loss`, and for utilities `expected_utility` too."""
        return {"expected_loss": losses, f"expected_{self.word}": self.as_typed(losses)}

    def best(self, choice: Choice) -> str:
        """`treat`, or for a tie `treat or wait`."""
        return listed((self.actions[place] for place in choice.best), "or")

    def tie_notes(self, choice: Choice, when: str = "") -> list[str]:
        """A note if several actions are best."""
        tied = [self.actions[place] for place in choice.best]
        note = f"There is a tie{when}: {listed(tied)} are equally good, and the first is given."
        return [note] if len(tied) > 1 else []


def read_problem(options: DecideTable, sources: Sources) -> Problem:
    """The loss table, with a probability for each of its states."""
    typed = options.probabilities
    table = read_labelled(sources.table(), "action")
    if typed.names:
        table = table.in_order_of(typed.names, "--probabilities")
    try:
        values = typed.in_order_of(table.states, "--probabilities")
        probabilities = normalised(values, "--probabilities")
    except InputError as error:
        raise UsageError(str(error)) from error
    losses = 0.0 - table.values if options.utility else table.values
    return Problem(table.rows, table.states, probabilities, losses, options.utility)
