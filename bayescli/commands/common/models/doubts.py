"""The checks of a fitted regression. Each is a function of `CheckedModel`, and gives its doubts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.commands.common import doubts as words
from bayescli.commands.common.dispersion import dispersion_finding
from bayescli.commands.common.doubts import Refit, in_formula
from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.checks.counts import ExtraZeros, extra_zeros, overdispersed_beyond_zeros
from bayescli.core.checks.curve import rank_powers
from bayescli.core.checks.evidence import MOST_COLUMNS, Misfit, Projection
from bayescli.core.checks.heterogeneity import Heterogeneity, slopes_differ
from bayescli.core.checks.residuals import Patterns, patterns
from bayescli.core.checks.serial import inflates, within_groups
from bayescli.core.checks.shape import likeliest_family
from bayescli.core.checks.spread import UnequalSpread
from bayescli.core.models.families.base import Counts, Location
from bayescli.core.models.families.zeros import ZEROS, WithZeros
from bayescli.core.models.replicates import ReplicatedStatistic
from bayescli.core.models.residuals import RowsAtPoint
from bayescli.core.models.sample import Sample
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Table
from bayescli.phrases import number, percent
from bayescli.report import Doubt

_MISLEADING = 1.5  # a variance too small by this factor stops a gate; a repair is made for less
_SCALES = {"gamma": "shape", "weibull": "shape", "beta": "precision"}  # if not sigma
# The side on which each statistic lies when the data are wider than the model.
_OUTWARDS = {"sd": 1, "weighted_sd": 1, "min": -1, "max": 1, "zeros": 1}


@dataclass(frozen=True, eq=False)
class CheckedModel:
    """A model whose rows have been read, at a `point` of its posterior, as `RowsAtPoint` takes it.

    Without a point, `refit` is a plain regression, which repairs what the others only doubt.
    """

    frame: Frame
    table: Table
    refit: Refit
    point: Sample | None = None
    dispersion: Dispersion | None = None
    label: int = 1

    @cached_property
    def rows(self) -> RowsAtPoint:
        """Those that the frame kept as it read."""
        return RowsAtPoint(*self.frame.training(self.frame.checked.batch), self.point, self.label)

    @cached_property
    def numbers(self) -> dict[str, Array]:
        """The columns of numbers whose shape the formula fixes."""
        frame, batch = self.frame, self.frame.checked.batch
        free = {column for curve in frame.curves for column in curve.columns}
        return {c: batch.numbers[c] for c in frame.design.number_columns if c not in free}

    @cached_property
    def patterns(self) -> Patterns:
        """Bends and serial errors."""
        frame, rows = self.frame, self.rows
        numbers = [frame.checked.batch.numbers[column] for column in frame.number_columns]
        orders = frame.checked.orders(self.table, rows.outcomes.y, numbers)
        return patterns(
            rows.projection, [*self.numbers.values()], orders, rows.signal, self.point is None
        )

    @cached_property
    def spread(self) -> UnequalSpread | None:
        """Of a measurement whose noise the model estimates."""
        outcomes = self.rows.outcomes
        known = outcomes.family.takes == "se" and outcomes.size is not None
        if (
            outcomes.family.support.discrete
            or known
            or outcomes.family.has_baseline
            or outcomes.censored.any()
            or any(side.parameter != ZEROS for side in self.frame.further)
        ):
            return None
        found, batch, kept = self.patterns, self.frame.checked.batch, np.ones_like(outcomes.y, bool)
        if self.frame.further:  # under a hurdle, the zeros have no spread
            kept = outcomes.y > 0
            found = Patterns(Projection.of(self.rows.inputs.fixed[kept], self.rows.scores[kept]))
        for curve in self.frame.curves:  # whose band is as wrong as the noise along it
            bends = rank_powers(curve.evaluate(batch.numbers)[kept])
            found = replace(found, unbent=found.unbent.including(bends))
        return found.spread(self.rows.eta[kept])

    @cached_property
    def zeros(self) -> ExtraZeros | None:
        """Of a count."""
        rows = self.rows
        counted = isinstance(self.frame.family, Counts)
        return extra_zeros(rows.outcomes.y, rows.expected, rows.cdf(0)) if counted else None

    @cached_property
    def heterogeneity(self) -> Heterogeneity | None:
        """Of estimates whose known errors are all the noise that the model has."""
        rows = self.rows
        if rows.outcomes.family.takes != "se" or rows.outcomes.size is None:
            return None
        return Heterogeneity.of(rows.inputs.fixed, rows.outcomes.y - rows.eta, rows.outcomes.size)

    def column_of(self, misfit: Misfit) -> str:
        """The name of the design's column that is to blame."""
        return self.frame.design.column_names[misfit.column or 0]


def _curve(fit: CheckedModel) -> Iterator[Doubt]:
    if fit.patterns.bend and not fit.rows.is_separated:
        yield words.curve_doubt(fit.patterns, [*fit.numbers], fit.refit)


def _family_for_a_series(fit: CheckedModel) -> Refit:
    """But for normal errors, ar() is a latent series, which leaves a family's own noise no part."""
    family, frame = fit.frame.family, fit.frame
    if isinstance(family, WithZeros) or frame.event or family.has_baseline or family.labelled:
        return fit.refit
    refit = fit.refit.replacing(r"\s*;.*", "")
    if family.support.discrete:
        plain = "logistic" if family.takes == "trials" else "poisson"
        return refit.setting(family=plain) if family.auxiliaries else refit
    if isinstance(family, Location):
        return refit.setting(family=None)
    return _transformed(fit, refit)


def _transformed(fit: CheckedModel, refit: Refit) -> Refit:
    """With normal errors in the logarithm of an amount, or in the log odds of a share."""
    scale = "logit" if fit.frame.family.support.upper == 1 else "log"
    response = fit.frame.design.model.response.expression.written(True)
    return refit.replacing("^[^~]*", f"{scale}({response}) ").setting(family=None)


def _slopes(fit: CheckedModel) -> Iterator[Doubt]:
    """Of a number or a two-level factor, between groups that have only their own intercepts."""
    frame, labels = fit.frame, fit.frame.checked.batch.labels
    pairs = {
        c: floats(labels[c].recode(pair))
        for c, pair in frame.design.levels.items()
        if len(pair) == 2
    }
    for factor, (codes, _) in zip(frame.factors, fit.rows.inputs.terms, strict=False):
        group = ":".join(map(in_formula, factor.by))
        sloped = {
            name for other in frame.factors if other.by == factor.by for name in other.column_names
        }
        for column, x in (fit.numbers | pairs).items() if sloped == {"Intercept"} else ():
            if slopes_differ(fit.patterns.unbent.residuals, x, codes):
                term = f"({in_formula(column)}|{group})"
                remedy = fit.refit.replacing(rf"\(\s*1\s*\|\s*{re.escape(group)}\s*\)", term)
                if remedy == fit.refit:
                    remedy = remedy.adding(f"(0 + {term[1:]}")
                yield remedy.doubt(
                    "heterogeneity",
                    f"The effect of {column} differs between the levels of {factor.name}, so its "
                    "certainty is overstated.",
                )
                return


def _with_ar_term(fit: CheckedModel, correlation: float) -> Refit | None:
    """Rows that come group by group are a series within each. None if that moves no answer."""
    inputs, order = fit.rows.inputs, fit.patterns.order
    rows = np.arange(len(inputs)) if order is None else order
    for factor, (codes, varying) in reversed([*zip(fit.frame.factors, inputs.terms, strict=False)]):
        if np.mean(np.diff(codes[rows]) == 0) < 0.5:
            continue
        group = ":".join(map(in_formula, factor.by))
        left = within_groups(inputs.fixed[rows], codes[rows], varying[:, rows])
        matters = inflates(left, correlation)
        return _family_for_a_series(fit).adding(f"ar(1|{group})") if matters else None
    if fit.frame.further and isinstance(fit.frame.family, Location) and not fit.frame.readers:
        return Refit.plain(_family_for_a_series(fit).formula)  # which repairs the spread too
    return _family_for_a_series(fit).adding("ar()")


def _serial(fit: CheckedModel) -> Iterator[Doubt]:
    misfit = fit.patterns.serial
    if misfit is None or any(call.kind.reads_time for call in fit.frame.calls):
        return
    if remedy := fit.refit if fit.point is None else _with_ar_term(fit, misfit.size):
        yield words.serial_doubt(misfit, remedy)


def _spread(fit: CheckedModel) -> Iterator[Doubt]:
    if (spread := fit.spread) is None or spread.understated < _MISLEADING:
        return
    remedy, frame = fit.refit, fit.frame
    if any(call.kind.reads_time for call in frame.calls):  # which allows no formula for sigma
        if frame.readers[1:] or frame.calls[0].by or frame.family.name != "gaussian":
            advice = "Transform the response, or fit the noisy rows apart with --by."
            yield Doubt("spread", f"{words.spread_finding(spread)}, unlike in ar(). {advice}")
            return
        remedy = remedy.replacing(r"\s*\+\s*ar\([^)]*\)|\bar\([^)]*\)\s*\+\s*", "")
    elif fit.point is not None:
        terms = [":".join(v.written() for v in term) for term in frame.design.model.terms]
        terms += [reader.call.written(quoting=True) for reader in frame.calls if reader.numbers]
        terms += [f"(1|{':'.join(map(in_formula, f.by))})" for f in frame.factors if not terms]
        remedy = remedy.modelling(_SCALES.get(frame.family.name, "sigma"), " + ".join(terms))
    yield words.spread_doubt(spread, remedy)


def _wider_counts(fit: CheckedModel) -> Refit:
    """The model for counts that vary too much, or have too many zeros."""
    if fit.frame.family.takes == "trials":
        return fit.refit.setting(family="beta-binomial")
    remedy = fit.refit if fit.zeros is None else fit.refit.modelling("zeros", "1")
    narrow = fit.zeros is not None and not fit.zeros.overdispersed
    return remedy if narrow else remedy.setting(family="negative-binomial")


def _zeros(fit: CheckedModel) -> Iterator[Doubt]:
    if fit.zeros is not None:
        share = percent(fit.zeros.share, 2)
        message = f"There are too many zeros: about {share} of the rows seem to be 0 come what may."
        yield _wider_counts(fit).doubt("zeros", message)


def _dispersion(fit: CheckedModel) -> Iterator[Doubt]:
    explained = fit.zeros is not None and not fit.zeros.overdispersed
    if fit.dispersion is not None and fit.dispersion.matters and not explained:
        yield _wider_counts(fit).doubt("dispersion", dispersion_finding(fit.dispersion))
    elif isinstance(family := fit.frame.family, WithZeros) and not family.base.auxiliaries:
        y, sizes = fit.rows.outcomes.y, fit.rows.outcomes.sizes
        means = family.base.mean(fit.rows.eta)
        if overdispersed_beyond_zeros(y, means, sizes, family.takes == "trials"):
            message = "The counts above zero are overdispersed: they vary too much for the model."
            yield _wider_counts(fit).doubt("dispersion", message)


def heterogeneity_finding(found: Heterogeneity) -> str:
    """What the check saw, as a clause."""
    return (
        f"The estimates disagree by more than their errors allow (Q = {number(found.q, 3)} on "
        f"{found.df} degrees of freedom)"
    )


def _heterogeneity(fit: CheckedModel) -> Iterator[Doubt]:
    each_row = any(len(factor.levels) >= len(fit.rows.inputs) for factor in fit.frame.factors)
    found = fit.heterogeneity if fit.frame.family.name == "gaussian" and not each_row else None
    if found is not None and found.matters:
        yield fit.refit.adding("(1|row)").doubt("heterogeneity", f"{heterogeneity_finding(found)}.")


def _better_shape(fit: CheckedModel) -> Refit | None:
    """The family for amounts that fits, if it is another; else one that needs no shape."""
    rows, family, kept = fit.rows, fit.frame.family, fit.rows.outcomes.y > 0
    if not rows.outcomes.censored.any() and family.name in ("gamma", "lognormal", "weibull"):
        best, passes = likeliest_family(np.log(rows.outcomes.y[kept]) - rows.eta[kept])
        if passes and best != family.name:
            return fit.refit.setting(family=best, event=None, censored=None, positive=None)
    if fit.frame.further or family.support.discrete:
        return None
    if family.takes == "event" and (fit.frame.design.model.terms or fit.frame.readers):
        return fit.refit.setting(family="cox")
    return None if fit.frame.event else _transformed(fit, Refit.plain(fit.refit.formula))


def shape_doubt(message: str, remedy: Refit | None) -> Doubt:
    """With advice, if no family would do better."""
    advice = "Look for a column that splits the rows into kinds, and add it to the formula."
    return remedy.doubt("shape", message) if remedy else Doubt("shape", f"{message} {advice}")


def _shape(fit: CheckedModel) -> Iterator[Doubt]:
    rows, family, batch = fit.rows, fit.frame.family, fit.frame.checked.batch
    if family.name == "gaussian" and fit.frame.size is None and not fit.frame.further:
        is_column = fit.frame.design.model.response.column is not None
        response = rows.outcomes.y if is_column else None
        yield from words.outlier_doubts(fit.patterns.unbent, response, batch.rows, fit.refit)
    if family.support.discrete or family.has_baseline or isinstance(family, Location):
        return
    if misfit := rows.shape_misfit():
        message = (
            f"The rows do not follow a {family.title} distribution, which misplaces up to "
            f"{percent(misfit.size, 2)} of them."
        )
        if (remedy := _better_shape(fit)) or fit.frame.further:
            yield shape_doubt(message, remedy)
        else:  # censored times, with nothing to compare
            curves = {"time": fit.frame.design.response_name}
            yield Doubt("shape", message, curves, command="survival")


def _odds(fit: CheckedModel) -> Iterator[Doubt]:
    if misfit := fit.rows.odds_misfit():
        yield fit.refit.setting(family="categorical", levels=None).doubt(
            "proportional",
            f"The odds are not proportional: the odds ratio of {fit.column_of(misfit)} differs by "
            f"a factor of {number(misfit.size, 2)} between low and high cuts.",
        )


def _as_factors(strata: re.Match[str]) -> str:
    return " * ".join(f"factor({name.strip()})" for name in strata[1].split(","))


def _hazards(fit: CheckedModel) -> Iterator[Doubt]:
    design = fit.frame.design
    if fit.frame.family.name in ("weibull", "cox") and (misfit := fit.rows.hazards_misfit()):
        name = fit.column_of(misfit)
        message = (
            f"The hazards are not proportional: the hazard ratio of {name} changes by a factor of "
            f"{number(misfit.size, 2)} from the first half of the events to the second."
        )
        label = next((c for c in design.levels if name.startswith(f"{c}[")), None)
        if fit.frame.family.has_baseline and label and len(design.model.terms) > 1:
            term = in_formula(label)
            stratified = fit.refit.adding(f"strata({term}) - {term}").setting(effect=label)
            yield stratified.doubt("proportional", message)
        elif fit.frame.entry:  # which no other family takes
            advice = f"Split each row at some time, and let {name} interact with the period."
            yield Doubt("proportional", f"{message} {advice}")
        elif label is None or fit.frame.event is None or "strata(" in fit.refit.formula:
            formula = re.sub(r"\bstrata\(([^()]*)\)", _as_factors, fit.refit.formula)
            refit = replace(fit.refit, formula=formula).setting(family="lognormal")
            yield refit.doubt("proportional", message)
        else:
            curves = {"time": design.response_name, "group": label}
            yield Doubt("proportional", message, curves, command="survival")


def _proportional(fit: CheckedModel) -> Iterator[Doubt]:
    return _odds(fit) if fit.frame.ranks and fit.frame.family.ordered else _hazards(fit)


# What is wrong with the mean comes first, since it makes the noise look wrong too.
_OF_THE_MEAN = (_curve, _slopes, _serial)
_OF_THE_NOISE = (_heterogeneity, _zeros, _dispersion, _spread, _proportional, _shape)


def doubts_of(fit: CheckedModel) -> list[Doubt]:
    """Of all the checks. Very many columns allow only that of dispersion."""
    if len(fit.frame.design.column_names) > MOST_COLUMNS:
        return [*_dispersion(fit)] if fit.dispersion else []
    if not fit.frame.family.ordered:  # the first bend in any label's odds
        each = (replace(fit, label=label) for label in range(len(fit.frame.ranks)))
        return [doubt for one in each for doubt in _curve(one)][:1]
    return [doubt for check in (*_OF_THE_MEAN, *_OF_THE_NOISE) for doubt in check(fit)]


def remedy_for_replicates(
    fit: CheckedModel, checks: Mapping[str, ReplicatedStatistic], failed: Sequence[str], whole: bool
) -> Refit | None:
    """For the `failed` statistics of --predictive-check. `whole` says that every response is so."""
    frame, least = fit.frame, checks["min"].observed
    wider = [name for name in failed if checks[name].side == _OUTWARDS.get(name)]
    if frame.family.support.discrete:
        return _wider_counts(fit) if wider and frame.family.name != "negative-binomial" else None
    if not isinstance(frame.family, Location):
        return _better_shape(fit)
    if frame.size is not None:
        return fit.refit.adding("(1|row)") if wider else None
    floored = least >= 0 and np.median(checks["min"].replicated) < 0 and "min" not in wider
    if floored and frame.design.model.response.column and (whole or least > 0):
        family = "negative-binomial" if whole else likeliest_family(np.log(fit.rows.outcomes.y))[0]
        return fit.refit.setting(family=family)
    return fit.refit.setting(family="student") if wider and frame.family.name != "student" else None
