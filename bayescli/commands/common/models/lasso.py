"""A linear model under the lasso's prior."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from bayescli.commands.common import sampled
from bayescli.commands.common.models.fitted import Alternative, Fitted
from bayescli.commands.common.models.linear import LABELS, constant_slopes, model_inputs
from bayescli.commands.common.models.summaries import conclusion_step
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.core.arrays import Array
from bayescli.core.linear import Summary, fit_flat
from bayescli.core.linear.lasso import LassoFit, fit_lasso
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.engines.lasso import LassoPosterior
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.options.regress import Regressing
from bayescli.phrases import counted, listed, number
from bayescli.report import Cell


def _posterior(options: Regressing, summary: Summary, lambda_: float | None) -> LassoPosterior:
    with sampled.watched_run(options) as run:
        standardize = not options.no_standardize
        fit = fit_lasso(summary, run, lambda_=lambda_, sigma=options.sigma, standardize=standardize)
    return LassoPosterior.of(summary.basis.names, fit)


def _prior(lambda_: float | None) -> str:
    return f"lasso, lambda {'sampled' if lambda_ is None else number(lambda_)}"


def _steps(
    options: Regressing, summary: Summary, fit: LassoFit, columns: Mapping[str, Array]
) -> list[str]:
    slopes = fit.map[summary.slopes]
    noise = "unknown, with the prior 1/sigma^2" if options.sigma is None else number(fit.sigma)
    strength = number(fit.lambda_)
    intercept = ", and the intercept is flat" if summary.has_intercept else ""
    if options.lambda_ is None:
        strength = f"given the prior 1/(1 + lambda)^2, and its posterior median is {strength}"
    return [
        f"Likelihood: each of the {counted(summary.n, 'row')} is normal about its fitted value. "
        f"The noise's sd, sigma, is {noise}.",
        f"Prior: each slope of a {'raw' if options.no_standardize else 'standardised'} column is "
        f"Laplace(0, sigma/lambda){intercept}. "
        f"Here lambda is {strength}.",
        "Posterior: a Laplace prior is a normal one with a random variance, so a Gibbs sampler "
        "draws those variances, and then sigma and the slopes as in a ridge regression.",
        sampled.sampler_step(fit.chains),
        f"Sparse estimate: map minimises RSS + {number(2 * fit.lambda_ * fit.sigma)} x the sum of "
        f"the absolute slopes, the factor being 2 lambda sigma. It keeps "
        f"{np.count_nonzero(slopes)} of {counted(len(slopes), 'slope')}; a posterior mean is never "
        "exactly zero. glmnet and scikit-learn divide RSS by 2n, so their penalty would be "
        f"{number(fit.lambda_ * fit.sigma / summary.n)} on the same columns.",
        conclusion_step(columns, options),
    ]


def _alternatives(
    data: RegressionRows, options: Regressing, lambda_: float
) -> Iterator[Alternative]:
    def flat() -> ExactPosterior:
        return ExactPosterior(data.design.column_names, fit_flat(data.least_squares, options.sigma))

    yield Alternative("as given", _prior(options.lambda_))
    for case, width in WIDTHS.items():
        other = lambda_ / width
        yield Alternative(case, _prior(other), partial(_posterior, options, data.summary, other))
    yield Alternative("reference", "flat", flat)


def _constant_notes(summary: Summary) -> list[str]:
    if not (names := constant_slopes(summary)):
        return []
    return [f"The data say nothing about {listed(names)}: constant in these rows."]


def fit_lasso_model(data: RegressionRows, options: Regressing) -> Fitted:
    """By Gibbs sampling, with the sparse estimate as a further column."""
    summary = data.summary
    posterior = _posterior(options, summary, options.lambda_)
    fit = posterior.fit
    values: dict[str, Cell] = {"residual_sd": fit.sigma} if options.sigma is None else {}
    return Fitted(
        frame=data.frame,
        table=data.table,
        n=summary.n,
        posterior=posterior,
        is_linear=True,
        inputs=model_inputs(_prior(options.lambda_), options),
        values=values | {"lambda": fit.lambda_} | sampled.sampler_values(fit.chains),
        labels=LABELS,
        columns={"map": fit.map},
        notes=_constant_notes(summary) + sampled.rough_notes(fit.chains),
        steps=partial(_steps, options, summary, fit),
        alternatives=lambda: _alternatives(data, options, fit.lambda_),
    )
