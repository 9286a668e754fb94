"""The Monty Hall game. Standard library only, so that it answers at once."""

import random
from dataclasses import dataclass

from bayescli.core._arguments import require_counts
from bayescli.errors import InputError


@dataclass(frozen=True)
class Game:
    """You pick one of `doors`. The host opens `opened` others, and none shows the prize.

    A host who `knows` avoids the prize. One who does not might have shown it, but did not.
    """

    doors: int = 3
    opened: int = 1
    knows: bool = True

    def __post_init__(self) -> None:
        require_counts(doors=self.doors, opened=self.opened)
        if not 0 <= self.opened <= self.doors - 2:
            raise InputError(
                f"With {self.doors} doors, at most {self.doors - 2} can be opened, not "
                f"{self.opened}: yours and one other must stay closed."
            )

    @property
    def others(self) -> int:
        """The closed doors that you could switch to."""
        return self.doors - 1 - self.opened

    @property
    def likelihood_ratio(self) -> float:
        """How much more probable the opened doors are if the prize is behind a given other one."""
        return (self.doors - 1) / self.others if self.knows else 1.0

    @property
    def p_stay(self) -> float:
        """The chance that your door has the prize."""
        return 1 / (self.doors if self.knows else self.others + 1)

    @property
    def p_switch(self) -> float:
        """The chance that one given other closed door has it."""
        return (self.doors - 1) / (self.doors * self.others) if self.knows else self.p_stay

    def play(self, games: int, rng: random.Random) -> tuple[int, int, int]:
        """Count the games won by staying, won by switching, and not spoilt by a shown prize."""
        require_counts(games=games)
        stayed = switched = unspoilt = 0
        for _ in range(games):
            # You hold door 0. The host opens from door 1 upwards, skipping a prize if he knows.
            prize = int(rng.random() * self.doors)
            in_the_way = 0 < prize <= self.opened
            if in_the_way and not self.knows:
                continue
            choice = self.opened + 1 + int(rng.random() * self.others)
            if in_the_way and choice == self.opened + 1:
                choice = prize  # that door was opened in place of the prize's
            unspoilt += 1
            stayed += prize == 0
            switched += prize == choice
        return stayed, switched, unspoilt
