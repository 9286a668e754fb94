"""A Bayesian calculator for the command line. The library is `bayescli.core`."""

__version__ = "0.1.0"
