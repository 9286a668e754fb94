"""Regression models and their posteriors.

A `Model` is a family, terms and priors. Each engine gives a `Posterior`, and everything that is
asked of a fit is a function of that. This package serves the commands, and its names may change.
"""
