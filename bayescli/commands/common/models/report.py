"""One report for any fitted model."""

from dataclasses import replace

from bayescli.commands.common import sampled
from bayescli.commands.common.dispersion import with_dispersion_note
from bayescli.commands.common.models import coefficients
from bayescli.commands.common.models.alternatives import alternative_posteriors
from bayescli.commands.common.models.figures import figures
from bayescli.commands.common.models.fitted import Coefficients, Fitted
from bayescli.commands.common.models.row_checks import with_row_checks
from bayescli.commands.common.models.wording import interaction_steps
from bayescli.commands.common.summaries import asked_about
from bayescli.core.arrays import Array
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.options.models import FitCommand
from bayescli.report import Report, Robustness, Rows


def summarised(posterior: RegressionPosterior, options: FitCommand) -> dict[str, Array]:
    """The columns that every table `coefficients` starts with."""
    return coefficients.coefficient_columns(posterior.names, posterior.marginals, options)


def _robustness(fitted: Fitted, given: Coefficients, options: FitCommand) -> Robustness:
    cases = []
    for case, prior, posterior in alternative_posteriors(fitted):
        columns = given if posterior is None else summarised(posterior, options)
        cases.append(coefficients.prior_case(case, prior, columns, given))
    return Robustness(cases)


def _references(fitted: Fitted) -> dict[str, str]:
    """The levels that a factor's coefficients are measured from."""
    design = fitted.frame.design
    named = [part for name in design.column_names for part in name.split(":")]
    firsts = [
        (c, levels[0]) for c, levels in design.levels.items() if f"{c}[{levels[0]}]" not in named
    ]
    return {"reference": ", ".join(f"{c}={level}" for c, level in firsts)} if firsts else {}


def _model_text(fitted: Fitted) -> str:
    from bayescli.inputs.saved_models import model_text

    return model_text(fitted.frame, fitted.best.predictive, fitted.table)


def _draws(fitted: Fitted) -> Rows:
    names, values = fitted.best.draws
    length = len(values) if fitted.best.chains is None else fitted.best.chains.values.shape[1]
    return sampled.table_of_draws(names, values, length, len(fitted.posterior.names))


def model_report(fitted: Fitted, options: FitCommand) -> Report:
    """Describe the fit, with all that the options ask of it."""
    frame, posterior, chains = fitted.frame, fitted.posterior, fitted.posterior.chains
    columns = summarised(posterior, options) | fitted.columns
    if chains is not None:
        columns["mcse"] = chains.convergence.mcse[: len(posterior.names)]
    trusted = columns if fitted.faithful is None else summarised(fitted.faithful, options)
    sentences = [coefficients.meaning(trusted, options, bool(fitted.remark)), fitted.remark]
    sizes = {} if chains is None else sampled.sampler_inputs(options, chains)
    report = Report(
        title=f"{frame.family.title} regression of {frame.design.response_name}",
        inputs={"formula": options.formula}
        | fitted.inputs
        | sizes
        | asked_about(options)
        | _references(fitted),
        values={"n": fitted.n} | fitted.values,
        labels={"n": "rows used"} | sampled.SAMPLER_LABELS | fitted.labels,
        tables={"coefficients": Rows.of(columns, 200 if posterior.names else 0)} | fitted.tables,
        main_table="coefficients",
        meaning=" ".join(filter(None, sentences)),
        doubts=fitted.doubts,
        notes=[*fitted.notes],
        steps=lambda: [*fitted.steps(trusted), *interaction_steps(frame.design)],
        figures=lambda: figures(fitted, trusted, options),
        robustness=lambda: _robustness(fitted, trusted, options),
        saved=lambda: _model_text(fitted),
        draws=lambda: _draws(fitted),
    )
    if options.questions:
        from bayescli.commands.common.models.questions import with_questions

        report = with_questions(report, fitted, options)
    if options.covariance:
        table = coefficients.covariance_table(posterior.names, posterior.covariance)
        report = replace(report, tables=report.tables | {"covariance": table})
    if options.diagnostics:
        report = with_row_checks(report, fitted)
    return with_dispersion_note(report, fitted.dispersion)
