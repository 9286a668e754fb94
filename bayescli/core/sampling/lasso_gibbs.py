"""A Gibbs sampler for the Bayesian lasso, with all the chains moving at once.

A Laplace(0, σ/λ) slope is N(0, σ²v) with v ~ exponential(λ²/2) (Park and Casella, 2008). Given v
the model is a ridge regression, so σ and the slopes are drawn as one block. Every matrix is
r by r, where r is the lesser of the numbers of rows and of slopes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bayescli.core.arrays import Array, floats

_WARM_UP = 300
_BARELY_ZERO = 1e-150


@dataclass(frozen=True)
class Reduced:
    """RSS(β) = |target - root β|² + rest, on `df` degrees of freedom. The rows are orthogonal."""

    root: Array
    target: Array
    rest: float
    df: int


@dataclass(frozen=True)
class LassoGibbs:
    """A `lambda_` or `sigma` of None is sampled, with p(λ) = 1/(1 + λ)² and p(σ²) ∝ 1/σ²."""

    data: Reduced
    lambda_: float | None
    sigma: float | None
    rng: np.random.Generator

    def states(self, chains: int) -> Iterator[tuple[Array, Array, Array]]:
        """After a warm-up and for ever: the slopes (chains, p), σ and λ."""
        return islice(self._sweeps(chains), _WARM_UP, None)

    def _sweeps(self, chains: int) -> Iterator[tuple[Array, Array, Array]]:
        rng, root = self.rng, self.data.root
        strength = np.full(chains, self.lambda_) if self.lambda_ else rng.lognormal(size=chains)
        mixing = rng.exponential(2, (chains, root.shape[1])) / strength[:, None] ** 2
        while True:
            signal = (root * mixing[:, None]) @ root.T
            squares, log_evidence = self._evidence(signal)
            if self.lambda_ is None:
                stretch, squares = self._scale_move(signal, strength, squares, log_evidence)
                strength, mixing = strength / stretch, mixing * stretch[:, None] ** 2
                signal *= stretch[:, None, None] ** 2
            sigma = np.full(chains, self.sigma or 0.0)
            if self.sigma is None:
                sigma = np.sqrt(squares / rng.chisquare(self.data.df, chains))
            slopes = self._slopes_over_sigma(signal, mixing, sigma)
            sizes = np.maximum(np.abs(slopes), _BARELY_ZERO)
            if self.lambda_ is None:
                # The prior of λ is exponential(rate), with an exponential(1) rate.
                rate = rng.gamma(2, size=chains) / (1 + strength)
                strength = rng.gamma(root.shape[1] + 1, size=chains) / (sizes.sum(axis=1) + rate)
            mixing = self._mixing(sizes, strength[:, None])
            yield slopes * sigma[:, None], sigma, strength

    def _evidence(self, signal: Array) -> tuple[Array, Array]:
        """With the slopes integrated out: the sum of squares, and log p(y | v) up to a constant."""
        target, size = self.data.target, len(self.data.target)
        # With the target as a border, the last row of the factor is the whitened target.
        bordered = np.empty((len(signal), size + 1, size + 1))
        bordered[:, :-1, :-1] = signal + np.eye(size)
        bordered[:, -1] = bordered[:, :, -1] = np.append(target, 2 * target @ target + 1)
        factor = np.linalg.cholesky(bordered)
        squares = (factor[:, -1, :-1] ** 2).sum(axis=1) + self.data.rest
        misfit = self.data.df * np.log(squares) if self.sigma is None else squares / self.sigma**2
        return squares, -np.log(factor.diagonal(axis1=1, axis2=2)[:, :-1]).sum(axis=1) - misfit / 2

    def _scale_move(
        self, signal: Array, strength: Array, squares: Array, log_evidence: Array
    ) -> tuple[Array, Array]:
        """A Metropolis step that divides λ and scales v to match, where Gibbs steps would crawl."""
        rng, chains = self.rng, len(signal)
        width = 3 * signal.shape[1] ** (-rng.random(chains) / 2)
        stretch = np.exp(width * rng.uniform(-1, 1, chains))
        new_squares, new_log_evidence = self._evidence(signal * stretch[:, None, None] ** 2)
        prior = 2 * (np.log1p(strength) - np.log1p(strength / stretch)) - np.log(stretch)
        accepted = rng.standard_exponential(chains) > log_evidence - new_log_evidence - prior
        return np.where(accepted, stretch, 1.0), np.where(accepted, new_squares, squares)

    def _slopes_over_sigma(self, signal: Array, mixing: Array, sigma: Array) -> Array:
        """A draw from the prior, corrected towards the data (Bhattacharya et al., 2016)."""
        root, target = self.data.root, self.data.target
        prior = np.sqrt(mixing) * self.rng.standard_normal(mixing.shape)
        noise = self.rng.standard_normal(signal.shape[:2])
        gap = target / sigma[:, None] - prior @ root.T - noise
        pull = np.linalg.solve(signal + np.eye(len(target)), gap[..., None])[..., 0]
        return floats(prior + mixing * (pull @ root))

    def _mixing(self, sizes: Array, strength: Array) -> Array:
        """1/v is inverse Gaussian with mean λ/|β/σ| and shape λ².

        Drawn as v itself, since `Generator.wald` cancels where a slope is near zero.
        """
        centre = sizes / strength
        half = self.rng.standard_normal(sizes.shape) ** 2 / (2 * strength**2)
        larger = centre + half + np.sqrt(half) * np.sqrt(half + 2 * centre)
        keep = self.rng.random(sizes.shape) * (larger + centre) < larger
        return floats(np.where(keep, larger, centre * (centre / larger)))
