"""Distributions of several quantities, which are summarised through their marginals."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.bounded import Beta
from bayescli.core.distributions.mixture import Mixture, _checked_weights
from bayescli.core.distributions.normal import StudentT
from bayescli.core.distributions.notation import Notated, above_zero, written_mixture
from bayescli.errors import InputError

_ALL = slice(None)


class Dirichlet(Notated):
    """Shares of several categories, with density ∝ Π share^(alpha - 1)."""

    name = "dirichlet"

    def __init__(self, alphas: ArrayLike) -> None:
        self.alphas = self.parameters = above_zero("each parameter of dirichlet", alphas)
        if self.alphas.ndim != 1 or len(self.alphas) < 2:
            raise InputError("dirichlet needs at least two parameters, one for each category.")

    def marginal(self, category: int | slice = _ALL) -> Beta:
        """One category's share, or all of them as one vectorised beta distribution."""
        # Added up from both sides, since total - alpha loses a small rest beside a huge alpha.
        before = np.cumsum(np.append(0, self.alphas[:-1]))
        after = np.cumsum(np.append(0, self.alphas[:0:-1]))[::-1]
        return Beta(self.alphas[category], (before + after)[category])

    def widened(self, factor: float) -> "Dirichlet":
        """The same centre with about `factor` times the spread."""
        return Dirichlet(self.alphas / above_zero("factor", factor) ** 2)


class NormalInverseGamma(Notated):
    """variance ~ inverse gamma(shape, scale), and a mean ~ normal(mean, variance / kappa)."""

    name = "nig"

    def __init__(self, mean: ArrayLike, kappa: ArrayLike, shape: ArrayLike, scale: ArrayLike):
        self.mean, self.kappa = floats(mean), above_zero("nig's kappa", kappa)
        self.shape, self.scale = above_zero("nig's shape", shape), above_zero("nig's scale", scale)
        self.parameters = self.mean, self.kappa, self.shape, self.scale

    def _student(self, relative_variance: Array) -> StudentT:
        spread = np.sqrt(self.scale / self.shape * relative_variance)
        return StudentT(2 * self.shape, self.mean, spread)

    def marginal(self) -> StudentT:
        """The distribution of the mean."""
        return self._student(1 / self.kappa)

    def predictive(self) -> StudentT:
        """The distribution of one new observation."""
        return self._student(1 + 1 / self.kappa)

    def widened(self, factor: float) -> "NormalInverseGamma":
        """The same beliefs about the variance, and `factor` times the spread for the mean."""
        kappa = self.kappa / above_zero("factor", factor) ** 2
        return NormalInverseGamma(self.mean, kappa, self.shape, self.scale)


Joint = TypeVar("Joint", Dirichlet, NormalInverseGamma)


class JointMixture(Generic[Joint]):
    """A weighted sum of Dirichlet, or of normal-inverse-gamma, distributions."""

    def __init__(self, weights: ArrayLike, components: Sequence[Joint]) -> None:
        self.weights = _checked_weights(weights, len(components))
        self.components: tuple[Joint, ...] = tuple(components)

    def __str__(self) -> str:
        return written_mixture(self.weights, self.components)

    def marginal(self, *category: int) -> Mixture:
        """The mixture of the components' marginals."""
        return Mixture(self.weights, [part.marginal(*category) for part in self.components])

    def widened(self, factor: float) -> "JointMixture[Joint]":
        """Every component widened."""
        return JointMixture(self.weights, [part.widened(factor) for part in self.components])
