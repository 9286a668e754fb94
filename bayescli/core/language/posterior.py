"""A written model's posterior, whichever method found it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import Values, evaluate, inputs_of
from bayescli.core.language.marginals import empirical, finite_moments
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.observations import Observation
from bayescli.core.posterior import Posterior
from bayescli.core.sampling import Chains, diagnose
from bayescli.errors import NoAnswerError


@dataclass(frozen=True)
class WrittenPosterior(Posterior):
    """`count` draws of the unknowns, and by name the `exact` marginals that need none."""

    model: WrittenModel
    method: str
    values: Values
    count: int
    exact: dict[str, Distribution] = field(default_factory=dict)
    log_evidence: float | None = None
    log_evidence_se: float | None = None
    chains: Chains | None = None
    modes: int = 1
    more_modes: bool = False  # the search gives reason to think that it missed some
    evaluations: int = 0  # of the density, by quadrature
    divergences: int = 0
    trajectories: int = 0  # among which the divergences were counted
    outside: float = 0.0  # the share of a normal approximation that is out of range

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        return self.model.names

    @property
    def draws(self) -> tuple[list[str], Array]:
        return self.names, self.pooled

    def spaced(self, most: int) -> Indices:
        """The places of some evenly spaced draws."""
        count = self.count
        return np.arange(min(most, count)) * count // min(most, count)

    def conditional(self, seen: Observation, chosen: Indices) -> RowDistributions:
        """The distribution of some data at each of the `chosen` draws."""
        given = {node: self.values[node][chosen] for node in inputs_of(seen.law.nodes)}
        return RowDistributions(seen.law, given, (len(chosen), len(seen.values)))

    @cached_property
    def pooled(self) -> Array:
        """A column of draws for each of `names`."""
        reported, count = self.model.reported, self.count
        columns = [np.empty((count, 0))]
        found = evaluate([quantity.node for quantity in reported], self.values)
        for quantity, values in zip(reported, found, strict=True):
            if not np.isfinite(values).all():
                raise NoAnswerError(
                    f"{quantity.name} is undefined or beyond float range in "
                    f"{100 * np.mean(~np.isfinite(values)):.3g}% of the draws, as after a division "
                    "by 0 or the log of a negative number. Keep what it is made of in range, by "
                    "the priors or with max() or if()."
                )
            columns.append(np.broadcast_to(values[:, 0], (count, len(quantity.names))))
        return np.hstack(columns)

    @cached_property
    @np.errstate(all="ignore")
    def mcse(self) -> Array:
        """The error that the chains leave in each mean."""
        chains = self.chains
        assert chains
        errors = dict(zip(chains.names, chains.convergence.mcse, strict=True))
        for name, column in zip(self.names, self.pooled.T, strict=True):
            if name not in errors:
                errors[name] = diagnose(
                    np.resize(column, (*chains.values.shape[:2], 1))
                ).mcse.item()
        return floats([errors[name] for name in self.names])

    @cached_property
    def marginals(self) -> list[Distribution]:
        """Those from draws have a mean and a variance even where `moments` says that none exist."""
        columns = zip(self.names, self.pooled.T, strict=True)
        return [self.exact.get(name) or empirical(column) for name, column in columns]

    @cached_property
    def moments(self) -> Indices:
        """For each of `names`, how many of the first two moments its draws leave in no doubt."""
        effective = self.chains.convergence.ess_min if self.chains else self.count
        sure = set(self.exact)
        for unknown in self.model.unknowns:
            if all(end.is_constant and np.isfinite(end.value).all() for end in unknown.law.support):
                sure.update(unknown.names)
        each = zip(self.names, self.marginals, self.pooled.T, strict=True)
        return np.array(
            [2 if name in sure else finite_moments(d, x, effective) for name, d, x in each]
        )
