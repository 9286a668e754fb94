"""Which sweeps a model gets. Those under a normal likelihood never touch the rows as they move."""

from itertools import product
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.engines._pseudo_data import PseudoData
from bayescli.core.models.engines._sweep import Conditional, NormalEquations, Sweep
from bayescli.core.models.model import Model
from bayescli.core.models.precision import Banded
from bayescli.errors import UsageError

_CELLS = 400_000
# The work of one factorisation, up to which a further term with levels is taken in whole.
_MOST_WORK, _WORK_PER_ROW = 5e6, 30
_MOST_SERIAL_WIDTH = 1000


class CollapsedSweep(Sweep):
    """The large term's effects are integrated out, and drawn only when they are wanted.

    Levels with the same cross-products, such as groups of one size, can be rotated among themselves
    without changing their prior. A few rotated levels then hold all that the rest say of the dense
    terms, so a move costs no more for a hundred thousand groups than for a hundred.
    """

    left_out: int

    def __init__(self, model: Model, large: int, dense: list[int]) -> None:
        super().__init__(model, large, dense)
        self.left_out, self.size, self._layout = large, self._width, self._laid_out(dense)

    def use(self, pseudo: PseudoData) -> None:
        super().use(pseudo)
        self._whole = blocks, crossed, _, target, *_ = self._equations
        columns, levels = self._shape
        large, rest = np.split(target[0], [self._first_dense])
        rows = np.concatenate([crossed, large.reshape(1, columns, levels)]).reshape(-1, levels).T
        flat = np.ascontiguousarray(blocks.reshape(-1, levels).T)
        _, firsts, kinds, counts = np.unique(
            flat.view(f"V{flat.shape[1] * flat.itemsize}")[:, 0], True, True, True
        )
        width = rows.shape[1]
        many = counts > width
        members = (
            np.split(np.argsort(kinds, kind="stable"), np.cumsum(counts)[:-1]) if many.any() else []
        )
        alone = np.flatnonzero(~many[kinds])
        rotated = [floats(np.linalg.qr(rows[members[k]], mode="r")) for k in np.flatnonzero(many)]
        kept = np.vstack([rows[alone], *rotated]).T.reshape(len(crossed) + 1, columns, -1)
        self._shares = np.append(np.ones(len(alone)), (counts[many] / width).repeat(width))
        self._equations = self._equations._replace(
            blocks=blocks[:, :, np.append(alone, firsts[many].repeat(width))],
            crossed=np.ascontiguousarray(kept[:-1]),
            target=np.append(kept[-1], rest)[None],
        )

    def from_standard(self, given: Conditional, z: Array) -> Array:
        whitened = given.centre[:, given.centre.shape[1] - self.size :] + given.sd * z
        return given.factor.solve_dense(whitened)

    def large_effects(
        self, theta: Array, effects: list[Array], rng: np.random.Generator | None
    ) -> Any:
        """Given θ and the other effects: draws, or without `rng` their mean."""
        model, x, size, whole = self.model, self._gathered(effects), self._first_dense, self._whole
        scale = model.information(model.constants.evaluate(theta[:, model.places[-1]])[0])
        result = np.empty((len(theta), *self._shape), np.float32)
        step = max(1, _CELLS // (size * self._shape[0]))
        for part in (slice(start, start + step) for start in range(0, len(theta), step)):
            precision, _ = self._terms[0].prior(theta[part, model.places[self.left_out]])
            pivots = precision.factored(whole.blocks, scale[part])
            targets = whole.target[:, :size] - x[part] @ whole.crossed.reshape(self.size, size)
            solved = targets.reshape(-1, *self._shape)
            pivots.solve_transposed(solved[:, None])
            if rng is not None:
                solved += rng.standard_normal(solved.shape, np.float32) / np.sqrt(scale[part, None])
            pivots.solve(solved)
            result[part] = solved
        return result


class CrossedSweep(Sweep):
    """The terms that are held enter through sparse cross-products."""

    def use(self, pseudo: PseudoData) -> None:
        from scipy import sparse

        super().use(pseudo)
        terms = self.model.terms
        self._others = [place for place in range(len(terms)) if place not in self.members]
        held = sparse.vstack([terms[place].sparse for place in self._others], format="csr")
        moved = sparse.vstack([term.sparse for term in self._terms], format="csr")
        weighted = (held * pseudo.weights[0, 0]).tocsr().T
        self._coupling, self._held_products = moved @ weighted, held @ weighted
        self._unheld, self._held_target = self._equations, held @ pseudo.responses[0]

    def hold_others(self, effects: list[Array]) -> Array:
        held = np.hstack([effects[m].reshape(len(effects[m]), -1) for m in self._others])
        columns, unheld = np.ascontiguousarray(held.T), self._unheld
        added = np.vecdot(held, (self._held_products @ columns).T - 2 * self._held_target)
        target = unheld.target - (self._coupling @ columns).T
        self._equations = unheld._replace(target=target, squares=unheld.squares + added)
        return self._gathered(effects)


class SerialSweep(Sweep):
    """The term `serial` correlates the errors, so that the cross-products depend on its θ.

    They are weighted sums of the cross-products of lagged rows, which are worked out once.
    """

    def __init__(self, model: Model, large: int | None, dense: list[int], serial: int) -> None:
        super().__init__(model, large, dense)
        errors = model.terms[serial].errors
        assert errors is not None
        self._errors, self._place = errors, model.places[serial]
        self._counts = np.bincount(errors.patterns)

    def use(self, pseudo: PseudoData) -> None:
        """The response is a last dense column. Products are in the order of `_equations_at`."""
        from scipy import sparse

        super().use(pseudo)
        parts = [term.sparse for term in self._terms if term.size] + [
            sparse.csc_array(pseudo.peaks)
        ]
        data, patterns = sparse.vstack(parts, format="csc"), self._errors.patterns
        lagged = [data[:, rows] for rows in self._errors.neighbours]
        count, large, levels = self.size + 1, self._first_dense, max(self._shape[1], 1)
        first_dense, sums = self._shape[0] * large, []
        for a, b in product(lagged, repeat=2):
            effects = a.indices + count * patterns.repeat(np.diff(a.indptr))
            apart = sparse.csc_array(
                (a.data, effects, a.indptr), (count * len(self._counts), len(patterns))
            )
            cells = (apart @ b.T).tocoo()
            (pattern, row), column = np.divmod(cells.row.astype(np.intp), count), cells.col
            places = np.where(
                row < large,
                row // levels * large + column,
                first_dense + (row - large) * count + column,
            )
            kept = (row >= large) | (column < large)
            shape = len(self._counts), first_dense + (count - large) * count
            sums.append(sparse.csr_array((cells.data[kept], (pattern[kept], places[kept])), shape))
        self._sums = sparse.vstack(sums, format="csr")
        if self._sums.nnz > np.prod(self._sums.shape) / 10:
            self._sums = self._sums.toarray()

    def _equations_at(self, theta: Array) -> NormalEquations:
        weights, chains = self._errors.weights(theta[:, self._place]), len(theta)
        (columns, levels), large, width = self._shape, self._first_dense, self._width
        pairs = np.einsum("cki,ckj->cijk", weights, weights).reshape(chains, -1)
        blocks, rest = np.split(pairs @ self._sums, [columns * large], axis=1)
        rest = rest.reshape(chains, width + 1, -1)
        return NormalEquations(
            blocks.reshape(chains, columns, columns, levels),
            rest[:, :width, :large].reshape(chains, width, columns, levels),
            rest[:, :width, large:-1],
            rest[:, width, :-1],
            rest[:, width, -1],
            np.log(weights[..., 0]) @ self._counts,
        )


def _nested(inner: Indices, outer: Indices) -> bool:
    parents = np.zeros(inner.max() + 1, np.intp)
    parents[inner] = outer
    return bool((parents[inner] == outer).all())


def _has_blocks(model: Model, place: int) -> bool:
    precision, _ = model.terms[place].prior(model.start[None, model.places[place]])
    return not isinstance(precision, Banded)


def _serial_plan(model: Model, sparse: list[int], serial: int) -> Sweep:
    """Correlated errors join the levels of any term, unless each series stays within one."""
    terms, errors = model.terms, model.terms[serial].errors
    assert errors is not None
    whole = (
        p for p in reversed(sparse) if np.ptp(terms[p].row_levels[errors.neighbours], 0).max() == 0
    )
    large = next(whole, None)
    dense = [place for place in range(len(terms)) if place != large]
    if (width := sum(terms[place].size for place in dense)) > _MOST_SERIAL_WIDTH:
        raise UsageError(
            f"Beside ar(), {width:,} effects cut across the series, past the limit of "
            f"{_MOST_SERIAL_WIDTH:,}. Give the series the same groups, as in (1|g) + ar(1|g)."
        )
    return SerialSweep(model, large, dense, serial)


def plan(model: Model) -> list[Sweep]:
    """One sweep if that is cheap, and else one for each large term.

    Taking turns is the collapsed Gibbs sampler of Papaspiliopoulos, Roberts and Zanella (2020),
    whose time grows in step with the rows of a crossed design.
    """
    terms, budget = model.terms, _MOST_WORK + _WORK_PER_ROW * len(model.inputs)
    places = range(len(terms))
    sparse = sorted((p for p in places if terms[p].levels > 1), key=lambda place: terms[place].size)
    dense = [place for place in places if place not in sparse]
    if not model.prior_only and (serial := [place for place in places if terms[place].errors]):
        return [_serial_plan(model, sparse, serial[0])]
    if not sparse:
        return [Sweep(model, None, dense)]
    largest = terms[sparse[-1]]
    for place in sparse[:-1]:
        width = sum(terms[member].size for member in [*dense, place])
        if (largest.size + width) * width**2 > budget:
            break
        # Factors with many parameters each do better apart, unless nesting ties their effects.
        if len(terms[place].columns) == 1 or _nested(largest.row_levels, terms[place].row_levels):
            dense.append(place)
    large = [place for place in reversed(sparse) if place not in dense]
    if model.is_normal and not large[1:] and _has_blocks(model, large[0]):
        return [CollapsedSweep(model, large[0], dense)]
    kind = CrossedSweep if model.is_normal and not model.prior_only and large[1:] else Sweep
    return [kind(model, place, dense) for place in large]
