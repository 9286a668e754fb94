"""A model: a family with its rows and, for each of its parameters, a prior or a list of terms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import Distribution, Normal
from bayescli.core.models.families.base import Family, Outcomes
from bayescli.core.models.parameters import Block, Units
from bayescli.core.models.sample import (
    Inputs,
    PredictorDraws,
    Sample,
    TermDraws,
    Values,
    family_values,
)
from bayescli.core.models.terms.base import Declaration, FormulaTerm, Term
from bayescli.core.models.terms.fixed import DesignColumns, Fixed

# In a further formula, a coefficient far out means a probability or a scale of all but zero.
_FURTHER_INTERCEPT_SD, _FURTHER_SLOPE_SD = 2.5, 1.0


@dataclass(frozen=True)
class PredictorLayout:
    """The terms of one linear predictor: eta's if `parameter` is empty, and else an auxiliary's."""

    design: DesignColumns
    terms: Sequence[Declaration] = ()
    parameter: str = ""


@dataclass(frozen=True, eq=False)
class Predictor:
    """The terms for the family's value number `place`, and the `intercept` that is first tried."""

    fixed: Fixed
    terms: tuple[FormulaTerm, ...]
    intercept: float
    place: int = 0

    @property
    def start(self) -> Array:
        """The coefficients at which a search begins."""
        return np.where(np.arange(self.fixed.size) < self.fixed.has_intercept, self.intercept, 0)

    def draws(self, effects: Sequence[Array], thetas: Sequence[Array]) -> PredictorDraws:
        """From the effects and the θ of the fixed term and then of the others."""
        coefficients, centre = self.fixed.origin + effects[0][:, :, 0], self.fixed.centre
        if self.fixed.intercept_shift is not None:
            coefficients, centre = np.pad(coefficients, ((0, 0), (1, 0))), np.pad(centre, (1, 0))
        terms = []
        for term, drawn, theta in zip(self.terms, effects[1:], thetas[1:], strict=True):
            roots = term.population(theta)  # its levels are many, and seven digits are plenty
            kept = drawn if roots is None else drawn.astype(np.float32, copy=False)
            terms.append(TermDraws(kept, roots, term.basis))
        return PredictorDraws(coefficients, centre, terms, self.place)


@dataclass(frozen=True, eq=False)
class Model:
    """`constants` are the auxiliaries without terms.

    θ holds the coordinates of all the `blocks`, with those of the constants last.
    """

    outcomes: Outcomes
    inputs: Inputs
    predictors: tuple[Predictor, ...]
    constants: Block
    prior_only: bool = False

    @classmethod
    def weak(
        cls, outcomes: Outcomes, inputs: Inputs, layouts: Sequence[PredictorLayout]
    ) -> "Model":
        """With the default priors. The layouts follow the order of the family's values."""
        family = outcomes.family
        units, names = family.units(outcomes, inputs.offset), [a.name for a in family.auxiliaries]
        defaults, predictors = family.priors(outcomes, units), []
        for layout, rows in zip(layouts, inputs.each, strict=True):
            place = names.index(layout.parameter) + 1 if layout.parameter else 0
            prefix = (family.location_names[place:] or [layout.parameter])[0]
            scales, start = units, family.start(outcomes, rows.offset)
            if place and not family.location_names:
                link = family.link_of(place)
                start = float(link(defaults.parameters[place - 1].start) - rows.offset.mean())
                scales = Units(start, 1.0, _FURTHER_INTERCEPT_SD, _FURTHER_SLOPE_SD)
            fixed, terms = _weak_terms(
                layout, rows, outcomes, scales, prefix and f"{prefix}~", len(layouts) > 1
            )
            predictors.append(Predictor(fixed, terms, start, place))
        modelled = [layout.parameter for layout in layouts]
        shared = tuple(p for p in defaults.parameters if p.name not in modelled)
        return cls(outcomes, inputs, tuple(predictors), replace(defaults, parameters=shared))

    @classmethod
    def plain(
        cls,
        outcomes: Outcomes,
        matrix: Array,
        names: Sequence[str] = (),
        to_reported: Array | None = None,
        offset: Array | None = None,
    ) -> "Model":
        """Of a family without auxiliaries, on a matrix that is not copied, under flat priors."""
        width, offset = matrix.shape[1], np.zeros(len(matrix)) if offset is None else offset
        fixed = Fixed(
            columns=matrix.T,
            names=names or [f"x{place}" for place in range(width)],
            centre=np.zeros(width),
            to_raw=np.eye(width) if to_reported is None else to_reported,
            measures=np.eye(width),
            priors=(None,) * width,
            locations=np.zeros(width),
        )
        predictor = Predictor(fixed, (), outcomes.family.start(outcomes, offset))
        return cls(outcomes, Inputs(matrix, offset), (predictor,), Block())

    def with_columns(self, kept: Sequence[int] | Indices) -> "Model":
        """A `plain` model as if its other coefficients were zero."""
        fewer = self.changed(lambda fixed: fixed.with_columns(kept))
        return replace(fewer, inputs=replace(self.inputs, fixed=fewer.fixed.columns.T))

    @cached_property
    def n(self) -> int:
        """The number of observations."""
        return int(self.outcomes.counts.sum())

    @property
    def family(self) -> Family:
        """That of the outcomes."""
        return self.outcomes.family

    @property
    def fixed(self) -> Fixed:
        """The columns of the first linear predictor."""
        return self.predictors[0].fixed

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """Of each linear predictor in turn, with its fixed term first."""
        return tuple(term for p in self.predictors for term in (p.fixed, *p.terms))

    @property
    def formula_terms(self) -> list[FormulaTerm]:
        """All but the fixed ones."""
        return [term for predictor in self.predictors for term in predictor.terms]

    @cached_property
    def owners(self) -> list[int]:
        """The number of each term's linear predictor."""
        return [n for n, p in enumerate(self.predictors) for _ in range(1 + len(p.terms))]

    @cached_property
    def fixed_places(self) -> list[int]:
        """Among the `terms`."""
        return [self.owners.index(number) for number in range(len(self.predictors))]

    @cached_property
    def is_normal(self) -> bool:
        """Whether the effects are exactly normal, given θ."""
        single = len(self.predictors) == 1
        return self.prior_only or (single and self.family.as_normal(self.outcomes) is not None)

    @property
    def blocks(self) -> list[Block]:
        """All the parameters that are not effects."""
        return [*(block for term in self.terms for block in term.blocks), self.constants]

    @cached_property
    def places(self) -> list[slice]:
        """The part of θ that is each term's, and then the constants'."""
        counts = [sum(len(block.names) for block in term.blocks) for term in self.terms]
        ends = accumulate([*counts, len(self.constants.names)], initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def start(self) -> Array:
        """The θ at which a search begins."""
        return np.concatenate([block.start for block in self.blocks])

    @cached_property
    def log_sds(self) -> Mask:
        """Which coordinates of θ are the logs of standard deviations."""
        each = (parameter for block in self.blocks for parameter in block.parameters)
        return np.array([p.widens and (p.lower, p.upper) == (0, np.inf) for p in each], bool)

    @property
    def coefficient_names(self) -> list[str]:
        """Of all the linear predictors."""
        return [name for predictor in self.predictors for name in predictor.fixed.names]

    @property
    def parameter_names(self) -> list[str]:
        """Those that are reported."""
        return [name for block in self.blocks for name in block.names if name]

    @property
    def names(self) -> list[str]:
        """Of the coefficients, and then the parameters."""
        return [*self.coefficient_names, *self.parameter_names]

    @cached_property
    def base(self) -> Array:
        """The linear predictors where all effects are zero, (predictors, rows)."""
        pairs = zip(self.inputs.each, self.predictors, strict=True)
        return floats([rows.offset + p.fixed.origin @ p.fixed.columns for rows, p in pairs])

    def summed(self, effects: Mapping[int, Array]) -> Array:
        """The part of the linear predictors that is some terms', (chains, predictors, rows)."""
        totals = dict[int, Array]()
        for member, values in effects.items():
            part, owner = self.terms[member].times(values), self.owners[member]
            totals[owner] = np.add(part, totals[owner], out=part) if owner in totals else part
        if len(self.predictors) == 1:
            return totals[0][:, None]
        each = (totals[n] if n in totals else 0 * part for n in range(len(self.predictors)))
        return np.stack(list(each), axis=1)

    def etas(self, effects: Sequence[Array]) -> Array:
        """The linear predictors, from the effects of all the terms."""
        return sum((self.summed({m: e}) for m, e in enumerate(effects)), self.base)

    @cached_property
    def _modelled(self) -> list[int]:
        return [predictor.place for predictor in self.predictors]

    def values(self, etas: Array, constants: Array) -> Values:
        """As the family's methods take them."""
        return family_values(self.family, self._modelled, list(etas.swapaxes(0, 1)), constants)

    def scores(self, values: Values, rows: Outcomes | None = None) -> Array:
        """Of the model's own rows or of others, shaped like `etas`."""
        scores = self.family.scores(rows or self.outcomes, self._modelled, *values)
        return np.stack(scores, axis=1) if scores[1:] else scores[0][:, None]

    def information(self, constants: Array) -> Array:
        """`Family.information` as (chains, 1). It needs all the auxiliaries to be constants."""
        scale: Array | float = 1.0
        if len(self.predictors) == 1 and not self.prior_only:
            scale = self.family.information(*constants.T[:, :, None])
        return scale * np.ones((len(constants), 1))

    def reported(self, effects: Array, theta: Array) -> Array:
        """The coefficients and then the parameters in the data's units, from the fixed effects."""
        ends = np.cumsum([predictor.fixed.size for predictor in self.predictors])[:-1]
        pairs = zip(self.predictors, np.split(effects, ends, axis=1), strict=True)
        values, start = [(p.fixed.origin + part) @ p.fixed.to_raw.T for p, part in pairs], 0
        for block in self.blocks:
            parameters = block.evaluate(theta[:, start : start + len(block.names)])[0]
            values.append(parameters[:, [bool(name) for name in block.names]])
            start += len(block.names)
        if (shift := self.fixed.intercept_shift) is not None:
            values[-1] -= ((self.fixed.origin + effects[:, : len(shift)]) @ shift)[:, None]
        return np.hstack(values)

    def sample(self, effects: Sequence[Array], theta: Array) -> Sample:
        """From draws of each term's effects, and of θ."""
        thetas = [theta[:, place] for place in self.places]
        spans = (slice(*pair) for pair in pairwise([*self.fixed_places, len(self.terms)]))
        draws = [
            p.draws(effects[s], thetas[s]) for p, s in zip(self.predictors, spans, strict=True)
        ]
        sample, terms = Sample(self.family, draws, self.constants.evaluate(thetas[-1])[0]), []
        for term, drawn in zip(self.predictors[0].terms, draws[0].terms, strict=True):
            etas = (
                (at, sample.eta(self.inputs.take(at))) for at in sample.slices(len(self.inputs))
            )
            later = term.drawn_afterwards(self.outcomes, etas)
            terms.append(drawn if later is None else replace(drawn, effects=later))
        return replace(sample, predictors=[replace(draws[0], terms=terms), *draws[1:]])

    def changed(self, change: Callable[[Any], Any]) -> "Model":
        """With a change made to every term, which keeps its kind."""
        predictors = (
            replace(p, fixed=change(p.fixed), terms=tuple(map(change, p.terms)))
            for p in self.predictors
        )
        return replace(self, predictors=tuple(predictors))

    def under(self, priors: Mapping[str, Distribution]) -> "Model":
        """With priors, in the data's own units, for some coefficients and parameters."""
        changed = self.changed(lambda term: term.under(priors))
        return replace(changed, constants=self.constants.under(priors))

    def under_normal(self, whitening: Array, mean: Array) -> "Model":
        """Of fixed columns alone, where `whitening @ (coefficients - mean)` is standard normal."""
        priors = (Normal(0, 1),) * self.fixed.size  # only their scales count, beside `locations`
        fixed = replace(self.fixed, measures=whitening, priors=priors, locations=whitening @ mean)
        return self.changed(lambda _: fixed)

    def widened(self, factor: float) -> "Model":
        """With the priors of coefficients and of scales `factor` times as wide."""
        changed = self.changed(lambda term: term.widened(factor))
        return replace(changed, constants=self.constants.widened(factor))

    def flat(self) -> "Model":
        """With flat priors on the coefficients of eta. Others may have no peak, and keep theirs."""
        count = len(self.family.location_names) or 1
        flat = (replace(p, fixed=p.fixed.flat()) for p in self.predictors[:count])
        return replace(self, predictors=(*flat, *self.predictors[count:]))

    def merged(self) -> "Model":
        """The same posterior from fewer rows, if many are alike."""
        lines = [self.outcomes.y, self.outcomes.sizes]
        lines += [] if self.outcomes.entry is None else [self.outcomes.entry]
        for rows in self.inputs.each:
            lines += [rows.offset, *rows.fixed.T]
            lines += [floats(line) for read in rows.terms for line in (read.codes, *read.columns)]
        kinds = np.zeros(len(self.inputs), np.intp)
        for line in lines:
            values, places = np.unique(line, return_inverse=True)
            _, first, kinds = np.unique(
                kinds * len(values) + places, return_index=True, return_inverse=True
            )
            if len(first) > 0.8 * len(kinds):
                return self
        return self.take(first).weighted(floats(np.bincount(kinds, self.outcomes.counts)))

    def weighted(self, counts: Array) -> "Model":
        """With each row standing for so many, under the same priors."""
        changed = replace(self, outcomes=replace(self.outcomes, weights=counts))
        return changed if counts.all() else changed.take(np.flatnonzero(counts))

    def take(self, rows: Indices) -> "Model":
        """Of some of the rows, under the same priors."""
        fewer = self.changed(lambda term: term.take(rows))
        return replace(fewer, outcomes=self.outcomes.take(rows), inputs=self.inputs.take(rows))


def _weak_terms(
    layout: PredictorLayout,
    rows: Inputs,
    outcomes: Outcomes,
    units: Units,
    prefix: str,
    several: bool,
) -> tuple[Fixed, tuple[FormulaTerm, ...]]:
    design, scale = layout.design, units.scale
    fixed = Fixed.weak(rows.fixed, design, prefix, outcomes.repeats, units)
    if not (design.has_intercept or design.constant_columns):  # the terms must reach the level
        scale = float(np.hypot(scale, units.centre))
    declared = (replace(term, prefix=prefix, distributional=several) for term in layout.terms)
    pairs = zip(declared, rows.terms, strict=True)
    terms = tuple(term.kind.of(term, read, outcomes, scale) for term, read in pairs)
    return fixed.without_intercept() if outcomes.family.absorbs_intercept else fixed, terms
