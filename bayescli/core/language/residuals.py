"""An observed statement's rows against its fit, in the forms that `core.checks` reads.

At one draw from the posterior, a true model's residuals are independent and of its own family
(Johnson, 2007). The model's tangent there plays the part of a regression's columns.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.checks.counts import ExtraZeros, extra_zeros
from bayescli.core.checks.evidence import Misfit, Projection, less_projection
from bayescli.core.checks.shape import shape_misfit
from bayescli.core.distributions import Distribution
from bayescli.core.distributions.normal import LocationScale
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import Node, Values
from bayescli.core.language.observations import Observation
from bayescli.core.language.posterior import WrittenPosterior

MOST_TANGENTS = 30
_CANDIDATES, _DELTA, _LEAST_COUNTS = 15, 1e-6, 8
_MOST_REPLICATES, _LEAST_REPLICATES, _CELLS = 400, 10, 300_000
_RARE = 0.005
# A long table shows every small flaw, so a misfit must also be large, in units of log density.
_PER_ROW, _WORST_ROW = 0.25, 8.0


class Discrepancy(NamedTuple):
    """Data that scatter more widely than the model allows, or with one `outlier` that does."""

    outlier: float | None


def _independent(differences: Array) -> Array:
    """Without those that are nothing, or repeat earlier ones, but for the error of differencing."""
    lengths = np.linalg.norm(differences, axis=1, keepdims=True)
    units = (differences / lengths)[lengths[:, 0] > 1e-10]
    return floats(units[abs(np.diagonal(np.linalg.qr(units.T, "r"))) > 1e-4])


@dataclass(frozen=True, eq=False)
class WrittenResiduals:
    """Each row of `seen` stands for one. InputError means that there are no residuals to be had."""

    posterior: WrittenPosterior
    seen: Observation

    def _at(self, given: Values) -> RowDistributions:
        draws = max(map(len, given.values()), default=1)
        return RowDistributions(self.seen.law, given, (draws, len(self.seen.values)))

    @cached_property
    def _candidates(self) -> Values:
        return self.posterior.conditional(self.seen, self.posterior.spaced(_CANDIDATES)).given

    @cached_property
    def fit(self) -> RowDistributions:
        """At a draw of typical likelihood, so that chance has little say in a doubt."""
        totals = self._at(self._candidates).log_density(self.seen.values).sum(axis=1)
        typical = np.argsort(totals)[[len(totals) // 2]]
        return self._at({node: draws[typical] for node, draws in self._candidates.items()})

    def _perturbed(self) -> RowDistributions:
        """The fit, and then with each of a few unknowns moved a little towards another draw."""
        point, moves = self.fit.given, list[tuple[Node, int]]()
        free = [
            u.node for u in self.posterior.model.fitted if u.node in point and not u.law.is_whole
        ]
        room = min(MOST_TANGENTS, len(self.seen.values) // 3)
        for node in sorted(free, key=lambda node: node.width):
            if len(moves) + node.width <= room:
                moves += [(node, level) for level in range(node.width)]
        given = {node: np.repeat(value, 1 + len(moves), axis=0) for node, value in point.items()}
        for place, (node, level) in enumerate(moves, 1):
            gaps = self._candidates[node][:, 0, level] - point[node][0, 0, level]
            given[node][place, 0, level] += _DELTA * gaps[abs(gaps).argmax()]
        return self._at(given)

    @property
    def _continuous(self) -> Distribution | None:
        first, *others = self.fit.components
        return first if isinstance(first, Distribution) and not others else None

    @cached_property
    def centres(self) -> Array:
        """Each row's median, or the mean of a count."""
        return floats((self._continuous.median if self._continuous else self.fit.mean)[0])

    @cached_property
    def _spreads(self) -> Array:
        if self._continuous:
            return floats(1 / (np.sqrt(2 * np.pi) * self._continuous.pdf(self.centres)[0]))
        return floats(np.sqrt(self.fit.variance[0] + 1e-12))

    @property
    def signal(self) -> float:
        """The sd of the centres, in units of the noise."""
        return float(self.centres.std() / np.sqrt(np.mean(self._spreads**2)))

    @cached_property
    def projection(self) -> Projection | None:
        """Of normal scores, or Pearson's residuals of counts. A continuous mixture has neither."""
        y, roots = self.seen.values, None
        if distribution := self._continuous:
            below, above = (distribution.log_tail(y, upper)[0] for upper in (False, True))
            sizes = np.nan_to_num(special.ndtri_exp(np.minimum(below, above)), neginf=-5)
            scores = np.where(below < above, sizes, -sizes)
            shifts = -special.ndtri(self._perturbed().cdf(self.centres))
        elif self.seen.law.is_whole:
            scores, shifts = (
                (y - self.centres) / self._spreads,
                self._perturbed().mean / self._spreads,
            )
            # The slope of the residual in log odds, or in a log rate.
            roots = np.minimum(self._spreads, abs(self.centres) / self._spreads) + 1e-12
        else:
            return None
        weights = np.ones(len(y)) if roots is None else roots
        columns = np.vstack([weights, shifts[1:] - shifts[0]])
        if not np.isfinite(scores.sum() + columns.sum()):
            return None
        return Projection.of((_independent(columns) / weights).T, scores, roots)

    def has_slope(self, x: Array) -> bool:
        """Whether the model's tangent all but holds a straight line in x."""
        assert self.projection
        line = self.projection.weighted((x - x.mean())[:, None])
        left = less_projection(line, self.projection.basis)
        return bool(np.square(left).sum() < 0.1 * np.square(line).sum())

    @property
    def log_ratios(self) -> Array:
        """Of amounts to their centres."""
        return floats(np.log(self.seen.values / self.centres))

    @cached_property
    def zeros(self) -> ExtraZeros | None:
        """Among counts that have no upper limit."""
        if self.seen.law.name not in ("poisson", "negbinomial"):
            return None
        return extra_zeros(self.seen.values, self.centres, self.fit.cdf(0)[0])

    @cached_property
    def dispersion(self) -> Dispersion:
        """Where the model leaves the noise no size of its own."""
        law, y = self.seen.law, self.seen.values
        arguments = law.parts[0].arguments
        if law.name == "normal" and arguments[1].is_constant and (fit := self.projection):
            return Dispersion.of_chi_square(fit.square, fit.residual_df)
        if law.name in ("poisson", "binomial") and len(y) >= _LEAST_COUNTS:
            trials = self.fit.value(arguments[0])[0] if law.name == "binomial" else None
            return Dispersion.of_rows(y, self.centres, trials)
        return Dispersion()

    @property
    def shape(self) -> Misfit | None:
        """Not of a symmetric family, whose estimates hardly depend on the shape of the noise."""
        if self.seen.law.is_whole or isinstance(self._continuous, LocationScale):
            return None
        return shape_misfit(self.fit.cdf(self.seen.values)[0])

    def discrepancy(self, rng: np.random.Generator) -> Discrepancy | None:
        """Compares the log densities of the rows with those of replicates, draw by draw."""
        y = self.seen.values
        count = int(np.clip(_CELLS / len(y), _LEAST_REPLICATES, _MOST_REPLICATES))
        chosen = rng.integers(self.posterior.count, size=count)
        fits = self.posterior.conditional(self.seen, chosen)
        real, replicated = fits.log_density(y), fits.log_density(fits.draw(rng))
        overall = np.nan_to_num((replicated - real).mean(axis=1))
        worst = np.nan_to_num(replicated.min(axis=1) - real.min(axis=1))
        if np.mean(overall <= 0) < _RARE and np.median(overall) > _PER_ROW:
            return Discrepancy(None)
        if np.mean(worst <= 0) < _RARE and np.median(worst) > _WORST_ROW:
            return Discrepancy(float(y[np.median(real, axis=0).argmin()]))
        return None
