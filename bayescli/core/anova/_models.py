"""The models that some terms allow, and what their evidence says about each term."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.anova._design import AnovaDesign
from bayescli.core.anova._integral import LogIntegral, log_evidence
from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log_sum
from bayescli.errors import UsageError

MOST_MODELS = 2000

Model = tuple[int, ...]  # places in the list of terms


@dataclass(frozen=True)
class PriorScales:
    """The widths of the priors on fixed effects and on group effects, in residual sds."""

    fixed: float = 0.5
    group: float = 1.0

    def widened(self, factor: float) -> "PriorScales":
        """Only the fixed effects are under test."""
        return PriorScales(self.fixed * factor, self.group)

    def __str__(self) -> str:
        return f"scale {self.fixed:.4g}"


def hierarchical_models(terms: Sequence[frozenset[str]]) -> list[Model]:
    """Every model that has the parts of its interactions, the null first. Parts come first."""
    models: list[Model] = [()]
    for place, term in enumerate(terms):
        parts = {k for k, other in enumerate(terms) if other < term}
        models += [(*model, place) for model in models if parts <= set(model)]
        if len(models) > MOST_MODELS:
            raise UsageError(
                f"These terms make more than the limit of {MOST_MODELS:,} models. Use fewer "
                "factors, or leave out interactions."
            )
    return models


def model_evidence(
    design: AnovaDesign, model: Model, scales: PriorScales, seed: int
) -> LogIntegral:
    """Against the intercept alone. A model's answer does not depend on which others are tried."""
    widths = floats([scales.fixed] * len(model) + [scales.group] * design.groups)
    return log_evidence(design.likelihood(model), widths, np.random.default_rng([seed, *model]))


@dataclass(frozen=True)
class ModelComparison:
    """The evidence of each model, with the null first."""

    models: list[Model]
    estimates: list[LogIntegral]

    @property
    def log_bfs(self) -> Array:
        """Against the null."""
        return floats([estimate.log - self.estimates[0].log for estimate in self.estimates])

    @property
    def probabilities(self) -> Array:
        """If all the models were equally probable before."""
        return floats(np.exp(self.log_bfs - log_sum(self.log_bfs)))

    @property
    def error(self) -> float:
        """The largest standard error of a log Bayes factor against the null."""
        null, *others = (estimate.error for estimate in self.estimates)
        return math.hypot(null, max(others))

    def matched(self, term: int) -> tuple[Array, Array]:
        """The log factors of the models that can lose this term: with it, and without."""
        logs = dict(zip(self.models, self.log_bfs, strict=True))
        pairs = [(m, tuple(k for k in m if k != term)) for m in self.models if term in m]
        with_it, without = floats([[logs[m], logs[less]] for m, less in pairs if less in logs]).T
        return with_it, without

    def log_inclusion(self, term: int) -> float:
        """The log Bayes factor for a term, over matched models."""
        with_it, without = self.matched(term)
        return float(log_sum(with_it) - log_sum(without))
