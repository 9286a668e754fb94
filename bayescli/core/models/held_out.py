"""Each fitted row's likelihood given all the others, for reweighting draws to leave it out.

A row that has a group to itself, as a study in a meta-analysis does, decides that group's effect,
so no reweighting can take it out. With the effect integrated out, reweighting works again.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.core.models.sample import Inputs, Sample, Values
from bayescli.core.models.terms.base import ErrorCorrelation
from bayescli.core.numerics.hermite import normal_rule
from bayescli.core.sampling.reweighting import RowChecks, loo_draws, reweighted_checks

_NODES, _NEWTON_STEPS = 11, 3
_WIDENING = 2.0


@dataclass(frozen=True, eq=False)
class CorrelatedErrors:
    """A model whose errors are correlated by its term number `term`, and that term's draws of θ."""

    model: Model
    correlation: ErrorCorrelation
    term: int
    theta: Array

    @classmethod
    def of(cls, model: Model, theta: Array) -> "CorrelatedErrors | None":
        """From draws of all of θ. None if the errors are independent."""
        for place, term in enumerate(model.terms):
            if term.errors is not None:
                return cls(model, term.errors, place - 1, theta[:, model.places[place]])
        return None

    @cached_property
    def keys(self) -> tuple[Array, Indices]:
        """The fitted rows' groups and times in order, and their places."""
        keys = self._keys_of(self.model.inputs)
        return np.sort(keys), np.argsort(keys)

    def _keys_of(self, inputs: Inputs) -> Array:
        codes, columns = inputs.terms[self.term]
        return np.asarray(codes + 1j * columns[-1])

    @cached_property
    def _followers(self) -> Indices:
        """The rows whose neighbour at each lag is this one, or -1: (1 + lags, rows)."""
        neighbours = self.correlation.neighbours
        followers, rows = np.full(neighbours.shape, -1), neighbours[0]
        for lag, earlier in enumerate(neighbours):
            exists = (earlier != rows) | (lag == 0)
            followers[lag, earlier[exists]] = rows[exists]
        return followers

    def given_the_rest(self, sample: Sample, inputs: Inputs) -> Values:
        """The mean and sd of some rows given all the others (Bürkner, Gabry and Vehtari, 2021)."""
        correlation, (keys, order) = self.correlation, self.keys
        rows = order[np.searchsorted(keys, self._keys_of(inputs))]
        weights, y = correlation.weights(self.theta), self.model.outcomes.y
        pull, precision = np.zeros((2, len(sample), len(rows)))
        for lag, later in enumerate(self._followers[:, rows]):
            each = weights[:, correlation.patterns[later]] * (later >= 0)[:, None]
            innovations = sum(
                each[..., back] * (y[at] - sample.eta(self.model.inputs.take(at)))
                for back, at in enumerate(correlation.neighbours[:, later])
            )
            pull += each[..., lag] * innovations
            precision += each[..., lag] ** 2
        return [y[rows] - pull / precision, sample.constants / np.sqrt(precision)]


@dataclass(frozen=True, eq=False)
class FittedRows:
    """A few of them. `lone` has, for each term of eta, those that are alone in their level."""

    sample: Sample
    inputs: Inputs
    outcomes: Outcomes
    values: Values
    lone: Mask

    @cached_property
    def _leverage(self) -> Array:
        return floats(np.minimum(self.outcomes.family.leverage(self.outcomes, *self.values), 1))

    @cached_property
    def _singletons(self) -> Indices:
        return np.flatnonzero(np.any(self.lone, axis=0))

    @cached_property
    def _singleton_effects(self) -> tuple[Array, Array]:
        """The part of eta that is each lone row's alone, and its sd in the population."""
        effect, variance = np.zeros((2, len(self.sample), len(self._singletons)))
        reads = self.inputs.take(self._singletons).terms
        for term, read, lone in zip(self.sample.predictors[0].terms, reads, self.lone, strict=True):
            if lone.any():
                effect += term.eta(read, term.unseen((0, 0))) * lone[self._singletons]
                variance += term.variance(read) * lone[self._singletons]
        return effect, np.sqrt(variance)

    @np.errstate(all="ignore")
    def _integrated_log(self) -> Array:
        """Of the lone rows, by adaptive Gauss-Hermite in units of their effects' prior."""
        (effect, sd), rows = self._singleton_effects, self.outcomes.take(self._singletons)
        eta, *auxiliary = (
            v if v.shape[1] < len(self.inputs) else v[:, self._singletons] for v in self.values
        )
        rest, peak = eta - effect, np.where(sd > 0, effect / sd, 0)  # the draw is near the peak
        for _ in range(_NEWTON_STEPS):
            slope, curvature = rows.derivatives(rest + sd * peak, *auxiliary)
            width = (1 + sd**2 * curvature) ** -0.5
            peak += width * np.clip(width * (sd * slope - peak), -3, 3)
        total = np.full_like(rest, -np.inf)
        for node, weight in zip(*normal_rule(_NODES), strict=True):
            z = peak + width * node
            term = rows.log(rest + sd * z, *auxiliary) + (node**2 - z**2) / 2
            total = np.logaddexp(total, term + np.log(weight))
        return floats(total + np.log(width))

    def to_reweight(self) -> tuple[Array, Array]:
        """The log-likelihoods and leverages, without the effects that are one row's alone."""
        loglik, leverage = self.outcomes.log(*self.values), self._leverage.copy()
        if len(self._singletons):
            loglik[:, self._singletons], leverage[self._singletons] = self._integrated_log(), 0
        return loglik, leverage

    def checks(self) -> RowChecks:
        """A censored row has no residual."""
        outcomes, (eta, *auxiliary), count = self.outcomes, self.values, len(self.sample)
        redrawn, weights = eta.copy(), np.ones_like(eta)
        if len(self._singletons):
            # Their effects are drawn anew, too widely, to reach the tails that judge an outlier.
            z = special.ndtri((np.random.default_rng(0).permutation(count) + 0.5) / count)[:, None]
            effect, sd = self._singleton_effects
            redrawn[:, self._singletons] += _WIDENING * z * sd - effect
            weights[:, self._singletons] = np.exp((1 - _WIDENING**2) * z**2 / 2)
        y = np.where(outcomes.censored, np.nan, outcomes.y)
        fitted = outcomes.expected(*self.values).mean(axis=0)
        (loglik, leverage), cdf = self.to_reweight(), outcomes.mid_cdf(redrawn, *auxiliary)
        if not outcomes.family.ordered:  # a row is fitted by the chance of its own label
            shares = outcomes.family.shares(redrawn, *auxiliary)
            observed_share = shares[outcomes.y.astype(np.intp), :, np.arange(len(y))].T
            y, fitted = np.ones_like(y), np.exp(outcomes.log(*self.values)).mean(axis=0)
            cdf = (shares * (shares < observed_share)).sum(axis=0) + observed_share / 2
        checks = reweighted_checks(y, fitted, leverage, loglik, cdf, weights)
        return replace(checks, leverage=self._leverage)


def fitted_rows(
    sample: Sample, errors: CorrelatedErrors | None, inputs: Inputs, outcomes: Outcomes, n: int
) -> Iterator[FittedRows]:
    """Some of the `n` that were fitted, in pieces. Singletons can be told only among them all."""
    count = len(loo_draws(len(sample), n))
    errors = errors and replace(errors, theta=errors.theta[sample.spaced(count)])
    sample, lone = sample.thinned(count), np.zeros((len(inputs.terms), len(inputs)), bool)
    for alone, term, read in zip(lone, sample.predictors[0].terms, inputs.terms, strict=True):
        if n in (len(inputs), outcomes.counts.sum()) and term.roots is not None and not errors:
            codes = term.basis.expanded(read).codes
            alone[:] = np.bincount(codes, outcomes.counts)[codes] == 1
    for rows in sample.slices(len(inputs)):
        part = inputs.take(rows)
        values = errors.given_the_rest(sample, part) if errors else sample.values(part)
        yield FittedRows(sample, part, outcomes.take(rows), values, lone[:, rows])
