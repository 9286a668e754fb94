"""The normal components of a mixture, under a normal-inverse-Wishart prior centred on zero."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats

HYPER_SHAPE, HYPER_RATE = 0.5, 1.0  # the gamma prior of kappa, and of each column's scale


@dataclass(frozen=True)
class Component:
    """A normal distribution. `root` times its transpose is the precision."""

    mean: Array
    root: Array

    def logpdf(self, rows: Array) -> Array:
        """Less a constant that all components share."""
        scores = (rows - self.mean) @ self.root
        return floats(np.linalg.slogdet(self.root)[1] - np.einsum("ij,ij->i", scores, scores) / 2)


@dataclass(frozen=True)
class NormalInverseWishart:
    """covariance ~ inverse Wishart(df, scale), and mean ~ normal(centre, covariance / kappa)."""

    centre: Array
    kappa: float
    df: float
    scale: Array

    @classmethod
    def prior(cls, kappa: float, scales: Array) -> "NormalInverseWishart":
        """With the fewest degrees of freedom that give the covariance a mean, diag(scales)."""
        return cls(np.zeros(len(scales)), kappa, len(scales) + 2, np.diag(scales))

    def given(self, rows: Array, weights: Array | None = None) -> "NormalInverseWishart":
        """The posterior."""
        weights = np.ones(len(rows)) if weights is None else weights
        count = float(weights.sum())
        kappa = self.kappa + count
        centre = (self.kappa * self.centre + weights @ rows) / kappa
        deviations, shift = rows - centre, self.centre - centre
        scatter = (deviations.T * weights) @ deviations + self.kappa * np.outer(shift, shift)
        return NormalInverseWishart(centre, kappa, self.df + count, self.scale + scatter)

    def _log_normaliser(self) -> float:
        size = len(self.centre)
        gammas = special.gammaln((self.df - np.arange(size)) / 2).sum()
        log_det = np.linalg.slogdet(self.scale)[1]
        return float(gammas - self.df / 2 * log_det - size / 2 * np.log(self.kappa))

    def log_evidence(self, rows: Array) -> float:
        """Of the rows as one component, less a constant for each row."""
        return self.given(rows)._log_normaliser() - self._log_normaliser()

    def _inverse_root(self) -> Array:
        return floats(np.linalg.inv(np.linalg.cholesky(self.scale)).T)

    def mean_component(self) -> Component:
        """The component with the mean centre and the mean precision."""
        return Component(self.centre, self._inverse_root() * np.sqrt(self.df))

    def draw(self, rng: np.random.Generator) -> Component:
        """By Bartlett's decomposition."""
        size = len(self.centre)
        bartlett = np.tril(rng.standard_normal((size, size)), -1)
        bartlett += np.diag(np.sqrt(rng.chisquare(self.df - np.arange(size))))
        root = self._inverse_root() @ bartlett
        noise = np.linalg.solve(root.T, rng.standard_normal(size)) / np.sqrt(self.kappa)
        return Component(self.centre + noise, root)

    def draw_hyperparameters(
        self, components: Sequence[Component], least_scales: Array, rng: np.random.Generator
    ) -> "NormalInverseWishart":
        """A draw of this prior's kappa and scales, so that the data's range does not set them."""
        count, size = len(components), len(self.centre)
        distances = sum(float(np.sum((c.mean @ c.root) ** 2)) for c in components)
        kappa = rng.gamma(HYPER_SHAPE + count * size / 2) / (HYPER_RATE + distances / 2)
        shape = HYPER_SHAPE + count * self.df / 2
        rates = HYPER_RATE + np.sum([c.root**2 for c in components], axis=(0, 2)) / 2
        areas = special.gammaincc(shape, rates * least_scales) * rng.random(size)
        scales = np.where(areas > 0, special.gammainccinv(shape, areas) / rates, least_scales)
        return self.prior(kappa, scales)
