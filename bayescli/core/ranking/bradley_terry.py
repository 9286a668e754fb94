"""Strengths from games: Bradley and Terry's model, with Davidson's (1970) chance of a tie.

Win, loss and tie have chances in the ratio exp(d/2) : exp(-d/2) : nu, where d is the difference in
strength. Strengths are normal about 0, with a half-normal prior on their sd. The sampler is split
Hamiltonian Monte Carlo (Shahbaba et al. 2014): it moves exactly under a normal approximation, and
takes steps only for what that leaves out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.ranking.ranks import Advance, Strengths, connected_sets

PRIOR_SCALE = 2.0  # of the sd of the strengths
_TIE_PRIOR_SD = 3.0  # of log nu
_MOST_DENSE = 1000  # players, for whom the approximation keeps its correlations
_PAIRS_AT_ONCE = 2**14  # temporaries of this size stay in the cache
_ACCEPTANCE, _SD_ACCEPTANCE, _MOST_STEPS = 0.75, 0.45, 24


class Games:
    """The games, added up by pair. A state is the players' strengths, and then log nu."""

    def __init__(self, winners: Indices, losers: Indices, tied: Mask, weights: Array) -> None:
        self.players = count = int(max(winners.max(), losers.max())) + 1
        keys = np.minimum(winners, losers) * count + np.maximum(winners, losers)
        pairs, places = np.unique(keys, return_inverse=True)
        self._first, self._second = np.divmod(pairs, count)
        self._games = floats(np.bincount(places, weights))
        self.pairs, self._ties = len(pairs), float(weights @ tied)
        self.wins, self.losses = (np.bincount(p, weights * ~tied, count) for p in (winners, losers))
        self.counts = np.bincount(np.append(winners, losers), np.tile(weights, 2)).astype(np.intp)
        self.sets = connected_sets(self._first, self._second, count)
        self._points = np.append((self.counts + self.wins - self.losses) / 2, self._ties)
        self._links = sparse.csr_array((self._games, (self._first, self._second)), (count, count))

    def _by_pair(self, values: Array) -> sparse.csr_array:
        """An upper triangle with a value for each pair."""
        links = self._links
        return sparse.csr_array((values, links.indices, links.indptr), links.shape)

    def segregation(self) -> float:
        """From 0 if all play all, to 1 for divisions that hardly meet: a ratio of eigenvalues.

        Adding the mean to each player's games keeps stray newcomers from passing for a division.
        """
        if self.players < 4:
            return 0.0
        scales = (self.counts + self.counts.mean()) ** -0.5
        links = self._by_pair(self._games * scales[self._first] * scales[self._second])
        start = np.random.default_rng(0).random(self.players)
        second, first = np.sort(eigsh(links + links.T, 2, which="LA", v0=start, tol=1e-2)[0])
        return float(second / first)

    def log_likelihood(self, state: Array, with_value: bool = True) -> tuple[float, Array]:
        """With its gradient. The value costs a logarithm for each pair, so it can be left out."""
        roots, nu = np.exp(state[:-1] / 2), np.exp(state[-1]) if self._ties else 0.0
        value, shares = float(self._points @ state), np.empty(self.pairs)
        for start in range(0, self.pairs, _PAIRS_AT_ONCE):
            pairs = slice(start, start + _PAIRS_AT_ONCE)
            first, second = roots.take(self._first[pairs]), roots.take(self._second[pairs])
            total = first * (first + nu * second if nu else first) + second * second
            np.divide(self._games[pairs], total, out=shares[pairs])
            if with_value:
                value -= float(self._games[pairs] @ np.log(total))
        matrix, ones = self._by_pair(shares), np.ones(self.players)
        wins = roots**2 * (matrix @ ones + ones @ matrix)
        half_ties = nu / 2 * roots * (matrix @ roots + roots @ matrix) if nu else 0 * ones
        return value, self._points - np.append(wins + half_ties, half_ties.sum())

    def information(self, state: Array) -> sparse.csr_array:
        """The negative Hessian of the log likelihood."""
        half = (state[self._first] - state[self._second]) / 2
        nu = np.exp(state[-1]) if self._ties else 0.0
        total = 2 * np.cosh(half) + nu
        margin, drawn = np.sinh(half) / total, nu / total
        links = self._by_pair(self._games * ((1 - drawn) / 4 - margin**2))
        strengths = csgraph.laplacian(links + links.T)
        slopes = self._by_pair(self._games * margin * drawn)
        cross = slopes.sum(axis=0) - slopes.sum(axis=1)
        corner = [[self._games @ (drawn * (1 - drawn))]]
        return sparse.block_array([[strengths, cross[:, None]], [cross[None], corner]]).tocsr()


def _prior_precisions(players: int, sd: float) -> Array:
    return np.append(np.full(players, sd**-2), _TIE_PRIOR_SD**-2)


def _mode(games: Games, start: Array, precisions: Array, scales: Array) -> Array:
    def objective(scaled: Array) -> tuple[float, Array]:
        state = scales * scaled
        value, gradient = games.log_likelihood(state)
        return float(precisions @ state**2 / 2 - value), scales * (precisions * state - gradient)

    # The sampler is exact wherever this stops; the mode only makes it quick.
    limits = {"gtol": 0.02, "ftol": 0, "maxiter": 40}
    found = optimize.minimize(
        objective, start / scales, jac=True, method="L-BFGS-B", options=limits
    )
    return floats(scales * found.x)


@dataclass(frozen=True)
class _Approximation:
    """A normal likelihood that is independent along the columns of `basis`, for any prior sd."""

    basis: Array | sparse.csr_array
    curvatures: Array
    slopes: Array  # of its logarithm, at zero

    @classmethod
    def near_the_mode(cls, games: Games) -> tuple["_Approximation", float]:
        """With an sd of the strengths to start from, by a few rounds of EM."""
        state, sd = np.zeros(games.players + 1), 1.0
        curvatures = np.append(games.counts, games.counts.sum() / 2) / 4
        for _ in range(3):
            precisions = _prior_precisions(games.players, sd)
            state = _mode(games, state, precisions, (curvatures + precisions) ** -0.5)
            information = games.information(state)
            curvatures = information.diagonal()
            sd = float(np.sqrt(np.mean((state**2 + 1 / (curvatures + precisions))[:-1])))
        basis = sparse.eye_array(len(state), format="csr")
        if games.players <= _MOST_DENSE:
            basis = np.eye(len(state))
            curvatures[:-1], basis[:-1, :-1] = np.linalg.eigh(information[:-1, :-1].toarray())
        curvatures = np.maximum(curvatures, 0)
        return cls(basis, curvatures, (curvatures + precisions) * (state @ basis)), sd

    def moments(self, sd: float) -> tuple[Array, Array]:
        """The posterior means and sds along the basis."""
        precisions = self.curvatures + _prior_precisions(len(self.slopes) - 1, sd)
        return self.slopes / precisions, precisions**-0.5


@dataclass(frozen=True)
class _Point:
    """`scores` are standard normal if the approximation is right. `excess` is what it misses."""

    scores: Array
    sd: float
    state: Array
    excess: float
    gradient: Array


class _SplitHamiltonian:
    def __init__(self, games: Games, prior_scale: float, rng: np.random.Generator) -> None:
        self._games, self._prior_scale, self._rng = games, prior_scale, rng
        self._normal, sd = _Approximation.near_the_mode(games)
        self._point = self._at(rng.standard_normal(games.players + 1), sd)
        self._angle, self._sd_step = 0.5, 1 / np.sqrt(games.players)

    def _at(self, scores: Array, sd: float, with_value: bool = True) -> _Point:
        normal = self._normal
        means, sds = normal.moments(sd)
        along = means + sds * scores
        state = normal.basis @ along
        value, gradient = self._games.log_likelihood(state, with_value)
        excess = value - along @ (normal.slopes - normal.curvatures * along / 2)
        gradient = gradient @ normal.basis - normal.slopes + normal.curvatures * along
        return _Point(scores, sd, state, float(excess), sds * gradient)

    def _accept(self, proposal: _Point, log_ratio: float) -> float:
        chance = float(np.exp(min(log_ratio, 0))) if np.isfinite(log_ratio) else 0.0
        if self._rng.random() < chance:
            self._point = proposal
        return chance

    def _move_strengths(self) -> float:
        """About a quarter turn, which would give an independent draw of a normal posterior."""
        start = point = self._point
        angle = self._angle * self._rng.uniform(0.8, 1.2)
        momentum = self._rng.standard_normal(len(point.scores))
        energy = (momentum @ momentum + point.scores @ point.scores) / 2 - point.excess
        for left in reversed(range(int(np.clip(round(np.pi / 2 / angle), 1, _MOST_STEPS)))):
            momentum = momentum + angle / 2 * point.gradient
            scores = np.cos(angle) * point.scores + np.sin(angle) * momentum
            momentum = np.cos(angle) * momentum - np.sin(angle) * point.scores
            point = self._at(scores, start.sd, with_value=not left)
            momentum = momentum + angle / 2 * point.gradient
        after = (momentum @ momentum + point.scores @ point.scores) / 2 - point.excess
        return self._accept(point, float(energy - after))

    def _log_posterior_of_sd(self, point: _Point) -> float:
        means, sds = self._normal.moments(point.sd)
        evidence = means @ self._normal.slopes / 2 + np.log(sds[:-1] / point.sd).sum()
        prior = np.log(point.sd) - (point.sd / self._prior_scale) ** 2 / 2
        return float(point.excess + evidence + prior)

    def _move_sd(self) -> float:
        """A Metropolis step that keeps the scores, so that it works for any amount of data."""
        point = self._point
        proposal = self._at(point.scores, point.sd * np.exp(self._sd_step * self._rng.normal()))
        gain = self._log_posterior_of_sd(proposal) - self._log_posterior_of_sd(point)
        return self._accept(proposal, gain)

    def sweep(self, rate: float) -> _Point:
        """Both moves. Their steps then adapt at this `rate`, which is 0 after the warm-up."""
        self._angle = min(self._angle * np.exp(rate * (self._move_strengths() - _ACCEPTANCE)), 1)
        self._sd_step = min(self._sd_step * np.exp(rate * (self._move_sd() - _SD_ACCEPTANCE)), 2)
        return self._point


@np.errstate(all="ignore")
def sample_strengths(
    games: Games, draws: int, rng: np.random.Generator, width: float, advance: Advance
) -> Strengths:
    """Draws in log odds that average 0. `width` scales the prior on their sd.

    Sets of players that never meet may be different leagues, so each set's level is given the
    uncertainty of one player's strength.
    """
    warmup, sizes = max(50, draws // 10), np.bincount(games.sets)
    kept, sds = np.empty((draws, games.players)), np.empty(draws)
    chain = _SplitHamiltonian(games, width * PRIOR_SCALE, rng)
    for sweep in range(-warmup, draws):
        point = chain.sweep(1 / np.sqrt(sweep + warmup + 1) if sweep < 0 else 0.0)
        if sweep >= 0:
            strengths, levels = point.state[:-1], rng.normal(0, point.sd, len(sizes))
            levels -= np.bincount(games.sets, strengths) / sizes
            strengths = strengths + levels[games.sets]
            kept[sweep], sds[sweep] = strengths - strengths.mean(), point.sd
        advance(draws / (warmup + draws))
    return Strengths(kept, float(np.median(sds)), games.sets)
