"""Model files: versioned JSON that holds what `predict` needs, and none of the training rows."""

from bayescli.inputs.saved_models.envelope import read_model
from bayescli.inputs.saved_models.regression import SavedRegression, model_text

__all__ = ["SavedRegression", "model_text", "read_model"]
