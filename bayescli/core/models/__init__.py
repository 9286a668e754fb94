"""Regression models and their posteriors.

A `Model` is a family, terms and priors. Each engine gives a `Posterior`, and everything that is
asked of a fit is a function of that.
"""
