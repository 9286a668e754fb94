"""Comparing regression models, and averaging over them."""
