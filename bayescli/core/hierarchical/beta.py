"""successes ~ binomial(trials, p) in each group, and p ~ beta(a, b) across the groups."""

from dataclasses import dataclass, field
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_choice
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta
from bayescli.core.hierarchical._beta_binomial import BetaBinomialEvidence, Slices
from bayescli.core.hierarchical.groups import NOT_CONVERGED, GroupPosteriors, Hyper
from bayescli.core.numerics.roots import highest_peak
from bayescli.core.numerics.shortest import Marginal
from bayescli.core.numerics.trapezoid import Curve, posterior_grid
from bayescli.errors import InputError, NoAnswerError

_NO_WEIGHT = 1e-8


@dataclass(frozen=True)
class BetaHierarchy:
    """A fitted population and its groups.

    Under full Bayes, `alpha` and `beta` come from the posterior mean of a / (a + b) and the
    posterior median of a + b, which has no mean. They are NaN if `all_pooled`: the evidence had
    no finite maximum, and every group has the pooled posterior under a uniform prior.

    `population` has the `median` and the `interval` of the population's mean, a / (a + b). Where
    the population is fitted, it takes a + b as known, under a uniform prior on the mean.
    """

    alpha: float
    beta: float
    population_mean: float
    groups: GroupPosteriors
    all_pooled: bool = False
    population: Marginal | Beta = field(kw_only=True)


def _mixture_components(s: float, mu: Array, weights: Array, step: float | None) -> Array:
    """Rows of weight, a + b, mean, 1 - mean and the mean's variance, that stand for one slice.

    Nodes are thinned while their betas still overlap. Where even neighbours do not, a group is
    all but the population's mean, which is close to one beta itself.
    """
    size, means, complements = np.exp(s), special.expit(mu), special.expit(-mu)
    mean, complement = weights @ means, weights @ complements
    variance = weights @ (means - mean if mean < complement else complements - complement) ** 2
    overlap = np.sqrt(mean * complement / (size + 1) / variance)
    stride = int(0.8 * min(overlap, 1) / step) if step else 0
    if not stride:
        return floats([[1, size, mean, complement, variance]])
    rows = np.stack([weights, np.full_like(mu, size), means, complements, 0 * mu], axis=1)[::stride]
    rows[:, 0] /= rows[:, 0].sum()
    return rows


class BetaGroups:
    """The counts of the groups. Each may stand for several that are `alike`."""

    def __init__(self, successes: ArrayLike, trials: ArrayLike, alike: Array | None = None) -> None:
        data = Binomial(successes, trials)
        if data.trials.ndim != 1 or not data.trials.sum():
            raise InputError("No group has any trials. Give counts for at least one.")
        alike = np.ones(len(data.trials)) if alike is None else alike
        self._evidence = BetaBinomialEvidence(data.successes, data.trials, alike)
        self._successes, self._failures = alike @ data.successes, alike @ data.failures
        self.raw, self.trials, self.count = data.mle, data.trials, int(alike.sum())
        self.pooled = float(self._successes / (alike @ data.trials))
        self.any_mixed = bool(np.any((data.successes > 0) & (data.failures > 0)))

    def fit(self, hyper: Hyper = "full", power: float = -2.5) -> BetaHierarchy:
        """Fit under the prior (a + b)^power, with a power from -2.75 to -2.25; ml2 has no prior."""
        require_choice("hyper", hyper, get_args(Hyper))
        if not power < -2:
            raise InputError(f"power must be below -2 for a proper posterior, but is {power}.")
        if hyper == "ml2":
            return self._empirical_bayes()
        if not self.any_mixed:
            raise NoAnswerError(
                "The posterior is improper: every group has all successes or zero, so nothing "
                "shows how the groups vary. Use more trials in a group, or add the rows up with "
                "`bayescli posterior beta`."
            )
        if hyper == "full":
            return self._integrated(power)
        profile = self._times_prior(lambda s: self._evidence.conditional_modes(s, 0.02)[2], power)
        return self._at(highest_peak(profile, self._scan()), with_prior=True)

    def fit_with_size(self, size: float) -> BetaHierarchy:
        """With a + b given, and a uniform prior on the mean. It is proper for any counts."""
        only = self._evidence.slices(np.log([size]), 0.1, 40.0)
        pieces = _mixture_components(np.log(size), only.mu[0], only.weights[0], only.step)
        return self._result(size, pieces, only.mean_marginal(np.ones(1)))

    def _scan(self) -> Array:
        top = self._evidence.greatest_s
        middle = np.append(np.arange(-6, top - 8), top + floats([-7, -5, -3, 0]))
        return np.concatenate(
            [-6 - 1.5 ** np.arange(12, 0, -1), middle, top + np.arange(4, 120, 4)]
        )

    def _times_prior(self, log_f: Curve, power: float) -> Curve:
        """`log_f` times the prior's density in s, with one evaluation for all of the heavy tail."""

        def log_posterior(s: Array) -> Array:
            distinct, back = self._capped(s)
            return log_f(distinct)[back] + (power + 2) * s

        return log_posterior

    def _capped(self, s: Array) -> tuple[Array, Indices]:
        return np.unique(np.minimum(s, self._evidence.greatest_s), return_inverse=True)

    def _empirical_bayes(self) -> BetaHierarchy:
        def profile(s: Array) -> Array:
            return floats(self._evidence.conditional_modes(s, 0.02, with_prior=False)[2])

        if self.any_mixed:
            scan = self._scan()
            scan = scan[scan <= self._evidence.greatest_s]
            s = highest_peak(profile, scan)
            best, limit = profile(floats([s, scan[-1]]))
            if best > limit + self._evidence.noise and s < scan[-2]:
                return self._at(s, with_prior=False)
        a, b = self._successes + 1, self._failures + 1
        groups = GroupPosteriors(
            np.ones(1), lambda _: Beta([[a]], [[b]]), np.zeros(len(self.raw), np.intp)
        )
        mean = float(a / (a + b))
        return BetaHierarchy(np.nan, np.nan, mean, groups, all_pooled=True, population=Beta(a, b))

    def _at(self, s: float, with_prior: bool) -> BetaHierarchy:
        [mu], _, _ = self._evidence.conditional_modes(floats([s]), 0.02, with_prior)
        piece = floats([[1, np.exp(s), special.expit(mu), special.expit(-mu), 0]])
        only = self._evidence.slices(floats([s]), 0.2, 40.0)
        return self._result(float(np.exp(s)), piece, only.mean_marginal(np.ones(1)))

    def _integrated(self, power: float) -> BetaHierarchy:
        """Refine the slices in mu until, like the grid in s, their odd and even nodes agree."""
        many = self._evidence.many_cases  # then one beta can stand for each slice
        step, reach = (0.6, 9.0) if many else (0.2, 20.0)
        tried: list[Slices] = []

        def laplace(s: Array) -> Array:
            _, sd, log_density = self._evidence.conditional_modes(s, 0.7)
            return floats(log_density + np.log(sd))

        def exact(s: Array) -> Array:
            tried[:] = [self._evidence.slices(s, step, reach)]
            return tried[0].log_totals

        marginal, rough = self._times_prior(exact, power), self._times_prior(laplace, power)
        for _ in range(4):
            if not (grid := posterior_grid(marginal, self._scan(), widest_step=0.6, rough=rough)):
                break
            mu, weights = tried[0].mu, tried[0].weights
            s, back = self._capped(grid.s)
            shares = floats(np.bincount(back, grid.weights))
            odd_less_even = weights @ (-1) ** np.arange(weights.shape[1])
            if shares @ (np.abs(odd_less_even) + 1e3 * weights[:, [0, -1]].sum(axis=1)) < 1e-3:
                pieces = [
                    _mixture_components(s[i], mu[i], weights[i], None if many else step)
                    * [share, 1, 1, 1, 1]
                    for i, share in enumerate(shares)
                    if share > _NO_WEIGHT
                ]
                size = grid.marginal(np.exp).median
                return self._result(size, np.concatenate(pieces), tried[0].mean_marginal(shares))
            step, reach = step / 2, reach * 2
        raise NoAnswerError(NOT_CONVERGED)

    def _result(self, typical_size: float, pieces: Array, population: Marginal) -> BetaHierarchy:
        weights, size, mean, complement, variance = pieces[pieces[:, 0] > _NO_WEIGHT / 10].T
        weights = weights / weights.sum()

        def components(cases: Indices) -> Beta:
            """The exact posterior at a node; for a whole slice, one with its mean and variance."""
            successes, trials = self._evidence.cases[:, cases, None]
            total = size + trials
            p, q = (
                (size * mean + successes) / total,
                (size * complement + (trials - successes)) / total,
            )
            extra = variance * (size / total) ** 2
            concentration = total * (p * q - extra) / (p * q + extra * total)
            return Beta(p * concentration, q * concentration)

        groups = GroupPosteriors(weights, components, self._evidence.case_of)
        centre, other = float(weights @ mean), float(weights @ complement)
        alpha, beta = centre * typical_size, other * typical_size
        return BetaHierarchy(alpha, beta, centre, groups, population=population)
