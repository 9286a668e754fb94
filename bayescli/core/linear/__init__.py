"""Linear regression with conjugate and nearly conjugate priors.

Rows are reduced to a `Summary`, in one piece or batch by batch, and every fit works on that:

    summary = Summary.of(np.column_stack([np.ones(len(x)), x]), y)
    fit_ridge(summary).marginals.interval(0.95)
"""

from bayescli.core.linear.fit import Fit
from bayescli.core.linear.flat import fit_flat, fit_g
from bayescli.core.linear.least_squares import LeastSquares, least_squares
from bayescli.core.linear.normal import fit_normal
from bayescli.core.linear.refinement import refined
from bayescli.core.linear.ridge import Hyper, fit_ridge
from bayescli.core.linear.summary import Basis, Summary

__all__ = [
    "Basis",
    "Fit",
    "Hyper",
    "LeastSquares",
    "Summary",
    "fit_flat",
    "fit_g",
    "fit_normal",
    "fit_ridge",
    "least_squares",
    "refined",
]
