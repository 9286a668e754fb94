"""Bayes factors, as natural logarithms of the alternative's evidence over the null's."""
