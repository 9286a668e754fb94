"""Which sweeps a model gets, and those that a normal likelihood makes quicker."""

from typing import Any

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.engines._elimination import eliminated
from bayescli.core.models.engines._pseudo_data import PseudoData
from bayescli.core.models.engines._sweep import Conditional, Sweep
from bayescli.core.models.model import Model
from bayescli.core.models.terms import Grouping, Term

# The work of one factorisation, up to which a further grouping factor is taken in whole.
_MOST_WORK, _WORK_PER_ROW = 5e6, 30
_CELLS = 400_000


def _nested(inner: Grouping, outer: Grouping) -> bool:
    parents = np.zeros(inner.levels, np.intp)
    parents[inner.codes] = outer.codes
    return bool((parents[inner.codes] == outer.codes).all())


def plan(model: Model) -> list[Sweep]:
    """One sweep if that is cheap, and else one for each large grouping factor.

    Taking turns is the collapsed Gibbs sampler of Papaspiliopoulos, Roberts and Zanella (2020),
    whose time grows in step with the rows of a crossed design.
    """
    terms, budget = model.terms, _MOST_WORK + _WORK_PER_ROW * len(model.base)
    groups = sorted(range(1, 1 + len(model.groupings)), key=lambda place: terms[place].size)
    dense = [place for place in range(len(terms)) if place not in groups]
    if not groups:
        return [Sweep(model, None, dense)]
    for place in groups[:-1]:
        width = sum(terms[member].size for member in [*dense, place])
        if (terms[groups[-1]].size + width) * width**2 > budget:
            break
        # Factors with many parameters each do better apart, unless nesting ties their effects.
        inner, outer = model.groupings[groups[-1] - 1], model.groupings[place - 1]
        if len(outer.columns) == 1 or _nested(inner, outer):
            dense.append(place)
    large = [place for place in reversed(groups) if place not in dense]
    kind = Sweep if not model.is_normal else CrossedSweep if large[1:] else CollapsedSweep
    return [kind(model, place, dense) for place in large]


class CollapsedSweep(Sweep):
    """The large factor's effects are integrated out, and drawn only when they are wanted.

    Levels with the same cross-products, such as groups of one size, can be rotated among themselves
    without changing their prior. A few rotated levels then hold all that the rest say of the dense
    terms, so a move costs no more for a hundred thousand groups than for a hundred.
    """

    left_out: int

    def __init__(self, model: Model, large: int, dense: list[int]) -> None:
        super().__init__(model, large, dense)
        self.left_out, self.size = large, self.size - self._first_dense

    def use(self, pseudo: PseudoData) -> None:
        super().use(pseudo)
        columns, levels = self._shape
        pull = self._pull[0, : self._first_dense].reshape(1, columns, levels)
        self._whole = self._blocks, self._crossed, pull
        rows = np.concatenate([self._crossed, pull]).reshape(-1, levels).T
        flat = np.ascontiguousarray(self._blocks.reshape(-1, levels).T)
        _, firsts, kinds, counts = np.unique(
            flat.view(f"V{flat.shape[1] * flat.itemsize}")[:, 0], True, True, True
        )
        many = counts > rows.shape[1]
        members = (
            np.split(np.argsort(kinds, kind="stable"), np.cumsum(counts)[:-1]) if many.any() else []
        )
        alone = np.flatnonzero(~many[kinds])
        rotated = [floats(np.linalg.qr(rows[members[k]], mode="r")) for k in np.flatnonzero(many)]
        kept = np.vstack([rows[alone], *rotated]).T.reshape(len(self._crossed) + 1, columns, -1)
        self._blocks = self._blocks[:, :, np.append(alone, firsts[many].repeat(rows.shape[1]))]
        self._shares = np.append(
            np.ones(len(alone)), (counts[many] / rows.shape[1]).repeat(rows.shape[1])
        )
        self._crossed = np.ascontiguousarray(kept[:-1])
        self._pull = np.append(kept[-1], self._pull[0, self._first_dense :])[None]

    def located(self, given: Conditional, z: Array) -> Array:
        whitened = given.centre[:, given.centre.shape[1] - self.size :] + given.spread * z
        return floats(np.linalg.solve(given.factor.dense, whitened[:, :, None])[:, :, 0])

    def effects(self, x: Array) -> dict[int, Array]:
        ends = np.cumsum([self.model.terms[member].size for member in self._dense])[:-1]
        parts = zip(self._dense, np.split(x, ends, axis=1), strict=True)
        return {m: part.reshape(len(x), *self.model.terms[m].shape) for m, part in parts}

    def entered(self, effects: list[Array]) -> Array:
        return np.hstack([effects[m].reshape(len(effects[m]), -1) for m in self._dense])

    def large_effects(
        self, theta: Array, effects: list[Array], rng: np.random.Generator | None
    ) -> Any:
        """Given θ and the other effects: draws, or without `rng` their mean."""
        blocks, crossed, pull = self._whole
        model, x, size = self.model, self.entered(effects), self._first_dense
        precision = model.terms[self.left_out].prior(theta[:, model.places[self.left_out]])[0]
        scale = self._family(theta)[2]
        result, step = np.empty((len(theta), size), np.float32), max(1, _CELLS // size)
        for start in range(0, len(theta), step):
            own = slice(start, start + step)
            factor, centre = eliminated(
                blocks + (precision[own] / scale[own, :, None])[..., None],
                crossed[:0],
                np.zeros((1, 0, 0)),
                pull.ravel() - x[own] @ crossed.reshape(self.size, size),
                invert=False,
            )
            if rng is not None:
                centre += rng.standard_normal(centre.shape, np.float32) / np.sqrt(scale[own])
            result[own] = factor.solve(centre)
        return result.reshape(len(theta), *self._shape)


def _sparse(terms: list[Term]) -> Any:
    """The terms' columns as one sparse matrix, (effects, rows)."""
    from scipy import sparse

    parts = []
    for term in terms:
        rows = np.arange(term.columns.shape[1])
        codes = term.codes if isinstance(term, Grouping) else 0 * rows
        shape = term.shape[1], len(rows)
        parts += [sparse.csr_array((column, (codes, rows)), shape) for column in term.columns]
    return sparse.vstack(parts, format="csr")


class CrossedSweep(Sweep):
    """The factors that are held enter through sparse cross-products, and not through the rows."""

    def use(self, pseudo: PseudoData) -> None:
        super().use(pseudo)
        terms = self.model.terms
        self._others = [place for place in range(len(terms)) if place not in self.members]
        held = _sparse([terms[place] for place in self._others])
        weighted = (held * pseudo.weights).tocsr().T
        self._coupling, self._own = _sparse(self._terms) @ weighted, held @ weighted
        self._unheld = self._pull, self._squares, held @ pseudo.pull

    def entered(self, effects: list[Array]) -> Array:
        held = np.hstack([effects[m].reshape(len(effects[m]), -1) for m in self._others])
        (pull, squares, own_pull), columns = self._unheld, np.ascontiguousarray(held.T)
        self._pull = pull - (self._coupling @ columns).T
        self._squares = squares + np.vecdot(held, (self._own @ columns).T - 2 * own_pull)
        return self._gathered(effects)
