"""The greatest likelihood of a model. As in R, a column that repeats others is no parameter."""

from dataclasses import replace

import numpy as np

from bayescli.core._dispersion import Dispersion
from bayescli.core.criteria import gaussian_loglik
from bayescli.core.linear import LeastSquares, Summary, least_squares
from bayescli.core.models.engines import laplace
from bayescli.core.models.identification import without_repeats
from bayescli.core.models.model import Model
from bayescli.core.models.priors import IndependentPrior
from bayescli.core.selection.collinearity import Collinearity
from bayescli.errors import NoAnswerError


def independent_least_squares(summary: Summary, dependence: Collinearity) -> LeastSquares:
    """Of the columns that those before them do not explain."""
    repeats = [group[-1] + summary.has_intercept for group in dependence.groups]
    kept = np.delete(np.arange(len(summary.basis.names)), repeats)
    return least_squares(summary.with_columns(kept))


def linear_maximum(summary: Summary, dependence: Collinearity) -> tuple[float, int]:
    """The log-likelihood and the number of coefficients."""
    if not (residual := independent_least_squares(summary, dependence).residual):
        raise NoAnswerError("It fits every row exactly, so its likelihood is infinite. Drop it.")
    return gaussian_loglik(residual, summary.n), len(summary.basis.names) - len(dependence.groups)


def maximum_likelihood(model: Model) -> laplace.LaplacePosterior:
    """Of a model under flat priors. Raises NoAnswerError if the outcomes are separated."""
    try:
        return laplace.fit(model)
    except NoAnswerError:
        if not 0 < (fewer := without_repeats(model)).fixed.size < model.fixed.size:
            raise
        return laplace.fit(fewer)


def best_dispersion(model: Model) -> Dispersion:
    """About the best fit; or about the mode under a weak prior, as for a level without events."""
    try:
        return maximum_likelihood(model).dispersion
    except NoAnswerError:
        dispersion = laplace.fit(IndependentPrior().on(model)).dispersion
        return replace(dispersion, parameters=without_repeats(model).fixed.size)
