"""The report of a regression whose posterior needs no sampling."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from bayescli.commands.common import coefficients
from bayescli.commands.common.curves import fitted_curves
from bayescli.commands.common.summaries import asked_about
from bayescli.commands.regress._priors import Data, Prior, chosen_prior, other_priors
from bayescli.commands.regress._words import LABELS, model_inputs, notes, steps
from bayescli.core.arrays import Array
from bayescli.core.linear import Fit, diagnose
from bayescli.core.moments import Moments
from bayescli.errors import NoAnswerError
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regress
from bayescli.phrases import counted
from bayescli.report import Cell, Columns, Report, Robustness, Rows


def _values(data: Data, fit: Fit, options: Regress) -> dict[str, Cell]:
    values: dict[str, Cell] = {"n": data.summary.n}
    if options.prior == "flat":
        solution = data.least_squares
        return values | {"residual_sd": solution.residual_sd, "r_squared": solution.r_squared}
    if options.sigma is None:
        values["residual_sd"] = fit.sigma
    if options.prior == "normal":
        return values | ({} if options.sigma is None else {"log_evidence": fit.log_evidence})
    if options.prior == "ridge":
        return values | {"lambda": fit.lambda_, "log_bf10": fit.log_bf10}
    return values | {"g": options.g or data.summary.n, "log_bf10": fit.log_bf10}


def _add_diagnostics(result: Report, data: Data, fit: Fit) -> None:
    """One pass gives the totals, and another streams the table."""

    def chunks() -> Iterator[Columns]:
        for matrix, response, batch in data.design.batches(data.table):
            checks = diagnose(fit, matrix, response)
            yield {
                "row": batch.rows,
                **{k: getattr(checks, k) for k in coefficients.DIAGNOSTICS[1:]},
            }

    loo = Moments()
    for matrix, response, _ in data.design.batches(data.table):
        densities = diagnose(fit, matrix, response).loo
        loo = loo.including(densities[np.isfinite(densities)])
    undefined = data.summary.n - loo.n
    if undefined:
        result.notes.append(
            f"loo is undefined: {counted(undefined, 'row')} cannot be predicted from the rest, "
            "which leave a coefficient or the noise undetermined. See the empty cells of loo_pit."
        )
    totals = {"loo": loo.n * loo.mean, "loo_se": loo.sd * loo.n**0.5}
    result.values |= dict.fromkeys(totals) if undefined else totals
    result.tables["diagnostics"] = coefficients.diagnostics_table(chunks)


def _robustness(
    priors: Mapping[str, Prior], given: Mapping[str, Array], options: Regress
) -> Robustness:
    cases = []
    for case, prior in priors.items():
        # The reference prior has no posterior if columns are collinear.
        with suppress(NoAnswerError):
            marginals = prior.fit().marginals
            columns = coefficients.coefficient_columns(list(given["term"]), marginals, options)
            cases.append(coefficients.prior_case(case, prior.name, columns, given))
    return Robustness(cases)


def _model_text(data: Data, fit: Fit) -> str:
    from bayescli.inputs.saved_models import model_text

    return model_text(data.design, fit.predictor, data.table)


def report(data: Data, options: Regress, sources: Sources) -> Report:
    """Fit the model under the prior that the options name."""
    design, prior = data.design, chosen_prior(data, options, sources)
    fit = prior.fit()
    columns = coefficients.coefficient_columns(design.column_names, fit.marginals, options)
    if options.prior == "flat":
        columns["se"] = fit.scales[:, 0]
    values = _values(data, fit, options)
    result = Report(
        title=f"Linear regression of {design.response_name}",
        inputs=model_inputs(prior.name, options) | asked_about(options),
        values=values,
        labels=LABELS,
        meaning=coefficients.meaning(columns, options),
        tables={"coefficients": Rows.of(columns)},
        main_table="coefficients",
        notes=notes(data, fit, options),
        steps=lambda: steps(data, fit, prior.name, columns, options),
        figures=lambda: [
            *fitted_curves(design, fit.predictor, data.table, options),
            coefficients.forest(columns, options),
        ],
        robustness=lambda: _robustness(
            {"as given": prior, **other_priors(data, options, sources, fit)}, columns, options
        ),
    )
    if options.covariance:
        result.tables["covariance"] = coefficients.covariance_table(
            design.column_names, fit.covariance
        )
    if options.diagnostics:
        _add_diagnostics(result, data, fit)
    if options.save is not None:
        result.files[options.save] = lambda: _model_text(data, fit)
    return result
