"""Comparing regression models, and averaging over them.

summary = Summary.of(matrix, y)
subsets = LinearSubsets(summary, GPrior(summary.n), None, lambda: [(matrix, y)])
space = ModelSpace(widths=[1, 1, 1], needs=[0, 0, 0])
average_subsets(subsets, Dependence.of(summary), space).inclusion

"""

from bayescli.core.selection.averaging import (
    SavedAverage,
    average_subsets,
    averaged_predictor,
    can_enumerate,
)
from bayescli.core.selection.dependence import Dependence
from bayescli.core.selection.glm import GlmSubsets
from bayescli.core.selection.linear import GPrior, LinearSubsets, RidgePrior
from bayescli.core.selection.listed import ListedPosterior, weigh_models
from bayescli.core.selection.results import CoefficientMoments, ModelFit, Search, SubsetPosterior
from bayescli.core.selection.space import ModelPrior, ModelSpace
from bayescli.core.selection.subsets import Subsets

__all__ = [
    "CoefficientMoments",
    "Dependence",
    "GPrior",
    "GlmSubsets",
    "LinearSubsets",
    "ListedPosterior",
    "ModelFit",
    "ModelPrior",
    "ModelSpace",
    "RidgePrior",
    "SavedAverage",
    "Search",
    "SubsetPosterior",
    "Subsets",
    "average_subsets",
    "averaged_predictor",
    "can_enumerate",
    "weigh_models",
]
