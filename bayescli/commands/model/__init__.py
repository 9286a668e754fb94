"""`bayescli model`."""

from collections.abc import Sequence

from bayescli.commands.common.sampled import (
    SAMPLER_LABELS,
    sampler_inputs,
    sampler_values,
    watched_run,
)
from bayescli.commands.model import _results, _words
from bayescli.commands.model._doubts import doubts
from bayescli.commands.model._figures import figures
from bayescli.commands.model._input import bound_model
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.language.solving import solve_model, suitable_chains
from bayescli.errors import BayesError, UsageError
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.parser import Statement, parse_model
from bayescli.inputs.sources import Sources
from bayescli.options.model import ModelCommand
from bayescli.phrases import listed
from bayescli.report import Cell, Report

_LABELS = SAMPLER_LABELS | {
    "log_evidence": "log probability of the data under the model",
    "log_evidence_se": "the error that sampling leaves in it",
}


def _require_evidence(model: WrittenModel) -> None:
    if not model.observations:
        raise UsageError(
            "--evidence is the probability of data, but nothing is observed. Leave it out."
        )
    if flat := [unknown.name for unknown in model.fitted if not unknown.law.is_proper]:
        raise UsageError(
            f"--evidence needs proper priors, since a flat one has no scale. Give {listed(flat)} "
            "a prior of a plausible width."
        )


def _values(posterior: WrittenPosterior, options: ModelCommand) -> dict[str, Cell]:
    values: dict[str, Cell] = {"method": posterior.method}
    if posterior.chains:
        values |= sampler_values(posterior.chains)
    if options.evidence:
        values["log_evidence"] = posterior.log_evidence
        if posterior.log_evidence_se is not None:
            values["log_evidence_se"] = posterior.log_evidence_se
    if posterior.chains:
        values["divergences"] = posterior.divergences
    return values


def _inputs(
    statements: Sequence[Statement], posterior: WrittenPosterior, options: ModelCommand
) -> dict[str, object]:
    inputs: dict[str, object] = {"model": "; ".join(each.source.text for each in statements)}
    if posterior.model.observations:
        inputs["observed"] = sum(seen.count for seen in posterior.model.observations)
    inputs |= {"level": options.level, "interval": options.interval}
    if posterior.chains:
        return inputs | sampler_inputs(options, posterior.chains)
    if any(name not in posterior.exact for name in posterior.names):
        inputs |= {"draws": posterior.count, "seed": options.seed}
    return inputs


def _saved(bound: BoundModel, posterior: WrittenPosterior) -> str:
    from bayescli.inputs.saved_models.written import written_text

    return written_text(bound, posterior)


def run(options: ModelCommand, sources: Sources) -> Report:
    is_file = options.text.startswith("@")
    statements = parse_model(sources.text(options.text[1:], "TEXT") if is_file else options.text)
    bound = bound_model(statements, options, sources)
    if options.save is not None:
        bound.predicted_response()

    def solve(model: WrittenModel) -> WrittenPosterior:
        with watched_run(options, suitable_chains(model)) as sizes:
            return solve_model(model, sizes, laplace=options.laplace, evidence=options.evidence)

    try:
        if options.evidence:
            _require_evidence(bound.model)
        posterior = solve(bound.model)
    except BayesError as error:
        raise type(error)(" ".join([str(error), *bound.slips])) from error
    columns = _results.parameters(posterior, options)
    is_drawn = any(name not in posterior.exact for name in posterior.names)
    has_rows = bool(posterior.names)
    report = Report(
        title="Your model" if bound.observed else "Uncertain numbers",
        inputs=_inputs(statements, posterior, options),
        values=_values(posterior, options),
        meaning=_words.meaning(bound, posterior, columns, options),
        doubts=list(doubts(bound, posterior, options.seed)),
        labels=_LABELS,
        bounds=_results.bounds(posterior.model),
        choices={"method": ("simulation", "quadrature", "mcmc", "laplace")},
        tables={"parameters": _results.table(posterior, columns)} if has_rows else {},
        main_table="parameters" if has_rows else None,
        notes=[*bound.slips, *bound.notes, *_words.notes(bound, posterior, columns, options)],
        steps=lambda: _words.steps(bound, posterior, options),
        figures=lambda: figures(posterior, columns, options),
        robustness=_results.other_priors(posterior, columns, solve, options),
        draws=lambda: _results.draws(posterior, options),
        effective_draws=posterior.count if is_drawn else None,
        saved=lambda: _saved(bound, posterior),
    )
    if options.diagnostics or options.predictive_check:
        from bayescli.commands.model._questions import with_questions

        return with_questions(report, bound, posterior, options)
    return report
