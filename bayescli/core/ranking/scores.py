"""score ~ normal(competitor + item, the competitor's sigma), by a collapsed Gibbs sampler.

Competitors and items each come from a normal population, whose sd has a half-Cauchy prior with the
scale of the scores. The competitors' variances come from a population too (Smyth 2004), so that a
few equal scores do not pass for certainty, and one erratic competitor does not blur the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import lsqr

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.ranking.ranks import Advance, Strengths, connected_sets
from bayescli.errors import NoAnswerError

POOLED_DF = 8  # the most rows that the typical variance counts as
_LEAST_NOISE = 1e-6  # in sds of the scores


@dataclass
class _NormalEffects:
    """Effects that are normal about an unknown mean, with the sd exp(log_sd)."""

    prior_scale: float
    log_sd: float = -1.0

    def _log_posterior(self, log_sd: float, estimates: Array, variances: Array) -> float:
        precisions = 1 / (variances + np.exp(2 * log_sd))
        residuals = estimates - precisions @ estimates / precisions.sum()
        evidence = np.log(precisions).sum() - np.log(precisions.sum()) - precisions @ residuals**2
        return float(evidence / 2 + log_sd - np.log1p(np.exp(2 * log_sd) / self.prior_scale**2))

    def draw(self, estimates: Array, variances: Array, rng: np.random.Generator) -> Array:
        """Update the sd with the effects integrated out, which avoids a funnel; then draw them."""
        current = self._log_posterior(self.log_sd, estimates, variances)
        for step in (1.5, 3 / np.sqrt(len(estimates))):
            proposal = self.log_sd + step * rng.normal()
            proposed = self._log_posterior(proposal, estimates, variances)
            if proposed - current > -rng.exponential():
                self.log_sd, current = proposal, proposed
        variance = np.exp(2 * self.log_sd)
        precisions = 1 / (variances + variance)
        mean = rng.normal(precisions @ estimates / precisions.sum(), precisions.sum() ** -0.5)
        reliability = variance * precisions
        noise = np.sqrt(reliability * variances) * rng.standard_normal(len(estimates))
        return floats(mean + reliability * (estimates - mean) + noise)


class _Variances:
    """Scaled inverse chi-square, whose log scale is flat, and whose df / POOLED_DF is beta(2,1)."""

    def __init__(self, counts: Indices, typical: float) -> None:
        self._counts, self._tally = counts, np.unique(counts, return_counts=True)
        self._state = np.array([0.0, np.log(typical)])

    @staticmethod
    def _df_and_squares(state: Array) -> tuple[float, float]:
        df = POOLED_DF * special.expit(state[0])
        return df, df * np.exp(state[1])

    def _log_posterior(self, state: Array, squares: Array) -> float:
        (df, prior), (counts, repeats) = self._df_and_squares(state), self._tally
        gammas = repeats @ (special.gammaln((df + counts) / 2) - special.gammaln(df / 2))
        powers = len(squares) * df * np.log(prior) - (df + self._counts) @ np.log(prior + squares)
        return float(gammas + powers / 2 + 2 * np.log(df) + special.log_expit(-state[0]))

    def draw(self, squares: Array, rng: np.random.Generator) -> Array:
        """Update the population with the variances integrated out; then draw them."""
        current = self._log_posterior(self._state, squares)
        for step in (1.0, 2 / np.sqrt(len(squares))):
            proposal = self._state + step * rng.normal(0, [2, 0.5])
            proposed = self._log_posterior(proposal, squares)
            if proposed - current > -rng.exponential():
                self._state, current = proposal, proposed
        df, prior = self._df_and_squares(self._state)
        return floats((prior + squares) / rng.chisquare(df + self._counts))


class Scores:
    """Rows of a competitor's number and a score. Repeats of one item count as their mean."""

    def __init__(
        self, competitors: Indices, scores: Array, weights: Array, items: Indices | None = None
    ) -> None:
        count = int(competitors.max()) + 1
        self._origin = float(np.average(scores, weights=weights))
        self.sd = float(np.average((scores - self._origin) ** 2, weights=weights) ** 0.5) or 1.0
        y = (scores - self._origin) / self.sd
        self._present = self._cells = None
        self.sets = np.zeros(count, np.intp)
        if items is not None:
            keys, cell = np.unique(competitors * (items.max() + 1) + items, return_inverse=True)
            competitors, items = np.divmod(keys, items.max() + 1)
            y = floats(np.bincount(cell, weights * y) / np.bincount(cell, weights))
            weights = np.ones(len(y))
            self._present = sparse.csr_array((weights, (competitors, items)))
            self._cells = sparse.csr_array((y, (competitors, items)))
        self.counts = np.bincount(competitors, weights).astype(np.intp)
        self._means = floats(np.bincount(competitors, weights * y) / self.counts)
        residuals = y - self._means[competitors]
        self._squares = floats(np.bincount(competitors, weights * residuals**2))
        self._df, self._item_start = int(weights.sum()) - count, np.zeros(0)
        if items is not None:
            residuals = self._fit_items(competitors, items, y)
        if self._df < 1:
            raise NoAnswerError(
                "Nothing shows how much a score varies by chance. Give several rows for each "
                "competitor, and with --item, several items that they share."
            )
        # Ratings can agree by rounding alone, which hides a twelfth of a step's square.
        step = min(np.diff(np.unique(scores)), default=0.0) / self.sd
        self._least = max(step**2 / 12, _LEAST_NOISE**2)
        noise = np.bincount(competitors, weights * residuals**2) / self.counts
        self._typical = max(float(np.median(noise[self.counts > 1])), self._least)

    def _fit_items(self, competitors: Indices, items: Indices, y: Array) -> Array:
        """The residuals of least squares, which also gives the sampler its start."""
        count = len(self.counts)
        columns = np.concatenate([competitors, count + items])
        scales = np.bincount(columns) ** -0.5
        design = sparse.csr_array((scales[columns], (np.tile(np.arange(len(y)), 2), columns)))
        solution = lsqr(design, y, atol=1e-10, btol=1e-10, iter_lim=500)[0]
        self._item_start = (scales * solution)[count:]
        sets = connected_sets(competitors, count + items, len(scales))
        self.sets, self._df = sets[:count], len(y) - len(scales) + int(sets.max()) + 1
        return floats(y - design @ solution)

    def sample(
        self, draws: int, rng: np.random.Generator, width: float, advance: Advance
    ) -> Strengths:
        """Each competitor's mean score over all items. `width` scales the prior on their sd."""
        competitors, items = _NormalEffects(width), _NormalEffects(1.0)
        counts, noise = self.counts, _Variances(self.counts, self._typical)
        variances, effects = np.full(len(counts), self._typical), self._item_start
        means, squares, warmup = self._means, self._squares, max(50, draws // 10)
        kept, sds = np.empty((draws, len(counts))), np.empty(draws)
        present, cells = self._present, self._cells
        for sweep in range(-warmup, draws):
            if present is not None and cells is not None:
                effects = effects - effects.mean()
                offsets = present @ effects / counts
                means = self._means - offsets
                products = cells @ effects - counts * self._means * offsets
                squares = self._squares - 2 * products + present @ effects**2
                squares = np.maximum(squares - counts * offsets**2, 0)
            values = competitors.draw(means, variances / counts, rng)
            total = np.maximum(squares, counts * self._least) + counts * (means - values) ** 2
            variances = noise.draw(total, rng)
            if present is not None and cells is not None:
                precisions = (1 / variances) @ present
                sums = (1 / variances) @ cells - (values / variances) @ present
                effects = items.draw(sums / precisions, 1 / precisions, rng)
            if sweep >= 0:
                kept[sweep], sds[sweep] = (
                    values * self.sd + self._origin,
                    np.exp(competitors.log_sd),
                )
            advance(draws / (warmup + draws))
        return Strengths(kept, self.sd * float(np.median(sds)), self.sets)
