"""Any model that is sampled whole: a family, groups, curves, and priors by name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from bayescli.commands.common.doubts import Refit
from bayescli.commands.common.models import sampled_notes, sampled_words
from bayescli.commands.common.models.fitted import Alternative, Fitted
from bayescli.commands.common.models.sampled_tables import groups_table, parameter_columns
from bayescli.commands.common.other_priors import WIDTH_FACTOR
from bayescli.commands.common.sampled import sampler_values, watched_run
from bayescli.core.distributions import Distribution
from bayescli.core.models.engines.sampled import fit, suitable_chains
from bayescli.core.models.identification import require_proper
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables.batch import joined
from bayescli.options.models import FitCommand
from bayescli.options.regress import Regressing
from bayescli.phrases import listed, number, quoted
from bayescli.report import Cell, Doubt, Rows


def _named_priors(
    options: Regressing, names: Sequence[str], sources: Sources
) -> dict[str, Distribution]:
    priors: dict[str, Distribution] = {}
    for typed, text in options.named_priors:
        found = [name for name in names if name == typed]
        found = found or [n for n in names if n.replace(" ", "") == typed.replace(" ", "")]
        if not found:
            raise UsageError(
                f"--prior: the model has nothing named {quoted(typed)}. It has {listed(names)}."
            )
        if found[1:] or found[0] in priors:
            raise UsageError(
                f"--prior: {quoted(typed)} names two things, or is given twice. Give it once, and "
                "rename any column that shares its name with a parameter."
            )
        priors[found[0]] = read_one_parameter(text, "--prior", sources)
    return priors


def _under_options(model: Model, options: Regressing, linear: bool) -> Model:
    """A linear model's own default is flat, in its coefficients and in the log of sigma."""
    prior = options.typed_prior or ("flat" if linear and not options.prior_only else "weak")
    if prior not in ("weak", "flat"):
        raise UsageError(
            f"--prior {prior} is for a plain linear model, without another family, groups, gp(), "
            "ar(), --se, --prior-only or priors by name. Leave it out, and set any prior that "
            "you need like --prior 'x=normal(0,1)'."
        )
    options.refuse_foreign(prior)
    options.forbid("sigma", when="in a sampled model, where --se COL gives known errors")
    if prior == "flat":
        model = model.flat()
    if prior == "flat" and linear and not options.prior_only:
        [sigma] = model.constants.parameters
        model = replace(
            model, constants=replace(model.constants, parameters=(replace(sigma, prior=None),))
        )
    return replace(model, prior_only=options.prior_only)


def sampled_posterior(model: Model, options: Regressing) -> SampledPosterior:
    """Raises NoAnswerError if the posterior is improper, or the chains do not mix."""
    require_proper(model)
    with watched_run(options, suitable_chains(model)) as run:
        return fit(model, run)


def _alternatives(model: Model, prior: str, options: Regressing) -> Iterator[Alternative]:
    others = {
        "narrower": (f"widths x {number(1 / WIDTH_FACTOR)}", model.widened(1 / WIDTH_FACTOR)),
        "wider": (f"widths x {number(WIDTH_FACTOR)}", model.widened(WIDTH_FACTOR)),
    }
    if any(model.fixed.priors) and not model.prior_only:
        others["reference"] = "flat coefficients", model.flat()
    yield Alternative("as given", prior)
    for case, (name, other) in others.items():
        yield Alternative(case, name, partial(sampled_posterior, other, options))


def fit_sampled(frame: Frame, options: Regressing, sources: Sources, linear: bool) -> Fitted:
    """Hold the rows in memory, and sample. A `linear` model has defaults of its own."""
    table = sources.table()
    batch = joined(list(frame.read(table)))
    frame = frame.fitted_to(batch, table)
    weak = frame.weak_model(batch)
    priors = _named_priors(options, weak.names, sources)
    model = _under_options(weak, options, linear).under(priors)
    if isinstance(options, FitCommand) and options.questions:
        from bayescli.commands.common.models.questions import refuse_unanswerable

        refuse_unanswerable(frame, table, model.names, options)
    try:
        posterior = sampled_posterior(model, options)
    except NoAnswerError as error:
        causes = (doubt.message for doubt in sampled_notes.term_doubts(frame, model, Refit("")))
        raise NoAnswerError(" ".join([str(error), *causes])) from error

    def suspicions(refit: Refit) -> list[Doubt]:
        chosen = options.named_priors or None in model.fixed.priors
        pulled = () if chosen else sampled_notes.prior_doubts(model, posterior, refit)
        return [*sampled_notes.term_doubts(frame, model, refit), *pulled]

    strained = [] if model.prior_only else sampled_notes.strained_priors(weak, priors, posterior)
    named = [f"{name}={text}" for name, text in options.named_priors]
    prior = "; ".join(["flat" if None in model.fixed.priors else "weak", *named])
    asked: dict[str, Cell] = {"family": frame.family.name, "prior": prior}
    asked |= {str(frame.family.takes): frame.size} if frame.size else {}
    asked |= {"prior_only": True} if model.prior_only else {}
    positive = frame.design.positive if frame.event is None else frame.event.description
    parameters = parameter_columns(posterior, options)
    tables = {"parameters": Rows.of(parameters, 200 if model.parameter_names else 0)}
    tables["groups"] = groups_table(frame, posterior.sample, options)
    return Fitted(
        frame=frame,
        table=table,
        n=batch.size,
        posterior=posterior,
        model=model,
        inputs=asked,
        values=({} if positive is None else {"positive": positive})
        | sampler_values(posterior.mixed)
        | {"divergences": posterior.divergences}
        | ({} if frame.event is None else {"events": int((~model.outcomes.censored).sum())}),
        labels={
            "positive": f"the {'event' if frame.event else 'outcome that is modelled'}",
            "events": "rows that are not censored",
        },
        tables=tables,
        remark=sampled_words.remark(model, parameters),
        notes=strained + sampled_notes.notes(frame, model, posterior),
        suspicions=suspicions,
        dispersion=sampled_notes.dispersion(model, posterior.sample),
        steps=lambda columns: sampled_words.steps(frame, model, posterior, columns, options),
        alternatives=lambda: _alternatives(model, prior, options),
    )
