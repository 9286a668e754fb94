"""Extra zeros for any family of counts, and a hurdle for any of measurements above zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Beta
from bayescli.core.models.families.base import Auxiliary, Family, Outcomes, Size
from bayescli.core.models.families.links import LOGIT
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.numerics.logs import log

ZEROS = "zeros"
_SHARED = ("name", "link", "takes", "scale", "multiplied", "alternative")


def can_have_zeros(family: Family) -> bool:
    """Whether `WithZeros` can wrap it."""
    return family.support.lower == 0 and not (family.labelled or family.absorbs_intercept)


def _split(rows: Outcomes) -> tuple[Outcomes, Indices, Outcomes]:
    """All the rows under the wrapped family, the places of the zeros, and those rows alone.

    Under a hurdle the zeros are replaced by a value that the wrapped family allows.
    """
    assert isinstance(rows.family, WithZeros)
    base, zeros = rows.family.base, np.flatnonzero(rows.y == 0)
    allowed = 0 if base.support.discrete else rows.y.max(initial=0) or 0.5
    plain = replace(rows, family=base, y=np.where(rows.y == 0, allowed, rows.y))
    return plain, zeros, plain.take(zeros)


def _at(values: Array, rows: Indices) -> Array:
    return values if values.shape[-1] == 1 and len(rows) else values.take(rows, -1)


@dataclass(frozen=True, kw_only=True)
class WithZeros(Family):
    """0 with the probability `zeros`, which is the last auxiliary, and else a draw from `base`."""

    base: Family

    def __post_init__(self) -> None:
        base, support = self.base, self.base.support
        if not support.discrete:
            support = replace(support, requirement=f"0, or {support.requirement}", atoms=(0.0,))
        kind = "Zero-inflated" if support.discrete else "Hurdle"
        title = base.title if base.title in base.likelihood else base.title.lower()
        traits: dict[str, Any] = {name: getattr(base, name) for name in _SHARED}
        traits |= {
            "support": support,
            "auxiliaries": (*base.auxiliaries, Auxiliary(ZEROS, LOGIT)),
            "title": f"{kind} {title}",
            "likelihood": f"0 with the probability zeros, and otherwise {base.likelihood}",
        }
        vars(self).update(traits)

    def advice(self, refused: float) -> str:
        return self.base.advice(refused)

    def _others(self, rows: Outcomes, offset: Array) -> tuple[Outcomes, Array]:
        """The rows that tell of the wrapped family alone, or all if there are none."""
        kept = (rows.y != 0) | (rows.y == 0).all()
        return rows.cached(_split)[0].take(kept), offset[kept]

    def units(self, rows: Outcomes, offset: Array) -> Units:
        return self.base.units(*self._others(rows, offset))

    def start(self, rows: Outcomes, offset: Array) -> float:
        return self.base.start(*self._others(rows, offset))

    def priors(self, rows: Outcomes, units: Units) -> Block:
        others = self.base.priors(self._others(rows, rows.y)[0], units)
        return Block((*others.parameters, Parameter(ZEROS, Beta(1, 1), 0.5, upper=1.0)))

    @np.errstate(divide="ignore")
    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        (plain, places, _), (*inner, share) = rows.cached(_split), auxiliary
        # log1p takes over twice as long, and no digit that it keeps would survive the sum.
        result = np.log(1 - share) + plain.log(eta, *inner)
        extra = log(_at(share, places))
        if self.support.discrete:
            drawn = result.take(places, -1)
            extra = np.maximum(extra, drawn) + np.log(1 + np.exp(-abs(extra - drawn)))
        result[..., places] = extra
        return floats(result)

    @np.errstate(divide="ignore", invalid="ignore")
    def _responsibility(self, rows: Outcomes, values: Sequence[Array]) -> Array:
        """The posterior probability that each row came from the wrapped family."""
        (_, places, zeros), result = rows.cached(_split), np.ones_like(values[0])
        if not self.support.discrete:
            result[..., places] = 0
        elif len(places):
            *inner, share = (_at(each, places) for each in values)
            drawn = (1 - share) * np.exp(zeros.log(*inner))
            result[..., places] = drawn / (drawn + share + 1e-300)
        return result

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        """The weight is that of the EM algorithm."""
        slope, curvature = rows.cached(_split)[0].derivatives(eta, *auxiliary[:-1])
        responsibility = self._responsibility(rows, (eta, *auxiliary))
        return responsibility * slope, responsibility * curvature

    def scores(self, rows: Outcomes, places: Sequence[int], *values: Array) -> list[Array]:
        responsibility, last = self._responsibility(rows, values), len(values) - 1
        inner = [place for place in places if place != last]
        scores = self.base.scores(rows.cached(_split)[0], inner, *values[:-1])
        found = {place: responsibility * s for place, s in zip(inner, scores, strict=True)}
        return [found[p] if p != last else 1 - responsibility - values[-1] for p in places]

    def separation_signs(self, rows: Outcomes) -> Array:
        return rows.cached(_split)[0].separation_signs

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        return (1 - auxiliary[-1]) * self.base.mean(eta, *auxiliary[:-1])

    def restricted_mean(self, until: float, eta: Array, *auxiliary: Array) -> Array:
        return (1 - auxiliary[-1]) * self.base.restricted_mean(until, eta, *auxiliary[:-1])

    def variance(self, eta: Array, *auxiliary: Array, **size: Size) -> Array:
        *inner, share = auxiliary
        mean = self.base.mean(eta, *inner) * size.get("size", 1)
        return (1 - share) * (self.base.variance(eta, *inner, **size) + share * mean**2)

    def cdf(self, at: Array, eta: Array, *auxiliary: Array, **size: Size) -> Array:
        *inner, share = auxiliary
        return share * (at >= 0) + (1 - share) * self.base.cdf(at, eta, *inner, **size)

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array, **size: Size) -> Array:
        *inner, share = auxiliary
        drawn = self.base.draw(rng, eta, *inner, **size)
        return np.where(rng.random(drawn.shape) < share, 0.0, drawn)
