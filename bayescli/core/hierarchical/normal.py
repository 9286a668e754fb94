"""estimate ~ normal(effect, se) in each group, and effect ~ normal(mean, tau) across groups."""

from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_choice
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Mixture, Normal
from bayescli.core.hierarchical.groups import NOT_CONVERGED, GroupPosteriors, Hyper
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import highest_peak
from bayescli.core.numerics.shortest import Marginal
from bayescli.core.numerics.trapezoid import posterior_grid
from bayescli.errors import InputError, NoAnswerError

_POWER_STEP, _PROPER_STEP = 0.25, 0.18  # a light tail falls off steeply in s
_FAR = 1.5 ** np.arange(1, 11)


class _TauPrior:
    """The positive part of a distribution, or without one tau^power. tau is counted in `unit`.

    The posterior is smooth and has no edges in s, where tau = least + 1 / (exp(-s) + 1 / width).
    """

    def __init__(self, prior: Distribution | None, power: float, unit: float) -> None:
        self._prior, self._power, self._unit = prior, power, unit
        least, most = (max(prior.support[0], 0.0), prior.support[1]) if prior else (0.0, np.inf)
        self._marks, self.widest_step = np.empty(0), _POWER_STEP
        if prior:
            if not (most > 0 and prior.sf(0.0) > 1e-12):
                raise InputError(f"tau is never negative, but {prior} is. Try halfnormal(SD).")
            parts = prior.components if isinstance(prior, Mixture) else [prior]
            quartiles = floats([p.tail_point(p.sf(0) * floats([0.75, 0.25]), True) for p in parts])
            excess = log(np.maximum(quartiles - least, 0) / unit)
            self._marks = marks = excess[np.isfinite(excess).all(axis=1)]
            self.widest_step = float(np.diff(marks).min(initial=2 * _PROPER_STEP) / 2) or 1e-16
        self._least, self._log_width = least / unit, float(np.log(most - least) - np.log(unit))
        self._inside = np.nextafter(least, most), np.nextafter(most, least)

    def _log_excess(self, s: Array) -> Array:
        return floats(-np.logaddexp(-s, -self._log_width))

    def tau(self, s: Array) -> Array:
        return floats(self._least + np.exp(self._log_excess(s)))

    def log_density(self, s: Array) -> Array:
        """Of log tau."""
        if self._prior is None:
            return (1 + self._power) * s
        tau = self.tau(s)
        return self._prior.logpdf(np.clip(self._unit * tau, *self._inside)) + log(tau)

    def log_slope(self, s: Array) -> Array:
        """Of log tau against s."""
        slope = self._log_excess(s) + special.log_expit(self._log_width - s)
        return floats(slope - log(self.tau(s)))

    def scan(self, top: float) -> Array:
        """Points that reach past the mass, if the data allow no log tau above `top`."""
        marks = np.clip(self._marks, -250, 250)
        low, high = marks.min(initial=-8), marks.max(initial=top)
        steps = np.concatenate([low - _FAR, np.arange(low, high, 0.5), high + _FAR])
        return floats(sorted({*steps, *marks.ravel()}))


@dataclass(frozen=True)
class NormalHierarchy:
    """A fitted population and its groups.

    Under full Bayes, `population_mean` is a posterior mean and `tau` a posterior median. If
    `all_pooled`, the evidence was highest at tau = 0, and every group has the posterior of the
    common mean.

    `population` is the posterior of the population's mean, and `prediction` that of a new group's
    true effect. Where tau is fitted, both take it as known, and there is no `tau_posterior`.
    """

    population_mean: float
    tau: float
    groups: GroupPosteriors
    all_pooled: bool = False
    population: Distribution = field(kw_only=True)
    prediction: Distribution = field(kw_only=True)
    tau_posterior: Marginal | None = field(default=None, kw_only=True)


class NormalGroups:
    """The estimates of the groups, with their known standard errors.

    Each may stand for several that are `alike`, and `count` is that of them all.
    """

    def __init__(
        self, estimates: ArrayLike, standard_errors: ArrayLike, alike: Array | None = None
    ) -> None:
        self.raw = floats(estimates)
        self.standard_errors = errors = floats(standard_errors)
        if self.raw.ndim != 1 or self.raw.shape != errors.shape:
            raise InputError("Give one list of estimates, and a standard error for each.")
        if not (self.raw.size and np.all(np.isfinite(self.raw + errors) & (errors > 0))):
            raise InputError("Every group needs a finite estimate, and a standard error above 0.")
        self._alike = np.ones(len(errors)) if alike is None else alike
        self.count = int(self._alike.sum())
        # Counted from the most precise estimate in units of its error, so any scale will do.
        self._origin, self._unit = self.raw[errors.argmin()], errors.min()
        if max(np.ptp(self.raw), errors.max()) / 1e50 > self._unit:
            raise InputError("A standard error is 1e50 times smaller than the rest. Check it.")
        self._y = (self.raw - self._origin) / self._unit
        self._variances = (errors / self._unit) ** 2
        self.pooled = float(self._origin + self._unit * self._given_tau(np.zeros(1))[1, 0])

    @classmethod
    def combining(cls, estimates: Array, standard_errors: Array, groups: Indices) -> "NormalGroups":
        """From rows that each belong to one of the groups 0, 1, 2..., weighted by precision."""
        if len(groups) == groups.max() + 1:
            order = np.argsort(groups)
            return cls(estimates[order], standard_errors[order])
        precisions = standard_errors**-2.0
        totals = np.bincount(groups, precisions)
        return cls(np.bincount(groups, precisions / totals[groups] * estimates), totals**-0.5)

    def fit(
        self, hyper: Hyper = "full", power: float = 0.0, tau_prior: Distribution | None = None
    ) -> NormalHierarchy:
        """Fit under a flat prior on the mean, and tau^power with a power from -0.5 to 0.5.

        The positive part of `tau_prior` takes the place of that power. map2 is the mode in the
        mean and log tau. ml2 has no prior.
        """
        require_choice("hyper", hyper, get_args(Hyper))
        if not power > -1:
            raise InputError(f"power must be above -1 for a proper posterior, but is {power}.")
        if tau_prior is not None and (power or hyper == "ml2"):
            raise InputError("A tau_prior goes with neither a power nor ml2. Leave one out.")
        prior = _TauPrior(tau_prior, power, self._unit)
        scan = prior.scan(np.log(max(np.ptp(self._y), np.sqrt(self._variances.max()))) + 3)
        if hyper == "ml2":
            return self._empirical_bayes(scan)
        if self.count < 3 and tau_prior is None:
            raise NoAnswerError(
                "The posterior is improper: a flat prior on tau needs at least three groups. "
                "Add groups, or say how much they could differ with --tau-prior 'halfnormal(SD)'."
            )
        if hyper == "map2":
            s = highest_peak(
                lambda s: self._given_tau(prior.tau(s))[0] + prior.log_density(s), scan
            )
            return self._result(prior.tau(floats([s])), np.ones(1), mean_known=True)

        def marginal(s: Array) -> Array:
            evidence, _, variance = self._given_tau(prior.tau(s))
            log_prior = prior.log_density(s) + prior.log_slope(s)
            return floats(evidence + np.log(variance) / 2 + log_prior)

        grid = posterior_grid(marginal, scan, prior.widest_step)
        if grid is None:
            raise NoAnswerError(NOT_CONVERGED)
        kept = grid.weights > 1e-11
        weights = grid.weights[kept] / grid.weights[kept].sum()
        fit = self._result(prior.tau(grid.s[kept]), weights, mean_known=False)
        tau = grid.marginal(lambda s: self._unit * prior.tau(s))
        return replace(fit, tau=tau.median, tau_posterior=tau)

    def _given_tau(self, taus: Array) -> Array:
        """For each tau: the log evidence at the best mean, that mean, and its variance."""
        rows = []
        for tau in taus:
            precisions = self._alike / (self._variances + tau**2)
            variance = 1 / precisions.sum()
            mean = variance * (precisions @ self._y)
            misfit = precisions @ (self._y - mean) ** 2 + self._alike @ np.log1p(
                tau**2 / self._variances
            )
            rows.append((-misfit / 2, mean, variance))
        return np.array(rows, float).transpose()

    def _empirical_bayes(self, scan: Array) -> NormalHierarchy:
        s = highest_peak(lambda at: self._given_tau(np.exp(at))[0], scan)
        best, at_zero = self._given_tau(floats([np.exp(s), 0]))[0]
        if best > at_zero + 1e-9:
            return self._result(np.exp([s]), np.ones(1), mean_known=True)
        return replace(self._result(np.zeros(1), np.ones(1), mean_known=False), all_pooled=True)

    def _result(self, taus: Array, weights: Array, mean_known: bool) -> NormalHierarchy:
        _, means, variances = self._given_tau(taus)

        def components(groups: Indices) -> Normal:
            y, noise = self._y[groups, None], self._variances[groups, None]
            reliability, shrinkage = taus**2 / (noise + taus**2), noise / (noise + taus**2)
            variance = reliability * noise + (0 if mean_known else shrinkage**2 * variances)
            centre = self._origin + self._unit * (reliability * y + shrinkage * means)
            return Normal(centre, self._unit * np.sqrt(variance))

        centres = self._origin + self._unit * means
        return NormalHierarchy(
            float(self._origin + self._unit * (weights @ means)),
            float(self._unit * (weights @ taus)),
            GroupPosteriors(weights, components, np.arange(len(self.raw))),
            population=Mixture(weights, Normal(centres, self._unit * np.sqrt(variances))),
            prediction=Mixture(weights, Normal(centres, self._unit * np.sqrt(variances + taus**2))),
        )
