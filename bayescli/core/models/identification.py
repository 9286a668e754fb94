"""Whether a model's rows alone decide its coefficients, whatever its family.

That depends only on the columns, and on which way each row's likelihood rises for ever. So a
logistic model with the same columns and sides can stand in for any family.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayescli.core.arrays import floats
from bayescli.core.glm import GlmData, LaplaceFit, fit_laplace
from bayescli.core.models.model import Model
from bayescli.errors import NoAnswerError, UsageError

_MOST_ROWS = 20_000  # for a family whose rows have no sides, where only collinearity is sought


def _stand_in_rows(model: Model, columns: Sequence[int]) -> GlmData:
    fixed, sides = model.fixed, model.outcomes.sides
    x, names = fixed.columns[columns].T, [fixed.names[column] for column in columns]
    if model.family.absorbs_intercept:
        x, names = np.insert(x, 0, 1.0, axis=1), ["the cuts", *names]
    if not sides.any() and len(x) > _MOST_ROWS:
        # Their triangular factor has the same dependences as the rows themselves.
        x = floats(np.linalg.qr(x, mode="r"))
        return GlmData.of("logistic", x, np.ones(len(x)), np.full(len(x), 2.0), names=names)
    return GlmData.of("logistic", x, sides + 1, np.full(len(x), 2.0), names=names)


def stand_in(model: Model) -> LaplaceFit | None:
    """A fit whose columns are collinear or separating just where the model's are."""
    with suppress(NoAnswerError):
        return fit_laplace(_stand_in_rows(model, range(model.fixed.size)))
    return None


def require_proper(model: Model) -> None:
    """Refuse flat priors on coefficients that the rows leave open."""
    flat = [column for column, prior in enumerate(model.fixed.priors) if prior is None]
    if flat and model.prior_only:
        raise UsageError("--prior-only has nothing to draw from a flat prior. Use --prior weak.")
    if flat:
        fit_laplace(_stand_in_rows(model, flat), None)
    flat_noise = any(parameter.prior is None for parameter in model.constants.parameters)
    if flat_noise and model.outcomes.counts.sum() <= model.fixed.size:
        raise NoAnswerError(
            "No rows are left over to estimate the noise from, so the posterior is improper. "
            "Add rows, use fewer terms, or give --prior weak."
        )
