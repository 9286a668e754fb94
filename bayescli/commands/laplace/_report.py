"""The report that the three families have in common."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayescli.commands.common import coefficients, sampled
from bayescli.commands.common.other_priors import WIDTH_FACTOR
from bayescli.commands.common.row_checks import Numbered, add_row_checks, numbered
from bayescli.commands.common.summaries import asked_about
from bayescli.commands.laplace._analysis import Analysis, analyse
from bayescli.commands.laplace._figures import figures
from bayescli.commands.laplace._notes import notes
from bayescli.commands.laplace._steps import steps
from bayescli.core.arrays import Array
from bayescli.core.glm import GlmPrior, IndependentPrior, khat
from bayescli.core.glm.rows import laplace_checks, sampled_checks
from bayescli.core.predictors import GlmFamily
from bayescli.errors import NoAnswerError
from bayescli.inputs.sources import Sources
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import number
from bayescli.report import Cell, Report, Robustness, Rows

_LABELS = {
    "n": "rows used",
    "positive": "the outcome that is modelled",
    "loglik": "log-likelihood at the mode",
    "log_evidence": "by the Laplace approximation",
    "khat": "above 0.7, that approximation is poor",
    "divergences": "moves of the sampler that broke down",
}


def _other_priors(prior: GlmPrior) -> dict[str, GlmPrior]:
    if prior is None:
        default = IndependentPrior()
        return {"default": default, "narrower": default.widened(1 / WIDTH_FACTOR)}
    return {
        "narrower": prior.widened(1 / WIDTH_FACTOR),
        "wider": prior.widened(WIDTH_FACTOR),
        "reference": None,
    }


def _short(prior: GlmPrior, given: GlmPrior) -> str:
    if prior is None:
        return "flat"
    if isinstance(prior, IndependentPrior):
        return f"sd {number(prior.slope_sd)}"
    ratio = prior.covariance[0, 0] / getattr(given, "covariance", prior.covariance)[0, 0]
    return f"covariance x {number(ratio)}"


def _robustness(analysis: Analysis, given: Mapping[str, Array]) -> Robustness:
    used = analysis.fit.prior
    cases = [coefficients.prior_case("as given", _short(used, used), given, given)]
    for name, prior in _other_priors(used).items():
        try:
            columns = analysis.under(prior).columns()
        except NoAnswerError:
            if prior is None:
                continue  # separated or collinear, as a note says: flat is no alternative
            raise
        cases.append(coefficients.prior_case(name, _short(prior, used), columns, given))
    return Robustness(cases)


def _inputs(analysis: Analysis) -> dict[str, Any]:
    options = analysis.options
    inputs: dict[str, Any] = {"formula": options.formula, "prior": analysis.prior_text}
    if analysis.size is not None:
        inputs["exposure" if analysis.family == "poisson" else "trials"] = analysis.size
    sizes = sampled.sampler_inputs(options, analysis.sample.chains) if analysis.sample else {}
    return inputs | sizes | asked_about(options)


def _values(analysis: Analysis, tail_index: float) -> dict[str, Cell]:
    fit, sample = analysis.fit, analysis.sample
    values: dict[str, Cell] = {"n": fit.data.n}
    if analysis.design.positive is not None:
        values["positive"] = analysis.design.positive
    values |= {"loglik": fit.loglik, "log_evidence": fit.log_evidence, "khat": tail_index}
    if sample is not None:
        values |= sampled.sampler_values(sample.chains) | {"divergences": sample.divergences}
    return values


def _add_extras(report: Report, analysis: Analysis) -> None:
    options, design, fit, sample = analysis.options, analysis.design, analysis.fit, analysis.sample

    def checks() -> Iterator[Numbered]:
        parts = laplace_checks(fit) if sample is None else sampled_checks(fit, sample.working)
        return numbered(np.concatenate(analysis.rows), parts)

    def saved() -> str:
        from bayescli.inputs.saved_models import model_text

        exposure = analysis.size if analysis.family == "poisson" else None
        return model_text(design, analysis.predictor, analysis.table, exposure=exposure)

    if options.covariance:
        table = coefficients.covariance_table(design.column_names, analysis.covariance)
        report.tables["covariance"] = table
    if options.diagnostics:
        add_row_checks(report, checks)
    if sample is not None and options.draws_file is not None:
        report.files[options.draws_file] = sampled.draws_table(sample.chains, len(fit.working))
    if options.save is not None:
        report.files[options.save] = saved


def laplace_report(
    family: GlmFamily,
    options: LaplaceOptions,
    sources: Sources,
    size: str | None,
    positive: str | None = None,
) -> Report:
    """Fit the model, and describe it. `size` is what --trials or --exposure says."""
    analysis = analyse(family, options, sources, size, positive)
    columns, tail_index = analysis.columns(), khat(analysis.fit, options.seed)
    report = Report(
        title=f"{family.title()} regression of {analysis.design.response_name}",
        inputs=_inputs(analysis),
        values=_values(analysis, tail_index),
        labels=_LABELS | sampled.SAMPLER_LABELS,
        tables={"coefficients": Rows.of(columns)},
        main_table="coefficients",
        meaning=coefficients.meaning(columns, options),
        notes=notes(analysis, tail_index),
        steps=lambda: steps(analysis, columns, tail_index),
        figures=lambda: figures(analysis, columns),
        robustness=lambda: _robustness(analysis, columns),
    )
    _add_extras(report, analysis)
    return report
