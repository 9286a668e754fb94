"""What every fitted model gives, be it a regression or a written one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

from bayescli.core.arrays import Array
from bayescli.core.distributions import Distribution
from bayescli.core.sampling import Chains

Marginals: TypeAlias = Distribution | Sequence[Distribution]


class Posterior(ABC):
    """Of the quantities `names`, in the data's own units, and of whatever else the model has."""

    names: Sequence[str]
    divergences: int = 0

    @property
    @abstractmethod
    def marginals(self) -> Marginals:
        """One distribution whose parameters run over the `names`, or one for each."""

    @property
    @abstractmethod
    def draws(self) -> tuple[Sequence[str], Array]:
        """The `names` and then those of other parameters, and a column of draws of each."""

    @property
    def chains(self) -> Chains | None:
        """The Markov chains behind the draws, if there were any."""
        return None
