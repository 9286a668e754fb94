"""How well a classifier or a test does: confusion tables and ROC curves."""
