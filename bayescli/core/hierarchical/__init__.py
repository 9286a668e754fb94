"""Many groups that borrow strength from each other: beta-binomial and normal hierarchies."""

from bayescli.core.hierarchical.beta import BetaGroups, BetaHierarchy
from bayescli.core.hierarchical.normal import NormalGroups, NormalHierarchy
from bayescli.core.hierarchical.shrunken import Hyper, Shrunken

__all__ = ["BetaGroups", "BetaHierarchy", "Hyper", "NormalGroups", "NormalHierarchy", "Shrunken"]
