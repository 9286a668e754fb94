"""Numerical tools under the statistics.

They exist because `scipy.optimize` and `scipy.integrate` take longer to import than a whole
command takes to run, and because neither works in logarithms.
"""
