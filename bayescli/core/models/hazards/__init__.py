"""The two halves of a Cox model: the partial likelihood, and the baseline that it leaves out."""
