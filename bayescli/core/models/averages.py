"""The posterior of an expected response that is averaged over rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, product
from typing import TypeAlias

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.sample import Inputs, PredictorDraws, Sample, TermDraws
from bayescli.core.numerics.hermite import normal_rule
from bayescli.core.numerics.roots import solve
from bayescli.core.posterior import Marginals

# From the family's values to one expected response, or to several: (outputs, draws, rows).
Expectation: TypeAlias = Callable[..., Array]
# Rows, and what each counts for. A derivative has two such terms, whose factors differ in sign.
Summand: TypeAlias = tuple[Inputs, Array | float]

_CELLS, _GROUPED_CELLS = 2 * 10**7, 10**8  # draws times rows, over all the averages
_LEAST_ROWS, _LEAST_DRAWS = 1000, 1000
_DELTA = 1e-3
_NODES, _NODES_AGREE = (4, 6, 9, 14, 21, 32, 48, 72, 108), 2e-4
_PROBED_DRAWS, _PROBED_ROWS = 100, 20
_LARGEST = 1e150


def back_transformed(log_base: float | None, shift: float, noisy: bool) -> Expectation:
    """Of y, where eta is for the logarithm of y + `shift`, or without a base for its square root.

    If `noisy`, the first auxiliary is the sd of normal noise on that scale.
    """

    def expectation(eta: Array, *auxiliary: Array) -> Array:
        variance = auxiliary[0] ** 2 if noisy else 0.0
        values = (
            np.exp(log_base * eta + log_base**2 * variance / 2) if log_base else eta**2 + variance
        )
        return floats(values - shift)[None]

    return expectation


class Averages:
    """Several quantities, known jointly by their draws, (quantities, draws)."""

    def __init__(self, draws: Array) -> None:
        self._draws = draws

    def combined(self, weights: Array) -> Marginals:
        """The posterior of each row of `weights` times the quantities."""
        return [Draws(row @ self._draws) for row in weights]

    def drawn(self, weights: Array) -> Array:
        """The same in each draw of the posterior's sample, or in its `spaced` ones."""
        return floats(weights @ self._draws)

    @np.errstate(all="ignore")
    def ratio_quantiles(self, above: Indices, below: Indices, area: float) -> Array:
        """Of each quantity in `above` over its partner in `below`, which must be positive."""
        pairs = zip(self._draws[above], self._draws[below], strict=True)
        return floats([np.quantile(top / bottom, area) for top, bottom in pairs])


class _ExactAverages(Averages):
    """`offsets` plus `columns` times the coefficients, which need no draws."""

    def __init__(self, posterior: ExactPosterior, columns: Array, offsets: Array) -> None:
        self.posterior, self.columns, self.offsets = posterior, columns, offsets

    def combined(self, weights: Array) -> Distribution:
        return self.posterior.combination(weights @ self.columns, weights @ self.offsets)

    def drawn(self, weights: Array) -> Array:
        columns, draws = weights @ self.columns, self.posterior.sample.predictors[0]
        centred = columns - columns[:, :1] * draws.centre
        return floats(centred @ draws.coefficients.T + (weights @ self.offsets)[:, None])

    def ratio_quantiles(self, above: Indices, below: Indices, area: float) -> Array:
        """As Fieller has it: a / b < r where a - r b < 0."""
        unit = np.eye(len(self.offsets))

        def excess(ratios: Array) -> Array:
            return self.combined(unit[above] - ratios[:, None] * unit[below]).cdf(0.0) - area

        tops, bottoms = self.combined(unit[above]), self.combined(unit[below])
        reach = np.maximum(*map(abs, tops.interval(1 - 1e-9))) / bottoms.quantile(5e-4)
        return solve(excess, -2 * reach, 2 * reach, near_zero=1e-12)


class _EtaSum:
    """A weighted sum of a linear predictor. It needs only the sums of the rows' inputs."""

    def __init__(self, terms: Sequence[TermDraws]) -> None:
        self._terms = terms
        self.sums: list[Array] = []

    def _of(self, inputs: Inputs, weights: Array) -> list[Array]:
        sums = [weights @ inputs.fixed, floats(weights @ inputs.offset), floats(weights.sum())]
        for term, read in zip(self._terms, inputs.terms, strict=True):
            (codes, columns), levels = term.basis.expanded(read), term.effects.shape[2]
            tallies = [np.bincount(codes + 1, weights * c, levels + 1)[1:] for c in columns]
            sums.append(floats(tallies).ravel())
        return sums

    def add(self, terms: Sequence[tuple[Inputs, Array]]) -> None:
        # The terms meet first, so that what they share cancels exactly.
        sums = [
            floats(sum(same)) for same in zip(*(self._of(*term) for term in terms), strict=True)
        ]
        self.sums = [a + b for a, b in zip(self.sums, sums, strict=True)] if self.sums else sums

    def draws(self, draws: PredictorDraws) -> Array:
        columns, offset, total, *others = self.sums
        pairs, count = zip(draws.terms, others, strict=True), len(draws.coefficients)
        rest = sum(term.effects.reshape(count, -1) @ sums for term, sums in pairs if sums.any())
        return floats(draws.coefficients @ (columns - total * draws.centre) + offset + rest)


@cache
def _product_rule(count: int, dimensions: int) -> list[tuple[Array, float]]:
    """Gauss-Hermite's, or past two dimensions as many points as for two, in antithetic pairs."""
    if dimensions > 2:
        half = np.random.default_rng(0).standard_normal((count**2 // 2 + dimensions, dimensions))
        half = np.linalg.qr(half)[0] * np.sqrt(len(half))
        return [(point, 0.5 / len(half)) for point in (*half, *-half)]
    nodes, weights = normal_rule(count)
    places = map(list, product(range(count), repeat=dimensions))
    return [(nodes[at], float(weights[at].prod())) for at in places]


@dataclass(frozen=True)
class _Marginal:
    """The expected response with the effects of the rows' new levels integrated out.

    Their sum in a linear predictor is one normal variable, so it needs one dimension of nodes.
    """

    sample: Sample
    expectation: Expectation
    nodes: int = 1

    def sds(self, inputs: Inputs) -> dict[int, Array]:
        """For the linear predictors that have new levels."""
        pairs = enumerate(zip(self.sample.predictors, inputs.each, strict=True))
        sds = {number: predictor.unseen_sd(rows) for number, (predictor, rows) in pairs}
        return {number: sd for number, sd in sds.items() if sd is not None}

    def __call__(self, etas: Sequence[Array], inputs: Inputs) -> Array:
        sds = self.sds(inputs)

        def at(point: Array) -> Array:
            shifts = {number: x * sd for (number, sd), x in zip(sds.items(), point, strict=True)}
            moved = [eta + shifts[n] if n in shifts else eta for n, eta in enumerate(etas)]
            return self.expectation(*self.sample.values_at(moved, inputs))

        return floats(sum(weight * at(x) for x, weight in _product_rule(self.nodes, len(sds))))

    def with_enough_nodes(self, inputs: Inputs) -> "_Marginal":
        """The fewest that give these rows, in nearly all draws, what the next rule gives."""
        probe = replace(self, sample=self.sample.thinned(_PROBED_DRAWS))
        inputs = inputs.take(slice(None, None, 1 + len(inputs) // _PROBED_ROWS))
        etas, sds = probe.sample.typical.etas(inputs), probe.sds(inputs)
        counts = _NODES[: 4 if len(sds) > 1 else None]
        values = replace(probe, nodes=counts[0])(etas, inputs)
        for nodes, more in pairwise(counts):
            rough, values = values, replace(probe, nodes=more)(etas, inputs)
            close = abs(rough - values).mean(axis=2) <= _NODES_AGREE * abs(values).mean(axis=2)
            if close.mean() > 0.98:
                return replace(self, nodes=nodes)
        return replace(self, nodes=counts[-1])


class _NonlinearSum:
    """A weighted sum of an expected response that is not linear in eta.

    With a `middle` draw, every row gives its tangent there, and only some rows the small remainder.
    """

    def __init__(self, marginal: _Marginal, middle: _Marginal | None, outputs: int) -> None:
        self._marginal, self._middle, self._sample = marginal, middle, marginal.sample.typical
        predictors = self._sample.predictors
        self._tangents = [[_EtaSum(p.terms) for p in predictors] for _ in range(outputs)]
        self._intercepts = np.zeros((outputs, 1))
        self._rest = np.zeros((outputs, len(self._sample)))

    def _add_tangents(
        self, middle: _Marginal, terms: Sequence[tuple[Inputs, Array]]
    ) -> list[Array]:
        """Returns each term's value at zero and its slopes: (1 + predictors, outputs, 1, rows)."""
        planes = []
        for inputs, weights in terms:
            etas = floats(middle.sample.typical.etas(inputs))
            deltas = _DELTA * np.eye(len(etas))[:, :, None, None]
            rises = [
                middle(list(etas + by), inputs) - middle(list(etas - by), inputs) for by in deltas
            ]
            slopes = floats(rises) / (2 * _DELTA)
            planes.append(
                floats([middle(list(etas), inputs) - (slopes * etas[:, None]).sum(axis=0), *slopes])
            )
            self._intercepts += planes[-1][0] @ weights
        for output, tangents in enumerate(self._tangents):
            for number, tangent in enumerate(tangents):
                pairs = zip(terms, planes, strict=True)
                tangent.add([(x.each[number], w * p[1 + number, output, 0]) for (x, w), p in pairs])
        return planes

    def add(self, terms: Sequence[tuple[Inputs, Array]], picked: Indices) -> None:
        planes = None if self._middle is None else self._add_tangents(self._middle, terms)
        for place, (inputs, weights) in enumerate(terms):
            for rows in (picked[part] for part in self._sample.slices(len(picked))):
                etas = self._sample.etas(few := inputs.take(rows))
                values = self._marginal(etas, few)
                if planes is not None:
                    intercepts, *slopes = planes[place][..., rows]
                    values -= intercepts + sum(s * eta for s, eta in zip(slopes, etas, strict=True))
                self._rest += values @ weights[rows]

    def draws(self, picked_share: float) -> Array:
        if self._middle is None:
            return self._rest
        tangents = [
            floats(sum(map(_EtaSum.draws, each, self._sample.predictors)))
            for each in self._tangents
        ]
        return floats(self._intercepts + floats(tangents) + self._rest / picked_share)


class Averaging:
    """Gathers `count` averages over `n` rows, a batch at a time.

    Without an `expectation`, the expected response is eta itself, and a closed form stays one.
    Each term that is `integrated` stands for its population, and not its fitted levels. Costly
    averages thin the draws; those that are to be `joined` with others all thin them alike.
    """

    def __init__(
        self,
        posterior: RegressionPosterior,
        expectation: Expectation | None,
        count: int,
        n: int,
        integrated: Sequence[bool] = (),
        joined: bool = False,
    ) -> None:
        self._budget = 0 if joined else _GROUPED_CELLS
        self._posterior, self._expectation, self._count, self._n = posterior, expectation, count, n
        self._integrated, self._rng, self._share = integrated, np.random.default_rng(0), 1.0
        self._total = self._picked_total = 0.0
        self._linear: list[_EtaSum] = []
        self._curved: list[_NonlinearSum] = []
        if expectation is None:
            exact = isinstance(posterior, ExactPosterior)
            terms = () if exact else posterior.sample.predictors[0].terms
            self._linear = [_EtaSum(terms) for _ in range(count)]

    def _start_curved(self, expectation: Expectation, first: Inputs) -> None:
        sample = self._posterior.sample
        marginal = _Marginal(sample, expectation)
        if dimensions := len(marginal.sds(first.take(slice(1)))):
            marginal = marginal.with_enough_nodes(first)
        cost = self._count * len(_product_rule(marginal.nodes, dimensions))  # of a row in one draw
        # A fitted group has its own uncertainty, for which other rows cannot stand in.
        pairs = zip(sample.terms, self._integrated, strict=True)
        grouped = any(term.roots is not None and not integrated for term, integrated in pairs)
        rows = self._n if grouped else min(self._n, _LEAST_ROWS)
        if dimensions or grouped:
            sample = sample.thinned(max(self._budget // (cost * rows), _LEAST_DRAWS))
        self._share = min(max(_CELLS / (cost * len(sample)), rows) / self._n, 1)
        middle = replace(marginal, sample=sample.middle) if self._share < 1 else None
        marginal = replace(marginal, sample=sample)
        outputs = len(expectation(*sample.values(first.take(slice(1)))))
        self._curved = [_NonlinearSum(marginal, middle, outputs) for _ in range(self._count)]

    @np.errstate(all="ignore")
    def add(self, weights: Array, terms_of: Callable[[int], Sequence[Summand]]) -> None:
        """Some rows, with their weights, and a function that gives each average's terms."""
        if self._expectation is not None and not self._curved:
            self._start_curved(self._expectation, terms_of(0)[0][0].in_new_levels(self._integrated))
        picked = np.flatnonzero(self._rng.random(len(weights)) < self._share)
        self._total += float(weights.sum())
        self._picked_total += float(weights[picked].sum())
        for place in range(self._count):
            terms = [(x.in_new_levels(self._integrated), weights * by) for x, by in terms_of(place)]
            if self._linear:
                self._linear[place].add(terms)
            else:
                self._curved[place].add(terms, picked)

    @np.errstate(all="ignore")
    def result(self) -> Averages:
        """A quantity for each output of each average, with the outputs varying fastest."""
        posterior, total = self._posterior, self._total
        if self._linear and isinstance(posterior, ExactPosterior):
            columns, offsets = (floats([each.sums[at] for each in self._linear]) for at in (0, 1))
            return _ExactAverages(posterior, columns / total, offsets / total)
        sums = [each.draws(posterior.sample.predictors[0]) for each in self._linear]
        sums += [each.draws(self._picked_total / total) for each in self._curved]
        # A vague prior can overflow. Such draws keep their place in the tail.
        draws = np.nan_to_num(np.vstack(sums) / total, nan=_LARGEST)
        return Averages(draws.clip(-_LARGEST, _LARGEST))
