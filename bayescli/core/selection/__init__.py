"""Comparing regression models, and averaging over them.

summary = Summary.of(matrix, y)
subsets = LinearSubsets(summary, GPrior(summary.n), None, lambda: [(matrix, y)])
space = ModelSpace(widths=[1, 1, 1], needs=[0, 0, 0])
average_subsets(subsets, Dependence.of(summary), space).inclusion

"""

from bayescli.core.selection.averaging import (
    Kept,
    average_subsets,
    averaged_predictor,
    can_enumerate,
)
from bayescli.core.selection.dependence import Dependence
from bayescli.core.selection.glm import GlmSubsets
from bayescli.core.selection.linear import GPrior, LinearSubsets, RidgePrior
from bayescli.core.selection.listed import Weighed, weigh_models
from bayescli.core.selection.results import Averaged, ModelFit, Moments, Search
from bayescli.core.selection.space import ModelPrior, ModelSpace
from bayescli.core.selection.subsets import Subsets

__all__ = [
    "Averaged",
    "Dependence",
    "GPrior",
    "GlmSubsets",
    "Kept",
    "LinearSubsets",
    "ModelFit",
    "ModelPrior",
    "ModelSpace",
    "Moments",
    "RidgePrior",
    "Search",
    "Subsets",
    "Weighed",
    "average_subsets",
    "averaged_predictor",
    "can_enumerate",
    "weigh_models",
]
