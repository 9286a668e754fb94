"""The posterior of some terms' effects x and parameters θ, with any other terms held still.

For any θ the pseudo-data give x a normal distribution, with the mean m(θ) and the factor U(θ).
Writing x = m + U⁻¹z leaves z nearly standard normal and nearly independent of θ.
"""

from dataclasses import dataclass, fields, is_dataclass
from itertools import combinations
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.models.engines._elimination import Factor, eliminated
from bayescli.core.models.engines._pseudo_data import PseudoData, further_values
from bayescli.core.models.model import Model
from bayescli.core.models.terms import Grouping, cross_products, own_products


@dataclass
class Conditional:
    """What follows from θ, for each chain. x is `factor.solve(centre + spread * z)`."""

    theta: Array
    factor: Factor
    centre: Array
    spread: Array
    large_precision: Array
    dense_precision: Array
    further: Array
    constant: Array  # the part of the log density of (θ, z) that no z changes


@dataclass
class Point:
    """A place of each chain, and the log density `height` of (θ, z) there.

    Where x is integrated out, `height` is of θ alone, and the rest may be empty.
    """

    given: Conditional
    z: Array
    x: Array
    eta: Array
    height: Array


def overwrite(old: Any, new: Any, chains: Mask) -> None:
    """Move some chains of a point, or of a part of one, to another."""
    if is_dataclass(old):
        for field in fields(old):
            overwrite(getattr(old, field.name), getattr(new, field.name), chains)
    elif old is not new:
        for chain in np.flatnonzero(chains) if old[0].size > 2000 else [chains]:
            old[chain] = new[chain]


class Sweep:
    """Moves the grouping factor `large`, if any, with the `dense` terms. Both index `terms`."""

    left_out: int | None = None  # a member whose effects are not in x

    def __init__(self, model: Model, large: int | None, dense: list[int]) -> None:
        self.model, self._dense = model, dense
        self._large = large
        self.members = dense if large is None else [large, *dense]
        self._terms = [model.terms[member] for member in self.members]
        ends: list[int] = np.cumsum([term.size for term in self._terms]).tolist()
        self._parts = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self._shape = (0, 0) if large is None else model.terms[large].shape
        self._first_dense, self.size = self._shape[0] * self._shape[1], ends[-1]
        places = [model.places[member] for member in [*self.members, -1]]
        self.coordinates = np.concatenate([np.arange(p.start, p.stop) for p in places])
        self.whole = len(self.members) == len(model.terms)
        self._shares = np.ones(self._shape[1])  # how many levels each block stands for

    @property
    def work(self) -> float:
        """Roughly what a factorisation costs, as a number of rows."""
        width: int = self._parts[-1].stop - self._first_dense
        return self._first_dense * (width + 4 + width**2 / 100) / 12 + width**3 / 800

    def effects(self, x: Array) -> dict[int, Array]:
        """Those of each member, as views."""
        parts = zip(self.members, self._terms, self._parts, strict=True)
        return {member: x[:, part].reshape(len(x), *term.shape) for member, term, part in parts}

    def _gathered(self, effects: list[Array]) -> Array:
        return np.hstack([effects[m].reshape(len(effects[m]), -1) for m in self.members])

    def entered(self, effects: list[Array]) -> Array:
        """From the effects of all the terms: hold those of the others, and return x."""
        if not self.whole:
            terms = enumerate(self.model.terms)
            self._hold(floats(sum(t.times(effects[i]) for i, t in terms if i not in self.members)))
        return self._gathered(effects)

    def _transposed(self, values: Array) -> Array:
        parts = (term.transposed(values).reshape(len(values), term.size) for term in self._terms)
        return np.hstack(list(parts))

    def use(self, pseudo: PseudoData) -> None:
        """Reduce the rows to cross-products."""
        self.pseudo, weights, terms = pseudo, pseudo.weights, self.model.terms
        dense = [terms[member] for member in self._dense]
        self._blocks, self._crossed = np.zeros((0, 0, 0)), np.zeros((self.size, 0, 0))
        if self._large is not None:
            large = terms[self._large]
            self._blocks = own_products(large, weights)
            crossed = np.hstack([cross_products(large, term, weights) for term in dense])
            self._crossed = np.ascontiguousarray(crossed.T).reshape(-1, *large.shape)
        cells = [[np.zeros(0)] * len(dense) for _ in dense]
        for (i, a), (j, b) in combinations(enumerate(dense), 2):
            cells[i][j] = cross_products(a, b, weights)
            cells[j][i] = cells[i][j].T
        for i, term in enumerate(dense):
            cells[i][i] = _by_level(own_products(term, weights)[None], term.shape[1])[0]
        self._products = np.block(cells)
        self._tilts = self._transposed(pseudo.tilts)
        self._observed = 0.0 if self.model.prior_only else float(self.model.counts.sum())
        self._hold(np.zeros((1, len(weights))))

    def _hold(self, held: Array) -> None:
        """Set the other terms' part of eta: one row for each chain, or one for all."""
        pseudo = self.pseudo
        self._pull = self._transposed(pseudo.pull - pseudo.weights * held)
        self._base = self.model.base + held
        if pseudo.peaks is not None:
            self._squares = (pseudo.peaks - held) ** 2 @ pseudo.weights

    def _family(self, theta: Array) -> tuple[list[Array], Array, Array]:
        """The family's parameters, their log prior, and its information as (chains, 1)."""
        further, log_prior = further_values(self.model, theta[:, self.model.places[-1]])
        scale = 1.0 if self.model.prior_only else self.model.outcomes.information(*further)
        return further, log_prior, scale * np.ones((len(theta), 1))

    def conditional(self, theta: Array) -> Conditional:
        """Raises LinAlgError if θ is so extreme that rounding leaves no factor."""
        model, chains, width = self.model, len(theta), len(self._products)
        further, constant, scale = self._family(theta)
        large, dense = np.zeros((chains, 0, 0)), np.zeros((chains, width, width))
        for member, term, part in zip(self.members, self._terms, self._parts, strict=True):
            precision, log_prior = term.prior(theta[:, model.places[member]])
            constant += log_prior
            if member == self._large:
                large = precision
                continue
            at = slice(part.start - self._first_dense, part.stop - self._first_dense)
            is_grouped = isinstance(term, Grouping)
            dense[:, at, at] = (
                _by_level(precision[..., None], term.shape[1]) if is_grouped else precision
            )
        target = np.broadcast_to(self._pull, (chains, self._pull.shape[1]))
        if len(self._tilts):
            target = target + (theta[:, model.places[-1]] - self.pseudo.anchor) @ self._tilts
        factor, centre = eliminated(
            self._blocks + (large / scale[:, :, None])[..., None],
            self._crossed,
            self._products + dense / scale[:, :, None],
            target,
            invert=not self.pseudo.exact,
        )
        log_scale = np.log(scale[:, 0])
        constant -= factor.log_determinant(self._shares) + self._parts[-1].stop / 2 * log_scale
        if self.pseudo.exact:
            misfit = self._squares - np.vecdot(centre, centre)
            constant += (self._observed * log_scale - scale[:, 0] * misfit) / 2
        values = np.hstack(further) if further else np.zeros((chains, 0))
        return Conditional(theta, factor, centre, scale**-0.5, large, dense, values, constant)

    def eta(self, x: Array) -> Array:
        """The linear predictor."""
        first, *others = (self.model.terms[m].times(own) for m, own in self.effects(x).items())
        for part in (*others, self._base):
            first += part
        return floats(first)

    def _pulled_back(self, given: Conditional, x: Array) -> Array:
        """The prior's precision times x."""
        large = x[:, : self._first_dense].reshape(len(x), *self._shape)
        precision = given.large_precision
        large = large * precision if self._shape[0] == 1 else precision @ large
        dense = given.dense_precision @ x[:, self._first_dense :, None]
        return np.hstack([large.reshape(len(x), -1), dense[:, :, 0]])

    def located(self, given: Conditional, z: Array) -> Array:
        """x at z."""
        return given.factor.solve(given.centre + given.spread * z)

    def standardised(self, given: Conditional, x: Array) -> Array:
        """z at x."""
        return (given.factor.times(x) - given.centre) / given.spread

    def height(self, given: Conditional, x: Array, eta: Array) -> Array:
        """The true log density of (θ, z), up to a constant. NaN counts as -inf."""
        loglik = self.model.outcomes.log(eta, *given.further.T[:, :, None]) @ self.model.counts
        height = given.constant + loglik - np.vecdot(x, self._pulled_back(given, x)) / 2
        return np.where(np.isnan(height), -np.inf, height)

    def force(self, given: Conditional, z: Array, x: Array, eta: Array) -> Array:
        """The gradient of `height` in z, beyond a standard normal's."""
        scores = self.model.outcomes.score(eta, *given.further.T[:, :, None])
        scores *= self.model.counts
        gradient = self._transposed(scores) - self._pulled_back(given, x)
        return given.spread * given.factor.solve_transposed(gradient) + z

    def point(self, theta: Array, z: Array) -> Point:
        """At θ and z. A chain whose θ leaves no factor gets the height -inf."""
        try:
            given = self.conditional(theta)
        except np.linalg.LinAlgError:
            given = self._salvaged(theta)
        if self.pseudo.exact:
            height = np.where(np.isnan(given.constant), -np.inf, given.constant)
            return Point(given, z, z, z, height)
        x = self.located(given, z)
        eta = self.eta(x)
        return Point(given, z, x, eta, self.height(given, x, eta))

    def _salvaged(self, theta: Array) -> Conditional:
        """Find the chains that failed, by giving all of them one chain's θ at a time."""
        failed = np.zeros(len(theta), bool)
        for chain in range(len(theta)):
            try:
                self.conditional(theta[[chain] * len(self._pull)])
            except np.linalg.LinAlgError:
                failed[chain] = True
        usable = self.model.start if failed.all() else theta[np.argmin(failed)]
        given = self.conditional(np.where(failed[:, None], usable, theta))
        given.constant[failed] = -np.inf
        return given


def _by_level(blocks: Array, levels: int) -> Array:
    """Blocks (chains, columns, columns, levels or 1) as whole matrices that join no two levels."""
    (chains, columns), each = blocks.shape[:2], np.arange(levels)
    whole = np.zeros((chains, columns, levels, columns, levels))
    whole[:, :, each, :, each] = np.moveaxis(blocks, 3, 0)
    return whole.reshape(chains, columns * levels, columns * levels)
