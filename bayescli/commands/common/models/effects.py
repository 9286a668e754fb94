"""`--effect`: the tables `means`, `contrasts`, `slopes`, `interactions` and `scores`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.scales import Scale, lifetime_scale, scale_of
from bayescli.commands.common.models.summaries import (
    MOST_STATED,
    Summary,
    estimates,
    heavy_tail_notes,
    rope_sentence,
    sides,
    stacked,
    summary,
    table,
    taken,
    with_interval,
)
from bayescli.core.arrays import Array
from bayescli.core.models.averages import Averages
from bayescli.core.models.contrasts import Combinations, crossed
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs import numbers
from bayescli.inputs.formulas.effects import AskedEffect, averaged, estimable, setting_of
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table
from bayescli.options.models import FitCommand
from bayescli.phrases import counted, digits_to_separate, listed, number, percent, quoted
from bayescli.report import Report, Rows, bounds_of

MAX_MEANS, MAX_CONTRASTS = 1000, 5000
_SURELY_POSITIVE = 5e-4  # the most chance of a divisor below zero, for a ratio to mean something
_ROUNDING = 1e-11  # of a difference, as a share of what is subtracted
_VAST = 1e100  # an average that has overflowed
_MOST_PAIRED = 4  # strata; more are only set against the first
_MOMENTS = ("mean", "sd", "lower", "upper")
_TESTED = (*_MOMENTS, "p_positive", "p_rope")
_COLUMNS = {
    "means": ("level", *_MOMENTS),
    "contrasts": ("contrast", *_TESTED[:-1], "ratio", "ratio_lower", "ratio_upper", "p_rope"),
    "slopes": ("term", *_TESTED),
    "interactions": ("contrast", *_TESTED),
    "scores": ("term", *_MOMENTS, "p_positive"),
}


def asked_effects(frame: Frame, rows: Table, options: FitCommand) -> list[AskedEffect]:
    """Raises if the model cannot give one of them."""
    within = None if options.within is None else setting_of(frame, rows, options.within, "--within")
    settings = [setting_of(frame, rows, text, "--effect") for text in options.effect]
    effects = [AskedEffect(setting, within, options.these_groups) for setting in settings]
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


def combinations_of(effect: AskedEffect, scale: Scale, prefixed: bool) -> dict[str, Combinations]:
    """The rows of each table that has any. Names that are `prefixed` start with the column's."""
    setting = effect.setting
    strata, outputs = Combinations.each(effect.strata), Combinations.each(scale.categories)
    values = Combinations.each(setting.names or [setting.column])
    pairs = values.differences()
    if prefixed and not effect.is_slope:
        values, pairs = (
            c._replace(names=[f"{setting.column}: {n}" for n in c.names]) for c in (values, pairs)
        )
    changes = strata.differences(against_first=len(effect.strata) > _MOST_PAIRED)
    found = {
        "slopes" if effect.is_slope else "means": crossed(strata, values, outputs),
        "contrasts": crossed(strata, pairs, outputs),
        "interactions": crossed(changes, values if effect.is_slope else pairs, outputs),
    }
    if scale.scores is not None:
        score = Combinations([""], scale.scores[None])
        found["scores"] = crossed(strata, values.followed_by(pairs), score)
    return {name: rows for name, rows in found.items() if rows.names}


@dataclass(frozen=True)
class EffectEstimates:
    """One effect under one posterior. Rows run over strata, values or pairs, and categories."""

    fitted: Fitted
    posterior: RegressionPosterior
    effect: AskedEffect
    scale: Scale
    options: FitCommand
    prefixed: bool = False

    @cached_property
    def averages(self) -> Averages:
        """From one pass over the rows."""
        rows = self.fitted.frame, self.fitted.table, self.fitted.n
        joined = bool(self.options.derive and self.options.effect[1:])
        return averaged(*rows, self.posterior, self.effect, self.scale.expectation, joined)

    @property
    def is_exact(self) -> bool:
        """Whether it needs no draws."""
        return self.scale.expectation is None and isinstance(self.posterior, ExactPosterior)

    @cached_property
    def combinations(self) -> dict[str, Combinations]:
        """For each table. Interactions that the formula rules out are no finding."""
        found = combinations_of(self.effect, self.scale, self.prefixed)

        def vanishes(name: str) -> bool:
            rows = found[name], next(iter(found.values()))
            change, size = (abs(self.averages.drawn(r.weights)).max() for r in rows)
            return bool(change <= _ROUNDING * size)

        frame = self.fitted.frame
        spread = [f for side in frame.further for f in side.factors if self.effect.integrates(f)]
        if spread and abs(self.averages.drawn(next(iter(found.values())).weights)).max() > _VAST:
            raise NoAnswerError(
                f"--effect: the spread varies so much by {spread[0].name} that the population has "
                f"no finite {self.scale.subject}. Add --these-groups to average the fitted ones."
            )
        if frame.further and any(map(vanishes, found.keys() & {"contrasts", "slopes"})):
            raise UsageError(
                f"--effect: this model does not let {quoted(self.effect.setting.column)} move the "
                f"{self.scale.subject}. Add it to the first formula, or read the coefficients."
            )
        if "interactions" in found and vanishes("interactions"):
            del found["interactions"]
        return found

    @cached_property
    def _summaries(self) -> dict[str, Summary]:
        return {}

    def summary(self, name: str) -> Summary:
        """Of the rows of one table."""
        if name not in self._summaries:
            (names, weights), scale = self.combinations[name], self.scale
            wild = scale.expectation is not None and not scale.bounded
            self._summaries[name] = summary(
                names, self.averages.combined(weights), self.options, wild
            )
        return self._summaries[name]

    @property
    def ratios(self) -> Summary:
        """The median and the equal-tailed interval, which turn over when the ratio does."""
        weights, level = self.combinations["contrasts"].weights, self.options.level
        later, earlier = weights.argmax(axis=1), weights.argmin(axis=1)
        known = self.summary("means")["p_positive"][earlier] > 1 - _SURELY_POSITIVE
        areas = {"ratio": 0.5, "ratio_lower": (1 - level) / 2, "ratio_upper": (1 + level) / 2}
        ratios = {key: np.full(len(later), np.nan) for key in areas}
        for key, area in areas.items() if known.any() else ():
            ratios[key][known] = self.averages.ratio_quantiles(later[known], earlier[known], area)
        return ratios

    @property
    def is_comparison(self) -> bool:
        """Whether it has two or more values."""
        return "contrasts" in self.combinations

    def stated(self, name: str) -> Summary:
        """A table's rows; of ordered labels, those of the highest."""
        step = len(self.scale.categories) if self.scale.highest else 1
        return taken(self.summary(name), slice(step - 1, None, step))

    @property
    def headline(self) -> Summary:
        """The contrasts, or else the means or slopes."""
        return self.stated("contrasts" if self.is_comparison else next(iter(self.combinations)))


def _clause(values: Array, where: str, options: FitCommand) -> str:
    """`7.4 lower with low (95% interval 3.9 to 10.8)`, from an estimate and the two ends."""
    digits = digits_to_separate(*values[1:])
    size, lower, upper = (number(abs(value), digits) for value in values)
    ends = f"{lower} to {upper}" if values[1] >= 0 else f"{upper} to {lower}"
    if values[1] < 0 < values[2]:
        ends = f"{lower} lower to {upper} higher"
    way = "lower" if values[0] < 0 else "higher"
    return f"{size} {way}{where} ({percent(options.level, 6)} interval {ends})"


def _triples(rows: Summary) -> Array:
    return np.column_stack([estimates(rows), rows["lower"], rows["upper"]])


def _against_reference(
    found: EffectEstimates, rows: Summary, skipped: int, outputs: int
) -> Summary:
    """In each stratum, the pairs with the first value, which follow `skipped` other rows."""
    places = np.arange(len(rows["term"])).reshape(len(found.effect.strata), -1, outputs)
    count = max(len(found.effect.setting.values) - 1, 1)
    return taken(rows, places[:, skipped : skipped + count].ravel())


def _statement(found: EffectEstimates, subject: str, rows: Summary, outputs: Sequence[str]) -> str:
    """A few rows by their numbers, and many by the side that each lies on."""
    effect, setting, options = found.effect, found.effect.setting, found.options
    verb, values = "is", [""]
    if effect.is_slope:
        opening, verb = f"For each unit more of {setting.column}", "is on average"
    elif found.is_comparison:
        opening = f"Against {setting.column} = {setting.names[0]}"
        values = [
            f" with {setting.column} = {name}" if numbers.is_number(name) else f" with {name}"
            for name in setting.names[1:]
        ]
    else:
        opening = f"With {setting.column} = {setting.names[0]}"
    if len(rows["term"]) > MOST_STATED:
        kind = "change in the " if effect.is_slope or found.is_comparison else ""
        interval = f"the {percent(options.level, 6)} interval of the {kind}{subject}"
        return f"{opening}, {interval} {sides(rows)}"
    wheres = [
        f"{value}{output and f' for {output}'}{stratum and f' at {stratum}'}"
        for stratum in effect.strata
        for value in values
        for output in outputs
    ]
    clauses = [
        _clause(triple, where, options)
        if effect.is_slope or found.is_comparison
        else with_interval(triple, options, where.strip())
        for triple, where in zip(_triples(rows), wheres, strict=True)
    ]
    return f"{opening}, the {subject} {verb} {listed(clauses)}"


def _adjustment(found: EffectEstimates) -> str:
    frame, effect = found.fitted.frame, found.effect
    named = {effect.setting.column, effect.within and effect.within.column}
    named |= {column for factor in frame.all_factors for column in factor.by}
    columns = dict.fromkeys([*frame.number_columns, *frame.label_columns])
    others = [column for column in columns if column not in named]
    return f", adjusted for {listed(others, most=5)}" if others else ""


def _population(found: EffectEstimates) -> str:
    factors = found.fitted.frame.all_factors
    if integrated := [factor.name for factor in factors if found.effect.integrates(factor)]:
        return f", over the population of {listed(dict.fromkeys(integrated))}"
    levels = (f"{counted(len(factor.levels), 'level')} of {factor.name}" for factor in factors)
    return f", over these {listed(levels)}" if found.effect.these_groups else ""


def _sentences(found: EffectEstimates) -> Iterator[str]:
    """The effect in the data's words, and how it differs between strata. None is left out."""
    scale, options = found.scale, found.options
    outputs = [""] if scale.highest else scale.categories
    rows = _against_reference(found, found.headline, 0, len(outputs))
    statement = _statement(found, scale.stated, rows, outputs)
    yield f"{statement}{_adjustment(found)}{_population(found)}."
    if len(rows["term"]) <= MOST_STATED and np.isnan(rows["mean"]).any():
        yield "The median stands in for a mean that the tails do not allow."
    if options.rope is not None:
        yield rope_sentence(rows, options.rope)
    has_effect = found.effect.is_slope or found.is_comparison
    if "interactions" in found.combinations:
        changes, strata = found.stated("interactions"), found.effect.strata
        if len(changes["term"]) == 1:
            change = _clause(_triples(changes)[0], f" at {strata[1]} than at {strata[0]}", options)
            yield f"That {'slope' if found.effect.is_slope else 'difference'} is {change}."
        else:
            clear = int(((changes["lower"] > 0) | (changes["upper"] < 0)).sum())
            yield (
                f"Of the {len(changes['term'])} interactions, which compare these effects, "
                f"{clear or 'none'} {'have' if clear > 1 else 'has'} an interval without zero."
            )
        if (within := found.effect.within) and not found.fitted.frame.joins(
            found.effect.setting.column, within.column
        ):
            yield "No term joins the two columns, so any such change comes from the model's scale."
    elif (within := found.effect.within) and found.effect.strata[1:] and has_effect:
        yield (
            f"The formula makes the effect the same at every {within.column}; an interaction with "
            f"{found.effect.setting.column} would let it differ."
        )
    if scale.scores is not None:
        skipped = len(found.effect.setting.values) * found.is_comparison
        scored = _against_reference(found, found.summary("scores"), skipped, 1)
        subject = f"mean score ({scale.scores[0]:g} to {scale.scores[-1]:g})"
        yield f"{_statement(found, subject, scored, [''])}."


def _steps(found: EffectEstimates) -> list[str]:
    """What is averaged, by which method, and one contrast worked out."""
    frame, effect, scale = found.fitted.frame, found.effect, found.scale
    column, rows = effect.setting.column, counted(found.fitted.n, "row")
    subject = scale.subject
    what = f"set {column} to each of {listed(effect.setting.names, most=6)} in all {rows}, and "
    what += f"average the {subject}"
    if effect.is_slope:
        what = (
            f"in each of the {rows}, take the derivative in {column} of the {subject}, and average"
        )
    kept = ["its other columns"]
    integrated = [factor.name for factor in frame.all_factors if effect.integrates(factor)]
    kept += ["its own group effects"] if len(integrated) < len(frame.all_factors) else []
    kept += ["its offset"] if frame.offsets else []
    parts = [f"Effect: {what}. A row keeps {listed(kept)}.", scale.step]
    if integrated:
        names = listed(dict.fromkeys(integrated))
        parts.append(f"The effects of {names} are integrated out, as for new levels.")
    if effect.within is not None:
        parts.append(f"This is repeated with every row at {listed(effect.strata, most=6)}.")
    if found.is_exact:
        parts.append("The average is linear in the coefficients, so its posterior is exact.")
    else:
        parts.append("Doing so for each draw of the posterior gives the interval.")
    steps = [" ".join(filter(None, parts))]
    if found.is_comparison and not np.isnan(means := found.summary("means")["mean"]).any():
        first, second = means.reshape(-1, len(scale.categories))[:2, -bool(scale.highest)]
        steps.append(
            f"Contrast: {found.headline['term'][0]} is {number(second)} - {number(first)} = "
            f"{number(second - first)}. Its interval is that of the difference itself, since the "
            "two means share coefficients and so err together."
        )
    return steps


def _tables(every: list[EffectEstimates]) -> dict[str, Summary]:
    tables: dict[str, Summary] = {}
    for name, columns in _COLUMNS.items():
        parts = [
            found.summary(name) | (found.ratios if name == "contrasts" else {})
            for found in every
            if name in found.combinations
        ]
        tables |= {name: table(stacked(parts), *columns)} if parts else {}
    return tables


def _notes(every: list[EffectEstimates], tables: dict[str, Summary]) -> list[str]:
    first = every[0]
    settings = [found.effect.setting for found in every] + [*filter(None, [first.effect.within])]
    notes = [*filter(None, [first.scale.note]), *(note for s in settings for note in s.notes)]
    rows = stacked([found.summary(name) for found in every for name in found.combinations])
    notes += heavy_tail_notes(rows["term"], rows)
    if (contrasts := tables.get("contrasts")) and np.isnan(contrasts["ratio"]).any():
        lacking = listed(contrasts["contrast"][np.isnan(contrasts["ratio"])], most=3)
        notes.append(
            f"There is no ratio for {lacking}: the mean that it would divide by is not surely "
            "above zero."
        )
    return notes


def _follow_up(fitted: Fitted, effects: list[AskedEffect]) -> tuple[float, bool]:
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


def _scale(fitted: Fitted, effects: list[AskedEffect], options: FitCommand) -> Scale:
    """A mean of censored times would rest on the family's tail, where there are no data."""
    scale = scale_of(fitted.frame)
    if fitted.frame.family.takes == "event":
        followed, censored = _follow_up(fitted, effects)
        if censored or options.until or options.at:
            scale = lifetime_scale(fitted.frame, followed, options.until, options.at)
    if fitted.model is not None and (first := fitted.model.outcomes.first_entry):
        note = (
            f"No row was followed before {fitted.frame.design.response_name} = {number(first, 6)}, "
            "so the effects are for those who last until then."
        )
        return replace(scale, note=f"{note} {scale.note}".strip())
    return scale


def needs_prefixes(effects: Sequence[AskedEffect]) -> bool:
    """If several columns have means, the names of each start with the column's."""
    return sum(not effect.is_slope for effect in effects) > 1


def estimated(fitted: Fitted, options: FitCommand, notes: list[str]) -> list[EffectEstimates]:
    """The effects that were asked for. The `notes` gain one if parts rest on an empty cell."""
    asked = asked_effects(fitted.frame, fitted.table, options)
    parts = [estimable(fitted.frame, fitted.table, effect) for effect in asked]
    effects, lost = [e for kept, _ in parts for e in kept], [n for _, names in parts for n in names]
    unknown = f"No mean can be estimated for {listed(lost, 'or', 6)}, which needs an empty cell."
    if not effects:
        raise NoAnswerError(
            f"{unknown} Add --within for the other factor, or drop the interaction."
        )
    scale, prefixed = _scale(fitted, asked, options), needs_prefixes(asked)
    notes += [unknown] if lost else []
    return [EffectEstimates(fitted, fitted.best, e, scale, options, prefixed) for e in effects]


def add_effects(report: Report, every: list[EffectEstimates]) -> tuple[list[str], list[str], float]:
    """Their tables and notes. The result is their sentences, their steps and their draws."""
    first, scale, tables = every[0], every[0].scale, _tables(every)
    report.tables |= {name: Rows.of(columns) for name, columns in tables.items()}
    report.notes += _notes(every, tables)
    if scale.until is not None:
        report.values["until"] = scale.until
        report.labels["until"] = "the time up to which means are taken"
    if scale.bounded and scale.scores is None:
        most = scale.until or 1
        report.bounds = bounds_of((0, most), "means.") | bounds_of((-most, most), "contrasts.")
    weights = next(iter(first.combinations.values())).weights[:1]
    return (
        [sentence for found in every for sentence in _sentences(found)],
        [step for found in every for step in _steps(found)],
        np.inf if first.is_exact else first.averages.drawn(weights).size,
    )
