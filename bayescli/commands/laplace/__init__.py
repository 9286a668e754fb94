"""`bayescli laplace`: the normal approximation at the mode, checked against the posterior."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from bayescli.commands.common.doubts import Refit, prior_doubt
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.checking import checked
from bayescli.commands.common.models.fitted import Coefficients, Fitted, OtherPriors
from bayescli.commands.common.models.prior_notes import identification_note, prior_note
from bayescli.commands.common.models.report import model_report
from bayescli.commands.common.models.steps import likelihood_step, reading_step
from bayescli.commands.common.models.summaries import conclusion_step
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.commands.common.sampled import (
    sampler_notes,
    sampler_step,
    sampler_values,
    watched_run,
)
from bayescli.core.checks.prior import prior_shift
from bayescli.core.models.engines import laplace
from bayescli.core.models.engines.laplace_check import LaplaceCheck
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import RegressionPosterior, SampledPosterior
from bayescli.core.models.priors import IndependentPrior, NormalPrior
from bayescli.core.sampling import Run
from bayescli.core.sampling.reweighting import UNRELIABLE
from bayescli.inputs.covariances import read_covariance
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.inputs.sources import Sources
from bayescli.options.catalog import name_of
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import between, listed, number
from bayescli.report import Cell, Changes, Doubt, Report

_WIDTH_OPTIONS = ("prior_sd", "intercept_sd", "no_standardize")
GlmPrior: TypeAlias = IndependentPrior | NormalPrior | None  # None is flat


def _refuse_unused(options: LaplaceOptions) -> None:
    if not options.mcmc:
        unused = ("chains",) if options.uses_draws else ("draws", "chains")
        options.forbid(*unused, when="without --mcmc")
    if options.prior == "flat":
        options.forbid(*_WIDTH_OPTIONS, "prior_cov", when="with --prior flat")
    if options.prior_cov is not None:
        options.forbid(*_WIDTH_OPTIONS, when="with --prior-cov")
    if options.by is not None:
        options.forbid("save", "draws_file", when="with --by")
    if "trials" in options.given:
        options.forbid("positive", when="with --trials, as the response is then a count")


def _prior(options: LaplaceOptions, design: Design, sources: Sources) -> GlmPrior:
    if not design.has_intercept:
        options.forbid("intercept_sd", when="in a model with no intercept")
    if options.prior == "flat":
        return None
    if options.prior_cov is not None:
        table = sources.other_table(options.prior_cov, "--prior-cov")
        names = design.column_names
        return NormalPrior(np.zeros(len(names)), read_covariance(table, names))
    return IndependentPrior(options.prior_sd, options.intercept_sd, not options.no_standardize)


def _prior_text(prior: GlmPrior, design: Design, options: LaplaceOptions) -> str:
    if not isinstance(prior, IndependentPrior):
        return "flat" if prior is None else f"normal, with the covariance in {options.prior_cov}"
    slopes = f"{'scaled' if prior.standardize else 'raw'} slopes normal(0,{number(prior.slope_sd)})"
    return slopes + f", intercept normal(0,{number(prior.intercept_sd)})" * design.has_intercept


class _Approximated:
    """The `normal` at the mode, and the posterior itself: `sampled` by --mcmc, or `corrected`
    where the normal's intervals are off, as `skew_note` then says.
    """

    def __init__(self, flat: Model, prior: GlmPrior, options: LaplaceOptions) -> None:
        self.model, self.options = flat if prior is None else prior.on(flat), options
        self.normal = laplace.fit(self.model, options.seed, options.draws)
        self._check = LaplaceCheck(self.normal)
        self.sampled: SampledPosterior | None = None
        self.corrected, self.skew_note, self._misleading = None, "", False
        if options.mcmc:
            from bayescli.core.models.engines import sampled

            with watched_run(options) as run:
                self.sampled = sampled.fit(self.model, replace(run, until_enough=False))
        elif found := self._check.corrected(options.level, options.interval, options.seed):
            self.corrected, ends, self._misleading = found
            intervals = listed((f"{name} {between(*ends[name])}" for name in ends), most=6)
            self.skew_note = (
                "The events are too few for the normal approximation in the table. The posterior "
                f"itself has {intervals}, and any effects follow it. Use --mcmc for its whole "
                "table."
                if ends
                else "The posterior is too skewed for these normal intervals. Use --mcmc."
            )

    @cached_property
    def khat(self) -> float:
        return self._check.khat(self.options.seed)

    @property
    def quality(self) -> str:
        if self.khat > UNRELIABLE:
            return f"poor: above {UNRELIABLE}, so the posterior is not normal"
        if self.skew_note:
            return f"below {UNRELIABLE}, but the intervals are off: see the note"
        return f"good: below {UNRELIABLE}, that approximation holds"

    def notes(self) -> list[str]:
        """All that apply; none for an ordinary fit."""
        fixed, sampled, found = self.model.fixed, self.sampled, [self.skew_note]
        if proper := any(fixed.priors):
            means, covariance = self.normal.prior_distances
            note = prior_note(fixed, self.normal.last, means, covariance.diagonal(), bool(sampled))
            found.insert(0, note or "")
        if sampled:
            found += sampler_notes(sampled.mixed, sampled.divergences, sampled.moves)
        if self.khat > UNRELIABLE and (proper or not sampled):
            cost = "log_evidence is rough." if sampled else "these figures may be off. Use --mcmc."
            found.append(
                f"khat is {number(self.khat, 3)}, above {UNRELIABLE}: the posterior is far from "
                f"normal, so {cost}"
            )
        return [note for note in found if note]

    def doubts(self) -> list[Doubt]:
        """Of the approximation, and of a prior that was left at its default."""
        options = self.options
        message = "The posterior is too far from normal for the intervals in the table."
        found = [Doubt("sampling", message, {"mcmc": True})] if self._misleading else []
        if options.given & {"prior", "prior_sd", "intercept_sd", "prior_cov"}:
            return found
        if pull := prior_shift(*self.normal.prior_distances):
            wider: Changes = {"prior": "flat"}
            if identification_note(self.normal.last):
                wider = {"prior_sd": number(4 * options.prior_sd)}
            remedy = Refit(options.formula, {**wider, "mcmc": True}, name_of(options))
            found.insert(0, prior_doubt(pull, self.normal.names[pull.column or 0], remedy))
        return found


def _prior_step(frame: Frame, text: str, options: LaplaceOptions) -> str:
    if options.prior == "flat":
        return "Prior: flat, so the mode is the maximum likelihood estimate, with no evidence."
    if options.prior_cov is None and not options.no_standardize:
        at_means = ", and the intercept is eta at their means" if frame.design.has_intercept else ""
        return (
            f"Prior: {text}. Scaled slopes are those of columns divided by their "
            f"sample sd{at_means}. Products and powers are of centred columns. "
            "The table is in the data's own units."
        )
    return f"Prior: {text}, in the data's own units."


def _evidence_step(fit: laplace.LaplacePosterior) -> str:
    return (
        f"Evidence: its log is about the log-likelihood, {number(fit.loglik, 6)}, plus the log of "
        "the prior's density at the mode times the posterior's volume, "
        f"{number(fit.log_evidence - fit.loglik, 6)}, which gives {number(fit.log_evidence, 6)}. "
        "Binomial coefficients and factorials are included, as in R; some books leave them out."
    )


def _steps(frame: Frame, found: _Approximated, prior: str, columns: Coefficients) -> list[str]:
    """Likelihood, prior, posterior, check, evidence and conclusion."""
    fit, khat, options = found.normal, found.khat, found.options
    peak = (
        f"Posterior: Newton's method finds the mode, with log-likelihood {number(fit.loglik, 6)}."
    )
    if found.sampled is None:
        ends = "Its intervals end close to the posterior's own."
        if found.skew_note:
            ends = "Its intervals are off, as the note says."
        method = [
            f"{peak} A normal distribution with the same curvature stands in for the posterior, so "
            "mean is the mode, and sd comes from the observed Hessian (R's glm uses the expected "
            "one, which differs for probit).",
            f"Check: the ratios of the posterior to that normal, at draws from it, have the Pareto "
            f"tail index khat = {number(khat, 3)}, which is "
            f"{'too high' if khat > UNRELIABLE else 'good'}, the limit being {UNRELIABLE}. {ends}",
        ]
    else:
        method = [
            f"{peak} Hamiltonian Monte Carlo starts from the normal approximation there, and draws "
            "from the posterior itself. The table summarises those draws.",
            sampler_step(found.sampled.mixed),
        ]
    return [
        likelihood_step(frame, fit.model.outcomes),
        _prior_step(frame, prior, options),
        *method,
        *([] if options.prior == "flat" else [_evidence_step(fit)]),
        reading_step(frame, columns),
        f"{conclusion_step(columns, options)} A credible interval holds the coefficient with that "
        "probability, given the model; a confidence interval does not.",
    ]


def _prior_name(prior: GlmPrior, width: float = 1.0) -> str:
    if isinstance(prior, IndependentPrior):
        return f"sd {number(width * prior.slope_sd)}"
    return "flat" if prior is None else f"covariance x {number(width**2)}"


def _other_priors(flat: Model, used: GlmPrior, options: LaplaceOptions) -> OtherPriors:
    def best(prior: GlmPrior) -> RegressionPosterior:
        fit = _Approximated(flat, prior, options)
        return fit.sampled or fit.corrected or fit.normal

    widths = WIDTHS if used else {"default": 1.0, "narrower": WIDTHS["narrower"]}
    prior = used or IndependentPrior()
    others: OtherPriors = {
        case: (_prior_name(prior, width), partial(best, prior.widened(width)))
        for case, width in widths.items()
    }
    return others | {"reference": ("flat", partial(best, None))} if used else others


def run(options: LaplaceOptions, sources: Sources) -> Report:
    [formula] = parsed_formulas(options, [options.formula])
    family = FAMILIES[name_of(options).split()[1]]
    size = getattr(options, str(family.takes))
    response = Response(family, size, getattr(options, "positive", None))
    _refuse_unused(options)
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
    flat, prior_text = RegressionRows(frame, table).model, _prior_text(prior, frame.design, options)
    fit = _Approximated(flat, prior, options)
    normal, sampled = fit.normal, fit.sampled
    values: dict[str, Cell] = {"loglik": normal.loglik, "log_evidence": normal.log_evidence}
    values["khat"] = fit.khat
    if sampled:
        values |= sampler_values(sampled.mixed) | {"divergences": sampled.divergences}
    fitted = Fitted(
        frame=frame,
        table=table,
        n=flat.n,
        posterior=sampled or normal,
        corrected=fit.corrected,
        inputs={"prior": prior_text} | ({str(frame.family.takes): frame.size} if size else {}),
        values=values,
        labels={
            "loglik": "log-likelihood at the mode",
            "log_evidence": "by the Laplace approximation",
            "khat": fit.quality,
        },
        notes=fit.notes(),
        engine_doubts=lambda _: fit.doubts(),
        dispersion=None if frame.design.positive else normal.dispersion,
        steps=partial(_steps, frame, fit, prior_text),
        other_priors=partial(_other_priors, flat, prior, options),
        prior_name=_prior_name(prior),
    )
    return model_report(checked(fitted, options.formula, options), options)
