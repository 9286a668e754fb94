"""The posterior of some terms' effects x and parameters θ, with any other terms held still.

For any θ the pseudo-data give x a normal distribution, with the mean m(θ) and the factor U(θ).
Writing x = m + U⁻¹z leaves z nearly standard normal and nearly independent of θ.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.engines._pseudo_data import PseudoData, scaled_scores, weighted
from bayescli.core.models.model import Model
from bayescli.core.models.precision import (
    BlockCholesky,
    BlockDiagonal,
    Precision,
    block_diagonal,
    eliminated,
)


class NormalEquations(NamedTuple):
    """The pseudo-data's cross-products, for all chains or with a first axis for each.

    They are of the large term with itself, of the dense terms with it and with each other, of all
    with the response, and of that with itself. `log_determinant` is half that of the weights.
    """

    blocks: Array
    crossed: Array
    products: Array
    target: Array
    squares: Array | float = 0.0
    log_determinant: Array | float = 0.0


@dataclass(eq=False)
class Conditional:
    """What follows from θ, for each chain. x is `factor.solve(centre + sd * z)`."""

    theta: Array
    factor: BlockCholesky
    centre: Array
    sd: Array
    precisions: list[Precision]  # of the members
    constants: Array
    log_constant: Array  # the part of the log density of (θ, z) that no z changes


@dataclass(eq=False)
class SweepPoint:
    """A place of each chain, and the log density of (θ, z) there.

    Where x is integrated out, the density is of θ alone, and the rest may be empty.
    """

    given: Conditional
    z: Array
    x: Array
    etas: Array
    log_density: Array


def overwrite(old: Any, new: Any, chains: Indices) -> None:
    """Move some chains of a point, or of a part of one, to another."""
    if old is new or not len(chains):
        return
    if not isinstance(old, np.ndarray):
        parts = (old, new) if isinstance(old, list) else (vars(old).values(), vars(new).values())
        for kept, offered in zip(*parts, strict=True):
            overwrite(kept, offered, chains)
    elif old.size > 2000 * len(old):
        for chain in chains:
            old[chain] = new[chain]
    elif old.size:
        old[chains] = new[chains]


def _joined(parts: list[Array]) -> Array:
    """Side by side, with a line for each chain. A single part is not copied."""
    lines = [part.reshape(len(part), math.prod(part.shape[1:])) for part in parts]
    return np.concatenate(lines, axis=1) if lines[1:] else lines[0]


class Sweep:
    """Moves the sparse term `large`, if any, with the `dense` terms. Both index `model.terms`."""

    left_out: int | None = None  # a member whose effects are not in x
    _equations: NormalEquations

    def __init__(self, model: Model, large: int | None, dense: list[int]) -> None:
        self.model, self._dense, self._large = model, dense, large
        self.members = dense if large is None else [large, *dense]
        self._terms = [model.terms[member] for member in self.members]
        self._layout = self._laid_out(self.members)
        self._shape = (0, 0) if large is None else model.terms[large].shape
        self._first_dense, self.size = math.prod(self._shape), sum(t.size for t in self._terms)
        self._width = self.size - self._first_dense
        places = [model.places[member] for member in [*self.members, -1]]
        self.coordinates = np.concatenate([np.arange(p.start, p.stop) for p in places])
        self.whole = len(self.members) == len(model.terms)
        self._shares = np.ones(self._shape[1])  # how many levels each block stands for
        self._observed = 0.0 if model.prior_only else float(model.outcomes.counts.sum())

    def _laid_out(self, members: list[int]) -> list[tuple[int, slice, tuple[int, int]]]:
        """Each with its part of a vector that holds all their effects, and its shape."""
        terms = self.model.terms
        ends = pairwise(accumulate((terms[member].size for member in members), initial=0))
        return [(m, slice(*pair), terms[m].shape) for m, pair in zip(members, ends, strict=True)]

    @property
    def work(self) -> float:
        """Roughly what a factorisation costs, as a number of rows."""
        width, columns = self._width, self._shape[0]
        return self._first_dense * (width + 4 + (width**2 + columns**2) / 100) / 12 + width**3 / 800

    def effects(self, x: Array) -> dict[int, Array]:
        """Those of each member, as views."""
        return {member: x[:, part].reshape(len(x), *shape) for member, part, shape in self._layout}

    def _gathered(self, effects: list[Array]) -> Array:
        return np.hstack([effects[m].reshape(len(effects[m]), -1) for m, _, _ in self._layout])

    def hold_others(self, effects: list[Array]) -> Array:
        """From the effects of all the terms: hold those of the others, and return x."""
        if not self.whole:
            held = {m: e for m, e in enumerate(effects) if m not in self.members}
            self._hold(self.model.summed(held))
        return self._gathered(effects)

    def _transposed(self, values: Array) -> Array:
        terms, owners = self.model.terms, self.model.owners
        return _joined([terms[m].transposed(values[:, owners[m]]) for m in self.members])

    def use(self, pseudo: PseudoData) -> None:
        """Reduce the rows to cross-products."""
        self.pseudo, terms, owners = pseudo, self.model.terms, self.model.owners

        def cross(a: int, b: int) -> Array:
            return terms[a].cross_products(terms[b], pseudo.weights[owners[a], owners[b]])

        def square(a: int) -> Array:
            return terms[a].products(pseudo.weights[owners[a], owners[a]])

        blocks, crossed = np.zeros((0, 0, 0)), np.zeros((self._width, 0, 0))
        if self._large is not None:
            blocks = square(self._large)
            lines = np.hstack([cross(self._large, member) for member in self._dense])
            crossed = np.ascontiguousarray(lines.T).reshape(-1, *self._shape)
        cells = {(a, b): cross(a, b) for a, b in combinations(self._dense, 2)}
        cells |= {(b, a): cell.T for (a, b), cell in cells.items()}
        cells |= {(a, a): block_diagonal(square(a)[None], terms[a].levels)[0] for a in self._dense}
        products = np.block([[cells[a, b] for b in self._dense] for a in self._dense])
        self._equations = NormalEquations(blocks, crossed, products, np.zeros(0))
        self._sensitivities = self._transposed(pseudo.sensitivities)
        self._hold(np.zeros((1, *self.model.base.shape)))

    def _hold(self, held: Array) -> None:
        """Set the other terms' part of the linear predictors: for each chain, or one for all."""
        pseudo, self._base = self.pseudo, self.model.base + held
        target = self._transposed(pseudo.responses - weighted(pseudo.weights, held))
        squares = (
            0.0 if pseudo.peaks is None else (pseudo.peaks - held)[:, 0] ** 2 @ pseudo.weights[0, 0]
        )
        self._equations = self._equations._replace(target=target, squares=squares)

    def _equations_at(self, theta: Array) -> NormalEquations:
        equations = self._equations
        target = np.broadcast_to(equations.target, (len(theta), equations.target.shape[1]))
        constants = theta[:, self.model.places[-1]]
        if self.pseudo.followed:
            scores = scaled_scores(self.model, self.model.base[None], constants)
            target = target + self._transposed(scores - self.pseudo.responses)
        elif len(self._sensitivities):
            target = target + (constants - self.pseudo.anchor) @ self._sensitivities
        return equations._replace(target=target)

    def conditional(self, theta: Array) -> Conditional:
        """Raises LinAlgError if θ is so extreme that rounding leaves no factor."""
        model, chains, equations = self.model, len(theta), self._equations_at(theta)
        constants, total = model.constants.evaluate(theta[:, model.places[-1]])
        scale, products = model.information(constants), np.empty((chains, self._width, self._width))
        products[:], precisions, end = equations.products, [], 0
        for member, term in zip(self.members, self._terms, strict=True):
            precision, log_prior = term.prior(theta[:, model.places[member]])
            total += log_prior
            precisions.append(precision)
            if member != self._large:
                at = slice(end, end := end + term.size)
                precision.add_to(products[:, at, at], scale)
        large = BlockDiagonal(np.zeros((chains, 0, 0))) if self._large is None else precisions[0]
        pivots, exact = large.factored(equations.blocks, scale), self.pseudo.exact
        factor, centre = eliminated(pivots, equations.crossed, products, equations.target)
        log_scale = np.log(scale[:, 0])
        total -= factor.log_determinant(self._shares) + (self._first_dense + end) / 2 * log_scale
        if exact:
            misfit = equations.squares - np.vecdot(centre, centre)
            total += (
                equations.log_determinant + (self._observed * log_scale - scale[:, 0] * misfit) / 2
            )
        return Conditional(theta, factor, centre, scale**-0.5, precisions, constants, total)

    def etas(self, x: Array) -> Array:
        """The linear predictors."""
        etas = self.model.summed(self.effects(x))
        etas += self._base
        return etas

    def _prior_times(self, given: Conditional, x: Array) -> Array:
        """The prior's precision times x."""
        parts = zip(given.precisions, self.effects(x).values(), strict=True)
        return _joined([precision.times(effects) for precision, effects in parts])

    def from_standard(self, given: Conditional, z: Array) -> Array:
        """x at z."""
        return given.factor.solve(given.centre + given.sd * z)

    def log_density(self, given: Conditional, x: Array, etas: Array) -> Array:
        """The true one of (θ, z), up to a constant. NaN counts as -inf."""
        rows = self.model.outcomes
        loglik = rows.log(*self.model.values(etas, given.constants)) @ rows.counts
        total = given.log_constant + loglik - np.vecdot(x, self._prior_times(given, x)) / 2
        return floats(np.fmax(total, -np.inf))

    def force(self, given: Conditional, z: Array, x: Array, etas: Array) -> Array:
        """The gradient of `log_density` in z, beyond a standard normal's."""
        scores = self.model.scores(self.model.values(etas, given.constants))
        if (weights := self.model.outcomes.weights) is not None:
            scores *= weights
        gradient = self._transposed(scores) - self._prior_times(given, x)
        return given.sd * given.factor.solve_transposed(gradient) + z

    def point(self, theta: Array, z: Array) -> SweepPoint:
        """At θ and z. A chain whose θ leaves no factor gets the log density -inf."""
        given = self._usable(theta)
        if self.pseudo.exact:
            return SweepPoint(given, z, z, z, np.fmax(given.log_constant, -np.inf))
        x = self.from_standard(given, z)
        etas = self.etas(x)
        return SweepPoint(given, z, x, etas, self.log_density(given, x, etas))

    def at(self, theta: Array, x: Array) -> SweepPoint:
        """As `point`, from x in place of z."""
        given, etas = self._usable(theta), self.etas(x)
        z = (given.factor.times(x) - given.centre) / given.sd
        return SweepPoint(given, z, x, etas, self.log_density(given, x, etas))

    def moved(self, point: SweepPoint, theta: Array, x: Array) -> tuple[SweepPoint, Array]:
        """As `at`, with the log of the Jacobian that a move in x has in z."""
        trial = self.at(theta, x)
        new, old = (each.given.factor.log_determinant(self._shares) for each in (trial, point))
        return trial, new - old

    def _usable(self, theta: Array) -> Conditional:
        """If some chains fail, find them by giving all of them one chain's θ at a time."""
        with suppress(np.linalg.LinAlgError):
            return self.conditional(theta)
        failed = np.zeros(len(theta), bool)
        for chain in range(len(theta)):
            try:
                self.conditional(theta[[chain] * len(self._equations.target)])
            except np.linalg.LinAlgError:
                failed[chain] = True
        usable = self.model.start if failed.all() else theta[np.argmin(failed)]
        given = self.conditional(np.where(failed[:, None], usable, theta))
        given.log_constant[failed] = -np.inf
        return given
