"""Many groups that borrow strength from each other: beta-binomial and normal hierarchies."""

from bayescli.core.hierarchical.beta import BetaGroups, BetaHierarchy
from bayescli.core.hierarchical.groups import GroupPosteriors, Hyper
from bayescli.core.hierarchical.normal import NormalGroups, NormalHierarchy

__all__ = [
    "BetaGroups",
    "BetaHierarchy",
    "GroupPosteriors",
    "Hyper",
    "NormalGroups",
    "NormalHierarchy",
]
