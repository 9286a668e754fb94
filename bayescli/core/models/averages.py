"""The posterior of an expected response that is averaged over rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import Posterior
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.numerics.roots import solve

# From draws of eta to those of one expected response, or of several: (outputs, draws, rows).
Expectation: TypeAlias = Callable[[Sample, Array], Array]
# Rows, and what each counts for. A derivative has two such terms, whose factors differ in sign.
Term: TypeAlias = tuple[Inputs, Array | float]
Marginals: TypeAlias = Distribution | Sequence[Distribution]

_CELLS, _GROUPED_CELLS = 2 * 10**7, 10**8  # draws times rows, over all the averages
_LEAST_ROWS, _LEAST_DRAWS = 1000, 1000
_NUDGE = 1e-3
_LARGEST = 1e150


class Averages(ABC):
    """Several quantities, known jointly."""

    @abstractmethod
    def combined(self, weights: Array) -> Marginals:
        """The posterior of each row of `weights` times the quantities."""

    @abstractmethod
    def ratio_quantiles(self, above: Indices, below: Indices, area: float) -> Array:
        """Of each quantity in `above` over its partner in `below`, which must be positive."""


@dataclass(frozen=True)
class _ExactAverages(Averages):
    posterior: ExactPosterior
    columns: Array
    offsets: Array

    def combined(self, weights: Array) -> Distribution:
        return self.posterior.combination(weights @ self.columns, weights @ self.offsets)

    def ratio_quantiles(self, above: Indices, below: Indices, area: float) -> Array:
        """As Fieller has it: a / b < r where a - r b < 0."""
        unit = np.eye(len(self.offsets))

        def excess(ratios: Array) -> Array:
            return self.combined(unit[above] - ratios[:, None] * unit[below]).cdf(0.0) - area

        tops, bottoms = self.combined(unit[above]), self.combined(unit[below])
        reach = np.maximum(*map(abs, tops.interval(1 - 1e-9))) / bottoms.quantile(5e-4)
        return solve(excess, -2 * reach, 2 * reach, near_zero=1e-12)


@dataclass(frozen=True)
class _DrawnAverages(Averages):
    draws: Array  # (quantities, draws)

    def combined(self, weights: Array) -> list[Draws]:
        return [Draws(row @ self.draws) for row in weights]

    @np.errstate(all="ignore")
    def ratio_quantiles(self, above: Indices, below: Indices, area: float) -> Array:
        pairs = zip(self.draws[above], self.draws[below], strict=True)
        return floats([np.quantile(top / bottom, area) for top, bottom in pairs])


class _EtaSum:
    """A weighted sum of eta over rows. Being linear, it needs only the sums of their inputs."""

    def __init__(self, sample: Sample | None) -> None:
        self._sample = sample
        self.sums: list[Array] = []

    def _of(self, inputs: Inputs, weights: Array) -> list[Array]:
        sums = [weights @ inputs.fixed, floats(weights @ inputs.offset), floats(weights.sum())]
        if self._sample is not None:
            for group, (codes, columns) in zip(self._sample.groups, inputs.groups, strict=True):
                levels = group.effects.shape[2]
                sums.append(np.hstack([np.bincount(codes, weights * c, levels) for c in columns]))
            curves = zip(self._sample.curves, inputs.curves, strict=True)
            sums += [spectrum.waves(x) @ weights for (spectrum, _), x in curves]
        return sums

    def add(self, terms: Sequence[tuple[Inputs, Array]]) -> None:
        # The terms meet first, so that what they share cancels exactly.
        sums = [floats(sum(own)) for own in zip(*(self._of(*term) for term in terms), strict=True)]
        self.sums = [a + b for a, b in zip(self.sums, sums, strict=True)] if self.sums else sums

    def draws(self, sample: Sample) -> Array:
        columns, offset, total, *others = self.sums
        grouped = [group.effects.reshape(len(sample), -1) for group in sample.groups]
        effects: list[NDArray[np.floating]] = [*grouped, *(weights for _, weights in sample.curves)]
        rest = sum(own @ sums for own, sums in zip(effects, others, strict=True))
        return floats(sample.coefficients @ (columns - total * sample.centre) + offset + rest)


class _CurvedSum:
    """A weighted sum of an expected response that is not linear in eta.

    With a `middle` draw, every row gives its tangent there, and only some rows the small remainder.
    """

    def __init__(self, sample: Sample, expectation: Expectation, middle: Sample | None) -> None:
        self._sample, self._expectation, self._middle = sample, expectation, middle
        outputs = len(expectation(sample, np.zeros((len(sample), 1))))
        self._tangents = [_EtaSum(sample) for _ in range(outputs)]
        self._heights, self._rest = np.zeros((outputs, 1)), np.zeros((outputs, len(sample)))

    def _add_tangents(self, middle: Sample, terms: Sequence[tuple[Inputs, Array]]) -> list[Array]:
        """Returns each term's heights at eta = 0 and its slopes, as (2, outputs, 1, rows)."""
        lines = []
        for inputs, weights in terms:
            eta = middle.eta(inputs)
            at, above, below = (self._expectation(middle, eta + by) for by in (0, _NUDGE, -_NUDGE))
            slopes = (above - below) / (2 * _NUDGE)
            lines.append(floats([at - slopes * eta, slopes]))
            self._heights += lines[-1][0] @ weights
        for output, tangent in enumerate(self._tangents):
            sloped = zip(terms, lines, strict=True)
            tangent.add([(rows, own * line[1, output, 0]) for (rows, own), line in sloped])
        return lines

    def add(self, terms: Sequence[tuple[Inputs, Array]], picked: Indices) -> None:
        lines = None if self._middle is None else self._add_tangents(self._middle, terms)
        for place, (inputs, weights) in enumerate(terms):
            for rows, eta in self._sample.pieces(inputs.take(picked)):
                values = self._expectation(self._sample, eta)
                if lines is not None:
                    heights, slopes = lines[place][..., picked[rows]]
                    values = values - heights - slopes * eta
                self._rest += values @ weights[picked[rows]]

    def draws(self, picked_share: float) -> Array:
        if self._middle is None:
            return self._rest
        tangents = floats([tangent.draws(self._sample) for tangent in self._tangents])
        return floats(self._heights + tangents + self._rest / picked_share)


class Averaging:
    """Gathers `count` averages over `n` rows, a batch at a time.

    Without an `expectation`, the expected response is eta itself, and a closed form stays one.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, posterior: Posterior, expectation: Expectation | None, count: int, n: int
    ) -> None:
        self._posterior, self._rng = posterior, np.random.default_rng(0)
        self._total = self._picked_total = 0.0
        self._linear: list[_EtaSum] = []
        self._curved: list[_CurvedSum] = []
        self._share = 1.0
        if expectation is None:
            known = None if isinstance(posterior, ExactPosterior) else posterior.sample
            self._linear = [_EtaSum(known) for _ in range(count)]
            return
        sample = posterior.sample
        if sample.groups:  # each has its own uncertainty, for which other rows cannot stand in
            sample = sample.thinned(max(_GROUPED_CELLS // (count * n), _LEAST_DRAWS))
        else:
            self._share = min(max(_CELLS / (count * len(sample)), _LEAST_ROWS) / n, 1)
        middle = sample.middle if self._share < 1 else None
        self._curved = [_CurvedSum(sample, expectation, middle) for _ in range(count)]

    @np.errstate(all="ignore")
    def add(self, weights: Array, terms_of: Callable[[int], Sequence[Term]]) -> None:
        """Some rows, with their weights, and a function that gives each average's terms."""
        picked = np.flatnonzero(self._rng.random(len(weights)) < self._share)
        self._total += float(weights.sum())
        self._picked_total += float(weights[picked].sum())
        for place in range(len(self._linear or self._curved)):
            terms = [(inputs, weights * factors) for inputs, factors in terms_of(place)]
            if self._linear:
                self._linear[place].add(terms)
            else:
                self._curved[place].add(terms, picked)

    @np.errstate(all="ignore")
    def result(self) -> Averages:
        """A quantity for each output of each average, with the outputs varying fastest."""
        posterior, total = self._posterior, self._total
        if self._linear and isinstance(posterior, ExactPosterior):
            columns, offsets = (floats([own.sums[at] for own in self._linear]) for at in (0, 1))
            return _ExactAverages(posterior, columns / total, offsets / total)
        sums = [own.draws(posterior.sample) for own in self._linear]
        sums += [own.draws(self._picked_total / total) for own in self._curved]
        # A vague prior can overflow. Such draws keep their place in the tail.
        draws = np.nan_to_num(np.vstack(sums) / total, nan=_LARGEST)
        return _DrawnAverages(draws.clip(-_LARGEST, _LARGEST))
