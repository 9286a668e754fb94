"""estimate ~ normal(effect, se) in each group, and effect ~ normal(mean, tau) across groups."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Normal
from bayescli.core.hierarchical._scale import highest, posterior_grid
from bayescli.core.hierarchical.shrunken import Hyper, Shrunken
from bayescli.errors import InputError, NoAnswerError


@dataclass(frozen=True)
class NormalHierarchy:
    """A fitted population and its groups.

    Under full Bayes, `population_mean` is a posterior mean and `tau` a posterior median. If
    `all_pooled`, the evidence was highest at tau = 0, and every group has the posterior of the
    common mean.
    """

    population_mean: float
    tau: float
    groups: Shrunken
    all_pooled: bool = False


class NormalGroups:
    """The estimates of the groups, with their known standard errors."""

    def __init__(self, estimates: ArrayLike, standard_errors: ArrayLike) -> None:
        self.raw = floats(estimates)
        self.standard_errors = errors = floats(standard_errors)
        if not (self.raw.size and np.all(np.isfinite(self.raw + errors) & (errors > 0))):
            raise InputError("Every group needs a finite estimate, and a standard error above 0.")
        # Counted from the most precise estimate in units of its error, so any scale will do.
        self._origin, self._unit = self.raw[errors.argmin()], errors.min()
        if max(np.ptp(self.raw), errors.max()) / 1e50 > self._unit:
            raise InputError("A standard error is 1e50 times smaller than the rest. Check it.")
        self._y = (self.raw - self._origin) / self._unit
        self._variances = (errors / self._unit) ** 2
        self.pooled = float(self._origin + self._unit * self._given(np.zeros(1))[1, 0])

    @classmethod
    def combining(cls, estimates: Array, standard_errors: Array, groups: Indices) -> "NormalGroups":
        """From rows that each belong to one of the groups 0, 1, 2..., weighted by precision."""
        if len(groups) == groups.max() + 1:
            order = np.argsort(groups)
            return cls(estimates[order], standard_errors[order])
        precisions = standard_errors**-2.0
        totals = np.bincount(groups, precisions)
        return cls(np.bincount(groups, precisions / totals[groups] * estimates), totals**-0.5)

    def fit(self, hyper: Hyper = "full", power: float = 0.0) -> NormalHierarchy:
        """Fit under a flat prior on the mean, and tau^power with a power from -0.5 to 0.5.

        map2 is the mode in the mean and log tau. ml2 has no prior.
        """
        top = np.log(max(np.ptp(self._y), np.sqrt(self._variances.max()))) + 3
        far = 1.5 ** np.arange(1, 11)
        scan = np.concatenate([-8 - far[::-1], np.arange(-8, top, 0.5), top + far])
        if hyper == "ml2":
            return self._most_evident(scan)
        if len(self.raw) < 3:
            raise NoAnswerError(
                "The posterior is improper: a flat prior on tau needs at least three groups. "
                "Add groups, or use --hyper ml2."
            )
        if hyper == "map2":
            return self._at(highest(lambda s: self._given(np.exp(s))[0] + (1 + power) * s, scan))

        def marginal(s: Array) -> Array:
            evidence, _, variance = self._given(np.exp(s))
            return floats(evidence + np.log(variance) / 2 + (1 + power) * s)

        grid = posterior_grid(marginal, marginal, scan, widest_step=0.25)
        kept = grid.weights > 1e-11
        weights = grid.weights[kept] / grid.weights[kept].sum()
        return self._result(np.exp(grid.median), np.exp(grid.s[kept]), weights, mean_known=False)

    def _given(self, taus: Array) -> Array:
        """For each tau: the log evidence at the best mean, that mean, and its variance."""
        rows = []
        for tau in taus:
            precisions = 1 / (self._variances + tau**2)
            variance = 1 / precisions.sum()
            mean = variance * (precisions @ self._y)
            misfit = precisions @ (self._y - mean) ** 2 + np.log1p(tau**2 / self._variances).sum()
            rows.append((-misfit / 2, mean, variance))
        return np.array(rows, float).transpose()

    def _most_evident(self, scan: Array) -> NormalHierarchy:
        s = highest(lambda at: self._given(np.exp(at))[0], scan)
        best, at_zero = self._given(floats([np.exp(s), 0]))[0]
        if best > at_zero + 1e-9:
            return self._at(s)
        groups = self._result(0.0, np.zeros(1), np.ones(1), mean_known=False).groups
        return NormalHierarchy(self.pooled, 0.0, groups, all_pooled=True)

    def _at(self, s: float) -> NormalHierarchy:
        return self._result(np.exp(s), np.exp([s]), np.ones(1), mean_known=True)

    def _result(self, tau: float, taus: Array, weights: Array, mean_known: bool) -> NormalHierarchy:
        _, means, variances = self._given(taus)

        def components(groups: Indices) -> Normal:
            y, own = self._y[groups, None], self._variances[groups, None]
            kept, shrunk = taus**2 / (own + taus**2), own / (own + taus**2)
            variance = kept * own + (0 if mean_known else shrunk**2 * variances)
            centre = self._origin + self._unit * (kept * y + shrunk * means)
            return Normal(centre, self._unit * np.sqrt(variance))

        mean = float(self._origin + self._unit * (weights @ means))
        groups = Shrunken(weights, components, np.arange(len(self.raw)))
        return NormalHierarchy(mean, float(self._unit * tau), groups)
