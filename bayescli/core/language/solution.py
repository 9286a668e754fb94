"""What each method of solving a model gives."""

from dataclasses import dataclass, field

from bayescli.core.distributions import Distribution
from bayescli.core.language.graph import Values
from bayescli.core.sampling import Chains
from bayescli.errors import NoAnswerError


@dataclass(frozen=True)
class Solution:
    """`count` draws of the fitted unknowns, and by name the `exact` marginals that need none."""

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


def improper(names: list[str]) -> NoAnswerError:
    """The refusal of a posterior whose density does not die away along these unknowns."""
    shown = ", ".join(names[:6]) + (" and others" if names[6:] else "")
    return NoAnswerError(
        f"The posterior is improper, or too nearly so to integrate, along {shown}. Either the data "
        "do not pin that down, or they are fitted exactly as a scale nears 0. Use proper priors of "
        "a plausible width, or fewer unknowns."
    )
