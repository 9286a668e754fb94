"""`bayescli regress --prior lasso`."""

from collections.abc import Iterator, Mapping

import numpy as np

from bayescli.commands.common import coefficients, sampled
from bayescli.commands.common.curves import fitted_curves
from bayescli.commands.common.other_priors import WIDTH_FACTOR
from bayescli.commands.common.row_checks import Numbered, add_row_checks, numbered
from bayescli.commands.common.summaries import asked_about
from bayescli.commands.regress._words import LABELS, constant_slopes, model_inputs
from bayescli.core.arrays import Array
from bayescli.core.linear import Summary, fit_flat, least_squares
from bayescli.core.linear.lasso import LassoFit, fit_lasso
from bayescli.errors import NoAnswerError
from bayescli.inputs.formulas import Design
from bayescli.inputs.saved_models import model_text
from bayescli.inputs.tables import Table
from bayescli.options.regress import Regress
from bayescli.phrases import counted, listed, number
from bayescli.report import Cell, Report, Robustness, Rows


def _fit(options: Regress, summary: Summary, lambda_: float | None) -> LassoFit:
    with sampled.watched_run(options) as run:
        standardize = not options.no_standardize
        return fit_lasso(
            summary, run, lambda_=lambda_, sigma=options.sigma, standardize=standardize
        )


def _prior(lambda_: float | None) -> str:
    return f"lasso, lambda {'sampled' if lambda_ is None else number(lambda_)}"


def _steps(
    options: Regress, summary: Summary, fit: LassoFit, columns: Mapping[str, Array]
) -> list[str]:
    slopes = fit.map[summary.slopes]
    noise = "unknown, with the prior 1/sigma^2" if options.sigma is None else number(fit.sigma)
    strength = number(fit.lambda_)
    if options.lambda_ is None:
        strength = f"given the prior 1/(1 + lambda)^2, and its posterior median is {strength}"
    return [
        f"Likelihood: each of the {counted(summary.n, 'row')} is normal about its fitted value. "
        f"The noise's sd, sigma, is {noise}.",
        f"Prior: each slope of a {'raw' if options.no_standardize else 'standardised'} column is "
        f"Laplace(0, sigma/lambda){', and the intercept is flat' * summary.has_intercept}. "
        f"Here lambda is {strength}.",
        "Posterior: a Laplace prior is a normal one with a random variance, so a Gibbs sampler "
        "draws those variances, and then sigma and the slopes as in a ridge regression.",
        sampled.sampler_step(fit.chains),
        f"Sparse estimate: map minimises RSS + {number(2 * fit.lambda_ * fit.sigma)} x the sum of "
        f"the absolute slopes, the factor being 2 lambda sigma. It keeps "
        f"{np.count_nonzero(slopes)} of {counted(len(slopes), 'slope')}; a posterior mean is never "
        "exactly zero. glmnet and scikit-learn divide RSS by 2n, so their penalty would be "
        f"{number(fit.lambda_ * fit.sigma / summary.n)} on the same columns.",
        f"Conclusion: t{coefficients.meaning(columns, options)[1:]}",
    ]


def _robustness(
    options: Regress, summary: Summary, fit: LassoFit, given: Mapping[str, Array]
) -> Robustness:
    names = summary.basis.names
    cases = [coefficients.prior_case("as given", _prior(options.lambda_), given, given)]
    for name, factor in {"narrower": WIDTH_FACTOR, "wider": 1 / WIDTH_FACTOR}.items():
        chains = _fit(options, summary, fit.lambda_ * factor).chains
        columns = sampled.sampled_columns(chains, len(names), options)
        cases.append(coefficients.prior_case(name, _prior(fit.lambda_ * factor), columns, given))
    try:
        marginals = fit_flat(least_squares(summary), options.sigma).marginals
    except NoAnswerError:
        return Robustness(cases)  # too few rows, or collinear: the flat prior is no alternative
    columns = coefficients.coefficient_columns(names, marginals, options)
    return Robustness([*cases, coefficients.prior_case("reference", "flat", columns, given)])


def _constant_notes(summary: Summary) -> list[str]:
    if not (names := constant_slopes(summary)):
        return []
    return [f"The data say nothing about {listed(names)}: constant in these rows."]


def run(options: Regress, design: Design, summary: Summary, table: Table) -> Report:
    fit, names = _fit(options, summary, options.lambda_), design.column_names
    columns = sampled.sampled_columns(fit.chains, len(names), options)
    mcse = columns.pop("mcse")  # goes last, where a narrow terminal wraps the table
    columns |= {"map": fit.map, "mcse": mcse}
    values: dict[str, Cell] = {"n": summary.n}
    if options.sigma is None:
        values["residual_sd"] = fit.sigma
    inputs = model_inputs(_prior(options.lambda_), options)
    report = Report(
        title=f"Linear regression of {design.response_name}",
        inputs=inputs | sampled.sampler_inputs(options, fit.chains) | asked_about(options),
        values=values | {"lambda": fit.lambda_} | sampled.sampler_values(fit.chains),
        labels=LABELS | sampled.SAMPLER_LABELS,
        tables={"coefficients": Rows.of(columns)},
        main_table="coefficients",
        meaning=coefficients.meaning(columns, options),
        notes=_constant_notes(summary) + sampled.sampler_notes(fit.chains),
        steps=lambda: _steps(options, summary, fit, columns),
        figures=lambda: [
            *fitted_curves(design, fit.predictor, table, options),
            coefficients.forest(columns, options),
            *sampled.traces(fit.chains),
        ],
        robustness=lambda: _robustness(options, summary, fit, columns),
    )

    def checks() -> Iterator[Numbered]:
        for matrix, response, batch in design.batches(table):
            yield from numbered(batch.rows, fit.checks(matrix, response, summary.n))

    if options.covariance:
        covariance = np.atleast_2d(np.cov(fit.chains.pooled[:, : len(names)].T))
        report.tables["covariance"] = coefficients.covariance_table(names, covariance)
    if options.diagnostics:
        add_row_checks(report, checks)
    if options.draws_file is not None:
        report.files[options.draws_file] = sampled.draws_table(fit.chains, len(names))
    if options.save is not None:
        report.files[options.save] = lambda: model_text(design, fit.predictor, table)
    return report
