"""Any model that is sampled whole: its priors by name, its tables, and its notes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress

import numpy as np

from bayescli.commands.common.doubts import Refit, prior_doubt
from bayescli.commands.common.models.fitted import Fitted, OtherPriors
from bayescli.commands.common.models.prior_notes import identification_note, prior_note
from bayescli.commands.common.models.steps import predictor_name, sampled_steps
from bayescli.commands.common.models.summaries import heavy_tail_notes
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.commands.common.sampled import sampler_notes, sampler_values, watched_run
from bayescli.commands.common.summaries import parameter_columns
from bayescli.core.arrays import Array, floats
from bayescli.core.checks.heterogeneity import Heterogeneity
from bayescli.core.checks.prior import at_boundary, prior_shift
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.engines.sampled import fit, suitable_chains
from bayescli.core.models.identification import require_proper, surrogate_mode
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.sample import Sample
from bayescli.core.models.summaries import column_summaries, posterior_dispersion, undefined_moments
from bayescli.core.models.terms.grouping import FAR, Grouping
from bayescli.core.prior_checks import conflicts
from bayescli.core.scales import column_scales
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.readers import Factor
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables.batch import joined
from bayescli.options.common import Command
from bayescli.options.models import FitCommand
from bayescli.options.regress import Regressing
from bayescli.phrases import counted, listed, number, quoted
from bayescli.report import Cell, Columns, Doubt, Rows

_FEW_DRAWS = 1000
_WIDEST_OFFSET = 20  # on a log scale, so a ratio of 5e8
_SHOWN = 8
_CELLS = 2 * 10**6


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
        flat = replace(model.constants, parameters=(replace(sigma, prior=None),))
        model = replace(model, constants=flat)
    return replace(model, prior_only=options.prior_only)


def sampled_posterior(model: Model, options: Regressing) -> SampledPosterior:
    """Raises NoAnswerError if the posterior is improper, or the chains do not mix."""
    require_proper(model)
    with watched_run(options, suitable_chains(model)) as run:
        return fit(model, run)


def _other_priors(model: Model, options: Regressing) -> OtherPriors:
    others = {case: (f"widths x {number(x)}", model.widened(x)) for case, x in WIDTHS.items()}
    if any(model.fixed.priors) and not model.prior_only:
        others["reference"] = "flat coefficients", model.flat()
    return {
        case: (name, partial(sampled_posterior, other, options))
        for case, (name, other) in others.items()
    }


def _groups_table(frame: Frame, sample: Sample, options: Command) -> Rows:
    """Each group's distance from the common value, with a chunk for each column of each factor."""
    names = ("term", "mean", "sd", "lower", "upper")

    @cache
    def chunks() -> list[Columns]:
        found: list[Columns] = []
        pairs = zip(frame.all_readers, sample.terms, strict=True)
        for factor, group in ((f, term) for f, term in pairs if isinstance(f, Factor)):
            levels, step = [":".join(level) for level in factor.levels], _CELLS // len(sample)
            for place, column in enumerate(factor.column_names):
                parts = np.split(group.effects[:, place], range(step, len(levels), step), axis=1)
                cells = [
                    column_summaries(floats(x), options.level, options.interval) for x in parts
                ]
                terms = [f"{factor.prefix}{column}|{factor.name}[{level}]" for level in levels]
                found.append(dict(zip(names, [terms, *np.hstack(cells)], strict=True)))
        return found

    return Rows(names, chunks, _SHOWN if frame.all_factors else 0)


def _i_squared(model: Model, posterior: SampledPosterior, options: Command) -> dict[str, Cell]:
    """Of a meta-analysis: from the draws of its intercepts' variances, or else from Cochran's Q."""
    outcomes, (names, draws) = model.outcomes, posterior.draws
    if model.family.takes != "se" or outcomes.size is None or model.prior_only:
        return {}
    found = Heterogeneity.of(
        model.inputs.fixed, outcomes.y - model.inputs.offset, outcomes.size, outcomes.counts
    )
    between = [name.startswith("sd(Intercept|") for name in names]
    if not any(between):
        return {} if model.formula_terms else {"i_squared": found.i_squared}
    shares = Draws(found.i_squared_at((draws[:, between] ** 2).sum(axis=1)))
    lower, upper = shares.interval(options.level, options.interval)
    return {"i_squared": shares.median, "i_squared_lower": lower, "i_squared_upper": upper}


def _parameters(names: Sequence[str], draws: Array, options: Command) -> dict[str, Array]:
    """Where the data allow no extra spread at all, a shape or a precision has no mean."""
    columns = parameter_columns(names, map(Draws, draws), options)
    for place in np.flatnonzero([name in ("shape", "precision") for name in names]):
        for key in undefined_moments(Draws(draws[place])):
            columns[key][place] = np.nan
    return columns


def _remark(model: Model, parameters: Mapping[str, Array]) -> str:
    """What the other terms add to the sentence on the coefficients."""
    if model.prior_only:
        return "That is the prior alone: the response was used only for its units."
    medians = {
        n: number(m, 3) for n, m in zip(parameters["name"], parameters["median"], strict=True)
    }
    clauses = [
        term.summary(medians, predictor_name(model, owner, model.family.scale))
        for owner, predictor in enumerate(model.predictors)
        for term in predictor.terms
    ]
    found = "; ".join(filter(None, clauses))
    return found and f"By the posterior medians, {found}."


def _groupings(frame: Frame, model: Model) -> Iterator[tuple[Factor, Grouping]]:
    """Those of the first formula."""
    terms = (term for term in model.predictors[0].terms if isinstance(term, Grouping))
    return zip(frame.factors, terms, strict=True)


def _far_slopes(frame: Frame, model: Model, centred: bool) -> Iterator[tuple[str, str, str]]:
    """Columns far from zero that have slopes by group: each with its factor and a better term."""
    for factor, grouping in _groupings(frame, model):
        flags = [block.centred for block in grouping.blocks for _ in range(block.width)]
        scales = column_scales(grouping.columns, model.outcomes.repeats)
        for name, flag, mean, sd in zip(factor.column_names, flags, *scales, strict=True):
            if flag == centred and FAR * sd < abs(mean):
                yield name, factor.name, f"(I({name}{-mean:+.6g})|{factor.name})"


def _term_doubts(frame: Frame, model: Model, refit: Refit) -> Iterator[Doubt]:
    """On terms that the data cannot support as they were written."""
    for name, group, _ in _far_slopes(frame, model, centred=False):
        uncorrelated = rf"\(\s*{re.escape(name)}\s*\|\|"
        yield refit.replacing(uncorrelated, f"({name}|").doubt(
            "prior",
            f"The slopes of {name} by {group} turn about {name} = 0, so far from the data that "
            "they are forced to be alike. Centre the column, or let the terms be correlated.",
        )
    fixed_factors = {term.name for term in frame.design.terms} & frame.design.levels.keys()
    for factor, grouping in _groupings(frame, model):
        name, noisy = factor.name, not frame.family.support.discrete and frame.size is None
        without = refit.replacing(rf"\+?\s*\(\s*1\s*\|\s*`?{re.escape(name)}`?\s*\)", "+ 1")
        if grouping.levels == model.n and (noisy or frame.design.positive or frame.ranks):
            yield without.doubt(
                "prior",
                f"Every level of {name} has one row, so only the prior tells its effects from the "
                "noise. Take its term out, or name the column that really groups the rows.",
            )
        if name in fixed_factors and "Intercept" in factor.column_names:
            yield without.doubt(
                "prior",
                f"{name} is both a factor and a group, so the data say nothing of "
                f"sd(Intercept|{name}). Keep one of its two terms.",
            )
    for offset in frame.offsets if frame.family.multiplied else ():
        if offset.is_column and np.ptp(model.inputs.offset) > _WIDEST_OFFSET:
            logged = f"offset(log({offset.written(True)}))"
            yield refit.replacing(r"offset\([^()]*\)", logged).doubt(
                "curve",
                f"An offset is added to the {frame.family.scale}, for which {offset.word} varies "
                f"far too much. If it is a size, write {logged}.",
            )


def _distances(model: Model, posterior: SampledPosterior) -> Array:
    """Draws of the first formula's coefficients, in units where their prior is standard normal."""
    fixed = model.fixed
    return fixed.distances(posterior.sample.predictors[0].coefficients[:, -fixed.size :])


def _prior_doubts(model: Model, posterior: SampledPosterior, refit: Refit) -> Iterator[Doubt]:
    """For the default prior. The remedy is a flat one, or a wide one if flat has no posterior."""
    fixed = model.fixed
    if not fixed.size:
        return
    distances = _distances(model, posterior)
    if pull := prior_shift(distances.mean(axis=0), np.atleast_2d(np.cov(distances.T))):
        name, prior = fixed.names[pull.column or 0], fixed.priors[pull.column or 0]
        wider = "flat"
        if prior is not None and identification_note(surrogate_mode(model)):
            wider = f"{name}=normal({number(prior.loc, 2)},{number(4 * prior.scale, 2)})"
        yield prior_doubt(pull, name, refit.setting(prior=wider))


def _prior_conflict_notes(
    default: Model, priors: Mapping[str, Distribution], posterior: SampledPosterior
) -> list[str]:
    """Notes on priors for parameters, set by name, that the data press against."""
    names, draws = posterior.draws
    found = []
    for parameter in (p for block in default.blocks for p in block.parameters if p.name in priors):
        name, prior = parameter.name, priors[parameter.name]
        column_draws = draws[:, list(names).index(name)]
        ends = [
            end
            for end in prior.support
            if parameter.lower < end < parameter.upper and at_boundary(column_draws, end)
        ]
        if ends or conflicts(prior, Draws(column_draws)):
            where = f"against its end at {number(ends[0])}" if ends else "far into its tail"
            found.append(
                f"The prior {prior} is at odds with the data, which push {name} {where}. "
                "Check the prior's units, or widen it."
            )
    return found


def _notes(frame: Frame, model: Model, posterior: SampledPosterior) -> list[str]:
    """All that apply; none for an ordinary fit."""
    found = []
    if any(model.fixed.priors) and not model.prior_only:
        draws = _distances(model, posterior)
        found.append(prior_note(model.fixed, surrogate_mode(model), draws.mean(0), draws.var(0)))
    found += [
        f"The intercepts by {factor} are those at {name} = 0, far from the data, so their prior "
        f"was put at its mean. To have them reported there too, write {better}."
        for name, factor, better in _far_slopes(frame, model, centred=True)
    ]
    if frame.family.absorbs_intercept and frame.ranks:
        counts = np.bincount(model.outcomes.y.astype(int), minlength=len(frame.ranks))
        if unused := list(compress(frame.ranks, counts == 0)):
            found.append(
                f"No row is {listed(map(quoted, unused), 'or')}, so the prior places its cuts."
            )
    if frame.event is not None and model.outcomes.censored.all():
        event = quoted(frame.event.description)
        found.append(f"No row has the event, {event}. Check --event and --positive.")
    kept = len(posterior.sample)
    if frame.all_factors and kept < min(_FEW_DRAWS, posterior.mixed.count / 2):
        found.append(
            f"With so many groups, their own effects rest on {counted(kept, 'draw')}, which place "
            f"each mean to about {number(kept**-0.5, 1)} of its sd."
        )
    found += sampler_notes(posterior.mixed, posterior.divergences, posterior.moves)
    return [note for note in found if note]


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
        causes = (doubt.message for doubt in _term_doubts(frame, model, Refit("")))
        raise NoAnswerError(" ".join([str(error), *causes])) from error

    def engine_doubts(refit: Refit) -> list[Doubt]:
        chosen = options.named_priors or None in model.fixed.priors
        pulled = () if chosen else _prior_doubts(model, posterior, refit)
        return [*_term_doubts(frame, model, refit), *pulled]

    conflict_notes = [] if model.prior_only else _prior_conflict_notes(weak, priors, posterior)
    named = [f"{name}={text}" for name, text in options.named_priors]
    prior = "; ".join(["flat" if None in model.fixed.priors else "weak", *named])
    asked: dict[str, Cell] = {"family": frame.family.name, "prior": prior}
    asked |= {str(frame.family.takes): frame.size} if frame.size else {}
    asked |= {"entry": frame.entry} if frame.entry else {}
    asked |= {"prior_only": True} if model.prior_only else {}
    values = sampler_values(posterior.mixed) | {"divergences": posterior.divergences}
    if frame.event is not None:
        values["events"] = int(model.outcomes.counts @ ~model.outcomes.censored)
    (names, draws), first = posterior.draws, len(posterior.names)
    parameters = _parameters(names[first:], draws.T[first:], options)
    tables = {"parameters": Rows.of(parameters, 200 if model.parameter_names else 0)}
    tables["groups"] = _groups_table(frame, posterior.sample, options)
    return Fitted(
        frame=frame,
        table=table,
        n=model.n,
        posterior=posterior,
        model=model,
        inputs=asked,
        values=values | _i_squared(model, posterior, options),
        labels={
            "events": "rows that are not censored",
            "i_squared": "share of the variance that errors do not explain",
        },
        tables=tables,
        remark=_remark(model, parameters),
        notes=conflict_notes
        + _notes(frame, model, posterior)
        + heavy_tail_notes(parameters["name"], parameters),
        engine_doubts=engine_doubts,
        dispersion=posterior_dispersion(model, posterior.sample),
        steps=lambda columns: sampled_steps(frame, model, posterior, columns, options),
        other_priors=partial(_other_priors, model, options),
    )
