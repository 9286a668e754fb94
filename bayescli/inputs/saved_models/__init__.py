"""Model files: versioned JSON that holds what `predict` needs, and none of the training rows."""

from bayescli.inputs.saved_models.envelope import read_model
from bayescli.inputs.saved_models.regression import SavedRegression
from bayescli.inputs.saved_models.sampled import SavedSample
from bayescli.inputs.saved_models.writing import model_text, posterior_text

__all__ = ["SavedRegression", "SavedSample", "model_text", "posterior_text", "read_model"]
