"""`--effect`: the tables `means`, `contrasts` and `slopes`."""

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.questions import effect_figures, effect_words
from bayescli.commands.common.models.questions.answers import (
    Answer,
    Summary,
    heavy_tail_notes,
    stacked,
    table,
)
from bayescli.commands.common.models.questions.averaged import Effect, estimable
from bayescli.commands.common.models.questions.estimated import Estimated
from bayescli.commands.common.models.questions.scales import Scale, lifetime_scale, scale_of
from bayescli.commands.common.models.questions.settings import setting_of
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table
from bayescli.options.models import FitCommand
from bayescli.phrases import listed, quoted

MAX_MEANS, MAX_CONTRASTS = 1000, 5000
_MOMENTS = ("mean", "sd", "lower", "upper")


def asked_effects(frame: Frame, rows: Table, options: FitCommand) -> list[Effect]:
    """Raises if the model cannot give one of them."""
    within = None if options.within is None else setting_of(frame, rows, options.within, "--within")
    settings = [setting_of(frame, rows, text, "--effect") for text in options.effect]
    effects = [Effect(setting, within, options.these_groups) for setting in settings]
    if not frame.all_factors:
        options.forbid("these_groups", when="without a group term, like (1|g)")
    if frame.family.takes != "event":
        timed = listed([name for name, each in FAMILIES.items() if each.takes == "event"], "or")
        options.forbid("until", "at", when=f"without times to an event, from --family {timed}")
    asked = [(effect.setting.column, effect.is_slope) for effect in effects]
    for effect in effects:
        column = effect.setting.column
        if within is not None and column == within.column:
            raise UsageError(f"--effect and --within both name {quoted(column)}. Change one.")
        if asked.count((column, effect.is_slope)) > 1:
            raise UsageError(f"--effect names {quoted(column)} twice. List all its values once.")
        means = len(effect.cells) * (len(frame.ranks) or 1)
        if means > MAX_MEANS or means * (len(effect.setting.values) - 1) > 2 * MAX_CONTRASTS:
            raise UsageError(
                f"--effect {column} is past the limit of {MAX_MEANS:,} means or {MAX_CONTRASTS:,} "
                "contrasts. Choose some levels, like COL=a,b,c."
            )
    return effects


def _tables(found: list[Estimated]) -> dict[str, Summary]:
    tables = {}
    if means := [own.means for own in found if not own.effect.is_slope]:
        tables["means"] = table(stacked(means), "level", *_MOMENTS)
    if compared := [own.contrasts | own.ratios for own in found if own.pairs]:
        ratios = ("ratio", "ratio_lower", "ratio_upper")
        keys = (*_MOMENTS, "p_positive", *ratios, "p_rope")
        tables["contrasts"] = table(stacked(compared), "contrast", *keys)
    if slopes := [own.means for own in found if own.effect.is_slope]:
        tables["slopes"] = table(stacked(slopes), "term", *_MOMENTS, "p_positive", "p_rope")
    return tables


def _notes(found: list[Estimated]) -> list[str]:
    settings = [own.effect.setting for own in found] + [*filter(None, [found[0].effect.within])]
    notes = [*filter(None, [found[0].scale.note]), *(note for s in settings for note in s.notes)]
    every = stacked([part for own in found for part in (own.means, own.contrasts)])
    notes += heavy_tail_notes(every["term"], every)
    lacking = [
        term for own in found for term in own.contrasts["term"][np.isnan(own.ratios["ratio"])]
    ]
    if lacking:
        notes.append(
            f"There is no ratio for {listed(lacking, most=3)}: the mean that it would divide by "
            "is not surely above zero."
        )
    return notes


def _follow_up(fitted: Fitted, effects: list[Effect]) -> tuple[float, bool]:
    """The least of the levels' last times, and whether any row is censored."""
    settings = [setting for e in effects for setting in (e.setting, e.within) if setting]
    last: dict[tuple[str, str | float], float] = {}
    latest, censored = 0.0, False
    for _, outcomes, batch in fitted.rows():
        latest = max(latest, outcomes.y.max())
        censored |= bool(outcomes.censored.any())
        for setting in settings:
            for value, rows in setting.levels_in(batch):
                key = setting.column, value
                last[key] = outcomes.y[rows].max(initial=last.get(key, 0.0))
    return float(min(filter(None, last.values()), default=latest)), censored


def _scale(fitted: Fitted, effects: list[Effect], options: FitCommand) -> Scale:
    """A mean of censored times would rest on the family's tail, where there are no data."""
    if fitted.frame.family.takes == "event":
        followed, censored = _follow_up(fitted, effects)
        if censored or options.until or options.at:
            return lifetime_scale(fitted.frame, followed, options.until, options.at)
    return scale_of(fitted.frame)


def effects_answer(fitted: Fitted, options: FitCommand) -> Answer:
    """If several columns have means, the names of each start with the column's."""
    effects = asked_effects(fitted.frame, fitted.table, options)
    scale = _scale(fitted, effects, options)
    several = sum(not effect.is_slope for effect in effects) > 1
    parts = [estimable(fitted.frame, fitted.table, effect) for effect in effects]
    effects, lost = [e for own, _ in parts for e in own], [n for _, own in parts for n in own]
    unknown = f"No mean can be estimated for {listed(lost, 'or', 6)}, which needs an empty cell."
    if not effects:
        raise NoAnswerError(
            f"{unknown} Add --within for the other factor, or drop the interaction."
        )

    def estimated(posterior: RegressionPosterior) -> list[Estimated]:
        return [Estimated(fitted, posterior, e, scale, options, several) for e in effects]

    found = estimated(fitted.best)
    return Answer(
        tables=_tables(found),
        values={} if scale.until is None else {"until": scale.until},
        headline=stacked([own.headline for own in found]),
        under=lambda posterior: stacked([own.headline for own in estimated(posterior)]),
        sentence=" ".join(map(effect_words.sentence, found)),
        notes=[unknown] * bool(lost) + _notes(found),
        steps=[step for own in found for step in effect_words.steps(own)],
        figures=lambda: [figure for own in found for figure in effect_figures.figures(own)],
    )
