"""Each row's log density under a model that was fitted to all the others."""

from dataclasses import dataclass

import numpy as np

from bayescli.commands.common.candidates import Candidate
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.regression import fit_regression
from bayescli.core.arrays import Array, Indices
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.sample import Inputs
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling.pareto import greatest_shape
from bayescli.core.sampling.reweighting import affordable
from bayescli.errors import BayesError, NoAnswerError
from bayescli.inputs.sources import Sources
from bayescli.options.loo import Loo

_MOST_REFITS, _REFITTED_ROWS = 10, 10_000  # the latter is over all the refits of one model


@dataclass(frozen=True)
class Scored:
    """`densities` is NaN where the other rows cannot predict one.

    `refitted` and `doubtful` are places among the `rows`, which have the table's own numbers.
    """

    candidate: Candidate
    fitted: Fitted
    rows: Indices
    densities: Array
    refitted: Indices
    doubtful: Indices

    @property
    def is_defined(self) -> bool:
        """Whether every row has a density."""
        return bool(np.isfinite(self.densities).all())

    @property
    def is_exact(self) -> bool:
        """Whether nothing was sampled."""
        return self.fitted.best.chains is None


def shape_limit(fitted: Fitted) -> float:
    """The heaviest tail of weights that the draws which are reweighted can bear."""
    draws = 0 if fitted.best.chains is None else len(fitted.best.sample)
    return greatest_shape(len(range(draws)[affordable(draws, fitted.n)]) if draws else 0)


def held_out(fitted: Fitted, posterior: RegressionPosterior) -> tuple[Indices, Array, Array]:
    """The rows' numbers, their log densities, and the shapes of their weights' tails."""
    rows = []
    parts: list[tuple[Array, Array]] = []
    for inputs, outcomes, batch in fitted.rows():
        rows.append(batch.rows)
        parts += posterior.held_out(inputs, outcomes, fitted.n)
    densities, shapes = np.hstack(parts)
    return np.concatenate(rows), densities, shapes


def _refit(fitted: Fitted, options: Loo, inputs: Inputs, place: int) -> float:
    """NaN if the other rows give no posterior."""
    from bayescli.commands.common.models.sampled import sampled_posterior

    assert fitted.model is not None
    others, row = np.delete(np.arange(fitted.n), place), np.array([place])
    try:
        sample = sampled_posterior(fitted.model.take(others), options).sample
    except NoAnswerError:
        return np.nan
    logs = fitted.model.outcomes.take(row).log(*sample.values(inputs.take(row)))
    return float(log_sum(logs[:, 0]) - np.log(len(logs)))


def scored(candidate: Candidate, options: Loo, sources: Sources, several: bool) -> Scored:
    """Fit the model, and fit it again without each of a few rows that reweighting cannot reach."""
    try:
        fitted = fit_regression(candidate.frame, options, sources)
    except BayesError as error:
        if not several:
            raise
        raise type(error)(f"For {candidate.name}: {error}") from error
    rows, densities, shapes = held_out(fitted, fitted.best)
    doubtful = np.flatnonzero(shapes > shape_limit(fitted))
    most = 0 if fitted.model is None else min(_MOST_REFITS, max(_REFITTED_ROWS // fitted.n, 1))
    refitted = np.sort(doubtful[np.argsort(-shapes[doubtful], kind="stable")[:most]])
    if len(refitted):
        inputs = Inputs.joined([inputs for inputs, _, _ in fitted.rows()])
        densities[refitted] = [_refit(fitted, options, inputs, place) for place in refitted]
    return Scored(candidate, fitted, rows, densities, refitted, np.setdiff1d(doubtful, refitted))
