"""From options and a table to the Laplace approximation, checked against the posterior itself."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from bayescli.commands.common.doubts import Refit, prior_doubt
from bayescli.commands.common.formulas import parsed_formulas
from bayescli.commands.common.models.checking import checked
from bayescli.commands.common.models.fitted import Alternative, Fitted
from bayescli.commands.common.models.prior_notes import identification_note, influence_note
from bayescli.commands.common.models.report import model_report
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.commands.common.sampled import (
    divergence_notes,
    rough_notes,
    sampler_values,
    watched_run,
)
from bayescli.commands.laplace._steps import steps
from bayescli.core.checks.prior import prior_pull
from bayescli.core.models.engines import laplace
from bayescli.core.models.engines.departure import Departure
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import RegressionPosterior, SampledPosterior
from bayescli.core.models.priors import IndependentPrior, NormalPrior
from bayescli.core.sampling import Run
from bayescli.core.sampling.pareto import UNRELIABLE
from bayescli.inputs.covariances import read_covariance
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.building import Response, build_frames
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.inputs.sources import Sources
from bayescli.options.catalog import name_of
from bayescli.options.laplace import LaplaceOptions
from bayescli.phrases import between, listed, number
from bayescli.report import Cell, Changes, Doubt, Report

_WIDTH_OPTIONS = ("prior_sd", "intercept_sd", "no_standardize")
GlmPrior: TypeAlias = IndependentPrior | NormalPrior | None  # None is flat


def _refuse_unused(options: LaplaceOptions, response: Response) -> None:
    if not options.mcmc:
        unused = ("chains",) if options.uses_draws else ("draws", "chains")
        options.forbid(*unused, when="without --mcmc")
    if options.prior == "flat":
        options.forbid(*_WIDTH_OPTIONS, "prior_cov", when="with --prior flat")
    if options.prior_cov is not None:
        options.forbid(*_WIDTH_OPTIONS, when="with --prior-cov")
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
        self.model, self._options = flat if prior is None else prior.on(flat), options
        self.normal = laplace.fit(self.model, options.seed, options.draws)
        self._departure = Departure(self.normal)
        self.sampled: SampledPosterior | None = None
        self.corrected, self.skew_note, self._misleading = None, "", False
        if options.mcmc:
            from bayescli.core.models.engines import sampled

            with watched_run(options) as run:
                self.sampled = sampled.fit(self.model, replace(run, until_enough=False))
        elif found := self._departure.corrected(options.level, options.interval, options.seed):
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
        return self._departure.khat(self._options.seed)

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
            note = identification_note(self.normal.last, sampled is not None)
            found.insert(0, note or influence_note(fixed, means, covariance.diagonal()) or "")
        if sampled:
            found += rough_notes(sampled.mixed) + divergence_notes(
                sampled.divergences, sampled.moves
            )
        if self.khat > UNRELIABLE and (proper or not sampled):
            cost = "log_evidence is rough." if sampled else "these figures may be off. Use --mcmc."
            found.append(
                f"khat is {number(self.khat, 3)}, above {UNRELIABLE}: the posterior is far from "
                f"normal, so {cost}"
            )
        return [note for note in found if note]

    def doubts(self) -> list[Doubt]:
        """Of the approximation, and of a prior that was left at its default."""
        options, message = (
            self._options,
            "The posterior is too far from normal for the intervals in the table.",
        )
        found = [Doubt("sampling", message, {"mcmc": True})] if self._misleading else []
        if options.given & {"prior", "prior_sd", "intercept_sd", "prior_cov"}:
            return found
        if pull := prior_pull(*self.normal.prior_distances):
            wider: Changes = {"prior": "flat"}
            if identification_note(self.normal.last):
                wider = {"prior_sd": number(4 * options.prior_sd)}
            remedy = Refit(options.formula, {**wider, "mcmc": True}, name_of(options))
            found.insert(0, prior_doubt(pull, self.normal.names[pull.column or 0], remedy))
        return found


def _alternatives(flat: Model, used: GlmPrior, options: LaplaceOptions) -> Iterator[Alternative]:
    def best(prior: GlmPrior) -> RegressionPosterior:
        fit = _Approximated(flat, prior, options)
        return fit.sampled or fit.corrected or fit.normal

    widths = {"as given": 1.0, **WIDTHS}
    if used is None:
        yield Alternative("as given", "flat")
        widths = {"default": 1.0, "narrower": WIDTHS["narrower"]}
    for case, width in widths.items():
        prior = (used or IndependentPrior()).widened(width)
        name = f"covariance x {number(width**2)}"
        if isinstance(prior, IndependentPrior):
            name = f"sd {number(prior.slope_sd)}"
        yield Alternative(case, name, None if case == "as given" else partial(best, prior))
    if used is not None:
        yield Alternative("reference", "flat", partial(best, None))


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
    flat, prior_text = RegressionRows(frame, table).model, _prior_text(prior, frame.design, options)
    fit = _Approximated(flat, prior, options)
    normal, sampled = fit.normal, fit.sampled
    values: dict[str, Cell] = {"positive": frame.design.positive} if frame.design.positive else {}
    values |= {"loglik": normal.loglik, "log_evidence": normal.log_evidence, "khat": fit.khat}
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
            "positive": "the outcome that is modelled",
            "loglik": "log-likelihood at the mode",
            "log_evidence": "by the Laplace approximation",
            "khat": fit.quality,
        },
        notes=fit.notes(),
        engine_doubts=lambda _: fit.doubts(),
        dispersion=None if frame.design.positive else normal.dispersion,
        steps=partial(
            steps, frame, normal, sampled, prior_text, fit.khat, bool(fit.skew_note), options
        ),
        alternatives=lambda: _alternatives(flat, prior, options),
    )
    return model_report(checked(fitted, options.formula, options), options)
