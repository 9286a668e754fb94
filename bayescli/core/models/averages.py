"""The posterior of an expected response that is averaged over rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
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
_NODES, _NODES_AGREE = (4, 6, 9, 14, 21, 32, 48, 72, 108), 2e-4
_PROBED_DRAWS, _PROBED_ROWS = 100, 20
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


@cache
def _normal_rule(count: int) -> list[tuple[float, float]]:
    nodes, weights = hermegauss(count)
    return list(zip(nodes, weights / weights.sum(), strict=True))


@dataclass(frozen=True)
class _Marginal:
    """The expected response with some grouping factors' effects integrated out.

    `sample` lacks those factors, and `roots` has the square roots of their covariances. Their sum
    in a row is one normal variable, so Gauss-Hermite quadrature needs only one dimension.
    """

    sample: Sample
    expectation: Expectation
    roots: Sequence[Array]
    nodes: int = 1

    def __call__(self, eta: Array, columns: Sequence[Array]) -> Array:
        if not self.roots:
            return self.expectation(self.sample, eta)
        pairs = zip(self.roots, columns, strict=True)
        sd = np.sqrt(sum(((root.mT @ values) ** 2).sum(axis=1) for root, values in pairs))
        rule = _normal_rule(self.nodes)
        return floats(
            sum(weight * self.expectation(self.sample, eta + x * sd) for x, weight in rule)
        )

    def thinned(self, most: int) -> "_Marginal":
        kept = np.linspace(0, len(self.sample) - 1, min(most, len(self.sample))).round()
        roots = [root[kept.astype(np.intp)] for root in self.roots]
        return replace(self, sample=self.sample.thinned(most), roots=roots)

    @property
    def middle(self) -> "_Marginal":
        roots = [np.median(root, axis=0)[None] for root in self.roots]
        return replace(self, sample=self.sample.middle, roots=roots)

    def with_enough_nodes(self, inputs: Inputs, columns: Sequence[Array]) -> "_Marginal":
        """The fewest that give these rows, in nearly all draws, what the next rule gives."""
        probe, rows = (
            self.thinned(_PROBED_DRAWS),
            slice(None, None, 1 + len(inputs.offset) // _PROBED_ROWS),
        )
        eta, columns = probe.sample.eta(inputs.take(rows)), [values[:, rows] for values in columns]
        values = replace(probe, nodes=_NODES[0])(eta, columns)
        for nodes, more in pairwise(_NODES):
            rough, values = values, replace(probe, nodes=more)(eta, columns)
            close = abs(rough - values).mean(axis=2) <= _NODES_AGREE * abs(values).mean(axis=2)
            if close.mean() > 0.98:
                return replace(self, nodes=nodes)
        return replace(self, nodes=_NODES[-1])


class _Rows(NamedTuple):
    """`inputs` lacks the factors that are integrated out, whose `columns` stand beside it."""

    inputs: Inputs
    columns: Sequence[Array]
    weights: Array


class _CurvedSum:
    """A weighted sum of an expected response that is not linear in eta.

    With a `middle` draw, every row gives its tangent there, and only some rows the small remainder.
    """

    def __init__(self, marginal: _Marginal, middle: _Marginal | None) -> None:
        self._marginal, self._middle, self._sample = marginal, middle, marginal.sample
        outputs = len(marginal.expectation(self._sample, np.zeros((len(self._sample), 1))))
        self._tangents = [_EtaSum(self._sample) for _ in range(outputs)]
        self._intercepts = np.zeros((outputs, 1))
        self._rest = np.zeros((outputs, len(self._sample)))

    def _add_tangents(self, middle: _Marginal, terms: Sequence[_Rows]) -> list[Array]:
        """Returns each term's values at eta = 0 and its slopes, as (2, outputs, 1, rows)."""
        lines = []
        for inputs, columns, weights in terms:
            eta = middle.sample.eta(inputs)
            at, above, below = (middle(eta + by, columns) for by in (0, _NUDGE, -_NUDGE))
            slopes = (above - below) / (2 * _NUDGE)
            lines.append(floats([at - slopes * eta, slopes]))
            self._intercepts += lines[-1][0] @ weights
        for output, tangent in enumerate(self._tangents):
            sloped = zip(terms, lines, strict=True)
            tangent.add([(rows.inputs, rows.weights * line[1, output, 0]) for rows, line in sloped])
        return lines

    def add(self, terms: Sequence[_Rows], picked: Indices) -> None:
        lines = None if self._middle is None else self._add_tangents(self._middle, terms)
        for place, (inputs, columns, weights) in enumerate(terms):
            for rows, eta in self._sample.pieces(inputs.take(picked)):
                values = self._marginal(eta, [each[:, picked[rows]] for each in columns])
                if lines is not None:
                    intercepts, slopes = lines[place][..., picked[rows]]
                    values = values - intercepts - slopes * eta
                self._rest += values @ weights[picked[rows]]

    def draws(self, picked_share: float) -> Array:
        if self._middle is None:
            return self._rest
        tangents = floats([tangent.draws(self._sample) for tangent in self._tangents])
        return floats(self._intercepts + tangents + self._rest / picked_share)


class Averaging:
    """Gathers `count` averages over `n` rows, a batch at a time.

    Without an `expectation`, the expected response is eta itself, and a closed form stays one.
    Each grouping factor that is `integrated` stands for its population, and not its fitted levels.
    """

    def __init__(
        self,
        posterior: Posterior,
        expectation: Expectation | None,
        count: int,
        n: int,
        integrated: Sequence[bool] = (),
    ) -> None:
        self._posterior, self._expectation, self._count, self._n = posterior, expectation, count, n
        self._integrated, self._fitted = integrated, [not flag for flag in integrated]
        self._rng, self._share = np.random.default_rng(0), 1.0
        self._total = self._picked_total = 0.0
        self._linear: list[_EtaSum] = []
        self._curved: list[_CurvedSum] = []
        if expectation is None:
            known = None if isinstance(posterior, ExactPosterior) else self._sample
            self._linear = [_EtaSum(known) for _ in range(count)]

    @property
    def _sample(self) -> Sample:
        sample = self._posterior.sample
        return replace(sample, groups=list(compress(sample.groups, self._fitted)))

    def _rows(self, inputs: Inputs, weights: Array) -> _Rows:
        columns = [values for _, values in compress(inputs.groups, self._integrated)]
        kept = replace(inputs, groups=list(compress(inputs.groups, self._fitted)))
        return _Rows(kept, columns, weights)

    def _start_curved(self, expectation: Expectation, first: _Rows) -> None:
        groups = compress(self._posterior.sample.groups, self._integrated)
        marginal = _Marginal(self._sample, expectation, [group.roots for group in groups])
        if marginal.roots:
            marginal = marginal.with_enough_nodes(first.inputs, first.columns)
        cost = self._count * marginal.nodes  # of one row in one draw
        # A fitted group has its own uncertainty, for which other rows cannot stand in.
        rows = self._n if marginal.sample.groups else min(self._n, _LEAST_ROWS)
        if marginal.roots or marginal.sample.groups:
            marginal = marginal.thinned(max(_GROUPED_CELLS // (cost * rows), _LEAST_DRAWS))
        self._share = min(max(_CELLS / (cost * len(marginal.sample)), rows) / self._n, 1)
        middle = marginal.middle if self._share < 1 else None
        self._curved = [_CurvedSum(marginal, middle) for _ in range(self._count)]

    @np.errstate(all="ignore")
    def add(self, weights: Array, terms_of: Callable[[int], Sequence[Term]]) -> None:
        """Some rows, with their weights, and a function that gives each average's terms."""
        if self._expectation is not None and not self._curved:
            self._start_curved(self._expectation, self._rows(terms_of(0)[0][0], weights))
        picked = np.flatnonzero(self._rng.random(len(weights)) < self._share)
        self._total += float(weights.sum())
        self._picked_total += float(weights[picked].sum())
        for place in range(self._count):
            terms = [self._rows(inputs, weights * factors) for inputs, factors in terms_of(place)]
            if self._linear:
                self._linear[place].add([(term.inputs, term.weights) for term in terms])
            else:
                self._curved[place].add(terms, picked)

    @np.errstate(all="ignore")
    def result(self) -> Averages:
        """A quantity for each output of each average, with the outputs varying fastest."""
        posterior, total = self._posterior, self._total
        if self._linear and isinstance(posterior, ExactPosterior):
            columns, offsets = (floats([own.sums[at] for own in self._linear]) for at in (0, 1))
            return _ExactAverages(posterior, columns / total, offsets / total)
        sums = [own.draws(self._sample) for own in self._linear]
        sums += [own.draws(self._picked_total / total) for own in self._curved]
        # A vague prior can overflow. Such draws keep their place in the tail.
        draws = np.nan_to_num(np.vstack(sums) / total, nan=_LARGEST)
        return _DrawnAverages(draws.clip(-_LARGEST, _LARGEST))
