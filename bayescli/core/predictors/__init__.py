"""What a fitted regression predicts for new rows, averaged over its posterior."""

from bayescli.core.predictors.coefficients import Coefficients, Predictor
from bayescli.core.predictors.decisions import cheapest_actions
from bayescli.core.predictors.glm import GlmFamily, GlmPredictor, logistic_normal_mean
from bayescli.core.predictors.linear import LinearPredictor, Prediction

__all__ = [
    "Coefficients",
    "GlmFamily",
    "GlmPredictor",
    "LinearPredictor",
    "Prediction",
    "Predictor",
    "cheapest_actions",
    "logistic_normal_mean",
]
