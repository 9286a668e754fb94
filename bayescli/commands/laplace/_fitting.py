"""From options and a table to the Laplace approximation, checked against the posterior itself."""

from collections.abc import Iterator
from functools import partial

from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.glm_data import glm_data
from bayescli.commands.common.models.checking import checked
from bayescli.commands.common.models.fitted import Alternative, Fitted
from bayescli.commands.common.models.report import model_report
from bayescli.commands.common.other_priors import WIDTH_FACTOR
from bayescli.commands.common.sampled import sampler_values, watched_run
from bayescli.commands.laplace._notes import MOST_KHAT, Verdict, doubts, judged, notes
from bayescli.commands.laplace._steps import steps
from bayescli.core.glm import (
    FAMILIES,
    CovariancePrior,
    GlmData,
    GlmPrior,
    IndependentPrior,
    LaplaceFit,
    fit_laplace,
    khat,
    sample_posterior,
)
from bayescli.core.models.engines.laplace import LaplacePosterior, RefinedPosterior, dispersion_of
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.sampling import Run
from bayescli.inputs.covariances import read_covariance
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.sources import Sources
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import number
from bayescli.report import Cell, Report

_WIDTHS = ("prior_sd", "intercept_sd", "no_standardize")


def _refuse_unused(options: LaplaceOptions, response: Response) -> None:
    if not options.mcmc:
        unused = ("chains",) if options.uses_draws else ("draws", "chains")
        options.forbid(*unused, when="without --mcmc")
    if options.prior == "flat":
        options.forbid(*_WIDTHS, "prior_cov", when="with --prior flat")
    if options.prior_cov is not None:
        options.forbid(*_WIDTHS, when="with --prior-cov")
    if options.by is not None:
        options.forbid("save", "draws_file", when="with --by")
    if response.size is not None:
        options.forbid("positive", when="with --trials, as the response is then a count")


def _prior(options: LaplaceOptions, design: Design, sources: Sources) -> GlmPrior:
    if not design.has_intercept:
        options.forbid("intercept_sd", when="in a model with no intercept")
    if options.prior == "flat":
        return None
    if options.prior_cov is not None:
        table = sources.other_table(options.prior_cov, "--prior-cov")
        return CovariancePrior(read_covariance(table, design.column_names))
    return IndependentPrior(options.prior_sd, options.intercept_sd, not options.no_standardize)


def _prior_text(fit: LaplaceFit, options: LaplaceOptions) -> str:
    prior = fit.prior
    if prior is None:
        return "flat"
    if isinstance(prior, CovariancePrior):
        return f"normal, with the covariance in {options.prior_cov}"
    slopes = f"{'scaled' if prior.standardize else 'raw'} slopes normal(0,{number(prior.slope_sd)})"
    return (
        f"{slopes}, intercept normal(0,{number(prior.intercept_sd)})"
        if fit.data.intercept
        else slopes
    )


def _posterior(fit: LaplaceFit, options: LaplaceOptions) -> tuple[RegressionPosterior, Verdict]:
    if not options.mcmc:
        normal = LaplacePosterior(fit.data.names, fit, options.seed, options.draws)
        return normal, judged(normal, options)
    with watched_run(options) as run:
        return RefinedPosterior.of(fit, sample_posterior(fit, run)), Verdict()


def _alternatives(data: GlmData, used: GlmPrior, options: LaplaceOptions) -> Iterator[Alternative]:
    def best(prior: GlmPrior) -> RegressionPosterior:
        posterior, verdict = _posterior(fit_laplace(data, prior), options)
        return verdict.faithful or posterior

    widths = {"as given": 1.0, "narrower": 1 / WIDTH_FACTOR, "wider": WIDTH_FACTOR}
    if used is None:
        yield Alternative("as given", "flat")
        widths = {"default": 1.0, "narrower": 1 / WIDTH_FACTOR}
    for case, width in widths.items():
        prior = (used or IndependentPrior()).widened(width)
        name = f"covariance x {number(width**2)}"
        if isinstance(prior, IndependentPrior):
            name = f"sd {number(prior.slope_sd)}"
        yield Alternative(case, name, None if case == "as given" else partial(best, prior))
    if used is not None:
        yield Alternative("reference", "flat", partial(best, None))


def _labels(tail_index: float, verdict: Verdict) -> dict[str, str]:
    quality = f"good: below {MOST_KHAT}, that approximation holds"
    if tail_index > MOST_KHAT:
        quality = f"poor: above {MOST_KHAT}, so the posterior is not normal"
    elif verdict.note:
        quality = f"below {MOST_KHAT}, but the intervals are off: see the note"
    return {
        "positive": "the outcome that is modelled",
        "loglik": "log-likelihood at the mode",
        "log_evidence": "by the Laplace approximation",
        "khat": quality,
    }


def laplace_report(
    family: str, options: LaplaceOptions, sources: Sources, size: str | None, positive: str | None
) -> Report:
    """Fit the model, and describe it. `size` is what --trials or --exposure says."""
    [formula] = parsed_formulas(options, [options.formula])
    response = Response(FAMILIES[family], size, positive)
    _refuse_unused(options, response)
    table, filled = sources.table(), options.prior_cov is not None
    [frame] = build_frames(
        [(formula, response)], table, dict(options.reference), fill_empty_cells=filled
    )
    if options.mcmc:
        Run(options.draws, options.chains).require_feasible(len(frame.design.column_names))
    if options.questions and options.mcmc:
        from bayescli.commands.common.models.questions import refuse_unanswerable

        refuse_unanswerable(frame, table, frame.design.column_names, options)
    prior = _prior(options, frame.design, sources)
    fit = fit_laplace(glm_data(frame, table), prior)
    (posterior, verdict), tail_index = _posterior(fit, options), khat(fit, options.seed)
    values: dict[str, Cell] = {"positive": frame.design.positive} if frame.design.positive else {}
    values |= {"loglik": fit.loglik, "log_evidence": fit.log_evidence, "khat": tail_index}
    if isinstance(posterior, RefinedPosterior):
        values |= sampler_values(posterior.mixed) | {"divergences": posterior.divergences}
    prior_text = _prior_text(fit, options)
    fitted = Fitted(
        frame=frame,
        table=table,
        n=fit.data.n,
        posterior=posterior,
        faithful=verdict.faithful,
        inputs={"prior": prior_text} | ({str(frame.family.takes): frame.size} if size else {}),
        values=values,
        labels=_labels(tail_index, verdict),
        notes=notes(fit, posterior, verdict, tail_index),
        suspicions=lambda _: doubts(fit, verdict, options),
        dispersion=None if frame.design.positive else dispersion_of(fit),
        steps=partial(steps, frame, fit, posterior, verdict, prior_text, tail_index, options),
        alternatives=lambda: _alternatives(fit.data, prior, options),
    )
    return model_report(checked(fitted, options.formula, options), options)
