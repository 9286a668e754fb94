"""The working basis: the model's columns, with numbers measured from their centres.

A year and its square are nearly collinear, but (year - 2000) and its square are not. A number is
centred in a column only if every lower power that this brings in is in the model, so the working
columns span the same space, and an exact linear map leads back to the columns as typed.

Every prior that is scaled to the data is set on these columns, so that none depends on where a
number has its zero.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.linear._maps import Map, dense, of_entries
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.coding import Column, Levels

Combination = dict[int, Fraction]  # a weight for each of some columns


@dataclass(frozen=True)
class Extent:
    """Roughly where a number lies: within `reach` of `centre`."""

    centre: float
    reach: float


@dataclass(frozen=True)
class Power:
    """((base - centre) / scale) ** power, where the scale is a power of two."""

    base: Expression
    power: int
    centre: float
    scale: float


def power_of_two(size: float) -> float:
    """The greatest power of two that is at most `size`, and 1 for 0. Dividing by it is exact."""
    return math.ldexp(0.5, max(math.frexp(size)[1], -1000)) if size else 1.0


class WorkingBasis:
    """`powers[j]` replaces the powers of column j, which may draw on the columns `usable[j]`."""

    def __init__(
        self,
        columns: Sequence[Column],
        usable: Sequence[Collection[int]],
        levels: Levels,
        extents: Mapping[Expression, Extent],
    ) -> None:
        self._columns, self._usable, self._extents = columns, usable, extents
        self._places = {column: place for place, column in enumerate(columns)}
        picked = {v for column in columns for v, _ in column.picks if v.kind == "factor"}
        self._sizes = {v: len(levels[v.expression.word]) for v in sorted(picked, key=str)}
        chosen = [self._centred(place) for place in range(len(columns))]
        self.powers = [powers for powers, _ in chosen]
        self.combinations = [combination for _, combination in chosen]

    @property
    def constant_columns(self) -> list[int]:
        """Those that add up to 1 in every row: the intercept, or all the levels of a factor."""
        return sorted(self._find(Column(), 0) or ())

    def lower_columns(self, place: int) -> set[int]:
        """Those with lower powers of its numbers, and any others that centring it brings in."""
        column = self._columns[place]
        degrees = product(*([(base, k) for k in range(top + 1)] for base, top in column.powers))
        lower = (Column(frozenset(p for p in pairs if p[1]), column.picks) for pairs in degrees)
        return {*self.combinations[place], *(self._places.get(c, place) for c in lower)} - {place}

    def _direct(self, column: Column, user: int) -> Combination | None:
        place = self._places.get(column, -1)
        return {place: Fraction(1)} if place in self._usable[user] else None

    def _find(self, column: Column, user: int) -> Combination | None:
        """A column from those of the model, using also that a factor's levels add up to 1."""
        if found := self._direct(column, user):
            return found
        picked = dict(column.picks)
        for factor, size in self._sizes.items():
            rest = column.picks - {(factor, picked.get(factor))}
            signs = {rest | {(factor, level)}: 1 for level in range(size)}
            if factor in picked:
                signs = {picks: -1 for picks in signs if picks != column.picks} | {rest: 1}
            at = {self._places.get(Column(column.powers, p), -1): s for p, s in signs.items()}
            if all(place in self._usable[user] for place in at):
                return {place: Fraction(sign) for place, sign in at.items()}
        return None

    def _expanded(self, powers: Sequence[Power], place: int) -> Combination | None:
        """A working column in terms of the typed ones, by the binomial theorem."""
        total: Combination = defaultdict(Fraction)
        for lower in product(*(range(0 if p.centre else p.power, p.power + 1) for p in powers)):
            pairs = list(zip(powers, lower, strict=True))
            column = Column(
                frozenset((p.base, k) for p, k in pairs if k), self._columns[place].picks
            )
            found = self._find(column, place)
            if found is None:
                return None
            weight = math.prod(
                math.comb(p.power, k)
                * Fraction(-p.centre) ** (p.power - k)
                / Fraction(p.scale) ** p.power
                for p, k in pairs
            )
            for other, sign in found.items():
                total[other] += sign * weight
        return total

    def _power(self, base: Expression, power: int, centred: bool) -> Power:
        extent = self._extents[base]
        if centred:
            return Power(base, power, extent.centre, power_of_two(extent.reach))
        return Power(base, power, 0.0, power_of_two(max(abs(extent.centre), extent.reach)))

    def _centred(self, place: int) -> tuple[list[Power], Combination]:
        typed = sorted(self._columns[place].powers, key=lambda pair: pair[0].written(True))
        powers = [self._power(base, power, centred=False) for base, power in typed]
        combination = {
            place: 1 / math.prod((Fraction(p.scale) ** p.power for p in powers), start=Fraction(1))
        }
        for index, (base, power) in enumerate(typed):
            trial = [*powers[:index], self._power(base, power, centred=True), *powers[index + 1 :]]
            if expanded := self._expanded(trial, place):
                powers, combination = trial, expanded
        return powers, combination

    @cached_property
    def inverse(self) -> list[Combination]:
        """Each typed column in terms of the working ones, by substitution from low degree up."""
        solved: dict[int, Combination] = {}
        degrees = [sum(power for _, power in column.powers) for column in self._columns]
        for place in sorted(range(len(degrees)), key=degrees.__getitem__):
            total: Combination = defaultdict(Fraction, {place: Fraction(1)})
            for lower, weight in self.combinations[place].items():
                for other, share in solved.get(lower, {}).items():
                    total[other] -= weight * share
            solved[place] = {
                k: value / self.combinations[place][place] for k, value in total.items()
            }
        return [solved[place] for place in range(len(degrees))]


def _as_float(weight: Fraction) -> float:
    with suppress(OverflowError):
        if 1e-290 < abs(value := float(weight)) < 1e290:
            return value
    raise InputError(
        "A coefficient would be beyond float range in the data's units. "
        "Rescale the columns, or use lower powers."
    )


def as_map(combinations: Sequence[Combination]) -> Map:
    """A square matrix with one combination in each column, sparse if it is large."""
    entries = [
        (row, column, _as_float(weight))
        for column, combination in enumerate(combinations)
        for row, weight in combination.items()
        if weight
    ]
    rows, columns, values = map(list, zip(*entries, strict=True))
    return of_entries(len(combinations), rows, columns, values)


def as_matrix(combinations: Sequence[Combination]) -> Array:
    """`as_map`, dense."""
    return dense(as_map(combinations)) if combinations else np.zeros((0, 0))
