"""Notes on sampled fits that should not be taken at face value."""

import re
from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from bayescli.commands.common.doubts import Refit, prior_doubt
from bayescli.commands.common.models.prior_notes import conflict_note, identification_note
from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.commands.common.sampled import divergence_notes, sampler_notes
from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import floats
from bayescli.core.checks.prior import prior_pull
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.identification import stand_in
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.sample import Sample
from bayescli.core.models.terms.grouping import FAR, Grouping
from bayescli.core.prior_checks import conflicts
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.readers import Factor
from bayescli.phrases import counted, listed, number, quoted
from bayescli.report import Doubt

_LEAST_DATA_SHARE = 0.25
_FEW_DRAWS = 1000
_WIDEST_OFFSET = 20  # on a log scale, so a ratio of 5e8
_PILED_UP = 0.25  # of the draws, within a tenth of their range from an end of the prior


def _groupings(frame: Frame, model: Model) -> Iterator[tuple[Factor, Grouping]]:
    """Those of the first formula."""
    terms = (term for term in model.predictors[0].terms if isinstance(term, Grouping))
    return zip(frame.factors, terms, strict=True)


def _far_slopes(frame: Frame, model: Model, centred: bool) -> Iterator[tuple[str, str, str]]:
    """Columns far from zero that have slopes by group: each with its factor and a better term."""
    for factor, grouping in _groupings(frame, model):
        flags = [block.centred for block in grouping.blocks for _ in range(block.width)]
        for name, column, flag in zip(factor.column_names, grouping.columns, flags, strict=True):
            if flag == centred and 0 < FAR * column.std() < abs(column.mean()):
                yield name, factor.name, f"(I({name}{-column.mean():+.6g})|{factor.name})"


def term_doubts(frame: Frame, model: Model, refit: Refit) -> Iterator[Doubt]:
    """On terms that the data cannot support as they were written."""
    for name, group, _ in _far_slopes(frame, model, centred=False):
        uncorrelated = rf"\(\s*{re.escape(name)}\s*\|\|"
        yield refit.replacing(uncorrelated, f"({name}|").doubt(
            "prior",
            f"The slopes of {name} by {group} turn about {name} = 0, so far from the data that "
            "they are forced to be alike. Centre the column, or let the terms be correlated.",
        )
    fixed_terms = [term.name for term in frame.design.terms]
    for factor, grouping in _groupings(frame, model):
        name, noisy = factor.name, not frame.family.support.discrete and frame.size is None
        without = refit.replacing(rf"\+?\s*\(\s*1\s*\|\s*`?{re.escape(name)}`?\s*\)", "+ 1")
        if grouping.levels == len(model.inputs) and (noisy or frame.design.positive or frame.ranks):
            yield without.doubt(
                "prior",
                f"Every level of {name} has one row, so only the prior tells its effects from the "
                "noise. Take its term out, or name the column that really groups the rows.",
            )
        if (
            name in frame.design.levels
            and name in fixed_terms
            and "Intercept" in factor.column_names
        ):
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


def prior_doubts(model: Model, posterior: SampledPosterior, refit: Refit) -> Iterator[Doubt]:
    """For the default prior. The remedy is a flat one, or a wide one if flat has no posterior."""
    fixed = model.fixed
    if not fixed.size:
        return
    distances = (
        posterior.sample.predictors[0].coefficients[:, -fixed.size :] - fixed.origin
    ) @ fixed.standardising.T
    if pull := prior_pull(distances.mean(axis=0), np.atleast_2d(np.cov(distances.T))):
        name, prior = fixed.names[pull.column or 0], fixed.priors[pull.column or 0]
        wider = "flat"
        if prior is not None and identification_note(stand_in(model), sampled=True):
            wider = f"{name}=normal({number(prior.loc, 2)},{number(4 * prior.scale, 2)})"
        yield prior_doubt(pull, name, refit.setting(prior=wider))


def _prior_note(model: Model, posterior: SampledPosterior) -> str | None:
    fixed = model.fixed
    proper = np.array([prior is not None for prior in fixed.priors], bool)
    if not proper.any():
        return None
    if note := identification_note(stand_in(model), sampled=True):
        return note
    effects = posterior.sample.predictors[0].coefficients[:, -fixed.size :] - fixed.origin
    distances = effects @ fixed.standardising[proper].T
    names, left = list(compress(fixed.names, proper)), distances.var(axis=0)
    if note := conflict_note(names, distances.mean(axis=0), left):
        return note
    slopes = left[[name != "Intercept" for name in names]]
    weak = len(slopes) == fixed.size - ("Intercept" in fixed.names) > 0
    return PRIOR_OUTWEIGHS if weak and 1 - slopes.mean() < _LEAST_DATA_SHARE else None


def strained_priors(
    default: Model, priors: Mapping[str, Distribution], posterior: SampledPosterior
) -> list[str]:
    """Notes on priors for parameters, set by name, that the data press against."""
    names, draws = posterior.draws
    found = []
    for parameter in (p for block in default.blocks for p in block.parameters if p.name in priors):
        name, prior = parameter.name, priors[parameter.name]
        own = draws[:, list(names).index(name)]
        ends = [
            end
            for end in prior.support
            if parameter.lower < end < parameter.upper
            and np.mean(abs(own - end) < np.ptp(own) / 10) > _PILED_UP
        ]
        if ends or conflicts(prior, Draws(own)):
            where = f"against its end at {number(ends[0])}" if ends else "far into its tail"
            found.append(
                f"The prior {prior} is at odds with the data, which push {name} {where}. "
                "Check the prior's units, or widen it."
            )
    return found


def notes(frame: Frame, model: Model, posterior: SampledPosterior) -> list[str]:
    """All that apply; none for an ordinary fit."""
    found = [None if model.prior_only else _prior_note(model, posterior)]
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
    found += sampler_notes(posterior.mixed)
    found += divergence_notes(posterior.divergences, posterior.moves)
    return [note for note in found if note]


def dispersion(model: Model, sample: Sample) -> Dispersion | None:
    """Of counts about their fit, for a family that fixes their variance."""
    outcomes = model.outcomes
    counts = outcomes.family.takes == "exposure" or (
        outcomes.family.takes == "trials" and outcomes.size is not None
    )
    if not counts or model.family.auxiliaries or model.prior_only:
        return None
    total = Dispersion()
    for rows, (eta,) in sample.thinned(_FEW_DRAWS // 4).pieces(model.inputs):
        own = outcomes.take(rows)
        expected = own.expected(eta)
        # The share of a row's variance that its own fit takes up adds to the parameters in effect.
        used = np.minimum(expected.var(axis=0) / (own.variance(eta).mean(axis=0) + 1e-300), 1)
        trials = own.size if own.family.takes == "trials" else None
        total += Dispersion.of_rows(own.y, floats(expected.mean(axis=0)), trials, used.sum())
    return total
